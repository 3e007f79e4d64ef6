"""Commands that find each cluster's genes."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.running import MatrixOptions, read_cells, write_result

Test = Literal["auto", "welch", "wilcoxon", "samseq"]


@app.command(rich_help_panel=options.ANALYSIS_PANEL)
def de(
    cells: options.Cells,
    clusters: options.Clusters = None,
    method: Annotated[Test, Option(help="auto picks Welch or Wilcoxon by size.")] = "auto",
    seed: Annotated[int, Option(min=0, help="For SAMseq's resampling.")] = 0,
    output: options.Result = None,
    paper: options.Paper = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Test which genes are higher in each cluster than in the other cells."""
    data = read_cells(cells, metadata, db, output)
    matrix = MatrixOptions(layer=layer, scale=scale, species=species, db=db)
    table = ra.differential_expression(
        data, clusters, method=method, seed=seed, paper=paper, threads=threads, **matrix
    )
    write_result(data, table, output)


@app.command(rich_help_panel=options.ANALYSIS_PANEL)
def signatures(
    cells: options.Cells,
    clusters: options.Clusters = None,
    cell_types: Annotated[str | None, Option(help="Column of the cells' types.")] = None,
    tissue: Annotated[str | None, Option(help="Only this tissue's training sets.")] = None,
    markers: Annotated[
        Path | None, Option(help="Your own markers: a table with 'cluster' and 'gene', or GMT.")
    ] = None,
    marker_free: Annotated[bool, Option("--marker-free", help="Train on no markers.")] = False,
    n_genes: Annotated[int, Option(help="The most genes per cluster.")] = 20,
    method: Annotated[Test | None, Option(help="The test. Default: wilcoxon.")] = None,
    max_p: Annotated[float, Option(help="Genes qualify below this FDR (--paper: p).")] = 0.05,
    output: options.Result = None,
    validation: Annotated[
        Path | None, Option(help="Also validate on held-out cells, and write the accuracies here.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Of the validation.")] = 3,
    paper: options.Paper = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Rank the genes that define each cluster."""
    from regatlas.io.markers import read_markers
    from regatlas.io.writing import write_table

    if markers and marker_free:
        raise BadParameter("Give --markers or --marker-free, not both.")
    data = read_cells(cells, metadata, db, output, validation, inputs=[markers])
    own = read_markers(markers, tissue) if markers else {} if marker_free else None
    table = ra.signatures(
        data,
        clusters,
        markers=own,
        cell_types=cell_types,
        tissue=tissue,
        n_genes=n_genes,
        method=method,
        max_p=max_p,
        paper=paper,
        threads=threads,
        **MatrixOptions(layer=layer, scale=scale, species=species, db=db),
    )
    if validation:
        write_table(
            ra.validate_signatures(data, repeats=repeats, db=db, threads=threads), validation
        )
    write_result(data, table, output)
