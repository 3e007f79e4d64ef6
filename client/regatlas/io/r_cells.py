"""Cells saved by R: Seurat 3 to 5, SingleCellExperiment, matrices and data frames."""

from dataclasses import replace
from pathlib import Path

from anndata import AnnData

from regatlas.errors import InputError, examples
from regatlas.io.context import ReadContext, customary_assay
from regatlas.io.matrix_table import MatrixTable
from regatlas.io.r_files import r_objects
from regatlas.io.r_values import RValue, axis
from regatlas.io.seurat import seurat_cells
from regatlas.io.single_cell_experiment import experiment_cells
from regatlas.io.table_cells import table_cells
from regatlas.io.typed_tables import open_frame


def read_r_cells(path: Path, context: ReadContext) -> dict[str, AnnData]:
    """The file's one data set under "", or a list of Seurat or like objects by their names."""
    objects = r_objects(path)
    while True:
        name = _choose_object(objects, path, context)
        if name == context.assay:
            context = replace(context, assay=None)
        if not _is_list(objects[name]):
            return {"": _cells(objects[name], path, context)}
        objects = dict(objects[name].elements())
        if objects and all(map(_is_container, objects.values())) and context.assay not in objects:
            return {name: _cells(item, path, context) for name, item in objects.items()}


def _is_container(value: RValue) -> bool:
    return bool(value["assays"] and (value["meta.data"] or value["colData"]))


def _is_list(value: RValue) -> bool:
    return value.kind == "VEC" and not value.is_frame


def _holds_cells(value: RValue, context: ReadContext) -> bool:
    if _is_list(value):
        return any(_holds_cells(item, context) for _, item in value.elements())
    if value.is_matrix:
        return context.finder.axis(*value.axis_names()) is not None
    if value.is_frame:
        frame = value.frame()
        names = (frame.index, *(column for _, column in frame.iloc[:, :1].items()))
        return frame.select_dtypes("number").shape[1] > 0 and any(
            context.finder.axis(list(rows), frame.columns) for rows in names
        )
    return _is_container(value)


def _choose_object(objects: dict[str, RValue], path: Path, context: ReadContext) -> str:
    """The only object with cells. A Seurat or like object goes before the tables beside it."""
    if context.assay is not None and context.assay in objects:
        return context.assay
    if len(objects) == 1:
        return next(iter(objects))
    found = [name for name, value in objects.items() if _is_container(value)]
    found = found or [name for name, value in objects.items() if _holds_cells(value, context)]
    chosen = found[0] if len(found) == 1 else customary_assay(found)
    if chosen is None and "counts" in found:
        chosen = "counts"
    if chosen is None:
        held = examples((f"{name} ({objects[name].class_name})" for name in found or objects), 12)
        raise InputError(
            f"{path.name} holds {len(found)} objects with genes and cells; it has {held or 'none'}."
            " Name one with assay= in ra.read, or save it alone in R: saveRDS(x, 'x.rds')."
        )
    others = examples(name for name in objects if name != chosen)
    context.assumed.append(f"the object is {chosen}, not {others}")
    return chosen


def _cells(value: RValue, path: Path, context: ReadContext) -> AnnData:
    if _is_container(value):
        return (seurat_cells if value["meta.data"] else experiment_cells)(value, path, context)
    if value.is_frame:
        table = open_frame(value.frame(), path)
        return table_cells(MatrixTable(table, context.finder), context)
    if not value.is_matrix:
        raise InputError(
            f"{path.name} holds an R object of class {value.class_name}. Seurat 3 to 5, "
            "SingleCellExperiment, matrices of numbers and data frames are read. In R, save one of "
            "those with saveRDS; an older Seurat object needs UpdateSeuratObject first."
        )
    rows, columns = value.axis_names()
    if not rows and not columns:
        raise InputError(f"The matrix in {path.name} has no gene names. In R, set its rownames.")
    n_rows, n_columns = value.shape()
    cells = AnnData(value.transposed(), axis(columns, n_columns), axis(rows, n_rows))
    if context.finder.axis(rows, columns) == "columns":
        context.assumed.append("genes are columns")
        return AnnData(cells.X.T.tocsr(), cells.var, cells.obs)
    return cells
