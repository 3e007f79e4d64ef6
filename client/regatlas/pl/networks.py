"""Driver networks and regulons."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from regatlas.activity.score import scored_network
from regatlas.arguments import check_counts
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.errors import InputError
from regatlas.pl import canvas, results
from regatlas.pl.results import Names
from regatlas.results.driving_force import DRIVERS

MOST_NAMED_TARGETS = 70  # More names would cover each other.
MOST_NODES = 450  # The layout's time grows with their square, and takes seconds by here.


@documented('ra.pl.driver_network(cells, "1")')
def driver_network(
    cells: AnnData,
    cluster: str | int,
    *,
    n_tfs: int = 10,
    n_targets: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """The best ``n_tfs`` of a cluster's network in ``ra.drivers``, sized and numbered by rank.

    Each has its ``n_targets`` strongest edges, and all drawn genes have their edges to these TFs.

    Parameters
    ----------
    cluster
        The cluster's label.
    n_targets
        The most edges that each TF brings.
    """
    entry = DRIVERS.read(cells)
    outcome = results.of_cluster(entry["clusters"], cluster).iloc[0]
    if outcome["problem"]:
        raise InputError(f"The cluster {str(cluster)!r} has no network: {outcome['problem']}.")
    tfs, edges = (results.of_cluster(entry[name], cluster) for name in ("tfs", "edges"))
    check_counts(n_tfs=(n_tfs, 1), n_targets=(n_targets, 1))
    best = tfs[tfs["n_edges"] > 0].head(n_tfs)
    # An edge between two TFs is stored once, under either.
    turned = edges.rename(columns={"tf": "target", "target": "tf"})
    edges = pd.concat([edges, turned]).sort_values("strength", ascending=False, kind="stable")
    edges = edges.rename(columns={"tf": "source", "correlation": "weight"})
    sizes = pd.Series(60 + 340 / np.sqrt(best["rank"].to_numpy(float)), best["tf"])
    names = [f"{rank:g}. {tf}" for rank, tf in zip(best["rank"], best["tf"], strict=True)]
    ax = _network(ax, edges, sizes, names, n_targets, ("correlated", "anticorrelated"))
    shown = f"{len(best)} of the network's {outcome['tfs']:,} TFs, numbered by rank"
    return canvas.finish(
        ax, shown, title=f"Drivers of {results.cluster_title(entry, cluster)}", bare=True
    )


@documented('ra.pl.regulon_network(cells, ["PDX1", "MAFA"])')
def regulon_network(
    cells: AnnData, tfs: Names, *, n_targets: int = 12, db: Database = None, ax: Axes | None = None
) -> Axes:
    """Some TFs of the network that ``ra.score`` used, with up to ``n_targets`` targets each.

    Targets with the largest weights come first, and among those, the ones that the TFs share.

    Parameters
    ----------
    n_targets
        The most targets that each TF brings.
    """
    check_counts(n_targets=(n_targets, 1))
    edges = scored_network(cells, db).tables()["edges"]
    edges = edges.astype({"source": str, "target": str})
    known = edges["source"].unique()
    names = list(dict.fromkeys(results.tf_named(tf, known) for tf in results.listed(tfs, "TF")))
    edges = edges[edges["source"].isin(names)]
    sharing = edges.groupby("target")["source"].transform("size")
    edges = edges.iloc[np.lexsort((-sharing, -edges["weight"].abs()))]
    ax = _network(ax, edges, pd.Series(220, names), names, n_targets, ("activates", "represses"))
    shown = f"up to {n_targets} targets per TF, of {edges['target'].nunique():,} in all"
    return canvas.finish(ax, shown, title="Regulons", bare=True)


def _network(
    ax: Axes | None,
    edges: pd.DataFrame,
    sizes: pd.Series,
    names: list[str],
    n_targets: int,
    signs: tuple[str, str],
) -> Axes:
    """Draw the TFs that index ``sizes``, each with the targets of its first edges."""
    import networkx as nx

    edges = edges[edges["source"].isin(sizes.index)].drop_duplicates(["source", "target"])
    first = edges.groupby("source", observed=True).head(n_targets)["target"]
    targets = pd.Index(first.unique()).difference(sizes.index, sort=False)
    if len(targets) + len(sizes) > MOST_NODES:
        raise InputError(
            f"{len(targets) + len(sizes):,} genes are more than the {MOST_NODES} that can be "
            "drawn. Ask for fewer TFs or targets, or export the network with ra.write_network."
        )
    edges = edges[edges["target"].isin([*targets, *sizes.index])]
    graph = nx.Graph()
    graph.add_nodes_from([*sizes.index, *targets])
    graph.add_edges_from(edges[["source", "target"]].to_numpy())
    steps = nx.floyd_warshall_numpy(graph)
    steps = np.minimum(steps, steps[np.isfinite(steps)].max() + 1)  # Keeps separate pieces near.
    place = nx.kamada_kawai_layout(graph, pd.DataFrame(steps, graph, graph).to_dict())
    points = np.array([place[gene] for gene in graph])

    ax = canvas.axes(ax, 6.4, 5.8)
    styles: list[dict[str, Any]] = [
        {"color": "#999999", "linestyle": "-", "linewidth": 0.6},
        {"color": canvas.BLUE, "linestyle": "--", "linewidth": 0.8},
    ]
    key = []
    for sign, style, own in zip(
        signs, styles, (edges["weight"] >= 0, edges["weight"] < 0), strict=True
    ):
        ends = [(place[a], place[b]) for a, b in edges.loc[own, ["source", "target"]].to_numpy()]
        ax.add_collection(LineCollection(ends, zorder=0, **style))
        if ends:
            key.append((sign, style))
    canvas.dots(ax, *points[len(sizes) :].T, color="#777777", s=16)
    canvas.dots(ax, *points[: len(sizes)].T, color=canvas.ORANGE, s=sizes)
    ax.margins(0.09)
    named = [*names, *targets] if len(targets) <= MOST_NAMED_TARGETS else names
    canvas.name_points(ax, points[: len(named)], named, centred=len(names))
    key += [("TF", {"color": canvas.ORANGE, "marker": "o"})]
    canvas.legend(ax, key, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3)
    return ax
