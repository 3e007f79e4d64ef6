"""Opens what a user asks to have scored: cells in memory, or one or more files."""

import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.activity.scoring.options import ScoreOptions
from regatlas.atlas import Atlas
from regatlas.errors import InputError, examples
from regatlas.io import headings
from regatlas.io.orientation import GeneFinder
from regatlas.matrix import Expression, interpret
from regatlas.matrix.layers import Layers
from regatlas.matrix.matrices import in_memory
from regatlas.notes import note, note_once

DataSet: TypeAlias = AnnData | pd.DataFrame | str | os.PathLike[str]
ScoredCells: TypeAlias = DataSet | Sequence[DataSet]


def open_data_sets(
    stack: ExitStack,
    cells: Any,
    atlas: Atlas,
    known_names: Collection[str],
    options: ScoreOptions,
) -> dict[str, Expression]:
    """Each data set by its name. Files stay open, and unread, until ``stack`` closes."""
    items = list(cells) if isinstance(cells, list | tuple) else [cells]
    if not items:
        raise InputError("No cells were given.")
    opened, layer, scale, species = {}, options.layer, options.scale, options.species
    for name, item in zip(_names(items), items, strict=True):
        if isinstance(item, str | os.PathLike):
            item = _open_file(stack, Path(item).expanduser(), atlas, known_names)
        elif isinstance(item, pd.DataFrame):
            item = _from_frame(item, atlas, known_names)
        try:
            expression = interpret(
                item, layer=layer, scale=scale, species=species, db=atlas, quiet=True
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") if len(items) > 1 else error from None
        opened[name] = replace(expression, threads=options.threads)
        description = expression.describe()
        note_once(f"{name}: {description}" if len(items) > 1 else description, item)
    return opened


def _names(items: Sequence[Any]) -> list[str]:
    """Each file's name, with as much of its folders as tells it from the others."""
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return [f"data set {number}" for number in range(1, len(items) + 1)]
    paths = [Path(item).expanduser().resolve().parts for item in items]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]) for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise InputError("A file is named twice. Name each once.")


def _open_file(stack: ExitStack, path: Path, atlas: Atlas, known_names: Collection[str]) -> Any:
    from regatlas.io.cells import read
    from regatlas.matrix.in_file import streamed_layers

    if available := stack.enter_context(streamed_layers(path, atlas, known_names)):
        return available
    return read(path, db=atlas.path, known_names=known_names)


def _from_frame(frame: pd.DataFrame, atlas: Atlas, known_names: Collection[str]) -> Layers:
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    if text:
        raise InputError(
            f"The table's columns {examples(text)} are not numbers. Make the names its index "
            "(set_index), and drop other annotations."
        )
    frame = frame.set_axis(frame.index.astype(str)).set_axis(frame.columns.astype(str), axis=1)
    finder = GeneFinder(atlas.gene_index.recognised, known_names)
    genes_in_rows = finder.saved_transposed(frame.index, frame.columns)
    pattern = headings.GENE_ANNOTATION if genes_in_rows else headings.CELL_ANNOTATION
    suspects = [
        name for name in frame.columns if pattern.fullmatch(name) and name not in known_names
    ]
    if annotations := [
        name for name in suspects if genes_in_rows or not finder.recognised([name])[0]
    ]:
        note(f"The columns {examples(annotations)} were taken for annotations and left out.")
        frame = frame.drop(columns=annotations)
    if not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        frame = pd.DataFrame(frame.to_numpy(float, na_value=np.nan), frame.index, frame.columns)
    frame = frame.T if genes_in_rows else frame
    return Layers(frame.index, {"X": (lambda: in_memory(frame), pd.DataFrame(index=frame.columns))})
