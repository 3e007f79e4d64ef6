"""The files that a run writes."""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from regatlas.atlas import Atlas
from regatlas.errors import InputError
from regatlas.io.cell_writing import write_cells
from regatlas.io.writing import write_pieces, write_rounded, write_table
from regatlas.matrix.matrices import row_ranges
from regatlas.pipeline.folder import REPORT
from regatlas.pipeline.large import is_large
from regatlas.pipeline.report.findings import Findings
from regatlas.results.activity import FOUND_ACTIVITY_KEY, stored_activity
from regatlas.results.comparison import COMPARE
from regatlas.results.driving_force import DRIVERS
from regatlas.results.pipeline import RUN
from regatlas.results.signature_genes import SIGNATURES

ACTIVITY_DECIMALS = 3  # A score is a t-statistic, whose noise is about 1.
_CELLS_PER_ROW_GROUP = 1 << 16
_COLUMNS = {
    "signatures": SIGNATURES.columns("genes"),
    "drivers": DRIVERS.columns("tfs"),
    "comparison": COMPARE.columns("table"),
}


def check_storable(cells: AnnData) -> None:
    """Refuse now the columns that would fail when ``result.h5ad`` is written."""
    if cells.isbacked and not is_large(cells):
        raise InputError("A run needs the cells in memory. Give their file, or cells.to_memory().")
    for name, values in (*cells.obs.items(), *cells.var.items()):
        if not isinstance(name, str) or "/" in name:
            raise InputError(
                f"h5ad cannot hold a column named {name!r}. Name it with text, no '/'."
            )
        if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
            raise InputError(
                f"h5ad cannot hold the column {name!r}, whose objects are not all text. Convert it "
                "with astype(), or drop it."
            )


def write_files(findings: Findings, atlas: Atlas, folder: Path) -> None:
    """The table of a step that was left out has a header and no rows."""
    from regatlas.pipeline.report.page import write_page  # Loads matplotlib.

    cells = findings.cells
    # First, so that the cells keep the page's map.
    for picture in write_page(findings, atlas, folder / REPORT):
        (folder / picture.file).write_bytes(picture.svg)
    write_table(findings.assignments, folder / "clusters.csv")
    write_table(findings.summary, folder / "summary.csv")
    for name, columns in _COLUMNS.items():
        table = getattr(findings, name)
        if name != "comparison" or "by" in RUN.parameters(cells):
            write_table(
                pd.DataFrame(columns=columns) if table is None else table, folder / f"{name}.csv"
            )
    where_they_apply = {
        "comparison_by_type": findings.comparison_by_type,
        "programmes": findings.programmes,
        "change_of_mix": findings.mix,
        "differential_genes": findings.differential_genes,
        "cluster_makeup": findings.makeup,
    }
    for name, table in where_they_apply.items():
        if table is not None:
            write_table(table, folder / f"{name}.csv")
    (_write_large if is_large(cells) else _write_ordinary)(cells, folder)


def _write_ordinary(cells: AnnData, folder: Path) -> None:
    write_rounded(stored_activity(cells), "cell", folder / "activity.csv", ACTIVITY_DECIMALS)
    write_cells(cells, folder / "result.h5ad")


def _write_large(cells: AnnData, folder: Path) -> None:
    found = stored_activity(cells, FOUND_ACTIVITY_KEY)
    pieces = (found.iloc[slice(*rows)] for rows in row_ranges(len(found), _CELLS_PER_ROW_GROUP))
    named = (piece.reset_index(names="cell", allow_duplicates=True) for piece in pieces)
    write_pieces(named, folder / "activity.parquet")
    results = AnnData(obs=cells.obs, var=cells.var, obsm=dict(cells.obsm), uns=cells.uns)
    write_cells(results, folder / "result.h5ad")
