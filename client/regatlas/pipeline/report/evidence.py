"""What the views of TFs and cell types draw on: a few cells, means per group, and target genes."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.activity.activities import activity_moments, activity_of
from regatlas.activity.score import scored_network
from regatlas.activity.scoring.alignment import align
from regatlas.atlas import Atlas, Network, open_atlas
from regatlas.errors import InputError
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.pipeline.report.conditions import Conditions, conditions
from regatlas.pipeline.report.findings import Findings
from regatlas.pipeline.report.packing import packed_integers, packed_rows
from regatlas.pl.maps import coordinates, given_basis
from regatlas.pl.results import matrix
from regatlas.results.activity import SCORE, is_scored
from regatlas.results.quality import kept_cells
from regatlas.stats import Moments

MOST_CELLS = 3000  # They fill a map, and take about 2 MB with every TF of the atlas.
SHADES = 7  # On either side of zero. The eye tells no more apart among dots.
FINE_STEPS = 1000  # For numbers that are printed.
BRIGHTEST = 0.995  # The quantile of the cells at which a map's colours end.


class CellMap(NamedTuple):
    rows: IntArray
    places: FloatArray
    name: str


@dataclass(eq=False)
class Evidence:
    """A part is None if the cells lack what it needs."""

    findings: Findings
    atlas: Atlas

    @cached_property
    def tfs(self) -> pd.DataFrame:
        """The network's TFs, then any other drivers. Rows of all arrays follow this order."""
        columns = ["tf", "gene", "targets", "matched", "scored"]
        record, drivers = SCORE.find(self.findings.cells), self.findings.drivers
        table = pd.DataFrame(columns=columns) if record is None else record["coverage"][columns]
        table = table.astype({"tf": str}).assign(grade=self._grades)
        if drivers is not None:
            others = drivers[~drivers["tf"].isin([*table["tf"], *table["gene"]])]
            others = others.drop_duplicates("tf").filter(["tf", "grade"]).assign(scored=False)
            table = pd.concat([table, others], ignore_index=True) if len(table) else others
        table = table.reindex(columns=[*columns, "grade"]).reset_index(drop=True)
        gene = table["gene"].astype(object)
        table["gene"] = gene.where(gene.notna() & (gene != ""), table["tf"])
        return table.astype({"targets": float, "matched": float, "scored": bool})

    @cached_property
    def cell_map(self) -> CellMap | None:
        """A draw in which small clusters are whole. Unclustered cells get no map of their own."""
        cells, codes = self.findings.cells, self.findings.codes
        if self.findings.column is None and given_basis(cells) is None:
            return None
        try:
            places, name = coordinates(cells, None)
        except InputError:
            return None
        placed = np.flatnonzero(kept_cells(cells) & np.isfinite(places).all(axis=1))
        rows = placed[draw_cells(codes[placed] + 1, MOST_CELLS, np.random.default_rng(0))]
        return CellMap(rows, places[rows].astype(float), name) if len(rows) else None

    @cached_property
    def data(self) -> FilteredMatrix | None:
        with suppress(InputError):
            return matrix(self.findings.cells, self.atlas)
        return None

    @cached_property
    def cluster_genes(self) -> Moments | None:
        """Clusters × all genes."""
        if self.data is None or self.findings.sizes.empty:
            return None
        return self.data.expression.log_values.moments(self.findings.codes)

    @cached_property
    def conditions(self) -> Conditions | None:
        return conditions(self.findings) if is_scored(self.findings.cells) else None

    @cached_property
    def condition_activity(self) -> pd.DataFrame | None:
        """The units of ``conditions`` × ``tfs``."""
        if self.conditions is None:
            return None
        sums, tfs = activity_moments(self.findings.cells, self.conditions.codes)
        means = np.where(sums.size > 0, sums.mean, np.nan)
        return pd.DataFrame(means, columns=tfs.astype(str)).reindex(columns=self.tfs["tf"])

    def of_own_genes(self, values: FloatArray) -> FloatArray:
        """Groups × all genes as ``tfs`` × groups; NaN where the data lacks a TF's gene."""
        return np.where(self._own_genes >= 0, values[:, self._own_genes], np.nan).T

    def packed(self) -> dict[str, Any]:
        parts = {
            "map": self._packed_map(),
            "conditions": self._packed_conditions(),
            "targets": self._packed_targets(),
        }
        if (genes := self.cluster_genes) is not None:
            parts["clusters"] = {
                "mrna": packed_rows(self.of_own_genes(genes.mean), FINE_STEPS),
                "detected": packed_rows(self.of_own_genes(genes.fraction), FINE_STEPS),
            }
        return parts

    def _packed_map(self) -> dict[str, Any] | None:
        if self.cell_map is None:
            return None
        cells, (rows, places, name) = self.findings.cells, self.cell_map
        packed = {
            "name": name,
            "places": packed_rows((places - places.mean(axis=0)).T, FINE_STEPS),
            "clusters": packed_integers(self.findings.codes[rows]),
        }
        if is_scored(cells):
            scores = activity_of(cells, rows, dtype=np.float32).rename(columns=str)
            values = np.ascontiguousarray(scores.T.reindex(self.tfs["tf"]))
            packed["activity"] = packed_rows(values, SHADES, _brightest(values))
        if self.data is not None and len(self.tfs):
            values = self.data.expression.log_values.dense(rows, self._own_genes.clip(0))
            values = np.ascontiguousarray(values.T, np.float32)
            values[self._own_genes < 0] = np.nan
            packed["mrna"] = packed_rows(values, SHADES, _brightest(values))
        return packed

    def _packed_conditions(self) -> dict[str, Any] | None:
        if self.conditions is None or self.condition_activity is None:
            return None
        packed = {
            "column": self.conditions.column,
            "levels": self.conditions.levels,
            "units": self.conditions.units.to_dict("records"),
            "activity": packed_rows(self.condition_activity.to_numpy().T, FINE_STEPS),
        }
        if self.data is not None:
            sums = self.data.expression.log_values.moments(self.conditions.codes)
            packed["mrna"] = packed_rows(self.of_own_genes(sums.mean), FINE_STEPS)
        return packed

    def _packed_targets(self) -> dict[str, Any] | None:
        """The network's weights, and each gene's change of z-score in each cluster and contrast.

        A TF's change of activity is in proportion to the sum of their products.
        """
        if self._network is None or self.data is None:
            return None
        genes, least = self.data.expression.genes, self.findings.parameters["score"]["min_coverage"]
        try:
            aligned = align(self._network, genes, genes.is_first, self.atlas.gene_index, least)
        except InputError:
            return None
        place = aligned.tfs.astype(str).get_indexer(self.tfs["tf"])
        no_targets = sparse.csr_matrix((1, len(aligned.universe)))
        weights = sparse.vstack([aligned.weights, no_targets], "csr")[place]
        used = np.unique(weights.indices)
        weights, symbols = weights[:, used], np.asarray(genes.symbols)[aligned.universe[used]]
        packed: dict[str, Any] = {
            "genes": symbols.tolist(),
            "starts": packed_integers(weights.indptr),
            "columns": packed_integers(weights.indices),
            "weights": packed_rows(weights.data[None], FINE_STEPS),
        }
        if self.cluster_genes is not None and len(self.findings.sizes) > 1:
            changes = _z_changes(self.cluster_genes.of_genes(aligned.universe))
            packed["clusters"] = packed_rows(changes[:, used], FINE_STEPS)
        if (effects := self.findings.gene_effects) is not None:
            changes = effects.drop_duplicates("gene").set_index("gene").reindex(symbols).to_numpy()
            packed["contrasts"] = packed_rows(changes.T, FINE_STEPS)
        return packed

    @cached_property
    def _own_genes(self) -> IntArray:
        assert self.data is not None
        return self.data.whole_positions(self.tfs["gene"])

    @cached_property
    def _network(self) -> Network | None:
        """None also if the cells were scored with another atlas."""
        with suppress(InputError):
            return scored_network(self.findings.cells, self.atlas)
        return None

    @property
    def _grades(self) -> Any:
        network = self._network
        if network is None or "collection" not in network.identity:
            return ""
        graded = open_atlas(self.atlas.path, collection=network.identity["collection"]).grades()
        names = self.atlas.gene_index.names(network.source_ids)
        return graded.set_index("tf")["grade"].reindex(names).to_numpy(object)


def overall_spread(sums: Moments) -> tuple[FloatArray, FloatArray]:
    """Each column's mean and standard deviation over the cells of all groups; inf if constant."""
    parts = (sums.size, sums.detected, sums.total, sums.squares)
    size, detected, total, squares = (each.sum(axis=0, keepdims=True) for each in parts)
    whole = Moments(size, detected, total, squares, sums.base)
    return whole.mean, np.where(whole.variance > 0, np.sqrt(whole.variance), np.inf)


def _brightest(values: FloatArray) -> FloatArray:
    """Of each row's absolute values; for a gene of very few cells, their highest."""
    rising = np.sort(np.fmax(np.abs(values), 0), axis=1)
    usual = rising[:, int(BRIGHTEST * values.shape[1])]
    return np.where(usual > 0, usual, rising[:, -1])


def _z_changes(genes: Moments) -> FloatArray:
    """Inside less outside each cluster, centred over the genes as a cell's score is."""
    changes = (genes.mean - genes.rest.mean) / overall_spread(genes)[1]
    return changes - changes.mean(axis=1, keepdims=True)
