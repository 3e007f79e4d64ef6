"""The cells in two dimensions."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from regatlas.arguments import check_choice
from regatlas.arguments.documentation import documented
from regatlas.clustering.embedding import embed
from regatlas.errors import InputError, unknown
from regatlas.numeric.arrays import FloatArray
from regatlas.pl import canvas, results
from regatlas.pl.canvas import text
from regatlas.results.activity import is_scored, scored_tfs
from regatlas.results.cell_labels import check_cells
from regatlas.results.clustering import COMPONENTS_KEY, EMBEDDING_KEY

Show = Literal["auto", "activity", "expression"]
_AXES = {"umap": "UMAP", "tsne": "t-SNE", "pca": "PC", "hierarchical": "PC"}
_LARGE = 0.1  # A name would hide a smaller share of the cells, and goes beside them.


@documented('ra.pl.embedding(cells, "PDX1")')
def embedding(
    cells: AnnData,
    color: str | None = None,
    *,
    show: Show = "auto",
    basis: str | None = None,
    legend: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The cells on their UMAP or t-SNE. If they have none, ``ra.embed`` makes and keeps one.

    Parameters
    ----------
    color
        A column of ``obs``, or else a scored TF, or else a gene. By default the cell type or
        cluster. Colours of numbers end at their 1st and 99th percentiles.
    show
        ``"expression"`` takes ``color`` as a gene even if it is a scored TF.
    basis
        A key of ``obsm``, such as ``"X_regatlas_pca"`` or ``ra.activity_map``'s
        ``"X_activity_tsne"``. Its first two columns are drawn.
    legend
        Name the groups in a legend, or on the cells. By default, cell types and clusters are
        named on the cells.
    """
    check_choice("value of show", show, get_args(Show))
    usual = results.usual_column(cells)
    color = color or usual
    values, meaning = (None, "") if color is None else _colours(cells, color, show)
    points, name = coordinates(cells, basis)
    placed = np.isfinite(points).all(axis=1)
    points = points[placed]
    if values is None:
        ax = canvas.axes(ax, 5, 4.6)
        canvas.dots(ax, *points.T, color=canvas.BLUE)
    elif meaning:
        ax = canvas.axes(ax, 5.4, 4.6)
        _numbers(ax, points, values.to_numpy(float, na_value=np.nan)[placed], meaning)
    else:
        direct = color in (usual, "cell_type", "cluster", "leiden", "louvain")
        legend = not direct if legend is None else legend
        levels = list(values.cat.categories)
        side = 5 if len(levels) <= 20 else 7
        ax = canvas.axes(ax, side + legend * canvas.legend_inches(levels), side - 0.4)
        draw_groups(ax, points, values[placed], legend)
    title = "" if values is None else results.title(values.name)
    return canvas.finish(ax, f"{name} 1", f"{name} 2", title, bare=True)


@documented("ra.pl.scree(cells)")
def scree(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """The variance along each principal component that ``ra.cluster`` kept."""
    if COMPONENTS_KEY not in check_cells(cells).obsm:
        raise InputError("The cells have no principal components. Run ra.cluster first.")
    variance = np.var(cells.obsm[COMPONENTS_KEY], axis=0, ddof=1)
    ax = canvas.axes(ax)
    ax.bar(np.arange(len(variance)) + 1, variance, color=canvas.BLUE)
    ax.locator_params(axis="x", integer=True)
    return canvas.finish(ax, "principal component", "variance")


def coordinates(cells: AnnData, basis: str | None) -> tuple[FloatArray, str]:
    """Every cell's place, and what the axes are called."""
    if basis is None:
        basis = given_basis(cells) or EMBEDDING_KEY
        if basis not in cells.obsm:
            embed(cells)
    if basis not in cells.obsm:
        raise unknown("embedding in obsm named", basis, cells.obsm)
    points = np.asarray(cells.obsm[basis])
    if points.ndim != 2 or points.shape[1] < 2 or points.dtype.kind not in "fiu":
        raise InputError(f"obsm[{basis!r}] must be a dense table of 2 or more columns of numbers.")
    return points[:, :2], _AXES.get(basis.rpartition("_")[2], text(basis))


def given_basis(cells: AnnData) -> str | None:
    """The key of the map that the cells came with."""
    return next((key for key in ("X_umap", "X_tsne") if key in cells.obsm), None)


def draw_groups(ax: Axes, points: FloatArray, named: pd.Series, legend: bool) -> None:
    """Colour the cells by group, in a random order. Those without a label are grey."""
    codes, levels = named.cat.codes.to_numpy(), named.cat.categories
    colours = [canvas.colour(number) for number in range(len(levels))]
    style = {"s": canvas.dot_size(len(points)), "rasterized": len(points) > canvas.MOST_SHAPES}
    canvas.dots(ax, *points[codes < 0].T, color=canvas.GREY, **style)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    canvas.dots(ax, *points[shuffled].T, color=to_rgba_array(colours)[codes[shuffled]], **style)
    if legend:
        canvas.legend(ax, zip(levels, map(canvas.swatch, colours), strict=True))
        return
    ax.margins(0.06)  # Room for names.
    sizes = pd.Series(codes[codes >= 0]).value_counts()
    present, large = sizes.index, int((sizes >= _LARGE * len(codes)).sum())
    middles = np.array([_middle(points[codes == code]) for code in present])
    canvas.name_points(ax, middles, levels[present], large, points)


def _middle(points: FloatArray) -> FloatArray:
    """A cell in the thick of its group, even if the group lies in several islands."""
    some = points[:: len(points) // 300 + 1]
    return some[np.sqrt(np.linalg.norm(some[:, None] - some, axis=2)).sum(axis=1).argmin()]


def _colours(cells: AnnData, name: str, show: Show) -> tuple[pd.Series, str]:
    """The values, and what they measure; nothing for groups."""
    if show == "auto" and name in cells.obs:
        values = cells.obs[name]
        is_number = values.dtype.kind in "fiu" and (
            values.nunique() > canvas.MOST_IN_LEGEND or (values.dropna() % 1 > 0).any()
        )
        return (values, text(name)) if is_number else (results.groups(cells, name), "")
    scored = [tf.upper() for tf in scored_tfs(cells)] if is_scored(cells) else []
    if show == "activity" or (show == "auto" and name.upper() in scored):
        values = results.activities(cells, name).iloc[:, 0]
        return values.rename(f"{values.name} activity"), "activity"
    values = results.expression(cells, [name], required=show == "expression")[name]
    if values.isna().all():
        known = [*cells.obs.columns, *scored, *cells.var_names]
        raise unknown("column, scored TF or gene named", name, known)
    return values.rename(f"{name} expression"), results.LOG_EXPRESSION


def _numbers(ax: Axes, points: FloatArray, values: FloatArray, meaning: str) -> None:
    known = np.isfinite(values)
    size = canvas.dot_size(len(points))
    canvas.dots(ax, *points[~known].T, color=canvas.GREY, s=size)
    low, high = np.percentile(values[known], [1, 99]) if known.any() else (0, 1)
    if low == high:  # A gene of a rare type
        low, high = values[known].min(), max(values[known].max(), low + 1e-6)
    colours = {"cmap": canvas.SEQUENTIAL, "vmin": low, "vmax": high}
    if meaning == "activity":
        colours = {"cmap": "coolwarm", "vmin": -max(-low, high), "vmax": max(-low, high)}
    order = np.random.default_rng(0).permutation(np.flatnonzero(known))
    drawn = canvas.dots(ax, *points[order].T, c=values[order], s=size, **colours)
    canvas.colour_bar(ax, drawn, meaning)
