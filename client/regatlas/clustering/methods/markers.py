"""The genes that tell two groups of cells apart, from sums that add up as groups are merged."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel

# A marker differs threefold. At twofold, the stress and depth of one type's cells have markers too.
FOLD = 3.0
# Its levels of significance. The strict ones allow for testing some ten thousand genes.
LOG_P, LINEAR_P, COUNTING_Z = 1e-4, 1e-2, 3.9
# The squared effect sizes of the strongest markers must add up to that of one gene with d = 2.
FEWEST_MARKERS, STRONGEST, LEAST_STRENGTH = 3, 20, 4.0
# A type's own marker differs sixfold, in its mean and in the share of cells that detect it. States
# and depth mostly change the level of genes that both groups have.
OWN_FOLD = 6.0
# Fewer cells cannot be judged.
FEWEST_CELLS = 4

BLOCK_CELLS = 256  # Their copy stays in the processor's cache.


@dataclass(frozen=True)
class GeneSums:
    """Some cells, with per-gene sums of: detection, log, log^2, linear, linear^2."""

    cells: IntArray
    sums: FloatArray
    units: float
    """The sum of the cells' least linear values: in counted data, what one molecule is worth."""

    @classmethod
    def of(cls, log: sparse.csr_matrix, cells: IntArray) -> "GeneSums":
        sums, units = np.zeros((log.shape[1], 5)), 0.0
        for start in range(0, len(cells), BLOCK_CELLS):
            block = log[cells[start : start + BLOCK_CELLS]]
            _add_values(block.data, np.exp(block.data) - 1, block.indices, sums)
            units += np.expm1(least_values(block)).sum(dtype=float)
        return cls(cells, np.ascontiguousarray(sums.T), units)

    def __add__(self, other: "GeneSums") -> "GeneSums":
        cells = np.concatenate([self.cells, other.cells])
        return GeneSums(cells, self.sums + other.sums, self.units + other.units)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def detected(self) -> FloatArray:
        """How many cells detect each gene."""
        return self.sums[0]

    @property
    def log_mean(self) -> FloatArray:
        return self.sums[1] / len(self)

    @property
    def mean(self) -> FloatArray:
        """Each gene's linear mean."""
        return self.sums[3] / len(self)

    def ratios(self, other: "GeneSums") -> FloatArray:
        """Of each gene's linear means. A little is added to both, for genes that one lacks."""
        return (self.mean + 0.1) / (other.mean + 0.1)

    def detecting(self, genes: IntArray) -> FloatArray:
        """The share of cells that detect each gene. Half a cell is added, so it is never 0."""
        return (self.detected[genes] + 0.5) / (len(self) + 1)


@dataclass(frozen=True)
class Markers:
    """The genes that tell two groups apart."""

    genes: IntArray
    effects: FloatArray
    """Cohen's d of the log values; positive where the first group has more."""
    are_own: BoolArray
    """Which of them one group all but lacks."""
    switch: float
    """The greatest difference in the share of cells that detect one of them."""


def least_values(log: sparse.csr_matrix) -> FloatArray:
    """Each cell's least stored value, or 0 if it has none."""
    least, has_values = np.zeros(log.shape[0], log.dtype), np.diff(log.indptr) > 0
    least[has_values] = np.minimum.reduceat(log.data, log.indptr[:-1][has_values])
    return least


def cohens_d(difference: FloatArray, variance: FloatArray, other: FloatArray) -> FloatArray:
    """A little is added to the variance, for genes that are constant in both groups."""
    return difference / np.sqrt((variance + other) / 2 + 0.01)


def are_strong(squared_effects: FloatArray) -> bool:
    """Whether markers are many and large enough to count."""
    return len(squared_effects) >= FEWEST_MARKERS and strength(squared_effects) >= LEAST_STRENGTH


def strength(squared_effects: FloatArray) -> float:
    return float(np.sort(squared_effects)[-STRONGEST:].sum())


def markers(first: GeneSums, second: GeneSums) -> Markers:
    """A marker passes a t-test on both scales, and its linear mean differs threefold.

    The difference must also exceed what Poisson counting would make. Sequencing depth shifts the
    mean of log values but not of linear ones, so depth alone makes no markers.
    """
    n_first, n_second = len(first), len(second)
    freedom = n_first + n_second - 2
    if min(n_first, n_second) < FEWEST_CELLS:
        return Markers(np.zeros(0, int), np.zeros(0), np.zeros(0, bool), 0.0)
    ratio = first.ratios(second)
    genes = np.flatnonzero(_differ(ratio, FOLD))
    a, b = first.sums[:, genes] / n_first, second.sums[:, genes] / n_second
    sign = np.sign(a[3] - b[3])

    def significant(row: int, p: float) -> BoolArray:
        squares = n_first * (a[row + 1] - a[row] ** 2) + n_second * (b[row + 1] - b[row] ** 2)
        error = np.sqrt(np.maximum(squares, 1e-9) / freedom * (1 / n_first + 1 / n_second))
        return sign * (a[row] - b[row]) > special.stdtrit(freedom, 1 - p / 2) * error

    mean = (n_first * a[3] + n_second * b[3]) / (n_first + n_second)
    counting_error = np.sqrt(mean * (first.units / n_first**2 + second.units / n_second**2))
    found = significant(1, LOG_P) & significant(3, LINEAR_P)
    found &= np.abs(a[3] - b[3]) > COUNTING_Z * counting_error
    genes, a, b = genes[found], a[:, found], b[:, found]
    effects = cohens_d(a[1] - b[1], a[2] - a[1] ** 2, b[2] - b[1] ** 2)
    in_first, in_second = first.detecting(genes), second.detecting(genes)
    are_own = _differ(ratio[genes], OWN_FOLD) & _differ(in_first / in_second, OWN_FOLD)
    return Markers(genes, effects, are_own, _switch(in_first, n_first, in_second, n_second))


def _switch(a: FloatArray, n_first: int, b: FloatArray, n_second: int) -> float:
    """The greatest difference in the share of cells detecting a gene, less 1.25 standard errors."""
    error = np.sqrt(a * (1 - a) / (n_first + 1) + b * (1 - b) / (n_second + 1))
    return (np.abs(a - b) - 1.25 * error).max(initial=0)


def _differ(ratios: FloatArray, fold: float) -> BoolArray:
    return (ratios >= fold) | (ratios <= 1 / fold)


@kernel()
def _add_values(log: FloatArray, linear: FloatArray, genes: IntArray, sums: FloatArray) -> None:
    for entry in range(len(log)):
        own, x, y = sums[np.uint32(genes[entry])], np.float64(log[entry]), np.float64(linear[entry])
        own[0] += x > 0
        own[1] += x
        own[2] += x * x
        own[3] += y
        own[4] += y * y
