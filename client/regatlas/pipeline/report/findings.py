"""The recorded results that still describe the cells, and what stands out in them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.activity.activities import activity_moments
from regatlas.activity.presence import ABSENT, PRESENT, presence
from regatlas.arguments import as_list
from regatlas.cell_types.annotate import CLOSE_CALL
from regatlas.clustering.batches import makeup
from regatlas.comparison.question import Question
from regatlas.driving_force.methods.regulon_activity import raised_activity
from regatlas.errors import InputError
from regatlas.numeric.arrays import BoolArray
from regatlas.results.activity import SCORE, is_scored
from regatlas.results.cell_labels import MOST_LEVELS, labels
from regatlas.results.cell_types import ANNOTATE
from regatlas.results.clustering import CLUSTER
from regatlas.results.comparison import COMPARE, COMPARE_GENES
from regatlas.results.driving_force import DRIVERS
from regatlas.results.pipeline import READ, RUN
from regatlas.results.quality import PREPROCESS, kept_cells
from regatlas.results.records import RECORDS_KEY, ResultType
from regatlas.results.signature_genes import SIGNATURES
from regatlas.stats import Moments

NAMES_SHOWN = 6  # What fits on a line of the summary.
# Stray reads can raise a silent regulon over the other cells. Its t against the atlas's median
# cell type then stays under this.
LEAST_BODY_ACTIVITY = 3
_STEPS = (READ, PREPROCESS, SCORE, CLUSTER, ANNOTATE, SIGNATURES, DRIVERS, COMPARE, COMPARE_GENES)
_EVIDENCE = ["score", "markers", "runner_up", "runner_up_score", "runner_up_markers"]
_CERTAINTY = ["subtype", "confidence", "subtype_confidence", "mixed_with"]


class Findings:
    """A table is None if its step was not run, or was run on other cells or clusters."""

    def __init__(self, cells: AnnData, clusters: str | None = None) -> None:
        self.cells = cells
        named = [
            step.parameters(cells).get("clusters") for step in (ANNOTATE, SIGNATURES, DRIVERS, RUN)
        ]
        named.append(CLUSTER.parameters(cells).get("column"))
        self.column = clusters or next((name for name in named if name in cells.obs), None)
        self.labels = self._kept_labels()
        self.sizes = self.labels.value_counts(sort=False).rename(index=str)
        self.codes = self.labels.cat.codes.to_numpy(np.int64)
        self.outdated: list[str] = []
        self.types = self._of_clusters(ANNOTATE, "clusters")
        self.signatures = self._of_clusters(SIGNATURES, "genes")
        self.drivers = self._of_clusters(DRIVERS, "tfs")
        compared = self._current(COMPARE)
        self.comparison, self.comparison_by_type = compared.get("table"), compared.get("by_type")
        self.programmes, self.mix = compared.get("programmes"), compared.get("mix")
        self.gene_effects = compared.get("gene_effects")
        self.question = Question(**COMPARE.parameters(cells)["question"]) if compared else None
        self.differential_genes = self._current(COMPARE_GENES).get("table")
        clustered = CLUSTER.find(cells)
        self.is_clustered = clustered is not None and clustered.parameters["column"] == self.column
        self.makeup = clustered.tables.get("makeup") if clustered and self.is_clustered else None

    @cached_property
    def parameters(self) -> dict[str, dict[str, Any]]:
        """Of each step that is reported."""
        left_out = [*self.outdated, *([] if self.is_clustered else [CLUSTER.step])]
        found = {each.step: each.parameters(self.cells) for each in _STEPS}
        return {step: used for step, used in found.items() if used and step not in left_out}

    @property
    def versions(self) -> list[str]:
        """Of regatlas, which made the results that are reported. Reading a file makes none."""
        records = self.cells.uns.get(RECORDS_KEY, {})
        return sorted({records[step]["version"] for step in self.parameters if step != READ.step})

    @property
    def is_mapped_to_mouse(self) -> bool:
        scored = self.parameters.get("score", {})
        return "tissue" in scored and "mapped to mouse" in scored["matching"]

    @property
    def sample_column(self) -> str | None:
        named = [self.parameters.get(step, {}).get("sample") for step in ("cluster", "preprocess")]
        return next(filter(None, [self.question.sample if self.question else None, *named]), None)

    @cached_property
    def origins(self) -> pd.DataFrame | None:
        """As ``makeup``, for the user's own clusters too, and for any condition with levels."""
        names = as_list(self.question.by if self.question else None) + as_list(self.sample_column)
        names += as_list(self.parameters.get("cluster", {}).get("batch"))
        columns = {
            name: labels(self.cells, name).array
            for name in names
            if name in self.cells.obs
            and name != self.column
            and self.cells.obs[name].dtype.kind != "f"
            and self.cells.obs[name].nunique() <= MOST_LEVELS
        }
        if self.question and self.question.by in columns:  # Stages go in their order.
            levels = columns[self.question.by]
            order = pd.Index([*self.question.order, *levels.categories]).unique()
            columns[self.question.by] = levels.set_categories(order).remove_unused_categories()
        return makeup(self.labels.array, columns) if columns and len(self.sizes) else None

    @cached_property
    def activity_sums(self) -> tuple[Moments, pd.Index]:
        """Clusters × scored TFs, and those TFs."""
        sums, tfs = activity_moments(self.cells, self.codes)
        return sums, tfs.astype(str)

    @cached_property
    def activity(self) -> pd.DataFrame | None:
        """Per cluster and TF: the mean ``activity`` inside less outside, the ``presence`` of the
        TF's mRNA, and the ``call``.

        That is "raised", "faint", "not raised" or "absent". Absent TFs come last, with no ``rank``.
        """
        if not is_scored(self.cells) or len(self.sizes) < 2 or self.sizes.max() < 2:
            return None
        sums, tfs = self.activity_sums
        difference, raised = raised_activity(sums)
        found = presence(self.cells, self.codes, tfs).to_numpy()
        absent, faint = found == ABSENT, self._is_faint(tfs)
        call = np.select([absent, ~raised, faint], [ABSENT, "not raised", "faint"], "raised")
        rows, order = np.arange(len(call))[:, None], np.lexsort((-difference, absent))
        columns = {
            "cluster": np.repeat(self.sizes.index.to_numpy(object), len(tfs)),
            "tf": tfs[order.ravel()],
            "rank": np.where(absent[rows, order], np.nan, np.arange(len(tfs)) + 1).ravel(),
            "activity": difference[rows, order].ravel(),
            "presence": found[rows, order].ravel(),
            "call": call[rows, order].ravel(),
        }
        return pd.DataFrame(columns).dropna(subset="activity")

    @cached_property
    def raised(self) -> pd.DataFrame | None:
        """The rows of ``activity`` with that call, ranked anew in each cluster.

        TFs whose mRNA is present come first: the others may only share their targets.
        """
        if self.activity is None:
            return None
        rows = self.activity[self.activity["call"] == "raised"]
        places = self.sizes.index.get_indexer(rows["cluster"])
        rows = rows.iloc[np.lexsort((rows["presence"] != PRESENT, places))]
        return rows.assign(rank=rows.groupby("cluster").cumcount() + 1)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per cluster."""
        names = pd.Index(self.sizes.index.tolist(), object, name="cluster")
        if self.types is None:
            types = pd.DataFrame("", names, ["cell_type", *_EVIDENCE, *_CERTAINTY])
            types = types.assign(score=np.nan, runner_up_score=np.nan)
        else:
            types = self.types.set_index("cluster").reindex(names)
        listed = {
            "active_tfs": _first(self.raised, "tf", names),
            "drivers": _first(self.drivers, "tf", names),
            "signature": _first(self.signatures, "symbol", names),
        }
        table = types[["cell_type"]].assign(n_cells=self.sizes.to_numpy(), **listed)
        table = table.join(types[_EVIDENCE])
        table["close_call"] = (table["markers"] != "") & (
            table["runner_up_score"] >= CLOSE_CALL * table["score"]
        )
        table["no_network"] = [self._without_network.get(name, "") for name in names]
        return table.join(types.reindex(columns=_CERTAINTY, fill_value="")).reset_index()

    @cached_property
    def _without_network(self) -> dict[str, str]:
        """The clusters that gave no network of drivers, each with the reason."""
        if self.drivers is None:
            return {}
        outcomes = DRIVERS.read(self.cells)["clusters"]
        problems = outcomes.set_index("cluster")["problem"]
        return problems[problems != ""].to_dict()

    @property
    def assignments(self) -> pd.DataFrame:
        """One row per cell. Those that failed the quality checks have no cluster."""
        types = self.summary[["cell_type", "subtype"]].reindex(self.labels.cat.codes)
        columns = {"cell": self.cells.obs_names, "cluster": self.labels.array}
        return pd.DataFrame(columns).join(types.reset_index(drop=True))

    def _is_faint(self, tfs: pd.Index) -> BoolArray:
        """Clusters × TFs: where ``drivers`` found an atlas's regulon at the body's usual level."""
        if self.drivers is None or "body_activity" not in self.drivers:
            return np.zeros((len(self.sizes), len(tfs)), bool)
        graded = self.drivers[self.drivers["grade"] != ""].drop_duplicates(["cluster", "tf"])
        levels = graded.pivot(index="cluster", columns="tf", values="body_activity")
        return levels.reindex(self.sizes.index, columns=tfs).to_numpy(float) < LEAST_BODY_ACTIVITY

    def _kept_labels(self) -> pd.Series:
        cells = self.cells
        if self.column is None:
            if not is_scored(cells):
                raise InputError("The cells have no results to report. Run ra.run or its steps.")
            return pd.Series(pd.Categorical([None] * cells.n_obs), cells.obs_names)
        return labels(cells, self.column).where(kept_cells(cells)).cat.remove_unused_categories()

    def _current(self, step: ResultType) -> dict[str, pd.DataFrame]:
        """A step's tables; none if it is missing or outdated."""
        found = step.find(self.cells)
        if found is not None and found.why_stale(self.cells, allow_subset=False):
            self.outdated.append(step.step)
            return {}
        return {} if found is None else found.tables

    def _of_clusters(self, step: ResultType, name: str) -> pd.DataFrame | None:
        """A step's table, if it is current and of the clusters that are reported."""
        if not (tables := self._current(step)):
            return None
        table = tables[name].astype({"cluster": str})
        is_of_column = step.parameters(self.cells)["clusters"] == self.column
        if is_of_column and table["cluster"].isin(self.sizes.index).all():
            return table
        self.outdated.append(step.step)
        return None


def _first(table: pd.DataFrame | None, column: str, clusters: pd.Index) -> list[str]:
    """Each cluster's first names in a ranked table, as text."""
    if table is None:
        return [""] * len(clusters)
    first = table.groupby("cluster").head(NAMES_SHOWN)
    return [", ".join(first.loc[first["cluster"] == name, column]) for name in clusters]
