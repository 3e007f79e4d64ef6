"""SINCERA's six measures of how much a connected, undirected graph depends on a node."""

import numpy as np
from scipy import sparse

from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel, thread_map

METRICS = ("degree", "closeness", "betweenness", "fragmentation", "connection", "distance")
MIN_NODES = 3  # Most metrics are shares of the pairs left after deleting one node.
_SOURCES_PER_PIECE = 128


def node_importance(adjacency: sparse.csr_array, threads: int | None = None) -> FloatArray:
    """Nodes x ``METRICS``; larger is more important.

    With q other nodes, hop distance d, and after deleting v the distance d′ and C components of
    sizes s:

    - degree = deg(v) / q
    - closeness = q / Σ_u d(v, u)
    - betweenness = Σ_{a≠b} (share of the shortest a-b paths through v) / (q(q − 1))
    - fragmentation = C / q
    - connection = 1 − Σ s(s − 1) / (q(q − 1))
    - distance = 1 − Σ_{a≠b} 1/d′(a, b) / (q(q − 1)), where unreachable pairs have d′ = q

    Deleting v moves b away from a only if every shortest a-b path crosses v: if v dominates b.
    So one search from each a, and a repair of what each v dominates, replace an all-pairs search
    per deleted node.
    """
    n_nodes = adjacency.shape[0]
    graph = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)

    def sum_over_sources(first: int) -> FloatArray:
        sources = range(first, min(first + _SOURCES_PER_PIECE, n_nodes))
        hops = np.empty((len(sources), n_nodes), np.int64)
        path_share, paths, lost = np.empty(hops.shape), np.empty(n_nodes), np.zeros((3, n_nodes))
        order, dominator, *scratch = np.empty((6, n_nodes), np.int64)
        outputs = *scratch, *lost
        for row, source in enumerate(sources):
            _search(*graph, source, hops[row], order, dominator, paths, path_share[row])
            _delete_each_node(*graph, hops[row], order, dominator, *outputs)
        nearness = np.divide(1, hops, out=np.zeros(hops.shape), where=hops > 0)
        return np.vstack([np.sum([hops, nearness, path_share], axis=1), lost])

    pieces = thread_map(sum_over_sources, range(0, n_nodes, _SOURCES_PER_PIECE), threads)
    hops, nearness, path_share, components, pairs_cut, nearness_lost = np.sum(list(pieces), axis=0)
    others = n_nodes - 1
    pairs = others * (others - 1)
    return np.column_stack(
        [
            np.diff(adjacency.indptr) / others,
            others / hops,
            path_share / pairs,
            np.rint(components) / others,
            pairs_cut / pairs,
            1 - (nearness.sum() - 2 * nearness - nearness_lost) / pairs,
        ]
    )


@kernel()
def _search(
    starts: IntArray,
    neighbours: IntArray,
    source: int,
    hops: IntArray,
    order: IntArray,
    dominator: IntArray,
    paths: FloatArray,
    path_share: FloatArray,
) -> None:
    """Breadth-first search: each node's hops, its nearest dominator, and Brandes's dependency."""
    for node in range(len(hops)):
        hops[node], paths[node], path_share[node] = -1, 0, 0
    hops[source], paths[source], order[0] = 0, 1, source
    found = 1
    for position in range(len(hops)):
        node = order[position]
        for edge in range(starts[node], starts[node + 1]):
            onward = neighbours[edge]
            if hops[onward] < 0:
                hops[onward], dominator[onward], order[found] = hops[node] + 1, node, onward
                found += 1
            if hops[onward] == hops[node] + 1:
                paths[onward] += paths[node]
                shared, other = dominator[onward], node
                while shared != other:  # Climb to the dominator that the two routes share.
                    if hops[shared] > hops[other]:
                        shared = dominator[shared]
                    else:
                        other = dominator[other]
                dominator[onward] = shared
    for position in range(len(hops) - 1, 0, -1):
        node = order[position]
        for edge in range(starts[node], starts[node + 1]):
            onward = neighbours[edge]
            if hops[onward] == hops[node] + 1:
                path_share[node] += paths[node] / paths[onward] * (1 + path_share[onward])


@kernel()
def _delete_each_node(
    starts: IntArray,
    neighbours: IntArray,
    hops: IntArray,
    order: IntArray,
    dominator: IntArray,
    dominated: IntArray,
    detour: IntArray,
    queue: IntArray,
    queued: IntArray,
    components: FloatArray,
    pairs_cut: FloatArray,
    nearness_lost: FloatArray,
) -> None:
    """Add what the searched source loses by each other node's deletion.

    A source left in a component of s nodes adds 1/s to ``components``, which so sums to C.
    """
    n_nodes = len(hops)
    unreachable = n_nodes
    for node in range(n_nodes):
        detour[node], queued[node] = hops[node], 0
    for position in range(1, n_nodes):
        deleted = order[position]
        detour[deleted] = unreachable

        # A dominated node is one hop beyond the deleted node or beyond another dominated one.
        dominated[0], count, visited = deleted, 1, 0
        while visited < count:
            node = dominated[visited]
            visited += 1
            for edge in range(starts[node], starts[node + 1]):
                onward = neighbours[edge]
                beyond = hops[onward] > hops[node] and detour[onward] != unreachable
                if beyond and hops[dominator[onward]] >= hops[deleted]:
                    dominated[count], detour[onward] = onward, unreachable
                    count += 1

        # Reach them again from the unharmed nodes, passing on every improvement.
        head, tail = 0, count - 1
        for member in range(1, count):
            queue[member - 1], queued[dominated[member]] = dominated[member], 1
        while head < tail:
            node = queue[head % n_nodes]
            head, queued[node] = head + 1, 0
            for edge in range(starts[node], starts[node + 1]):
                if detour[neighbours[edge]] + 1 < detour[node]:
                    detour[node] = detour[neighbours[edge]] + 1
            for edge in range(starts[node], starts[node + 1]):
                onward = neighbours[edge]
                if detour[node] + 1 < detour[onward] and onward != deleted and not queued[onward]:
                    queue[tail % n_nodes], queued[onward] = onward, 1
                    tail += 1

        cut_off = 0
        for member in range(1, count):
            node = dominated[member]
            if detour[node] == unreachable:
                cut_off, detour[node] = cut_off + 1, n_nodes - 1
            nearness_lost[deleted] += 1 / hops[node] - 1 / detour[node]
            detour[node] = hops[node]
        detour[deleted] = hops[deleted]
        components[deleted] += 1 / (n_nodes - 1 - cut_off)
        pairs_cut[deleted] += cut_off
