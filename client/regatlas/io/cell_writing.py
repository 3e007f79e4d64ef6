"""Writes cells, with their results, as h5ad."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData, settings

from regatlas.io.writing import whole_file

_WIDE_COLUMNS = 100  # anndata takes a millisecond or more to write each.


def write_cells(cells: AnnData, path: Path) -> None:
    """As h5ad, also when pandas 3 has made the names its own string type."""
    wide = {key: table for key, table in cells.obsm.items() if _is_wide(table)}
    with whole_file(path) as partial, settings.override(allow_write_nullable_strings=True):
        try:
            cells.obsm.update({key: table.iloc[:, :1] for key, table in wide.items()})
            cells.write_h5ad(partial)
        finally:
            cells.obsm.update(wide)
        for key, table in wide.items():
            _add_columns(partial, f"obsm/{key}", table)


def _is_wide(table: object) -> bool:
    """A table of many columns of numbers, with names that h5ad takes as they are."""
    return (
        isinstance(table, pd.DataFrame)
        and table.shape[1] >= _WIDE_COLUMNS
        and table.columns.is_unique
        and all(dtype == np.float64 for dtype in table.dtypes)
        and all(isinstance(name, str) and re.fullmatch(r"[^\W_][^/]*", name) for name in table)
        and table.index.name not in table.columns
    )


def _add_columns(path: Path, key: str, table: pd.DataFrame) -> None:
    """As copies of the first, which anndata wrote."""
    first, *others = table.columns
    with h5py.File(path, "r+") as file:
        group = file[key]
        for name, values in zip(others, table.to_numpy().T[1:], strict=True):
            # h5py's low-level calls take half the time of its usual ones.
            h5py.h5o.copy(group.id, first.encode(), group.id, name.encode())
            column = h5py.h5d.open(group.id, name.encode())
            column.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values))
        group.attrs["column-order"] = [first, *others]
