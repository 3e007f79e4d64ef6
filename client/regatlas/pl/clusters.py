"""How the cells divide into clusters."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import leaves_list

from regatlas.arguments.documentation import documented
from regatlas.clustering.embedding import correlated_cells
from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray
from regatlas.pl import canvas, results
from regatlas.pl.canvas import text
from regatlas.pl.heatmaps import heatmap, heatmap_size, write_values
from regatlas.pl.maps import draw_groups
from regatlas.results.clustering import CLUSTER, GAP_STATISTIC

_ARC = 24  # points along a radial tree's crossbar


@documented("ra.pl.dendrogram(cells, radial=True)")
def dendrogram(
    cells: AnnData, by: str | None = None, *, radial: bool = False, ax: Axes | None = None
) -> Axes:
    """The tree of ``ra.cluster(method="hierarchical")``, coloured by its clusters or by ``by``.

    A branch whose cells are of several groups is grey. Groups are named at their long runs.

    Parameters
    ----------
    by
        The ``obs`` column to colour by. Default: the tree's own clusters.
    radial
        Draw the tree as a circle.
    """
    entry = CLUSTER.read(cells)
    if "tree" not in entry.tables:
        raise InputError("There is no tree. Run ra.cluster with method='hierarchical' first.")
    named = results.groups(cells, by or entry.parameters["column"])
    tree, names = entry["tree"].to_numpy(float), entry["leaves"]["cell"]
    of_cell = named.cat.codes[~named.index.duplicated(keep=False)].reindex(names, fill_value=-1)
    n, order = len(names), leaves_list(np.ascontiguousarray(tree))
    x = np.append(np.argsort(order), np.zeros(n - 1))
    code = np.append(of_cell, np.zeros(n - 1, int))
    height, children = np.append(np.zeros(n), tree[:, 2]), tree[:, :2].astype(int)
    for node, (left, right) in enumerate(children, n):
        x[node] = (x[left] + x[right]) / 2
        code[node] = code[left] if code[left] == code[right] else -1

    # Each child rises to its parent's height, and then runs across to the parent.
    child, parent = children.ravel(), np.arange(n, 2 * n - 1).repeat(2)
    across = np.linspace(x[child], x[parent], _ARC if radial else 2)
    lines = np.stack([np.vstack([x[child], across]).T, np.zeros((len(child), len(across) + 1))], 2)
    lines[..., 1], lines[:, 0, 1] = height[parent, None], height[child]
    runs = pd.DataFrame({"code": code[order], "x": np.arange(n)})
    runs = runs.groupby((runs["code"].diff() != 0).cumsum()).agg(
        code=("code", "first"), x=("x", "mean"), size=("x", "size")
    )
    runs = runs[runs["code"] >= 0].sort_values("size", ascending=False)
    runs = runs[~runs["code"].duplicated() | (runs["size"] > n / 30)]
    top = height.max() or 1
    ends = np.column_stack([runs["x"], np.full(len(runs), -0.06 * top)])
    if radial:
        lines, ends = _bent(lines, n, top), _bent(ends, n, top)

    ax = canvas.axes(ax, *((6, 6) if radial else (8, 4)))
    colours = [canvas.colour(each) if each >= 0 else "#888888" for each in code[child]]
    width = float(np.clip(300 / n, 0.4, 1))
    is_many = n > canvas.MOST_SHAPES
    ax.add_collection(LineCollection(list(lines), colors=colours, lw=width, rasterized=is_many))
    ax.update_datalim(ends)
    ax.margins(0.12 if radial else 0.02, 0.12)
    canvas.name_points(ax, ends, named.cat.categories[runs["code"]], centred=len(ends))
    title = results.title(named.name)
    if radial:
        ax.set_box_aspect(1)
        return canvas.finish(ax, title=title, bare=True)
    ax.set(xticks=[], yticks=[tick for tick in ax.get_yticks() if 0 <= tick <= top])
    distance = f"{entry.parameters['linkage']} linkage, {entry.parameters['distance']}"
    return canvas.finish(ax, f"{n:,} cells", f"height ({distance})", title)


def _bent(points: FloatArray, n_leaves: int, top: float) -> FloatArray:
    """An upright tree's points on a circle, with the root near its centre."""
    turn = 2 * np.pi * points[..., 0] / n_leaves
    return np.stack([np.cos(turn), np.sin(turn)], -1) * (1.1 * top - points[..., 1:])


@documented('ra.pl.cluster_comparison(cells, "cluster", "cell_type")')
def cluster_comparison(cells: AnnData, first: str, second: str, *, ax: Axes | None = None) -> Axes:
    """How the cells of each label in one column of ``obs`` spread over the labels of another.

    Parameters
    ----------
    first, second
        The ``obs`` columns of the rows, and of the columns.
    """
    counts = pd.crosstab(*(results.groups(cells, name).array for name in (first, second)))
    if counts.empty:
        raise InputError(f"No cell has a label in both {first!r} and {second!r}.")
    counts = counts.iloc[:, np.argsort(counts.to_numpy().argmax(axis=0), kind="stable")]
    shares = counts.div(counts.sum(axis=1), axis=0)
    ax = canvas.axes(ax, *heatmap_size(counts, 0.08 + canvas.inches([counts.max(axis=None)]), 0.2))
    heatmap(ax, shares, "share of the row's cells", cmap="Blues", vmin=0, vmax=1)
    write_values(ax, counts.astype(str).where(counts > 0, ""), shares > 0.6)
    return canvas.finish(ax, text(second), text(first))


@documented("ra.pl.gap_statistic(cells)")
def gap_statistic(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """The curve of ``ra.gap_statistic``, with its errors and the chosen number of clusters."""
    curve = GAP_STATISTIC.read(cells)["curve"]
    chosen = curve["k"][curve["chosen"]].iloc[0]
    ax = canvas.axes(ax)
    ax.errorbar(curve["k"], curve["gap"], curve["error"], fmt="o-", color=canvas.BLUE, ms=4)
    canvas.rule(ax, x=chosen)
    ax.locator_params(axis="x", integer=True)
    return canvas.finish(ax, f"clusters (dashed: {chosen} chosen)", "gap")


@documented("ra.pl.cell_graph(cells, least=0.1)")
def cell_graph(
    cells: AnnData, by: str | None = None, *, least: float = 0.05, ax: Axes | None = None
) -> Axes:
    """SINCERA's graph of up to 300 cells, joined where their z-scores correlate at ``least``.

    Parameters
    ----------
    least
        The least correlation that makes an edge.
    """
    import networkx as nx

    named = results.groups(cells, by)
    rows, weights = correlated_cells(cells, least)
    graph = nx.from_numpy_array(weights)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    if not len(graph):
        raise InputError(f"No two cells correlate at {least:g} or more. Lower least.")
    place = nx.spring_layout(graph, iterations=100, seed=0)
    ax = canvas.axes(ax, 5.2 + canvas.legend_inches(list(named.cat.categories)), 5)
    ends = [(place[a], place[b]) for a, b in graph.edges]
    ink = float(np.clip(30 / len(ends) ** 0.75, 0.04, 0.6))
    ax.add_collection(
        LineCollection(ends, colors="k", alpha=ink, lw=0.4, zorder=0, rasterized=True)
    )
    draw_groups(ax, np.array(list(place.values())), named.iloc[rows[list(place)]], legend=True)
    shown = f"{len(graph):,} of {len(rows):,} drawn cells have an edge at r ≥ {least:g}"
    return canvas.finish(ax, shown, title=results.title(named.name), bare=True)
