"""Differences and trends in TF activity, from ``ra.compare`` and the steps that follow it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regatlas.arguments import check_choice, check_counts
from regatlas.arguments.documentation import documented
from regatlas.comparison.layout import lay_out
from regatlas.comparison.question import Question, contrast_columns
from regatlas.errors import InputError
from regatlas.notes import note
from regatlas.pl import canvas, results
from regatlas.pl.canvas import text
from regatlas.pl.heatmaps import heatmap, heatmap_size, write_values
from regatlas.pl.results import Names
from regatlas.results.comparison import COMPARE, COMPARE_PATIENTS, MONTE_CARLO
from regatlas.results.quality import kept_cells

Within = str | int | Sequence[str | int] | None
CALLS: dict[str, dict[str, Any]] = {
    "inactivated": {"color": canvas.BLUE, "marker": "v"},
    "activated": {"color": canvas.RED, "marker": "^"},
    "none": {"color": canvas.GREY, "marker": "o"},
}
_MEANS = CALLS | {"none": {"color": canvas.INK, "marker": "o"}}
_BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14), "ncols": 3}
_BINS = 10  # Of a number that has more values.


@documented('ra.pl.volcano(cells, group="tumour")')
def volcano(
    cells: AnnData,
    *,
    group: str | None = None,
    within: Within = None,
    n_labels: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Each TF's effect and adjusted p-value in ``ra.compare``; the best called TFs are named."""
    entry = COMPARE.read(cells)
    table, title = contrast(entry["table"], group, within)
    alpha = entry.parameters["question"]["alpha"]
    return draw_volcano(canvas.axes(ax, 5.2, 4.4), table, alpha, title, n_labels)


def draw_volcano(
    ax: Axes, table: pd.DataFrame, alpha: float, title: str, n_labels: int = 12
) -> Axes:
    """Of one contrast's rows."""
    canvas.rule(ax, x=0, y=-np.log10(alpha))
    _calls(ax, table, table["effect"], results.minus_log10(table["padj"]), n_labels)
    effect = "difference in activity" if table["reference"].iloc[0] else "slope of activity"
    return canvas.finish(ax, effect, f"−log₁₀ adjusted p (dashed: {alpha:g})", title)


@documented("ra.pl.activity_against_expression(cells)")
def activity_against_expression(
    cells: AnnData,
    *,
    group: str | None = None,
    within: Within = None,
    n_labels: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Each TF's test of activity in ``ra.compare``, against the test of its own expression."""
    table, title = contrast(COMPARE.read(cells)["table"], group, within)
    tested = table.dropna(subset="expression_z")
    ax = canvas.axes(ax, 5.2, 4.6)
    canvas.rule(ax, x=0, y=0)
    _calls(ax, tested, tested["expression_z"], tested["statistic"], n_labels)
    own = f"the TF's own expression, z ({len(tested):,} of {len(table):,} TFs have one)"
    return canvas.finish(ax, own, "activity, t", title)


@documented('ra.pl.trend(cells, ["NKX2-1", "FOXA2"])')
def trend(
    cells: AnnData, tfs: Names | None = None, *, group: str | None = None, within: Within = None
) -> Figure:
    """TFs' activity over the stages, number or groups of ``ra.compare``; by default its best 6.

    Points are cells or, if a sample column was given, samples' means. The line joins the points'
    means. These are the scores of ``ra.score``, before the test's depth control.
    """
    entry = COMPARE.read(cells)
    question = Question(**entry.parameters["question"])
    table, title = contrast(entry["table"], group, within)
    asked, table = table[contrast_columns(table)].iloc[0].to_dict(), table.set_index("tf")
    tfs = results.listed(table.index[:6] if tfs is None else tfs, "TF", 30)
    values = results.activities(cells, [results.tf_named(tf, table.index) for tf in tfs])
    layout = lay_out(cells, question, kept_cells(cells))
    sides = next(each for each in layout.contrasts(question) if each.names == asked)
    stages = layout.level_names if sides.is_trend else [asked["reference"], asked["group"]]
    x, values = pd.Series(sides.x), values.iloc[layout.rows[sides.members]].reset_index(drop=True)
    if question.sample is not None:
        units = [layout.sample[sides.members], _binned(x, stages)]
        x, values = (each.groupby(units, observed=True).mean() for each in (x, values))
    bins = _binned(x, stages)
    centres, means = (each.groupby(bins, observed=True).mean() for each in (x, values))
    jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(x)) if stages else 0

    figure, each = canvas.panels(values.shape[1], 3, 2.9, 2.3 + 0.5 * canvas.inches(stages))
    for ax, tf in zip(each, values, strict=True):
        canvas.dots(ax, x + jitter, values[tf], color="#AAAAAA", s=canvas.dot_size(len(x)) / 3)
        ax.plot(centres, means[tf], markersize=5, **_MEANS[table.at[tf, "call"]])
        if stages:
            canvas.name_ticks(ax, "x", stages)
        heading = f"{text(tf, 14)}, adjusted p = {table.at[tf, 'padj']:.1g}"
        canvas.finish(ax, text(question.by), "activity", heading)
    points = "cells" if question.sample is None else f"means per {text(question.sample)}"
    figure.suptitle(f"{title} (points: {points})", size=canvas.SMALL + 2, wrap=True)
    return figure


@documented("ra.pl.patients(cells, n_tfs=20)")
def patients(
    cells: AnnData,
    *,
    group: str | None = None,
    within: Within = None,
    n_tfs: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """The most often inactivated TFs of ``ra.compare_patients``: each patient's t, and call."""
    check_counts(n_tfs=(n_tfs, 1))
    entry = COMPARE_PATIENTS.read(cells)
    frequency, title = contrast(entry["frequency"], group, within)
    table = entry["table"].merge(frequency[["tf", *contrast_columns(frequency)]])
    best = frequency.set_index("tf").join(table.groupby("tf")["statistic"].mean())
    best = best.sort_values(["frequency", "statistic"], ascending=[False, True]).head(n_tfs)
    t, calls = (
        table.pivot(index="tf", columns="sample", values=name).reindex(best.index)
        for name in ("statistic", "call")
    )
    t.index = [f"{tf}  {n}/{of}" for tf, n, of in best[["inactivated", "samples"]].itertuples()]
    limit = np.nanpercentile(t.abs(), 95)
    width, height = heatmap_size(t, row=0.16)
    ax = canvas.axes(ax, max(width, 5), height)
    heatmap(ax, t, "activity, t", vmin=-limit, vmax=limit)
    marks = calls.map({"inactivated": "▼", "activated": "▲"}.get).fillna("")
    write_values(ax, marks, t.abs() > 0.55 * limit)
    lost = "TF, and patients in whom it is inactivated"
    return canvas.finish(ax, "patient (▼ inactivated, ▲ activated)", lost, title)


@documented("ra.pl.monte_carlo(cells)")
def monte_carlo(
    cells: AnnData, *, group: str | None = None, within: Within = None, ax: Axes | None = None
) -> Axes:
    """The inactivated TFs of the random networks of ``ra.monte_carlo``, and of the real one."""
    entry = MONTE_CARLO.read(cells)
    table, title = contrast(entry["table"], group, within)
    null = entry["null"].merge(table[contrast_columns(table)])["inactivated"]
    observed, pvalue = table["inactivated"].iloc[0], table["pvalue"].iloc[0]
    ax = canvas.axes(ax)
    counts = np.bincount(null)
    ax.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=canvas.GREY)
    ax.axvline(observed, color=canvas.BLUE)
    ax.locator_params(integer=True)
    key = [
        (f"{len(null):,} random networks", canvas.swatch(canvas.GREY)),
        (f"observed: {observed}, p = {pvalue:.2g}", canvas.line_style(0)),
    ]
    canvas.legend(ax, key, **_BELOW)
    return canvas.finish(ax, "inactivated TFs", "networks", title)


def contrast(table: pd.DataFrame, group: str | None, within: Within) -> tuple[pd.DataFrame, str]:
    """One contrast's rows, and its title."""
    strata = contrast_columns(table)[2:]
    levels = [] if within is None else np.ravel(within).tolist()
    wanted = dict(zip(["group", *strata], [group, *levels], strict=False))
    if len(levels) > len(strata):
        raise InputError(f"within takes {len(strata)} levels, one per column compared within.")
    for name, level in wanted.items():
        if level is not None:
            check_choice(
                f"compared {name.partition('_')[0]} level", str(level), table[name].unique()
            )
            table = table[table[name] == str(level)]
    names = table[contrast_columns(table)].astype(str)
    title = contrast_title(*(text(name, 24) for name in names.iloc[0]))
    if (count := len(names.drop_duplicates())) > 1:
        note(f"This is the first of {count:,} contrasts. Choose another with group= or within=.")
    return table[(names == names.iloc[0]).all(axis=1)], title


def contrast_title(group: str, reference: str, *within: str) -> str:
    """A trend has no reference."""
    title = f"{group} against {reference}" if reference else f"Trend over {group}"
    return " in ".join([title, *within])


def _calls(ax: Axes, table: pd.DataFrame, x: pd.Series, y: pd.Series, n_labels: int) -> None:
    check_counts(n_labels=(n_labels, 0))
    key = []
    for call, style in reversed(CALLS.items()):
        own = table["call"] == call
        canvas.dots(ax, x[own], y[own], s=26 if len(table) < 150 else 12, **style)
        key.append((f"{own.sum():,} {call.replace('none', 'not called')}", style))
    ax.margins(0.1)
    best = table.index[(table["call"] != "none") & x.notna() & y.notna()][:n_labels]
    points = pd.concat([x, y], axis=1).dropna()
    canvas.name_points(ax, points.loc[best].to_numpy(), table["tf"][best], 0, points.to_numpy())
    canvas.legend(ax, key[::-1], **_BELOW)


def _binned(x: pd.Series, stages: list[str]) -> pd.Series:
    return x if stages or x.nunique() <= _BINS else pd.qcut(x, _BINS, duplicates="drop")
