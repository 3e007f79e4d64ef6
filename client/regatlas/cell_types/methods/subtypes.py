"""From a cluster's major type down to the narrowest subtype that leads its sisters."""

import numpy as np

from regatlas.cell_types.methods.confidence import (
    CLEAR_LEAD,
    GOOD_SHARE,
    NARROW_LEAD,
    Confidence,
    fits,
    less_sure,
)
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.numeric.arrays import FloatArray

# The profiles of a whole type are more, and smoother, than a subtype's, and may lead by this much;
# or by the second figure, if the subtype's defining genes bear out its own profiles.
ALLOWANCE, ALLOWANCE_IF_SHOWN = 0.04, 0.12
LEAST_LEAD = 0.01  # Sister subtypes score much alike, so a small lead counts.


class SubtypeFinder:
    def __init__(self, evidence: TypeEvidence, loss: FloatArray) -> None:
        """``loss`` is what each type loses for being out of its tissue."""
        self._evidence, self._tree = evidence, evidence.tree
        self._scores = evidence.scores(-loss)
        self._as_whole = evidence.stand_in_scores - loss

    def narrowest(self, cluster: int, major: str, confidence: Confidence) -> tuple[str, Confidence]:
        """Go down the tree for as long as one branch leads. No step is surer than the last."""
        current = major
        while step := self._leading_branch(cluster, current):
            current, confidence = step[0], less_sure(confidence, step[1])
        return current, confidence

    def _leading_branch(self, cluster: int, parent: str) -> tuple[str, Confidence] | None:
        """The branch that fits, leads its sisters, and keeps up with the parent's own profiles."""
        evidence, names = self._evidence, self._tree.names
        branches = names.get_indexer(self._tree.children(parent))
        if not len(branches):
            return None
        favoured = self._scores[cluster, branches] + evidence.bonus[cluster, branches]
        best, *others = np.argsort(-favoured, kind="stable")
        branch = branches[best]
        if not fits(self._scores[cluster, branch], evidence.shares[cluster, branch]):
            return None
        is_shown = evidence.has_profile[branch] and evidence.shares[cluster, branch] >= GOOD_SHARE
        allowance = ALLOWANCE_IF_SHOWN if is_shown else ALLOWANCE
        whole = self._as_whole[cluster, names.get_loc(parent)] - allowance
        lead = favoured[best] - max([whole, *favoured[others]])
        if lead < LEAST_LEAD:
            return None
        if lead < NARROW_LEAD or not evidence.has_profile[branch]:
            return names[branch], "low"
        return names[branch], "high" if lead >= CLEAR_LEAD else "medium"
