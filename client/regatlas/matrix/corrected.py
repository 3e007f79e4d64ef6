"""Matrices that are mended as they are read: some features left out, or values recomputed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regatlas.matrix.checks import CellError, checked
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.methods import blocks
from regatlas.matrix.methods.blocks import Block
from regatlas.matrix.methods.evidence import HIGHEST_LOG
from regatlas.numeric.arrays import BoolArray

Correction = Callable[[Block, int], Block]
"""Takes a block and its first row. It must pickle, since dask's workers apply it too."""


class CorrectedMatrix(Matrix):
    def __init__(self, source: Matrix, correct: Correction, n_columns: int | None = None) -> None:
        self.source, self.correct = source, correct
        self.shape = source.shape[0], source.shape[1] if n_columns is None else n_columns
        self.dtype, self.n_values = source.dtype, source.n_values
        self.in_memory, self.workers_can_read = source.in_memory, source.workers_can_read

    def rows(self, start: int, stop: int) -> Block:
        return self.correct(self.source.rows(start, stop), start)

    def ranges(self) -> list[tuple[int, int]]:
        return self.source.ranges()

    def sample_ranges(self) -> list[tuple[int, int]]:
        return self.source.sample_ranges()


def uncorrected(matrix: Matrix) -> tuple[Matrix, list[Correction]]:
    """The matrix as it is stored, and its corrections in the order in which they apply."""
    if not isinstance(matrix, CorrectedMatrix):
        return matrix, []
    stored, earlier = uncorrected(matrix.source)
    return stored, [*earlier, matrix.correct]


@dataclass(frozen=True, eq=False)
class OwnGenes:
    """Keeps the columns of the cells' RNA, and empties the cells of a xenograft's other species."""

    own: BoolArray
    other_species: BoolArray

    def __call__(self, block: Block, first_row: int) -> Block:
        block, _ = blocks.survey(block)
        return blocks.part(block, ~self._is_foreign(block), self.own)

    def foreign_cells(self, _places: slice, block: Block) -> BoolArray:
        return self._is_foreign(blocks.survey(block)[0])

    def _is_foreign(self, surveyed: Block) -> BoolArray:
        """The cells that have more of the other species' RNA than of their own."""
        if not self.other_species.any():
            return np.zeros(surveyed.n_rows, bool)
        return blocks.weighted_sums(surveyed, self.other_species - self.own.astype(float)) > 0


@dataclass(frozen=True)
class Unlogged:
    """Takes log(1 + counts) back to the counts."""

    base: float

    def __call__(self, block: Block, first_row: int) -> Block:
        block, found = checked(block, first_row, None)
        if (found.highest > HIGHEST_LOG).any():
            entry = int(block.data.argmax())
            row = first_row + int(np.searchsorted(block.starts, entry, side="right")) - 1
            raise CellError("mixed", row, int(block.columns[entry]), float(block.data[entry]))
        counts = np.expm1(block.data * math.log(self.base))
        whole = np.rint(counts)
        is_rounding = np.abs(counts - whole) <= 1e-4 * whole  # of single precision
        return blocks.with_values(block, np.where(is_rounding, whole, counts))


@dataclass(frozen=True)
class Renormalised:
    """Gives each cell its ``total`` again, after features that had a share in it were left out."""

    total: float
    base: float | None  # of the values' logarithm, if they have one

    def __call__(self, block: Block, first_row: int) -> Block:
        block, _ = checked(block, first_row, None)
        ln_base = math.log(self.base) if self.base else None
        values = np.expm1(block.data * ln_base) if ln_base else block.data
        sums = blocks.weighted_sums(blocks.with_values(block, values), np.ones(block.n_columns))
        factors = (self.total / np.where(sums > 0, sums, 1)).astype(values.dtype)
        values = values * np.repeat(factors, np.diff(block.starts))
        return blocks.with_values(block, np.log1p(values) / ln_base if ln_base else values)
