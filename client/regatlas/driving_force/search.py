"""Each cluster's candidate TFs and targets, and the network among them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from regatlas.arguments import as_list, check_choice, check_counts, check_cutoffs
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.driving_force.methods.dependence import MIN_CELLS, Dependence, conditional_dependence
from regatlas.errors import InputError, counted, examples
from regatlas.genes import Species
from regatlas.matrix.filtered import FilteredMatrix, filtered, ribosomal_mask
from regatlas.matrix.groups import Groups, comparable_groups
from regatlas.matrix.methods.normalisation import zscores
from regatlas.matrix.methods.sampling import draw_per_unit
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.cell_labels import label
from regatlas.results.driving_force import DRIVERS
from regatlas.results.records import ResultType
from regatlas.signature_genes.methods.metrics import COMMON_SHARE
from regatlas.stats import ClusterTests

Over = Literal["all", "cluster"]
Targets: TypeAlias = Iterable[str] | pd.DataFrame

# With thousands of cells nearly every pair passes a p-value cutoff. These keep a network readable.
DEFAULT_BOUNDS = {"max_tfs": 100, "max_targets": 300, "tfs_per_target": 3}
MIN_CLUSTER_CELLS = 10  # Correlations over fewer cells are mostly noise.
MAX_CELLS_PER_SIDE = 5000  # Bounds the dense z-scores; correlations are steady by then.
MAX_DENSE_VALUES = 10**8  # 800 MB of z-scores.
CELLS_TO_EXPECT_MARKERS = 20  # With fewer, a lack of markers may be a lack of power.
MARKER_FDR = 0.05  # The usual level.
INDISTINCT_FDR = 0.25  # A small real type may miss the usual level; random groups miss this too.
UNMARKED = f"no gene is higher in it than in the other cells at an FDR of {MARKER_FDR}"


class NoNetworkError(InputError):
    """One cluster gives no network. The others may."""


@dataclass(frozen=True)
class NetworkOptions:
    """What decides a network; see ``ra.drivers``."""

    clusters: str | None = None
    tfs: Iterable[str] | None = None
    targets: Targets | None = None
    over: Over | None = None
    tf_p: float = 0.05
    target_p: float = 0.01
    edge_p: float = 0.05
    max_tfs: int | None = None
    max_targets: int | None = None
    tfs_per_target: int | None = None
    paper: bool | None = None
    layer: str | None = None
    scale: ScaleOption = "auto"
    species: Species | None = None

    def __post_init__(self) -> None:
        check_choice("value of over", self.over or "all", get_args(Over))
        check_cutoffs(tf_p=self.tf_p, target_p=self.target_p, edge_p=self.edge_p)
        check_counts(**{name: (getattr(self, name), 1) for name in DEFAULT_BOUNDS})
        for name in ("tfs", "targets"):  # As lists, they can be read twice and recorded.
            genes = getattr(self, name)
            if genes is not None and not (name == "targets" and isinstance(genes, pd.DataFrame)):
                object.__setattr__(self, name, [str(gene) for gene in as_list(genes)])


@dataclass(eq=False)
class NetworkSearch:
    """Genes are positions among the kept genes, and clusters positions in ``groups.names``."""

    data: FilteredMatrix
    groups: Groups
    options: NetworkOptions
    _read_ahead: dict[int, FloatArray] = field(default_factory=dict, repr=False)

    @cached_property
    def tests(self) -> ClusterTests:
        return self.data.tests(self.groups.codes)

    @cached_property
    def names(self) -> pd.Index:
        """Current symbols, as scores and regulons have them; for the paper, the names as given."""
        names = self.data.genes if self.data.paper else self.data.symbols
        return make_index_unique(names.astype(object))

    def bound(self, name: str) -> int | None:
        """One of ``DEFAULT_BOUNDS``, of which the paper has none."""
        return getattr(self.options, name) or (None if self.data.paper else DEFAULT_BOUNDS[name])

    def cluster_named(self, name: object) -> int:
        check_choice(f"cluster in {self.groups.column!r} named", label(name), self.groups.names)
        return self.groups.names.index(label(name))

    def parameters(self) -> dict[str, Any]:
        """For a result's record."""
        return {
            "clusters": self.groups.column,
            "options": vars(self.options),
            "over": self._over,
            **{name: self.bound(name) for name in DEFAULT_BOUNDS},
            "atlas": open_atlas(self.data.db).identity,
            **self.data.summary(),
        }

    def check(self, cluster: int) -> None:
        """Refuse a cluster that is too small, or that no gene sets apart though it is not."""
        inside, outside = map(len, self._sides(cluster))
        least = MIN_CELLS if self.data.paper else MIN_CLUSTER_CELLS
        if inside < least or outside < 2:
            raise NoNetworkError(
                f"it has {inside:,} cells and the rest {outside:,}, where {least} and 2 are needed"
            )
        if self.data.paper or self.has_markers(cluster):
            return
        if self.is_indistinct(cluster):
            raise NoNetworkError(UNMARKED)
        warn(f"Read the network of {self.groups.names[cluster]!r} with care: {UNMARKED}.")

    def has_markers(self, cluster: int, fdr: float = MARKER_FDR) -> bool:
        return bool((self.tests.padj[cluster] < fdr).any())

    def is_indistinct(self, cluster: int) -> bool:
        """Whether no gene sets the cluster apart, though it has the cells to show one."""
        fewest = min(map(len, self._sides(cluster)))
        return fewest >= CELLS_TO_EXPECT_MARKERS and not self.has_markers(cluster, INDISTINCT_FDR)

    def tfs(self, cluster: int) -> IntArray:
        """Listed TFs that are raised in the cluster or, for the paper, common in it."""
        wanted = self.tests.pvalue[cluster] < self.options.tf_p
        if self.data.paper:
            wanted |= self._common[cluster]
        return self._best(cluster, wanted & self.listed & self._eligible, self.bound("max_tfs"))

    def raised(self, cluster: int) -> BoolArray:
        return (self.tests.pvalue[cluster] < self.options.target_p) & self._eligible

    def targets(self, cluster: int) -> IntArray:
        """The user's targets, or the genes most clearly raised in the cluster."""
        if self.options.targets is None:
            return self._best(cluster, self.raised(cluster), self.bound("max_targets"))
        return self._best(cluster, self._given_targets[cluster], self.options.max_targets)

    def dependence(self, cluster: int, tfs: IntArray, targets: IntArray) -> Dependence:
        """Edge scores, on z-scores taken within each sample."""
        if len(tfs) < 2 or not len(targets):
            raise NoNetworkError(
                f"it has {counted(len(tfs), 'candidate TF')} and "
                f"{counted(len(targets), 'candidate target')}, where 2 and 1 are needed"
            )
        data, genes, cells = self.data, np.union1d(tfs, targets), self._cells(cluster)
        if len(cells) * len(genes) > MAX_DENSE_VALUES:
            raise NoNetworkError(
                f"{len(cells):,} cells × {len(genes):,} candidates are over the limit of "
                f"{MAX_DENSE_VALUES:,} values; lower --max-targets (max_targets=)"
            )
        if data.paper or data.expression.matrix.in_memory:
            z = data.zscores(genes, cells)
        else:
            z = zscores(self._from_file(cluster), data.samples[cells])
        codes = self.groups.codes[cells]
        z = z[codes == cluster if self._over == "cluster" else codes >= 0]
        columns = np.searchsorted(genes, tfs), np.searchsorted(genes, targets)
        return conditional_dependence(z, *columns, data.threads)

    def _from_file(self, cluster: int) -> FloatArray:
        """Its cells × its candidates, on the log scale. One pass reads the next clusters' too."""
        if cluster not in self._read_ahead:
            data, n_values = self.data, 0
            wanted: dict[int, tuple[IntArray, IntArray]] = {}
            for each in range(cluster, len(self.groups.names)):
                cells, genes = self._cells(each), np.union1d(self.tfs(each), self.targets(each))
                n_values += len(cells) * len(genes)
                if wanted and n_values > MAX_DENSE_VALUES:
                    break
                wanted[each] = data.rows[cells], data.columns[genes]
            parts = data.expression.log_values.dense_parts(list(wanted.values()))
            self._read_ahead = dict(zip(wanted, parts, strict=True))
        return self._read_ahead.pop(cluster)

    @property
    def _over(self) -> Over:
        return self.options.over or ("cluster" if self.data.paper else "all")

    def _sides(self, cluster: int) -> tuple[IntArray, IntArray]:
        codes = self.groups.codes
        return np.flatnonzero(codes == cluster), np.flatnonzero((codes != cluster) & (codes >= 0))

    def _cells(self, cluster: int) -> IntArray:
        """All cells for the paper; else a bounded, repeatable draw from inside and from outside."""
        if self.data.paper:
            return np.arange(len(self.data.cells))
        side = np.where(self.groups.codes < 0, -1, self.groups.codes != cluster)
        return draw_per_unit(side, MAX_CELLS_PER_SIDE, np.random.default_rng(0))

    def _best(self, cluster: int, wanted: BoolArray, most: int | None) -> IntArray:
        genes = np.flatnonzero(wanted)
        return np.sort(genes[np.argsort(self.tests.log_p[cluster, genes], kind="stable")[:most]])

    def _mask(self, names: Iterable[str]) -> BoolArray:
        return np.isin(np.arange(len(self.names)), self.data.positions(names))

    @cached_property
    def _given_targets(self) -> BoolArray:
        """Clusters x genes, from a list for all clusters or a table of ``cluster`` and ``gene``."""
        given: Any = self.options.targets
        if isinstance(given, pd.DataFrame):
            for column in ("cluster", "gene"):
                check_choice("column of the targets named", column, given.columns)
            cluster, genes = given["cluster"].astype(object).map(label), given["gene"]
            if not cluster.isin(self.groups.names).any():
                raise InputError(
                    f"The targets are for {examples(cluster.unique())}, but the clusters are "
                    f"{examples(self.groups.names)}. Use the same names."
                )
            masks = [self._mask(genes[cluster == name]) for name in self.groups.names]
        else:
            genes, masks = given, [self._mask(given)] * len(self.groups.names)
        if absent := sorted(set(pd.Index(genes)[self.data.positions(genes) < 0].map(str))):
            note(f"{len(absent):,} targets are not among the kept genes: {examples(absent)}.")
        return np.array(masks)

    @cached_property
    def _eligible(self) -> BoolArray:
        return self.data.selected if self.data.paper else ~ribosomal_mask(self.data)

    @cached_property
    def _common(self) -> BoolArray:
        """Above the expression level in over 80% of a cluster's cells: both strictly, as in R."""
        data, codes = self.data, self.data.whole_codes(self.groups.codes)
        above = data.expression.linear_matrix.above(codes, data.thresholds.expressed)
        return above.fraction[:, data.columns] > COMMON_SHARE

    @cached_property
    def listed(self) -> BoolArray:
        """Which kept genes are TFs."""
        genes, names = self.data.expression.genes, self.options.tfs
        if names is None:
            genes.require_supported_species()
            names = open_atlas(self.data.db).transcription_factors(genes.species)
        listed = self._mask(names)
        if listed.sum() < 2:
            raise InputError(
                f"Only {listed.sum()} of the listed TFs ({examples(names)}) are among the "
                f"{len(listed):,} kept genes ({examples(self.data.genes)}), and a network needs 2. "
                "Check the species, or list the TFs with --tfs (tfs= in Python)."
            )
        return listed


def continued_search(
    cells: AnnData, changes: dict[str, Any], db: Database, threads: int | None
) -> NetworkSearch:
    """With the options of the last ``ra.drivers`` on these cells, if any, and these changes."""
    for name in changes:
        check_choice("option", name, [each.name for each in fields(NetworkOptions)])
    last = DRIVERS.parameters(cells).get("options", {})
    options = NetworkOptions(**last | {"scale": "auto"} | changes)  # A scale is inherited below.
    return search(cells, options, db, threads, continues=DRIVERS)


def search(
    cells: AnnData,
    options: NetworkOptions,
    db: Database,
    threads: int | None,
    continues: ResultType | None = None,
) -> NetworkSearch:
    data = filtered(
        cells,
        layer=options.layer,
        scale=options.scale,
        species=options.species,
        paper=options.paper,
        db=db,
        threads=threads,
        continues=continues,
    )
    return NetworkSearch(data, comparable_groups(data, options.clusters), options)
