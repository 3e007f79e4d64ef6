"""Commands that look things up in the atlas."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app

if TYPE_CHECKING:
    import pandas as pd

PANEL = "Query the atlas"
Ids = Annotated[Literal["symbol", "entrez", "ensembl"], Option(help="How genes are named.")]
InSpecies = Annotated[
    Literal["human", "mouse"] | None,
    Option("--species", help="Name the genes in this species. Default: the collection's."),
]


@app.command(rich_help_panel=PANEL)
def tissues(
    output: options.Output = None,
    db: options.Database = None,
    collection: options.Collection = None,
) -> None:
    """List the tissues on offer, with their size and validation."""
    show_table(ra.open_atlas(db, collection=collection).tissues(), output)


@app.command(rich_help_panel=PANEL)
def info(db: options.Database = None, collection: options.Collection = None) -> None:
    """Describe the atlas: what it was built from, how, and how each tissue validated."""
    from regatlas.atlas.description import describe

    print(describe(ra.open_atlas(db, collection=collection)))


@app.command(rich_help_panel=PANEL)
def regulons(
    tissue: Annotated[str, Argument(help="A tissue, or 'all' for every regulon.")],
    tf: Annotated[list[str] | None, Option(help="Only this TF; may be repeated.")] = None,
    species: InSpecies = None,
    ids: Ids = "symbol",
    min_stability: options.MinStability = None,
    output: options.Output = None,
    db: options.Database = None,
    collection: options.Collection = None,
) -> None:
    """Export a tissue's regulons as CSV, TSV, parquet, GMT or GraphML."""
    atlas = ra.open_atlas(db, collection=collection)
    edges = atlas.regulons(tissue, tf=tf, species=species, ids=ids, min_stability=min_stability)
    ra.write_network(edges, output)


@app.command(rich_help_panel=PANEL)
def grades(
    tissue: Annotated[str, Argument(help="A tissue, or 'all' for every regulon.")] = "all",
    output: options.Output = None,
    db: options.Database = None,
    collection: options.Collection = None,
) -> None:
    """List each regulon's grade, from A (best) to D, with the evidence for it."""
    from regatlas.notes import note

    atlas = ra.open_atlas(db, collection=collection)
    table = atlas.grades(tissue)
    if table.empty:
        note(f"The collection {atlas.collection} has no grades: only joined compendia give them.")
    show_table(table, output)


@app.command(rich_help_panel=PANEL)
def regulators(
    gene: Annotated[str, Argument(help="A symbol, Ensembl id or Entrez id.")],
    tissue: options.Tissue = None,
    species: InSpecies = None,
    ids: Ids = "symbol",
    output: options.Output = None,
    db: options.Database = None,
    collection: options.Collection = None,
) -> None:
    """List the TFs that regulate a gene."""
    atlas = ra.open_atlas(db, collection=collection)
    show_table(atlas.regulators(gene, tissue=tissue or "all", species=species, ids=ids), output)


@app.command(rich_help_panel=PANEL)
def markers(
    tissue: Annotated[str | None, Option(help="Only this tissue's cell types.")] = None,
    cell_type: Annotated[str | None, Option(help="Only this cell type.")] = None,
    species: Literal["human", "mouse"] = "human",
    training: Annotated[
        bool, Option("--training", help="Only the best-attested ones, which train signatures.")
    ] = False,
    output: options.Output = None,
    db: options.Database = None,
) -> None:
    """List cell-type markers."""
    atlas = ra.open_atlas(db)
    query = atlas.training_sets if training else atlas.markers
    show_table(query(tissue, species=species, cell_type=cell_type), output)


def show_table(table: "pd.DataFrame", output: Path | None) -> None:
    """Aligned columns for a person at a terminal; CSV for a pipe."""
    from regatlas.io.writing import write_table

    if output is None and sys.stdout.isatty() and len(table):
        print(table.dropna(axis=1, how="all").to_string(index=False, float_format="{:.3g}".format))
    else:
        write_table(table, output)
