"""Clusters that look like two cell types at once.

A droplet with two cells has the genes of both, and such droplets can form a cluster. Its profile
is near that of the larger cell, whose name it would get with confidence.
"""

from collections.abc import Sequence

import numpy as np

from regatlas.cell_types.methods.confidence import LEAST_SHARE
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.numeric.arrays import IntArray

# A share is linear in the logarithm, and this much more stands for twice the level. Free RNA adds
# about as much to every cluster.
TWICE_THE_LEVEL = 0.3


def second_types(evidence: TypeEvidence, named: Sequence[str], sizes: IntArray) -> list[str]:
    """For each cluster, another major type whose defining genes it shows too; or an empty text.

    Both types must also occur apart, each in a larger cluster that lacks the other's genes.
    Sister types share genes and have cells in between, so they do not count.
    """
    tree = evidence.tree
    types = tree.names.get_indexer(list(named))
    is_major = (types >= 0) & tree.is_major[types]
    # Clusters x clusters: how much the row's cluster shows of the column's type.
    shown = np.where(is_major, evidence.shares[:, types], np.nan)
    parents = np.array([tree.parent(name) or name for name in named])
    are_apart = (np.maximum(shown, shown.T) < LEAST_SHARE) & (parents[:, None] != parents)
    found = []
    for cluster, own in enumerate(shown):
        is_larger = sizes >= sizes[cluster]
        is_pure = is_larger & (types == types[cluster])
        exceeds = are_apart[is_pure] & (own - shown[is_pure] >= TWICE_THE_LEVEL)
        is_second = is_larger & (own >= LEAST_SHARE) & exceeds.any(axis=0)
        strongest = int(np.where(is_second, own, 0).argmax())
        found.append(named[strongest] if is_second.any() else "")
    return found
