"""Consensus maximisation: one score per candidate from several sources of evidence.

Evidence F is candidates x m sources, in [0, 1]. Each source makes two groups, its supported
candidates F_s and the others 1 − F_s: the 2m columns of A. A group's score q is drawn to its
members' scores u and, with weight α, to its prior y:

    q_l = (Σ_i A_il u_i + α y_l) / (Σ_i A_il + α),    u = A q / m.
"""

import numpy as np

from regatlas.numeric.arrays import BoolArray, FloatArray

_MAX_UPDATES = 99  # the authors' limit


def _groups(evidence: FloatArray, one_sided: BoolArray) -> tuple[FloatArray, FloatArray]:
    """A and y. The prior is 1 with a source's support, and 0 without, or 1/2 if it is one-sided."""
    membership = np.stack([evidence, 1 - evidence], axis=2).reshape(len(evidence), -1)
    prior = np.column_stack([np.ones(len(one_sided)), one_sided / 2]).ravel()
    return membership, prior


def consensus(evidence: FloatArray, one_sided: BoolArray, alpha: float) -> FloatArray:
    """The unique fixed point u, from (diag(Σ_i A_il + α) − AᵀA/m) q = α y."""
    membership, prior = _groups(evidence, one_sided)
    n_sources = evidence.shape[1]
    system = np.diag(membership.sum(axis=0) + alpha) - membership.T @ membership / n_sources
    return membership @ np.linalg.solve(system, alpha * prior) / n_sources


def iterated_consensus(
    evidence: FloatArray, one_sided: BoolArray, alpha: float, tolerance: float
) -> FloatArray:
    """The authors' iteration: from the second source, until √2·‖Δu‖ ≤ tolerance or 99 updates."""
    membership, prior = _groups(evidence, one_sided)
    sizes = membership.sum(axis=0) + alpha
    scores = evidence[:, 1]
    for _ in range(_MAX_UPDATES):
        previous = scores
        scores = membership @ ((previous @ membership + alpha * prior) / sizes) / evidence.shape[1]
        if np.sqrt(2) * np.linalg.norm(scores - previous) <= tolerance:
            break
    return scores
