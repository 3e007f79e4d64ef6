"""The command that scores TF activity."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app


@app.command(rich_help_panel="TF activity")
def score(
    cells: Annotated[
        list[Path], Argument(help="Cells in any format. Several files are scored as one data set.")
    ],
    tissue: options.Tissue = None,
    network: options.Network = None,
    output: options.Output = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    min_coverage: options.MinCoverage = 5,
    min_stability: options.MinStability = None,
    standardise: Annotated[
        Literal["zscore", "centre"], Option(help="'centre' does not divide by a gene's spread.")
    ] = "zscore",
    reference: Annotated[
        Path | None, Option(help="Score on these saved means and spreads of the genes.")
    ] = None,
    save_reference: Annotated[
        Path | None, Option(help="Save the genes' means and spreads here, as parquet.")
    ] = None,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score every TF's activity in every cell."""
    ra.score_to_file(
        cells,
        output,
        tissue,
        network=network,
        layer=layer,
        scale=scale,
        species=species,
        min_coverage=min_coverage,
        min_stability=min_stability,
        standardise=standardise,
        reference=reference,
        save_reference=save_reference,
        db=db,
        collection=collection,
        threads=threads,
        scheduler=scheduler,
    )
