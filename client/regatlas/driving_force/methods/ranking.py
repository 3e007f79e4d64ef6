"""From six metrics to one rank per TF, and how much each metric had to say."""

import numpy as np

from regatlas.numeric.arrays import FloatArray, IntArray

TOP = 20  # the number of leading TFs by which the paper judges its metrics


def descending_ranks(values: FloatArray) -> IntArray:
    """1 for the largest; ties share the smallest rank (1, 2, 2, 4).

    Values are rounded to 12 decimals, so that rounding noise does not split true ties.
    """
    keys = -np.round(values, 12)
    return np.searchsorted(np.sort(keys), keys) + 1


def importance_ranks(metrics: FloatArray) -> tuple[IntArray, IntArray]:
    """Each TF's rank by each metric (TFs x metrics), and the rank of their average."""
    by_metric = np.column_stack([descending_ranks(metric) for metric in metrics.T])
    return by_metric, descending_ranks(-by_metric.mean(axis=1))


def sensitivity(by_metric: IntArray) -> FloatArray:
    """Per metric, distinct ranks / TFs: the reciprocal of the average width of a tie."""
    return np.array([len(np.unique(ranks)) for ranks in by_metric.T]) / len(by_metric)


def power(by_metric: IntArray, combined: IntArray) -> FloatArray:
    """Per metric, the share of the combined top 20 that it too ranks in its top 20."""
    return (by_metric[combined <= TOP] <= TOP).mean(axis=0)
