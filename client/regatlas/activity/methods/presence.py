"""Tells a TF that a group of cells does not express from one whose mRNA dropped out.

Levels are shares of a group's pooled reads. A TF is present if its reads exceed the background
and come from several cells. It is absent if they do not exceed it and are also too few for a TF
that is expressed. Otherwise it is unknown.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats import Moments

LEVEL_UNIT = 1e5  # The atlas's levels are ln(1 + reads per 100,000).
# The median TF's level in the cell types that express it, for a TF whose own is not known.
EXPRESSED_LEVEL = 4e-5
# A cell type expresses a TF if it has this share of the highest type's level.
EXPRESSING_SHARE = 0.1
# Below this share of a TF's expressed level, reads are a leak from a silent gene...
LEAK = 0.05
# ...but 3 reads in a million are expression, however high the TF is elsewhere.
HIGHEST_LEAK = 3e-6
# ...and so are reads in this share of the cells, the customary least of a marker. Deep cells show
# a TF as faint as MYOD1 in myoblasts.
COMMON_SHARE = 0.1
# Free RNA and doublets make up to this share of a droplet's reads.
AMBIENT_SHARE = 0.1
# Reads in fewer cells than this may be strays, or a doublet's.
FEWEST_CELLS = 3
# One protocol may catch a gene at this share of the rate of another.
POOR_CAPTURE = 1 / 3
# Reads are too few if a TF that is expressed gives so few less often than this.
SURPRISE = 0.05
# This share of the detected genes, the rarest, measures a group's depth.
RAREST = 0.25


class PooledReads(NamedTuple):
    shares: FloatArray
    """Groups x genes: each gene's share of the group's reads."""
    depth: FloatArray
    """Per group, the number of independent reads."""

    @classmethod
    def of(cls, linear: Moments) -> "PooledReads":
        shares = linear.total / np.maximum(linear.total.sum(axis=1, keepdims=True), 1e-300)
        return cls(shares, pooled_depth(shares, linear.detected))


def expressed_levels(levels: FloatArray) -> FloatArray:
    """From cell types x TFs, each TF's median level in the types that express it."""
    expressing = levels >= EXPRESSING_SHARE * np.nanmax(levels, axis=0)
    return np.nanmedian(np.where(expressing, levels, np.nan), axis=0)


def pooled_depth(shares: FloatArray, detected: FloatArray) -> FloatArray:
    """Per group, the number of independent reads, from groups x genes.

    A rare gene is seen in as many cells as it has molecules, so detections / share is the depth.
    That needs no counts, and is not misled by reads that are copies of one molecule.
    """
    depth = np.zeros(len(shares))
    for group, (share, cells) in enumerate(zip(shares, detected, strict=True)):
        if (seen := (cells > 0) & (share > 0)).any():
            rare = seen & (cells <= np.quantile(cells[seen], RAREST))
            depth[group] = np.median(cells[rare] / share[rare])
    return depth


def present_and_absent(
    shares: FloatArray,
    cells: FloatArray,
    size: IntArray,
    depth: FloatArray,
    overall: FloatArray,
    expressed: FloatArray,
) -> tuple[BoolArray, BoolArray]:
    """For groups x TFs, of which ``cells`` counts those with a read among the group's ``size``.

    ``overall`` is each TF's level in all the cells, which is that of free RNA.
    Reads k are too few if P(K <= k) < SURPRISE for K ~ Poisson(depth x expressed x POOR_CAPTURE).
    """
    is_common = (cells >= COMMON_SHARE * size) & (cells >= FEWEST_CELLS)
    leak = np.where(is_common, 0, np.minimum(LEAK * expressed, HIGHEST_LEAK))
    background = leak + AMBIENT_SHARE * overall
    above = shares > np.minimum(background, expressed * POOR_CAPTURE)
    reads, expected = depth[:, None] * shares, depth[:, None] * expressed * POOR_CAPTURE
    too_few = special.gammaincc(reads + 1, expected) < SURPRISE
    return above & (cells >= FEWEST_CELLS), ~above & too_few
