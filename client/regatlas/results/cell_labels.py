"""Columns of ``obs`` as labels, and whether one still holds the labels that a step saw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.errors import InputError, unknown

MOST_LEVELS = 500  # A column with more is a number or a name, not a grouping.


def column(cells: AnnData, name: str) -> pd.Series:
    """A column of ``obs``, or an error that offers the nearest names."""
    if not pd.api.types.is_scalar(name):
        raise InputError("Put the labels in a column of obs, and give that column's name.")
    if name not in check_cells(cells).obs:
        remedy = "A table of further columns can be joined with --metadata."
        raise unknown("column of the cells named", name, cells.obs.columns, remedy)
    return cells.obs[name]


def labels(cells: AnnData, name: str) -> pd.Series:
    """A column of ``obs`` as categorical text. Missing and blank values are NaN.

    Levels keep a categorical's order, or else are sorted (numbers by value). Unused ones go.
    """
    values = column(cells, name)
    levels = pd.Categorical(values).remove_unused_categories()
    text = np.array([label(level) or None for level in levels.categories] + [None], object)
    of_levels = pd.Categorical(text, pd.unique(text[pd.notna(text)]), ordered=levels.ordered)
    result = of_levels[levels.codes]
    return pd.Series(result, values.index, name=name)


def label(value: object) -> str:
    """One value as ``labels`` spells it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def few_levels(text: pd.Series, remedy: str) -> pd.Series:
    if (count := len(text.cat.categories)) > MOST_LEVELS:
        raise InputError(f"{text.name!r} has {count:,} levels, more than {MOST_LEVELS}. {remedy}")
    return text


def label_marks(cells: AnnData, columns: Sequence[str]) -> pd.DataFrame:
    """A table for a step's record: one hash of each cell's name and labels."""

    def marked(name: str) -> pd.Series:
        values = column(cells, name)
        is_number = values.dtype.kind in "fiu" and values.nunique() > MOST_LEVELS
        return values if is_number else labels(cells, name)

    each = [marked(name) for name in columns]
    table = each[0] if len(each) == 1 else pd.concat(each, axis=1)
    marks = pd.util.hash_pandas_object(table, categorize=False)  # Names seldom repeat.
    return pd.DataFrame({"mark": marks.to_numpy()})


def has_marks(cells: AnnData, columns: Sequence[str], marks: pd.DataFrame) -> bool:
    """Whether every cell, in any subset, has the labels that it had when the marks were made."""
    if not all(name in cells.obs for name in columns):
        return False
    now = label_marks(cells, columns)["mark"]
    return np.array_equal(now, marks["mark"]) or bool(now.isin(marks["mark"]).all())


def where_written(usual: str, column: str) -> str:
    """A note's ending, if a result could not go to its usual column."""
    return "" if column == usual else f"; the column {usual!r} is taken, so they are in {column!r}"


def check_cells(cells: object) -> AnnData:
    """The cells, if they are an AnnData. A lazy one's annotations are loaded, for steps to use."""
    if not isinstance(cells, AnnData):
        raise InputError(
            f"The cells must be an AnnData, not a {type(cells).__name__}. Read a file with "
            "ra.read, or wrap a cells × genes DataFrame in anndata.AnnData."
        )
    if not isinstance(cells.obs, pd.DataFrame):
        cells.obs = cells.obs.to_memory()
    if not isinstance(cells.var, pd.DataFrame):
        cells.var = cells.var.to_memory()
    return cells
