import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import regatlas as ra
from calibration import in_form
from regatlas.comparison.methods.targets import expression_bins, relabelled
from regatlas.comparison.study import last_study
from regatlas.matrix import interpret

PAIR = {"reference": "beta", "group": "ductal"}
STOMACH = {"tissue": "stomach", "collection": "normals"}
CELLS = {"independent_cells": True}


@pytest.fixture(scope="module")
def _scored(_pancreas):
    cells = _pancreas[_pancreas.obs["cell_type"].isin(["alpha", "beta", "ductal", "epsilon"])]
    cells = cells[np.arange(len(cells)) % 3 == 0].copy()
    cells.obs["donor"] = np.arange(len(cells)) % 3
    cells.obs["half"] = np.where(np.arange(len(cells)) % 2, "T/NK", "=1+1")
    ra.score(cells, **STOMACH)
    return cells


@pytest.fixture
def cells(_scored):
    return _scored.copy()


def by_tf(table, cells):
    return table.set_index("tf").loc[cells.obsm["score_scira"].columns]


def test_the_papers_test_is_least_squares_and_wilcoxon(cells):
    table = ra.compare(cells, "cell_type", paper=True, **PAIR)
    assert list(table.columns[:5]) == ["tf", "effect", "statistic", "pvalue", "padj"]
    assert table["pvalue"].is_monotonic_increasing
    table, activity = by_tf(table, cells), cells.obsm["score_scira"]
    ductal, beta = (cells.obs["cell_type"].to_numpy() == each for each in ("ductal", "beta"))
    expected = stats.ttest_ind(activity[ductal], activity[beta])
    assert np.allclose(table["effect"], activity[ductal].mean() - activity[beta].mean())
    assert np.allclose(table["statistic"], expected.statistic)
    assert np.allclose(
        table["padj"], multipletests(expected.pvalue, method="bonferroni")[1], atol=0
    )

    klf5 = interpret(cells).log()[:, cells.var_names.get_loc("KLF5")].toarray().ravel()
    own = stats.mannwhitneyu(klf5[ductal], klf5[beta], use_continuity=False)
    row = table.loc["KLF5"]
    assert row["expression_pvalue"] == pytest.approx(own.pvalue, rel=1e-3, abs=0)
    assert row["expression_auc"] == pytest.approx(own.statistic / ductal.sum() / beta.sum())
    for column, who in {"": ductal | beta, "_group": ductal, "_reference": beta}.items():
        assert row[f"dropout{column}"] == pytest.approx((klf5[who] == 0).mean())


def test_trends_follow_the_stated_order(cells):
    order = ["ductal", "alpha", "beta"]
    table = by_tf(ra.compare(cells, "cell_type", order=order, paper=True), cells)
    stage = cells.obs["cell_type"].astype(str).map({name: k for k, name in enumerate(order)})
    kept = stage.notna().to_numpy()
    fit = stats.linregress(stage[kept], cells.obsm["score_scira"].loc[kept, "KLF5"])
    klf5 = interpret(cells).log()[kept, cells.var_names.get_loc("KLF5")].toarray().ravel()
    assert table.loc["KLF5", ["effect", "pvalue", "expression_pvalue"]].tolist() == pytest.approx(
        [fit.slope, fit.pvalue, stats.spearmanr(stage[kept], klf5).pvalue], rel=1e-6, abs=0
    )
    cells.obs["day"] = -2 * stage
    number = by_tf(ra.compare(cells, "day", trend=True, paper=True), cells)
    assert np.allclose(number["effect"], -table["effect"] / 2)


def test_a_number_is_followed_inside_small_samples(cells):
    cells.obs["specimen"] = np.arange(len(cells)) % 25
    cells.obs["time"] = cells.obsm["score_scira"]["KLF5"].rank() / 7
    table = ra.compare(cells, "time", sample="specimen").set_index("tf")
    assert table.loc["KLF5", ["call", "n_group"]].tolist() == ["activated", 25]


def test_each_against_the_rest_and_within_types(cells):
    table = ra.compare(cells, "cell_type", sample="donor")
    assert table.groupby("group").size().to_dict() == {"alpha": 34, "beta": 34, "ductal": 34}
    for _, own in table.groupby("group"):
        assert np.allclose(own["padj"], multipletests(own["pvalue"], method="fdr_bh")[1], atol=0)

    options = {"reference": "=1+1", "sample": "donor", "depth": "none"}
    within = ra.compare(cells, "half", within="cell_type", **options).query("within == 'beta'")
    alone = ra.compare(cells[cells.obs["cell_type"] == "beta"].copy(), "half", **options)
    within, alone = within.sort_values("tf"), alone.sort_values("tf")
    assert np.allclose(within["pvalue"], alone["pvalue"], atol=0)


def test_a_covariate_removes_a_difference_in_composition(cells):
    ductal = (cells.obs["cell_type"] == "ductal").to_numpy()
    cells.obs["site"] = np.where(np.arange(len(cells)) % 10 < np.where(ductal, 9, 2), "b", "a")
    plain, adjusted = (
        ra.compare(cells, "site", reference="a", covariates=covariates, pool=True, **CELLS)
        for covariates in (None, "cell_type")
    )
    assert (plain["padj"] < 0.05).sum() > 10 and (adjusted["padj"] < 0.05).sum() <= 1


@pytest.mark.parametrize("form", ["dense", "csc", "log", "threads", "cut genes", "backed"])
def test_one_result_for_every_form_of_the_cells(cells, form, tmp_path):
    expected = ra.compare(cells, "cell_type", **PAIR, **CELLS)
    before, options = cells.X.copy(), {"threads": 1}
    if form in ("dense", "csc"):
        cells.X = cells.X.toarray() if form == "dense" else cells.X.tocsc()
    elif form == "log":
        cells, options = in_form(cells, "log"), STOMACH
    elif form == "cut genes":
        cells.raw = cells
        cells = cells[:, :2000].copy()
    elif form == "backed":
        cells.write_h5ad(tmp_path / "cells.h5ad")
        cells = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    pd.testing.assert_frame_equal(
        ra.compare(cells, "cell_type", **PAIR, **CELLS, **options), expected
    )
    if form == "threads":
        assert (before != cells.X).nnz == 0


def test_a_draw_of_the_cells_stands_for_all(pancreas):
    ra.score(pancreas, **STOMACH)
    whole, drawn = (
        ra.compare(pancreas, "cell_type", group="ductal", paper=True, max_cells=most).set_index(
            "tf"
        )
        for most in (None, 800)
    )
    assert drawn["n_reference"].iloc[0] < 800 and drawn["n_group"].iloc[0] > 80
    assert np.abs(drawn["effect"] - whole["effect"]).max() < 0.4


def test_cells_without_a_label_or_a_score_are_left_out(cells):
    counts = cells.X.tolil()
    counts[0] = 0
    cells.X = counts.tocsr()
    cells.obs.loc[cells.obs_names[1:4], "half"] = None
    table = ra.compare(cells, "half", reference="T/NK", **STOMACH, pool=True, **CELLS)
    assert table["n_group"][0] + table["n_reference"][0] == len(cells) - 4
    assert table["pvalue"].notna().all()


def test_a_network_of_labels_on_values_that_were_never_counts():
    rng = np.random.default_rng(0)
    values, genes = rng.uniform(3, 8, (80, 100)), [f"g{k}" for k in range(100)]
    values[40:, :10] -= 1
    obs = pd.DataFrame({"state": [0] * 40 + [1] * 40}, index=map(str, range(80)))
    cells = anndata.AnnData(values, obs=obs, var=pd.DataFrame(index=genes))
    network = pd.DataFrame(
        {"source": ["lost"] * 10 + ["g99"] * 10, "target": genes[:20], "weight": 1}
    )
    options = {"reference": 0, "network": network, "scale": "log", **CELLS}
    table = ra.compare(cells, "state", **options).set_index("tf")
    assert table.loc["lost", "call"] == "inactivated"
    assert table["dropout"].isna().to_dict() == {"lost": True, "g99": False}
    for depth, message in {"thin": "No counts", "project": "300 or more genes"}.items():
        with pytest.raises(ra.InputError, match=message):
            ra.compare(cells, "state", depth=depth, **options)


@pytest.mark.parametrize(
    "options", [CELLS, {"sample": "donor"}, {"paper": True}, {"depth": "project", **CELLS}]
)
def test_targets_add_up_to_the_effect(cells, options):
    table = by_tf(ra.compare(cells, "cell_type", **PAIR, **options), cells)
    targets = ra.explain(cells, "klf5")
    assert targets["contribution"].sum() == pytest.approx(table.loc["KLF5", "effect"], rel=1e-5)
    assert "KRT19" in set(targets["target"][:15])


def test_random_networks_agree_with_scoring_each_in_full(pancreas):
    ra.compare(pancreas, "cell_type", group="alpha", **STOMACH, **CELLS)
    result = ra.monte_carlo(pancreas, n_networks=10).iloc[0]
    null = pancreas.uns["regatlas"]["monte_carlo"]["null"]["inactivated"]
    study = last_study(pancreas, None)
    weights, bins = study.scoring.alignment.weights, expression_bins(study.profiles.mean)
    assert np.allclose(study.profiles.activity(weights), study.activity, atol=1e-4)
    full = []
    for number in range(10):
        activity = study.profiles.activity(
            relabelled(weights, bins, np.random.default_rng([0, number]))
        )
        full.append(
            (study.calls(each := study.comparisons[0], each.design.test(activity)) < 0).sum()
        )
    assert np.mean(full) > 3 and np.abs(null - full).mean() <= 1
    assert result["pvalue"] == (1 + (null >= result["inactivated"]).sum()) / 11


def test_results_survive_a_file(cells, reread):
    table = ra.compare(cells, "half", within="cell_type", paper=True, alpha=0.9)
    skew = ra.skew_test(cells)
    assert skew["inactivated"].sum() == (table["call"] == "inactivated").sum()
    ra.monte_carlo(cells, n_networks=2)
    ra.explain(cells, "KLF5")
    patients = ra.compare_patients(cells, "cell_type", sample="donor", **PAIR)
    again = reread(cells)
    pd.testing.assert_frame_equal(ra.skew_test(again), skew)
    frequency = ra.inactivation_frequency(again).set_index("tf")["frequency"]
    lost = (patients["call"] == "inactivated").groupby(patients["tf"]).mean()
    assert frequency.to_dict() == lost.to_dict() and frequency.max() == 1


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("cell_type", {}, "not replicates"),
        ("cell_type", {"sample": "donor", **CELLS}, "either a sample"),
        ("celltype", CELLS, "Did you mean 'cell_type'"),
        ("cell_type", {"reference": "Betta", **CELLS}, "Did you mean 'beta'"),
        ("cell_type", {"trend": True, **CELLS}, "never guessed"),
        ("cell_type", {"order": ["beta"], **CELLS}, "two or more stages"),
        ("cell_type", {"order": ["beta", "alpha"], **PAIR, **CELLS}, "no reference"),
        ("cell_type", {"sample": "copy", **PAIR}, "2 or more samples"),
        ("cell_type", {"covariates": "copy", **PAIR, **CELLS}, "covariates alone"),
        ("cell_type", {"within": "copy", **CELLS}, "cannot be tested"),
        ("cell_type", {"within": "cell_type", **CELLS}, "one role"),
        ("cell_type", {"layer": "counts", **CELLS}, "applies to scoring"),
        ("cell_type", {"depth": "thinn", **CELLS}, "Did you mean 'thin'"),
        ("same", CELLS, "two or more levels"),
        ("blank", {"trend": True, **CELLS}, "No cell has"),
    ],
)
def test_mistakes_are_named(cells, by, options, message):
    cells.obs = cells.obs.assign(copy=cells.obs["cell_type"], same="a", blank=np.nan)
    with pytest.raises(ra.InputError, match=message):
        ra.compare(cells, by, **options)


def test_steps_out_of_order_are_named(cells, pancreas):
    for step, message in {
        lambda: ra.compare(pancreas, "cell_type", **CELLS): "ra.score",
        lambda: ra.compare(
            cells[:, :9000].copy(), "cell_type", **CELLS
        ): "not those that were scored",
        lambda: ra.skew_test(cells): "ra.compare first",
        lambda: ra.inactivation_frequency(cells): "ra.compare_patients first",
    }.items():
        with pytest.raises(ra.InputError, match=message):
            step()
