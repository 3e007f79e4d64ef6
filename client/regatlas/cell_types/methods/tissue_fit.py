"""How well a tissue accounts for the clusters that were found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regatlas.atlas.hierarchy import Hierarchy
from regatlas.cell_types.methods.confidence import FAIR_SCORE
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.numeric.arrays import IntArray

# How likely a tissue is to yield a type: its own, one that all tissues have, or another's.
OWN, WIDESPREAD, FOREIGN = 1.0, 0.5, 0.02
BLOOD_IN_MARROW = 0.9  # Marrow is full of blood, and is told from it by its precursors.
# A cluster may be of a type that scores less than its best, but e times less likely for each such
# shortfall. So a clear lead makes a rival about as unlikely as a foreign tissue does.
SHORTFALL = 0.03
# Tissues that fit nearly as well as the best are as likely. One that fits worse than this has a
# sixth of the clusters against it, as when several organs were pooled.
NEARLY_AS_WELL, LEAST_LIKELY_FIT = 0.98, 0.3


def tissue_fits(evidence: TypeEvidence, sizes: IntArray, tissues: Sequence[str]) -> pd.Series:
    """For each tissue, the geometric mean of the clusters' likelihoods; 0.5 with no clusters.

    A cluster weighs as the root of its cells, since a tissue's own cells are often a minority.
    """
    scores = _telling_scores(evidence, sizes)
    if scores.empty:
        return pd.Series(WIDESPREAD, tissues)
    closeness = np.exp(scores.sub(scores.max(axis=1), axis=0).to_numpy() / SHORTFALL)
    weights, fits = np.sqrt(sizes[scores.index]), []
    for tissue in tissues:
        of_types = [_likelihood(evidence.tree, name, tissue) for name in scores]
        likelihoods = (closeness * of_types).max(axis=1)
        fits.append(np.exp(np.average(np.log(likelihoods), weights=weights)))
    return pd.Series(fits, tissues, float)


def likely_tissues(evidence: TypeEvidence, sizes: IntArray) -> list[str]:
    """Of the tissues with types of their own among the clusters, those that fit best."""
    tree = evidence.tree
    shown = set().union(*map(tree.tissues, _telling_scores(evidence, sizes).idxmax(axis=1)))
    fits = tissue_fits(evidence, sizes, tree.every_tissue)
    likely = fits >= max(NEARLY_AS_WELL * fits.max(), LEAST_LIKELY_FIT)
    return [tissue for tissue in fits.index[likely] if tissue in shown]


def rest_on_one_type(tissues: Sequence[str], evidence: TypeEvidence, sizes: IntArray) -> bool:
    """Whether the clusters show no more than one of the tissues' own major types."""
    tree, nearest = evidence.tree, _telling_scores(evidence, sizes).idxmax(axis=1)
    return len({tree.major(name) for name in nearest if {*tree.tissues(name)} & {*tissues}}) < 2


def _telling_scores(evidence: TypeEvidence, sizes: IntArray) -> pd.DataFrame:
    """Clusters x major types and subtypes, for the clusters that resemble any type.

    A subtype's genes may be common elsewhere, so it has its major type's bonus.
    """
    tree, scores = evidence.tree, evidence.stand_in_scores
    majors = tree.major_positions
    favoured = np.where(majors >= 0, scores + evidence.bonus[:, majors], -np.inf)
    is_telling = (favoured.max(axis=1) >= FAIR_SCORE) & (sizes > 0)
    return pd.DataFrame(favoured, columns=tree.names)[is_telling]


def _likelihood(tree: Hierarchy, name: str, tissue: str) -> float:
    if tissue in tree.tissues(name):
        return OWN
    if tissue == "bone marrow" and "blood" in tree.tissues(name):
        return BLOOD_IN_MARROW
    return WIDESPREAD if tree.lives_in(name, tissue) else FOREIGN
