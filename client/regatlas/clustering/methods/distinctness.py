"""Whether two neighbouring groups of cells are different populations.

Any cut through one population gives significant genes, given enough cells, and the tail of any
gradient has markers. So the rule rests on effect sizes and on the shape of the two groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regatlas.clustering.methods.markers import (
    LEAST_STRENGTH,
    GeneSums,
    are_strong,
    cohens_d,
    markers,
    strength,
)
from regatlas.matrix.methods.parts import dense_part
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats.labels import by_size

# A gene is on in one group and off in the other if its shares of detecting cells differ by this.
SWITCH = 0.65
# Own markers make a type if they are twice as strong as markers must be. Deep cells show any
# difference more clearly, so beyond 600 genes per cell the demand grows in proportion.
LEAST_OWN_STRENGTH, SHALLOW_GENES = 2 * LEAST_STRENGTH, 600
# The density between two groups, as a share of their peaks: a clear gap, and a visible dip.
DEEP_VALLEY, SHALLOW_VALLEY = 0.4, 0.8
# Gaps of so many cells arise by chance.
CHANCE_CELLS = 4
# The cells that each group needs in a half of the batches, for its effect sizes to be steady.
FEWEST_IN_HALF = 20


@dataclass(frozen=True, eq=False)
class FittedCells:
    """The cells that groups are made of."""

    log: sparse.csr_matrix
    """ln(1 + x)."""
    points: FloatArray
    half: BoolArray
    """Divides the batches into two sets, in which a finding can be repeated. False if one batch."""

    @classmethod
    def of(
        cls, log: sparse.csr_matrix, points: FloatArray, batches: Sequence[IntArray]
    ) -> "FittedCells":
        """The halves take turns at the batches of the first column, from the largest down."""
        half = by_size(batches[0]) % 2 == 1 if batches else np.zeros(len(points), bool)
        return cls(log, points, half)


def distinct(first: GeneSums, second: GeneSums, cells: FittedCells, highest_valley: float) -> bool:
    """Two groups are distinct if they have real markers, and either genes of their own or a valley.

    Close types, such as monocytes and dendritic cells, often have no gap between them, but genes
    that only one has. One gene that is switched on will do. Shallow cells detect no gene that
    reliably, so many weaker ones count together.

    Otherwise the density of cells between the groups must fall to ``highest_valley``. Donors make
    valleys too, so the markers must then hold in both halves of the batches.
    """
    found = markers(first, second)
    if not are_strong(found.effects**2):
        return False
    genes_per_cell = np.mean([group.detected.sum() / len(group) for group in (first, second)])
    needed = LEAST_OWN_STRENGTH * max(1, genes_per_cell / SHALLOW_GENES)
    if found.switch >= SWITCH or strength(found.effects[found.are_own] ** 2) >= needed:
        return True
    if valley(cells.points[first.cells], cells.points[second.cells]) > highest_valley:
        return False
    return _hold_in_both_halves(found.genes, first.cells, second.cells, cells)


def _hold_in_both_halves(
    genes: IntArray, first: IntArray, second: IntArray, cells: FittedCells
) -> bool:
    """Also true if a group is all but missing from one half, so that there is no telling."""
    parts = [[own[cells.half[own] == half] for own in (first, second)] for half in (False, True)]
    if min(len(rows) for pair in parts for rows in pair) < FEWEST_IN_HALF:
        return True
    effects = []
    for pair in parts:
        a, b = (dense_part(cells.log, rows, genes, 1) for rows in pair)
        effects.append(cohens_d(a.mean(axis=0) - b.mean(axis=0), a.var(axis=0), b.var(axis=0)))
    return are_strong(np.minimum(effects[0] ** 2, effects[1] ** 2) * (effects[0] * effects[1] > 0))


def valley(first: FloatArray, second: FloatArray) -> float:
    """The least density of cells between two groups, as a share of the lower peak beside it.

    It is measured along Fisher's discriminant, whose covariance is shrunk when cells are few.
    A few cells are added to the valley, since small groups leave gaps by chance. No dip gives 1
    or more.
    """
    residuals = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)], dtype=float)
    n_cells, n_axes = residuals.shape
    covariance = residuals.T @ residuals / n_cells
    ridge = 4 * np.trace(covariance) / n_cells + 1e-9
    difference = first.mean(axis=0) - second.mean(axis=0)
    axis = np.linalg.solve(covariance + ridge * np.eye(n_axes), difference)
    a, b = first @ axis, second @ axis
    low, high = np.median(b), np.median(a)
    offsets = np.concatenate([a, b]) - np.linspace(low, high, 21)[:, None]
    # The narrower kernel keeps a large group from swamping a small and distant one.
    wide = 0.12 * float(high - low)
    return min(_dip(offsets, width) for width in (wide, min(wide, 0.5 * max(a.std(), b.std()))))


def _dip(offsets: FloatArray, width: float) -> float:
    density = np.exp(-0.5 * (offsets / max(width, 1e-9)) ** 2).sum(axis=1)
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return ((density + CHANCE_CELLS) / np.maximum(peaks, 1e-9)).min()
