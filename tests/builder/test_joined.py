"""Regulons from many compendia, on simulated profiles whose regulons are known."""

import numpy as np
import pytest
from scipy import sparse, stats

from regatlas_builder.inference.methods import coexpression
from regatlas_builder.inference.methods.joined import EdgeEvidence, JoinedMethod

GENES, SIZE = 600, 20
TFS = np.arange(6)
# TFs 0 to 3 show their activity in their mRNA, and TF 4 does not. TF 5 regulates nothing.
TARGETS = {tf: np.arange(100 + SIZE * tf, 100 + SIZE * (tf + 1)) for tf in range(5)}


def simulated(profiles, seed):
    """One broad contrast moves the first four TFs and half of the other genes."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(profiles, GENES))
    lineage = 3 * random.normal(size=(profiles, 1))
    values[:, TFS[:4]] += lineage
    values[:, 300:] += lineage
    for tf, targets in TARGETS.items():
        activity = random.normal(size=(profiles, 1))
        values[:, targets] += 1.5 * activity * np.where(targets % 5 == 0, -1, 1)
        if tf != 4:
            values[:, [tf]] += 2 * activity
    return values + 30


def evidence(published=()):
    papers = np.zeros((len(TFS), GENES))
    for tf, targets in published:
        papers[tf, targets] = np.where(targets % 5 == 0, -2, 2)
    return EdgeEvidence(sparse.csr_matrix(papers), sparse.csr_matrix(papers.shape))


def inferred(compendia, published=(), size=SIZE, allowed=None):
    allowed = np.ones(GENES, bool) if allowed is None else allowed
    return JoinedMethod(TFS, evidence(published), allowed, size).regulons(compendia)


@pytest.fixture(scope="module")
def compendia():
    return [simulated(40, seed) for seed in range(4)]


def test_targets_are_found_with_their_signs_under_a_broad_contrast(compendia):
    edges = inferred(compendia).edges
    plain = np.corrcoef(np.vstack(compendia).T)
    for tf in range(4):
        assert not np.isin(np.argsort(-abs(plain[tf]))[:SIZE], TARGETS[tf]).any()
        true = edges[(edges.tf == tf) & edges.target.isin(TARGETS[tf])]
        assert len(true) >= SIZE - 2
        assert ((true.weight < 0) == (true.target % 5 == 0)).all()
    assert (edges.tf != edges.target).all()


def test_published_targets_lead_to_the_others_where_mrna_says_nothing(compendia):
    def found(published):
        edges = inferred(compendia, published, 2 * SIZE).edges
        return edges.target[edges.tf == 4].isin(TARGETS[4][10:]).sum()

    assert found([]) <= 3
    assert found([(4, TARGETS[4][:10])]) >= 7


def test_grades_follow_agreement_and_the_literature(compendia):
    regulons = inferred(compendia, [(0, TARGETS[0]), (1, np.arange(20, 40))]).regulons
    assert list(regulons.grade[[0, 1, 5]]) == ["A", "B", "D"]
    assert regulons.literature_z[0] > 5 > abs(regulons.literature_z[1])
    assert inferred(compendia[:1]).regulons.agreement.isna().all()


def test_an_edges_correlation_and_compendia_equal_scipys(compendia):
    for edge in inferred(compendia).edges.sample(25, random_state=0).itertuples():
        pairs = [each[:, [edge.tf, edge.target]] for each in compendia]
        joined = np.vstack([pair - pair.mean(axis=0) for pair in pairs])
        assert edge.correlation == pytest.approx(np.corrcoef(joined.T)[0, 1], abs=1e-3)
        own = np.sign(edge.weight) * np.array([np.corrcoef(pair.T)[0, 1] for pair in pairs])
        pvalues = stats.t.sf(own * np.sqrt(37 / (1 - own**2)), 37)
        assert edge.compendia == (pvalues < 0.01).sum()


def test_genes_that_are_excluded_or_never_measured_have_no_edges(compendia):
    lacking = [np.where(np.isin(np.arange(GENES), [3, 101]), np.nan, each) for each in compendia]
    found = inferred(lacking, [(0, TARGETS[0])], GENES, np.arange(GENES) != 102)
    assert not found.edges.target.isin([3, 101, 102]).any()
    assert set(found.edges.tf) == set(found.regulons.tf) == {0, 1, 2, 4, 5}


def test_a_compendiums_own_level_of_each_gene_changes_nothing(compendia):
    shifted = [compendia[0] + np.linspace(0, 9, GENES), *compendia[1:]]
    expected, found = inferred(compendia).edges, inferred(shifted).edges
    assert found.target.equals(expected.target)
    np.testing.assert_allclose(found.weight, expected.weight, atol=0.011)


def test_a_large_compendium_keeps_its_regulons_as_components(monkeypatch):
    monkeypatch.setattr(coexpression, "MOST_ROWS", 100)
    edges = inferred([simulated(400, 0)]).edges
    assert edges.target[edges.tf == 0].isin(TARGETS[0]).sum() >= SIZE - 2
