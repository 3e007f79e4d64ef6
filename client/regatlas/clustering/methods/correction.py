"""Removing the differences between batches from the cells' principal components.

Each batch, from the largest down, is moved onto those before it, along the vectors between mutual
nearest neighbours (Haghverdi et al. 2018). As in Harmony (Korsunsky et al. 2019), a cell moves by a
blend of the shifts of soft clusters, so the fitted correction can be applied to any further cell.
Harmony's demand that all batches hold the same mix of cells is left out, because it merges
different types. A type that one batch alone has finds no mutual neighbours, and only follows the
rest of its batch.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from regatlas.clustering.methods.matching import Pairs, are_same_cells
from regatlas.clustering.methods.neighbours import directions, k_means, mutual_neighbours
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import membership

NEIGHBOURS = 15  # Enough pairs for steady shifts, and few enough to stay within a rare type.
# The first pairs lie at the facing edges of two batches, so the cells are moved and paired again.
ROUNDS = 5
# Enough soft clusters to give each type its own, with enough cells for a steady mean.
FEWEST_CLUSTERS, CELLS_PER_CLUSTER, MOST_CLUSTERS = 8, 30, 50
# A cell's weight in a cluster falls to 1 / e where its squared distance is greater by this share.
SOFTNESS = 0.5
# A cluster's shift is shrunk towards its batch's, as if that had been seen in so many cells.
PRIOR_CELLS = 1
# A cluster has met another type if it would move five times as far as is typical of its batch
# (interferon moves monocytes three times as far as T cells).
LONGEST_SHIFT = 5.0

# These bound the time that each batch takes.
REFERENCE_CELLS_PER_CELL, FEWEST_REFERENCE_CELLS, MOST_REFERENCE_CELLS = 10, 1500, 5000
REFERENCES_TRIED = 3


@dataclass(frozen=True)
class Shift:
    """How the cells of one batch move: a vector at the centre of each soft cluster."""

    centres: FloatArray
    vectors: FloatArray

    def moved(self, points: FloatArray) -> FloatArray:
        return points + _soft_clusters(points, self.centres) @ self.vectors


@dataclass(frozen=True)
class Correction:
    """The fitted correction for one way of dividing the cells into batches."""

    shifts: dict[int, Shift]
    families: list[list[int]]
    """Batches that hold the same kinds of cell, and were moved onto the first of them."""

    def corrected(self, points: FloatArray, batches: IntArray) -> FloatArray:
        """Any cells, whether fitted or not."""
        points = points.copy()
        for batch in self.shifts.keys() & set(np.unique(batches).tolist()):
            own = batches == batch
            points[own] = self.shifts[batch].moved(points[own])
        return points


def fit_correction(
    points: FloatArray,
    batches: IntArray,
    log: sparse.csr_matrix | None,
    threads: int | None = None,
) -> Correction:
    """Fit to cells that are in random order.

    ``log``, their ln(1 + x) values, decides which batches hold the same kinds of cell. Without it
    all are taken to.
    """
    names, first_cells, sizes = np.unique(batches, return_index=True, return_counts=True)
    moved, shifts, families = points.copy(), dict[int, Shift](), list[list[int]]()

    def join(batch: int) -> None:
        own = np.flatnonzero(batches == batch)
        for family, reference in _references(moved, batches, families, own):
            shift, rows, partners = _aligned(points[own], moved[reference], threads)
            if log is None or are_same_cells(Pairs(own[rows], reference[partners]), moved, log):
                shifts[batch], moved[own] = shift, shift.moved(points[own])
                family.append(batch)
                return
        families.append([batch])

    largest_first = names[np.lexsort((first_cells, -sizes))].tolist()
    for batch in largest_first:
        join(batch)

    # Small batches that came early had too little to match. They try again, on the grown family.
    grown = max(families, key=len)
    if len(grown) > 1:
        families[:] = [grown]
        others = [batch for batch in largest_first if batch not in grown]
        for batch in others:
            moved[batches == batch] = points[batches == batch]
            shifts.pop(batch, None)
            join(batch)
    return Correction(shifts, families)


def _references(
    points: FloatArray, batches: IntArray, families: list[list[int]], own: IntArray
) -> list[tuple[list[int], IntArray]]:
    """The family with most batches, then those nearest to these cells; and some cells of each."""
    most = np.clip(
        REFERENCE_CELLS_PER_CELL * len(own), FEWEST_REFERENCE_CELLS, MOST_REFERENCE_CELLS
    )
    members = [np.flatnonzero(np.isin(batches, family))[:most] for family in families]
    centre = points[own].mean(axis=0)
    distances = [np.linalg.norm(points[cells].mean(axis=0) - centre) for cells in members]
    sizes = np.array([len(family) for family in families])
    order = np.lexsort((distances, sizes < sizes.max(initial=0)))
    return [(families[each], members[each]) for each in order[:REFERENCES_TRIED]]


def _aligned(
    points: FloatArray, reference: FloatArray, threads: int | None
) -> tuple[Shift, IntArray, IntArray]:
    """The shift onto the reference, and the pairs found once the batch has moved as a whole."""
    k = int(np.clip(len(points) // CELLS_PER_CLUSTER, FEWEST_CLUSTERS, MOST_CLUSTERS))
    centres = k_means(points, k)
    weights = _soft_clusters(points, centres)

    def cluster_shifts(rows: IntArray, partners: IntArray) -> tuple[FloatArray, FloatArray]:
        """Each cluster's mean vector from a cell to its partners, and its count of such cells."""
        paired, number, counts = np.unique(rows, return_inverse=True, return_counts=True)
        vectors = membership(number) @ reference[partners] / counts[:, None] - points[paired]
        support = weights[paired].sum(axis=0) + 1e-9
        return weights[paired].T @ vectors / support[:, None], support

    # Distances rank the same under any shift at right angles to the biology; directions do not.
    first_pairs = mutual_neighbours(points, reference, NEIGHBOURS, threads)
    moved = points + _geometric_median(*cluster_shifts(*first_pairs))
    radius, rounds = float(np.sqrt(reference.var(axis=0).sum())), []
    for _ in range(ROUNDS - 1):
        pairs = mutual_neighbours(directions(moved), directions(reference), NEIGHBOURS, threads)
        vectors = _shrunk(*cluster_shifts(*pairs), radius).astype(np.float32)
        moved = points + weights @ vectors
        rounds.append(pairs)
    return Shift(centres, vectors), *rounds[0]


def _shrunk(vectors: FloatArray, support: FloatArray, radius: float) -> FloatArray:
    """The clusters' shifts, drawn towards the batch's as far as they are in doubt.

    One that departs from the batch's by the radius of the reference leads to another type.
    """
    common, lengths = _geometric_median(vectors, support), np.linalg.norm(vectors, axis=1)
    typical = np.quantile(lengths, 0.5, weights=support, method="inverted_cdf")
    departures = vectors - common
    credible = (lengths <= LONGEST_SHIFT * typical) & (np.linalg.norm(departures, axis=1) <= radius)
    return common + (credible * support / (support + PRIOR_CELLS))[:, None] * departures


def _geometric_median(vectors: FloatArray, weights: FloatArray) -> FloatArray:
    """The point with the least weighted sum of distances, by Weiszfeld's iteration."""
    median = np.average(vectors, axis=0, weights=weights)
    for _ in range(10):
        distances = np.linalg.norm(vectors - median, axis=1) + 1e-6
        median = np.average(vectors, axis=0, weights=weights / distances)
    return median


def _soft_clusters(points: FloatArray, centres: FloatArray) -> FloatArray:
    """Cells x clusters; each cell's weights add up to 1."""
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    least = np.maximum(squares.min(axis=1, keepdims=True), 1e-6)
    return special.softmax(-squares / (SOFTNESS * least), axis=1)
