"""A t-SNE of a few thousand cells, on which any number of others are then placed."""

from itertools import cycle, islice

import numpy as np
from scipy import sparse

from regatlas.clustering.methods.neighbours import nearest
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel

NEIGHBOURS = 12  # Few enough for a rare type to form an island.
ANCHORS = 5  # One would stack the placed cells on the fitted ones.
# Each phase's exaggeration, momentum and steps, and how many sets of cells take turns to repel.
# Taking turns gives as low a cost in a third of the time, if the last steps are exact.
PHASES = ((12, 0.8, 60, 8), (1, 0.9, 100, 4), (1, 0.9, 40, 1))
FEWEST_REPELLING = 300  # A smaller set would not stand for all the cells.


def tsne(components: FloatArray, threads: int | None = None) -> FloatArray:
    """Minimise KL(P || Q), with P uniform over nearest neighbours and Q ∝ w = 1 / (1 + d²).

    A cell's gradient is proportional to Σ_j (p_ij w_ij − w_ij² / Σ w)(y_i − y_j). The start is the
    first two components. Exaggeration can shrink a cluster to one float32 value, from which no
    force would spread it again, so each phase starts with a small, fixed jitter.
    """
    n_cells = len(components)
    k = min(NEIGHBOURS + 1, max(2, n_cells // 3))
    near = nearest(components, components, k, threads).ravel()
    pairs = np.arange(n_cells).repeat(k), near
    graph = sparse.coo_matrix((np.ones(len(near)), pairs), (n_cells, n_cells))
    graph = (graph + graph.T).tocsr()
    edges = graph.indptr, graph.indices, (graph.data / graph.data.sum()).astype(np.float32)
    places = np.zeros((2, n_cells), np.float32)
    places[: components.shape[1]] = 1e-4 * components[:, :2].T / (components[:, 0].std() or 1)
    velocity, pull, push = np.zeros((3, 2, n_cells), np.float32)
    rng = np.random.default_rng(0)
    for exaggeration, momentum, steps, turns in PHASES:
        places += rng.normal(0, 1e-3 * places.std() + 1e-9, places.shape)
        n_sets = np.clip(n_cells // FEWEST_REPELLING, 1, turns)
        for repelling in islice(cycle(np.array_split(rng.permutation(n_cells), n_sets)), steps):
            others = places.take(repelling, axis=1)
            total = _forces(places, others, *edges, pull, push) - len(repelling)
            gradient = exaggeration * pull - push / total
            velocity = momentum * velocity - n_cells / exaggeration * gradient
            places += velocity
    return places.T


def placed(
    others: FloatArray, fitted: FloatArray, places: FloatArray, threads: int | None = None
) -> FloatArray:
    """Each further cell's place: the mean of its nearest fitted cells' places.

    The k-th has the weight 1 / k / (1 + d² / 16), at the distance d from the first one's place, so
    that few cells fall between islands.
    """
    anchors = places[nearest(others, fitted, ANCHORS, threads)]
    squares = ((anchors - anchors[:, :1]) ** 2).sum(axis=2, keepdims=True)
    weights = 1 / (1 + squares / 16) / np.arange(1, ANCHORS + 1)[:, None]
    return (weights * anchors).sum(axis=1) / weights.sum(axis=1)


@kernel(fastmath=True)
def _forces(
    places: FloatArray,
    others: FloatArray,
    starts: IntArray,
    neighbours: IntArray,
    affinity: FloatArray,
    pull: FloatArray,
    push: FloatArray,
) -> float:
    """Fill the two sums of the gradient, and give Σ w between the cells and the ``others``."""
    x, y = places[0], places[1]
    total, zero, one = 0.0, np.float32(0), np.float32(1)
    for i in range(len(x)):
        along_x = along_y = weights = zero
        for j in range(others.shape[1]):
            dx, dy = x[i] - others[0, j], y[i] - others[1, j]
            w = one / (one + dx * dx + dy * dy)
            weights += w
            along_x += w * w * dx
            along_y += w * w * dy
        push[0, i], push[1, i] = along_x, along_y
        total += float(weights)
        along_x = along_y = zero
        for edge in range(starts[i], starts[i + 1]):
            dx, dy = x[i] - x[neighbours[edge]], y[i] - y[neighbours[edge]]
            w = affinity[edge] / (one + dx * dx + dy * dy)
            along_x += w * dx
            along_y += w * dy
        pull[0, i], pull[1, i] = along_x, along_y
    return total
