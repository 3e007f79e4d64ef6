"""What speaks for each cell type in each cluster: its profiles, and its defining genes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regatlas.atlas.hierarchy import Hierarchy
from regatlas.cell_types.methods.confidence import FAIR_SHARE, GOOD_SHARE
from regatlas.numeric.arrays import BoolArray, FloatArray

# What all of a type's defining genes add to its score: enough to choose among relatives, but not
# to overturn profiles that plainly differ.
DEFINING_WEIGHT = 0.3
# A type without profiles scores this much of the best profile's score. So the better that fits,
# the more plainly the defining genes have to speak against it.
STAND_IN_SHARE = 0.95
# Among dozens of such types, one shows most of its few genes by chance. So where no profile is
# near, nearly all are needed: the score and the share must sum to this.
STAND_IN_SUM = 1.05


@dataclass(frozen=True, eq=False)
class TypeEvidence:
    """All arrays are clusters x the tree's types."""

    tree: Hierarchy
    own_scores: FloatArray
    """The likeness to the type's own profiles; minus infinity without any."""
    own_shares: FloatArray
    """The share of the type's own defining genes that is shown, as ``shares_shown`` gives it."""

    @cached_property
    def has_profile(self) -> BoolArray:
        """For each type, whether it or a type below it has one."""
        return self.tree.includes @ np.isfinite(self.own_scores).any(axis=0)

    @cached_property
    def shares(self) -> FloatArray:
        """The best subtype's share may make up half of a type's, or all if it lists no genes."""
        own, is_listed = self.own_shares, ~np.isneginf(self.own_shares)
        best = self.tree.highest_within(np.where(np.isnan(own), -np.inf, own))
        # The subtypes whose genes were measured cannot speak against those whose genes were not.
        is_open = np.isnan(self.tree.highest_within(own)) & (best < GOOD_SHARE)
        return np.where(
            is_listed, (own + best) / 2, np.where(is_open | np.isinf(best), np.nan, best)
        )

    @cached_property
    def stand_in_scores(self) -> FloatArray:
        """``own_scores``, and a score for each type that has no profile but shows its genes."""
        stand_in = STAND_IN_SHARE * self.own_scores.max(axis=1, keepdims=True)
        is_shown = self.shares >= np.maximum(GOOD_SHARE, STAND_IN_SUM - stand_in)
        return np.where(~self.has_profile & is_shown, stand_in, self.own_scores)

    def scores(self, gain: FloatArray | float = 0.0) -> FloatArray:
        """Each type scores as the best type within it, once each type has had its ``gain``.

        A subtype's genes may be common elsewhere. So one without profiles counts only for a cluster
        that also shows the genes of its major type.
        """
        is_borne_out = self.own_shares[:, self.tree.major_positions] >= FAIR_SHARE
        counted = np.where(is_borne_out, self.stand_in_scores, self.own_scores)
        by_profiles = self.tree.highest_within(counted + gain)
        by_genes = self.tree.highest_within(self.stand_in_scores + gain)
        return np.where(self.has_profile, by_profiles, by_genes)

    @cached_property
    def bonus(self) -> FloatArray:
        """What the defining genes add to a score, or take from it; nothing if unknown."""
        return DEFINING_WEIGHT * np.nan_to_num(self.shares - GOOD_SHARE)
