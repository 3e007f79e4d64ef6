"""The command that looks up the atlas's cell types."""

from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.commands.atlas import PANEL, show_table


@app.command(rich_help_panel=PANEL)
def cell_types(
    cell_type: Annotated[
        str | None, Argument(help="A name or synonym, such as 'Beta cells' or pDC. Default: all.")
    ] = None,
    show: Annotated[
        Literal["hierarchy", "tfs", "markers", "defining-genes", "tf-levels"] | None,
        Option(help="What to list. Default: a named type's TFs, or else the hierarchy."),
    ] = None,
    tissue: Annotated[str | None, Option(help="Only the types that live in this tissue.")] = None,
    species: Annotated[
        Literal["human", "mouse"], Option(help="Name the genes in this species.")
    ] = "human",
    output: options.Output = None,
    db: options.Database = None,
) -> None:
    """List the cell types, or their TFs, markers, defining genes or levels of each TF."""
    from regatlas.errors import InputError

    atlas = ra.open_atlas(db)
    if atlas.hierarchy.names.empty:
        raise InputError(
            f"{atlas.path.name} has no hierarchy of cell types. Build it again, or list its "
            "curated markers with 'regatlas markers'."
        )
    if cell_type is not None and tissue is not None:
        raise BadParameter("Name a cell type or give --tissue, not both.")
    queries = {
        "tfs": atlas.cell_type_tfs,
        "markers": atlas.cell_type_markers,
        "defining-genes": atlas.defining_genes,
        "tf-levels": atlas.tf_levels,
    }
    table = atlas.cell_type_hierarchy(tissue, within=cell_type)
    if query := queries.get(show or ("tfs" if cell_type else "hierarchy")):
        genes = query(cell_type, species=species)
        table = genes[genes["cell_type"].isin(table["cell_type"])]
    show_table(table, output)
