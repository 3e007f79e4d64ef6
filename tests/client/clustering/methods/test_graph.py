"""Components, neighbours and communities against dense or library answers."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from regatlas.clustering.methods import components, neighbours
from regatlas.clustering.methods.distinctness import valley
from regatlas.clustering.methods.louvain import communities
from simulations import planted_cells


def test_components_are_those_of_the_dense_scaled_matrix():
    log = planted_cells([90, 60, 50], depth_sd=0).X.log1p()
    fitted, found = components.principal_components(log, np.zeros(200, int))
    dense = log[:, fitted.genes].toarray().astype(float)
    z = np.minimum(dense - dense.mean(axis=0), 10 * dense.std(axis=0)) / dense.std(axis=0) ** 0.5
    left, scales, _ = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
    assert_allclose(fitted.project(log[:, fitted.genes]), found, atol=1e-4)
    assert_allclose(np.abs(found[:, :2]), np.abs(left * scales)[:, :2], atol=1e-3)
    # The other axes are noise of nearly equal variance, and are found only roughly.
    assert_allclose(found.std(axis=0), scales[: found.shape[1]] / 200**0.5, rtol=0.01)


@pytest.mark.parametrize("n_kinds", [2, 5, 40])
def test_cells_that_repeat_a_few_profiles_have_only_their_components(n_kinds):
    profiles = np.random.default_rng(0).poisson(1, (n_kinds, 400)).astype(np.float32)
    log = sparse.csr_matrix(np.tile(profiles, (200 // n_kinds, 1)))
    fitted, points = components.principal_components(log, np.zeros(200, int))
    dense = log[:, fitted.genes].toarray().astype(float)
    scales = np.linalg.svd((dense - dense.mean(axis=0)) / dense.std(axis=0) ** 0.5)[1]
    assert_allclose(points.std(axis=0), scales[: points.shape[1]] / 200**0.5, atol=1e-3)


@pytest.mark.parametrize("n_types", [40, 70])
def test_each_of_many_equal_types_gets_a_component(n_types):
    types = np.arange(20 * n_types) % n_types
    rates = 0.05 + 5 * (np.arange(700) // 10 == types[:, None])
    log = sparse.csr_matrix(np.log1p(np.random.default_rng(0).poisson(rates), dtype=np.float32))
    fitted, _ = components.principal_components(log, np.zeros(len(types), int))
    assert len(fitted.signal) == n_types - 1


@pytest.mark.parametrize(("n_points", "k"), [(1, 1), (7, 7), (50, 1), (101, 3), (700, 30)])
def test_the_nearest_points_are_found_among_ties(n_points, k):
    queries, points = np.split(np.random.default_rng(0).integers(4, size=(40 + n_points, 3)), [40])
    distances, found = cdist(queries, points), neighbours.nearest(queries, points, k)
    assert_allclose(np.take_along_axis(distances, found, 1), np.sort(distances)[:, :k])
    assert all(len(set(row)) == k for row in found)


def test_the_noise_edge_is_the_top_variance_of_independent_genes():
    assert components.noise_edge(np.ones(500), 2000) == pytest.approx(1.5**2, rel=1e-3)
    rng = np.random.default_rng(0)
    variances = rng.uniform(0.1, 2, 400)
    noise = rng.normal(0, variances**0.5, (1000, 400))
    top = np.linalg.eigvalsh(noise.T @ noise / 1000)[-1]
    assert components.noise_edge(variances, 1000) == pytest.approx(top, rel=0.04)


def test_neighbours_and_their_overlaps_match_brute_force(monkeypatch):
    monkeypatch.setattr(neighbours, "GRAPH_BLOCK", 70)
    points = np.random.default_rng(0).normal(size=(300, 5))
    found = neighbours.nearest(points, points, 12, threads=2)
    assert (found == cdist(points, points).argsort(axis=1)[:, :12]).all()
    sets = [set(row) for row in found]
    jaccard = np.array([[len(a & b) / len(a | b) for a in sets] for b in sets]) - np.eye(300)
    expected = np.where(jaccard >= 1 / 15, jaccard, 0)
    assert_allclose(neighbours.shared_neighbour_graph(found).toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("resolution", [0.8, 1.5])
def test_communities_are_as_modular_as_those_of_networkx(resolution):
    graph = nx.random_partition_graph([30, 20, 25, 10], 0.4, 0.05, seed=1)
    matrix = sparse.csr_matrix(nx.to_scipy_sparse_array(graph, range(85), np.float32))
    found = [communities(matrix, resolution, seed) for seed in range(4)]
    partitions = [[np.flatnonzero(each == label) for label in np.unique(each)] for each in found]
    ours = max(nx.community.modularity(graph, sets, resolution=resolution) for sets in partitions)
    theirs = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    # Both are heuristics, and end in slightly different local optima.
    assert ours >= nx.community.modularity(graph, theirs, resolution=resolution) - 1e-3


def test_only_separate_groups_have_a_valley():
    points = np.random.default_rng(0).normal(size=(4000, 3))
    for edge in (0, 1.5):
        assert valley(points[points[:, 0] < edge], points[points[:, 0] >= edge]) > 0.95
    assert valley(points[:3500], points[3500:] + np.array([6, 0, 0])) < 0.2
