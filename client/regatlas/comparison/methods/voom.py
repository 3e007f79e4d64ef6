"""Differential genes from summed counts: TMM, voom's weights (Law 2014) and the moderated t."""

from typing import NamedTuple

import numpy as np

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats.labels import membership
from regatlas.stats.moderation import moderated
from regatlas.stats.regression import (
    CONFOUNDED,
    TOO_FEW,
    CoefficientTests,
    UntestableError,
    orthonormal,
)

# These are the published methods' own values.
LEAST_COUNT, LEAST_TOTAL = 10, 15  # of a gene worth a test: in the median library, and in all
TRIM_OF_RATIOS, TRIM_OF_LEVELS = 0.3, 0.05  # TMM's, from each end
SPAN = 0.5  # of the curve of spread against level
MANY_SAMPLES, SHARE_OF_MANY = 10, 0.7  # In a larger group, a gene may be low in some samples.

FEWEST_GENES = 10  # for a curve and a prior


class Model(NamedTuple):
    """Each row is a library."""

    x: FloatArray
    covariates: FloatArray
    blocks: IntArray  # Each has its own intercept: the donors if they are paired, or else just one.


class Fit(NamedTuple):
    effect: FloatArray
    unscaled_variance: FloatArray
    residuals: FloatArray
    freedom: int


def worth_testing(counts: FloatArray, smaller_group: int) -> BoolArray:
    """Genes with enough reads in as many libraries as the smaller group has."""
    sizes = counts.sum(axis=1, keepdims=True)
    needed = min(smaller_group, MANY_SAMPLES + SHARE_OF_MANY * (smaller_group - MANY_SAMPLES))
    enough = counts * np.median(sizes) >= LEAST_COUNT * sizes
    return (enough.sum(axis=0) >= needed) & (counts.sum(axis=0) >= LEAST_TOTAL)


def library_sizes(counts: FloatArray) -> FloatArray:
    """Totals scaled by the trimmed mean of log ratios to the largest library (Robinson 2010)."""
    totals = counts.sum(axis=1)
    shares, reference = counts / totals[:, None], totals.argmax()
    factors = np.zeros(len(counts))
    for library in range(len(counts)):
        pair = shares[[library, reference]]
        pair = pair[:, (pair > 0).all(axis=0)]
        ratio, level = np.log(pair[0] / pair[1]), np.log(pair[0] * pair[1])
        kept = _central(ratio, TRIM_OF_RATIOS) & _central(level, TRIM_OF_LEVELS)
        variance = ((1 - pair) / (pair * totals[[library, reference], None])).sum(axis=0)
        if kept.any():
            factors[library] = np.average(ratio[kept], weights=1 / variance[kept])
    return totals * np.exp(factors - factors.mean())


def voom(
    counts: FloatArray, sizes: FloatArray, model: Model
) -> tuple[CoefficientTests, FloatArray]:
    """Each gene's test of x on log2 counts per million, and its mean of those.

    The square root of a gene's residual sd is smoothed against its mean log count. Each value is
    then weighted by the inverse of the variance that the curve gives its fitted count.
    """
    from statsmodels.nonparametric.smoothers_lowess import lowess

    per_million = np.log2((sizes[:, None] + 1) / 1e6)
    y = np.log2(counts + 0.5) - per_million
    plain = _fit(y, np.ones_like(y), model)
    level = y.mean(axis=0) + per_million.mean()
    root_sd = ((plain.residuals**2).sum(axis=0) / plain.freedom) ** 0.25
    curve = lowess(root_sd, level, frac=SPAN, delta=0.01 * np.ptp(level))
    # Towards a gene far above all others, as insulin is, the curve can fall below zero.
    spread = np.maximum(np.interp(y - plain.residuals + per_million, *curve.T), root_sd.min())
    if not (spread > 1e-4).all():
        raise UntestableError("its samples are copies of one another")
    weights = spread**-4
    fit = _fit(y, weights, model)
    variance, freedom = moderated(
        (weights * fit.residuals**2).sum(axis=0) / fit.freedom, fit.freedom
    )
    tests = CoefficientTests.of(fit.effect, variance * fit.unscaled_variance, freedom)
    return tests, y.mean(axis=0)


def _fit(y: FloatArray, weights: FloatArray, model: Model) -> Fit:
    """Weighted least squares of every gene, by taking out the blocks and then each column."""
    blocks = membership(model.blocks)

    def inside_blocks(values: FloatArray, weights: FloatArray) -> FloatArray:
        return values - (blocks @ (weights * values) / (blocks @ weights))[model.blocks]

    others = orthonormal(inside_blocks(model.covariates, np.ones((len(y), 1))))
    x = inside_blocks(model.x[:, None], np.ones((len(y), 1)))
    if ((x - others @ (others.T @ x)) ** 2).sum() <= 1e-10 * (x**2).sum():
        raise UntestableError(CONFOUNDED)
    freedom = len(y) - blocks.shape[0] - others.shape[1] - 1
    if freedom < 1:
        raise UntestableError(TOO_FEW.format(len(y)))
    *columns, x, y = (inside_blocks(each, weights) for each in (*others.T[:, :, None], x, y))
    while columns:
        column = columns.pop()
        unit = weights * column / (weights * column**2).sum(axis=0)
        for later in (*columns, x, y):
            later -= column * (unit * later).sum(axis=0)
    unscaled = 1 / (weights * x**2).sum(axis=0)
    effect = unscaled * (weights * x * y).sum(axis=0)
    return Fit(effect, unscaled, y - effect * x, freedom)


def _central(values: FloatArray, trim: float) -> BoolArray:
    if not len(values):
        return np.zeros(0, bool)
    low, high = np.quantile(values, [trim, 1 - trim])
    return (values >= low) & (values <= high)
