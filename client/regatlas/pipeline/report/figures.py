"""The figures of a whole run, as SVG with text that can be edited."""

import io
import warnings
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from regatlas.pipeline.report.cell_types import ranked_tfs
from regatlas.pipeline.report.contrasts import titles
from regatlas.pipeline.report.evidence import Evidence, overall_spread
from regatlas.pl import canvas
from regatlas.pl.comparisons import draw_volcano
from regatlas.pl.heatmaps import draw_group_means, heatmap_margins, heatmap_size
from regatlas.pl.maps import draw_groups
from regatlas.stats import Moments

HEATMAP_ROWS, MOST_PER_CLUSTER, MOST_PANELS = 60, 6, 6  # What fits on a printed page.
_CSS_PIXELS_PER_INCH = 96
_SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    # Journals ask for the first two. Both are narrower than the last, by which text is measured.
    "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
    "svg.hashsalt": "regatlas",  # With this, and with no date, a figure always has the same bytes.
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_SCALED = "The colour is the cluster's mean, in standard deviations of all cells."


class Picture(NamedTuple):
    file: str
    title: str
    caption: str
    svg: bytes
    width: int  # in CSS pixels


def figures(evidence: Evidence, clusters: pd.DataFrame) -> list[Picture]:
    """Those that the results allow. None of them reads a value for every cell."""
    names = clusters["title"]
    pictures = [
        _map(evidence, clusters),
        _comparison(evidence),
        _trend(evidence),
        _tfs(evidence, names),
        _signatures(evidence, names),
        _makeup(evidence, names),
    ]
    return [each for each in pictures if each is not None]


def _map(evidence: Evidence, clusters: pd.DataFrame) -> Picture | None:
    """Each cluster has its label on the map. A key has the names that numbered ones were given."""
    if evidence.cell_map is None or clusters.empty:
        return None
    rows, places, basis = evidence.cell_map
    named = pd.Series(pd.Categorical.from_codes(evidence.findings.codes[rows], clusters["cluster"]))
    keyed = clusters[clusters["title"] != clusters["type"]]
    side = 5.2 if len(clusters) <= 20 else 7.5
    figure = _figure(side + canvas.legend_inches(keyed["title"].tolist()), side - 0.2)
    ax = figure.add_subplot()
    draw_groups(ax, places, named, legend=False)
    if len(keyed):
        canvas.legend(ax, zip(keyed["title"], map(canvas.swatch, keyed["colour"]), strict=True))
    canvas.finish(ax, f"{basis} 1", f"{basis} 2", bare=True)
    caption = "Cells with like expression lie together. Distances between groups mean little."
    if len(rows) < evidence.findings.sizes.sum():
        caption += f" Only {len(rows):,} are drawn, so an island's size is not its number of cells."
    return _picture(figure, "cell_types", "Map of the cells", caption)


def _comparison(evidence: Evidence) -> Picture | None:
    table, question = evidence.findings.comparison, evidence.findings.question
    if table is None or question is None:
        return None
    title = titles(table)
    calls = (table["call"] != "none").groupby(title, sort=False).sum()
    shown = calls.nlargest(MOST_PANELS).index
    figure, panels = canvas.panels(len(shown), 2, 5.2, 4.4, _figure)
    for ax, name in zip(panels, shown, strict=True):
        draw_volcano(ax, table[title == name], question.alpha, canvas.text(name))
    caption = "Each TF's change in activity, and its significance."
    if len(shown) < len(calls):
        caption += f" These are the {len(shown)} of {len(calls):,} contrasts with most calls."
    return _picture(figure, "comparison", "Comparison", caption)


def _trend(evidence: Evidence) -> Picture | None:
    table, stages = evidence.findings.comparison, evidence.conditions
    activity = evidence.condition_activity
    if table is None or stages is None or activity is None or table["reference"].iloc[0]:
        return None
    tfs = table.sort_values("call", key=lambda call: call == "none", kind="stable")["tf"]
    tfs, level = tfs.unique()[:MOST_PANELS], stages.units["level"].to_numpy()
    height = 2.1 + 0.7 * canvas.inches(stages.levels)
    figure, panels = canvas.panels(len(tfs), 3, 2.9, height, _figure)
    for ax, tf in zip(panels, tfs, strict=True):
        canvas.dots(ax, level, activity[tf], color=canvas.GREY)
        ax.plot(activity[tf].groupby(level).mean(), color=canvas.BLUE, marker="o", markersize=4)
        canvas.name_ticks(ax, "x", stages.levels)
        canvas.finish(ax, canvas.text(stages.column), "activity", canvas.text(tf))
    caption = "The mean activity of the comparison's first TFs, in cells of all types."
    if stages.units["sample"].nunique() > 1:
        caption += " Grey points are samples."
    return _picture(figure, "trend", "Trend", caption)


def _tfs(evidence: Evidence, names: pd.Series) -> Picture | None:
    findings = evidence.findings
    if findings.activity is None:
        return None
    sums, scored = findings.activity_sums
    ranked = ranked_tfs(findings)
    # A mouse's drivers go by their own symbols, even if the scores have the human ones.
    source = evidence.tfs.drop_duplicates("gene").set_index("gene")["tf"]
    sources = ranked["tf"].where(ranked["tf"].isin(scored), ranked["tf"].map(source))
    means = _first_rows(ranked.assign(place=scored.get_indexer(sources)), "tf", sums, names)
    return _heatmap(means, "tfs", "TF activity", f"Each cluster's first TFs. {_SCALED}")


def _signatures(evidence: Evidence, names: pd.Series) -> Picture | None:
    ranked, sums = evidence.findings.signatures, evidence.cluster_genes
    if ranked is None or sums is None or evidence.data is None:
        return None
    ranked = ranked.assign(place=evidence.data.whole_positions(ranked["gene"]))
    means = _first_rows(ranked, "symbol", sums, names)
    caption = f"Each cluster's first genes. {_SCALED}"
    return _heatmap(means, "signatures", "Signature genes", caption)


def _first_rows(ranked: pd.DataFrame, column: str, sums: Moments, names: pd.Series) -> pd.DataFrame:
    """Mean z-scores of each cluster's first rows, whose ``place`` is a column of ``sums``."""
    each = int(np.clip(HEATMAP_ROWS // len(names), 1, MOST_PER_CLUSTER))
    first = ranked[ranked["place"] >= 0].groupby("cluster").head(each).drop_duplicates("place")
    mean, sd = overall_spread(sums)
    return pd.DataFrame(((sums.mean - mean) / sd)[:, first["place"]].T, first[column], names)


def _heatmap(means: pd.DataFrame, name: str, title: str, caption: str) -> Picture | None:
    if means.empty:
        return None
    figure = _figure(*heatmap_size(means))
    # How far slanted names stick out depends on the axes' width, so that starts near its last.
    left, right = np.divide(heatmap_margins(means), figure.get_figwidth())
    figure.subplots_adjust(left=left, right=1 - right)
    draw_group_means(figure.add_subplot(), means, "", title)
    return _picture(figure, name, title, caption)


def _makeup(evidence: Evidence, names: pd.Series) -> Picture | None:
    if (origins := evidence.findings.origins) is None:
        return None
    columns = origins.groupby("column", sort=False)
    keys = [canvas.legend_inches(own["level"].unique().tolist()) for _, own in columns]
    width = canvas.inches(names) + sum(keys) + 2.2 * len(keys)
    figure = _figure(width, max(0.2 * len(names), 0.17 * min(origins["level"].nunique(), 20)) + 1)
    panels = figure.subplots(1, len(keys), sharey=True, squeeze=False)[0]
    canvas.name_ticks(panels[0], "y", names)
    for ax, (column, own) in zip(panels, columns, strict=True):
        levels = own["level"].unique()
        shares = own.pivot(index="cluster", columns="level", values="share_of_cluster")
        shares = shares.reindex(names.index, columns=levels).fillna(0).to_numpy()
        colours = np.array([canvas.colour(number) for number in range(len(levels))])
        for row, parts in enumerate(shares):
            spans = np.column_stack([parts.cumsum() - parts, parts])[parts > 0]
            ax.broken_barh(spans.tolist(), (row - 0.4, 0.8), facecolors=colours[parts > 0])
        ax.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(names) - 0.5, -0.5))
        canvas.legend(ax, zip(levels, map(canvas.swatch, colours), strict=True), column)
        canvas.finish(ax, "share of the cluster's cells")
    return _picture(figure, "makeup", "Make-up", "Where each cluster's cells come from.")


def _figure(width: float, height: float) -> Figure:
    """One that pyplot does not know of, so that no window opens and no notebook shows it."""
    figure = Figure((min(width, canvas.MOST_INCHES), min(height, canvas.MOST_INCHES)), dpi=72)
    FigureCanvasSVG(figure)
    return figure


def _picture(figure: Figure, name: str, title: str, caption: str) -> Picture:
    for ax in figure.axes:
        for marks in ax.collections:
            marks.set_rasterized(False)
        for axis in (ax.xaxis, ax.yaxis):
            if not axis.get_label_text():
                axis.set_label_coords(0, 0)  # Or every tick is measured to place the empty label.
    svg = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's fonts draw the text.
        # Laid out here, in one pass. Left to savefig, the whole figure would be drawn twice.
        TightLayoutEngine(pad=0.8).execute(figure)
        with mpl.rc_context(_SVG_SETTINGS):
            figure.savefig(svg, format="svg", metadata=_NO_METADATA)
    width = round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)
    return Picture(f"figure_{name}.svg", title, caption, svg.getvalue(), width)
