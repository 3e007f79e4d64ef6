"""Whether two batches hold the same kinds of cell, so that their difference may be removed.

Any two batches have mutual nearest neighbours, even if one is all B cells and the other all T
cells. So the pairs are believed only on further evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regatlas.clustering.methods.distinctness import SWITCH
from regatlas.clustering.methods.markers import GeneSums, are_strong, markers
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

# A change of type moves a few genes far; a technical one moves all a little. Of the squared log
# ratios of 1,000 genes, the largest 5% hold 0.28 if the ratios are normally distributed.
ABUNDANT_GENES, LARGEST_SHARE, MOST_IN_LARGEST = 1000, 0.05, 0.32
# The share of a division's markers that both batches must have. Unrelated kinds of cell share a
# few, such as those of the cell cycle.
LEAST_SHARED = 0.25
# Bounds the time.
MOST_CELLS = 400


@dataclass(frozen=True)
class Pairs:
    """The rows of mutual nearest neighbours: ``own[i]`` of a batch, ``other[i]`` of a reference."""

    own: IntArray
    other: IntArray


def are_same_cells(pairs: Pairs, points: FloatArray, log: sparse.csr_matrix) -> bool:
    """The best evidence is that both batches hold the same two kinds of cell.

    Then the batches must differ less than those kinds do, or in a way that looks technical.
    Without it, the difference must look technical and switch no gene on or off.
    """
    own, other = points[pairs.own], points[pairs.other]
    side = _main_division(own, other)
    are_divided_alike = _share_markers(pairs, side, log)
    if are_divided_alike:
        contrasts = [each[side].mean(axis=0) - each[~side].mean(axis=0) for each in (own, other)]
        shift = other.mean(axis=0) - own.mean(axis=0)
        if shift @ shift < contrasts[0] @ contrasts[1]:
            return True
    first, second = _group(log, pairs.own), _group(log, pairs.other)
    return _is_diffuse(first, second) and (
        are_divided_alike or markers(first, second).switch < SWITCH
    )


def _main_division(own: FloatArray, other: FloatArray) -> BoolArray:
    """The pairs in two groups, by 2-means on the axis along which partners vary most together."""
    own, other = own - own.mean(axis=0), other - other.mean(axis=0)
    products = own.T @ other
    places = (own + other) @ np.linalg.eigh(products + products.T)[1][:, -1]
    side = places > 0
    for _ in range(5):
        if side.any() and not side.all():
            side = places > (places[side].mean() + places[~side].mean()) / 2
    return side


def _share_markers(pairs: Pairs, side: BoolArray, log: sparse.csr_matrix) -> bool:
    """Whether the same genes mark the same side in both batches."""
    first, second = (
        markers(_group(log, cells[side]), _group(log, cells[~side]))
        for cells in (pairs.own, pairs.other)
    )
    _, in_first, in_second = np.intersect1d(first.genes, second.genes, return_indices=True)
    products = first.effects[in_first] * second.effects[in_second]
    needed = LEAST_SHARED * np.sqrt(len(first.genes) * len(second.genes))
    return are_strong(products) and bool((products > 0).sum() >= needed)


def _is_diffuse(first: GeneSums, second: GeneSums) -> bool:
    abundant = np.argsort(-first.log_mean - second.log_mean, kind="stable")[:ABUNDANT_GENES]
    ratios = np.log(first.ratios(second)[abundant])
    squares = np.sort((ratios - np.median(ratios)) ** 2)
    largest = squares[int((1 - LARGEST_SHARE) * len(squares)) :]
    return bool(largest.sum() <= MOST_IN_LARGEST * squares.sum())


def _group(log: sparse.csr_matrix, cells: IntArray) -> GeneSums:
    return GeneSums.of(log, np.unique(cells)[:MOST_CELLS])
