"""The evidence for cell types and signatures: markers, enrichment and validation."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regatlas.arguments import check_choice, check_counts
from regatlas.arguments.documentation import documented
from regatlas.errors import InputError
from regatlas.pl import canvas, results
from regatlas.pl.canvas import ROW, inches, text
from regatlas.pl.heatmaps import heatmap, heatmap_size
from regatlas.pl.results import Names
from regatlas.results.cell_types import ENRICH, VALIDATE_MARKERS
from regatlas.results.signature_genes import VALIDATE_SIGNATURES

MOST_IN_VIOLIN = 2000  # More cells do not change its outline.


@documented('ra.pl.violin(cells, ["INS", "GCG"], "cell_type")')
def violin(
    cells: AnnData, names: Names, by: str | None = None, *, show: str = "expression"
) -> Figure:
    """Genes' log expression or, with ``show="activity"``, TFs' activity in each group of cells.

    Each violin holds a box of the quartiles, and a dot for the median.

    Parameters
    ----------
    names
        Up to 40 genes or TFs.
    show
        ``"expression"`` or ``"activity"``.
    """
    check_choice("value of show", show, ["expression", "activity"])
    named, names = results.groups(cells, by), results.listed(names, "gene", 40)
    values = (results.expression if show == "expression" else results.activities)(cells, names)
    levels, count = named.cat.categories, values.shape[1]
    width = max(0.3 * len(levels), 2.5) + 1 + 0.5 * inches(levels)
    figure, rows = canvas.panels(count, 1, width, 1 + (0.8 * inches(levels) + 0.6) / count)
    for ax, (name, of_gene) in zip(rows, values.items(), strict=True):
        for place, (_, own) in enumerate(of_gene.groupby(named.array, observed=False)):
            own = np.sort(own.dropna().to_numpy(float))
            if not len(own):
                continue
            if own[-1] - own[0] > 1e-6:  # Evenly spaced ranks have the shape of all the cells.
                ranks = np.linspace(0, len(own) - 1, min(len(own), MOST_IN_VIOLIN)).astype(int)
                parts = ax.violinplot(own[ranks], [place], widths=0.85, showextrema=False)
                for body in np.ravel(parts["bodies"]):  # type: ignore[call-overload]
                    body.set(facecolor=canvas.colour(place), alpha=0.8)
            low, median, high = np.percentile(own, [25, 50, 75])
            ax.plot([place] * 2, [low, high], color=canvas.INK, linewidth=2)
            ax.plot(place, median, "o", color="white", mec=canvas.INK, mew=0.6, ms=3.5)
        canvas.name_ticks(ax, "x", levels if ax is rows[-1] else [])
        ax.set_xlim(-0.6, len(levels) - 0.4)
        canvas.finish(ax, results.title(named.name) if ax is rows[-1] else "", text(name, 14))
    figure.supylabel(
        results.LOG_EXPRESSION if show == "expression" else show, size=canvas.SMALL + 1
    )
    figure.align_ylabels()
    return figure


@documented('ra.pl.enrichment(cells, ["1", "2"])')
def enrichment(cells: AnnData, clusters: Names | None = None, *, n_sets: int = 5) -> Figure:
    """Each cluster's best gene sets from ``ra.enrich``. Bars are grey above an FDR of 0.05.

    Parameters
    ----------
    clusters
        The labels of the clusters to draw. Default: all.
    n_sets
        Gene sets per cluster.
    """
    check_counts(n_sets=(n_sets, 1))
    entry = ENRICH.read(cells)
    table = entry["gene_sets"]
    if table.empty:
        raise InputError("No gene set shares a gene with any cluster. Run ra.enrich on others.")
    wanted = table["cluster"].unique() if clusters is None else clusters
    best = [
        results.of_cluster(table, name).head(n_sets)
        for name in results.listed(wanted, "cluster", 60)
    ]
    width = 1.9 + max(inches(own["gene_set"]) for own in best)
    figure, each = canvas.panels(len(best), 3, width, 0.85 + ROW * max(map(len, best)))
    for ax, own in zip(each, best, strict=True):
        colours = np.where(own["padj"] < 0.05, canvas.BLUE, canvas.GREY)
        canvas.bars(ax, own["gene_set"], results.minus_log10(own["pvalue"]), color=colours)
        canvas.finish(ax, "−log₁₀ p", title=results.cluster_title(entry, own["cluster"].iloc[0]))
    return figure


@documented("ra.pl.roc(cells)")
def roc(cells: AnnData, *, ax: Axes | None = None) -> Axes:
    """How well each cell type's markers find its cells, from ``ra.validate_markers``."""
    entry = VALIDATE_MARKERS.read(cells)
    types, curves = entry["types"], entry["curves"]
    names = [f"{name} ({auc:.2f})" for name, auc in types[["cell_type", "auc"]].to_numpy()]
    ax = canvas.axes(ax, 3.9 + canvas.legend_inches(names), 3.8)
    for number, name in enumerate(types["cell_type"]):
        own = curves[curves["cell_type"] == name]
        ax.plot(own["false_positive_rate"], own["true_positive_rate"], **canvas.line_style(number))
    ax.plot([0, 1], [0, 1], **canvas.RULE)
    canvas.legend(ax, canvas.lines_named(names), "cell type (AUC)")
    return canvas.finish(ax, "false positive rate", "true positive rate")


@documented('ra.pl.signature_accuracy(cells, "1")')
def signature_accuracy(
    cells: AnnData, cluster: str | int | None = None, *, ax: Axes | None = None
) -> Axes:
    """How well the signatures tell clusters apart, from ``ra.validate_signatures``.

    For one ``cluster``, bars of its accuracy against each other, with standard errors. Otherwise a
    heatmap of every pair's balanced accuracy.

    Parameters
    ----------
    cluster
        One cluster's label. Default: all pairs.
    """
    entry = VALIDATE_SIGNATURES.read(cells)
    pairs = entry["pairs"]
    if cluster is None:
        order = pd.Index(pairs["cluster"].unique())
        table = pairs.pivot(index="cluster", columns="other", values="balanced_accuracy")
        ax = canvas.axes(ax, *heatmap_size(table, row=0.22))
        limits: dict[str, Any] = {"vmin": 0.5, "vmax": 1, "cmap": canvas.SEQUENTIAL}
        heatmap(ax, table.reindex(index=order, columns=order), "balanced accuracy", **limits)
        return canvas.finish(ax, "against", "signature of")
    own = results.of_cluster(pairs, cluster)
    ax = canvas.axes(ax, 3.6 + inches(own["other"]), 1 + 1.3 * ROW * len(own))
    errors = own["accuracy_se"].fillna(0)
    canvas.bars(ax, own["other"], own["accuracy"], xerr=errors, color=canvas.COLOURS[4])
    balanced = {"color": canvas.INK, "marker": "D", "markersize": 4, "linestyle": ""}
    ax.plot(own["balanced_accuracy"], range(len(own)), **balanced)  # type: ignore[arg-type]
    canvas.rule(ax, x=0.5)
    title = f"Signature of {results.cluster_title(entry, cluster)}"
    return canvas.finish(ax, "accuracy ± standard error; ◆ balanced accuracy", "against", title)
