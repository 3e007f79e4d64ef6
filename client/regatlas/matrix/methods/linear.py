"""Linear values without a second matrix beside that of their logarithms."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.matrix.methods.scale import COUNT_TOTAL
from regatlas.matrix.methods.values import Question, Values
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel
from regatlas.stats import Moments

_ALIKE_TOTALS = 0.8  # Dropping rare genes leaves the cells' sums nearer to each other than this.


class GeneProfile(NamedTuple):
    """Groups x genes: all that the gene filters need."""

    size: IntArray  # cells per group, as a column
    reaching: FloatArray  # cells at a level or above
    mean: FloatArray  # of floored x
    highest: FloatArray  # of floored x


@dataclass(frozen=True)
class _Undo:
    """Compares by value, so that sums can be remembered by it."""

    ln_base: float
    pseudocount: float

    def __call__(self, stored: FloatArray) -> FloatArray:
        np.maximum(stored, 0, out=stored)
        stored *= self.ln_base
        np.expm1(stored, out=stored)
        stored *= self.pseudocount
        return stored


class LinearMatrix:
    """Its ``values`` are linear or, with ``ln_base``, log(1 + x / pseudocount).

    Levels and order statistics carry over to the logarithms, so only sums need them undone.
    """

    def __init__(
        self, values: Values, ln_base: float | None = None, pseudocount: float = 1
    ) -> None:
        self.values = values
        self._undo = None if ln_base is None else _Undo(ln_base, pseudocount)

    def stored(self, linear: Any) -> Any:
        """A level as ``values`` holds it."""
        undo = self._undo
        return linear if undo is None else np.log1p(linear / undo.pseudocount) / undo.ln_base

    def undone(self, stored: FloatArray) -> FloatArray:
        """Some of ``values`` on the linear scale, in their place."""
        return stored if self._undo is None else self._undo(stored)

    def moments(self, groups: IntArray, floor: float) -> Moments:
        """Of max(x, floor) in each group."""
        return self.values.moments(groups, floor, self._undo)

    def above(self, groups: IntArray, level: float) -> Moments:
        """Its ``detected`` and ``fraction`` count cells with x > level; its sums are not linear."""
        return self.values.moments(groups, float(self.stored(level)))

    def reaching(self, groups: IntArray, level: float) -> FloatArray:
        """Groups x genes: the number of cells with x >= level, for a level above zero."""
        return self.values.moments(groups, self._just_below(level)).detected

    def prepare(self, groups: IntArray, *, floor: float, above: float, reaching: float) -> None:
        """Answer ``moments``, ``above`` and ``reaching`` for these levels in one pass."""
        self.values.several_moments(groups, self.of_levels(floor, above, reaching))

    def of_linear(self, floor: float) -> Question:
        return floor, self._undo

    def of_levels(self, floor: float, above: float, reaching: float) -> list[Question]:
        levels = float(self.stored(above)), self._just_below(reaching)
        return [self.of_linear(floor), *((each, None) for each in levels)]

    def profile(self, groups: IntArray, floor: float, level: float) -> GeneProfile:
        """In one pass, for a level above zero."""

        def summed() -> GeneProfile:
            size = np.bincount(groups[groups >= 0])[:, None]
            shape = len(size), self.values.shape[1], 3
            add_up = partial(_profile, groups.astype(np.int64), shape, floor, self._level(level))
            of_parts = self.values.gathered(partial(_beside_linear, self._undo), add_up)
            sums = reduce(_joined_profiles, of_parts)
            reaching, total, highest = np.moveaxis(sums, -1, 0)
            return GeneProfile(size, reaching, floor + total / np.maximum(size, 1), floor + highest)

        return self.values.remembered(groups, ("profile", floor, level), summed)

    def per_cell(
        self, level: float, genes: BoolArray, total: float | None = None
    ) -> tuple[IntArray, FloatArray]:
        """Each cell's number of genes with x >= level, and the share of ``genes`` in its sum.

        ``total`` is every cell's sum, if that is known. Normalised cells whose sums differ widely
        have lost genes since, and are taken to have had at least the customary 10,000.
        """
        measured = partial(_measured, self._undo, self._level(level), genes, total)
        counts, sums, totals = map(np.concatenate, zip(*self.values.mapped(measured), strict=True))
        low, high = np.quantile(totals, [0.1, 0.9])
        if low < _ALIKE_TOTALS * high:
            totals = np.maximum(totals, COUNT_TOTAL)
        return counts, sums / np.where(totals > 0, totals, 1)

    def dense(self, rows: IntArray, columns: IntArray) -> FloatArray:
        return self.undone(self.values.dense(rows, columns))

    def sparse(self, rows: IntArray, columns: IntArray) -> csr_matrix:
        part = self.values.sparse(rows, columns)
        self.undone(part.data)
        return part

    def _just_below(self, linear: float) -> float:
        return float(np.nextafter(self._level(linear), 0))

    def _level(self, linear: float) -> Any:
        return self.values.dtype.type(self.stored(linear))


def _beside_linear(
    undo: _Undo | None, places: slice, piece: csr_matrix
) -> tuple[slice, csr_matrix, FloatArray]:
    return places, piece, piece.data if undo is None else undo(piece.data.copy())


def _profile(
    groups: IntArray,
    shape: tuple[int, int, int],
    floor: float,
    level: float,
    pieces: Iterator[tuple[slice, csr_matrix, FloatArray]],
) -> Iterator[FloatArray]:
    """Groups x genes x (cells that reach the level; sum above the floor; highest above it)."""
    sums = np.zeros(shape)
    for rows, piece, linear in pieces:
        stored = piece.data, piece.indices, piece.indptr
        order = np.argsort(groups[rows], kind="stable")  # A group's sums stay in the cache.
        _add_to_profile(*stored, linear, order, groups[rows], floor, level, sums)
    yield sums


def _joined_profiles(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.dstack([first[..., :2] + second[..., :2], np.maximum(first[..., 2], second[..., 2])])


def _measured(
    undo: _Undo | None,
    level: float,
    genes: BoolArray,
    total: float | None,
    places: slice,
    piece: csr_matrix,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each cell's number of genes at the level, its linear sum of ``genes``, and that of all."""
    ln_base, unit = (0.0, 1.0) if undo is None else astuple(undo)
    counts, sums = np.zeros(piece.shape[0], np.int64), np.zeros(piece.shape[0])
    _count_and_sum(piece.data, piece.indices, piece.indptr, level, genes, ln_base, counts, sums)
    if total is not None or not genes.any():
        return counts, unit * sums, np.full(len(sums), total or 1.0)
    running = np.append(0, np.cumsum(_beside_linear(undo, places, piece)[2], dtype=float))
    return counts, unit * sums, np.diff(running[piece.indptr])


@kernel()
def _count_and_sum(
    data: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    level: float,
    summed: BoolArray,
    ln_base: float,
    counts: IntArray,
    sums: FloatArray,
) -> None:
    """``ln_base`` is 0 for linear values."""
    for row in range(len(counts)):
        values, genes = data[indptr[row] : indptr[row + 1]], indices[indptr[row] : indptr[row + 1]]
        count = 0
        for entry in range(len(values)):
            count += values[entry] >= level
        counts[row] = count
        for entry in range(len(values)):
            if summed[np.uint32(genes[entry])] and values[entry] > 0:
                sums[row] += math.expm1(values[entry] * ln_base) if ln_base else values[entry]


@kernel()
def _add_to_profile(
    stored: FloatArray,
    indices: IntArray,
    indptr: IntArray,
    linear: FloatArray,
    order: IntArray,
    groups: IntArray,
    floor: float,
    level: float,
    sums: FloatArray,
) -> None:
    for row in order:
        if groups[row] >= 0:
            own, entries = sums[groups[row]], slice(indptr[row], indptr[row + 1])
            values, x, genes = stored[entries], linear[entries], indices[entries]
            for entry in range(len(values)):
                gene, above_floor = np.uint32(genes[entry]), max(np.float64(x[entry]) - floor, 0.0)
                own[gene, 0] += values[entry] >= level
                own[gene, 1] += above_floor
                own[gene, 2] = max(own[gene, 2], above_floor)
