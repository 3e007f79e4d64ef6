"""One or more data sets that are scored together, and the two passes over them."""

import math
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from itertools import permutations

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.activity.methods.moments import GeneMoments, combine
from regatlas.activity.methods.scores import scorer
from regatlas.activity.scoring.alignment import locate
from regatlas.activity.scoring.data_sets import ScoredCells, open_data_sets
from regatlas.activity.scoring.options import ScoreOptions
from regatlas.activity.scoring.passes import ScoresPass, Surveys, take_census
from regatlas.activity.scoring.reference import Reference, load_reference
from regatlas.atlas.queries import Atlas
from regatlas.errors import InputError
from regatlas.genes import GeneIndex, GeneMatch
from regatlas.matrix import Expression
from regatlas.matrix.droplets import empty_droplets
from regatlas.matrix.passes import on_workers, workers_for
from regatlas.matrix.workers import UnreadableByWorkersError
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.quality import preprocess_verdicts


@contextmanager
def joint_data(
    cells: ScoredCells, atlas: Atlas, options: ScoreOptions, known_names: Collection[str] = ()
) -> Iterator["JointData"]:
    """Open what a user asks to have scored. Files and the scheduler stay open in the context."""
    reference, scheduler = options.reference, options.scheduler
    if reference is not None and not isinstance(reference, Reference):
        reference = load_reference(reference, db=atlas)
    is_lazy = isinstance(cells, AnnData) and not cells.is_view and hasattr(cells.X, "dask")
    if scheduler is None and is_lazy and "distributed" in sys.modules:
        with suppress(ValueError):  # There is no client, so dask computes on this machine.
            scheduler = sys.modules["distributed"].default_client()
    with ExitStack() as stack, on_workers(scheduler):
        data_sets = open_data_sets(stack, cells, atlas, known_names, options)
        if scheduler and not all(each.matrix.workers_can_read for each in data_sets.values()):
            raise UnreadableByWorkersError
        items = cells if isinstance(cells, list | tuple) else [cells]
        verdicts = [preprocess_verdicts(i) if isinstance(i, AnnData) else None for i in items]
        yield JointData(data_sets, atlas.gene_index, reference, verdicts)


class JointData:
    """Matches the genes at once; reads the cells only when moments or scores are asked for.

    With ``verdicts`` (for each data set, the cells that ``ra.preprocess`` kept, or None), only
    sound cells set the moments, and empty droplets get no scores. Without, every row is a cell.
    """

    def __init__(
        self,
        data_sets: dict[str, Expression],
        index: GeneIndex,
        frozen: Reference | None = None,
        verdicts: list[BoolArray | None] | None = None,
    ) -> None:
        self._verdicts = verdicts
        # For each data set, known after the first pass.
        self._no_cells = [np.zeros(len(each.cells), bool) for each in data_sets.values()]
        self.data_sets, self.index = data_sets, index
        first_name, first = next(iter(data_sets.items()))
        self.genes: GeneMatch = first.genes if frozen is None else frozen.genes
        self._scale = first.scale if frozen is None else frozen.scale
        standard = first_name if frozen is None else "the reference"
        for name, expression in data_sets.items():
            self._check_alike(name, expression, standard)
        # For each data set, the column of each of self.genes.
        self._columns = [locate(self.genes, each.genes, index) for each in data_sets.values()]
        self.shared = self.genes.is_first & (np.array(self._columns) >= 0).all(axis=0)
        if lost := self.genes.is_first.sum() - self.shared.sum():
            warn(f"{lost:,} genes of {standard} are not in all of the data, and are left out.")
        if frozen is not None or len(data_sets) > 1:
            self._check_totals_alike(frozen)
        self.n_cells = sum(len(each.cells) for each in data_sets.values())
        # Values in memory cannot change between the passes, so they are checked only once.
        self._surveys: list[Surveys | None] = [
            {} if each.matrix.in_memory else None for each in data_sets.values()
        ]
        self._moments: GeneMoments | None = None if frozen is None else frozen.moments

    @classmethod
    def of(cls, expression: Expression, index: GeneIndex) -> "JointData":
        return cls({"the cells": expression}, index)

    @property
    def is_cell(self) -> BoolArray:
        """Of all rows, after ``moments``."""
        return ~np.concatenate(self._no_cells)

    def cell_names(self) -> pd.Index:
        """Names that recur across data sets, as barcodes do, get their data set's in front."""
        first, *others = (each.cells for each in self.data_sets.values())
        names = first.append(others) if others else first
        if others and names.has_duplicates:
            first, *others = (f"{name}:" + each.cells for name, each in self.data_sets.items())
            return first.append(others)
        return names

    def moments(self) -> GeneMoments:
        """The first pass, parallel to ``genes``; only ``shared`` ones mean anything."""
        if self._moments is None:
            parts = map(self._moments_of, range(len(self.data_sets)))
            self._moments = reduce(combine, parts)
        return self._moments

    def scores(
        self,
        weights: sparse.csr_matrix,
        universe: IntArray,
        mean: FloatArray,
        sd: FloatArray,
        out: FloatArray | None = None,
        wanted: BoolArray | None = None,
    ) -> Iterator[tuple[slice, FloatArray]]:
        """The second pass: consecutive rows and their scores, which also go into ``out``.

        With ``wanted``, a mask over all rows, only those are scored, and numbered from 0.
        """
        start, first_row = 0, 0
        is_cell = self.is_cell if wanted is None else self.is_cell[wanted]
        for number, expression in enumerate(self.data_sets.values()):
            ready = scorer(weights, mean, sd, self.columns_of(number, universe), expression.scale)
            last_row = first_row + len(expression.cells)
            own = None if wanted is None else np.flatnonzero(wanted[first_row:last_row])
            own_out = None if out is None or workers_for(expression.matrix) else out[start:]
            surveys = self._surveys[number] if wanted is None else None
            work, first_row = ScoresPass(ready, expression.scale, surveys, own_out), last_row
            for piece in expression.gathered(work, iter, own, "Scores"):
                rows = slice(start, start + len(piece))
                if not is_cell[rows].all():
                    piece = np.require(piece, requirements="W")  # A worker's may be read-only.
                    piece[~is_cell[rows]] = np.nan
                if out is not None and own_out is None:
                    out[rows] = piece
                yield rows, piece
                start = rows.stop

    def reference(self) -> Reference:
        if self.moments().n_cells < 2:
            raise InputError("A reference needs at least two cells.")
        shared = np.flatnonzero(self.shared)
        return Reference(self.genes.take(shared), self.moments().take(shared), self._scale)

    def columns_of(self, number: int, universe: IntArray) -> IntArray:
        """For each column of a data set, its place in ``universe``, or -1."""
        expression = list(self.data_sets.values())[number]
        place = np.full(len(expression.names), -1)
        place[self._columns[number][universe]] = np.arange(len(universe))
        return place[expression.genes.first]

    def _moments_of(self, number: int) -> GeneMoments:
        """The pass also counts each barcode's genes, and is repeated if some prove to be empty."""
        expression = list(self.data_sets.values())[number]
        kept = None if self._verdicts is None else self._verdicts[number]
        if kept is not None and kept.sum() < 2:  # a subset of rejected cells
            kept = None
        census = take_census(expression, kept, self._surveys[number])
        if self._verdicts is not None:
            empty = self._no_cells[number] = _not_cells(expression, census.n_genes, kept)
            if kept is None and census.n_genes[empty].any():
                census = take_census(expression, ~empty, self._surveys[number])
        return census.moments.take(self._columns[number])

    def _check_alike(self, name: str, expression: Expression, standard: str) -> None:
        genes = expression.genes
        if genes.species != self.genes.species and genes.n_known and self.genes.n_known:
            raise InputError(
                f"The genes of {name} are {genes.species}, and those of {standard} are "
                f"{self.genes.species}. Score each species by itself."
            )
        if not expression.scale.comparable(self._scale):
            raise InputError(
                f"The values of {name} are {expression.scale.describe()}, and those of {standard} "
                f"are {self._scale.describe()}. They cannot be scored together: give them on one "
                "scale, best as counts."
            )

    def _check_totals_alike(self, frozen: Reference | None) -> None:
        """Counts are normalised by their total, so all totals must cover much the same genes."""
        shares = []  # of each data set's expression, the share that lies in the shared genes
        for (name, expression), columns in zip(self.data_sets.items(), self._columns, strict=True):
            first_block = np.arange(*expression.matrix.ranges()[0])
            mean = take_census(expression, rows=first_block).moments.mean
            shares.append((name, expression.scale, _share(mean, columns[self.shared])))
        if frozen is not None:
            shares.append(("the reference", frozen.scale, _share(frozen.moments.mean, self.shared)))
        for (name, scale, share), (other, other_scale, its_share) in permutations(shares, 2):
            if scale.total and other_scale.total and share > 1.25 * its_share > 0:
                raise InputError(
                    f"The totals that {name} is normalised by leave out genes that hold "
                    f"{1 - its_share / share:.0%} of the expression in {other}, so the two are not "
                    "comparable. Give both with all of their genes, or both with the same ones."
                )


def _not_cells(expression: Expression, n_genes: IntArray, kept: BoolArray | None) -> BoolArray:
    """Empty droplets and the other species' cells, but none that the quality checks kept."""
    empty = empty_droplets(expression, n_genes)
    if kept is not None:
        empty &= ~kept
    if foreign := int(expression.of_other_species().sum()):
        note(f"{foreign:,} cells are of the other species, and are not scored.")
    if droplets := int((empty & (n_genes > 0)).sum()):
        note(f"{droplets:,} barcodes are empty droplets. They set no means and are not scored.")
    return empty


def _share(mean: FloatArray, genes: IntArray | BoolArray) -> float:
    return float(mean[genes].sum() / mean.sum()) if mean.any() else math.nan
