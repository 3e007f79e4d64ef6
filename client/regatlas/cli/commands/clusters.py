"""Commands that cluster cells and name the clusters."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.running import MatrixOptions, read_cells, write_result


@app.command(rich_help_panel=options.ANALYSIS_PANEL)
def cluster(
    cells: options.Cells,
    sample: Annotated[
        str | None, Option(help="Column of samples, to correct for. Default: as in preprocess.")
    ] = None,
    batch: Annotated[
        list[str] | None, Option(help="Further column to correct for. May be repeated.")
    ] = None,
    correct: Annotated[
        bool | None, Option(help="Remove differences between samples and batches. Default: yes.")
    ] = None,
    method: Annotated[
        Literal["populations", "hierarchical", "consensus", "tight"] | None,
        Option(help="Default: populations; with --paper, hierarchical."),
    ] = None,
    k: Annotated[
        int | None, Option("--k", "-k", help="Number of clusters. Default: found.")
    ] = None,
    height: Annotated[float | None, Option(help="Cut the hierarchical tree here.")] = None,
    singletons: Annotated[
        int | None, Option(help="Cut the tree as finely as leaves so many one-cell clusters.")
    ] = None,
    distance: Annotated[
        Literal["pearson", "spearman", "euclidean"] | None, Option(help="Of the tree.")
    ] = None,
    linkage: Annotated[
        Literal["average", "complete", "ward"] | None, Option(help="Of the tree.")
    ] = None,
    within: Annotated[str | None, Option(help="Divide only this cluster of --clusters.")] = None,
    clusters: options.Clusters = None,
    embedding: Annotated[str | None, Option(help="Cluster on this key of obsm.")] = None,
    seed: Annotated[int, Option(min=0, help="Of every random draw.")] = 0,
    output: options.Result = None,
    makeup: Annotated[
        Path | None, Option(help="Also write each cluster's cells per sample and batch here.")
    ] = None,
    gap: Annotated[Path | None, Option(help="Also write the gap statistic here.")] = None,
    significance: Annotated[
        Path | None, Option(help="Also write the permutation test here.")
    ] = None,
    paper: options.Paper = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Divide the cells into clusters."""
    from regatlas.io.writing import write_table

    if gap and within is not None:
        raise BadParameter("--gap describes all the cells, so it does not go with --within.")
    matrix = MatrixOptions(layer=layer, scale=scale, species=species, db=db)
    data = read_cells(cells, metadata, db, output, makeup, gap, significance)
    if gap:
        curve = ra.gap_statistic(
            data,
            sample=sample,
            batch=batch,
            correct=correct,
            distance=distance,
            linkage=linkage,
            embedding=embedding,
            seed=seed,
            paper=paper,
            **matrix,
        )
        write_table(curve, gap)
    table = ra.cluster(
        data,
        sample=sample,
        batch=batch,
        correct=correct,
        method=method,
        k=k,
        height=height,
        singletons=singletons,
        distance=distance,
        linkage=linkage,
        within=within,
        clusters=clusters,
        embedding=embedding,
        seed=seed,
        paper=paper,
        threads=threads,
        **matrix,
    )
    if makeup:
        write_table(ra.cluster_makeup(data), makeup)
    if significance:
        write_table(ra.cluster_significance(data, seed=seed, paper=paper, **matrix), significance)
    write_result(data, table.reset_index(names="cell"), output)


@app.command(rich_help_panel=options.ANALYSIS_PANEL)
def annotate(
    cells: options.Cells,
    clusters: options.Clusters = None,
    tissue: Annotated[str | None, Option(help="Favour this tissue's cell types.")] = None,
    markers: Annotated[
        Path | None, Option(help="Your own markers: a table with 'cell_type' and 'gene', or GMT.")
    ] = None,
    output: options.Result = None,
    enrichment: Annotated[
        Path | None, Option(help="Also write the enrichment of --gene-sets here.")
    ] = None,
    gene_sets: Annotated[
        str | None,
        Option(help="A library, such as hallmark, reactome or go_bp. Default: the cell types."),
    ] = None,
    validation: Annotated[
        Path | None, Option(help="Also write each type's marker AUC here.")
    ] = None,
    paper: options.Paper = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Name each cluster's cell type, with the evidence and the runner-up."""
    from regatlas.io.markers import read_markers
    from regatlas.io.writing import write_table

    if gene_sets and not enrichment:
        raise BadParameter("--gene-sets needs --enrichment FILE to write to.")
    matrix = MatrixOptions(layer=layer, scale=scale, species=species, db=db)
    data = read_cells(cells, metadata, db, output, enrichment, validation, inputs=[markers])
    own = read_markers(markers, tissue) if markers else None
    table = ra.annotate(data, clusters, tissue=tissue, markers=own, threads=threads, **matrix)
    if enrichment:
        sets = gene_sets or ("cell_types" if own is None else own)
        enriched = ra.enrich(data, clusters, gene_sets=sets, paper=paper, threads=threads, **matrix)
        write_table(enriched, enrichment)
    if validation:
        validated = ra.validate_markers(data, clusters, markers=own, paper=paper, **matrix)
        write_table(validated, validation)
    write_result(data, table, output)
