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
from regatlas.driving_force.search import NetworkSearch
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
    """Arrays are clusters x ``tfs``, and NaN or False for a TF with no regulon."""

    tfs: pd.Index
    has_regulon: BoolArray
    grades: pd.Series
    difference: FloatArray
    raised: BoolArray
    over_body: FloatArray


def regulon_activity(
    search: NetworkSearch, own: Network | None, over_body: FloatArray
) -> RegulonActivity:
    """Of the user's ``own`` regulons, or else the atlas's, beside the other TFs that the data has.

    ``over_body`` is clusters x all genes: the level above the usual one, or NaN if none is known.
    """
    data, tfs = search.data, search.names[search.listed].sort_values()
    atlas, genes = open_atlas(data.db), data.expression.genes
    try:
        network = own or atlas.network("all")
        aligned = align(network, genes, genes.is_first, atlas.gene_index, MIN_COVERAGE)
    except InputError as reason:
        note(f"No regulon is evidence for the drivers. {reason}")
        nothing, grades = np.full((len(over_body), len(tfs)), np.nan), pd.Series("", tfs)
        return RegulonActivity(tfs, nothing[0] > 0, grades, nothing, nothing > 0, nothing)

    difference, raised = raised_activity(_activity_moments(data, search.groups.codes, aligned))
    profiles = over_body[:, aligned.universe]
    known = ~np.isnan(profiles[0])
    body = profile_activity(aligned.weights[:, known], profiles[:, known])

    scored = aligned.coverage[aligned.coverage["scored"]]
    places = _places_by_name(search, scored, is_own=own is not None)
    tfs = tfs.union(places.index)
    place = places.reindex(tfs, fill_value=-1).to_numpy()
    has_regulon = place >= 0
    grades = pd.Series(dtype=object) if own else atlas.grades().set_index("tf")["grade"]
    grades = grades.astype(object).reindex(scored["tf"].iloc[place], fill_value="")
    return RegulonActivity(
        tfs,
        has_regulon,
        grades.set_axis(tfs).where(has_regulon, ""),
        np.where(has_regulon, difference[:, place], np.nan),
        has_regulon & raised[:, place],
        np.where(has_regulon & known.any(), body[:, place], np.nan),
    )


def _places_by_name(search: NetworkSearch, scored: pd.DataFrame, is_own: bool) -> pd.Series:
    """The regulons that may be drivers, each under the name that the networks have for its gene."""
    is_gene = (scored["gene"] != "").to_numpy()
    sources = pd.Index(scored["gene"].where(is_gene, scored["tf"]), object)
    kept = search.data.positions(sources)
    places = pd.Series(np.arange(len(kept)), np.where(kept >= 0, search.names[kept], sources))
    # A TF of the atlas that this species lacks drives none of its cells.
    wanted = is_gene | is_own
    if not is_own and search.options.tfs is not None:
        index, species = open_atlas(search.data.db).gene_index, search.data.expression.genes.species
        listed = index.match(search.options.tfs, species).symbols
        wanted &= sources.isin(listed) | np.isin(kept, np.flatnonzero(search.listed))
    return places[wanted].groupby(level=0).first()


def _activity_moments(data: FilteredMatrix, codes: IntArray, aligned: Alignment) -> Moments:
    """Clusters x regulons, of the scores of a repeatable draw of the kept cells."""
    drawn = draw_cells(codes + 1, MOST_SCORED_CELLS, np.random.default_rng(0))
    expression = draw(data.expression, data.rows[drawn], data.threads)
    joint = JointData.of(expression, open_atlas(data.db).gene_index)
    genes = joint.moments().take(aligned.universe)
    pieces = joint.scores(aligned.weights, aligned.universe, genes.mean, genes.sd)
    return moments_of_scores(pieces, codes[drawn], len(aligned.tfs))
