"""Where to write the labels of points, so that they hide little. All lengths are in points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regatlas.numeric.arrays import FloatArray

ADJACENT = 3  # A label this near to its point needs no line.
GAPS = (ADJACENT, 8, 13, 19, 28, 40, 55, 75, 100)
# A place costs its gap. These make it worth any gap to avoid another label or the edge, and worth
# a line's length to leave a few points in sight.
PER_OVERLAP, PER_OUTSIDE, PER_HIDDEN = 6, 30, 9
# A letter's width, plain and bold, and a line's height, in font sizes.
LETTER, BOLD_LETTER, LINE = 0.62, 0.7, 1.45
_TURNS = np.array([2, 6, 0, 4, 1, 3, 5, 7]) * np.pi / 4  # Above is tried first, then below.
_DIRECTIONS = np.tile(np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]), (len(GAPS), 1))


class Place(NamedTuple):
    offset: tuple[float, float]
    """Of the label's centre from its point."""
    is_adjacent: bool


def label_places(
    anchors: FloatArray,
    letters: list[int],
    centred: int,
    crowd: FloatArray,
    room: FloatArray,
    font_size: float,
) -> Iterator[Place]:
    """Each label in turn takes its cheapest place.

    The first ``centred`` may lie on their own points, and on the ``crowd`` of other points.
    """
    taken = [(*anchor, 2.0, 2.0) for anchor in anchors[centred:]]  # Centres, and half sizes.
    for number, (anchor, length) in enumerate(zip(anchors, letters, strict=True)):
        is_centred = number < centred
        width = (BOLD_LETTER if is_centred else LETTER) * (length + 1)  # Or 1 beside 0 reads as 10.
        half = font_size * np.array([width, LINE]) / 2
        gaps = np.repeat(GAPS, len(_TURNS))
        offsets = _DIRECTIONS * gaps[:, None] + np.sign(_DIRECTIONS.round(3)) * half
        if is_centred:
            offsets, gaps = np.vstack([np.zeros(2), offsets]), np.append(0, gaps)
        centres, boxes = anchor + offsets, np.reshape(taken, (-1, 4))
        overlap = (half + boxes[:, 2:] - np.abs(centres[:, None] - boxes[:, :2])).clip(0)
        outside = (half - centres).clip(0) + (centres + half - room).clip(0)
        cost = gaps + PER_OVERLAP * overlap.prod(axis=2).sum(axis=1)
        cost += PER_OUTSIDE * outside.sum(axis=1)
        if not is_centred:
            across, up = (np.abs(centres[:, [n]] - crowd[:, n]) < half[n] + 2 for n in (0, 1))
            cost += PER_HIDDEN * np.sqrt((across & up).sum(axis=1))
        best = cost.argmin()
        taken.append((*centres[best], *half))
        yield Place((offsets[best, 0], offsets[best, 1]), gaps[best] <= ADJACENT)
