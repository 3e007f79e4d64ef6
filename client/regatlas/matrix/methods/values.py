"""Normalised cells × genes values, and the reductions that every step asks of them.

``StreamedValues`` reads its source anew for each reduction, and holds a few blocks at a time.
``HeldValues`` gives the same answers from a matrix in memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from hashlib import blake2b
from operator import methodcaller
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from regatlas.matrix.methods import blocks
from regatlas.matrix.methods.parts import dense_part
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import thread_map
from regatlas.stats.moments import Moments, RunningMoments, group_moments

Pieces = Iterator[tuple[slice, csr_matrix]]
"""Consecutive cells: their places among those asked for, and their values. Do not change them."""
Transform = Callable[[FloatArray], FloatArray]
Question = tuple[float | None, Transform | None]  # a floor, and a transform before it
Result = TypeVar("Result")
Sums = TypeVar("Sums")

CELLS_PER_PIECE = 4096
MOST_REMEMBERED = 2**23  # pairs of a group and a gene, at three sums each: 200 MB


class Values(ABC):
    def __init__(self, shape: tuple[int, int], dtype: Any, threads: int | None) -> None:
        self.shape, self.dtype, self.threads = shape, np.dtype(dtype), threads
        self._remembered: dict[tuple[bytes, object], tuple[int, Any]] = {}

    @abstractmethod
    def gathered(
        self,
        work: Callable[[slice, csr_matrix], Result],
        gather: Callable[[Iterator[Result]], Iterable[Sums]],
        rows: IntArray | None = None,
    ) -> Iterator[Sums]:
        """One pass over all cells, or over these rising rows, as ``pass_over`` describes it."""

    def mapped(
        self,
        work: Callable[[slice, csr_matrix], Result],
        rows: IntArray | None = None,
        columns: IntArray | None = None,
    ) -> Iterator[Result]:
        """The work on each of the ``pieces``. Cut to ``columns``, they may be changed."""
        cut = work if columns is None else partial(_on_columns, work, columns)
        return self.gathered(cut, iter, rows)

    def pieces(self, rows: IntArray | None = None, columns: IntArray | None = None) -> Pieces:
        return self.mapped(_placed, rows, columns)

    def total(self, work: Callable[[slice, csr_matrix], Any]) -> Any:
        """The sum of the arrays that the work makes of every piece."""
        return reduce(np.add, self.gathered(work, _added))

    def moments(
        self, codes: IntArray, floor: float | None = None, transform: Transform | None = None
    ) -> Moments:
        """As ``group_moments``. The same question again is answered without a pass."""
        return self.several_moments(codes, [(floor, transform)])[0]

    def several_moments(self, codes: IntArray, questions: list[Question]) -> list[Moments]:
        """The ``moments`` of several floors and transforms, from one pass over the source."""
        groups = _digest(codes)
        known = {
            q: self._remembered[groups, q][1] for q in questions if (groups, q) in self._remembered
        }
        if new := [question for question in questions if question not in known]:
            known |= zip(new, self._moments(codes, new), strict=True)
        for question, moments in known.items():
            for sums in (moments.detected, moments.total, moments.squares):
                sums.flags.writeable = False
            self._remember((groups, question), moments.total.size, moments)
        return [known[question] for question in questions]

    def remembered(self, codes: IntArray, question: object, answer: Callable[[], Sums]) -> Sums:
        """Other sums per group and gene, which are kept as the moments are."""
        key = _digest(codes), question
        sums: Sums = self._remembered[key][1] if key in self._remembered else answer()
        self._remember(key, (int(codes.max(initial=0)) + 1) * self.shape[1], sums)
        return sums

    def dense(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Rows and columns may come in any order, and more than once."""
        rising, again = np.unique(rows, return_inverse=True)
        (part,) = self.dense_parts([(rising, columns)])
        return part if np.array_equal(rising, rows) else part[again]

    def dense_parts(self, wanted: list[tuple[IntArray, IntArray]]) -> list[FloatArray]:
        """For each pair of rising rows and any columns, from one pass over the source."""
        every = np.unique(np.concatenate([rows for rows, _ in wanted]))
        among: list[IntArray] = [np.searchsorted(every, rows) for rows, _ in wanted]
        parts = [np.empty((len(rows), len(columns)), self.dtype) for rows, columns in wanted]
        work = partial(_dense_parts, among, [columns for _, columns in wanted])
        for found in self.mapped(work, every):
            for part, (own, values) in zip(parts, found, strict=True):
                part[own] = values
        return parts

    def sparse(self, rows: IntArray, columns: IntArray) -> csr_matrix:
        """As ``dense``, in a new sparse matrix."""
        rising, again = np.unique(rows, return_inverse=True)
        part = self._stacked(self.pieces(rising, columns), len(columns))
        return part if np.array_equal(rising, rows) else part[again]

    def cells(self, codes: IntArray) -> tuple[csr_matrix, IntArray]:
        """A matrix in memory that has at least the cells with a code, and its rows' codes."""
        rows = np.flatnonzero(codes >= 0)
        return self._stacked(self.pieces(rows), self.shape[1]), codes[rows]

    def _stacked(self, pieces: Pieces, n_columns: int) -> csr_matrix:
        """The arrays grow in place, where SciPy's ``vstack`` would hold everything twice."""
        data, columns, sizes = np.empty(0, self.dtype), np.empty(0, np.int32), [np.zeros(1, int)]
        for _, piece in pieces:
            for whole, more in ((data, piece.data), (columns, piece.indices)):
                whole.resize(len(whole) + len(more), refcheck=False)
                whole[len(whole) - len(more) :] = more
            sizes.append(np.diff(piece.indptr))
        starts = np.cumsum(np.concatenate(sizes))
        return csr_matrix((data, columns, starts), shape=(len(starts) - 1, n_columns))

    def _moments(self, codes: IntArray, questions: list[Question]) -> list[Moments]:
        rows = np.flatnonzero(codes >= 0)
        summed = partial(_summed, codes[rows], self.shape[1], questions, self.threads)
        of_parts = self.gathered(_placed, summed, rows)
        return reduce(lambda first, second: list(map(_together, first, second)), of_parts)

    def _remember(self, key: tuple[bytes, object], size: int, sums: Any) -> None:
        """The sums that have gone unused the longest give way.

        Those of the same groups stay, or many clusters would cost a pass for each question.
        """
        self._remembered.pop(key, None)
        self._remembered[key] = size, sums
        for other in [each for each in self._remembered if each[0] != key[0]]:
            if sum(size for size, _ in self._remembered.values()) > MOST_REMEMBERED:
                del self._remembered[other]


class HeldValues(Values):
    def __init__(self, matrix: csr_matrix, threads: int | None = None) -> None:
        super().__init__(matrix.shape, matrix.dtype, threads)
        self.matrix = matrix

    def gathered(
        self,
        work: Callable[[slice, csr_matrix], Result],
        gather: Callable[[Iterator[Result]], Iterable[Sums]],
        rows: IntArray | None = None,
    ) -> Iterator[Sums]:
        pieces = _slices(self.matrix, rows)
        return iter(gather(thread_map(lambda piece: work(*piece), pieces, self.threads)))

    def dense(self, rows: IntArray, columns: IntArray) -> FloatArray:
        return dense_part(self.matrix, rows, columns, self.threads)

    def sparse(self, rows: IntArray, columns: IntArray) -> csr_matrix:
        return self.matrix[rows][:, columns]

    def cells(self, codes: IntArray) -> tuple[csr_matrix, IntArray]:
        return self.matrix, codes

    def _moments(self, codes: IntArray, questions: list[Question]) -> list[Moments]:
        return [
            group_moments(self.matrix, codes, floor, self.threads, transform)
            for floor, transform in questions
        ]


def _placed(places: slice, piece: csr_matrix) -> tuple[slice, csr_matrix]:
    return places, piece


def _added(arrays: Iterator[Any]) -> list[Any]:
    return [reduce(np.add, arrays)]


def _on_columns(
    work: Callable[[slice, csr_matrix], Result], columns: IntArray, places: slice, piece: csr_matrix
) -> Result:
    if (np.diff(columns) <= 0).any():
        return work(places, piece[:, columns])
    few = blocks.some_columns(blocks.from_matrix(piece), columns)
    stored = few.data.copy(), few.columns.astype(np.int32), few.starts
    return work(places, csr_view(*stored, len(columns)))


def _dense_parts(
    rows_of_parts: list[IntArray],
    columns_of_parts: list[IntArray],
    places: slice,
    piece: csr_matrix,
) -> list[tuple[slice, FloatArray]]:
    """For each part, which of its rows the piece has, and their values."""
    found = []
    for rows, columns in zip(rows_of_parts, columns_of_parts, strict=True):
        own = slice(*np.searchsorted(rows, [places.start, places.stop]))
        found.append((own, dense_part(piece, rows[own] - places.start, columns, threads=1)))
    return found


def _summed(
    codes: IntArray, n_genes: int, questions: list[Question], threads: int | None, pieces: Pieces
) -> Iterator[list[Moments]]:
    running = [RunningMoments(codes, n_genes, *question) for question in questions]
    for places, piece in pieces:
        add = methodcaller("add", piece, codes[places])
        list(thread_map(add, running, threads) if running[1:] else map(add, running))
    yield [each.moments() for each in running]


def _together(first: Moments, second: Moments) -> Moments:
    """Of sums over different cells. Each has the sizes of the whole groups already."""
    return replace(
        first,
        detected=first.detected + second.detected,
        total=first.total + second.total,
        squares=first.squares + second.squares,
    )


def _digest(codes: IntArray) -> bytes:
    return blake2b(codes.astype(np.int64).tobytes()).digest()


def _slices(whole: csr_matrix, rows: IntArray | None) -> Pieces:
    n_rows = whole.shape[0] if rows is None else len(rows)
    for start in range(0, n_rows, CELLS_PER_PIECE):
        places = slice(start, min(start + CELLS_PER_PIECE, n_rows))
        if rows is not None and n_rows < whole.shape[0]:
            yield places, whole[rows[places]]
            continue
        starts = whole.indptr[start : places.stop + 1]
        own = slice(starts[0], starts[-1])
        yield places, csr_view(whole.data[own], whole.indices[own], starts, whole.shape[1])


def csr_view(data: FloatArray, columns: IntArray, starts: IntArray, n_columns: int) -> csr_matrix:
    """Without SciPy's checks, which would copy a slice of a larger array."""
    matrix = csr_matrix((len(starts) - 1, n_columns), dtype=data.dtype)
    matrix.data, matrix.indices = data, columns
    matrix.indptr = (starts - starts[0]).astype(columns.dtype)
    return matrix
