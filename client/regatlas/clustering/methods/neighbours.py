"""Nearest neighbours, and the graph of how many of them two cells share."""

import math
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map
from regatlas.stats.labels import membership

DISTANCES_AT_ONCE = 2**18  # They stay in the processor's cache.
FEWEST_QUERIES_AT_ONCE = 64  # With fewer, the matrix product is slow.
FEWEST_PAIRS_FOR_THREADS = 4_000_000  # Fewer are compared before the threads have started.
GRAPH_BLOCK = 2048  # Bounds the memory.
LEAST_OVERLAP = 1 / 15  # Seurat's limit: cells that share fewer neighbours do so by chance.
LLOYD_STEPS = 4  # The centres only have to cover the cells, not to be the best ones.


def nearest(
    queries: FloatArray, points: FloatArray, k: int, threads: int | None = None
) -> IntArray:
    """For each query the k nearest points, nearest first. Exact; a block of queries at a time.

    |q - p|^2 is in the order of |p|^2 / 2 - q.p, which is one matrix product. A query's distances
    are laid out as a table. Its k smallest lie in the k columns with the smallest minima, so
    only those are searched.
    """
    n_points, n_axes = points.shape
    n_columns = max(k, math.isqrt(2 * k * n_points))
    right = np.zeros((n_axes + 1, math.ceil(n_points / n_columns) * n_columns), np.float32)
    right[:-1, :n_points] = -points.T
    right[-1, :n_points] = 0.5 * (points**2).sum(axis=1)
    right[-1, n_points:] = np.finfo(np.float32).max  # These only fill the table's last row.
    left = np.hstack([queries, np.ones((len(queries), 1))], dtype=np.float32)
    step = max(FEWEST_QUERIES_AT_ONCE, DISTANCES_AT_ONCE // n_points)

    def search(start: int) -> IntArray:
        distances = left[start : start + step] @ right
        if k == 1:
            return distances.argmin(axis=1)[:, None]
        tables = distances.reshape(len(distances), -1, n_columns)
        minima = tables.min(axis=1)
        limits = np.partition(minima, k - 1, axis=1)[:, k - 1].copy()
        found = np.zeros((len(tables), k), np.int32)
        _smallest(tables, minima, limits, found, np.full(found.shape, np.inf, np.float32))
        return found

    starts = range(0, len(left), step)
    if len(left) * n_points < FEWEST_PAIRS_FOR_THREADS:
        return np.vstack([search(start) for start in starts])
    with _libraries().limit(limits=1):
        return np.vstack(list(thread_map(search, starts, threads)))


def mutual_neighbours(
    first: FloatArray, second: FloatArray, k: int, threads: int | None = None
) -> tuple[IntArray, IntArray]:
    """The pairs of points, one of each set, that are among each other's nearest. Never none.

    Sets of one size have k neighbours each. Otherwise more are taken from the larger and fewer
    from the smaller, so that both reach equally far; and never over a quarter of a set.
    """
    ratio = (len(second) / len(first)) ** 0.5
    forward = nearest(first, second, max(1, min(round(k * ratio), len(second) // 4)), threads)
    back = nearest(second, first, max(1, min(round(k / ratio), len(first) // 4)), threads)
    rows, places = np.nonzero((back[forward] == np.arange(len(first))[:, None, None]).any(axis=2))
    if not len(rows):  # Rounding can break a tie differently in the two directions.
        return np.arange(len(first)), forward[:, 0]
    return rows, forward[rows, places]


def directions(points: FloatArray) -> FloatArray:
    """Points of length 1. Shallow cells lie nearer the origin, but in their type's direction."""
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)


def k_means(points: FloatArray, k: int) -> FloatArray:
    """Up to k centres, by a few of Lloyd's steps from the first points, whose order is random."""
    centres = points[:k]
    for _ in range(LLOYD_STEPS):
        labels = np.unique(nearest(points, centres, 1, 1)[:, 0], return_inverse=True)[1]
        centres = membership(labels) @ points / np.bincount(labels)[:, None].astype(np.float32)
    return centres


def shared_neighbour_graph(neighbours: IntArray) -> sparse.csr_matrix:
    """Edges weighted by the Jaccard index of two cells' neighbours, where it is 1/15 or more."""
    n_cells, k = neighbours.shape
    ones = np.ones(neighbours.size, np.float32)
    member = sparse.csr_matrix(
        (ones, neighbours.ravel(), np.arange(n_cells + 1) * k), [n_cells] * 2
    )
    transposed = member.T.tocsr()
    blocks = []
    for start in range(0, n_cells, GRAPH_BLOCK):
        shared = member[start : start + GRAPH_BLOCK] @ transposed
        shared.data /= 2 * k - shared.data
        rows = np.repeat(np.arange(start, start + shared.shape[0]), np.diff(shared.indptr))
        shared.data[(shared.data < LEAST_OVERLAP) | (shared.indices == rows)] = 0
        shared.eliminate_zeros()
        blocks.append(shared)
    return sparse.vstack(blocks, format="csr")


@cache
def _libraries() -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small search."""
    return ThreadpoolController()


@kernel()
def _smallest(
    tables: FloatArray, minima: FloatArray, limits: FloatArray, found: IntArray, best: FloatArray
) -> None:
    """Keep each table's smallest entries in order, by insertion. None is over its limit."""
    n_queries, n_rows, n_columns = tables.shape
    last = found.shape[1] - 1
    for query in range(n_queries):
        limit, filled = limits[query], 0
        for column in range(n_columns):
            if minima[query, column] > limit:
                continue
            for row in range(n_rows):
                distance = tables[query, row, column]
                if distance <= limit and distance < best[query, last]:
                    place = filled
                    while place > 0 and best[query, place - 1] > distance:
                        best[query, place] = best[query, place - 1]
                        found[query, place] = found[query, place - 1]
                        place -= 1
                    best[query, place] = distance
                    found[query, place] = row * n_columns + column
                    filled += filled < last
