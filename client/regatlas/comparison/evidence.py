"""Further questions to the last comparison: its skew, its random null, and its targets."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.activity.methods.scores import spread
from regatlas.arguments.documentation import documented
from regatlas.comparison.methods.design import Design, sample_design
from regatlas.comparison.methods.skew import binomial_tail, effective_number
from regatlas.comparison.methods.targets import expression_bins, redrawn, relabelled
from regatlas.comparison.study import Comparison, Study, last_study
from regatlas.errors import InputError, unknown
from regatlas.matrix.methods.sampling import ranks_within
from regatlas.notes import progress
from regatlas.numeric.arrays import IntArray
from regatlas.numeric.parallel import thread_map
from regatlas.results.comparison import EXPLAIN, MONTE_CARLO, SKEW_TEST
from regatlas.stats.labels import crossed, group_means

MOST_NETWORKS = 100_000  # They give a p of 0.00001; more would only take hours.
POOLS = 500  # Random networks are tested on at most about this many means of independent cells.
_CELLS_FOR_CORRELATION = 5000  # They give a correlation to within about 0.015.


@documented("ra.skew_test(cells)")
def skew_test(cells: AnnData, *, threads: int | None = None) -> pd.DataFrame:
    """Whether inactivations outnumber activations, for each contrast of the last ``compare``.

    ``binomial_pvalue`` is the paper's one-sided test, which takes TFs as independent. ``pvalue``
    counts the called TFs as the ``effective_tfs`` that their correlated activities are worth.
    """
    study = last_study(cells, threads)
    rows = []
    for each in study.comparisons:
        activity = study.activity[each.rows]
        calls = study.calls(each, study.test(each))
        lost, gained = int((calls < 0).sum()), int((calls > 0).sum())
        called, step = activity[:, calls != 0], -(-len(activity) // _CELLS_FOR_CORRELATION)
        effective = effective_number(
            called[::step] - (group_means(each.unit) @ called)[each.unit[::step]]
        )
        worth = 1 if study.question.paper else effective / max(lost + gained, 1)
        rows.append(
            each.names
            | {
                "tfs": len(calls),
                "inactivated": lost,
                "activated": gained,
                "effective_tfs": effective,
                "pvalue": binomial_tail(lost * worth, gained * worth),
                "binomial_pvalue": binomial_tail(lost, gained),
            }
        )
    table = pd.DataFrame(rows)
    SKEW_TEST.write(cells, study.parameters(cells), {"table": table})
    return table


@documented("ra.monte_carlo(cells, n_networks=200)")
def monte_carlo(
    cells: AnnData, *, n_networks: int = 1000, threads: int | None = None
) -> pd.DataFrame:
    """How often random regulons give as many calls as the last ``compare`` did, per contrast.

    The same cells, depth control and test are used. ``pvalue`` is for the inactivated TFs and
    ``activated_pvalue`` for the others. Each network's counts are kept in
    ``uns["regatlas"]["monte_carlo"]["null"]``.

    Parameters
    ----------
    n_networks
        The number of random networks.
    """
    if not 1 <= n_networks <= MOST_NETWORKS:
        raise InputError(f"The number of networks must be from 1 to {MOST_NETWORKS:,}.")
    study = last_study(cells, threads)
    rows, nulls = [], []
    for each in study.comparisons:
        null = _null_calls(study, each, n_networks, threads)
        calls = study.calls(each, study.test(each))
        observed = np.array([(calls < 0).sum(), (calls > 0).sum()])
        pvalues = (1 + (null >= observed).sum(axis=0)) / (1 + n_networks)
        rows.append(
            each.names
            | {
                "tfs": len(calls),
                "inactivated": observed[0],
                "null_mean": null[:, 0].mean(),
                "null_max": null[:, 0].max(),
                "pvalue": pvalues[0],
                "activated": observed[1],
                "activated_null_mean": null[:, 1].mean(),
                "activated_pvalue": pvalues[1],
            }
        )
        nulls.append(
            pd.DataFrame(each.names | {"inactivated": null[:, 0], "activated": null[:, 1]})
        )
    table = pd.DataFrame(rows)
    parameters = study.parameters(cells) | {"n_networks": n_networks}
    tables = {"table": table, "null": pd.concat(nulls, ignore_index=True)}
    MONTE_CARLO.write(cells, parameters, tables)
    return table


@documented('ra.explain(cells, "NKX2-1")')
def explain(cells: AnnData, tf: str, *, threads: int | None = None) -> pd.DataFrame:
    """A TF's effect in the last ``compare``, as the sum of its targets' contributions.

    Targets come in the order of their ``share`` of the effect. ``expression_effect`` is the
    difference, or slope, of the target's log expression.

    Parameters
    ----------
    tf
        A scored TF.
    """
    study = last_study(cells, threads)
    found = np.flatnonzero(study.tfs == tf)
    found = found if len(found) else np.flatnonzero(study.tfs.str.upper() == tf.upper())
    if not len(found):
        raise unknown("scored TF", tf, study.tfs)
    regulon, profiles = study.weights[found[0]], study.profiles
    log = profiles.log[:, regulon.indices]
    tables = []
    for each in study.comparisons:
        summary = each.design.summary @ _selection(study, each)
        parts = each.design.test_sums(profiles.contributions(summary, regulon)).effect
        table = pd.DataFrame(
            {
                "tf": study.tfs[found[0]],
                "target": study.genes[regulon.indices],
                "weight": regulon.data,
                "contribution": parts,
                "share": parts / (parts.sum() or np.nan),
                "expression_effect": each.design.test_sums((summary @ log).toarray()).effect,
                **each.names,
            }
        )
        tables.append(table.sort_values("share", ascending=False, kind="stable"))
    table = pd.concat(tables, ignore_index=True)
    EXPLAIN.write(cells, study.parameters(cells), {"table": table})
    return table


def _null_calls(study: Study, each: Comparison, n_networks: int, threads: int | None) -> IntArray:
    """Random networks × the numbers of inactivated and of activated TFs."""
    weights, design = study.weights, _pooled(study, each)
    bins, lengths = expression_bins(study.profiles.mean), spread(weights)
    sums = study.profiles.sums(design.summary @ _selection(study, each)).T.astype(np.float32, "C")

    def counted(number: int) -> list[int]:
        rng = np.random.default_rng([study.question.seed, number])
        random = redrawn(weights, rng) if study.question.paper else relabelled(weights, bins, rng)
        # A random regulon's r is so small that its t is r sqrt(G - 2).
        activity = (random @ sums).T / lengths * np.sqrt(weights.shape[1] - 2)
        calls = study.calls(each, design.test_sums(activity, moderate=True))
        return [(calls < 0).sum(), (calls > 0).sum()]

    counts = thread_map(counted, range(n_networks), threads)
    return np.array(list(progress(counts, "Random networks", n_networks)))


def _selection(study: Study, each: Comparison) -> sparse.csr_matrix:
    """Takes a contrast's cells from all that were drawn."""
    return sparse.identity(len(study.activity), format="csr")[each.rows]


def _pooled(study: Study, each: Comparison) -> Design:
    """Many independent cells as means of random pools, on which the test is nearly the same."""
    if each.design.kind != "cells" or len(each.rows) <= 2 * POOLS:
        return each.design
    level = crossed(each.contrast.level)
    sizes = np.bincount(level)
    # A trend weighs each stage by its cells; the two sides of a difference need no such care.
    share = sizes / len(level) if each.contrast.is_trend else np.full(len(sizes), 0.5)
    shuffled = ranks_within(level, np.random.default_rng(study.question.seed).random(len(level)))
    pool = shuffled % np.ceil(POOLS * share).astype(np.int64)[level]
    return sample_design(each.contrast, crossed(level, pool), 1)
