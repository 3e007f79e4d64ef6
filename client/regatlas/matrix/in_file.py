"""Cells whose annotations are in memory and whose matrices stay in their files."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.atlas import Atlas
from regatlas.io import samples
from regatlas.io.anndata_stores import read_annotations
from regatlas.io.cells import finish_reading, named_samples, sample_labels
from regatlas.io.context import ReadContext
from regatlas.io.file_names import is_not_rna
from regatlas.io.files import FilePath, readable
from regatlas.io.folders import sample_files
from regatlas.io.formats import file_format
from regatlas.io.orientation import GeneFinder
from regatlas.matrix.combined import SomeRows, StackedMatrix
from regatlas.matrix.layers import Layers, standing_in, standing_in_for
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.methods.blocks import Block, genes_present, joined, survey
from regatlas.matrix.passes import pass_over
from regatlas.matrix.stored import opened, stored_layers
from regatlas.numeric.arrays import BoolArray, IntArray
from regatlas.results.activity import ACTIVITY_KEY
from regatlas.results.records import RECORDS_KEY

_NAMES_LOOKED_AT = 2000  # ample to tell whether they are genes


class _OpenFile(NamedTuple):
    path: Path
    available: Layers
    folder: Path | None  # that the user named in its place


@contextmanager
def streamed_layers(
    path: Path, atlas: Atlas, known_names: Collection[str] = ()
) -> Iterator[Layers | None]:
    """The matrices of an h5ad, zarr or 10x .h5 file; None for a file that must be read whole."""
    with stored_layers(path) as available:
        if available is not None and available.layers:
            some_cells = available.cells[:: max(1, len(available.cells) // _NAMES_LOOKED_AT)]
            finder = GeneFinder(atlas.gene_index.recognised, known_names)
            if not finder.saved_transposed(some_cells, available.genes.index):
                yield available
                return
    yield None


@contextmanager
def cells_in_files(
    paths: Sequence[Path],
    atlas: Atlas,
    known_names: Collection[str] = (),
    metadata: pd.DataFrame | FilePath | None = None,
    more_than: int = 0,
) -> Iterator[AnnData | None]:
    """What ``ra.read`` gives, but with no matrix; None if any file must be read whole.

    Within the context, every step reads the files' matrices in its place. A copy or a subset of it
    has none. Files that together have no ``more_than`` so many cells also give None.
    """
    context = ReadContext(GeneFinder(atlas.gene_index.recognised, known_names))
    with ExitStack() as stack:
        files = _open_samples(paths, atlas, context, stack)
        if files is None or sum(len(file.available.cells) for file in files.values()) <= more_than:
            stack.close()
            yield None
            return
        with warnings.catch_warnings(action="ignore"):  # of repeated names
            cells, available = _as_one(files, context)
        finish_reading(cells, paths, context, metadata)
        with standing_in(available, cells):
            yield cells


@contextmanager
def only_these_cells(cells: AnnData, wanted: BoolArray) -> Iterator[AnnData]:
    """A subset of what ``cells_in_files`` gave, whose matrices stay in the files too."""
    whole, rows = standing_in_for(cells), np.flatnonzero(wanted)
    assert whole is not None

    def some_of(matrix: Callable[[], Matrix]) -> Callable[[], Matrix]:
        return cache(lambda: SomeRows(matrix(), rows))

    layers = {name: (some_of(matrix), genes) for name, (matrix, genes) in whole.layers.items()}
    some = cells[wanted].copy()
    with standing_in(Layers(whole.cells[wanted], layers, whole.log_base), some):
        yield some


def _open_samples(
    paths: Sequence[Path], atlas: Atlas, context: ReadContext, stack: ExitStack
) -> dict[str, _OpenFile] | None:
    """None wherever ``ra.read`` must decide: a folder's file may not be RNA, or names may clash."""
    files = {}
    for name, path in named_samples(paths).items():
        folder = path if file_format(path) == "folder" else None
        found = {"": path} if folder is None else sample_files(folder, context)
        if any(map(is_not_rna, found)):
            return None
        for label, file in zip(sample_labels(name, path, found), found.values(), strict=True):
            available = stack.enter_context(
                streamed_layers(file, atlas, context.finder.known_names)
            )
            if available is None or label in files:
                return None
            context.formats.add(file_format(file))
            files[label] = _OpenFile(file, available, folder)
    return files


def _as_one(files: dict[str, _OpenFile], context: ReadContext) -> tuple[AnnData, Layers]:
    """The checks, the names and the genes are those of samples that are combined in memory."""
    parts = {name: _annotations(file) for name, file in files.items()}
    first, *others = (file.available for file in files.values())
    if not others:
        return parts.popitem()[1], first
    _check_samples(files, parts)
    cells = samples.combine(parts, context)
    together = Layers(cells.obs_names, log_base=first.log_base)
    for layer in first.layers:
        if all(layer in other.layers for other in others):
            own = {name: file.available.layers[layer] for name, file in files.items()}
            columns = samples.shared_genes({name: genes for name, (_, genes) in own.items()})
            stacked = cache(partial(_stacked, [matrix for matrix, _ in own.values()], columns))
            together.layers[layer] = stacked, first.layers[layer][1].iloc[columns[0]]
    return cells, together


def _stacked(openers: list[Callable[[], Matrix]], columns: list[IntArray]) -> Matrix:
    return StackedMatrix([opener() for opener in openers], columns)


def _check_samples(files: dict[str, _OpenFile], parts: dict[str, AnnData]) -> None:
    some_cells: dict[str, AnnData] = {}
    of_folders: dict[Path, dict[str, pd.Series]] = {}
    for name, (_, available, folder) in files.items():
        if "X" not in available.layers:
            continue
        matrix = available.layers["X"][0]()
        sample = joined([survey(matrix.rows(*rows))[0] for rows in matrix.sample_ranges()])
        some_cells[name] = AnnData(sample.to_csr(), uns=parts[name].uns)
        if folder is not None and sum(file.folder == folder for file in files.values()) > 1:
            detected = np.concatenate(list(pass_over(matrix, _genes_detected, iter)))
            of_folders.setdefault(folder, {})[name] = pd.Series(detected, available.cells)
    samples.check_units(some_cells)
    for of_folder in of_folders.values():
        samples.check_distinct(of_folder)


def _genes_detected(_places: slice, block: Block) -> IntArray:
    return genes_present(*survey(block), 0)


def _annotations(file: _OpenFile) -> AnnData:
    """All that the file says of its cells but earlier activities, which can be very large."""
    from anndata.io import read_elem

    path, genes = file.path, file.available.genes.copy()
    if file_format(path) == "10x h5":
        return AnnData(obs=pd.DataFrame(index=file.available.cells), var=genes)
    with opened(path) as store, readable(path):
        obsm, uns = store.get("obsm", {}), store.get("uns", {})
        about: dict[str, Any] = {
            "obsm": {key: read_elem(obsm[key]) for key in obsm if key != ACTIVITY_KEY},
            "uns": {key: read_elem(uns[key]) for key in ("log1p", RECORDS_KEY) if key in uns},
        }
        return AnnData(obs=read_annotations(store["obs"]), var=genes, **about)
