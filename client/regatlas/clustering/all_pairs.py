"""SINCERA's clustering methods, which compare all pairs of cells."""

from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from regatlas.arguments import check_choice
from regatlas.clustering.methods import hierarchical
from regatlas.clustering.methods.consensus import consensus_clusters
from regatlas.clustering.methods.hierarchical import Distance, Linkage
from regatlas.clustering.methods.tight import tight_clusters
from regatlas.clustering.space import ClusterSpace
from regatlas.errors import InputError
from regatlas.matrix.filtered import MOST_DENSE_VALUES, Cells
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray, IntArray

PAPER_TIGHT_STARTS = 25, 5  # The numbers of centres that its search begins and ends with.


class SizeLimit(NamedTuple):
    """The cells that a method can take within a few minutes and gigabytes."""

    name: str
    most_cells: int
    bytes_per_pair: int
    remedy: str = "Use the default clustering (--method populations), or a subset of the cells."


HIERARCHICAL = SizeLimit("Hierarchical clustering", 20_000, 8)
CONSENSUS = SizeLimit("Consensus clustering", 5_000, 16)
TIGHT = SizeLimit("Tight clustering", 5_000, 4)
GAP = SizeLimit("The gap statistic", 5_000, 12, "Lower max_cells.")


class AllPairs:
    """The paper's tree joins genes' z-scores by average correlation; the default is Ward's."""

    def __init__(
        self, space: ClusterSpace, distance: Distance | None, linkage: Linkage | None
    ) -> None:
        self.space, self.data = space, space.data
        self.distance: Distance = distance or ("pearson" if self.data.paper else "euclidean")
        self.linkage: Linkage = linkage or ("average" if self.data.paper else "ward")
        self.is_of_genes = self.data.paper and space.embedding is None
        check_choice("distance", self.distance, get_args(Distance))
        check_choice("linkage", self.linkage, get_args(Linkage))

    def values(self, limit: SizeLimit, cells: Cells = slice(None)) -> FloatArray:
        """The rows of these kept cells; refused past the method's limit."""
        data, n_cells = self.data, len(self.data.cells[cells])
        if n_cells > limit.most_cells:
            raise InputError(
                f"{limit.name} compares all pairs of cells and is limited to {limit.most_cells:,} "
                f"cells; there are {n_cells:,}. {limit.remedy}"
            )
        if self.is_of_genes and n_cells * len(data.candidates) > MOST_DENSE_VALUES:
            raise InputError(
                f"The paper's z-scores of {n_cells:,} cells × {len(data.candidates):,} genes "
                f"exceed the limit of {MOST_DENSE_VALUES:,} values. {limit.remedy}"
            )
        size = max(1, n_cells**2 * limit.bytes_per_pair // 10**6)
        note(f"{limit.name} compares all {n_cells:,} × {n_cells:,} cells, in about {size:,} MB.")
        if self.is_of_genes:
            return data.zscores(data.candidates, cells)
        return self.space.above_noise(data.rows[cells]).astype(np.float64)

    def tree(self, values: FloatArray) -> FloatArray:
        """The paper centres each cell's z-scores first."""
        if self.is_of_genes:
            values = values - values.mean(axis=1, keepdims=True)
        return hierarchical.cell_tree(values, self.distance, self.linkage)

    def by_tree(
        self, k: int | None, height: float | None, singletons: int | None
    ) -> tuple[IntArray, dict[str, pd.DataFrame]]:
        """The hierarchical clusters, and the tree as tables."""
        tree = self.tree(self.values(HIERARCHICAL))
        tables = {
            "tree": pd.DataFrame(tree, columns=["left", "right", "height", "size"]),
            "leaves": pd.DataFrame({"cell": self.data.cells}),
        }
        if k is None and height is not None:
            k = hierarchical.clusters_at_height(tree, height)
        if k is None and (self.data.paper or singletons is not None):
            k = hierarchical.clusters_before_singletons(tree, singletons or 0)
        if k is not None:
            return hierarchical.cut(tree, k), tables
        return self.space.merged(hierarchical.cut(tree, round(len(self.data.cells) ** 0.5))), tables

    def by_consensus(self, k: int | None) -> IntArray:
        return consensus_clusters(self.values(CONSENSUS), self.tree, k, self.space.seed)

    def by_tightness(self, k: int | None) -> IntArray:
        values = self.values(TIGHT)
        if self.is_of_genes:
            values = hierarchical.standardised(values)
        if self.data.paper:
            return tight_clusters(values, k or 1, *PAPER_TIGHT_STARTS, self.space.seed)
        k = k or int(self.space.populations().max()) + 1
        return tight_clusters(values, k, k, 2, self.space.seed)
