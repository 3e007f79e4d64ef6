"""The evidence as arrays for the page's scripts. Their size does not grow with the cells."""

from typing import Any

import numpy as np
from scipy import sparse

from regatlas.activity.activities import activity_of
from regatlas.activity.scoring.alignment import align
from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray
from regatlas.pipeline.report.evidence import Evidence, overall_spread
from regatlas.pipeline.report.packing import packed_integers, packed_rows
from regatlas.results.activity import is_scored
from regatlas.stats import Moments

SHADES = 7  # On either side of zero. The eye tells no more apart among dots.
FINE_STEPS = 1000  # For numbers that are printed.
BRIGHTEST = 0.995  # The quantile of the cells at which a map's colours end.


def packed_evidence(evidence: Evidence) -> dict[str, Any]:
    parts = {
        "map": _map(evidence),
        "conditions": _conditions(evidence),
        "targets": _targets(evidence),
    }
    if (genes := evidence.cluster_genes) is not None:
        parts["clusters"] = {
            "mrna": packed_rows(_of_own_genes(evidence, genes.mean), FINE_STEPS),
            "detected": packed_rows(_of_own_genes(evidence, genes.fraction), FINE_STEPS),
        }
    return parts


def _map(evidence: Evidence) -> dict[str, Any] | None:
    if evidence.cell_map is None:
        return None
    cells, (rows, places, name) = evidence.findings.cells, evidence.cell_map
    packed = {
        "name": name,
        "places": packed_rows((places - places.mean(axis=0)).T, FINE_STEPS),
        "clusters": packed_integers(evidence.findings.codes[rows]),
    }
    if is_scored(cells):
        scores = activity_of(cells, rows, dtype=np.float32).rename(columns=str)
        values = np.ascontiguousarray(scores.T.reindex(evidence.tfs["tf"]))
        packed["activity"] = packed_rows(values, SHADES, _brightest(values))
    if evidence.data is not None and len(evidence.tfs):
        values = evidence.data.expression.log_values.dense(rows, evidence.own_genes.clip(0))
        values = np.ascontiguousarray(values.T, np.float32)
        values[evidence.own_genes < 0] = np.nan
        packed["mrna"] = packed_rows(values, SHADES, _brightest(values))
    return packed


def _conditions(evidence: Evidence) -> dict[str, Any] | None:
    if evidence.conditions is None or evidence.condition_activity is None:
        return None
    packed = {
        "column": evidence.conditions.column,
        "levels": evidence.conditions.levels,
        "units": evidence.conditions.units.to_dict("records"),
        "activity": packed_rows(evidence.condition_activity.to_numpy().T, FINE_STEPS),
    }
    if evidence.data is not None:
        sums = evidence.data.expression.log_values.moments(evidence.conditions.codes)
        packed["mrna"] = packed_rows(_of_own_genes(evidence, sums.mean), FINE_STEPS)
    return packed


def _targets(evidence: Evidence) -> dict[str, Any] | None:
    """The network's weights, and each gene's change of z-score in each cluster and contrast.

    A TF's change of activity is in proportion to the sum of their products.
    """
    if evidence.network is None or evidence.data is None:
        return None
    genes = evidence.data.expression.genes
    least = evidence.findings.parameters["score"]["min_coverage"]
    try:
        aligned = align(evidence.network, genes, genes.is_first, evidence.atlas.gene_index, least)
    except InputError:
        return None
    place = aligned.tfs.astype(str).get_indexer(evidence.tfs["tf"])
    no_targets = sparse.csr_matrix((1, len(aligned.universe)))
    weights = sparse.vstack([aligned.weights, no_targets], "csr")[place]
    used = np.unique(weights.indices)
    weights, symbols = weights[:, used], np.asarray(genes.symbols)[aligned.universe[used]]
    packed: dict[str, Any] = {
        "genes": symbols.tolist(),
        "starts": packed_integers(weights.indptr),
        "columns": packed_integers(weights.indices),
        "weights": packed_rows(weights.data[None], FINE_STEPS),
    }
    if evidence.cluster_genes is not None and len(evidence.findings.sizes) > 1:
        changes = _z_changes(evidence.cluster_genes.of_genes(aligned.universe))
        packed["clusters"] = packed_rows(changes[:, used], FINE_STEPS)
    if (effects := evidence.findings.gene_effects) is not None:
        changes = effects.drop_duplicates("gene").set_index("gene").reindex(symbols).to_numpy()
        packed["contrasts"] = packed_rows(changes.T, FINE_STEPS)
    return packed


def _of_own_genes(evidence: Evidence, values: FloatArray) -> FloatArray:
    """Groups × all genes as ``tfs`` × groups; NaN where the data lacks a TF's gene."""
    return np.where(evidence.own_genes >= 0, values[:, evidence.own_genes], np.nan).T


def _brightest(values: FloatArray) -> FloatArray:
    """Of each row's absolute values; for a gene of very few cells, their highest."""
    rising = np.sort(np.fmax(np.abs(values), 0), axis=1)
    usual = rising[:, int(BRIGHTEST * values.shape[1])]
    return np.where(usual > 0, usual, rising[:, -1])


def _z_changes(genes: Moments) -> FloatArray:
    """Inside less outside each cluster, centred over the genes as a cell's score is."""
    changes = (genes.mean - genes.rest.mean) / overall_spread(genes)[1]
    return changes - changes.mean(axis=1, keepdims=True)
