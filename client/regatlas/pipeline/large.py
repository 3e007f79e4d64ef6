"""A large run, which holds neither the matrix of a file nor every TF's activity in every cell."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.activity.activities import activity_of
from regatlas.atlas import Atlas
from regatlas.io import read
from regatlas.io.files import FilePath
from regatlas.io.limits import check_memory
from regatlas.matrix.in_file import cells_in_files, only_these_cells
from regatlas.matrix.layers import standing_in_for
from regatlas.matrix.workers import UnreadableByWorkersError
from regatlas.notes import note
from regatlas.numeric.arrays import BoolArray
from regatlas.pipeline.report.findings import Findings
from regatlas.results.activity import FOUND_ACTIVITY_KEY, scored_tfs, store_activity

MOST_ORDINARY_CELLS = 50_000  # Their activities take 650 MB, and 500 MB as text.
MOST_FOUND_TFS = 100  # 400 bytes a cell, a small part of what its counts take.


def is_large(cells: AnnData) -> bool:
    return bool(cells.n_obs > MOST_ORDINARY_CELLS)


@dataclass(frozen=True)
class RunInput:
    """The files of a run. Those whose matrices stay in them are open until ``stack`` closes."""

    paths: list[Path]
    metadata: pd.DataFrame | FilePath | None
    atlas: Atlas
    known_names: Collection[str]
    stack: ExitStack

    def cells(self, for_workers: bool) -> AnnData:
        asked = self.paths, self.atlas, self.known_names, self.metadata
        opening = cells_in_files(*asked, more_than=0 if for_workers else MOST_ORDINARY_CELLS)
        cells = self.stack.enter_context(opening)
        if cells is None and for_workers:
            raise UnreadableByWorkersError
        return cells if cells is not None and is_large(cells) else self._read()

    def only(self, cells: AnnData, wanted: BoolArray) -> AnnData:
        """Some of the ``cells``. If they are few enough for an ordinary run, they are in memory."""
        if standing_in_for(cells) is None:
            return cells[wanted].copy()
        if wanted.sum() <= MOST_ORDINARY_CELLS:
            return self._read()[wanted].copy()
        return self.stack.enter_context(only_these_cells(cells, wanted))

    def _read(self) -> AnnData:
        cells = read(
            self.paths, metadata=self.metadata, db=self.atlas, known_names=self.known_names
        )
        if sparse.issparse(cells.X):  # The steps hold the normalised values beside these.
            check_memory("A run on these cells", 2 * (cells.X.data.nbytes + cells.X.indices.nbytes))
        return cells


def keep_found_activity(findings: Findings) -> None:
    """Score every cell for the first TFs of each of the run's lists, taken in turn."""
    cells, places = findings.cells, []
    if findings.drivers is not None:
        places.append(_places(findings.drivers, ["cluster"]))
    if (active := findings.activity) is not None:
        places.append(_places(active[active["call"] == "raised"], ["cluster"]))
    if (compared := findings.comparison) is not None:
        places.append(_places(compared[compared["call"] != "none"], ["group", "call"]))
    scored = scored_tfs(cells)
    if len(scored) > MOST_FOUND_TFS:
        found = pd.concat(places or [pd.Series()]).sort_values(kind="stable").index.unique()
        scored = scored[scored.isin(found[found.isin(scored)][:MOST_FOUND_TFS])]
    store_activity(cells, activity_of(cells, tfs=scored, dtype=np.float32), FOUND_ACTIVITY_KEY)
    note(
        f"With over {MOST_ORDINARY_CELLS:,} cells, each cell's activity is kept for only the "
        f"{len(scored):,} TFs that stand out (activity.parquet, and obsm[{FOUND_ACTIVITY_KEY!r}]), "
        "and result.h5ad has no copy of the matrix. 'regatlas score' writes any other TF's."
    )


def _places(ranked: pd.DataFrame, lists: list[str]) -> pd.Series:
    """By TF, its place in each list that has it."""
    return ranked.groupby(lists, observed=True).cumcount().set_axis(ranked["tf"].astype(str))
