"""One-sided t-tests."""

import numpy as np
from scipy import special

from regatlas.numeric.arrays import FloatArray
from regatlas.stats.moments import Moments

# Hill's series is right to ten digits from this many degrees of freedom, and up to this t / √df.
_HILL_FREEDOM, _HILL_REACH = 100, 0.3


def welch(first: Moments, second: Moments) -> tuple[FloatArray, FloatArray]:
    """t and ln p for "the first mean is greater".

    With v = variance / n: t = (mean1 - mean2) / sqrt(v1 + v2), on
    (v1 + v2)^2 / (v1^2 / (n1 - 1) + v2^2 / (n2 - 1)) degrees of freedom.
    Where both sides are constant, t = 0 and p = 1.
    """
    v1, v2 = (side.variance / np.maximum(side.size, 1) for side in (first, second))
    varies = v1 + v2 > 0
    both = np.where(varies, v1 + v2, 1)
    t = np.where(varies, (first.mean - second.mean) / np.sqrt(both), 0)
    share = v1 / both
    freedom = 1 / (
        share**2 / np.maximum(first.size - 1, 1) + (1 - share) ** 2 / np.maximum(second.size - 1, 1)
    )
    return t, np.where(varies, log_t_tail(t, freedom), 0)


def cautious_t_test(first: Moments, second: Moments) -> tuple[FloatArray, FloatArray]:
    """Welch's test or, where that gives a larger p, Student's with its pooled variance.

    Expression is not normal. A few cells that all happen to detect a gene have next to no variance,
    and Welch's test believes them; Student's fails only where they vary more than the rest.
    """
    t, log_p = welch(first, second)
    freedom = np.maximum(first.size + second.size - 2.0, 1)
    pooled = sum((side.size - 1) * side.variance for side in (first, second)) / freedom
    error = np.sqrt(pooled * sum(1 / np.maximum(side.size, 1) for side in (first, second)))
    student_t = np.divide(first.mean - second.mean, error, out=t.copy(), where=error > 0)
    # Student's has more degrees of freedom, so it can be the weaker only where its t is smaller.
    at = np.nonzero((student_t > 0) & (student_t < t))
    student_log_p = log_t_tail(student_t[at], freedom[at[0], 0])
    t[at] = np.where(student_log_p > log_p[at], student_t[at], t[at])
    log_p[at] = np.maximum(student_log_p, log_p[at])
    return t, log_p


def log_t_tail(t: FloatArray, freedom: FloatArray) -> FloatArray:
    """ln P(T > t), finite even where p itself is too small for a float.

    Hill's (1970) transformation to a normal deviate is much cheaper than the exact tail.
    """
    a = np.maximum(freedom, 1) - 0.5
    b, y = 48 * a * a, a * np.log1p(t * t / freedom)
    series = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3
    log_p = special.log_ndtr(-np.sign(t) * (series / b + 1) * np.sqrt(y))
    few = (freedom < _HILL_FREEDOM) | (t > _HILL_REACH * np.sqrt(freedom))
    log_p[few] = _log_far_tail(t[few], freedom[few])
    return log_p


def _log_far_tail(t: FloatArray, freedom: FloatArray) -> FloatArray:
    """The exact tail; below 1e-300, the density times Mills' ratio (df + t^2) / (df t)."""
    p = special.stdtr(freedom, -t)
    log_p = np.log(np.maximum(p, 1e-300))
    lost = p < 1e-300
    t, freedom = t[lost], freedom[lost]
    log_p[lost] = (
        (1 - freedom) / 2 * np.log1p(t * t / freedom)
        - special.betaln(freedom / 2, 0.5)
        - np.log(t * np.sqrt(freedom))
    )
    return log_p
