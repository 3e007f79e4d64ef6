"""How many clusters the cells support, and whether given clusters beat shuffled ones."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_choice, check_counts
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.clustering.all_pairs import GAP, AllPairs
from regatlas.clustering.batches import Batches
from regatlas.clustering.methods.gap import best_number, gap_curve
from regatlas.clustering.methods.hierarchical import Distance, Linkage
from regatlas.clustering.methods.permutation import (
    CentreDistance,
    distances_to_centres,
    lower_tail,
    with_shuffles,
)
from regatlas.clustering.space import ClusterSpace
from regatlas.genes import Species
from regatlas.matrix.filtered import filtered
from regatlas.matrix.groups import comparable_groups
from regatlas.matrix.methods.sampling import draw_per_unit
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, warn
from regatlas.numeric.arrays import IntArray
from regatlas.results.clustering import CLUSTER_SIGNIFICANCE, GAP_STATISTIC

MOST_SHUFFLED_CELLS = 20_000  # Each shuffle reads them all again.


@documented("ra.gap_statistic(cells, max_clusters=8)")
def gap_statistic(
    cells: AnnData,
    *,
    sample: str | None = None,
    batch: str | Sequence[str] | None = None,
    correct: bool | None = None,
    max_clusters: int = 10,
    repeats: int = 100,
    max_cells: int = 1000,
    distance: Distance | None = None,
    linkage: Linkage | None = None,
    embedding: str | None = None,
    seed: int = 0,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
) -> pd.DataFrame:
    """Compare each cut of the hierarchical tree with the same cut of ``repeats`` uniform null sets.

    The tree is that of ``ra.cluster(method="hierarchical")``, over ``max_cells`` drawn at random
    if there are more. That may be up to 5,000, but the time grows with its square.

    Parameters
    ----------
    max_clusters
        The largest k to try.
    repeats
        The number of null sets.
    max_cells
        The most cells to use.
    sample, batch, correct, distance, linkage, embedding
        As in ``ra.cluster``.

    Returns
    -------
    One row per ``k``: the dispersion ``log_w``, the ``gap``, its ``error``, and whether this k is
    the one ``chosen``.
    """
    check_counts(max_clusters=(max_clusters, 1), repeats=(repeats, 2), max_cells=(max_cells, 3))
    data = filtered(cells, layer=layer, scale=scale, species=species, db=db, paper=paper)
    space = ClusterSpace(data, Batches.of(cells, sample, batch, correct), embedding, seed)
    pairs = AllPairs(space, distance, linkage)
    drawn = _drawn(np.arange(len(data.cells)), max_cells, seed)
    most = min(max_clusters, len(drawn) - 1)
    log_w, gap, error = gap_curve(pairs.values(GAP, drawn), pairs.tree, most, repeats, seed)
    k, chosen = np.arange(1, most + 1), best_number(gap, error)
    table = pd.DataFrame(
        {"k": k, "log_w": log_w, "gap": gap, "error": error, "chosen": k == chosen}
    )
    if chosen == most:
        warn(f"The gap is still rising at k={most}, the most that was tried.")
    parameters = {
        "repeats": repeats,
        "cells": len(drawn),
        "distance": pairs.distance,
        "linkage": pairs.linkage,
    }
    GAP_STATISTIC.write(cells, parameters | space.summary(), {"curve": table})
    return table


@documented('ra.cluster_significance(cells, "cell_type")')
def cluster_significance(
    cells: AnnData,
    clusters: str | None = None,
    *,
    distance: CentreDistance = "euclidean",
    shuffles: int = 20,
    seed: int = 0,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
) -> pd.DataFrame:
    """Whether cells are closer to their cluster's centre than with the labels shuffled.

    Clusters that were fitted to these same cells nearly always pass, even in pure noise, so for
    them the p-value only describes. It is a test for labels from elsewhere.

    Parameters
    ----------
    distance
        How a cell's distance to its cluster's centre is measured.
    shuffles
        How often the labels are shuffled.

    Returns
    -------
    One row: the ``observed`` sum of distances, the shuffles' ``null_mean`` and ``null_sd``, and the
    normal lower tail, ``pvalue``. They are of so many ``cells``: up to 20,000, drawn at random.
    """
    check_choice("distance", distance, get_args(CentreDistance))
    check_counts(shuffles=(shuffles, 2), seed=(seed, 0))
    data = filtered(cells, layer=layer, scale=scale, species=species, db=db, paper=paper)
    groups = comparable_groups(data, clusters)
    drawn = _drawn(np.flatnonzero(groups.codes >= 0), MOST_SHUFFLED_CELLS, seed)
    linear = data.linear(data.candidates, drawn)
    labelings = with_shuffles(groups.codes[drawn], shuffles, seed)
    totals = distances_to_centres(linear, data.thresholds.floor, labelings, distance)
    observed, null = totals[0], totals[1:]
    row = {"observed": observed, "null_mean": null.mean(), "null_sd": null.std(ddof=1)}
    table = pd.DataFrame([row | {"pvalue": lower_tail(*row.values()), "cells": len(drawn)}])
    parameters = {
        "clusters": groups.column,
        "distance": distance,
        "shuffles": shuffles,
        "seed": seed,
    }
    CLUSTER_SIGNIFICANCE.write(cells, parameters | data.summary(), {"test": table})
    return table


def _drawn(cells: IntArray, most: int, seed: int) -> IntArray:
    if len(cells) <= most:
        return cells
    note(f"{most:,} of the {len(cells):,} cells were drawn at random.")
    return cells[draw_per_unit(np.zeros_like(cells), most, np.random.default_rng(seed))]
