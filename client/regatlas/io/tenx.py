"""Cell Ranger's .h5 files."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError, examples
from regatlas.io.files import damaged
from regatlas.io.limits import check_size


@dataclass(frozen=True)
class TenxMatrix:
    """One matrix of a 10x .h5 file, not yet loaded.

    ``group`` holds ``data``, ``indices`` and ``indptr``: CSR of barcodes x all ``features``.
    """

    barcodes: pd.Index
    features: pd.DataFrame
    group: h5py.Group


def tenx_matrices(file: h5py.File) -> list[TenxMatrix]:
    """The file's matrix; Cell Ranger 2 wrote one for each genome, here all of the same barcodes."""
    path = Path(file.filename)
    groups = [item for item in file.values() if isinstance(item, h5py.Group)]
    matrices = [_describe(group, path) for group in groups if {"barcodes", "indptr"} <= set(group)]
    if not matrices:
        raise InputError(
            f"{path.name} is HDF5, but not an h5ad, loom or 10x matrix file (it holds "
            f"{examples(file)}). Export the expression matrix as h5ad."
        )
    if not all(matrix.barcodes.equals(matrices[0].barcodes) for matrix in matrices):
        raise InputError(
            f"{path.name} has other cells for each of its genomes ({examples(file)}). Give "
            "Cell Ranger's matrix folder of one genome."
        )
    return matrices


def _describe(group: h5py.Group, path: Path) -> TenxMatrix:
    if "features" in group:
        fields = {"gene_ids": "id", "feature_types": "feature_type", "genome": "genome"}
        source, symbols = group["features"], "name"
    else:
        source, symbols, fields = group, "gene_names", {"gene_ids": "genes"}
    n_features, n_cells = map(int, group["shape"][:2])
    check_size(path, (n_cells, n_features), stored=0)
    fields = {column: key for column, key in fields.items() if key in source}
    if (
        {len(source[key]) for key in (symbols, *fields.values())} != {n_features}
        or {len(group["barcodes"]), len(group["indptr"]) - 1} != {n_cells}
        or {len(group["data"]), len(group["indices"])} != {group["indptr"][-1]}
    ):
        raise damaged(path, f"its parts do not fit {n_cells:,} cells x {n_features:,} features")
    columns = {column: source[key].asstr("utf-8")[:] for column, key in fields.items()}
    features = pd.DataFrame(columns, index=source[symbols].asstr("utf-8")[:])
    if "features" not in group:
        features["genome"] = group.name.lstrip("/")
    barcodes = pd.Index(group["barcodes"].asstr("utf-8")[:])
    return TenxMatrix(barcodes, features, group)


def read_tenx_h5(path: Path) -> AnnData:
    """All features of all genomes, side by side."""
    with h5py.File(path) as file:
        matrices, blocks = tenx_matrices(file), []
        for matrix in matrices:
            shape = (len(matrix.barcodes), len(matrix.features))
            check_size(path, shape, len(matrix.group["data"]))
            parts = tuple(matrix.group[key][:] for key in ("data", "indices", "indptr"))
            blocks.append(sparse.csr_matrix(parts, shape=shape))
            blocks[-1].check_format()
            blocks[-1].sort_indices()
    return AnnData(
        blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csr"),
        obs=pd.DataFrame(index=matrices[0].barcodes),
        var=pd.concat([matrix.features for matrix in matrices]),
    )
