"""Names clusters by profiles and defining genes, and lists the genes behind each name."""

import numpy as np

from regatlas.cell_types.methods.cluster_means import ClusterMeans
from regatlas.cell_types.methods.confidence import CLEAR_LEAD
from regatlas.cell_types.methods.doublets import second_types
from regatlas.cell_types.methods.marker_matches import LEAST_FRACTION, contrasts
from regatlas.cell_types.methods.naming import Finding, Name, Namer
from regatlas.cell_types.type_profiles import TypeProfiles
from regatlas.numeric.arrays import FloatArray, IntArray

# A gene is a type's if that has it this far above the average type, in natural logarithms.
TYPICAL_RAISE = 1.0
# A cluster with many genes of its own should owe a few to its type, or a fair share to a state.
MANY_GENES, FEW_GENES, TYPE_SHARE, STATE_SHARE = 20, 3, 0.02, 0.1


def by_profiles(profiles: TypeProfiles, means: ClusterMeans, tissues: list[str]) -> list[Finding]:
    """With no tissues, the likely ones are favoured."""
    evidence = profiles.evidence(means.linear, means.sizes)
    are_mixtures = means.are_like_random_groups
    if tissues:
        namer = Namer(evidence, tissues, are_mixtures=are_mixtures)
    else:
        namer = Namer.guessing_tissues(evidence, means.sizes, are_mixtures=are_mixtures)
    raised = np.zeros(means.linear.shape)
    raised[:, means.kept] = contrasts(means.log) * (means.fraction >= LEAST_FRACTION)
    names = [namer.name(cluster) for cluster in range(len(raised))]
    seconds = second_types(evidence, [name.cell_type for name in names], means.sizes)
    found = []
    for name, second, own, own_genes in zip(names, seconds, raised, means.own_genes, strict=True):
        if second:
            name = name.mixed(second)
        elif _rests_on_free_rna(profiles, name, own_genes):
            name = name.withdrawn()
        support = _support(profiles, name.subtype or name.cell_type, own)
        found.append(Finding(name, support, _support(profiles, name.runner_up, own)))
    return found


def _rests_on_free_rna(profiles: TypeProfiles, name: Name, own: IntArray) -> bool:
    """Whether a name lacks a clear lead, and all that sets the cluster apart is foreign to it."""
    leads = profiles.leads(name.cell_type)
    if leads is None or name.score - name.runner_up_score >= CLEAR_LEAD or len(own) < MANY_GENES:
        return False
    of_type = np.isin(own, profiles.columns[leads >= TYPICAL_RAISE]).sum()
    of_states = np.isin(own, profiles.state_columns).mean()
    return bool(of_type < min(FEW_GENES, TYPE_SHARE * len(own)) and of_states < STATE_SHARE)


def _support(profiles: TypeProfiles, name: str, raised: FloatArray) -> list[int]:
    """The type's genes among those that a cluster has ``raised``, strongest first."""
    if (leads := profiles.leads(name)) is not None:
        columns = profiles.columns
        strength = np.where(leads >= TYPICAL_RAISE, leads * raised[columns], 0)
    else:
        defining = profiles.defining.query("column >= 0")
        columns = defining["column"][
            defining["cell_type"].isin(profiles.tree.within(name))
        ].unique()
        strength = raised[columns]
    return columns[np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]].tolist()
