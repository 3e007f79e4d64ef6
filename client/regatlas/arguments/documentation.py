"""The text of the parameters that several public functions take, written once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_OF_STEPS = {
    "cells": "An AnnData of cells × genes. The steps keep their results on it.",
    "clusters": "A column of ``obs``; by default ``ra.cluster``'s.",
    "metadata": "A table about the cells, or its path. It is joined to ``obs`` by cell name.",
    "network": "In place of a tissue: a table of ``source``, ``target`` and ``weight``, or a file.",
    "min_coverage": "TFs with fewer targets in the data are not scored.",
    "paper": "Follow the paper where the defaults depart from it. Default: as ``ra.preprocess``.",
    "layer": "The matrix to use: a layer's name, 'X' or 'raw'. Default: 'X', unless it is scaled.",
    "scale": "What the values are: 'counts', 'linear' or 'log'. By default this is recognised.",
    "species": "'human' or 'mouse'. By default this is recognised from the genes' names.",
    "db": "An atlas or its file. Default: ``$REGATLAS_DB``, or else the embedded atlas.",
    "collection": "Which of the atlas's networks to use. Default: its first.",
    "seed": "The seed of the random draws.",
    "threads": "How many threads to use. Default: one per core. The result is the same.",
    "scheduler": "A ``distributed.Client`` or a scheduler's address, whose workers read the cells.",
}
_OF_PLOTS = {
    "cells": "An AnnData on which the step that this plot draws has been run.",
    "by": "A column of ``obs`` with each cell's group. Default: the cell type or cluster.",
    "group": "The tested level whose contrast is drawn. Default: the first.",
    "within": "That contrast's level of each column that was compared within. Default: the first.",
    "tfs": "The TFs to draw: one name or several, in any case.",
    "n_tfs": "The most TFs to draw, where they are not named.",
    "n_labels": "How many of the called TFs are named.",
    "db": "The atlas that ``ra.score`` used, if its file has moved.",
    "ax": "The matplotlib axes to draw on. Default: those of a new figure.",
}
_OF_REGULONS = {
    "tissue": "A tissue on offer, under any of its usual names, or ``all`` for every regulon.",
    "tf": "Only the regulons of these TFs.",
    "species": "Name the genes in this species, through orthologs. Default: the collection's.",
    "ids": "Name genes by ``symbol``, ``entrez`` or ``ensembl``.",
    "min_stability": "Keep the edges that are found again in this share of resampled builds.",
}
_OF_CELL_TYPES = {
    "tissue": "Only the cell types of this tissue, under any of its usual names.",
    "cell_type": "Only the cell type of this name.",
    "species": "'human' or 'mouse'.",
}
# By how the name of a function's module starts. The first that fits counts.
_SHARED = {
    "regatlas.pl.": _OF_PLOTS,
    "regatlas.atlas.regulons": _OF_REGULONS,
    "regatlas.atlas.cell_types": _OF_CELL_TYPES,
    "regatlas.atlas.knowledge": _OF_CELL_TYPES,
    "": _OF_STEPS,
}
_HEADING = "\n\nParameters\n----------\n"


def documented(example: str) -> Callable[[Function], Function]:
    """Complete a docstring with the shared parameters that it does not describe, and an example."""

    def complete(function: Function) -> Function:
        shared = next(_SHARED[start] for start in _SHARED if function.__module__.startswith(start))
        text, returns, result = (inspect.getdoc(function) or "").partition("\n\nReturns\n")
        summary, _, own = text.partition(_HEADING)
        written = re.split(r"\n(?=\S)", own)  # An entry is a line of names, and its indented text.
        by_name = {name: each for each in written for name in each.partition("\n")[0].split(", ")}
        by_name = {name: f"{name}\n    {each}" for name, each in shared.items()} | by_name
        entries = [
            by_name[name] for name in inspect.signature(function).parameters if name in by_name
        ]
        parameters = _HEADING + "\n".join(dict.fromkeys(entries)) if entries else ""
        examples = f"\n\nExamples\n--------\n>>> {example}"
        function.__doc__ = f"{summary}{parameters}{returns}{result}{examples}"
        return function

    return complete
