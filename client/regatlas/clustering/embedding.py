"""What plots need to lay the cells out: a quick t-SNE, and SINCERA's graph of cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_counts
from regatlas.arguments.documentation import documented
from regatlas.clustering.batches import Batches
from regatlas.clustering.fitting import in_pieces
from regatlas.clustering.methods.hierarchical import standardised
from regatlas.clustering.methods.tsne import placed, tsne
from regatlas.clustering.space import ClusterSpace
from regatlas.errors import InputError
from regatlas.matrix.filtered import filtered
from regatlas.matrix.methods.sampling import draw_cells, draw_per_unit
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.results.cell_labels import labels
from regatlas.results.clustering import CLUSTER, COMPONENTS_KEY, EMBED, EMBEDDING_KEY
from regatlas.results.quality import kept_cells

MOST_FITTED_CELLS = 3000  # Bounds the time; the other cells are placed among these.
MOST_GRAPH_CELLS = 300  # More cannot be told apart in a drawn graph.


@documented("ra.embed(cells, seed=1)")
def embed(
    cells: AnnData,
    *,
    sample: str | None = None,
    batch: str | Sequence[str] | None = None,
    correct: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """A t-SNE of the principal components, kept in ``obsm["X_regatlas_tsne"]``.

    The components are ``ra.cluster``'s, or the embedding that it was given, or are computed as it
    would. About 3,000 cells are fitted, small clusters whole, and the others are placed among their
    nearest fitted cells.

    Parameters
    ----------
    sample, batch, correct
        As for ``ra.cluster``; by default as given to it, or else to ``ra.preprocess``.

    Returns
    -------
    One row per cell, with ``tsne_1`` and ``tsne_2``: NaN for cells that were filtered out.
    """
    check_counts(seed=(seed, 0))
    kept: IntArray
    clustered = CLUSTER.parameters(cells)
    basis, column = clustered.get("embedding", COMPONENTS_KEY), clustered.get("column", "")
    as_clustered = bool(clustered) and sample is None and batch is None and correct is None
    if as_clustered and basis in cells.obsm and cells.n_obs > 1:
        components = np.asarray(cells.obsm[basis], np.float32)
        kept = np.flatnonzero(kept_cells(cells) & np.isfinite(components).all(axis=1))
    else:
        batches = Batches.of(cells, sample, batch, correct, CLUSTER)
        space = ClusterSpace(filtered(cells, threads=threads), batches, seed=seed)
        components, kept = space.components, space.data.rows
    codes = labels(cells, column).cat.codes if column in cells.obs else np.zeros(cells.n_obs)
    unit = pd.factorize(np.asarray(codes)[kept])[0]
    fitted = kept[draw_cells(unit, MOST_FITTED_CELLS, np.random.default_rng(seed))]

    places = np.full((cells.n_obs, 2), np.nan, np.float32)
    centre = components[fitted].mean(axis=0)
    points = components[fitted] - centre
    places[fitted] = tsne(points, threads)
    for own in in_pieces(np.setdiff1d(kept, fitted, assume_unique=True)):
        places[own] = placed(components[own] - centre, points, places[fitted], threads)
    cells.obsm[EMBEDDING_KEY] = places
    given = {"sample": sample, "batch": batch, "correct": correct}
    EMBED.write(cells, given | {"seed": seed, "cells_fitted": len(fitted)})
    note(
        f"Fitted a t-SNE to {len(fitted):,} cells; obsm[{EMBEDDING_KEY!r}] has every cell's place."
    )
    return pd.DataFrame(places, cells.obs_names, ["tsne_1", "tsne_2"])


def correlated_cells(cells: AnnData, least: float) -> tuple[IntArray, FloatArray]:
    """Up to 300 kept cells' positions, and their correlations: 0 where under ``least``.

    They are of the selected genes' z-scores among the drawn cells.
    """
    data = filtered(cells)
    drawn = draw_per_unit(np.zeros_like(data.rows), MOST_GRAPH_CELLS, np.random.default_rng(0))
    if not data.selected.any():
        raise InputError("No gene passes the specificity filter. Lower it in ra.preprocess.")
    z = standardised(data.zscores(data.selected, drawn))
    correlation = z @ z.T
    np.fill_diagonal(correlation, 0)
    return data.rows[drawn], np.where(correlation >= least, correlation, 0)
