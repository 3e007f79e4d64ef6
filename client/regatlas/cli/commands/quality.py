"""The command that marks poor cells and uninformative genes."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.running import MatrixOptions, read_cells, write_result


@app.command(rich_help_panel=options.ANALYSIS_PANEL)
def qc(
    cells: options.Cells,
    sample: Annotated[str | None, Option(help="Column of samples or batches.")] = None,
    batch: Annotated[
        list[str] | None, Option(help="Column whose effect clustering is to remove. Repeatable.")
    ] = None,
    max_mito: Annotated[
        float | None, Option(help="Highest mitochondrial share, 0 to 1. Default: it adapts.")
    ] = None,
    min_genes: Annotated[
        int | None, Option(help="Genes that a cell needs. Default: 200, or 1% of the data's genes.")
    ] = None,
    contamination: Annotated[
        tuple[str, str] | None,
        Option(help="Markers of two types that no cell can be at once: EPCAM,CDH1 PECAM1."),
    ] = None,
    contamination_quantile: Annotated[float, Option(help="Where a marker counts as high.")] = 0.99,
    min_expression: Annotated[float, Option(help="Level that a gene needs, in FPKM.")] = 5,
    min_cells: Annotated[int, Option(help="Cells of a sample that must reach that level.")] = 2,
    min_samples: Annotated[
        int | None, Option(help="Samples in which a gene must pass. Default: 1; the paper's is 2.")
    ] = None,
    specificity: Annotated[str, Option(help="From 0 to 1, or 'ribosomal' to derive it.")] = "0.7",
    output: options.Result = None,
    genes: Annotated[Path | None, Option(help="Also write each gene's verdicts here.")] = None,
    batches: Annotated[Path | None, Option(help="Also write the batch check here.")] = None,
    paper: options.Paper = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Mark low-quality cells and uninformative genes, and check for batch effects."""
    from regatlas.io.writing import write_table

    try:
        least: float | Literal["ribosomal"] = (
            "ribosomal" if specificity == "ribosomal" else float(specificity)
        )
    except ValueError:
        raise BadParameter("--specificity is a number or 'ribosomal'.") from None
    data = read_cells(cells, metadata, db, output, genes, batches)
    lists = (contamination[0].split(","), contamination[1].split(",")) if contamination else None
    table = ra.preprocess(
        data,
        sample=sample,
        batch=batch or None,
        min_genes=min_genes,
        max_mito=max_mito,
        contamination=lists,
        contamination_quantile=contamination_quantile,
        min_expression=min_expression,
        min_cells=min_cells,
        min_samples=min_samples,
        specificity=least,
        paper=bool(paper),
        threads=threads,
        **MatrixOptions(layer=layer, scale=scale, species=species, db=db),
    )
    if batches:
        write_table(ra.check_batches(data, db=db), batches)
    if genes:
        write_table(data.var[["gene_kept", "gene_selected"]].reset_index(names="gene"), genes)
    write_result(data, table.reset_index(names="cell"), output)
