"""SeuratDisk's h5Seurat files. Seen from Python, their matrices are cells × genes."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError
from regatlas.io.annotations import embedding_key, storable_annotations
from regatlas.io.context import ReadContext
from regatlas.io.limits import check_size
from regatlas.io.numbers import compact_rows, whole_if_exact
from regatlas.io.r_values import factor

_MISSING_INTEGER = np.iinfo(np.int32).min


def read_h5seurat(path: Path, context: ReadContext) -> AnnData:
    """The RNA's counts, with its normalised values as the layer ``data``."""
    with h5py.File(path) as file:
        features = {name: _column(assay["features"]) for name, assay in file["assays"].items()}
        name = context.choose_assay(features, path)
        assay = file["assays"][name]
        assay = assay.get("layers", assay)
        obs, genes = _table(file["meta.data"], _column(file["cell.names"])), features[name]
        if "active.ident" in file and "ident" not in obs:
            obs["ident"] = _column(file["active.ident"])
        kinds = [kind for kind in ("counts", "data") if kind in assay]
        if not kinds:
            raise InputError(f"{path.name} has neither counts nor data. Save it again with them.")
        context.assumed.append(f"X holds its {kinds[0]}")
        matrices = {kind: _matrix(assay[kind], (len(obs), len(genes)), path) for kind in kinds}
        var = _table(assay.get("meta.features", {}), genes)
        cells = AnnData(
            matrices.pop(kinds[0]), storable_annotations(obs), storable_annotations(var)
        )
        cells.layers.update(matrices)
        for name, reduction in file.get("reductions", {}).items():
            if reduction["cell.embeddings"].shape[1] == cells.n_obs:
                cells.obsm[embedding_key(name)] = reduction["cell.embeddings"][:].T.copy()
    return cells


def _matrix(node: Any, shape: tuple[int, int], path: Path) -> sparse.csr_matrix:
    if isinstance(node, h5py.Dataset):
        check_size(path, node.shape)
        return compact_rows(node)
    check_size(path, shape, len(node["data"]))
    parts = whole_if_exact(node["data"][:]), node["indices"][:], node["indptr"][:]
    matrix = sparse.csr_matrix(parts, shape)
    matrix.check_format()
    return matrix


def _table(node: Any, names: Any) -> pd.DataFrame:
    """A data frame is a group of columns, or one array of records."""
    if isinstance(node, h5py.Dataset):
        columns = {key: _values(node[key]) for key in node.dtype.names or ()}
    else:
        columns = {key: _column(item) for key, item in node.items() if key != "_index"}
    fitting = {key: column for key, column in columns.items() if len(column) == len(names)}
    return pd.DataFrame(fitting, index=names)


def _column(node: Any) -> Any:
    if isinstance(node, h5py.Group):
        return factor(node["values"][:], _column(node["levels"])) if "levels" in node else ()
    values = _values(node[:])
    if "logical" in np.ravel(node.attrs.get("s3class", "")).astype(str):
        return pd.arrays.BooleanArray(values == 1, values == 2)
    return values


def _values(stored: np.ndarray) -> Any:
    if stored.dtype.kind in "OS":
        return np.array([text.decode() for text in stored.tolist()], object)
    if stored.dtype == np.int32 and (missing := stored == _MISSING_INTEGER).any():
        return pd.arrays.IntegerArray(stored, missing)
    return stored
