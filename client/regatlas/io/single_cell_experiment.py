"""Bioconductor's SingleCellExperiment."""

from pathlib import Path

import numpy as np
from anndata import AnnData

from regatlas.errors import InputError
from regatlas.io.annotations import embedding_key, storable_annotations
from regatlas.io.context import ReadContext
from regatlas.io.r_values import RValue, assay_matrix, axis


def experiment_cells(value: RValue, path: Path, context: ReadContext) -> AnnData:
    """A SummarizedExperiment or its kin, such as SingleCellExperiment and Monocle 3's."""
    # Before Bioconductor 3.10, the list of assays lay in an environment.
    holder = value["assays"]
    stored = holder["data"] or holder[".xData"].element(".->data")
    assays = dict((stored or holder[".xData"].element("data")).elements())
    if not assays:
        raise InputError(f"{path.name} has no assay. Save an object that has its counts.")
    if context.assay is not None:
        main = context.choose_assay(dict.fromkeys(assays, ()), path)
    else:
        main = next(name for name in ("counts", "logcounts", *assays) if name in assays)
    context.assumed.append(f"X holds its {main}")
    matrix = assay_matrix(assays.pop(main), path)

    ranges = value["rowRanges"]
    genes = value["NAMES"] or ranges["partitioning"]["NAMES"] or ranges["ranges"]["NAMES"]
    var = (ranges or value)["elementMetadata"].frame()
    obs = value["colData"].frame()
    if not value["colData"]["rownames"] and "Barcode" in obs:  # As DropletUtils leaves it.
        obs.index = obs["Barcode"].astype(str).to_numpy()
    var.index = axis(genes.names(), matrix.shape[1]).index
    cells = AnnData(matrix, storable_annotations(obs), storable_annotations(var))
    for name, assay in assays.items():
        if assay.is_matrix:
            cells.layers[name.replace("/", "_")] = assay.transposed()
    embeddings = value["int_colData"].element("reducedDims") or value["reducedDims"]
    for name, points in embeddings.elements():
        if points.is_frame:
            cells.obsm[embedding_key(name)] = points.frame().select_dtypes("number").to_numpy(float)
        elif points.is_matrix and not points["Dim"]:
            cells.obsm[embedding_key(name)] = np.ascontiguousarray(points.dense())
    return cells
