"""What an atlas holds besides regulons: genes, TF lists, markers and gene sets.

Unless a recipe is standalone, these start as the embedded atlas's. A source then replaces the one
of its name, a gene table or TF list that of its species, and a library that of its name.
"""

from collections.abc import Iterator
from json import JSONDecodeError

import pandas as pd

import regatlas_data
from regatlas.atlas.connection import Connection
from regatlas.errors import InputError
from regatlas.genes import SPECIES
from regatlas.io.files import file_sha256
from regatlas.io.tables import read_table
from regatlas.notes import note
from regatlas_builder.contents import Contents
from regatlas_builder.recipe import Recipe, role
from regatlas_builder.sources import gene_lists, genes, markers
from regatlas_builder.sources.cache import digest
from regatlas_builder.sources.embedded import GENE_SOURCES, Embedded
from regatlas_builder.sources.fetching import Fetcher, LocalFile
from regatlas_builder.sources.own_markers import read_own_markers, use_training_sets
from regatlas_schema import cell_types
from regatlas_schema import tables as t

_GENE_TABLES = (t.genes, t.gene_aliases, t.orthologs)
_MARKER_TABLES = (t.cell_types, t.markers, t.training_genes)
_SET_TABLES = (t.gene_sets, t.gene_set_members)
TABLES = (*_GENE_TABLES, t.tf_lists, *_MARKER_TABLES, *_SET_TABLES, *cell_types.TABLES, t.sources)
_GENE_KINDS = ("genes", "entrez", "orthologs")
_MARKER_KINDS = ("panglaodb", "pegasus", "markers", "training_sets", "cell_type_names")


def knowledge_sources(recipe: Recipe) -> list[str]:
    """A TF list that a collection names is for that collection alone, unless standalone."""
    names = recipe.of_kind(*_GENE_KINDS, *_MARKER_KINDS, "tfs", "gene_sets")
    return [name for name in names if recipe.standalone or name not in recipe.used_by_collections]


def knowledge(fetch: Fetcher) -> Contents:
    recipe, names = fetch.recipe, knowledge_sources(fetch.recipe)
    if not names:
        return _Assembly(fetch).contents
    inputs = [(n, recipe.sources[n].model_dump(), [it.sha256 for it in fetch(n)]) for n in names]
    inherited = None if recipe.standalone else file_sha256(regatlas_data.ATLAS)
    profiles = sorted(recipe.of_kind("profiles"))  # replace the embedded sources of their names
    path = fetch.cache.section("knowledge") / f"{digest(inputs, inherited, profiles)}.duckdb"
    if path.is_file():
        note("The genes, markers and gene sets are cached.")
    else:
        _Assembly(fetch).contents.write(path)
    contents = Contents()
    with Connection(path) as connection:
        contents.copy_from(connection.file, TABLES)
    return contents


class _Assembly:
    def __init__(self, fetch: Fetcher) -> None:
        self.fetch, self.names = fetch, knowledge_sources(fetch.recipe)
        self.contents = Contents()
        self.superseded = {*self.names, *fetch.recipe.of_kind("profiles")}
        self.embedded = None if fetch.recipe.standalone else Embedded()
        steps = (
            (self._add_genes, _GENE_TABLES, ()),
            (self._add_tf_lists, (t.tf_lists,), ("tfs",)),
            (self._add_markers, _MARKER_TABLES, _MARKER_KINDS),
            (self._add_gene_sets, _SET_TABLES, ("gene_sets",)),
            (self._inherit_cell_types, cell_types.TABLES, ()),
        )
        for add, tables, kinds in steps:
            if self.embedded is None or any(self._files(*_GENE_KINDS, *kinds)):
                add()
                continue
            for table in tables:
                rows = self.embedded.known_genes if table is t.genes else table.select()
                self.contents.add(table, self.embedded.connection.arrow(rows))
        if self.embedded is not None:
            self.contents.add(t.sources, self._still_used(self.embedded.sources()))
            self.embedded.connection.file.close()
        self.contents.add(t.sources, pd.DataFrame(map(fetch.describe, self.names)))

    def _files(self, *kinds: str) -> Iterator[tuple[str, LocalFile]]:
        for name in self.fetch.recipe.of_kind(*kinds):
            if name in self.names:
                yield from ((name, file) for file in self.fetch(name))

    def _still_used(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[~rows["source"].isin(self.superseded)]

    def _add_genes(self) -> None:
        sources, embedded = self.fetch.recipe.sources, self.embedded
        paths = {role(sources[name]): file.path for name, file in self._files(*_GENE_KINDS)}
        self.superseded |= {name for given, name in GENE_SOURCES.items() if given in paths}
        lists = {
            species: embedded.gene_table(species)
            if embedded and f"{species} genes" not in paths
            else genes.read_gene_table(paths[f"{species} genes"])
            for species in SPECIES
        }
        if "entrez" in paths:
            entrez = genes.read_entrez(paths["entrez"])
        else:
            entrez = embedded.entrez() if embedded else lists["human"].reset_index(drop=True)
        if embedded and "orthologs" not in paths:
            pairs = embedded.ortholog_pairs()
        else:
            pairs = genes.read_hcop(paths["orthologs"])
        genes.add_genes(self.contents, lists, entrez, pairs)

    def _add_tf_lists(self) -> None:
        lists = [
            gene_lists.tf_list(self.contents, file.path, file.species).assign(source=name)
            for name, file in self._files("tfs")
        ]
        if self.embedded is not None:
            old = self.embedded.tf_lists(self.contents)
            given = {species for listed in lists for species in listed["species"]}
            self.superseded |= set(old.loc[old["species"].isin(given), "source"])
            lists.append(self._still_used(old))
        if lists:
            self.contents.add(t.tf_lists, pd.concat(lists)[["source", "gene_id"]].drop_duplicates())

    def _add_gene_sets(self) -> None:
        sets = [
            gene_lists.gene_sets(self.contents, file.path, file.species).assign(
                source=name, library=file.entry.library or name
            )
            for name, file in self._files("gene_sets")
        ]
        if self.embedded is not None:
            old = self._still_used(self.embedded.gene_sets(self.contents))
            for new in sets:
                library, species = new[["library", "species"]].iloc[0]
                old = old[(old["library"] != library) | (old["species"] != species)]
            sets.append(old)
        if sets:
            gene_lists.add_gene_sets(self.contents, pd.concat(sets, ignore_index=True))

    def _inherit_cell_types(self) -> None:
        if self.embedded is not None:
            for table in cell_types.TABLES:
                self.contents.add(table, self.embedded.of_cell_types(table, self.contents))

    def _add_markers(self) -> None:
        listed, names = [], None
        for name, file in self._files(*_MARKER_KINDS):
            if self.fetch.recipe.sources[name].kind == "cell_type_names":
                names = read_table(file.path)
                gene_lists.require_columns(
                    names, ["name", "cell_type", "tissue", "parent"], file.path
                )
            else:
                listed.append(self._read_markers(name, file).assign(source=name))
        if self.embedded is not None:
            listed.append(self._still_used(self.embedded.markers()))
        if listed:
            present = (rows.dropna(axis=1, how="all") for rows in listed)
            markers.add_markers(self.contents, pd.concat(present, ignore_index=True), names)
        if own := list(self.fetch.recipe.of_kind("training_sets")):
            use_training_sets(self.contents, own)

    def _read_markers(self, name: str, file: LocalFile) -> pd.DataFrame:
        kind = self.fetch.recipe.sources[name].kind
        try:
            if kind == "panglaodb":
                return markers.read_panglaodb(file.path)
            if kind == "pegasus":
                return markers.read_pegasus(
                    file.path, file.entry.tissue or "other", file.species or "human"
                )
        except (KeyError, TypeError, JSONDecodeError) as error:
            raise InputError(
                f"{file.path.name} is not in the format of {kind} ({error!r}). For a table of "
                "cell_type and gene, use the kind markers."
            ) from error
        return read_own_markers(self.contents, file)
