import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import regatlas as ra
from regatlas.clustering import all_pairs, checks
from regatlas.clustering.methods import sketch
from simulations import cells_of, planted_cells


@pytest.fixture
def cells():
    return planted_cells([70, 50, 30], n_genes=1200, depth=4000)


def agreement(cells, truth="planted", **options):
    return adjusted_rand_score(cells.obs[truth], ra.cluster(cells, **options)["cluster"].cat.codes)


def test_the_default_finds_the_types_of_the_pancreas(pancreas):
    assert agreement(pancreas, "cell_type") > 0.9


@pytest.mark.parametrize(("name", "least"), [("treutlein2014_e18_lung", 0.8), ("pbmc3k", 0.74)])
def test_the_default_finds_published_types(reference_data, name, least):
    assert agreement(ra.read(reference_data / "cells" / f"{name}.h5ad"), "cell_type") > least


@pytest.mark.parametrize("n_cells", [2, 3, 12, 80, 600])
@pytest.mark.parametrize("depth_sd", [0.1, 1.0])
def test_one_population_stays_one_cluster(n_cells, depth_sd):
    cells = planted_cells([n_cells], depth_sd=depth_sd)
    assert ra.cluster(cells)["cluster"].cat.categories.tolist() == ["1"]
    assert np.isfinite(cells.obsm["X_regatlas_pca"]).all()


@pytest.mark.parametrize(("n_cells", "n_genes"), [(40, 3000), (300, 12_000)])
def test_shallow_cells_are_no_cluster_of_their_own(n_cells, n_genes):
    for seed in range(3):
        cells = planted_cells([n_cells], n_genes=n_genes, depth=2500, depth_sd=1.2, seed=seed)
        assert ra.cluster(cells)["cluster"].nunique() == 1


def test_identical_cells_are_one_cluster(cells):
    same = anndata.AnnData(cells.X[[0] * 30], cells.obs[:30], cells.var)
    for method in ("populations", "hierarchical"):
        assert set(ra.cluster(same, method=method)["cluster"]) == {"1"}


def test_a_rare_type_is_found_and_clusters_are_numbered_by_size():
    cells = planted_cells([500, 200, 12], fold=15, depth=3000)
    assert ra.cluster(cells)["cluster"].value_counts(sort=False).tolist() == [500, 200, 12]


def test_the_order_of_cells_storage_and_threads_change_nothing(pancreas):
    cells = pancreas[::4].copy()
    expected = ra.cluster(cells.copy(), threads=1)
    shuffled = cells[np.random.default_rng(0).permutation(cells.n_obs)].copy()
    for matrix in (shuffled.X.tocsc(), shuffled.X.toarray()):
        shuffled.X = matrix
        assert ra.cluster(shuffled, threads=3).loc[cells.obs_names].equals(expected)


def test_the_base_of_the_logarithm_changes_nothing(cells):
    expected = ra.cluster(cells)
    per_10k = 1e4 * cells.to_df().div(cells.to_df().sum(axis=1), axis=0)
    logged = anndata.AnnData(np.log10(1 + per_10k))
    assert ra.cluster(logged).equals(expected)
    key = "X_regatlas_pca"
    np.testing.assert_allclose(logged.obsm[key], cells.obsm[key], atol=1e-2)


def test_cells_beyond_the_fitted_ones_join_their_neighbours(cells, monkeypatch):
    monkeypatch.setattr(sketch, "MOST_FITTED_CELLS", 80)
    assert agreement(cells) == 1


def test_a_type_too_rare_for_a_random_draw_is_fitted(monkeypatch):
    monkeypatch.setattr(sketch, "MOST_FITTED_CELLS", 300)  # By chance, 1 of the 12 would be drawn.
    cells = planted_cells([2500, 1000, 12], fold=20, depth=3000)
    assert ra.cluster(cells)["cluster"].value_counts(sort=False).tolist() == [2500, 1000, 12]


def test_more_types_than_the_usual_components_are_all_found():
    cells = planted_cells([25] * 70, n_genes=2200, markers=30, fold=20, depth=2000)
    assert agreement(cells) == 1


def test_a_long_continuum_is_cut_into_stages():
    rng = np.random.default_rng(0)
    time = np.sort(rng.random(800))
    rates = np.tile(rng.lognormal(0, 1, 800), (800, 1))
    rates[:, :200] *= 1 + 8 * np.exp(-0.5 * ((time[:, None] - rng.random(200)) / 0.12) ** 2)
    cells = cells_of(rng.poisson(rates), [f"gene{each}" for each in range(800)])
    stages = pd.Series(time).groupby(ra.cluster(cells)["cluster"].cat.codes.to_numpy())
    assert stages.ngroups >= 3 and (stages.max() - stages.min()).max() < 0.5


@pytest.mark.parametrize("k", [1, 2, 5])
def test_k_merges_or_divides_the_default_clusters(cells, k):
    found = ra.cluster(cells, k=k)["cluster"]
    assert found.nunique() == k
    assert len(set(zip(found, cells.obs["planted"], strict=True))) == max(k, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "hierarchical"},
        {"method": "hierarchical", "linkage": "complete", "k": 3},
        {"method": "consensus"},
        {"method": "consensus", "k": 3, "paper": True},
        {"paper": True, "linkage": "ward", "k": 3},
    ],
)
def test_other_methods_find_planted_types_and_warn_of_their_cost(cells, options, capsys):
    assert agreement(cells, **options) > 0.95
    assert "compares all 150 × 150 cells" in capsys.readouterr().err


def test_tight_clusters_are_pure_and_leave_cells_over(cells):
    table = pd.crosstab(ra.cluster(cells, method="tight")["cluster"], cells.obs["planted"])
    assert len(table) == 3 and table.max(axis=1).min() >= 10
    assert (table.max(axis=1) == table.sum(axis=1)).all()
    found = ra.cluster(cells, method="tight", k=1, paper=True)["cluster"]
    assert found.isna().any()
    assert cells.obs["planted"][found == "1"].nunique() == 1


@pytest.mark.parametrize("method", ["hierarchical", "consensus", "tight"])
def test_all_pairs_are_refused_past_the_limit(cells, method, monkeypatch):
    limit = getattr(all_pairs, method.upper())
    monkeypatch.setattr(all_pairs, method.upper(), limit._replace(most_cells=100))
    with pytest.raises(ra.InputError, match="limited to 100 cells; there are 150"):
        ra.cluster(cells, method=method)


def test_one_cluster_is_divided_and_the_users_column_is_left_alone(cells, tmp_path):
    cells.obs["cluster"] = own = np.where(cells.obs["planted"] == 0, "B", "T/NK")
    found = ra.cluster(cells, within="T/NK", clusters="cluster")["cluster"]
    assert found.value_counts(sort=False).to_dict() == {"B": 70, "T/NK_1": 50, "T/NK_2": 30}
    assert (cells.obs["cluster"] == own).all()
    cells.write_h5ad(tmp_path / "cells.h5ad")
    again = ra.read(tmp_path / "cells.h5ad")
    assert again.obs["regatlas_cluster"].tolist() == found.tolist()
    assert ra.cluster(again, within="B")["cluster"].cat.categories[0] == "B_1"


def test_filtered_cells_get_no_cluster_and_nothing_is_changed(cells):
    cells.X = cells.X.multiply((np.arange(150) != 4)[:, None]).tocsr()
    before = cells.X.copy()
    for _ in range(2):
        assert np.flatnonzero(ra.cluster(cells)["cluster"].isna()).tolist() == [4]
    assert (before != cells.X).nnz == 0
    assert "regatlas_cluster" not in cells.obs


def test_an_embedding_replaces_the_components(cells):
    noise = np.random.default_rng(0).normal(size=(150, 2))
    cells.obsm["mine"] = pd.DataFrame(noise, cells.obs_names).add(
        50 * (cells.obs["planted"] == 2), axis=0
    )
    found = ra.cluster(cells, embedding="mine")["cluster"]
    assert found.value_counts().tolist() == [120, 30]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "consensu"}, "Did you mean 'consensus'"),
        ({"method": "hierarchical", "linkage": "wards"}, "Did you mean 'ward'"),
        ({"height": 0.5}, "takes no height"),
        ({"k": 0}, "k must be a whole number"),
        ({"k": 151}, "more than the 150 cells"),
        ({"k": 140}, "too many"),
        ({"within": 1}, "no clusters yet"),
        ({"within": 7, "clusters": "planted"}, "no cluster '7'"),
        ({"clusters": "planted"}, "cluster to divide"),
        ({"embedding": "X_umap"}, "no embedding"),
    ],
)
def test_bad_options_are_explained(cells, options, message):
    with pytest.raises(ra.InputError, match=message):
        ra.cluster(cells, **options)


def test_the_gap_statistic_counts_planted_types(cells):
    for sample, expected in ((cells, 3), (planted_cells([100], depth_sd=0), 1)):
        curve = ra.gap_statistic(sample, max_clusters=6, repeats=20)
        assert curve.loc[curve["chosen"], "k"].tolist() == [expected]


def test_true_labels_are_significant_and_arbitrary_ones_are_not(cells):
    cells.obs["arbitrary"] = np.arange(150) % 3
    assert ra.cluster_significance(cells, "planted").at[0, "pvalue"] < 1e-6
    assert ra.cluster_significance(cells, "arbitrary").at[0, "pvalue"] > 0.05


def test_the_checks_of_many_cells_rest_on_a_draw(cells, monkeypatch, capsys):
    monkeypatch.setattr(checks, "MOST_SHUFFLED_CELLS", 90)
    curve = ra.gap_statistic(cells, max_clusters=6, repeats=20, max_cells=90)
    test = ra.cluster_significance(cells, "planted").iloc[0]
    assert curve.loc[curve["chosen"], "k"].tolist() == [3]
    assert test["cells"] == 90 and test["pvalue"] < 1e-6
    assert capsys.readouterr().err.count("90 of the 150 cells were drawn") == 2
