"""Queries of the cell types that an atlas infers from profiles. Format 1 has none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sqlalchemy import FromClause, select

from regatlas.arguments import check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.hierarchy import Hierarchy
from regatlas.atlas.knowledge import KnowledgeQueries
from regatlas.atlas.tissue_names import usual_name
from regatlas.errors import unknown
from regatlas.genes import SPECIES, Species
from regatlas.notes import warn
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas_schema import cell_types as stored
from regatlas_schema import tables as t

_DEFINING = (
    select(stored.hierarchy.c.cell_type, t.gene_set_members.c.gene_id)
    .join_from(t.gene_set_members, t.gene_sets)
    .join(stored.hierarchy, stored.hierarchy.c.cell_type == t.gene_sets.c.gene_set)
    .where(t.gene_sets.c.library == stored.DEFINING_GENES)
    .subquery()
)


@dataclass(frozen=True, eq=False)
class ReferenceProfiles:
    """The labelled profiles that clusters are compared with."""

    about: pd.DataFrame
    """A row for each: ``cell_type``, ``study``, ``tissue`` and where it was published."""
    gene_ids: IntArray
    levels: FloatArray
    """Profiles x genes."""


def unpacked_levels(profiles: pd.DataFrame, positions: IntArray) -> FloatArray:
    """Profiles x genes, from rows of the stored table."""
    steps = np.frombuffer(b"".join(profiles["levels"]), np.uint8)
    steps = steps.reshape(len(profiles), len(steps) // max(len(profiles), 1))
    return np.divide(steps[:, positions], stored.STEPS_PER_LEVEL, dtype=np.float32)


class InferredCellTypes(KnowledgeQueries):
    @cached_property
    def hierarchy(self) -> Hierarchy:
        """The tree of cell types, for finding names, parents and tissues."""
        ordered = select(stored.hierarchy).order_by(stored.hierarchy.c.position)
        return Hierarchy(self._connection.frame(ordered).drop(columns="position"))

    @cached_property
    def usual_levels(self) -> pd.Series:
        """Each gene's level in the median profile, by its human gene id."""
        rows = self._connection.frame(select(*stored.genes.c["gene_id", "usual_level"]))
        return rows.set_index("gene_id")["usual_level"]

    @cached_property
    def reference_profiles(self) -> ReferenceProfiles:
        """The labelled profiles, over the human genes that name clusters."""
        genes = select(stored.genes).where(stored.genes.c.for_naming)
        naming = self._connection.frame(genes.order_by(stored.genes.c.position))
        rows = self._connection.frame(select(stored.profiles).order_by("profile_id"))
        levels = unpacked_levels(rows, naming["position"].to_numpy(int))
        about = rows.drop(columns=["profile_id", "levels"])
        return ReferenceProfiles(about, naming["gene_id"].to_numpy(int), levels)

    @documented('ra.open_atlas().cell_type_hierarchy("pancreas")')
    def cell_type_hierarchy(
        self, tissue: str | None = None, *, within: str | None = None
    ) -> pd.DataFrame:
        """The cell types that ``ra.annotate`` can name, each followed by its subtypes.

        Parameters
        ----------
        tissue
            Only the types that live in this tissue.
        within
            Only this type and those below it.

        Returns
        -------
        ``cell_type``, its ``parent``, its ``level`` (lineage, major or subtype), its ``major``
        type, the Cell Ontology's ``ontology_id``, ``tissues``, ``synonyms``, and how many
        ``profiles`` of how many ``studies`` show it or its subtypes.
        """
        tree, table = self.hierarchy, self.hierarchy.table.copy()
        table.insert(3, "major", [tree.major(name) for name in tree.names])
        profiles = self._connection.frame(select(*stored.profiles.c["cell_type", "study"]))
        members = tree.includes[:, tree.names.get_indexer(profiles["cell_type"])]
        table["profiles"] = members.sum(axis=1)
        table["studies"] = [profiles["study"][own].nunique() for own in members]
        wanted = np.ones(len(table), bool)
        if within is not None and len(table):
            wanted &= tree.includes[tree.names.get_loc(self._type_named(within))]
        if tissue is not None and usual_name(tissue) != "all" and len(table):
            if not (tissues := tree.find_tissues(tissue)):
                raise unknown("tissue with cell types named", tissue, tree.every_tissue)
            living = [any(tree.lives_in(name, it) for it in tissues) for name in tree.names]
            wanted &= tree.includes[:, living].any(axis=1)
        return table[wanted].reset_index(drop=True)

    @documented('ra.open_atlas().cell_type_tfs("Beta cells")')
    def cell_type_tfs(
        self, cell_type: str | None = None, *, species: Species = "human"
    ) -> pd.DataFrame:
        """The TFs whose mRNA sets a cell type apart from the others, best first.

        Returns
        -------
        ``cell_type``, ``tf``, ``rank``, the TF's ``level`` as in ``tf_levels``, and its
        ``specificity``: by how much that level exceeds the other types'. A type with no profile
        gets the TFs among its defining genes, in alphabetical order and without those two figures.
        """
        tfs = self._genes_of(stored.tfs, "tf", cell_type, species)
        defining = self.defining_genes(cell_type, species=species).rename(columns={"gene": "tf"})
        is_tf = defining["tf"].isin(self.transcription_factors(species))
        profiled = self._connection.frame(select(stored.tf_levels.c.cell_type).distinct())
        textbook = defining[is_tf & ~defining["cell_type"].isin(profiled["cell_type"])]
        if len(textbook):
            textbook = textbook.assign(rank=textbook.groupby("cell_type").cumcount() + 1)
            tfs = pd.concat([tfs, textbook]).sort_values(["cell_type", "rank"], ignore_index=True)
        if cell_type is not None and tfs.empty:
            warn(
                f"The atlas has no profile of {cell_type} that sets any TF apart. For such cells "
                "of your own, ra.drivers still ranks the TFs."
            )
        return tfs

    @documented('ra.open_atlas().cell_type_markers("pDC", species="mouse")')
    def cell_type_markers(
        self, cell_type: str | None = None, *, species: Species = "human"
    ) -> pd.DataFrame:
        """The markers inferred from a cell type's profiles. The first ten are its training set.

        Returns
        -------
        ``cell_type``, ``gene``, ``rank``, ``level`` and ``specificity``, as ``cell_type_tfs``.
        """
        return self._genes_of(stored.markers, "gene", cell_type, species)

    @documented('ra.open_atlas().defining_genes("Ionocytes")')
    def defining_genes(
        self, cell_type: str | None = None, *, species: Species = "human"
    ) -> pd.DataFrame:
        """The few textbook genes that a cluster must show to be given a type's name.

        Returns
        -------
        ``cell_type`` and ``gene``.
        """
        return self._genes_of(_DEFINING, "gene", cell_type, species)

    @documented('ra.open_atlas().tf_levels("Treg").nlargest(10, "level")')
    def tf_levels(
        self, cell_type: str | None = None, *, species: Species = "human"
    ) -> pd.DataFrame:
        """How strongly a cell type expresses each TF, as ln(1 + reads per 100,000).

        Returns
        -------
        ``cell_type``, ``tf``, the ``level`` as the mean of the studies, and the ``lowest`` study's.
        A TF that too few studies measure has no row.
        """
        return self._genes_of(stored.tf_levels, "tf", cell_type, species)

    def _type_named(self, name: str) -> str:
        if (found := self.hierarchy.find_as_typed(name)) is None:
            raise unknown("cell type", name, self.hierarchy.names)
        return found

    def _genes_of(
        self, table: FromClause, column: str, cell_type: str | None, species: Species
    ) -> pd.DataFrame:
        check_choice("species", species, SPECIES)
        query = select(table)
        if cell_type is not None and len(self.hierarchy.names):
            query = query.where(table.c.cell_type == self._type_named(cell_type))
        order = table.c.get("rank", table.c.gene_id)
        rows = self._connection.frame(query.order_by("cell_type", order))
        index = self._connection.gene_index
        codes, gene_ids = pd.factorize(rows.pop("gene_id"))
        rows.insert(1, column, index.names(index.in_species(gene_ids.to_numpy(), species))[codes])
        return rows[rows[column].notna()].reset_index(drop=True)
