"""The t-test of one coefficient of a linear model, for many responses at once."""

from typing import NamedTuple

import numpy as np
from scipy import special

from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray
from regatlas.stats.moderation import moderated

POWER = 0.8  # the customary chance of finding an effect that is said to be detectable
# Two or three donors cannot show that a few responses, such as interferon's TFs, vary far more than
# the rest, and the fitted prior then outweighs the data. So it is worth at most so many donors.
MOST_BORROWED = 6

CONFOUNDED = "the covariates alone tell the groups apart. Leave out the one that does"
TOO_FEW = "{} replicates are too few to estimate their spread. Give more, or fewer covariates"


class UntestableError(InputError):
    """One contrast has too few replicates, or cannot be told from its covariates."""


class CoefficientTests(NamedTuple):
    effect: FloatArray
    error: FloatArray  # NaN where the response does not vary about the fit
    freedom: FloatArray
    pvalue: FloatArray  # two-sided

    @classmethod
    def of(cls, effect: FloatArray, variance: FloatArray, freedom: float) -> "CoefficientTests":
        error = np.sqrt(variance)
        pvalue = 2 * special.stdtr(freedom, -np.abs(effect / error))
        return cls(effect, error, np.full(len(effect), float(freedom)), pvalue)

    @property
    def statistic(self) -> FloatArray:
        return self.effect / self.error

    @property
    def z(self) -> FloatArray:
        """The normal deviate with the same p and sign."""
        return -np.sign(self.statistic) * special.ndtri(np.maximum(self.pvalue, 1e-300) / 2)

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        """The confidence interval of each effect, at the level 1 - alpha."""
        reach = self._quantile(1 - alpha / 2) * self.error
        return self.effect - reach, self.effect + reach

    def detectable(self, threshold: float) -> FloatArray:
        """The true effect that would give p < ``threshold`` in about four studies of five."""
        return (self._quantile(POWER) - self._quantile(threshold / 2)) * self.error

    def _quantile(self, share: float) -> FloatArray:
        distinct, place = np.unique(self.freedom, return_inverse=True)
        return special.stdtrit(distinct, share)[place]


class Regression:
    """Least squares on ``x`` and the columns of ``others``; the coefficient of ``x`` is c.y.

    With residuals e and leverages h, its classical variance is c.c e.e / (n - rank), and its robust
    one (HC2) is sum(w e^2), w = c^2 / (1 - h), on Bell and McCaffrey's degrees of freedom
    tr(W M)^2 / tr(W M W M), where M is the residual projection. The first fails when a small group
    varies more than a large one, and the second when a small group's values are skewed. So a
    ``robust`` test takes the larger p. For two groups of one size, both are Student's test.
    """

    def __init__(self, x: FloatArray, others: FloatArray, robust: bool) -> None:
        basis = orthonormal(others)
        own = x - basis @ (basis.T @ x)
        if own @ own <= 1e-10 * (x @ x):
            raise UntestableError(CONFOUNDED)
        self.contrast = own / (own @ own)
        self._basis = np.column_stack([basis, own / np.sqrt(own @ own)])
        self._freedom = len(x) - self._basis.shape[1]
        free = 1 - (self._basis**2).sum(axis=1)
        pinned = free < 1e-9
        if self._freedom < 1 or (self.contrast[pinned] ** 2).sum() > 1e-9 / (own @ own):
            raise UntestableError(TOO_FEW.format(len(x)))
        self._robust = robust
        w = self._w = self.contrast**2 / np.where(pinned, np.inf, free)
        overlap = self._basis.T @ (w[:, None] * self._basis)
        self._robust_freedom = (w @ free) ** 2 / (w**2 @ (2 * free - 1) + (overlap**2).sum())

    def test(self, y: FloatArray, *, moderate: bool = False) -> CoefficientTests:
        """``y`` is replicates × responses. If they are of one kind, they can share variance."""
        effect, fit = self.contrast @ y, self._basis.T @ y
        squares = self._basis @ fit
        squares -= y
        squares *= squares
        residual = squares.sum(axis=0)
        residual[residual <= 1e-24 * (fit**2).sum(axis=0)] = np.nan

        def tested(variance: FloatArray, freedom: float) -> CoefficientTests:
            if moderate:
                variance, freedom = moderated(variance, freedom, MOST_BORROWED)
            return CoefficientTests.of(effect, variance, freedom)

        classical = tested(self.contrast @ self.contrast * residual / self._freedom, self._freedom)
        if not self._robust:
            return classical
        variance = np.where(np.isnan(residual), np.nan, np.maximum(self._w @ squares, 1e-200))
        robust = tested(variance, self._robust_freedom)
        is_tie = robust.pvalue == classical.pvalue  # Both can be too small to hold.
        weaker = np.where(is_tie, robust.error > classical.error, robust.pvalue > classical.pvalue)
        return CoefficientTests(*np.where(weaker, robust, classical))


def orthonormal(columns: FloatArray) -> FloatArray:
    """A basis of the space that the columns span."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-9 * max(sizes.max(initial=0), 1)]
