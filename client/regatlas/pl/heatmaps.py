"""Heatmaps of TF activity and of signature genes."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure

from regatlas.activity.presence import ABSENT, presence
from regatlas.arguments import check_counts
from regatlas.arguments.documentation import documented
from regatlas.errors import InputError, examples
from regatlas.matrix.filtered import filtered
from regatlas.matrix.groups import groups_of
from regatlas.pl import canvas, results
from regatlas.pl.canvas import inches
from regatlas.pl.results import Names
from regatlas.results.signature_genes import SIGNATURES

CELLS_PER_CLUSTER = 40  # Each is then still a pixel wide.
_MOST_Z = 8  # What a marker of a type with a few percent of the cells reaches.
_SHADES = 51  # The eye tells no more apart, and each is a shape in the colour bar.
_MOST_FIELDS = 10_000  # More become pixels in a PDF or SVG.
_COLUMNS_AT_ONCE = 64  # pandas copies what it summarises.


@documented('ra.pl.activity_heatmap(cells, "cell_type")')
def activity_heatmap(
    cells: AnnData,
    by: str | None = None,
    *,
    tfs: Names | None = None,
    n_tfs: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """Mean TF activity in each group of ``by``, by default the cell types or clusters.

    Each TF is shown in its own standard deviations over the cells. Without ``tfs``, the groups
    take turns to pick the TF that is most raised in them, among those not absent from them.
    """
    named = _named_groups(cells, by)
    means = _mean_activity(cells, named, tfs, n_tfs)
    return draw_group_means(canvas.axes(ax, *heatmap_size(means)), means, named.name, "TF activity")


@documented('ra.pl.activity_and_expression(cells, tfs=["PDX1", "MAFA"])')
def activity_and_expression(
    cells: AnnData, by: str | None = None, *, tfs: Names | None = None, n_tfs: int = 30
) -> Figure:
    """``activity_heatmap`` beside the same TFs' own log expression; grey if never detected."""
    named = _named_groups(cells, by)
    means = _mean_activity(cells, named, tfs, n_tfs)
    values = results.expression(cells, results.own_genes(cells, means.index), required=False)
    own = _mean_zscores(values, named)
    figure, (left, right) = canvas.panels(2, 2, *heatmap_size(means))
    draw_group_means(left, means, named.name, "TF activity")
    title = "TF expression (grey: none)" if own.isna().any(axis=None) else "TF expression"
    draw_group_means(right, own, named.name, title)
    return figure


@documented("ra.pl.signature_heatmap(cells, n_genes=5)")
def signature_heatmap(
    cells: AnnData, *, n_genes: int | None = None, ax: Axes | None = None
) -> Axes:
    """Z-scores, clipped to ±1, of each cluster's best ``n_genes`` from ``ra.signatures``.

    Every cluster is equally wide and shows up to 40 of its cells, evenly spaced in the data.

    Parameters
    ----------
    n_genes
        Genes per cluster. By default up to 10, and about 60 in all.
    """
    check_counts(n_genes=(n_genes, 1))
    entry = SIGNATURES.read(cells)
    data = filtered(cells, continues=SIGNATURES)
    groups, table = groups_of(data, entry.parameters["clusters"]), entry["genes"]
    if table.empty:
        raise InputError(
            "No gene qualified for a signature. Run ra.signatures with a larger max_p."
        )
    n_genes = n_genes or int(np.clip(60 // table["cluster"].nunique(), 1, 10))
    table = table[table["rank"] <= n_genes]
    genes = data.positions(table["gene"])
    if gone := sorted(set(table["cluster"]) - set(groups.names)) or list(table["gene"][genes < 0]):
        raise InputError(
            f"The signatures name {examples(gone)}, which the cells no longer have. Run "
            "ra.signatures again."
        )
    members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.names))]
    spaced = np.arange(CELLS_PER_CLUSTER) / CELLS_PER_CLUSTER
    shown = np.concatenate([own[(spaced * len(own)).astype(int)] for own in members])
    names = results.with_types(cells, groups.column, groups.names)
    frame = pd.DataFrame(np.nan, table["symbol"], names)
    ax = canvas.axes(ax, *heatmap_size(frame, 0.36))
    z = data.zscores(genes, pooled=True)[shown].T
    heatmap(ax, frame, "z-score", z, vmin=-1, vmax=1)
    ends = np.flatnonzero(table["cluster"].to_numpy()[1:] != table["cluster"].to_numpy()[:-1])
    lines: dict[str, Any] = {"color": "white", "linewidth": 1}
    ax.hlines(ends + 0.5, *ax.get_xlim(), **lines)
    ax.vlines(np.arange(len(members) - 1) + 0.5, *ax.get_ylim(), **lines)
    return canvas.finish(ax, results.title(groups.column), title="Signature genes")


def heatmap(
    ax: Axes, table: pd.DataFrame, label: str, values: Any = None, **colours: Any
) -> Colorbar:
    """Draw a table, or finer ``values`` under its row and column names. Missing values are grey."""
    shades = colormaps[colours.get("cmap", canvas.DIVERGING)].resampled(_SHADES)
    colours["cmap"] = shades.with_extremes(bad=canvas.GREY)
    values = table.to_numpy(float) if values is None else values
    across = np.linspace(0, table.shape[1], values.shape[1] + 1) - 0.5
    down = np.arange(len(table) + 1) - 0.5
    # Without an outline, viewers show seams between the shapes.
    outlined = {"edgecolors": "face", "linewidth": 0.2}
    style = {"rasterized": True} if values.size > _MOST_FIELDS else outlined
    fields = ax.pcolormesh(across, down, values, **style, **colours)
    ax.set_ylim(down[-1], down[0])
    canvas.name_ticks(ax, "x", table.columns)
    canvas.name_ticks(ax, "y", table.index)
    ax.tick_params(length=2)
    return canvas.colour_bar(ax, fields, label)


def heatmap_size(
    table: pd.DataFrame, column: float = 0.24, row: float = 0.135
) -> tuple[float, float]:
    n_rows, n_columns = table.shape
    width = max(column * n_columns, 1.6) + sum(heatmap_margins(table))
    return width, max(row * n_rows, 1.4) + 0.8 * inches(table.columns) + 0.9


def heatmap_margins(table: pd.DataFrame) -> tuple[float, float]:
    """Inches on the left for the names, slanted ones too, and on the right for the colour bar."""
    return max(inches(table.index), 0.65 * inches(table.columns)), 1.2


def write_values(ax: Axes, words: pd.DataFrame, dark: pd.DataFrame) -> None:
    """Write on a heatmap's fields, in white where they are dark."""
    for row, column in zip(*np.nonzero(words.to_numpy() != ""), strict=True):
        ink = "white" if dark.iat[row, column] else "black"
        ax.text(column, row, words.iat[row, column], ha="center", va="center", size=7, color=ink)


def draw_group_means(ax: Axes, means: pd.DataFrame, column: object, title: str) -> Axes:
    """The scale is compressed towards its ends, or rare types would leave all others pale."""
    bar = heatmap(ax, means, "mean z-score", norm=AsinhNorm(0.7, -_MOST_Z, _MOST_Z))
    ticks = [-_MOST_Z, -2, 0, 2, _MOST_Z]
    bar.set_ticks(ticks, labels=[f"{z}".replace("-", "−") for z in ticks])
    bar.minorticks_off()
    return canvas.finish(ax, results.title(column), title=title)


def _named_groups(cells: AnnData, by: str | None) -> pd.Series:
    named = results.groups(cells, by)
    return named.cat.rename_categories(results.with_types(cells, named.name, named.cat.categories))


def _mean_activity(cells: AnnData, named: pd.Series, tfs: Names | None, n_tfs: int) -> pd.DataFrame:
    check_counts(n_tfs=(n_tfs, 1))
    means = _mean_zscores(results.activities(cells, tfs), named)
    if tfs is not None:
        return means
    codes = named.cat.codes.to_numpy(np.int64)
    found = presence(cells, codes, means.index).reindex(range(means.shape[1]))
    raised = means.mask(found.to_numpy().T == ABSENT).fillna(-np.inf).to_numpy()
    home, peak = raised.argmax(axis=1), raised.max(axis=1)
    turn = pd.Series(-peak).groupby(home).rank(method="first")
    chosen = np.lexsort((-peak, turn, peak <= 0))[:n_tfs]
    return means.iloc[chosen[np.lexsort((-peak[chosen], home[chosen]))]]


def _mean_zscores(values: pd.DataFrame, named: pd.Series) -> pd.DataFrame:
    """Columns of ``values`` × groups. NaN for a constant column."""
    parts = []
    for start in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        some = values.iloc[:, start : start + _COLUMNS_AT_ONCE]
        means, spread = some.groupby(named.array, observed=False).mean(), some.std()
        parts.append(((means - some.mean()) / spread.where(spread > 0)).T)
    return pd.concat(parts)
