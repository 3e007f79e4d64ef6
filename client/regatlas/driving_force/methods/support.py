"""Joins the evidence for a cluster's TFs in one score from 0 to 1, and a level of confidence.

Each kind of evidence is taken as a share of the strongest in the cluster, and the score is their
weighted mean. Regulons see through dropout, but relatives share them; mRNA tells those apart.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regatlas.numeric.arrays import BoolArray, FloatArray

# Activity against the other cells, activity against the body, mRNA and the atlas's cell type
# count alike; other weights did no better. The mRNA's is split between its two folds.
ACTIVITY, BODY_ACTIVITY, FOLD, LEAD, KNOWN = 1.0, 1.0, 0.5, 0.5, 1.0
# The network mostly repeats the mRNA, so it only settles close calls...
NETWORK = 0.2
# ...but for a TF with no regulon it is all that is known of the targets, and stands in for them.
NETWORK_ALONE = 1.0
# What a regulon's activity is worth. Even the lowest grade finds much; a user's has no grade.
GRADE_WORTH = {"A": 1.0, "B": 0.93, "C": 0.87, "D": 0.8}
# Where the strongest evidence is below these, it is weak, and no TF gets the full share.
FULL_ACTIVITY, FULL_BODY_ACTIVITY, FULL_LOG_FOLD = 1.0, 10.0, 2.0
# Where the cells cannot show a TF and the atlas has it silent in their type, its regulon is worth
# this much. The targets are then probably another TF's, but the type may be wrong.
SILENT_WORTH = 0.5
# A quarter or more of each of these regulons is the cell cycle, and they would fill a dividing
# cluster's first ten. So the best two stand for all, and the others' scores are cut.
CELL_CYCLE = "CENPA|DNMT1|E2F[1-478]|FOXM1|MXD3|MYBL2|TFDP1|ZNF367"
CYCLE_LEADERS, CYCLE_FOLLOWER_WORTH = 2, 0.5
# From this share on, a kind of evidence is named as speaking for the TF.
NOTABLE = 1 / 3
# The scores from which confidence is high or medium, if the cells' own evidence agrees.
HIGH, MEDIUM = 0.55, 0.4
# The score from which a TF is listed although it is neither in the network nor raised.
LISTED = 0.25


@dataclass(frozen=True)
class Support:
    """Clusters x TFs, each from 0 to 1."""

    activity: FloatArray
    body_activity: FloatArray
    fold: FloatArray
    lead: FloatArray
    known: FloatArray
    network: FloatArray
    has_regulon: BoolArray
    in_cell_cycle: BoolArray

    def score(self) -> FloatArray:
        weighted = [
            (ACTIVITY, self.activity),
            (BODY_ACTIVITY, self.body_activity),
            (FOLD, self.fold),
            (LEAD, self.lead),
            (KNOWN, self.known),
            (NETWORK, self.network),
        ]
        weights, kinds = zip(*weighted, strict=True)
        in_place_of_regulon = np.where(self.has_regulon, 0, NETWORK_ALONE * self.network)
        score = (np.tensordot(weights, kinds, axes=1) + in_place_of_regulon) / sum(weights)
        cycle = score[:, self.in_cell_cycle]
        follows = np.argsort(np.argsort(-cycle, axis=1), axis=1) >= CYCLE_LEADERS
        score[:, self.in_cell_cycle] = np.where(follows, CYCLE_FOLLOWER_WORTH * cycle, cycle)
        return score

    def confidence(self, is_present: BoolArray) -> NDArray[np.str_]:
        """High needs the TF's mRNA in the cluster, and a regulon that is notably active there."""
        score, is_active = self.score(), np.maximum(self.activity, self.body_activity) >= NOTABLE
        levels = [(score >= HIGH) & is_present & is_active, score >= MEDIUM]
        return np.select(levels, ["high", "medium"], "low")

    def in_words(self, cell_types: list[str]) -> NDArray[np.object_]:
        """For each cluster and TF, the kinds of evidence that speak for it."""
        kinds: list[tuple[ArrayLike, FloatArray]] = [
            ("targets above other cells", self.activity),
            ("targets above a typical cell type", self.body_activity),
            ("mRNA above other cells", self.fold),
            ("network hub", self.network),
            ("cell cycle", np.tile(self.in_cell_cycle * 1.0, (len(cell_types), 1))),
            (np.array([[f"expected in {name}"] for name in cell_types], object), self.known),
        ]
        words = np.full(self.activity.shape, "", object)
        for text, share in kinds:
            notable = share >= NOTABLE
            words[notable & (words != "")] += "; "
            words[notable] += np.broadcast_to(text, words.shape)[notable]
        return words


def shares(evidence: FloatArray, least_full: float, in_cell_cycle: BoolArray) -> FloatArray:
    """Each cluster's evidence as a share of its strongest outside the cell cycle, up to 1.

    None (NaN) and negative are 0.
    """
    positive = np.fmax(evidence, 0)
    strongest = positive[:, ~in_cell_cycle].max(axis=1, keepdims=True, initial=least_full)
    return np.minimum(positive / strongest, 1)
