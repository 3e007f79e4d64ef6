from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from regatlas.stats import benjamini_hochberg, group_moments, moments, ranks
from regatlas.stats.welch import log_t_tail
from whole_matrix import cluster_tests_of


def simulated(seed, n_cells=120, n_genes=25, n_clusters=3):
    """Sparse values with ties, and codes that leave some cells out."""
    random = np.random.default_rng(seed)
    values = np.round(random.gamma(1, 2, (n_cells, n_genes)), 1)
    values *= random.random(values.shape) < np.linspace(0.3, 1, n_genes)
    return values, random.permutation(np.arange(n_cells) % (n_clusters + 1) - 1)


def sides(values, codes):
    for cluster in range(codes.max() + 1):
        yield cluster, values[codes == cluster], values[(codes != cluster) & (codes >= 0)]


@given(st.integers(0, 10**6), st.sampled_from([None, 0.5]), st.integers(2, 9), st.booleans())
def test_welch_and_wilcoxon_match_scipy(seed, floor, n_clusters, negatives):
    values, codes = simulated(seed, 200, n_clusters=n_clusters)
    values[::7] *= -1 if negatives else 1
    matrix, options = sparse.csr_matrix(values), {"floor": floor, "paper": True}
    welch = cluster_tests_of(matrix, codes, "welch", **options)
    wilcoxon = cluster_tests_of(matrix, codes, "wilcoxon", **options)
    for cluster, own, rest in sides(values if floor is None else np.maximum(values, floor), codes):
        t = stats.ttest_ind_from_stats(
            *(x for s in (own, rest) for x in (s.mean(0), s.std(0, ddof=1), len(s))),
            equal_var=False,
            alternative="greater",
        )
        u = stats.mannwhitneyu(own, rest, alternative="greater", method="asymptotic")
        np.testing.assert_allclose(welch.statistic[cluster], t.statistic, atol=1e-10)
        np.testing.assert_allclose(welch.pvalue[cluster], t.pvalue, rtol=1e-8)
        np.testing.assert_allclose(wilcoxon.pvalue[cluster], u.pvalue, rtol=1e-9)
        np.testing.assert_allclose(welch.padj[cluster], stats.false_discovery_control(t.pvalue))
        np.testing.assert_allclose(welch.moments.rest.mean[cluster], rest.mean(0), atol=1e-12)


def test_wilcoxon_is_exact_for_small_untied_sides():
    values, codes = np.random.default_rng(0).random((30, 10)), np.arange(30) % 3
    result = cluster_tests_of(sparse.csr_matrix(values), codes, "wilcoxon")
    for cluster, own, rest in sides(values, codes):
        exact = stats.mannwhitneyu(own, rest, alternative="greater", method="exact")
        np.testing.assert_allclose(result.pvalue[cluster], exact.pvalue)


def test_rare_genes_in_a_small_cluster_get_nearly_their_permutation_p():
    random = np.random.default_rng(1)
    values = random.random((80, 12)) * (random.random((80, 12)) < np.linspace(0, 0.3, 12))
    values[0], values[1, ::2] = 0.9, 0.6
    codes = (np.arange(80) >= 3).astype(int)
    midranks = stats.rankdata(values, axis=0)
    every = midranks[list(combinations(range(80), 3))].sum(axis=1)
    exact = (every >= midranks[:3].sum(axis=0)).mean(axis=0)
    matrix = sparse.csr_matrix(values)
    ratio = cluster_tests_of(matrix, codes).pvalue[0] / exact
    assert ratio.min() > 0.7 and ratio.max() < 1.5
    normal = cluster_tests_of(matrix, codes, paper=True).pvalue[0] / exact
    assert normal.min() < 1e-3


def test_rare_genes_in_a_large_cluster_get_fishers_p_when_their_values_are_equal():
    codes, pairs = (np.arange(5000) >= 300).astype(int), [(2, 0), (5, 9), (25, 200), (250, 30)]
    values = np.zeros((5000, len(pairs)))
    for gene, (inside, outside) in enumerate(pairs):
        values[300 - inside : 300 + outside, gene] = 1
    expected = [stats.hypergeom.logsf(a - 1, 5000, a + b, 300) for a, b in pairs]
    found = cluster_tests_of(sparse.csr_matrix(values), codes, "wilcoxon").log_p[0]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_auto_follows_cluster_size_and_skips_single_cells():
    values, _ = simulated(0, 40)
    codes = np.repeat([0, 1, 2, 3], [1, 5, 6, 28])
    matrix = sparse.csr_matrix(values)
    auto = cluster_tests_of(matrix, codes)
    assert auto.tested.tolist() == [False, True, True, True]
    assert np.isnan(auto.padj[0]).all()
    np.testing.assert_equal(auto.log_p[1], cluster_tests_of(matrix, codes, "wilcoxon").log_p[1])
    two = values[codes == 2], values[codes != 2]
    welch, student = (
        stats.ttest_ind(*two, equal_var=pooled, alternative="greater").pvalue
        for pooled in (False, True)
    )
    np.testing.assert_allclose(
        auto.pvalue[2], np.where(welch < 0.5, np.maximum(welch, student), welch)
    )
    assert auto.methods[3] == "wilcoxon"
    assert cluster_tests_of(matrix, codes, paper=True).methods[1:] == ["wilcoxon", "welch", "welch"]


@pytest.mark.parametrize("method", ["welch", "wilcoxon"])
def test_constant_sides_give_p_one(method):
    codes = np.arange(200) % 2
    values = np.column_stack([np.zeros(200), np.full(200, 0.1), 0.3 + 0.4 * codes])
    assert (cluster_tests_of(sparse.csr_matrix(values), codes, method).pvalue == 1).all()


def test_blocks_pieces_and_entry_order_do_not_matter(monkeypatch):
    values, codes = simulated(3, n_genes=300)
    whole = cluster_tests_of(sparse.csr_matrix(values), codes, "wilcoxon", threads=1)
    monkeypatch.setattr(ranks, "VALUES_PER_BLOCK", 1)
    monkeypatch.setattr(moments, "CELLS_PER_PIECE", 7)
    unsorted = sparse.csr_matrix(values[:, ::-1])[:, np.arange(300)[::-1]]
    assert not unsorted.has_sorted_indices
    pieces = cluster_tests_of(unsorted, codes, "wilcoxon", threads=3)
    np.testing.assert_array_equal(pieces.log_p, whole.log_p)
    np.testing.assert_allclose(pieces.moments.variance, whole.moments.variance)


def test_a_strong_marker_does_not_swamp_its_rest():
    values = np.array([[1e9], [2e9], [1e-3], [2e-3], [3e-3]])
    rest = group_moments(sparse.csr_matrix(values), np.array([0, 0, 1, 1, 1])).rest
    assert rest.variance[0, 0] == pytest.approx(1e-6)


def test_t_tail_matches_scipy_and_outlasts_it():
    t, freedom = np.meshgrid(np.linspace(-30, 36, 400), np.geomspace(1, 1e6, 200))
    np.testing.assert_allclose(log_t_tail(t, freedom), np.log(stats.t.sf(t, freedom)), atol=1e-9)
    for freedom in (500.0, 5e4):
        far = log_t_tail(np.linspace(30, 300, 5000), np.full(5000, freedom))
        assert far[-1] < -1000 and (np.diff(far) < 0).all()
        assert np.abs(np.diff(far, 2)).max() < 0.01


def test_missing_p_values_are_not_counted_as_tests():
    adjusted = benjamini_hochberg(np.array([0.04, np.nan, 0.01]))
    np.testing.assert_allclose(adjusted, [0.04, np.nan, 0.02])


def test_samseq_finds_planted_genes_and_not_sequencing_depth():
    random = np.random.default_rng(0)
    codes = np.arange(90) % 3
    rate = np.tile(random.gamma(2, 2, 700), (90, 1))
    rate[codes == 1, :40] *= 4
    rate[codes == 0] *= 3
    result = cluster_tests_of(
        sparse.csr_matrix(random.poisson(rate).astype(float)), codes, "samseq"
    )
    called = result.padj < 0.2
    assert called[1, :40].mean() > 0.9
    assert called[1, 40:].sum() < 0.35 * called[1].sum()
    assert abs(np.median(result.statistic[0])) < 0.05 * result.statistic[1].max()
