"""Seurat objects of versions 3 to 5."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError
from regatlas.io.annotations import embedding_key, storable_annotations
from regatlas.io.context import ReadContext
from regatlas.io.r_values import RValue, assay_matrix, axis

_AXES = ("cells", "features")
# A matrix, and the positions of its cells and of its genes among the assay's.
_Layer = tuple[sparse.csr_matrix, np.ndarray, np.ndarray]


def seurat_cells(value: RValue, path: Path, context: ReadContext) -> AnnData:
    """The RNA's counts, with its normalised values as the layer ``data``."""
    assays = dict(value["assays"].elements())
    features = {name: _features(assay) for name, assay in assays.items()}
    assay = assays[context.choose_assay(features, path)]
    found = {kind: _layer(assay, kind, path) for kind in ("counts", "data")}
    layers = {kind: layer for kind, layer in found.items() if layer is not None}
    if not layers:
        raise InputError(
            f"The assay of {path.name} has neither counts nor data. Save an object that has them."
        )
    kind, cells = next(iter(layers.items()))
    context.assumed.append(f"X holds its {kind}")
    data = layers.get("data", cells)
    alike = data.obs_names.equals(cells.obs_names) and data.var_names.equals(cells.var_names)
    if alike and not np.array_equal(data.X.data, cells.X.data):  # Unnormalised data is the counts.
        cells.layers["data"] = data.X

    obs = value["meta.data"].frame()
    if value["active.ident"] and "ident" not in obs:
        identities = value["active.ident"]
        obs["ident"] = pd.Series(identities.column(), identities["names"].names() or obs.index)
    cells.obs = storable_annotations(obs, cells.obs_names)
    var = (assay["meta.features"] or assay["meta.data"]).frame()
    if len(var) == len(_features(assay)):
        cells.var = storable_annotations(var.set_axis(_features(assay)), cells.var_names)
    for name, reduction in value["reductions"].elements():
        points = reduction["cell.embeddings"]
        rows = pd.Index(points.axis_names()[0]).get_indexer(cells.obs_names)
        if (rows >= 0).all():
            cells.obsm[embedding_key(name)] = points.dense()[rows]
    return cells


def _features(assay: RValue) -> list[str]:
    return (assay["features"] or assay["data"]).axis_names()[0] or assay["counts"].axis_names()[0]


def _layer(assay: RValue, kind: str, path: Path) -> AnnData | None:
    """The counts or the data. Seurat 5 may split them, as counts.A and counts.B, by sample."""
    if not assay["layers"]:
        if not assay[kind] or 0 in assay[kind].shape():
            return None
        genes, cells = assay[kind].axis_names()
        return AnnData(assay_matrix(assay[kind], path), axis(cells, 0), axis(genes, 0))
    parts = [
        (
            assay_matrix(layer, path),
            _members(assay["cells"], name),
            _members(assay["features"], name),
        )
        for name, layer in assay["layers"].elements()
        if name.partition(".")[0] == kind
    ]
    if not parts:
        return None
    cell_names, gene_names = (np.array(assay[key].axis_names()[0], object) for key in _AXES)
    matrix, rows, columns = parts[0] if len(parts) == 1 else _joined(parts)
    return AnnData(
        matrix, *(pd.DataFrame(index=n) for n in (cell_names[rows], gene_names[columns]))
    )


def _members(membership: RValue, layer: str) -> np.ndarray:
    """Seurat 5 names an axis once, in a table that marks the members of each layer."""
    return np.flatnonzero(membership.dense()[:, membership.axis_names()[1].index(layer)])


def _joined(layers: list[_Layer]) -> _Layer:
    """As Seurat's JoinLayers, which has 0 for a gene that a sample lacks.

    A cell that is in several layers, such as those of RNA and of antibodies, comes from the widest.
    """
    taken, cells = [], np.empty(0, int)
    for matrix, rows, columns in sorted(layers, key=lambda layer: -len(layer[2])):
        if (new := ~np.isin(rows, cells)).any():
            taken.append((matrix if new.all() else matrix[new], columns))
            cells = np.append(cells, rows[new])
    genes = np.unique(np.concatenate([columns for _, columns in taken]))
    blocks = []
    for matrix, columns in taken:
        indices = np.searchsorted(genes, columns).astype(np.int32)[matrix.indices]
        shape = matrix.shape[0], len(genes)
        blocks.append(sparse.csr_matrix((matrix.data, indices, matrix.indptr), shape))
    return sparse.vstack(blocks, format="csr")[np.argsort(cells)], np.sort(cells), genes
