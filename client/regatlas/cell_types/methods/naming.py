"""From the evidence for each cell type to a cluster's name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regatlas.cell_types.methods.confidence import (
    GOOD_SHARE,
    NARROW_LEAD,
    TIE,
    Confidence,
    confidence_of,
    earns_name,
    fits,
    less_sure,
)
from regatlas.cell_types.methods.evidence import TypeEvidence
from regatlas.cell_types.methods.subtypes import SubtypeFinder
from regatlas.cell_types.methods.tissue_fit import likely_tissues, rest_on_one_type
from regatlas.numeric.arrays import IntArray

UNKNOWN = "unknown"

# Groups of cells drawn at random are mixtures, which resemble each of their parts about this much.
MIXTURE_LEAD = 0.15
# What a type gains in its own tissue and loses in another. Neither undoes a wide lead.
OWN_TISSUE_GAIN, FOREIGN_LOSS = 0.05, 0.1


@dataclass(frozen=True)
class Name:
    cell_type: str = UNKNOWN
    confidence: Confidence = "none"
    evidence: str = ""
    score: float = np.nan
    subtype: str = ""
    subtype_confidence: Confidence = "none"
    runner_up: str = ""
    runner_up_score: float = np.nan
    mixed_with: str = ""

    def mixed(self, second_type: str) -> "Name":
        """For a cluster that shows another type's genes too."""
        of_subtype = less_sure(self.subtype_confidence, "low")
        return replace(
            self, confidence="low", subtype_confidence=of_subtype, mixed_with=second_type
        )

    def withdrawn(self) -> "Name":
        """``unknown``, with this name as the one that came nearest."""
        return Name(score=self.score, runner_up=self.cell_type, runner_up_score=self.score)


class Finding(NamedTuple):
    """Genes are given by their positions in the data, strongest first."""

    name: Name
    markers: list[int]
    runner_up_markers: list[int]


class Namer:
    """Names clusters, given the tissues that they may come from."""

    def __init__(
        self,
        evidence: TypeEvidence,
        tissues: Sequence[str],
        *,
        are_mixtures: bool = False,
        tissues_tell_majors: bool = True,
    ) -> None:
        """``are_mixtures`` if the clusters differ no more than random groups of cells."""
        self._evidence, self._are_mixtures = evidence, are_mixtures
        self._tree = tree = evidence.tree
        own = np.array([any(it in tree.tissues(name) for it in tissues) for name in tree.names])
        foreign = ~np.array([any(tree.lives_in(name, it) for it in tissues) for name in tree.names])
        is_telling = bool(tissues) and tissues_tell_majors
        self._loss = FOREIGN_LOSS * foreign * is_telling
        self._scores = evidence.scores()
        favoured = evidence.scores(OWN_TISSUE_GAIN * own * is_telling) + evidence.bonus - self._loss
        # A type without profiles is no rival of the others, unless it leads them all.
        by_profiles = favoured[:, tree.is_major & evidence.has_profile].max(axis=1, keepdims=True)
        competes = tree.is_major & (evidence.has_profile | (favoured >= by_profiles + TIE))
        self._favoured = np.where(competes, favoured, -np.inf)
        # With no tissue, a subtype of one organ has to earn its name, as it has in another organ.
        out_of_place = foreign if tissues else ~np.array([*map(tree.is_widespread, tree.names)])
        self._subtypes = SubtypeFinder(evidence, FOREIGN_LOSS * (out_of_place & ~tree.is_major))

    @classmethod
    def guessing_tissues(
        cls, evidence: TypeEvidence, sizes: IntArray, *, are_mixtures: bool = False
    ) -> "Namer":
        """A tissue that was guessed from one major type is no evidence for that type."""
        tissues = likely_tissues(evidence, sizes)
        is_circular = rest_on_one_type(tissues, evidence, sizes)
        return cls(
            evidence, tissues, are_mixtures=are_mixtures, tissues_tell_majors=not is_circular
        )

    def name(self, cluster: int) -> Name:
        names, scores = self._tree.names, self._scores[cluster]
        ranked = np.argsort(-self._favoured[cluster], kind="stable")
        best, *others = ranked[np.isfinite(self._favoured[cluster, ranked])]
        rival = self._favoured[cluster, others[0]] if others else 0
        confidence = self._confidence(cluster, best, self._favoured[cluster, best] - rival)
        if confidence == "none":
            broader = self._lineage(cluster, best)
            return replace(
                broader, score=scores[best], runner_up=names[best], runner_up_score=scores[best]
            )
        named = Name(names[best], confidence, self._kinds(cluster, best), scores[best])
        if others:
            named = replace(named, runner_up=names[others[0]], runner_up_score=scores[others[0]])
        subtype, confidence = self._subtypes.narrowest(cluster, named.cell_type, confidence)
        if subtype == named.cell_type or self._are_mixtures:
            return named
        return replace(named, subtype=subtype, subtype_confidence=confidence)

    def _confidence(self, cluster: int, major: int, lead: float) -> Confidence:
        score, share = self._scores[cluster, major], self._evidence.shares[cluster, major]
        if not earns_name(score, share, lead):
            return "none"
        confidence = confidence_of(score - self._loss[major], share, lead)
        if self._are_mixtures:
            return "low" if confidence == "high" and lead >= MIXTURE_LEAD else "none"
        return confidence if self._evidence.has_profile[major] else less_sure(confidence, "medium")

    def _lineage(self, cluster: int, best: int) -> Name:
        """The narrowest lineage that fits, and holds the best type and all that come near it."""
        tree, favoured = self._tree, self._favoured[cluster]
        reach = MIXTURE_LEAD if self._are_mixtures else NARROW_LEAD
        near = favoured > favoured[best] - reach
        score = self._scores[cluster, best]
        for lineage in tree.names.get_indexer(tree.ancestry(tree.names[best])[1:]):
            share = self._evidence.shares[cluster, lineage]
            if tree.includes[lineage, near].all() and fits(score, share):
                return Name(tree.names[lineage], "low", self._kinds(cluster, lineage))
        return Name()

    def _kinds(self, cluster: int, named: int) -> str:
        if not self._evidence.has_profile[named]:
            return "markers"
        is_shown = self._evidence.shares[cluster, named] >= GOOD_SHARE
        return "profiles and markers" if is_shown else "profiles"
