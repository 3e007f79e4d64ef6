"""Like cells with like: which types two sides share, and what each type counts for."""

import numpy as np
from scipy import special

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats.labels import crossed, group_means

# A column names kinds of cell, not conditions, if it tells more of a cell's type than it leaves.
NAMES_TYPES = 0.5
ONE_TYPE_EACH = 0.9  # It tells this much if each level has one label, but for a few strays.


def in_shared_types(x: FloatArray, types: IntArray, min_cells: int) -> BoolArray:
    """The cells whose type has ``min_cells`` on each side; for a trend, of its own mean x."""
    types = crossed(types)
    apart = x - (group_means(types) @ x)[types]
    below, above = (np.bincount(types, side * apart > 1e-9 * np.ptp(x)) for side in (-1, 1))
    return (np.minimum(below, above) >= min_cells)[types]


def overlap(x: FloatArray, types: IntArray) -> float:
    """The share of x's variance that lies inside types: 1 for equal mixes, 0 if none is shared."""
    types = crossed(types)
    inside = x - (group_means(types) @ x)[types]
    return float(inside.var() / x.var()) if np.ptp(x) else 0.0


def overlap_weights(side: IntArray, types: IntArray, unit: IntArray) -> FloatArray:
    """Per cell, weights that give both sides one mix (Li, Morgan and Zaslavsky 2018).

    With p and q a type's mean shares of the two sides' units, it gets the weight p q / (p + q).
    That is the mix in which the difference is most precise, and it fades out a type that one side
    scarcely has.
    """
    types = crossed(types)
    shares = np.zeros((2, types.max() + 1))
    np.add.at(shares, (side, types), 1 / np.bincount(unit)[unit])
    shares /= shares.sum(axis=1, keepdims=True)
    return (shares / shares.sum(axis=0))[1 - side, types]


def told_by(types: IntArray, labels: IntArray, given: IntArray) -> float:
    """Theil's U: the share of the doubt about a cell's type that its label removes.

    The doubt is that which is left once ``given``, such as the donor, is known.
    """

    def doubt(*known: IntArray) -> float:
        both, alone = (np.bincount(crossed(*codes)) for codes in ((types, *known), known))
        return float(special.entr(both / len(types)).sum() - special.entr(alone / len(types)).sum())

    before = doubt(given)
    return 1 - doubt(given, labels) / before if before > 1e-9 else 0.0
