"""Communities of a weighted graph, by Louvain's method (Blondel et al. 2008)."""

import numpy as np
from scipy import sparse

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel
from regatlas.stats.labels import membership

MOST_SWEEPS = 20  # Later sweeps move next to no node.


def communities(graph: sparse.csr_matrix, resolution: float, seed: int) -> IntArray:
    """Each node's community, in a partition of high modularity.

    That is the sum over communities of (share of weight inside) - resolution * (share of degree)^2.
    """
    if graph.nnz == 0:
        return np.arange(graph.shape[0])
    degrees = np.asarray(graph.sum(axis=1), np.float64).ravel()
    return _louvain(graph, degrees, resolution / degrees.sum(), np.random.default_rng(seed))


def _louvain(
    graph: sparse.csr_matrix, degrees: FloatArray, price: float, rng: np.random.Generator
) -> IntArray:
    """Move nodes, contract the communities and repeat; on the way back, move nodes again."""
    n_nodes = len(degrees)
    edges = graph.indptr, graph.indices, graph.data

    def moved(labels: IntArray) -> IntArray:
        order = rng.permutation(n_nodes)
        totals = np.bincount(labels, degrees, n_nodes).astype(float)
        links, is_due = np.zeros(n_nodes), np.ones(n_nodes, bool)
        for _ in range(MOST_SWEEPS):
            if not _sweep(*edges, degrees, price, order, labels, totals, links, is_due):
                break
        return np.unique(labels, return_inverse=True)[1]

    labels = moved(np.arange(n_nodes))
    if labels.max() + 1 == n_nodes:
        return labels
    coarse = _contracted(graph, labels), np.bincount(labels, degrees).astype(float)
    return moved(_louvain(*coarse, price, rng)[labels])


def _contracted(graph: sparse.csr_matrix, labels: IntArray) -> sparse.csr_matrix:
    """The graph whose nodes are the communities."""
    member = membership(labels)
    edges = graph.data, labels.astype(graph.indices.dtype).take(graph.indices), graph.indptr
    return member @ sparse.csr_matrix(edges, member.shape[::-1])


@kernel()
def _sweep(
    starts: IntArray,
    ends: IntArray,
    weights: FloatArray,
    degrees: FloatArray,
    price: float,
    order: IntArray,
    labels: IntArray,
    totals: FloatArray,
    links: FloatArray,
    is_due: BoolArray,
) -> int:
    """Move each node to the community where links - price * degree * total degree is greatest.

    A node is due again only once a neighbour has moved away from it (Traag et al. 2019). Gives
    the number of moves.
    """
    moves = 0
    for node in order:
        if not is_due[node]:
            continue
        home, own = labels[node], range(starts[node], starts[node + 1])
        totals[home] -= degrees[node]
        for edge in own:
            if ends[edge] != node:
                links[labels[ends[edge]]] += weights[edge]
        cost = price * degrees[node]
        best, best_gain = home, links[home] - cost * totals[home]
        for edge in own:
            other = labels[ends[edge]]
            if links[other] > 0:
                gain = links[other] - cost * totals[other]
                links[other] = 0
                if gain > best_gain + 1e-9:
                    best, best_gain = other, gain
        labels[node], is_due[node] = best, False
        totals[best] += degrees[node]
        if best != home:
            moves += 1
            for edge in own:
                is_due[ends[edge]] |= labels[ends[edge]] != best
    return moves
