"""What all plots share: their axes, colours, legends, and the handling of users' text."""

from collections.abc import Callable, Iterable, Sequence
from colorsys import hls_to_rgb
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from regatlas.numeric.arrays import FloatArray
from regatlas.pl.labelling import label_places

# Okabe and Ito's colours for colour-blind readers, with indigo and wine for yellow and black.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#882255")
BLUE, ORANGE, RED, GREY, INK = COLOURS[0], COLOURS[1], COLOURS[5], "#BBBBBB", "#333333"
_FURTHER_COLOURS = (
    *("#999933", "#E6194B", "#44DDCC", "#8C564B", "#AA44EE", "#117733"),
    *("#F0D800", "#FF9DB8", "#000000", "#99DD55", "#9999FF", "#005555"),
)
_GOLDEN_TURN = 0.381966  # Hues that lie this far apart never repeat.
MARKERS = "o^sDvPX*<>"
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
DIVERGING, SEQUENTIAL = "RdBu_r", "viridis"
RULE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": "--", "zorder": 1.5}
SMALL = 8  # points
ROW = 0.16  # inches for a line of small text
LONGEST_LABEL = 60  # characters
MOST_INCHES = 72
LEGEND_ROWS, MOST_IN_LEGEND = 20, 60
MOST_SHAPES = 1000  # More points or lines become pixels in a PDF or SVG, which editors open faster.
_WIDER_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)


class _NotebookFigure(Figure):
    """A notebook would show a returned figure twice: as the cell's value, and as an open figure."""

    def _repr_html_(self) -> str | None:
        if "inline" in plt.get_backend():
            plt.close(self)
        return super()._repr_html_()


def _pyplot_figure(width: float, height: float) -> Figure:
    size = min(width, MOST_INCHES), min(height, MOST_INCHES)
    return plt.figure(figsize=size, layout="constrained", FigureClass=_NotebookFigure)


def axes(ax: Axes | None, width: float = 4.6, height: float = 3.6) -> Axes:
    """The user's axes, or those of a new figure of so many inches."""
    return _pyplot_figure(width, height).add_subplot() if ax is None else ax


def panels(
    count: int,
    columns: int,
    width: float,
    height: float,
    new_figure: Callable[[float, float], Figure] = _pyplot_figure,
) -> tuple[Figure, list[Axes]]:
    """A new figure with a grid of axes, each of so many inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure(columns * width, rows * height)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def text(label: object, most: int = LONGEST_LABEL) -> str:
    """A user's label on one line, its middle cut if it is long, and never read as mathematics."""
    line = " ".join(str(label).split())
    if len(line) > most:
        tail = most // 3
        line = f"{line[: most - tail - 1]}…{line[-tail:]}"
    return line.replace("$", r"\$")


def inches(labels: Iterable[object]) -> float:
    """About how wide the longest label is."""
    return 0.07 * max((len(text(label)) for label in labels), default=0)


def colour(number: int) -> str:
    """No two numbers share one."""
    chosen = (*COLOURS, *_FURTHER_COLOURS)
    if number < len(chosen):
        return chosen[number]
    return to_hex(hls_to_rgb(number * _GOLDEN_TURN % 1, (0.3, 0.5, 0.7)[number % 3], 0.65))


def swatch(colour: str) -> dict[str, Any]:
    """The style of a legend's entry for an area or a group of points."""
    return {"color": colour, "marker": "s"}


def line_style(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": DASHES[number // len(COLOURS) % len(DASHES)]}


def lines_named(names: Iterable[object]) -> list[tuple[object, dict[str, Any]]]:
    """The entries of a legend for lines drawn in this order."""
    return [(name, line_style(number)) for number, name in enumerate(names)]


def dots(ax: Axes, x: Any, y: Any, **style: Any) -> Any:
    """A scatter whose points shrink as they multiply."""
    style = {"s": dot_size(len(x)), "linewidths": 0, "rasterized": len(x) > MOST_SHAPES} | style
    return ax.scatter(x, y, **style)


def dot_size(count: int) -> float:
    return float(np.clip(14_000 / max(count, 1), 1, 22))


def rule(ax: Axes, *, x: float | None = None, y: float | None = None) -> None:
    """A dashed line for a threshold or for no effect."""
    for draw, place in ((ax.axvline, x), (ax.axhline, y)):
        if place is not None:
            draw(place, **RULE)


def legend(
    ax: Axes, entries: Iterable[tuple[object, dict[str, Any]]], title: object = "", **place: Any
) -> None:
    """Labels with their line or point styles; beside the axes, unless ``loc`` is given."""
    entries = list(entries)
    shown = entries[:MOST_IN_LEGEND]
    if len(entries) > len(shown):
        shown[-1] = f"and {len(entries) - len(shown) + 1:,} more", {}
    plain: dict[str, Any] = {"linestyle": "", "markersize": 5}
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(shown) // LEGEND_ROWS)}
    box = ax.legend(
        [Line2D([], [], **plain | style) for _, style in shown],
        ["label"] * len(shown),  # Set afterwards: matplotlib drops labels that start with "_".
        title=text(title),
        fontsize=SMALL,
        title_fontsize=SMALL,
        frameon=False,
        alignment="left",
        labelspacing=0.3,
        handletextpad=0.4,
        columnspacing=0.8,
        **(place or beside),
    )
    for line, (label, _) in zip(box.get_texts(), shown, strict=True):
        line.set_text(text(label))


def legend_inches(labels: Sequence[object]) -> float:
    """About how wide a legend is."""
    starts = range(0, min(len(labels), MOST_IN_LEGEND), LEGEND_ROWS)
    return len(starts) * (inches(labels[:MOST_IN_LEGEND]) + 0.5)


def colour_bar(ax: Axes, colours: ScalarMappable, label: str) -> Colorbar:
    """A bar at the top right, of one size on any axes; pointed where values lie beyond it."""
    tall = min(1.3, _size(ax)[1])
    to_corner = ScaledTranslation(1, 1, ax.transAxes)  # type: ignore[arg-type]
    place = ax.inset_axes(
        (0.12, -tall, 0.12, tall), transform=ax.figure.dpi_scale_trans + to_corner
    )
    values: FloatArray = np.ma.array(colours.get_array()).filled(np.nan)
    low, high = colours.get_clim()
    beyond = int((values < low).any()) + 2 * int((values > high).any())
    bar = ax.figure.colorbar(colours, cax=place, extend=("neither", "min", "max", "both")[beyond])
    bar.set_label(label, fontsize=SMALL)
    place.tick_params(labelsize=SMALL, length=2)
    if bar.solids is not None:
        bar.solids.set(rasterized=False, edgecolor="face")
    return bar


def name_ticks(ax: Axes, which: str, labels: Iterable[object]) -> None:
    """Label positions 0, 1, ... of an axis; only every n-th, where there is no room for all."""
    names = [text(label) for label in labels]
    # The layout is yet to come, and may give the axes about a quarter more than they have now.
    room = 1.25 * _size(ax)["xy".index(which)]
    step = max(1, int(np.ceil(len(names) * 0.11 / room)))
    upright = which == "y" or inches(names) * len(names) < 0.65 * room or inches(names) < 0.15
    slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"}
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_ticks(range(len(names))[::step], names[::step], **({} if upright else slant))


def bars(ax: Axes, labels: Iterable[object], lengths: Any, **style: Any) -> None:
    """Named horizontal bars, the first on top."""
    ax.barh(range(len(lengths)), lengths, **style)
    name_ticks(ax, "y", labels)
    ax.set_ylim(len(lengths) - 0.4, -0.6)


def name_points(
    ax: Axes,
    points: FloatArray,
    labels: Iterable[object],
    centred: int = 0,
    crowd: FloatArray | None = None,
) -> None:
    """Write each label at the nearest free place, with a line to its point unless it is adjacent.

    The first ``centred`` labels are bold, and lie on their points where they can. The others keep
    off the ``crowd`` of other points, if one is given.
    """
    ax.autoscale_view()
    size = 72 * _size(ax)  # All lengths are in points.
    on_axes = (ax.transData - ax.transAxes).transform
    anchors = on_axes(np.reshape(points, (-1, 2))) * size
    others = anchors[:0] if crowd is None else on_axes(crowd[:: len(crowd) // 2000 + 1]) * size
    names = [text(label, 44) for label in labels]
    places = label_places(anchors, [len(name) for name in names], centred, others, size, SMALL)
    for number, (point, name, place) in enumerate(zip(points, names, places, strict=True)):
        leader = {"arrowstyle": "-", "linewidth": 0.5, "color": INK, "shrinkA": 0, "shrinkB": 1}
        ax.annotate(
            name,
            point,
            place.offset,
            textcoords="offset points",
            arrowprops=None if place.is_adjacent else leader,
            in_layout=False,
            ha="center",
            va="center",
            fontsize=SMALL,
            fontweight="bold" if number < centred else "normal",
            bbox={"pad": 1, "facecolor": "white", "alpha": 0.75, "linewidth": 0},
        )


def finish(ax: Axes, x: str = "", y: str = "", title: str = "", *, bare: bool = False) -> Axes:
    """Name the axes and drop needless lines. Users' words must have been through ``text``."""
    ax.set_xlabel(x, fontsize=SMALL + 1)
    ax.set_ylabel(y, fontsize=SMALL + 1)
    ax.set_title(title, fontsize=SMALL + 2, loc="left", y=1)  # Or it is measured at each draw.
    ax.tick_params(labelsize=SMALL)
    ax.grid(False)
    for side, spine in ax.spines.items():
        spine.set_visible(not bare and side in ("left", "bottom"))
    if bare:
        ax.set(xticks=[], yticks=[])
    if wider := sorted(set(_WIDER_FONTS) & set(get_font_names())):
        for each in ax.findobj(Text):
            each.set_fontfamily([*each.get_fontfamily(), *wider])
    return ax


def _size(ax: Axes) -> FloatArray:
    """Width and height in inches."""
    return np.array(ax.bbox.size) / ax.figure.dpi
