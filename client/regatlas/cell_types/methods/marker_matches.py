"""Matching each cluster's expression to the cell types' lists of markers."""

from dataclasses import dataclass

import numpy as np

from regatlas.cell_types.methods.marker_weights import MarkerWeights
from regatlas.numeric.arrays import FloatArray, IntArray

# The remaining fifth lets a type be seen when all the clusters are of it.
OTHERS_SHARE = 0.8
# The genes of a passing state are left out where they would score this much as a type.
STATE_SCORE = 0.2
# Chance gives scores of about 1 / sqrt(genes), and a name needs many times that.
LEAST_SCORE, LEAST_Z = 0.075, 5.0
# Among hundreds of types, one always lists a gene or two that are high by chance. So a name needs
# several markers, each in a fair share of the cells, and part of its score without the strongest.
FEWEST_MARKERS, LEAST_FRACTION, WITHOUT_STRONGEST = 3, 0.2, 0.6


@dataclass(frozen=True)
class MarkerMatch:
    major: str
    score: float
    markers: list[int]
    """The genes that support it, strongest first."""
    convincing: bool


def contrasts(mean: FloatArray) -> FloatArray:
    """Each cluster's mean log values less 0.8 of the other clusters' average, and at least 0."""
    others = (mean.sum(axis=0) - mean) / max(len(mean) - 1, 1)
    return np.maximum(mean - OTHERS_SHARE * others, 0)


class MarkerScores:
    """How well each list fits each cluster.

    A score is prior * sum_g weight_g (v_g - mean v) / |v - mean v| for the contrasts v: in effect
    their correlation with the list's weights, over all genes.
    """

    def __init__(
        self, mean: FloatArray, fraction: FloatArray, lists: MarkerWeights, state: IntArray
    ) -> None:
        """``state`` are genes that cells of any type can switch on together."""
        v = contrasts(mean)
        in_state = _unit(v)[:, state].sum(axis=1) > STATE_SCORE * np.sqrt(len(state))
        v[np.ix_(in_state, state)] = 0
        centred = _unit(v)
        self.lists = lists
        self._scores = centred[:, lists.genes] @ lists.weights.T
        self._support = np.where(fraction >= LEAST_FRACTION, centred, 0)[:, lists.genes]
        self._least = max(LEAST_SCORE, LEAST_Z / np.sqrt(mean.shape[1]))

    def best(
        self, cluster: int, prior: FloatArray | float, besides: str = ""
    ) -> MarkerMatch | None:
        """The best list, ``besides`` those of one major type; None if there is no other."""
        among = self.lists.major != besides
        if not among.any():
            return None
        scores = np.where(among, self._scores[cluster] * prior, -np.inf)
        row, lists = int(scores.argmax()), self.lists
        score, shares = float(scores[row]), lists.weights[row] * self._support[cluster]
        markers = lists.genes[np.argsort(-shares, kind="stable")[: (shares > 0).sum()]].tolist()
        listed = int(np.count_nonzero(lists.weights[row]))
        carried_by_one = score - shares.max(initial=0) < WITHOUT_STRONGEST * self._least
        convincing = bool(
            score >= self._least
            and len(markers) >= min(FEWEST_MARKERS, (listed + 1) // 2)
            and (listed <= FEWEST_MARKERS or not carried_by_one)
        )
        return MarkerMatch(lists.major[row], score, markers, convincing)


def _unit(v: FloatArray) -> FloatArray:
    centred = v - v.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
