"""The files that a run writes."""

from concurrent.futures import ThreadPoolExecutor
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
from regatlas.results.activity import ACTIVITY_KEY, FOUND_ACTIVITY_KEY, stored_activity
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
    cells, large = findings.cells, is_large(findings.cells)
    activity = stored_activity(cells, FOUND_ACTIVITY_KEY if large else ACTIVITY_KEY)
    with ThreadPoolExecutor(1) as beside:  # Arrow writes while Python draws the page.
        written = beside.submit(_write_parquet if large else _write_csv, activity, folder)
        _write_page(findings, atlas, folder)
        _write_tables(findings, folder)
        written.result()
    if large:
        cells = AnnData(obs=cells.obs, var=cells.var, obsm=dict(cells.obsm), uns=cells.uns)
    write_cells(cells, folder / "result.h5ad")  # Last, so that the cells keep the page's map.


def _write_page(findings: Findings, atlas: Atlas, folder: Path) -> None:
    from regatlas.pipeline.report.page import write_page  # Loads matplotlib.

    for picture in write_page(findings, atlas, folder / REPORT):
        (folder / picture.file).write_bytes(picture.svg)


def _write_tables(findings: Findings, folder: Path) -> None:
    """The table of a step that was left out has a header and no rows."""
    write_table(findings.assignments, folder / "clusters.csv")
    write_table(findings.summary, folder / "summary.csv")
    for name, columns in _COLUMNS.items():
        table = getattr(findings, name)
        if name != "comparison" or "by" in RUN.parameters(findings.cells):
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


def _write_csv(activity: pd.DataFrame, folder: Path) -> None:
    write_rounded(activity, "cell", folder / "activity.csv", ACTIVITY_DECIMALS)


def _write_parquet(activity: pd.DataFrame, folder: Path) -> None:
    groups = row_ranges(len(activity), _CELLS_PER_ROW_GROUP)
    pieces = (activity.iloc[start:stop] for start, stop in groups)
    named = (piece.reset_index(names="cell", allow_duplicates=True) for piece in pieces)
    write_pieces(named, folder / "activity.parquet")
