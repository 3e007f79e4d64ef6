"""Commands that run every step."""

from pathlib import Path
from typing import Annotated

from typer import Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app

PANEL, COMPARISON = "Everything at once", "Comparison"
Folder = Annotated[Path, Option("--output", "-o", help="Folder for the report and the tables.")]


@app.command(rich_help_panel=PANEL)
def run(
    cells: options.Cells,
    output: Folder,
    tissue: Annotated[
        str | None, Option(help="Favours this tissue's cell types and TFs; excludes none.")
    ] = None,
    network: options.Network = None,
    clusters: Annotated[str | None, Option(help="Column of your own clusters.")] = None,
    embedding: Annotated[str | None, Option(help="Cluster on this key of obsm.")] = None,
    min_genes: Annotated[
        int | None, Option(min=0, help="Genes that a cell needs. Default: 200, or 1% of all.")
    ] = None,
    max_mito: Annotated[
        float | None, Option(help="Highest mitochondrial share, 0 to 1. Default: it adapts.")
    ] = None,
    sample: Annotated[str | None, Option(help="Column of donors or samples.")] = None,
    batch: Annotated[
        list[str] | None, Option(help="Further column that clusters should not follow.")
    ] = None,
    correct: Annotated[
        bool | None,
        Option(
            "--correct/--no-correct",
            help="Correct clusters for samples, batches and conditions. Default: yes, unless "
            "that would remove the cell types or stages of --by.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(help="Column of conditions to compare.", rich_help_panel=COMPARISON)
    ] = None,
    reference: Annotated[
        str | None,
        Option(help="Level to compare with. Default: the rest.", rich_help_panel=COMPARISON),
    ] = None,
    group: Annotated[
        str | None, Option(help="Test only this level.", rich_help_panel=COMPARISON)
    ] = None,
    order: Annotated[
        str | None, Option(help="Test a trend over stages: a,b,c.", rich_help_panel=COMPARISON)
    ] = None,
    trend: Annotated[
        bool, Option("--trend", help="Test a trend over a number.", rich_help_panel=COMPARISON)
    ] = False,
    independent_cells: Annotated[
        bool,
        Option("--independent-cells", help="Cells are the replicates.", rich_help_panel=COMPARISON),
    ] = False,
    within: Annotated[
        list[str] | None,
        Option(help="Test in each level of this column: cell_type.", rich_help_panel=COMPARISON),
    ] = None,
    covariates: Annotated[
        list[str] | None,
        Option("--covariate", help="Column to adjust for.", rich_help_panel=COMPARISON),
    ] = None,
    cell_types: Annotated[
        str | None,
        Option(help="Column that says which cells are alike.", rich_help_panel=COMPARISON),
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Pool all cell types.", rich_help_panel=COMPARISON)
    ] = False,
    alpha: Annotated[
        float | None,
        Option(help="Call below this padj. Default: 0.05.", rich_help_panel=COMPARISON),
    ] = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    min_coverage: options.MinCoverage = 5,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """From cells to a report: cell types, signatures, TF activity, drivers and a comparison."""
    ra.run(
        cells,
        tissue,
        output=output,
        network=network,
        clusters=clusters,
        embedding=embedding,
        min_genes=min_genes,
        max_mito=max_mito,
        sample=sample,
        batch=batch,
        correct=correct,
        by=by,
        reference=reference,
        group=group,
        order=None if order is None else order.split(","),
        trend=trend,
        independent_cells=independent_cells,
        within=within,
        covariates=covariates,
        cell_types=cell_types,
        pool=pool,
        alpha=alpha,
        metadata=metadata,
        layer=layer,
        scale=scale,
        species=species,
        min_coverage=min_coverage,
        db=db,
        collection=collection,
        threads=threads,
        scheduler=scheduler,
    )


@app.command(rich_help_panel=PANEL)
def demo(output: Folder = Path("regatlas-demo")) -> None:
    """Run everything on the embedded pancreas cells, and print each cell type's top TFs."""
    from regatlas.pipeline.demo import demo

    print(demo(output))
