"""Simulated soups, whose make-up is known."""

import numpy as np
import pytest

from regatlas.comparison.methods.ambient import excess_soup, soup_to_add

N_TYPES, N_OWN, READS = 5, 40, 2e6


@pytest.fixture
def profiles():
    """Each type has half of its reads in its own genes, and half in genes that all share."""
    own = np.repeat(np.eye(N_TYPES), N_OWN, axis=1)
    return np.hstack([own, np.ones((N_TYPES, N_OWN))]) / (2 * N_OWN)


def reads_of(*conditions):
    return np.random.default_rng(0).poisson(READS * np.array(conditions)).astype(float)


def test_a_soup_that_one_type_sheds_is_recovered(profiles):
    soup = np.array([0.7, 0.3, 0, 0, 0]) @ profiles
    excess = excess_soup(reads_of(profiles, 0.95 * profiles + 0.05 * soup))
    of_types = (excess[1] - excess[0])[: N_TYPES * N_OWN].reshape(N_TYPES, -1).sum(axis=1)
    np.testing.assert_allclose(2 * of_types, [0.035, 0.015, 0, 0, 0], atol=0.003)


def test_one_type_that_gains_anothers_genes_is_no_soup(profiles):
    changed = profiles.copy()
    changed[0] = 0.8 * profiles[0] + 0.2 * profiles[1]
    assert not soup_to_add(reads_of(profiles, changed)).any()
    assert not soup_to_add(reads_of(profiles[:2], changed[:2])).any()


def test_genes_that_all_types_express_and_lower_together_are_no_soup(profiles):
    profiles[1:, :N_OWN] = 0.25 * profiles[0, :N_OWN]
    lowered = profiles.copy()
    lowered[:, :N_OWN] *= 0.6
    conditions = (each / each.sum(axis=1, keepdims=True) for each in (profiles, lowered))
    assert not soup_to_add(reads_of(*conditions)).any()
