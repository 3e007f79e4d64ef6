"""Divide the cells into clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import check_choice, check_counts
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.clustering.batches import Batches, makeup
from regatlas.clustering.methods.hierarchical import Distance, Linkage
from regatlas.clustering.space import ClusterSpace
from regatlas.errors import InputError, counted, unknown
from regatlas.genes import Species
from regatlas.matrix.filtered import FilteredMatrix, filtered
from regatlas.matrix.groups import groups_of
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note
from regatlas.results.cell_labels import label, labels, where_written
from regatlas.results.clustering import CLUSTER, COMPONENTS_KEY

Method = Literal["populations", "hierarchical", "consensus", "tight"]
_OPTIONS = {
    "populations": (),
    "hierarchical": ("height", "singletons", "distance", "linkage"),
    "consensus": ("distance", "linkage"),
    "tight": (),
}


@documented("ra.cluster(cells, k=5)")
def cluster(
    cells: AnnData,
    *,
    sample: str | None = None,
    batch: str | Sequence[str] | None = None,
    correct: bool | None = None,
    method: Method | None = None,
    k: int | None = None,
    height: float | None = None,
    singletons: int | None = None,
    distance: Distance | None = None,
    linkage: Linkage | None = None,
    within: str | int | None = None,
    clusters: str | None = None,
    embedding: str | None = None,
    seed: int = 0,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Cluster the cells. The default method needs no options and finds the number by itself.

    Writes ``obs["cluster"]`` (``"regatlas_cluster"`` if that column is the user's own) and the
    principal components, ``obsm["X_regatlas_pca"]``. Given samples or batches, the components are
    corrected for them, and each cluster's make-up is recorded; expression is never changed.

    Parameters
    ----------
    sample, batch
        Columns of ``obs`` that the clusters should not follow: that of the samples, and one or
        several others, such as a chemistry or a condition. By default as in ``ra.preprocess``.
    correct
        ``False`` leaves the differences between samples and batches in.
    method
        ``populations`` (the default) merges graph communities until they differ in real markers.
        ``hierarchical`` (the paper's default), ``consensus`` and ``tight`` compare all pairs of
        cells, and are limited to 20,000, 5,000 and 5,000 of them.
    k
        The number of clusters, if it is not to be found.
    height, singletons
        Cut the hierarchical tree at this height, or as finely as leaves at most so many one-cell
        clusters (the paper's cut, with 0). ``k`` precedes ``height``, which precedes this.
    distance, linkage
        Of the tree. Default: ``euclidean`` and ``ward``; for the paper ``pearson`` and ``average``.
    within, clusters
        Divide only this cluster of that ``obs`` column (by default the last clustering's), on its
        own genes and components. Cluster ``3`` becomes ``3_1``, ``3_2``, ...
    embedding
        A key of ``obsm``, such as batch-corrected components, to cluster on.
    paper
        Cluster the selected genes' z-scores, not principal components. By default as in
        ``ra.preprocess``.

    Returns
    -------
    One row per cell, with its ``cluster``: "1", "2", ..., or missing for cells that were filtered
    out or that tight clustering left over.
    """
    check_counts(k=(k, 1), singletons=(singletons, 0))
    if height is not None and not height >= 0:
        raise InputError(f"height must be 0 or more, not {height}.")
    if clusters is not None and within is None:
        raise InputError("clusters names the column for within; give the cluster to divide too.")
    data = filtered(
        cells, layer=layer, scale=scale, species=species, db=db, paper=paper, threads=threads
    )
    method = method or ("hierarchical" if data.paper else "populations")
    options = {"height": height, "singletons": singletons, "distance": distance, "linkage": linkage}
    _check_method(method, options)
    if within is not None:
        within, clusters = label(within), groups_of(data, clusters).column
        data = _one_cluster(data, clusters, within)
    if k is not None and k > len(data.cells):
        raise InputError(f"k={k} is more than the {len(data.cells):,} cells. Ask for fewer.")

    batches = Batches.of(cells, sample, batch, correct, None if within is None else CLUSTER)
    space = ClusterSpace(data, batches, embedding, seed, is_one_cluster=within is not None)
    tables: dict[str, pd.DataFrame] = {}
    if method == "populations":
        codes = space.populations(k)
    else:
        from regatlas.clustering.all_pairs import AllPairs  # SciPy's trees are slow to load.

        pairs = AllPairs(space, distance, linkage)
        options |= {"distance": pairs.distance, "linkage": pairs.linkage}
        if method == "hierarchical":
            codes, tables = pairs.by_tree(k, height, singletons)
        else:
            codes = pairs.by_consensus(k) if method == "consensus" else pairs.by_tightness(k)

    names = [str(number + 1) for number in range(codes.max() + 1)]
    found = pd.Categorical.from_codes(data.whole_codes(codes), names)
    if clusters is None:
        cells.obsm[COMPONENTS_KEY] = space.components
    else:
        found = _subdivided(labels(cells, clusters), str(within), found)
    column = CLUSTER.column_to_write(cells)
    cells.obs[column] = found
    if batches.columns:
        tables["makeup"] = makeup(found, batches.columns)
    parameters: dict[str, object] = {"method": method, "k": k, "within": within, "column": column}
    parameters |= {name: options[name] for name in _OPTIONS[method]}
    CLUSTER.write(cells, parameters | space.summary(), tables)
    found_among = f"Found {counted(len(names), 'cluster')} among {len(codes):,} cells"
    if left := (codes < 0).sum():
        found_among += f", leaving {left:,} in none"
    note(f"{found_among}{where_written('cluster', column)}.")
    return pd.DataFrame({"cluster": found}, cells.obs_names)


@documented("ra.cluster_makeup(cells)")
def cluster_makeup(cells: AnnData) -> pd.DataFrame:
    """Where each cluster's cells come from, by the samples and batches given to ``ra.cluster``.

    Returns
    -------
    One row per ``cluster`` and ``level`` of each ``column``: its ``cells``, and what share they are
    of the cluster (``share_of_cluster``) and of the level's clustered cells (``share_of_level``).
    """
    record = CLUSTER.read(cells)
    if "makeup" not in record.tables:
        raise InputError(
            "The cells were clustered without samples or batches. Cluster them again with --sample "
            "or --batch (sample= or batch= in Python)."
        )
    return record["makeup"].copy()


def _check_method(method: str, options: Mapping[str, object]) -> None:
    check_choice("method", method, get_args(Method))
    for name, value in options.items():
        if value is not None and name not in _OPTIONS[method]:
            raise InputError(
                f"The method {method!r} takes no {name}. Leave it out, or use the method "
                "'hierarchical'."
            )


def _one_cluster(data: FilteredMatrix, column: str, name: str) -> FilteredMatrix:
    named = labels(data.source, column)
    if name not in named.cat.categories:
        raise unknown("cluster", name, named.cat.categories)
    inside = (named == name).to_numpy(bool) & data.cell_kept
    if inside.sum() < 2:
        raise InputError(f"Cluster {name!r} has fewer than 2 kept cells, so it cannot be divided.")
    return replace(data, cell_mask=inside)


def _subdivided(parents: pd.Series, name: str, parts: pd.Categorical) -> pd.Categorical:
    """The earlier labels, with one cluster's parts in its place."""
    levels, joint = parents.cat.categories.tolist(), "_"
    while any(f"{name}{joint}{part}" in levels for part in parts.categories):
        joint += "_"
    parts = parts.rename_categories(lambda part: f"{name}{joint}{part}")
    place = levels.index(name)
    levels[place : place + 1] = parts.categories
    return pd.Categorical(np.where(parents == name, parts.astype(object), parents), levels)
