"""Names clusters by lists of markers alone: the user's, or the atlas's where profiles fail."""

from dataclasses import replace

import numpy as np
import pandas as pd

from regatlas.atlas import Atlas
from regatlas.atlas.hierarchy import LINEAGE
from regatlas.cell_types.known_types import INTERFERON_RESPONSE
from regatlas.cell_types.methods.cluster_means import ClusterMeans
from regatlas.cell_types.methods.confidence import NARROW_LEAD
from regatlas.cell_types.methods.marker_matches import MarkerMatch, MarkerScores
from regatlas.cell_types.methods.marker_weights import major_types, marker_weights
from regatlas.cell_types.methods.naming import UNKNOWN, Finding, Name
from regatlas.cell_types.tissues import expected_lists
from regatlas.genes import Species
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.numeric.arrays import FloatArray
from regatlas.signature_genes.gene_lists import Markers, columns_of, own_lists

# Another tissue's list must fit over twice as well as the tissue's own.
FOREIGN_SHARE = 0.45


def by_own_markers(data: FilteredMatrix, means: ClusterMeans, given: Markers) -> list[Finding]:
    lists = own_lists(given)
    alike = {"canonical": True, "sensitivity": np.nan, "specificity": np.nan}
    lists = lists.assign(cell_type=lists["name"], major=lists["name"], **alike)
    return _findings(_scores(data, means, lists, []), means, 1.0)


def by_atlas_markers(
    data: FilteredMatrix, means: ClusterMeans, atlas: Atlas, tissue: str | None
) -> list[Finding]:
    species = data.expression.genes.species
    lists = _atlas_lists(atlas, species)
    # The lists have these genes for monocytes, which any stimulated cell would then pass for.
    interferon = atlas.gene_sets(species=species, gene_set=INTERFERON_RESPONSE)["gene"].tolist()
    scores = _scores(data, means, lists, interferon)
    is_expected = expected_lists(atlas, lists, tissue, species)[scores.lists.major]
    return _findings(scores, means, np.where(is_expected, 1, FOREIGN_SHARE))


def _atlas_lists(atlas: Atlas, species: Species) -> pd.DataFrame:
    """Each list's ``major`` type is the hierarchy's, if that has the type or one above it.

    The lists of whole lineages are left out, as they name no type.
    """
    markers, types = atlas.markers(species=species), atlas.cell_types(species=species)
    tree, names = atlas.hierarchy, types["cell_type"].drop_duplicates()
    parents = types.dropna(subset="parent").groupby("cell_type")["parent"].first()
    majors = {}
    for name, broadest in zip(names, major_types(names, parents), strict=True):
        known = tree.find(name) or tree.find(broadest)
        if known is None:
            majors[name] = broadest
        elif tree.level(known) != LINEAGE:
            majors[name] = tree.major(known)
    return markers.assign(major=markers["cell_type"].map(majors)).dropna(subset="major")


def _scores(
    data: FilteredMatrix, means: ClusterMeans, lists: pd.DataFrame, state: list[str]
) -> MarkerScores:
    weights = marker_weights(lists, columns_of(data, lists["gene"])).among(data.columns)
    in_state = np.setdiff1d(data.positions(state), [-1])
    return MarkerScores(means.log, means.fraction, weights, in_state)


def _findings(
    scores: MarkerScores, means: ClusterMeans, prior: FloatArray | float
) -> list[Finding]:
    def support(match: MarkerMatch | None) -> list[int]:
        return means.kept[match.markers].tolist() if match else []

    found = []
    for cluster in range(len(means.sizes)):
        best = scores.best(cluster, prior)
        second = best and scores.best(cluster, prior, besides=best.major)
        name = _name(best, second)
        if name.cell_type == UNKNOWN:
            found.append(Finding(name, [], support(best)))
            continue
        if means.are_like_random_groups:
            name = replace(name, confidence="low")
        found.append(Finding(name, support(best), support(second)))
    return found


def _name(best: MarkerMatch | None, second: MarkerMatch | None) -> Name:
    """Markers alone never give high confidence."""
    if best is None:
        return Name()
    if not best.convincing:
        return Name(score=best.score, runner_up=best.major, runner_up_score=best.score)
    if second is None:
        return Name(best.major, "medium", "markers", best.score)
    is_clear = best.score - second.score >= NARROW_LEAD
    named = Name(best.major, "medium" if is_clear else "low", "markers", best.score)
    return replace(named, runner_up=second.major, runner_up_score=second.score)
