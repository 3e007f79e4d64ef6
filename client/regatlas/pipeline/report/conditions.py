"""The compared cells by condition and sample, for the charts of a TF over conditions or stages."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from regatlas.comparison.layout import lay_out
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.pipeline.report.findings import Findings
from regatlas.results.quality import kept_cells
from regatlas.stats.labels import crossed

MOST_UNITS = 200  # Each holds sums of every gene. With more, the samples are taken together.
BINS = 8  # Of a number that has more values.


class Conditions(NamedTuple):
    column: str
    levels: list[str]
    units: pd.DataFrame
    """Each one's ``level`` as a position, its ``sample`` as a code, and its ``cells``."""
    codes: IntArray
    """Every cell's unit, or -1."""


def conditions(findings: Findings) -> Conditions | None:
    cells, question = findings.cells, findings.question
    if question is None:
        return None
    layout = lay_out(cells, question, kept_cells(cells))
    level, names = layout.level, layout.level_names
    if layout.number is not None and not names:
        level, names = _binned(layout.number)
    sample = layout.sample
    if (unit := crossed(level, sample)).max() >= MOST_UNITS:
        unit, sample = crossed(level), np.zeros_like(sample)
    first = np.unique(unit, return_index=True)[1]
    units = pd.DataFrame(
        {"level": level[first], "sample": sample[first], "cells": np.bincount(unit)}
    )
    codes = np.full(cells.n_obs, -1)
    codes[layout.rows] = unit
    return Conditions(question.by, list(names), units, codes)


def _binned(number: FloatArray) -> tuple[IntArray, list[str]]:
    """Bins of about equally many cells, named by their range."""
    values = pd.Series(number)
    bins = values if values.nunique() <= BINS else pd.qcut(values, BINS, False, duplicates="drop")
    ranges = values.groupby(bins).agg(["min", "max"]).itertuples(index=False)
    names = [f"{low:g}" if low == high else f"{low:.3g} to {high:.3g}" for low, high in ranges]
    return pd.factorize(bins, sort=True)[0], names
