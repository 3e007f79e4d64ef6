"""The default clustering: communities of neighbouring cells, merged until they are distinct."""

import numpy as np

from regatlas.clustering.methods.distinctness import DEEP_VALLEY, SHALLOW_VALLEY, FittedCells
from regatlas.clustering.methods.louvain import communities
from regatlas.clustering.methods.markers import FEWEST_CELLS, GeneSums
from regatlas.clustering.methods.merging import Branch, exactly, merge_until_distinct
from regatlas.clustering.methods.neighbours import nearest, shared_neighbour_graph
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import majority, membership

# Wide neighbourhoods place the borders between large populations. In few cells they are narrowed.
BROAD_NEIGHBOURS, BROAD_RESOLUTION = 30, 0.8
CELLS_PER_NEIGHBOUR = 10
# Narrow ones find the rare types inside each, down to about as many cells.
FINE_NEIGHBOURS, FINE_RESOLUTION = 10, 1.0


def find_populations(
    fitted: FittedCells,
    k: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> IntArray:
    """Each cell's cluster.

    Any population can be cut finely, so the pieces of one community need a deep valley to stay
    apart. Whole communities, which the graph has already told apart, need only a shallow one.
    """
    points = fitted.points
    width = min(max(len(points) // CELLS_PER_NEIGHBOUR, 4), BROAD_NEIGHBOURS, len(points))
    neighbours = nearest(points, points, width, threads)
    graph = shared_neighbour_graph(neighbours)
    broad = communities(graph, BROAD_RESOLUTION, seed)
    close = neighbours[:, :FINE_NEIGHBOURS]
    graph = shared_neighbour_graph(close)
    broad = majority(broad[close])  # Reunites a rare type that a wide border cut through.
    groups: dict[Branch, GeneSums] = {}
    for community in np.unique(broad):
        cells = np.flatnonzero(broad == community)
        fine = communities(graph[cells][:, cells], FINE_RESOLUTION, seed)
        pieces = _pieces(fitted, cells, _without_strays(fine, points[cells]))
        groups |= merge_until_distinct(pieces, fitted, DEEP_VALLEY)
    branches = list(merge_until_distinct(groups, fitted, SHALLOW_VALLEY))
    labels = _labels(branches if k is None else exactly(branches, k))
    return with_redrawn_borders(labels, points, close)


def with_redrawn_borders(labels: IntArray, points: FloatArray, neighbours: IntArray) -> IntArray:
    """Each cell takes the likeliest of its neighbours' clusters, by linear discriminant analysis.

    The graph places a border by a few neighbours, and this by all the cells of both clusters.
    Nothing is moved if a cluster would be lost.
    """
    sizes = np.bincount(labels)
    centres = membership(labels) @ points.astype(np.float64) / sizes[:, None]
    residuals = points - centres[labels]
    axes = centres @ np.linalg.pinv(residuals.T @ residuals / len(points), hermitian=True)
    scores = points @ axes.T - (centres * axes).sum(axis=1) / 2 + np.log(sizes)
    offered = labels[neighbours]
    best = np.take_along_axis(scores, offered, axis=1).argmax(axis=1)
    redrawn = offered[np.arange(len(labels)), best]
    return redrawn if len(np.unique(redrawn)) == len(sizes) else labels


def merge_clusters(fitted: FittedCells, labels: IntArray) -> IntArray:
    """Another method's fine clusters, merged until they are distinct."""
    pieces = _pieces(fitted, np.arange(len(labels)), labels)
    return _labels(list(merge_until_distinct(pieces, fitted, DEEP_VALLEY)))


def _pieces(fitted: FittedCells, cells: IntArray, labels: IntArray) -> dict[Branch, GeneSums]:
    leaves = Branch.leaves(cells, labels, fitted.points)
    return {leaf: GeneSums.of(fitted.log, leaf.cells) for leaf in leaves}


def _without_strays(labels: IntArray, points: FloatArray) -> IntArray:
    """The cells of a group too small to be judged take the label of their nearest other cell."""
    stray = np.bincount(labels)[labels] < FEWEST_CELLS
    if stray.any() and not stray.all():
        labels[stray] = labels[~stray][nearest(points[stray], points[~stray], 1, 1)[:, 0]]
    return labels


def _labels(branches: list[Branch]) -> IntArray:
    labels = np.empty(sum(len(branch.cells) for branch in branches), np.intp)
    for label, branch in enumerate(branches):
        labels[branch.cells] = label
    return labels
