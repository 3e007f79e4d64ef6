"""One scoring: from the options of ``ra.score`` to the scores and what is recorded of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

import regatlas_data
from regatlas.activity.scoring.alignment import align, named_in
from regatlas.activity.scoring.data_sets import ScoredCells
from regatlas.activity.scoring.joint_data import JointData, joint_data
from regatlas.activity.scoring.options import ScoreOptions, Standardise
from regatlas.arguments import check_choice
from regatlas.atlas import Atlas, Network
from regatlas.atlas.opening import open_atlas
from regatlas.errors import InputError, counted, examples
from regatlas.io.network_import import user_network
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray, FloatArray

USUAL_WEAK_SHARE = 0.01  # In any data, a few of all the TFs have only silent targets.
MOST_EMPTY_ROWS = 50_000  # rows of NaN in a result; an unfiltered 10x matrix would give millions


@contextmanager
def scoring(cells: ScoredCells, options: ScoreOptions) -> Iterator["Scores"]:
    """The scores can be read within the context."""
    check_choice("way to standardise", options.standardise, get_args(Standardise))
    atlas = open_atlas(options.db, collection=options.collection)
    regulons = _regulons(atlas, options)
    known_names = () if options.tissue else regulons.genes.names
    with joint_data(cells, atlas, options, known_names) as data:
        if options.own_symbols and options.tissue:
            regulons = named_in(regulons, data.genes.species, atlas.gene_index)
        yield Scores(data, regulons, atlas, options)


def _regulons(atlas: Atlas, options: ScoreOptions) -> Network:
    if isinstance(options.tissue, str) and options.network is None:
        if options.universe is not None:
            raise InputError("universe= is for network=. A tissue has the atlas's genes.")
        regulons = atlas.network(options.tissue, min_stability=options.min_stability)
        if regulons.lack_of_validation:
            note(regulons.lack_of_validation)
        return regulons
    if options.tissue is not None or options.network is None:
        raise InputError(
            "Give either a tissue's name or a network (--tissue or --network; network= in "
            f"Python). The atlas has: {', '.join(atlas.tissues()['tissue'])}, and 'all' "
            "for every regulon."
        )
    if options.min_stability is not None:
        raise InputError("The minimum stability applies to a tissue, not to a network.")
    return user_network(options.network, atlas.gene_index, universe=options.universe)


class Scores:
    """Takes the moments at once; scores come as ``pieces`` or as one ``table``."""

    def __init__(
        self, data: JointData, network: Network, atlas: Atlas, options: ScoreOptions
    ) -> None:
        self.data, self.network, self.options, self._db = data, network, options, atlas.path
        min_coverage = options.min_coverage
        self.alignment = align(network, data.genes, data.shared, data.index, min_coverage)
        self.unscored: list[int] | None = None  # rows that have no score, once ``pieces`` has run
        note(self.alignment.description)

        moments = data.moments().take(self.alignment.universe)
        self.mean, self.sd = moments.mean, moments.sd
        if moments.n_cells == 1:
            warn(
                "A single profile is scored as it is, with no scaling across cells. To compare it "
                "with other cells, score it on their reference."
            )
            self.mean, self.sd = np.zeros_like(self.mean), np.ones_like(self.sd)
        elif not self.sd.any():
            raise InputError("No gene differs between these cells, so there is nothing to score.")
        elif options.standardise == "centre":
            self.sd = (self.sd > 0).astype(float)
        varying = (self.alignment.weights != 0) @ (self.sd > 0).astype(int)
        self.coverage = self.alignment.coverage.assign(varying=0)
        self.coverage.loc[self.coverage["scored"], "varying"] = varying
        if (weak := varying < min_coverage).any():
            say = warn if weak.mean() > USUAL_WEAK_SHARE else note
            say(
                f"With fewer than {min_coverage} targets that vary between these cells, the scores "
                f"of {counted(weak.sum(), 'TF')} say little: "
                f"{examples(self.alignment.tfs[weak], 10)}."
            )

    @cached_property
    def listed(self) -> BoolArray | None:
        """The rows of a result, if not all: an unfiltered matrix's empty droplets are too many."""
        is_cell = self.data.is_cell
        if (~is_cell).sum() <= MOST_EMPTY_ROWS:
            return None
        note(f"Only the {is_cell.sum():,} cells are listed, of {len(is_cell):,} barcodes.")
        return is_cell

    @cached_property
    def cell_names(self) -> pd.Index:
        """Of the ``listed`` rows."""
        names = self.data.cell_names()
        return names if self.listed is None else names[self.listed]

    def pieces(self, out: FloatArray | None = None) -> Iterator[tuple[slice, FloatArray]]:
        """Consecutive ``listed`` rows and their scores, which threads write into ``out``."""
        self.unscored = []
        weights, universe = self.alignment.weights, self.alignment.universe
        scored = self.data.scores(weights, universe, self.mean, self.sd, out, self.listed)
        for rows, piece in scored:
            self.unscored += (rows.start + np.flatnonzero(np.isnan(piece[:, 0]))).tolist()
            yield rows, piece
        if self.unscored:
            warn(
                f"{len(self.unscored):,} cells are empty, of another species or equal to the mean "
                f"of all, and have NaN for scores: {examples(self.cell_names[self.unscored])}."
            )

    def table(self) -> pd.DataFrame:
        scores = np.empty((len(self.cell_names), len(self.alignment.tfs)))
        for _ in self.pieces(scores):
            pass
        return pd.DataFrame(scores, self.cell_names, self.alignment.tfs, copy=False)

    def parameters(self) -> dict[str, Any]:
        inputs = [each.summary() for each in self.data.data_sets.values()]
        if len(inputs) > 1:
            named = zip(self.data.data_sets, inputs, strict=True)
            inputs = [{str(n): {"name": name, **each} for n, (name, each) in enumerate(named, 1)}]
        return {
            **self.network.identity,
            "db": None if self._db == regatlas_data.ATLAS.resolve() else str(self._db),
            "scale": self.options.scale,
            "min_coverage": self.options.min_coverage,
            "min_stability": self.options.min_stability,
            "standardise": self.options.standardise,
            "frozen_reference": self.options.reference is not None,
            "own_symbols": self.options.own_symbols,
            "input": inputs[0],
            "genes_used": len(self.alignment.universe),
            "matching": self.alignment.description,
            "reference_cells": self.data.moments().n_cells,
            "cells_without_score": None if self.unscored is None else len(self.unscored),
        }
