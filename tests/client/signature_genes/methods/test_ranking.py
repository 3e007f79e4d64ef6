import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit

from regatlas.matrix.methods.linear import LinearMatrix
from regatlas.matrix.methods.thresholds import Thresholds
from regatlas.matrix.methods.values import HeldValues
from regatlas.signature_genes.methods.logistic import ridge_logistic, unpenalised_logistic
from regatlas.signature_genes.methods.metrics import gather_evidence
from regatlas.signature_genes.methods.ranking import train
from regatlas.signature_genes.methods.validation import hold_out
from whole_matrix import cluster_tests_of


@given(st.integers(0, 10**6), st.integers(16, 60))
def test_metrics_follow_their_definitions(seed, n_cells):
    random = np.random.default_rng(seed)
    codes = np.arange(n_cells) % 4 - 1
    values = random.gamma(1, random.gamma(1, 20, (4, 80))[codes])
    values *= random.random(values.shape) < np.linspace(0.05, 1, 80)
    matrix, genes = sparse.csr_matrix(values), np.flatnonzero(values[codes >= 0].any(axis=0))[1:]
    tests = cluster_tests_of(matrix, codes, "welch", genes=genes, floor=0.01)
    evidence = gather_evidence(
        LinearMatrix(HeldValues(matrix)), codes, genes, tests, Thresholds.in_units_of(1), True
    )
    x, codes = np.maximum(values[codes >= 0][:, genes], 0.01), codes[codes >= 0]
    for cluster in range(3):
        own, p = codes == cluster, tests.pvalue[cluster]
        expected = [
            (x[own] >= 5).sum(axis=0) >= np.ceil(0.8 * own.sum()),
            x[own].mean(axis=0) / np.quantile(x[~own], 0.85, axis=0) >= 2,
            np.log(p) / np.log(p.min()),
            (1 + np.corrcoef(own, x.T)[0, 1:]) / 2,
        ]
        np.testing.assert_allclose(evidence.metrics[cluster].T, expected, atol=1e-10)


@pytest.fixture
def overlapping_classes():
    random = np.random.default_rng(0)
    labels = np.arange(60) < 30
    return random.normal(size=(60, 3)) + 0.7 * labels[:, None], labels


def test_ridge_fit_matches_scikit_learn(overlapping_classes):
    features, labels = overlapping_classes
    peer = LogisticRegression(tol=1e-10).fit(features, labels)
    expected = [*peer.intercept_, *peer.coef_[0]]
    np.testing.assert_allclose(ridge_logistic(features, labels), expected, atol=1e-5)
    without_third = ridge_logistic(features[:, :2], labels)
    np.testing.assert_allclose(ridge_logistic(features * [1, 1, -1], labels), [*without_third, 0])


def test_unpenalised_fit_matches_statsmodels_and_drops_aliased_features(overlapping_classes):
    features, labels = overlapping_classes
    expected = Logit(labels, np.column_stack([np.ones(60), features])).fit(disp=0).params
    fitted = unpenalised_logistic(np.column_stack([features, 2 * features[:, 0]]), labels)
    np.testing.assert_allclose(fitted, [*expected, 0], atol=1e-7)


def test_a_marker_is_never_a_negative_and_one_marker_is_too_few():
    metrics = np.zeros((8, 4))
    metrics[:, 2] = metrics[:, 3] = [0, 0.1, 0.1, 0.1, 0.2, 0.9, 1, 0.8]
    model = train(metrics, np.isin(np.arange(8), [0, 5, 6]), paper=False)
    assert model.negatives.tolist() == [1, 2, 3]
    assert train(metrics, np.arange(8) == 6, paper=False) is None


def test_a_fifth_of_each_cluster_is_held_out():
    codes = np.repeat([-1, 0, 1, 2], [5, 3, 14, 50])
    held = hold_out(codes, np.random.default_rng(0))
    assert np.bincount(codes[held]).tolist() == [1, 2, 10]
