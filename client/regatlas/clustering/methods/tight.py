"""Tight clustering (Tseng and Wong 2005): only the cells that k-means always keeps together."""

import numpy as np
from scipy.spatial.distance import cdist

from regatlas.numeric.arrays import FloatArray, IntArray

# SINCERA's settings. k-means is fitted 10 times, to 70% of the cells, and a candidate's
# cells are together 9 times. One of the 7 largest must overlap one of the next k by 0.6.
REPEATS, SHARE, TIGHT_REPEATS, CANDIDATES, STABLE_JACCARD = 10, 0.7, 9, 7, 0.6
# The search ends after so many further k, or when only this share of the cells is left.
MOST_STEPS, LEAST_REMAINING = 10, 0.1


def tight_clusters(values: FloatArray, wanted: int, start: int, lowest: int, seed: int) -> IntArray:
    """Up to ``wanted`` clusters, in the order found; the other cells get -1.

    A cluster is a candidate that stays much the same from k centres to k + 1. The search begins at
    k = ``start``, and after each find begins one lower, down to ``lowest``, among the rest.
    """
    rng = np.random.default_rng(seed)
    values = _rotated(values)
    labels, highest = np.full(len(values), -1), start + MOST_STEPS
    for label in range(wanted):
        remaining = np.flatnonzero(labels < 0)
        if len(remaining) < LEAST_REMAINING * len(values):
            break
        found = _stable_candidate(values[remaining], start, highest, rng)
        if found is None:
            break
        labels[remaining[found]] = label
        start -= start > lowest
    return labels


def candidates(together: IntArray) -> list[IntArray]:
    """The 7 largest of up to 14 sets in which every pair was together in 9 repeats of 10."""
    remaining, found = np.arange(len(together)), list[IntArray]()
    while len(remaining) and len(found) < 2 * CANDIDATES:
        among = together[np.ix_(remaining, remaining)]
        always = among == REPEATS
        seed = always[always.sum(axis=1).argmax()]
        members = np.flatnonzero((among[seed] >= TIGHT_REPEATS).all(axis=0))
        loose = among[np.ix_(members, members)] < TIGHT_REPEATS
        violations, kept = loose.sum(axis=1), np.ones(len(members), bool)
        while violations[kept].any():
            worst = np.where(kept, violations, -1).argmax()
            kept[worst] = False
            violations -= loose[worst]
        found.append(remaining[members[kept]])
        remaining = np.delete(remaining, members[kept])
    return sorted(found, key=len, reverse=True)[:CANDIDATES]


def _stable_candidate(
    values: FloatArray, start: int, highest: int, rng: np.random.Generator
) -> IntArray | None:
    earlier: list[IntArray] = []
    for k in range(start, min(highest, int(SHARE * len(values))) + 1):
        later = candidates(_times_together(values, k, rng))
        overlaps = [(_jaccard(a, b), len(b), i) for a in earlier for i, b in enumerate(later)]
        overlap, _, best = max((each for each in overlaps if each[1] > 1), default=(0, 0, 0))
        if overlap >= STABLE_JACCARD:
            return later[best]
        earlier = later
    return None


def _times_together(values: FloatArray, k: int, rng: np.random.Generator) -> IntArray:
    """How often two cells have the same nearest centre, over k-means fits to 70% of the cells."""
    from sklearn.cluster import KMeans

    together = np.zeros((len(values), len(values)), np.uint8)
    for _ in range(REPEATS):
        drawn = np.unique(rng.permutation(values)[: int(SHARE * len(values))], axis=0)
        fit = KMeans(min(k, len(drawn)), n_init=1, random_state=rng.integers(2**31)).fit(drawn)
        label = cdist(values, fit.cluster_centers_).argmin(axis=1)
        together += label == label[:, None]
    return together


def _jaccard(first: IntArray, second: IntArray) -> float:
    shared = len(np.intersect1d(first, second))
    return shared / (len(first) + len(second) - shared)


def _rotated(values: FloatArray) -> FloatArray:
    """The same distances in no more dimensions than there are cells."""
    return values @ np.linalg.qr(values.T).Q
