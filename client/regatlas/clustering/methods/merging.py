"""Merging small groups of cells into a tree, and cutting that tree at a given number."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from regatlas.clustering.methods.distinctness import DEEP_VALLEY, FittedCells, distinct
from regatlas.clustering.methods.markers import GeneSums
from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray, IntArray

COMPARED = 3  # A group that is distinct from its nearest three is distinct from the rest.
LIKE_SIZE = 6  # A group with under a sixth of another's cells may be its tail.


@dataclass(frozen=True, eq=False)
class Branch:
    """A group of cells, and the two that it was merged from."""

    cells: IntArray
    centre: FloatArray
    parts: tuple["Branch", ...] = ()

    @classmethod
    def leaves(cls, cells: IntArray, labels: IntArray, coordinates: FloatArray) -> list["Branch"]:
        """One for each label that these cells have."""
        pieces = [cells[labels == label] for label in np.unique(labels)]
        return [cls(piece, coordinates[piece].mean(axis=0)) for piece in pieces]

    def __add__(self, other: "Branch") -> "Branch":
        sizes = [len(self.cells), len(other.cells)]
        centre = np.average([self.centre, other.centre], axis=0, weights=sizes)
        return Branch(np.concatenate([self.cells, other.cells]), centre, (self, other))


def ward_cost(first: Branch, second: Branch) -> float:
    """The rise in the sum of squares on merging: |a - b|^2 / (1 / n_a + 1 / n_b)."""
    squared = float(((first.centre - second.centre) ** 2).sum())
    return squared / (1 / len(first.cells) + 1 / len(second.cells))


def merge_until_distinct(
    groups: dict[Branch, GeneSums], cells: FittedCells, highest_valley: float
) -> dict[Branch, GeneSums]:
    """Merge the cheapest pair of neighbours that is not distinct, until there is none.

    A group that is much the smaller of a pair may be the other's tail, so it needs a deep valley.
    """
    groups = dict(groups)
    apart: set[tuple[Branch, Branch]] = set()
    while True:
        for first, second in _neighbouring_pairs(list(groups)):
            smaller, larger = sorted([len(first.cells), len(second.cells)])
            valley = highest_valley if larger <= LIKE_SIZE * smaller else DEEP_VALLEY
            if (first, second) in apart or distinct(groups[first], groups[second], cells, valley):
                apart.add((first, second))
            else:
                groups[first + second] = groups.pop(first) + groups.pop(second)
                break
        else:
            return groups


def exactly(branches: list[Branch], k: int) -> list[Branch]:
    """Reach k groups by making the cheapest merges, or by undoing the dearest."""
    branches = list(branches)
    while len(branches) > k:
        first, second = min(combinations(branches, 2), key=lambda pair: ward_cost(*pair))
        branches = [b for b in branches if b not in (first, second)] + [first + second]
    while len(branches) < k:
        merged = [branch for branch in branches if branch.parts]
        if not merged:
            raise InputError(
                f"These cells fall into at most {len(branches)} communities, so k={k} is too many. "
                "Ask for fewer, or use the hierarchical method."
            )
        dearest = max(merged, key=lambda branch: ward_cost(*branch.parts))
        branches.remove(dearest)
        branches += dearest.parts
    return branches


def _neighbouring_pairs(branches: list[Branch]) -> list[tuple[Branch, Branch]]:
    """Each group with the three whose centres are nearest; by Ward's cost, the cheapest first."""
    centres = np.array([branch.centre for branch in branches], float)
    shares = np.array([1 / len(branch.cells) for branch in branches])
    norms = (centres**2).sum(axis=1)
    squares = norms[:, None] + norms - 2 * centres @ centres.T
    near = np.zeros(squares.shape, bool)
    np.put_along_axis(near, np.argsort(squares, kind="stable")[:, : COMPARED + 1], True, axis=1)
    first, second = np.nonzero(np.triu(near | near.T, 1))
    order = np.argsort(squares[first, second] / (shares[first] + shares[second]), kind="stable")
    return [(branches[i], branches[j]) for i, j in zip(first[order], second[order], strict=True)]
