"""How sure a name is: from its score (a cosine), its share of defining genes, and its lead."""

import math
from typing import Literal, get_args

Confidence = Literal["high", "medium", "low", "none"]

# When each reference study is named from the others, nearly nine in ten right names reach
# GOOD_SCORE, and most matches outside the true lineage stay under FAIR_SCORE.
GOOD_SCORE, FAIR_SCORE = 0.45, 0.3
# Likewise nine in ten show GOOD_SHARE of their defining genes, and hardly any under LEAST_SHARE,
# where the nearest relative of a missing type mostly lies. Few such relatives reach SURE_SHARE.
SURE_SHARE, GOOD_SHARE, FAIR_SHARE, LEAST_SHARE = 0.7, 0.6, 0.5, 0.35
# A weak score needs many defining genes, and few of them need a strong score.
LEAST_SUM = 0.8
# Leads over the next type: one that settles the matter, a narrow one, and a tie.
CLEAR_LEAD, NARROW_LEAD, TIE = 0.1, 0.05, 0.02


def fits(score: float, share: float) -> bool:
    """Whether a cluster may be of a type at all. A ``share`` of NaN leaves that to the score."""
    if math.isnan(share):
        return score >= FAIR_SCORE
    return share >= LEAST_SHARE and score + share >= LEAST_SUM


def earns_name(score: float, share: float, lead: float) -> bool:
    """Whether the leading major type may name the cluster."""
    # A fair score alone is what the nearest relative of a missing type gets.
    is_unsupported = math.isnan(share) and score < GOOD_SCORE
    return fits(score, share) and lead >= (2 * CLEAR_LEAD if is_unsupported else TIE)


def confidence_of(score: float, share: float, lead: float) -> Confidence:
    """For a type that earns its name."""
    if score >= GOOD_SCORE and share >= SURE_SHARE and lead >= CLEAR_LEAD:
        return "high"
    is_fair = score >= GOOD_SCORE if math.isnan(share) else share >= FAIR_SHARE
    return "medium" if is_fair and score >= FAIR_SCORE and lead >= NARROW_LEAD else "low"


def less_sure(first: Confidence, second: Confidence) -> Confidence:
    return max(first, second, key=get_args(Confidence).index)
