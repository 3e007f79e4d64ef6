"""Loom files: a dense genes x cells matrix in HDF5, with attributes of its rows and columns."""

import html
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.errors import InputError, examples
from regatlas.io import headings
from regatlas.io.files import damaged
from regatlas.io.limits import check_size
from regatlas.io.numbers import compact_rows
from regatlas.io.orientation import SOME_EVIDENCE, GeneFinder

_GENE_NAMES = (
    "gene",
    "var_names",
    "gene_name",
    "gene_names",
    "genename",
    "genes",
    "symbol",
    "accession",
)
_CELL_NAMES = ("cellid", "obs_names", "cell_id", "cell_names", "barcode")


def read_loom(path: Path, finder: GeneFinder) -> AnnData:
    """The matrix and its layers, made sparse piece by piece."""
    with h5py.File(path) as file:
        n_genes, n_cells = file["matrix"].shape
        check_size(path, (n_cells, n_genes), n_cells * n_genes // 10)  # Most values are 0.
        genes = _attributes(file["row_attrs"], n_genes, path)
        cells = _attributes(file["col_attrs"], n_cells, path)
        gene_names = _customary(genes, _GENE_NAMES) or _most_genes(genes, finder)
        if gene_names is None:
            raise InputError(
                f"{path.name} has no gene names: its row attributes are {examples(genes.columns)}. "
                "Name the one with the genes 'Gene'."
            )
        stored = {None: file["matrix"], **file.get("layers", {})}
        layers = {name: compact_rows(layer, transpose=True) for name, layer in stored.items()}
    obs = _indexed(cells, _customary(cells, _CELL_NAMES) or _telling_apart(cells))
    var = _indexed(genes, gene_names).rename(columns={"Accession": "gene_ids"})
    return AnnData(layers.pop(None), obs=obs, var=var, layers=layers)


def _attributes(group: h5py.Group, length: int, path: Path) -> pd.DataFrame:
    columns = {}
    for key, item in group.items():
        if isinstance(item, h5py.Dataset) and item.shape[1:] in ((), (1,)) and not item.dtype.names:
            if len(item) != length:
                raise damaged(path, f"{key} has {len(item):,} entries instead of {length:,}")
            if h5py.check_string_dtype(item.dtype):  # Loom 2 writes α as &#945;.
                texts = item.asstr("utf-8")[:].ravel()
                columns[key] = np.array([html.unescape(text) for text in texts], object)
            else:
                columns[key] = item[:].ravel()
    return pd.DataFrame(columns, index=pd.RangeIndex(length))


def _customary(table: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    keys = {key.lower(): key for key in table}
    return next((keys[name] for name in names if name in keys), None)


def _most_genes(table: pd.DataFrame, finder: GeneFinder) -> str | None:
    named = [key for key in table if table[key].dtype.kind == "O" or headings.GENE.fullmatch(key)]
    shares = {key: finder.naming_share(table[key].to_numpy()) for key in named}
    best = max(shares, key=shares.__getitem__, default=None)
    return (
        best if best and (shares[best] > SOME_EVIDENCE or headings.GENE.fullmatch(best)) else None
    )


def _telling_apart(table: pd.DataFrame) -> str | None:
    """An attribute of text that differs for every cell, best one with a heading for names."""
    distinct = [key for key in table if table[key].dtype.kind == "O" and table[key].is_unique]
    return min(distinct, key=lambda key: not headings.NAMES.fullmatch(key), default=None)


def _indexed(table: pd.DataFrame, names: str | None) -> pd.DataFrame:
    return (table if names is None else table.set_index(names).rename_axis(None)).rename(index=str)
