"""AnnData on disk: h5ad, zarr, and the RNA of a MuData."""

from pathlib import Path
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem
from scipy import sparse

from regatlas.errors import InputError, examples
from regatlas.io.annotations import storable_annotations
from regatlas.io.context import ReadContext
from regatlas.io.files import damaged
from regatlas.io.limits import check_size

_PARTS = ("X", "obs", "var", "obsm", "varm", "obsp", "varp", "layers", "raw")


def open_zarr(path: Path) -> Any:
    """Without the store's summary of itself, which one array of an unknown type would spoil."""
    import zarr

    return zarr.open_group(path, mode="r", use_consolidated=False)


def read_annotations(group: Any) -> pd.DataFrame:
    """An ``obs`` or ``var`` of anndata 0.7 or later, also as SeuratDisk writes it."""
    return _named(pd.DataFrame(read_elem(group)))


def _named(table: pd.DataFrame) -> pd.DataFrame:
    """SeuratDisk leaves the names in a column ``_index``, which h5ad refuses to store again."""
    return table.set_index("_index").rename_axis(None) if "_index" in table else table


def read_h5ad(path: Path) -> AnnData:
    with h5py.File(path) as file:
        _check_claims(file, path)
    return _mended(anndata.read_h5ad(path))


def read_zarr(path: Path, context: ReadContext) -> AnnData:
    store = open_zarr(path)
    if "mod" in store:
        return _read_modality(store, path, context)
    if "obs" not in store or "var" not in store:
        raise InputError(f"{path.name} is zarr, but not of an AnnData: it lacks obs or var.")
    if "encoding-type" not in store.attrs:  # Before anndata 0.8
        _check_claims(store, path)
        return _mended(anndata.read_zarr(path))
    cells, unread = _read_group(store, path), []
    for entry in sorted(folder.name for folder in path.glob("uns/*/") if folder.is_dir()):
        try:
            cells.uns[entry] = read_elem(store["uns"][entry])
        except (ValueError, TypeError, KeyError):
            unread.append(entry)
    if unread:
        context.assumed.append(
            f"this zarr cannot read {examples(unread)} of uns, which is left out"
        )
    return cells


def read_h5mu(path: Path, context: ReadContext) -> AnnData:
    with h5py.File(path) as file:
        return _read_modality(file, path, context)


def _read_modality(store: Any, path: Path, context: ReadContext) -> AnnData:
    """The RNA, with the annotations and embeddings that the modalities share."""
    features = {name: read_annotations(store["mod"][name]["var"]).index for name in store["mod"]}
    group = store["mod"][context.choose_assay(features, path)]
    cells = _read_group(group, path)
    cells.uns = read_elem(group["uns"]) if "uns" in group else {}
    shared = read_annotations(store["obs"]) if "obs" in store else pd.DataFrame()
    if shared.index.is_unique and cells.obs_names.isin(shared.index).all():
        rows = shared.index.get_indexer(cells.obs_names)
        wanted = [key for key in shared if key.rpartition(":")[2] not in cells.obs]
        for key, column in storable_annotations(shared[wanted].iloc[rows]).items():
            cells.obs[key] = column.array
        for key in store.get("obsm", ()):
            if key.startswith("X_") and key not in cells.obsm:
                cells.obsm[key] = read_elem(store["obsm"][key])[rows]
    return cells


def _read_group(group: Any, path: Path) -> AnnData:
    _check_claims(group, path)
    return _mended(AnnData(**{key: read_elem(group[key]) for key in _PARTS if key in group}))


def _mended(cells: AnnData) -> AnnData:
    cells.obs, cells.var = _named(cells.obs), _named(cells.var)
    if cells.raw is not None and "_index" in cells.raw.var:
        cells.raw = AnnData(cells.raw.X, var=_named(cells.raw.var))
    for matrix in (cells.X, *cells.layers.values(), cells.raw and cells.raw.X):
        if sparse.issparse(matrix):
            matrix.check_format()  # Indices out of range would crash compiled code.
    return cells


def _check_claims(store: Any, path: Path) -> None:
    """Check the size of each matrix before it is loaded."""
    for key in ("X", "raw/X", *(f"layers/{name}" for name in store.get("layers", ()))):
        matrix = store.get(key)
        if hasattr(matrix, "shape"):
            check_size(path, matrix.shape or ())
        elif matrix is not None:
            check_size(path, matrix.attrs.get("shape", ()), matrix["data"].shape[0])
            check_chunks(path, matrix)


def check_chunks(path: Path, matrix: Any) -> None:
    """zarr reads a lost chunk as zeros, which no chunk of a long sparse array really is."""
    for array in (matrix["data"], matrix["indices"]):
        if (
            hasattr(array, "nchunks")
            and array.size > 100
            and array.nchunks_initialized < array.nchunks
        ):
            raise damaged(path, f"some of the files of {matrix.name.lstrip('/')} are missing")
