"""Queries of what an atlas knows besides regulons: cell types, gene sets and TF lists."""

from typing import Any

import pandas as pd
from sqlalchemy import Select, select, true

from regatlas.arguments import check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.collection import CollectionQueries
from regatlas.atlas.tissue_names import marker_headings, usual_name
from regatlas.errors import unknown
from regatlas.genes import SPECIES, Species
from regatlas_schema import tables as t
from regatlas_schema.views import VIEWS


class KnowledgeQueries(CollectionQueries):
    @documented("ra.open_atlas().sources()")
    def sources(self) -> pd.DataFrame:
        """What the atlas was made from: version, address, checksum, terms and citation."""
        return self._connection.frame(select(t.sources).order_by(t.sources.c.source))

    @documented('ra.open_atlas().cell_types("lung")')
    def cell_types(self, tissue: str | None = None, *, species: Species = "human") -> pd.DataFrame:
        """The cell types that have markers: ``cell_type``, ``tissue`` and the ``parent`` type."""
        types = select(*t.cell_types.c["species", "tissue", "cell_type", "parent"])
        return self._of_cell_types(types, tissue, species)

    @documented('ra.open_atlas().markers("pancreas", cell_type="Beta cells")')
    def markers(
        self, tissue: str | None = None, *, species: Species = "human", cell_type: str | None = None
    ) -> pd.DataFrame:
        """Cell-type markers: ``cell_type``, ``tissue``, ``gene``, ``source`` and the evidence."""
        view = VIEWS["cell_markers"].order_by(t.genes.c.symbol, t.markers.c.source)
        return self._of_cell_types(view, tissue, species, cell_type)

    @documented('ra.open_atlas().training_sets("lung", species="mouse")')
    def training_sets(
        self, tissue: str | None = None, *, species: Species = "human", cell_type: str | None = None
    ) -> pd.DataFrame:
        """Each type's best-attested markers, by ``rank``: the positives of a signature model."""
        view = VIEWS["training_sets"].order_by(t.training_genes.c.rank)
        return self._of_cell_types(view, tissue, species, cell_type)

    @documented('ra.open_atlas().gene_sets("hallmark", species="mouse")')
    def gene_sets(
        self, library: str | None = None, *, species: Species = "human", gene_set: str | None = None
    ) -> pd.DataFrame:
        """Gene sets: ``library``, ``gene_set``, ``gene``.

        Parameters
        ----------
        library
            Only this library, such as ``hallmark``.
        species
            A library that exists only for the other species is mapped through orthologs.
        gene_set
            Only the set of this name.
        """
        check_choice("species", species, SPECIES)
        libraries = self._connection.frame(select(*t.gene_sets.c["library", "species"]).distinct())
        if library is not None:
            check_choice("gene-set library", library, sorted(set(libraries["library"])))
            libraries = libraries[libraries["library"] == library]
        native = libraries.loc[libraries["species"] == species, "library"].tolist()
        sets = self._connection.frame(
            select(*t.gene_sets.c["library", "gene_set"], t.gene_set_members.c.gene_id)
            .join_from(t.gene_set_members, t.gene_sets)
            .where(t.gene_sets.c.library.in_(libraries["library"].tolist() or [""]))
            .where(
                (t.gene_sets.c.species == species) | t.gene_sets.c.library.not_in(native or [""])
            )
            .where(true() if gene_set is None else t.gene_sets.c.gene_set == gene_set)
            .order_by(*t.gene_set_members.primary_key)
        )
        gene_ids = self.gene_index.in_species(sets.pop("gene_id").to_numpy(), species)
        return sets.assign(gene=self.gene_index.names(gene_ids)).dropna().reset_index(drop=True)

    @documented('ra.open_atlas().transcription_factors("mouse")')
    def transcription_factors(self, species: Species = "human") -> list[str]:
        """The symbols of a species' transcription factors."""
        check_choice("species", species, SPECIES)
        symbols = (
            select(t.genes.c.symbol)
            .join_from(t.tf_lists, t.genes)
            .where(t.genes.c.species == species)
            .distinct()
            .order_by(t.genes.c.symbol)
        )
        return self._connection.arrow(symbols).column(0).to_pylist()

    def _of_cell_types(
        self, view: Select[Any], tissue: str | None, species: Species, cell_type: str | None = None
    ) -> pd.DataFrame:
        check_choice("species", species, SPECIES)
        rows = self._connection.frame(view.where(t.cell_types.c.species == species))
        if tissue is not None and usual_name(tissue) != "all":
            tissues = sorted(set(rows["tissue"]))
            wanted = [name for name in tissues if usual_name(name) in marker_headings(tissue)]
            if not wanted:
                raise unknown("tissue with markers named", tissue, tissues)
            rows = rows[rows["tissue"].isin(wanted)]
        if cell_type is not None:
            chosen = rows["cell_type"].str.casefold() == cell_type.casefold()
            if not chosen.any():
                raise unknown("cell type", cell_type, sorted(set(rows["cell_type"])))
            rows = rows[chosen]
        rest = rows.columns.drop(["species", "cell_type", "tissue"])
        rows = rows.sort_values(["tissue", "cell_type"], kind="stable", ignore_index=True)
        return rows[["cell_type", "tissue", *rest]]
