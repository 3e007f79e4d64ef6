"""The TFs that drive each cluster, and each cluster's network."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd
from anndata import AnnData

from regatlas.activity.score import scored_network
from regatlas.arguments.documentation import documented
from regatlas.atlas import Network, open_atlas
from regatlas.atlas.opening import Database
from regatlas.driving_force.evidence import DriverEvidence, tissue_tfs
from regatlas.driving_force.graph import RankedNetwork, ranked_network
from regatlas.driving_force.search import (
    NetworkOptions,
    NetworkSearch,
    NoNetworkError,
    Over,
    Targets,
    continued_search,
    search,
)
from regatlas.genes import Species
from regatlas.io.network_import import NetworkInput, user_network
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, progress, warn
from regatlas.results.activity import SCORE
from regatlas.results.driving_force import DRIVER_NETWORK, DRIVERS

if TYPE_CHECKING:
    import networkx as nx


@documented('ra.drivers(cells, tissue="pancreas")')
def drivers(
    cells: AnnData,
    clusters: str | None = None,
    *,
    tissue: str | None = None,
    network: NetworkInput | None = None,
    tfs: Iterable[str] | None = None,
    targets: Targets | None = None,
    over: Over | None = None,
    tf_p: float = NetworkOptions.tf_p,
    target_p: float = NetworkOptions.target_p,
    edge_p: float = NetworkOptions.edge_p,
    max_tfs: int | None = None,
    max_targets: int | None = None,
    tfs_per_target: int | None = None,
    paper: bool | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Rank the TFs that make each cluster, with a level of confidence and the evidence for each.

    The score joins the regulon's activity and grade, the TF's own mRNA, the atlas's cell type that
    the cluster resembles, and the TF's place in the cluster's network. A TF that is absent from
    the cluster is not listed. With ``paper=True``, the network alone ranks, as in SINCERA.

    Parameters
    ----------
    tissue
        Favours this tissue's cell types and TFs, and excludes none.
    network
        Your own regulons, in place of the atlas's. Without it and without a tissue, a network
        that you gave to ``ra.score`` is used.
    tfs
        Your list of TFs, in place of the atlas's for the species.
    targets
        Your candidate targets: genes, or a table like that of ``ra.signatures``.
    over
        The cells to correlate over. Default: ``all``; for the paper, ``cluster``.
    tf_p, target_p, edge_p
        TFs and targets must be raised in the cluster, and edges must score, below these p-values.
    max_tfs, max_targets, tfs_per_target
        Keep the best so many. Default: 100, 300 and 3; for the paper, all.

    Returns
    -------
    One row per ``cluster`` and ``tf``, by ``rank``, with its ``confidence`` (high, medium or low),
    its ``score`` from 0 to 1, the ``evidence`` in words, and then the figures behind it.
    """
    options = NetworkOptions(
        clusters=clusters,
        tfs=tfs,
        targets=targets,
        over=over,
        tf_p=tf_p,
        target_p=target_p,
        edge_p=edge_p,
        max_tfs=max_tfs,
        max_targets=max_targets,
        tfs_per_target=tfs_per_target,
        paper=paper,
        layer=layer,
        scale=scale,
        species=species,
    )
    tissue_tfs(open_atlas(db), tissue)  # A misspelt tissue is refused before the long work.
    own = _own_regulons(cells, network, tissue, db)
    found = search(cells, options, db, threads)
    networks, outcomes = _networks(found)
    evidence = DriverEvidence(found, own, tissue)
    table = evidence.ranked(networks)
    if networks:
        in_networks = pd.concat({name: each.tfs for name, each in networks.items()})
        table = table.join(in_networks, on=["cluster", "tf"])
    table = table.reindex(columns=DRIVERS.columns("tfs")).reset_index(drop=True)
    table["n_edges"] = table["n_edges"].fillna(0).astype(int)
    tables = {
        "tfs": table,
        "clusters": outcomes.assign(resembles=evidence.resembles),
        "edges": _by_cluster({name: each.edges for name, each in networks.items()}, "edges"),
        "metrics": _by_cluster({name: each.metrics for name, each in networks.items()}, "metrics"),
    }
    unused = [] if own is not None and network is None else [SCORE]
    DRIVERS.write(cells, {**found.parameters(), "tissue": tissue}, tables, unused=unused)
    return table


@documented('ra.driver_network(cells, "1")')
def driver_network(
    cells: AnnData,
    cluster: str | int,
    *,
    db: Database = None,
    threads: int | None = None,
    **options: Any,
) -> "nx.Graph":
    """One cluster's conditional-dependence network, as an undirected networkx graph.

    Nodes have a ``kind`` (``tf`` or ``target``) and the six metrics, and TFs their ranks. Edges
    have the ``tf`` end's name, ``pvalue``, ``strength`` and ``correlation``.

    Parameters
    ----------
    cluster
        The cluster's label.
    options
        Those of ``ra.drivers``, such as ``clusters``. They default to its last run's.
    """
    import networkx as nx

    found = continued_search(cells, options, db, threads)
    try:
        network = ranked_network(found, found.cluster_named(cluster))
    except NoNetworkError as reason:
        raise NoNetworkError(_no_network(str(cluster), reason)) from None
    graph = nx.Graph(cluster=str(cluster))
    graph.add_nodes_from(network.nodes.to_dict("index").items())
    graph.add_nodes_from(network.tfs.to_dict("index").items())
    edges = network.edges.to_dict("records")
    graph.add_edges_from((edge["tf"], edge.pop("target"), edge) for edge in edges)
    parameters = {**found.parameters(), "cluster": str(cluster)}
    DRIVER_NETWORK.write(cells, parameters, {"edges": network.edges})
    return graph


def _no_network(cluster: str, reason: NoNetworkError) -> str:
    return f"The cluster {cluster!r} has no network: {reason}."


def _networks(found: NetworkSearch) -> tuple[dict[str, RankedNetwork], pd.DataFrame]:
    """The clusters' networks, and for every cluster their size or why there is none."""
    networks, outcomes = {}, []
    for cluster, name in enumerate(progress(found.groups.names, "Networks")):
        try:
            network = networks[name] = ranked_network(found, cluster)
            outcomes.append((name, len(network.tfs), len(network.nodes), len(network.edges), ""))
        except NoNetworkError as reason:
            if found.data.paper or found.is_indistinct(cluster):
                warn(f"{_no_network(name, reason)} No drivers are listed for it.")
            else:
                note(f"{_no_network(name, reason)} Its drivers rest on the other evidence.")
            outcomes.append((name, 0, 0, 0, str(reason)))
    return networks, pd.DataFrame(outcomes, columns=["cluster", "tfs", "nodes", "edges", "problem"])


def _own_regulons(
    cells: AnnData, network: NetworkInput | None, tissue: str | None, db: Database
) -> Network | None:
    """The network that is given or, unless a tissue is, the user's own that was last scored."""
    if network is not None:
        return user_network(network, open_atlas(db).gene_index)
    scored = SCORE.find(cells)
    if tissue is not None or scored is None or "edges" not in scored.tables:
        return None
    note("The regulons are those of the network that ra.score was given.")
    return scored_network(cells, db)


def _by_cluster(tables: dict[str, pd.DataFrame], name: str) -> pd.DataFrame:
    """The clusters' tables as the one that is recorded under this name."""
    columns = DRIVERS.columns(name)[1:]
    tables = tables or {"": pd.DataFrame(columns=columns)}
    stacked = pd.concat(tables, names=["cluster"]).reindex(columns=columns)
    return stacked.reset_index("cluster").reset_index(drop=True)
