"""A user's own markers and training sets: a table of ``cell_type`` and ``gene``, or a GMT file."""

import pandas as pd

from regatlas.arguments import check_choice
from regatlas.errors import InputError
from regatlas.genes import SPECIES
from regatlas.io.markers import read_markers
from regatlas.io.numbers import MISSING
from regatlas.notes import note
from regatlas_builder.contents import Contents
from regatlas_builder.sources.fetching import LocalFile
from regatlas_builder.sources.gene_lists import require_columns, species_of
from regatlas_builder.sources.samples import spelt_alike
from regatlas_schema import tables as t


def read_own_markers(contents: Contents, file: LocalFile) -> pd.DataFrame:
    """The columns ``tissue``, ``species`` and ``parent`` are optional. All count as canonical."""
    path = file.path
    table = read_markers(path)
    require_columns(table, ["cell_type", "gene"], path)
    if "tissue" not in table:
        table["tissue"] = file.entry.tissue or ""
    if table[["cell_type", "tissue"]].isin(MISSING).any(axis=None) or table["gene"].eq("").any():
        raise InputError(
            f"Each marker of {path.name} needs a cell type, a gene and a tissue. Fill them in, or "
            "give the file a tissue in the recipe."
        )
    table["cell_type"] = spelt_alike(table["cell_type"])
    if "species" not in table:
        table["species"] = species_of(contents, table["gene"], file.species, path)
    table["species"] = table["species"].str.casefold()
    for name in table["species"].unique():
        check_choice(f"species in {path.name} named", name, SPECIES)
    if n_unknown := int((~contents.gene_index.recognised(table["gene"])).sum()):
        note(f"{n_unknown:,} of the {len(table):,} markers in {path.name} are of no known gene.")
    table = table.reindex(columns=["species", "tissue", "cell_type", "gene", "parent"])
    return table.assign(parent=table["parent"].mask(table["parent"].isin(MISSING)), canonical=True)


def use_training_sets(contents: Contents, sources: list[str]) -> None:
    """The markers of these sources become their cell types' training sets, in the order given."""
    markers, ranked = (contents.rows(table).to_pandas() for table in (t.markers, t.training_genes))
    own = markers.loc[
        markers["source"].isin(sources), ["cell_type_id", "gene_id"]
    ].drop_duplicates()
    own["rank"] = own.groupby("cell_type_id").cumcount() + 1
    others = ranked[~ranked["cell_type_id"].isin(own["cell_type_id"])]
    contents.replace(t.training_genes, pd.concat([others, own]))
