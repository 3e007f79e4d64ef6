"""Contaminated cells: those with the markers of two types at once."""

import numpy as np

from regatlas.numeric.arrays import BoolArray, FloatArray


def contaminated(markers: FloatArray, level: FloatArray, quantile: FloatArray) -> BoolArray:
    """Cells in which every marker (column) reaches both its level and its quantile over cells."""
    high = [np.quantile(values, q) for values, q in zip(markers.T, quantile, strict=True)]
    return np.asarray((markers >= np.maximum(high, level)).all(axis=1))
