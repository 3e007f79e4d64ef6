"""Queries of a collection's regulons."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, select, true

from regatlas.arguments import as_list, check_choice
from regatlas.arguments.documentation import documented
from regatlas.atlas.graph import to_graph
from regatlas.atlas.knowledge import KnowledgeQueries
from regatlas.atlas.network import Network
from regatlas.atlas.tissues import TissueQueries
from regatlas.errors import InputError, unknown
from regatlas.genes import SPECIES, GeneMatch, Species
from regatlas.genes.match import UNKNOWN
from regatlas.notes import note
from regatlas.numeric.arrays import IntArray
from regatlas_schema import tables as t
from regatlas_schema.views import VIEWS, of_same_regulon

if TYPE_CHECKING:
    import networkx as nx

IdKind = Literal["symbol", "entrez", "ensembl"]


class RegulonQueries(TissueQueries, KnowledgeQueries):
    @documented('ra.open_atlas().grades("blood")')
    def grades(self, tissue: str = "all") -> pd.DataFrame:
        """Each regulon's ``grade``, from A (best) to D, with the evidence for it.

        ``agreement`` is the correlation between what two halves of the compendia say of the TF, and
        ``literature_z`` how closely its published targets follow it. Of its ``targets``, some are
        ``supported`` by literature or binding; ``compendia`` is the median number that show an
        edge. Only a joined collection has grades: for any other the table is empty.
        """
        graded = t.regulon_grades.c
        view = VIEWS["grades"].where(
            graded.collection == self.collection, self._is_of(tissue, graded.tf_id)
        )
        grades = self._connection.frame(view).drop(columns="collection")
        return grades.sort_values(["grade", "tf"], ignore_index=True)

    @documented('ra.open_atlas().regulons("lung", tf="FOXJ1", species="mouse")')
    def regulons(
        self,
        tissue: str,
        *,
        tf: str | Iterable[str] | None = None,
        species: Species | None = None,
        ids: IdKind = "symbol",
        min_stability: float | None = None,
    ) -> pd.DataFrame:
        """A tissue's edges: ``source``, ``target``, ``weight``, then the evidence and the grade.

        Edges with an end that cannot be named in ``species`` or by ``ids`` are left out.
        """
        edges = self._edges(self._with_evidence(), tissue, min_stability)
        if tf is not None:
            present = edges["tf_id"].unique()
            wanted = as_list(tf)
            tf_ids = [self._gene_id(name, species) for name in wanted]
            for name, tf_id in zip(wanted, tf_ids, strict=True):
                if tf_id not in present:
                    known = sorted(self.gene_index.names(present))
                    raise unknown(f"regulon in {tissue} named", name, known)
            edges = edges[edges["tf_id"].isin(tf_ids)]
        return self._named(edges, species, ids)

    @documented('ra.open_atlas().regulators("SFTPC")')
    def regulators(
        self,
        gene: str,
        *,
        tissue: str = "all",
        species: Species | None = None,
        ids: IdKind = "symbol",
    ) -> pd.DataFrame:
        """The edges into a gene, with the ``tissues`` that each regulator is selected for.

        Parameters
        ----------
        gene
            A symbol, Ensembl id or Entrez id of either species.
        """
        gene_id = self._gene_id(gene, species)
        if gene_id == UNKNOWN:
            raise unknown("gene of this collection named", gene, self.universe())
        edges = self._edges(self._with_evidence().where(t.edges.c.target_id == gene_id), tissue)
        if edges.empty:
            note(f"{gene} has no regulator here{self._why_no_regulator(gene_id)}.")
        selected = self._connection.frame(self._rows(t.tissue_tfs).order_by(t.tissue_tfs.c.tissue))
        tissues = selected.groupby("tf_id")["tissue"].agg("; ".join).to_dict()
        edges = edges.assign(tissues=[tissues.get(tf_id, "") for tf_id in edges["tf_id"]])
        return self._named(edges, species, ids)

    @documented('ra.open_atlas().universe(species="mouse")')
    def universe(self, *, species: Species | None = None, ids: IdKind = "symbol") -> list[str]:
        """The genes that the collection's scores are computed over."""
        names = self._names(self._universe_ids, species, ids)
        return sorted(name for name in names if name is not None)

    @documented('ra.open_atlas().graph("liver", tf="HNF4A")')
    def graph(
        self,
        tissue: str,
        *,
        tf: str | Iterable[str] | None = None,
        species: Species | None = None,
        ids: IdKind = "symbol",
        min_stability: float | None = None,
    ) -> "nx.DiGraph":
        """``regulons`` as a directed networkx graph, with the evidence on its edges."""
        return to_graph(
            self.regulons(tissue, tf=tf, species=species, ids=ids, min_stability=min_stability)
        )

    @documented('ra.open_atlas().network("lung")')
    def network(self, tissue: str, *, min_stability: float | None = None) -> Network:
        """A tissue's regulons with the collection's universe, as scoring takes them."""
        if (tissue, min_stability) not in self._networks:
            network = self._network(self.find_tissue(tissue), min_stability)
            self._networks[tissue, min_stability] = network
        return self._networks[tissue, min_stability]

    @cached_property
    def _networks(self) -> dict[tuple[str, float | None], Network]:
        """Those that were asked for so far."""
        return {}

    def _network(self, tissue: str, min_stability: float | None) -> Network:
        weights = self._rows(t.edges).with_only_columns(
            *t.edges.c["tf_id", "target_id", "weight", "stability"]
        )
        edges = self._edges(weights, tissue, min_stability)
        tf_ids = edges["tf_id"].unique()
        tf_ids = tf_ids[np.argsort(self.gene_index.names(tf_ids))]
        gene_ids = np.union1d(self._universe_ids, edges["target_id"].unique())
        symbols = self.gene_index.names(gene_ids)
        return Network(
            sources=pd.Index(self.gene_index.names(tf_ids)),
            source_ids=tf_ids,
            genes=GeneMatch(pd.Index(symbols, dtype=object), self.species, gene_ids, symbols),
            has_universe=len(self._universe_ids) > 0,
            edge_source=pd.Index(tf_ids).get_indexer(edges["tf_id"]),
            edge_target=pd.Index(gene_ids).get_indexer(edges["target_id"]),
            edge_weight=edges["weight"].to_numpy(),
            identity=self.identity | {"tissue": tissue},
            lack_of_validation=self._lack_of_validation(tissue),
        )

    @cached_property
    def _universe_ids(self) -> IntArray:
        return self._connection.arrow(self._rows(t.universe)).column(0).to_numpy()

    def _why_no_regulator(self, gene_id: int) -> str:
        symbol = self.gene_index.names(np.array([gene_id]))[0]
        if gene_id not in self._universe_ids and symbol in self.transcription_factors(self.species):
            return ": this collection has no TFs as targets"
        return ""

    def _is_of(self, tissue: str, tf_id: ColumnElement[int]) -> ColumnElement[bool]:
        """The condition that a TF is one of a tissue's."""
        if (tissue := self.find_tissue(tissue)) == "all":
            return true()
        chosen = t.tissue_tfs.c
        own = chosen.collection == self.collection, chosen.tissue == tissue
        return tf_id.in_(select(chosen.tf_id).where(*own))

    def _with_evidence(self) -> Select[Any]:
        graded = self._rows(t.edges).add_columns(t.regulon_grades.c.grade)
        return graded.outerjoin_from(t.edges, t.regulon_grades, of_same_regulon(t.regulon_grades))

    def _edges(
        self, rows: Select[Any], tissue: str, min_stability: float | None = None
    ) -> pd.DataFrame:
        rows = rows.where(self._is_of(tissue, t.edges.c.tf_id))
        edges = self._connection.frame(rows.order_by(t.edges.c.tf_id, t.edges.c.target_id))
        if min_stability is None:
            return edges
        if not 0 <= min_stability <= 1:
            raise InputError(f"The minimum stability is a share from 0 to 1, not {min_stability}.")
        if edges["stability"].isna().any():
            raise InputError(
                f"The collection {self.collection} has no edge stability to filter on."
            )
        return edges[edges["stability"] >= min_stability]

    def _gene_id(self, name: str, species: Species | None) -> int:
        """The collection's gene for one name of either species."""
        found = self.gene_index.find(str(name), species or self.species)
        return int(self.gene_index.in_species(np.array([found]), self.species)[0])

    def _names(
        self, gene_ids: IntArray, species: Species | None, ids: IdKind
    ) -> NDArray[np.object_]:
        check_choice("species", species or self.species, SPECIES)
        check_choice("kind of id", ids, get_args(IdKind))
        in_species = self.gene_index.in_species(gene_ids, species or self.species)
        return self.gene_index.names(in_species, ids)

    def _named(self, edges: pd.DataFrame, species: Species | None, ids: IdKind) -> pd.DataFrame:
        named = edges.rename(columns={"tf_id": "source", "target_id": "target"})
        for end in ("source", "target"):
            named[end] = self._names(named[end].to_numpy(), species, ids)
        named = named.dropna(subset=["source", "target"])
        if len(named) < len(edges):
            note(
                f"Left out {len(edges) - len(named):,} of {len(edges):,} edges: one of their genes "
                f"has no {species or self.species} {ids}."
            )
        return named.sort_values(["source", "target"], ignore_index=True)
