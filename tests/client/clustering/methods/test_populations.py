"""The rules that keep groups apart, and the borders between them, on simulated cells."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from regatlas.clustering.methods import distinctness
from regatlas.clustering.methods.distinctness import FittedCells
from regatlas.clustering.methods.markers import GeneSums, are_strong, markers
from regatlas.clustering.methods.populations import with_redrawn_borders


@pytest.mark.parametrize(
    ("rates", "other_genes", "expected"),
    [((0.01, 0.5), 400, True), ((0.4, 1.6), 400, False), ((0.01, 0.5), 4000, False)],
    ids=["own genes", "more of shared genes", "faint in deep cells"],
)
def test_without_a_valley_only_own_genes_keep_groups_apart(rates, other_genes, expected):
    rng = np.random.default_rng(0)
    means = np.ones((300, 30 + other_genes))
    means[:, :30] = np.repeat(rates, 150)[:, None]
    log = sparse.csr_matrix(np.log1p(5 * rng.poisson(means)))
    groups = [GeneSums.of(log, cells) for cells in np.split(np.arange(300), 2)]
    found = markers(*groups)
    assert are_strong(found.effects**2) and found.switch < distinctness.SWITCH
    cells = FittedCells.of(log, rng.normal(size=(300, 2)), [])
    assert distinctness.distinct(*groups, cells, distinctness.DEEP_VALLEY) == expected


def test_borders_are_those_of_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [200, 80, 40])
    points = (rng.normal(size=(320, 4)) + 2 * np.eye(4)[labels]) @ rng.normal(size=(4, 4))
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(points, labels).predict(points)
    one_of_each = np.tile([0, 200, 280], (320, 1))
    assert (expected != labels).any()
    assert (with_redrawn_borders(labels, points, one_of_each) == expected).all()
    only_itself = np.arange(320)[:, None]
    assert (with_redrawn_borders(labels, points, only_itself) == labels).all()


def test_redrawing_borders_loses_no_cluster():
    points, labels = np.random.default_rng(0).normal(size=(200, 2)), np.repeat([0, 1], [190, 10])
    assert (with_redrawn_borders(labels, points, np.tile([0, 199], (200, 1))) == labels).all()
