"""The genes that a collection takes for TFs: those of its own list, or else the atlas's."""

import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.genes import Species
from regatlas.genes.match import UNKNOWN
from regatlas.notes import note
from regatlas_builder.contents import Contents, gene_keys, keys_in_species, keys_of_ids
from regatlas_builder.sources.fetching import Fetcher
from regatlas_builder.sources.gene_lists import read_gene_list, species_of
from regatlas_schema import tables as t


class Regulators:
    """Making one reads and checks the list, before the species of the samples is known."""

    def __init__(self, source: str | None, contents: Contents, fetch: Fetcher) -> None:
        if source is None and not contents.count(t.tf_lists):
            raise InputError("The recipe has no TF list. Add a source of kind tfs.")
        self._contents = contents
        self._listed = None if source is None else _listed_tfs(source, contents, fetch)

    def keys(self, species: Species) -> pd.Index:
        index = self._contents.gene_index
        if self._listed is not None:
            return keys_in_species(self._listed, species, index).dropna()
        gene_ids = self._contents.rows(t.tf_lists)["gene_id"].to_numpy()
        return keys_of_ids(gene_ids[index.in_species(gene_ids, species) == gene_ids])


def _listed_tfs(source: str, contents: Contents, fetch: Fetcher) -> pd.Index:
    keys: list[str] = []
    for file in fetch(source):
        names = list(dict.fromkeys(read_gene_list(file.path)))
        species_of(contents, names, file.species, file.path)
        genes = contents.gene_index.match(names, file.species)
        if len(strange := genes.names[genes.gene_ids == UNKNOWN]):
            note(
                f"{len(strange):,} of the {len(names):,} TFs in {file.path.name} are no known "
                f"{genes.species} gene ({examples(strange, 3)}), and must match a row's name."
            )
        keys.extend(gene_keys(genes))
    return pd.Index(keys, dtype=object)
