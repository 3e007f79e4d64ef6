"""Commands that describe and map TF activities."""

from typing import Annotated, Literal

from typer import Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.running import MatrixOptions, read_cells, write_result

PANEL = "TF activity"


@app.command(rich_help_panel=PANEL)
def specificity(
    cells: options.Cells,
    by: Annotated[str, Option(help="Column of cell types or clusters.")],
    tissue: options.Tissue = None,
    network: options.Network = None,
    output: options.Result = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    min_coverage: options.MinCoverage = 5,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
) -> None:
    """Rank each cell type's TFs by how specific their activity is to it."""
    from regatlas.activity.score import ensure_scored
    from regatlas.activity.scoring.options import ScoreOptions

    data = read_cells(cells, metadata, db, output, inputs=[network])
    scoring = tissue, network, layer, scale, species, min_coverage, db, collection, threads
    ensure_scored(data, ScoreOptions(*scoring))
    write_result(data, ra.specificity(data, by), output)


@app.command("map", rich_help_panel=PANEL)
def activity_map(
    cells: options.Cells,
    tissue: options.Tissue = None,
    network: options.Network = None,
    method: Annotated[
        Literal["pca", "tsne", "hierarchical"], Option(help="'tsne' clusters with DBSCAN.")
    ] = "pca",
    n_clusters: Annotated[int, Option(help="Where to cut the hierarchical tree.")] = 2,
    radius: Annotated[float | None, Option(help="DBSCAN's. Default: from the map.")] = None,
    max_cells: Annotated[int, Option(help="Fit the map to this many cells.")] = 5000,
    seed: Annotated[int, Option(min=0, help="Seed of the random draws.")] = 0,
    output: options.Result = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    min_coverage: options.MinCoverage = 5,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
) -> None:
    """Lay out and cluster the cells by their TF activities."""
    from regatlas.activity.score import ensure_scored
    from regatlas.activity.scoring.options import ScoreOptions

    data = read_cells(cells, metadata, db, output, inputs=[network])
    scoring = tissue, network, layer, scale, species, min_coverage, db, collection, threads
    ensure_scored(data, ScoreOptions(*scoring))
    table = ra.activity_map(
        data,
        method,
        n_clusters=n_clusters,
        radius=radius,
        max_cells=max_cells,
        seed=seed,
        threads=threads,
    )
    write_result(data, table.reset_index(), output)


@app.command(rich_help_panel=PANEL)
def suggest_tissue(
    cells: options.Cells,
    by: Annotated[str | None, Option(help="Suggest one for each level of this column.")] = None,
    output: options.Result = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
) -> None:
    """Rank the atlas's tissues by how well they fit the cells."""
    matrix = MatrixOptions(layer=layer, scale=scale, species=species, db=db)
    data = read_cells(cells, metadata, db, output)
    table = ra.suggest_tissue(data, by, collection=collection, threads=threads, **matrix)
    write_result(data, table, output)
