import numpy as np
import pytest
from scipy import sparse, stats

from regatlas.comparison.methods.counts import completed, gene_factors, lowest_of_unseen, recovered
from regatlas.comparison.methods.depth import common_depths, thinned
from regatlas.matrix.methods.blocks import from_matrix
from regatlas.matrix.methods.sampling import draw_cells


def test_units_end_with_one_distribution_of_depths(rng):
    unit = np.repeat([0, 1, 2, 3], [3000, 1000, 2000, 2])
    depth = rng.lognormal(np.array([8, 8, 9, 4])[unit], np.array([0.2, 0.8, 0.5, 0.1])[unit])
    common = common_depths(depth, unit, 5, rng)
    assert (common <= depth).all()
    for other in (1, 2):
        assert stats.ks_2samp(common[unit == 0], common[unit == other]).statistic < 0.005
    # The two shallow cells lower no others, and nothing is lost beyond need.
    assert np.median(common[unit == 2]) == pytest.approx(np.exp(8), rel=0.1)


@pytest.mark.parametrize("count", [1, 7, 500, 2.5])
def test_thinning_is_binomial(rng, count):
    counts = from_matrix(np.full((200, 200), count, np.float32))
    share = np.repeat([0.3, 1.0], 100)
    kept = thinned(counts, share, rng.integers(2**63, size=200)).to_csr().toarray()
    assert (kept[100:] == count).all()
    assert kept[:100].mean() == pytest.approx(0.3 * count, rel=0.03)
    assert kept[:100].var() == pytest.approx(0.21 * (count // 1 + (count % 1) ** 2), rel=0.05)
    assert abs(np.corrcoef(kept[:100, :-1].ravel(), kept[:100, 1:].ravel())[0, 1]) < 0.03


def test_counts_are_recovered_from_normalised_values(pancreas, rng):
    counts = pancreas.X[:300].astype(float)
    normalised = sparse.csr_matrix(counts.multiply(1e4 / counts.sum(axis=1)))
    block = from_matrix(normalised)
    assert (recovered(block, gene_factors(block)).to_csr() != counts).nnz == 0

    fpkm = sparse.csr_matrix(normalised.multiply(rng.lognormal(0, 0.7, counts.shape[1])))
    factors = gene_factors(from_matrix(fpkm[:200]))
    factors = completed(factors, lowest_of_unseen(from_matrix(fpkm), factors))
    assert (recovered(from_matrix(fpkm), factors).to_csr() != counts).nnz < 0.02 * counts.nnz

    fpkm.data *= rng.lognormal(0, 0.5, fpkm.nnz)
    assert gene_factors(from_matrix(fpkm[:100])) is None


def test_only_large_units_are_cut(rng):
    unit = rng.permutation(np.repeat([0, 1, 2], [30, 5000, 2000]))
    drawn = draw_cells(unit, 1030, rng)
    assert np.bincount(unit[drawn]).tolist() == [30, 500, 500]
    assert (np.diff(drawn) > 0).all()


def test_thinning_does_not_depend_on_the_order_in_which_genes_are_stored():
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(2, (5, 50)).astype(np.float32))
    backwards = counts[:, ::-1]
    backwards.sort_indices()
    unsorted = sparse.csr_matrix((backwards.data, 49 - backwards.indices, backwards.indptr))
    assert not unsorted.has_sorted_indices
    first, second = (
        thinned(from_matrix(each), np.full(5, 0.5), np.arange(5)).to_csr().toarray()
        for each in (counts, unsorted)
    )
    np.testing.assert_array_equal(first, second)
