"""The columns of samples, batches and conditions that the clusters should not follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import as_list
from regatlas.clustering.methods.correction import Correction
from regatlas.errors import InputError
from regatlas.notes import note, warn
from regatlas.numeric.arrays import IntArray
from regatlas.results.cell_labels import labels
from regatlas.results.clustering import CLUSTER
from regatlas.results.inheritance import inherited
from regatlas.results.records import ResultType

# Beyond a few batches, a column with fewer cells per level is a number or a name.
FEW_BATCHES, FEWEST_CELLS_PER_BATCH = 20, 3
MOST_LISTED = 6  # sets of batches in a warning


@dataclass(frozen=True)
class Batches:
    """The columns as they were named, and every cell's label in each; fewest levels first."""

    sample: str | None = None
    batch: list[str] = field(default_factory=list)
    correct: bool = True
    columns: dict[str, pd.Categorical] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        cells: AnnData,
        sample: str | None = None,
        batch: str | Sequence[str] | None = None,
        correct: bool | None = None,
        continues: ResultType | None = None,
    ) -> "Batches":
        """As given, or as in an earlier step. Cells without a label form one more batch."""
        sample = inherited(cells, "sample", sample, continues)
        batch = [str(name) for name in as_list(inherited(cells, "batch", batch, continues))]
        correct = inherited(cells, "correct", correct, continues)
        names = batch if sample is None else [*batch, sample]
        columns = {name: _every_label(cells, name) for name in sorted(names)}
        ordered = sorted(columns.items(), key=lambda each: len(each[1].categories))
        return cls(sample, batch, correct is None or bool(correct), dict(ordered))

    @property
    def corrected(self) -> list[str]:
        """The columns to correct for. A coarse one, with its surer shifts, goes first."""
        several = [name for name, each in self.columns.items() if len(each.categories) > 1]
        return several if self.correct else []

    def codes(self, rows: IntArray) -> list[IntArray]:
        """For each corrected column, these cells' batches as numbers."""
        return [self.columns[name].codes[rows].astype(np.int64) for name in self.corrected]

    def parameters(self) -> dict[str, object]:
        return {"sample": self.sample, "batch": self.batch, "correct": self.correct}

    def report(self, corrections: Sequence[Correction]) -> None:
        """Say what was corrected, and which batches were left as they are."""
        for name, correction in zip(self.corrected, corrections, strict=True):
            if len(correction.families) == 1:
                note(f"The components are corrected for {name!r}; expression is unchanged.")
                continue
            levels = self.columns[name].categories
            listed = [" + ".join(levels[family]) for family in correction.families]
            shown = "; ".join(listed[:MOST_LISTED]) + ("; ..." if listed[MOST_LISTED:] else "")
            warn(
                f"The levels of {name!r} fall into {len(listed)} sets that do not seem to hold the "
                f"same cell types ({shown}). Differences between these sets are not removed, so "
                "clusters may follow them."
            )


def makeup(clusters: pd.Categorical, columns: Mapping[str, pd.Categorical]) -> pd.DataFrame:
    """How many cells of each cluster come from each level of each column."""
    tables = []
    for name, levels in columns.items():
        pairs = pd.DataFrame({"cluster": clusters, "level": levels})
        table = pairs.groupby(["cluster", "level"], observed=False).size()
        shares = {
            f"share_of_{whole}": table / table.groupby(whole, observed=True).transform("sum")
            for whole in ("cluster", "level")
        }
        tables.append(pd.DataFrame({"column": name, "cells": table, **shares}).reset_index())
    together = pd.concat(tables, ignore_index=True).astype({"cluster": str, "level": str})
    return together[CLUSTER.columns("makeup")]


def _every_label(cells: AnnData, name: str) -> pd.Categorical:
    named = labels(cells, name)
    n_levels = len(named.cat.categories)
    if n_levels > max(cells.n_obs / FEWEST_CELLS_PER_BATCH, FEW_BATCHES):
        raise InputError(
            f"{name!r} has {n_levels:,} levels among {cells.n_obs:,} cells, so it cannot be a "
            "column of samples or batches. Name a column that groups the cells."
        )
    levels = named.cat.categories.union(["unlabelled"], sort=False)
    return pd.Categorical(named, levels).fillna("unlabelled").remove_unused_categories()
