"""The quality filters, and the checks of whether samples differ as wholes."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regatlas.arguments.documentation import documented
from regatlas.pl import canvas
from regatlas.pl.canvas import text
from regatlas.pl.heatmaps import heatmap, heatmap_size
from regatlas.results.quality import CHECK_BATCHES, COMPARE_SAMPLES, PREPROCESS

BINS = 50


@documented("ra.pl.qc(cells)")
def qc(cells: AnnData) -> Figure:
    """``detected_genes`` and ``specificity``, from ``ra.preprocess``."""
    PREPROCESS.read(cells)
    figure, (left, right) = canvas.panels(2, 2, 4, 3)
    detected_genes(cells, ax=left)
    specificity(cells, ax=right)
    return figure


@documented("ra.pl.detected_genes(cells)")
def detected_genes(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """Genes detected per cell, with the least that ``ra.preprocess`` asked for."""
    entry = PREPROCESS.read(cells)
    table, least = entry["cells"], entry.parameters["min_genes"]
    kept, genes = table["kept"].to_numpy(bool), table["genes_detected"].to_numpy()
    ax = canvas.axes(ax)
    ax.hist([genes[kept], genes[~kept]], BINS, stacked=True, color=[canvas.BLUE, canvas.ORANGE])
    canvas.rule(ax, x=least)
    if not kept.all():
        key = {"kept": canvas.swatch(canvas.BLUE), "left out": canvas.swatch(canvas.ORANGE)}
        canvas.legend(ax, key.items(), loc="upper right")
    title = f"{kept.sum():,} of {len(kept):,} cells kept"
    return canvas.finish(ax, f"genes detected (dashed: at least {least:,})", "cells", title)


@documented("ra.pl.specificity(cells)")
def specificity(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """The kept genes' specificity in each sample, with the threshold of ``ra.preprocess``."""
    entry = PREPROCESS.read(cells)
    least = entry.parameters["specificity"]
    samples = entry["specificity"].groupby("sample", observed=True)["specificity"]
    ax = canvas.axes(ax)
    for number, (_, values) in enumerate(samples):
        counts, edges = np.histogram(values, BINS, (0, 1))
        ax.stairs(counts, edges, fill=samples.ngroups == 1, **canvas.line_style(number))
    canvas.rule(ax, x=least)
    if 1 < samples.ngroups <= len(canvas.COLOURS):
        canvas.legend(ax, canvas.lines_named(samples.groups), loc="upper left")
    title = f"{samples.size().max():,} genes kept"
    if samples.ngroups > 1:
        title += f", {samples.ngroups} samples"
    return canvas.finish(ax, f"specificity (dashed: selected from {least:g})", "genes", title)


@documented("ra.pl.ma(cells)")
def ma(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """The MA plot of the two samples of ``ra.compare_samples``."""
    entry = COMPARE_SAMPLES.read(cells)
    first, second = (text(entry.parameters[name], 18) for name in ("first", "second"))
    ax = canvas.axes(ax)
    canvas.dots(ax, entry["genes"]["A"], entry["genes"]["M"], color=canvas.BLUE)
    canvas.rule(ax, y=0)
    return canvas.finish(ax, "A: mean log₂ expression", f"M: log₂({first} / {second})")


@documented("ra.pl.qq(cells)")
def qq(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """The Q-Q plot of the two samples of ``ra.compare_samples``."""
    entry = COMPARE_SAMPLES.read(cells)
    x, y = entry["genes"]["qq_first"], entry["genes"]["qq_second"]
    ax = canvas.axes(ax, 4, 3.8)
    canvas.dots(ax, x, y, color=canvas.BLUE, s=5)
    ax.axline((x.min(), x.min()), slope=1, **canvas.RULE)
    names = (text(entry.parameters[name], 24) for name in ("first", "second"))
    x_label, y_label = (f"log₂ mean expression in {name}" for name in names)
    return canvas.finish(ax, x_label, y_label)


@documented("ra.pl.batch_similarity(cells)")
def batch_similarity(cells: AnnData) -> Figure:
    """Inter-sample correlation and distance from ``ra.check_batches``.

    Up to 4 samples are drawn as means ± standard errors, and more as heatmaps of the means.
    """
    pairs = CHECK_BATCHES.read(cells)["pairs"]
    means = pairs.pivot(index="sample", columns="other")
    few = len(means) <= 4
    names = [f"{text(a, 16)} → {text(b, 16)}" for a, b in pairs[["sample", "other"]].to_numpy()]
    size = (3 + canvas.inches(names), 1 + 0.25 * len(names))
    figure, both = canvas.panels(2, 2, *(size if few else heatmap_size(means["distance"])))
    for ax, name in zip(both, ("correlation", "distance"), strict=True):
        if few:
            rows = range(len(pairs))
            ax.errorbar(pairs[name], rows, xerr=pairs[f"{name}_se"], fmt="o", color=canvas.BLUE)
            ax.set_yticks(rows, names)
            ax.set_ylim(len(pairs) - 0.5, -0.5)
            canvas.finish(ax, "mean ± standard error", title=f"Inter-sample {name}")
        else:
            heatmap(ax, means[name], f"mean {name}", cmap=canvas.SEQUENTIAL)
            canvas.finish(ax, "other sample", "sample", f"Inter-sample {name}")
    return figure


@documented("ra.pl.batch_distributions(cells)")
def batch_distributions(cells: AnnData) -> Figure:
    """Per sample, from ``ra.check_batches``: cells' quantiles, detected genes, and log₂ values."""
    entry = CHECK_BATCHES.read(cells)
    samples = entry["quantiles"].groupby("sample", sort=False, observed=True)
    names = list(entry["distribution"]["sample"].unique())
    figure, (left, middle, right) = canvas.panels(3, 3, 3.2 + canvas.legend_inches(names) / 3, 3.6)
    edges = np.histogram_bin_edges(entry["quantiles"]["genes_detected"], BINS // 2)
    for number, name in enumerate(names):
        own, style = samples.get_group(name), canvas.line_style(number)
        quantiles = own.filter(like="quantile_")
        low, median, high = quantiles.quantile([0.25, 0.5, 0.75]).to_numpy()
        left.plot(median, **style)
        left.fill_between(range(len(median)), low, high, color=style["color"], alpha=0.15, lw=0)
        middle.stairs(np.histogram(own["genes_detected"], edges)[0] / len(own), edges, **style)
        counts = entry["distribution"][entry["distribution"]["sample"] == name]
        right.plot(counts["log2_expression"], counts["count"] / counts["count"].sum(), **style)
    left.set_xticks(range(len(median)), quantiles.columns.str.removeprefix("quantile_"))
    left.set_yscale("log")
    canvas.legend(right, canvas.lines_named(names), entry.parameters["sample"])
    canvas.finish(left, "percentile within a cell", "expression (cells' median and quartiles)")
    canvas.finish(middle, "genes detected", "share of cells")
    canvas.finish(right, "log₂ expression, where detected", "share of values")
    return figure
