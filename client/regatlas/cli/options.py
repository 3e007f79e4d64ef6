"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

ANALYSIS_PANEL = "Analyse cells"

Cells = Annotated[
    list[Path],
    Argument(
        help="Cells: h5ad, .rds, 10x, loom, a table, a folder or an archive. Several samples "
        "become one data set with a column 'sample'."
    ),
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="File to write; its extension picks the format."),
]
Database = Annotated[
    Path | None, Option("--db", help="Atlas file. Default: $REGATLAS_DB, or the embedded atlas.")
]
Collection = Annotated[
    str | None, Option("--collection", help="Network of the atlas to use. Default: its first.")
]
Tissue = Annotated[
    str | None, Option("--tissue", help="Tissue of the atlas; 'all' for every regulon.")
]
Network = Annotated[
    Path | None,
    Option(
        "--network", help="Your own network: an edge table, GMT, pySCENIC's table or an R matrix."
    ),
]
Species = Annotated[
    Literal["human", "mouse"] | None,
    Option("--species", help="Species of the genes. Default: recognised from their names."),
]
Layer = Annotated[
    str | None, Option("--layer", help="Matrix to use: a layer's name, 'X' or 'raw'.")
]
Scale = Annotated[
    Literal["auto", "counts", "linear", "log"], Option("--scale", help="What the values are.")
]
Metadata = Annotated[
    Path | None,
    Option("--metadata", help="Table of further columns, joined by cell or sample name."),
]
MinCoverage = Annotated[
    int, Option("--min-coverage", min=1, help="Score only TFs with this many targets in the data.")
]
MinStability = Annotated[
    float | None,
    Option("--min-stability", help="Keep edges found in this share of resampled builds."),
]
Threads = Annotated[int | None, Option("--threads", min=1, help="Default: one per core.")]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", help="Address of a dask scheduler to run on."),
]
Clusters = Annotated[
    str | None, Option(help="Column of cluster labels. Default: that of `regatlas cluster`.")
]
Paper = Annotated[
    bool | None, Option("--paper", help="Follow the paper wherever the defaults depart from it.")
]
Result = Annotated[
    Path | None,
    Option("--output", "-o", help="A table, or .h5ad for the cells with the result on them."),
]
