"""Matrices that stay in their file, or in a dask array, and are read a block at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import pandas as pd
from scipy import sparse

from regatlas.errors import InputError
from regatlas.io.anndata_stores import check_chunks, open_zarr, read_annotations
from regatlas.io.files import readable
from regatlas.io.formats import file_format
from regatlas.io.limits import check_size
from regatlas.io.tenx import tenx_matrices
from regatlas.matrix.layers import Layers, recorded_log_base
from regatlas.matrix.matrices import DaskMatrix, DenseMatrix, Matrix, RowMatrix, in_memory
from regatlas.matrix.transposed import TransposedMatrix

# A matrix that is stored by columns is simply loaded, up to this many values.
_SMALL = 1 << 23


def lazy_matrix(values: Any) -> Matrix:
    """From what a backed or dask-backed AnnData has as its matrix."""
    if hasattr(values, "dask"):
        return DaskMatrix(values)
    node = getattr(values, "group", values)
    if isinstance(node, h5py.HLObject):
        return _stored_matrix(node, Path(node.file.filename))
    if not hasattr(node, "attrs"):
        raise InputError(f"A matrix of type {type(values).__name__} cannot be read.")
    return _stored_matrix(node, None)


@contextmanager
def stored_layers(path: Path) -> Iterator[Layers | None]:
    """An h5ad, zarr or 10x .h5 file, opened read-only; None for what must be read whole."""
    kind = file_format(path)
    if kind not in ("h5ad", "zarr", "10x h5"):
        yield None
        return
    with opened(path) as store:
        with readable(path), warnings.catch_warnings(action="ignore"):
            available = (_tenx_layers if kind == "10x h5" else _anndata_layers)(store, path)
        yield available


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """An HDF5 file or a zarr store, to be read."""
    with readable(path):
        store = open_zarr(path) if path.is_dir() else h5py.File(path, "r")
    try:
        yield store
    finally:
        if isinstance(store, h5py.File):
            store.close()


def _tenx_layers(file: h5py.File, path: Path) -> Layers | None:
    first, *other_genomes = tenx_matrices(file)
    if other_genomes:
        return None
    return Layers(
        first.barcodes, {"X": (partial(_stored_matrix, first.group, path), first.features)}
    )


def _anndata_layers(store: Any, path: Path) -> Layers | None:
    from anndata.io import read_elem

    if "obs" not in store or "_index" not in store["obs"].attrs:  # anndata before 0.7
        return None
    names = store["obs"][store["obs"].attrs["_index"]]
    log1p = read_elem(store["uns/log1p"]) if "uns/log1p" in store else None
    available = Layers(pd.Index(read_elem(names)), log_base=recorded_log_base(log1p))
    var = read_annotations(store["var"])
    keys = {"X": "X", "raw": "raw/X"}
    keys = {name: f"layers/{name}" for name in store.get("layers", ())} | keys
    for name in sorted(keys, key=lambda name: (name != "X", name != "raw")):
        if keys[name] in store and store[keys[name]].attrs.get("encoding-type") != "null":
            genes = read_annotations(store["raw/var"]) if name == "raw" else var
            available.layers[name] = cache(partial(_whole_matrix, store[keys[name]], path)), genes
    return available


def _whole_matrix(node: Any, path: Path) -> Matrix:
    if not hasattr(node, "shape"):
        with readable(path):
            check_chunks(path, node)
    return _stored_matrix(node, path)


class _StoredArray:
    """An array in a file, whose read errors say that the file is damaged.

    A copy that was sent to a worker opens the file for each read, so no worker keeps it open.
    """

    def __init__(self, array: Any, path: Path) -> None:
        self._array, self._path, self._key = array, path, array.name.lstrip("/")
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, index: Any) -> Any:
        if self._array is None:
            with opened(self._path) as store, readable(self._path):
                return store[self._key][index]
        with readable(self._path):
            return self._array[index]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_array": None, "_path": self._path.resolve()}


def _stored_matrix(node: Any, path: Path | None) -> Matrix:
    label = path or Path()
    matrix: Matrix
    if hasattr(node, "shape"):
        check_size(label, node.shape, stored=0)
        matrix = DenseMatrix(_StoredArray(node, label))
    else:
        with readable(label):
            parts = [_StoredArray(node[key], label) for key in ("data", "indices", "indptr")]
            is_tenx = "shape" in node  # genes × cells by columns, which is cells × genes by rows
            size = node["shape"][:2][::-1] if is_tenx else node.attrs["shape"]
            shape = int(size[0]), int(size[1])
        check_size(label, shape, stored=0)
        if not is_tenx and node.attrs["encoding-type"] == "csc_matrix":
            if parts[0].shape[0] > _SMALL:
                return TransposedMatrix(parts[0], parts[1], parts[2][:], shape)
            with readable(label):
                columns = sparse.csc_matrix(tuple(part[:] for part in parts), shape=shape)
                columns.check_format()
            return in_memory(columns)
        matrix = RowMatrix(parts[0], parts[1], parts[2], shape)
    matrix.in_memory, matrix.workers_can_read = False, path is not None
    return matrix
