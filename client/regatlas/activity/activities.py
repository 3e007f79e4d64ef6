"""The activities that ``score`` left on the cells or, after a large run, the same scored anew.

Rows and codes are over all cells. Scoring anew takes a pass over the matrix, so ask once.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import DTypeLike

from regatlas.activity.last_scoring import last_scoring
from regatlas.activity.methods.group_sums import moments_of_scores
from regatlas.activity.scoring.joint_data import JointData
from regatlas.matrix.filtered import FilteredMatrix, FilterOptions
from regatlas.matrix.matrices import row_ranges
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.activity import (
    FOUND_ACTIVITY_KEY,
    SCORE,
    is_scored_on_demand,
    scored_tfs,
    stored_activity,
)
from regatlas.results.quality import kept_cells
from regatlas.stats import Moments

MOST_SUMMED_CELLS = 100_000  # Thousands a cluster, whose mean is then good to about 0.02.
_CELLS_AT_ONCE = 4096


def activities(cells: AnnData) -> tuple[FloatArray, pd.Index, BoolArray]:
    """The stored cells × TFs, the TFs, and which cells have a score and pass the quality checks."""
    table = stored_activity(cells)
    values = table.to_numpy(float)
    return values, table.columns, ~np.isnan(values[:, 0]) & kept_cells(cells)


def activity_of(
    cells: AnnData,
    rows: IntArray | None = None,
    tfs: Sequence[str] | None = None,
    dtype: DTypeLike = float,
) -> pd.DataFrame:
    """These rising rows × these scored TFs. By default, all."""
    names = scored_tfs(cells) if tfs is None else pd.Index(tfs, object)
    if (table := _stored_with(cells, names)) is not None:
        table = table if tfs is None else table[names]
        return (table if rows is None else table.iloc[rows]).astype(dtype)
    rows = np.arange(cells.n_obs) if rows is None else rows
    # By columns, as pandas, parquet and h5ad hold them.
    values = np.empty((len(rows), len(names)), dtype, order="F")
    for places, piece in _scored_anew(cells, rows, names):
        values[places] = piece
    return pd.DataFrame(values, cells.obs_names[rows], names, copy=False)


def has_score(cells: AnnData) -> BoolArray:
    return activity_of(cells, tfs=scored_tfs(cells)[:1]).iloc[:, 0].notna().to_numpy()


def activity_moments(cells: AnnData, codes: IntArray) -> tuple[Moments, pd.Index]:
    """Groups × scored TFs, and those TFs. A cell with the code -1 is left out."""
    tfs = scored_tfs(cells)
    if is_scored_on_demand(cells):
        return _moments_of_a_draw(cells, codes, tfs), tfs
    values = stored_activity(cells).to_numpy()
    places = (slice(*rows) for rows in row_ranges(len(values), _CELLS_AT_ONCE))
    return moments_of_scores(((each, values[each]) for each in places), codes, len(tfs)), tfs


def _moments_of_a_draw(cells: AnnData, codes: IntArray, tfs: pd.Index) -> Moments:
    """Small groups are whole. The sums of the others are scaled up to their full size."""
    rows = np.flatnonzero(codes >= 0)
    drawn = rows[draw_cells(codes[rows], MOST_SUMMED_CELLS, np.random.default_rng(0))]
    sums = moments_of_scores(_scored_anew(cells, drawn, tfs), codes[drawn], len(tfs))
    times = (np.bincount(codes[rows]) / np.maximum(np.bincount(codes[drawn]), 1))[:, None]
    size = np.rint(times * sums.size).astype(np.int64)
    return Moments(size, times * sums.detected, times * sums.total, times * sums.squares)


def _stored_with(cells: AnnData, tfs: pd.Index) -> pd.DataFrame | None:
    """The stored table, unless it lacks some of these TFs."""
    if not is_scored_on_demand(cells):
        return stored_activity(cells)
    if FOUND_ACTIVITY_KEY not in cells.obsm:
        return None
    found = stored_activity(cells, FOUND_ACTIVITY_KEY)
    return found[tfs] if tfs.isin(found.columns).all() else None


def _scored_anew(
    cells: AnnData, rows: IntArray, tfs: pd.Index
) -> Iterator[tuple[slice, FloatArray]]:
    """Consecutive places among the rows, and their scores on the recorded means and spreads."""
    last, record = last_scoring(cells), SCORE.read(cells)
    shared = FilteredMatrix.of(cells, last.expression, FilterOptions(), last.atlas, None)
    data = JointData.of(shared.expression, last.atlas.gene_index)
    weights = last.alignment.weights[last.alignment.tfs.get_indexer(tfs)]
    mean, sd = record["standard"].to_numpy().T
    wanted = np.zeros(cells.n_obs, bool)
    wanted[rows] = True
    is_no_cell = cells.obs_names.isin(record["not_cells"]["cell"]) & ~kept_cells(cells)
    for places, piece in data.scores(weights, last.alignment.universe, mean, sd, wanted=wanted):
        piece[is_no_cell[rows[places]]] = np.nan
        yield places, piece
