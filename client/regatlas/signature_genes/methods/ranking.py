"""From one cluster's metrics to its ranked signature genes."""

from dataclasses import dataclass

import numpy as np

from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.signature_genes.methods.logistic import ridge_logistic, unpenalised_logistic
from regatlas.signature_genes.methods.metrics import METRICS, GeneEvidence
from regatlas.stats import benjamini_hochberg

LEAST_MARKERS = 2  # One marker could be any gene's accident.
LEAST_FOLD = 1.5  # the R package's
PAPER_FRACTION = 0.8  # of a cluster's cells that must detect the gene, in the R package
LEAST_FRACTION = 0.25  # the same for droplets, where dropout hides good markers from that rule
COMMON, UNIQUE, TEST, SIMILARITY = range(len(METRICS))


@dataclass(frozen=True)
class SignatureModel:
    """The logistic model of one cluster."""

    positives: IntArray
    negatives: IntArray
    intercept: float
    weights: FloatArray
    """In the order of ``METRICS``; NaN for a metric left out."""


@dataclass(frozen=True)
class Ranking:
    genes: IntArray
    """The genes that qualify, best first."""
    scores: FloatArray
    model: SignatureModel | None = None

    def top(self, n_genes: int | None) -> "Ranking":
        return Ranking(self.genes[:n_genes], self.scores[:n_genes], self.model)


def train(metrics: FloatArray, markers: BoolArray, paper: bool) -> SignatureModel | None:
    """Fit known markers against as many genes that are not common, unique or significant.

    ``metrics`` is genes x ``METRICS``. The paper's fit leaves out common and unique unless they
    vary among the markers. There is no model without 2 markers and 2 such other genes, or if no
    metric favours the markers.
    """
    positives = np.flatnonzero(markers)
    pool = np.flatnonzero(~markers & (metrics[:, COMMON] == 0) & (metrics[:, UNIQUE] == 0))
    negatives = pool[np.argsort(metrics[pool, TEST], kind="stable")[: len(positives)]]
    if len(negatives) < LEAST_MARKERS:
        return None
    training = np.union1d(positives, negatives)
    used = [TEST, SIMILARITY]
    used += [m for m in (COMMON, UNIQUE) if not paper or np.ptp(metrics[positives, m]) > 0]
    fit = unpenalised_logistic if paper else ridge_logistic
    coefficients = fit(metrics[training][:, used], markers[training])
    weights = np.full(len(METRICS), np.nan)
    weights[used] = coefficients[1:]
    return (
        SignatureModel(positives, negatives, coefficients[0], weights)
        if coefficients[1:].any()
        else None
    )


def rank_genes(
    evidence: GeneEvidence, cluster: int, markers: BoolArray, paper: bool, max_p: float, fdr: bool
) -> Ranking:
    """Rank by the model's linear predictor, scaled to 0 ... 1, or without a model by similarity.

    Genes qualify by p < ``max_p`` (adjusted, with ``fdr``) and, unless ``paper``, by a fold of 1.5
    and detection in a quarter of the cluster. Markers of which fewer than 2 then qualify are not
    this cluster's, and train no model.
    """
    metrics, tests = evidence.metrics[cluster], evidence.tests
    qualify = (tests.padj if fdr else tests.pvalue)[cluster] < max_p
    if not paper:
        qualify &= evidence.fold[cluster] >= LEAST_FOLD
        qualify &= evidence.fraction[cluster] >= LEAST_FRACTION
    genes = np.flatnonzero(qualify)
    apt = paper or markers[genes].sum() >= LEAST_MARKERS
    model = train(metrics, markers, paper) if apt else None
    scores = metrics[genes, SIMILARITY]
    if model is not None and len(genes):
        eta = metrics[genes] @ np.nan_to_num(model.weights)
        scores = (eta - eta.min()) / np.ptp(eta) if np.ptp(eta) > 0 else np.ones(len(eta))
    order = np.argsort(-scores, kind="stable")
    return Ranking(genes[order], scores[order], model)


def reference_marker_free(
    evidence: GeneEvidence, cluster: int, detected: float, max_p: float, fdr: bool
) -> Ranking:
    """The authors' signature without markers, by increasing p and then decreasing fold.

    Genes need a mean of ``detected`` or more, to exceed it in 80% of the cluster, a fold of 1.5 and
    p < ``max_p``, which ``fdr`` adjusts among the genes that pass the rest.
    """
    fold, log_p = evidence.fold[cluster], evidence.tests.log_p[cluster]
    genes = np.flatnonzero(
        (evidence.mean[cluster] >= detected)
        & (evidence.fraction[cluster] >= PAPER_FRACTION)
        & (fold >= LEAST_FOLD)
    )
    p = np.exp(log_p[genes])
    genes = genes[(benjamini_hochberg(p) if fdr else p) < max_p]
    genes = genes[np.lexsort((-fold[genes], log_p[genes]))]
    return Ranking(genes, evidence.metrics[cluster, genes, TEST])
