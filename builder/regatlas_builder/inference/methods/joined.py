"""Regulons from many compendia and from evidence for edges.

A TF's targets are the genes that follow it in whitened co-expression (``coexpression``), which
standardised over the genes gives z. The mRNA of some TFs says little of their activity, so the
genes that follow the TF's published targets count too, as y. What many TFs share names none of
them, so the rows of z + y / 2 are made less alike, giving d. With m the number of motif scans that
have an edge and l the literature's signed support for it,

    weight = d (1 + 0.3 m) + 2 l.

Each TF keeps the targets with the largest absolute weights, and is never its own target.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas_builder.inference.methods import coexpression, grades
from regatlas_builder.inference.methods.coexpression import CentredCompendium

# Genes that follow a TF's published targets count half as much as those that follow the TF.
FOLLOWING_TARGETS = 0.5
# With this many published targets, their co-expression is half signal and half noise.
HALF_TRUSTED_TARGETS = 20
# A motif in a promoter is common and proves little: it only favours a co-expressed gene.
MOTIF_GAIN = 0.3
# One paper is worth this many standard deviations of co-expression: too few to make an edge.
PAPER_WORTH = 2.0
# Further papers add as their square root, up to a limit, so that fame does not decide.
MOST_PAPERS = 9
SPLITS = 5  # Each gives two halves, so that stability comes in tenths.


@dataclass(frozen=True)
class EdgeEvidence:
    """TFs x genes. Where a recipe has no evidence of a kind, its matrix is empty."""

    papers: sparse.csr_matrix
    """How many papers report the edge (1 if not stated); negative for repression."""
    motifs: sparse.csr_matrix
    """How many scans find the TF's motif in the gene's promoter."""


@dataclass(frozen=True)
class JoinedRegulons:
    edges: pd.DataFrame
    """``tf`` and ``target`` as positions among the genes, ``weight``, ``correlation``, and the
    ``compendia`` that each show the edge by themselves."""
    regulons: pd.DataFrame
    """``tf`` as a position among the genes, ``agreement``, ``literature_z`` and ``grade``."""


@dataclass(frozen=True)
class JoinedMethod:
    """Each compendium is profiles x genes of log values, with NaN for a gene that it lacks."""

    tfs: IntArray
    """Positions among the genes, in the order of the evidence's rows."""
    evidence: EdgeEvidence
    may_be_target: BoolArray
    regulon_size: int

    def regulons(self, compendia: Sequence[FloatArray]) -> JoinedRegulons:
        """A TF that varies in no compendium gets no regulon."""
        centred = [coexpression.centred(values) for values in compendia]
        method = self._among_varying_genes(centred)
        weights, follows_tf = method._weights(centred)
        tfs, (row, target) = method.tfs, _largest(weights, self.regulon_size)
        weight = weights[row, target]
        correlation, agreeing = coexpression.of_edges(centred, tfs, row, target, np.sign(weight))
        edges = {
            "tf": tfs[row],
            "target": target,
            # Further decimals are noise, and would double the file.
            "weight": weight.astype(float).round(2),
            "correlation": correlation.astype(float).round(3),
            "compendia": agreeing,
        }
        graded = grades.graded(centred, tfs, follows_tf, method.evidence.papers.sign())
        return JoinedRegulons(pd.DataFrame(edges), graded)

    def stability(self, edges: pd.DataFrame, compendia: Sequence[FloatArray]) -> FloatArray:
        """The share of halves in which each edge is found again, with its sign.

        A half has half of the profiles of every compendium, so this measures the noise of sampling
        and not that of studies.
        """
        wanted = pd.MultiIndex.from_arrays([edges["tf"], edges["target"], edges["weight"] > 0])
        random, found = np.random.default_rng(0), []
        for _ in range(SPLITS):
            orders = [random.permutation(len(values)) for values in compendia]
            for start in (0, 1):
                halves = (it[order[start::2]] for it, order in zip(compendia, orders, strict=True))
                found.append(wanted.isin(self._signed_edges([it for it in halves if len(it) > 1])))
        return np.mean(found, axis=0)

    def _signed_edges(self, compendia: Sequence[FloatArray]) -> pd.MultiIndex:
        centred = [coexpression.centred(values) for values in compendia]
        method = self._among_varying_genes(centred)
        weights, _ = method._weights(centred)
        row, target = _largest(weights, self.regulon_size)
        return pd.MultiIndex.from_arrays([method.tfs[row], target, weights[row, target] > 0])

    def _among_varying_genes(self, compendia: Sequence[CentredCompendium]) -> "JoinedMethod":
        varies = np.any([each.values.any(axis=0) for each in compendia], axis=0)
        rows = np.flatnonzero(varies[self.tfs])
        evidence = EdgeEvidence(self.evidence.papers[rows], self.evidence.motifs[rows])
        return JoinedMethod(
            self.tfs[rows], evidence, self.may_be_target & varies, self.regulon_size
        )

    def _weights(self, compendia: Sequence[CentredCompendium]) -> tuple[FloatArray, FloatArray]:
        """TFs x genes: every possible edge's weight, and the z that it started from."""
        tfs, literature = self.tfs, self.evidence.papers.astype(np.float32)
        papers = literature.data
        literature.data = np.sign(papers) * np.sqrt(np.minimum(abs(papers), MOST_PAPERS))
        genes = coexpression.whitened(compendia)
        follows_tf = coexpression.with_tfs(genes, tfs)
        follows_targets = _following_targets(genes, tfs, literature)
        weights = _less_alike(follows_tf + FOLLOWING_TARGETS * follows_targets, tfs)
        weights *= 1 + MOTIF_GAIN * self.evidence.motifs.astype(np.float32).toarray()
        weights += PAPER_WORTH * literature.toarray()
        weights[:, ~self.may_be_target] = 0
        weights[np.arange(len(tfs)), tfs] = 0
        return weights, follows_tf


def _following_targets(
    genes: FloatArray, tfs: IntArray, literature: sparse.csr_matrix
) -> FloatArray:
    """Each gene's co-expression with a TF's published targets other than itself."""
    together = (literature @ genes.T) @ genes
    together -= literature.multiply(np.square(genes).sum(axis=0)).toarray()
    published = np.diff(literature.indptr)
    trust = np.sqrt(published / (published + HALF_TRUSTED_TARGETS), dtype=np.float32)
    return coexpression.standardised(together, tfs) * trust[:, None]


def _less_alike(scores: FloatArray, tfs: IntArray) -> FloatArray:
    """(C + I)^-1/2 times the rows, with C their correlations. Each row keeps its spread."""
    spread = scores.std(axis=1, keepdims=True)
    rows = scores / spread
    variances, axes = np.linalg.eigh(rows @ rows.T / rows.shape[1])
    return coexpression.standardised((axes / np.sqrt(variances + 1)) @ axes.T @ rows, tfs) * spread


def _largest(weights: FloatArray, size: int) -> tuple[IntArray, IntArray]:
    """The rows and columns of each row's largest absolute values, but for those that round to 0."""
    size = min(size, weights.shape[1])
    columns = np.sort(np.argpartition(-abs(weights), size - 1, axis=1)[:, :size], axis=1).ravel()
    rows = np.repeat(np.arange(len(weights)), size)
    kept = abs(weights[rows, columns]) >= 0.01
    return rows[kept], columns[kept]
