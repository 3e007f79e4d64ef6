"""The activity of every regulon in every cluster, whatever the cells were scored with before."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from regatlas.activity.methods.group_sums import moments_of_scores
from regatlas.activity.scoring.alignment import Alignment, align
from regatlas.activity.scoring.joint_data import JointData
from regatlas.activity.scoring.options import MIN_COVERAGE
from regatlas.atlas import Network, open_atlas
from regatlas.driving_force.methods.regulon_activity import (
    profile_activity,
    raised_activity,
)
from regatlas.errors import InputError
from regatlas.matrix.drawn_cells import draw
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.notes import note
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.stats import Moments

MOST_SCORED_CELLS = 10_000  # A cluster's mean activity is steady long before.


@dataclass(frozen=True)
class RegulonActivity:
    """Arrays are clusters x ``tfs``."""

    tfs: pd.Index
    """The sources, each under its symbol in the cells' species if it has one."""
    grades: pd.Series
    difference: FloatArray
    raised: BoolArray
    over_body: FloatArray


def regulon_activity(
    data: FilteredMatrix, codes: IntArray, own: Network | None, over_body: FloatArray
) -> RegulonActivity:
    """Of the user's ``own`` regulons, or else all of the atlas's.

    ``over_body`` is clusters x all genes: the level above the usual one, or NaN if none is known.
    """
    atlas, genes = open_atlas(data.db), data.expression.genes
    try:
        network = own or atlas.network("all")
        aligned = align(network, genes, genes.is_first, atlas.gene_index, MIN_COVERAGE)
    except InputError as reason:
        note(f"No regulon is evidence for the drivers. {reason}")
        nothing = np.empty((len(over_body), 0))
        return RegulonActivity(pd.Index([], object), pd.Series(), nothing, nothing > 0, nothing)

    difference, raised = raised_activity(_activity_moments(data, codes, aligned))
    profiles = over_body[:, aligned.universe]
    known = ~np.isnan(profiles[0])
    body = profile_activity(aligned.weights[:, known], profiles[:, known])
    scored = aligned.coverage[aligned.coverage["scored"]]
    tfs = pd.Index(scored["gene"].where(scored["gene"] != "", scored["tf"]), object)
    grades = pd.Series() if own else atlas.grades().set_index("tf")["grade"]
    grades = grades.reindex(scored["tf"]).set_axis(tfs)
    # A TF of the atlas that this species lacks drives none of its cells.
    kept = ~tfs.duplicated() & ((scored["gene"] != "").to_numpy() | (own is not None))
    return RegulonActivity(
        tfs[kept],
        grades[kept],
        difference[:, kept],
        raised[:, kept],
        np.where(known.any(), body[:, kept], np.nan),
    )


def _activity_moments(data: FilteredMatrix, codes: IntArray, aligned: Alignment) -> Moments:
    """Clusters x regulons, of the scores of a repeatable draw of the kept cells."""
    drawn = draw_cells(codes + 1, MOST_SCORED_CELLS, np.random.default_rng(0))
    expression = draw(data.expression, data.rows[drawn], data.threads)
    joint = JointData.of(expression, open_atlas(data.db).gene_index)
    genes = joint.moments().take(aligned.universe)
    pieces = joint.scores(aligned.weights, aligned.universe, genes.mean, genes.sd)
    return moments_of_scores(pieces, codes[drawn], len(aligned.tfs))
