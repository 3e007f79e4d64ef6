"""What the views of TFs and cell types draw on: a few cells, means per group, and the network."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regatlas.activity.activities import activity_moments
from regatlas.activity.score import scored_network
from regatlas.atlas import Atlas, Network, open_atlas
from regatlas.errors import InputError
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.pipeline.report.conditions import Conditions, conditions
from regatlas.pipeline.report.findings import Findings
from regatlas.pl.maps import coordinates, given_basis
from regatlas.pl.results import matrix
from regatlas.results.activity import SCORE, is_scored
from regatlas.results.quality import kept_cells
from regatlas.stats import Moments

MOST_CELLS = 3000  # They fill a map, and take about 2 MB with every TF of the atlas.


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

    @cached_property
    def own_genes(self) -> IntArray:
        """The column of the data that has each TF's mRNA, or -1."""
        assert self.data is not None
        return self.data.whole_positions(self.tfs["gene"])

    @cached_property
    def network(self) -> Network | None:
        """None also if the cells were scored with another atlas."""
        with suppress(InputError):
            return scored_network(self.findings.cells, self.atlas)
        return None

    @property
    def _grades(self) -> Any:
        network = self.network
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
