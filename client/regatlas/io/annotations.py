"""Tables about cells or genes, as an AnnData can hold them and h5ad can store them."""

import numpy as np
import pandas as pd

from regatlas.errors import InputError
from regatlas.io.numbers import MISSING
from regatlas.io.tables import to_numbers


def embedding_key(name: str) -> str:
    """scanpy's key for an embedding: ``X_umap`` for ``UMAP``."""
    return "X_" + name.lower().removeprefix("x_").replace("/", "_")


def storable_headings(columns: pd.DataFrame) -> pd.DataFrame:
    """With headings that h5ad can store: it takes a slash for a folder."""
    return columns.rename(columns=lambda name: str(name).replace("/", "_"))


def storable_annotations(table: pd.DataFrame, rows: pd.Index | None = None) -> pd.DataFrame:
    """With columns that h5ad can store and, if ``rows`` are given, with those rows."""
    table = storable_headings(table)
    table = table.loc[:, ~table.columns.duplicated() & ~table.columns.isin(["", "_index"])]
    if rows is not None and not table.index.equals(rows):
        table = table[~table.index.duplicated()].reindex(rows)
    for name, column in table.select_dtypes(exclude=["number", "bool", "category"]).items():
        is_logical = pd.api.types.infer_dtype(column) == "boolean"
        text = column.astype(str).where(column.notna())
        table = table.assign(
            **{name: (column.astype("boolean") if is_logical else text.astype("category")).array}
        )
    return table


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of text as numbers where no label is lost by it (001, 1.10), else as categories."""
    return pd.DataFrame({name: _typed(table, name) for name in table}, index=table.index)


def _typed(table: pd.DataFrame, name: str) -> pd.Series:
    text = table[name].where(~table[name].isin(MISSING))
    try:
        numbers = pd.Series(to_numbers(table, name), index=table.index)
    except InputError:
        return text.astype("category")
    if numbers.nunique() != text.nunique() or table[name].str.match(r"0\d|\d{16}").any():
        return text.astype("category")
    present = numbers.dropna()
    if len(present) and (present.abs() < 2**53).all() and (present == np.floor(present)).all():
        return numbers.astype("Int64" if numbers.hasnans else "int64")
    return numbers
