"""Real cells split at random, with simulated differences in depth, donors and regulons."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import calibration
import regatlas as ra
from calibration import PLANTED, TISSUE, in_form, n_called, n_found, split

SEEDS = range(10)
compared = partial(calibration.compared, pool=True)  # Tables of each type would double the time.


@pytest.fixture(scope="module")
def beta(_pancreas):
    return _pancreas[_pancreas.obs["cell_type"] == "beta"].copy()


@pytest.fixture(scope="module", params=["beta", "pbmc"])
def real(request):
    if request.param == "beta":
        return request.getfixturevalue("beta")
    return ra.read(request.getfixturevalue("reference_data") / "cells/pbmc3k.h5ad")[::2].copy()


@pytest.fixture(scope="module")
def quarters(real):
    splits = [split(real, seed, share=0.25, donors=4) for seed in SEEDS]
    for cells in splits:
        ra.score(cells, TISSUE)
    return splits


def nine_in_ten_are_clean(tables):
    return sum(n_called(table) <= 1 for table in tables) >= 9


def test_half_the_depth_is_not_called(real):
    assert nine_in_ten_are_clean(compared(split(real, seed, share=0.5)) for seed in SEEDS)


@pytest.mark.parametrize("replicates", [{"independent_cells": True}, {"sample": "donor"}])
def test_a_quarter_of_the_depth_is_not_called(quarters, replicates):
    tables = [ra.compare(cells, "condition", reference="a", **replicates) for cells in quarters]
    assert nine_in_ten_are_clean(tables)
    assert sum((table["expression_padj"] < 0.05).sum() <= 1 for table in tables) >= 9
    unadjusted = ra.compare(quarters[0], "condition", reference="a", depth="none", **replicates)
    assert n_called(unadjusted) > 10


@pytest.mark.parametrize("form", ["log", "fpkm", "blurred"])
def test_nor_is_it_in_normalised_values(quarters, form):
    cells = [in_form(each, form) for each in quarters[: 10 if form == "log" else 4]]
    assert sum(n_called(compared(each)) > 1 for each in cells) <= 1
    used = cells[0].uns["regatlas"]["compare"]["parameters"]["depth_control"]
    assert used == ("project" if form == "blurred" else "thin")


def test_nor_in_a_small_group(real):
    splits = (split(real[::2], seed, share=0.25, size=15) for seed in SEEDS)
    assert nine_in_ten_are_clean(map(compared, splits))


def test_nor_among_mixed_types_or_along_a_number(pancreas):
    cells = split(pancreas, 0, share=0.25)
    assert n_called(calibration.compared(cells)) <= 1
    cells.obs["time"] = np.random.default_rng(0).random(len(cells)) + (
        cells.obs["condition"] == "b"
    )
    assert n_called(ra.compare(cells, "time", independent_cells=True)) <= 1
    assert n_called(ra.compare(cells, "time", paper=True)) > 10


def test_nor_among_mixed_types_without_counts(pancreas):
    cells = in_form(split(pancreas, 0, share=0.25), "blurred")
    assert n_called(calibration.compared(cells)) <= 1


def test_nor_in_single_patients(real):
    cells = split(real, 0, share=0.25, donors=10, paired=True)
    options = {"sample": "donor", "reference": "a"}
    table = ra.compare_patients(cells, "condition", tissue=TISSUE, **options)
    assert nine_in_ten_are_clean(own for _, own in table.groupby("sample"))
    assert n_called(ra.compare_patients(cells, "condition", paper=True, **options)) > 20


def test_nor_by_the_skew_test_or_random_networks(quarters):
    cells = quarters[0]
    ra.compare(cells, "condition", reference="a", independent_cells=True)
    random = ra.monte_carlo(cells, n_networks=50).iloc[0]
    assert random["pvalue"] > 0.05 and random["null_mean"] < 0.5
    assert ra.skew_test(cells)["pvalue"][0] > 0.05


@pytest.mark.parametrize("paired", [False, True])
def test_donor_effects_are_not_called(beta, paired):
    how = {"donors": 4, "paired": paired, "spread": 0.3, "share": 0.5}
    tables = [compared(split(beta, seed, **how), sample="donor") for seed in SEEDS]
    assert nine_in_ten_are_clean(tables)
    assert (pd.concat(tables)["padj"] < 0.05).mean() <= 0.05
    assert (pd.concat(tables)["pvalue"] < 0.05).mean() <= 0.075  # 5% and the error of ten splits
    planted = compared(split(beta, 0, fold=0.5, **how), sample="donor")
    assert set(planted["replicates"]) == {"paired samples" if paired else "samples"}
    assert n_found(planted) >= 4


def test_planted_effects_are_found_by_every_test(beta):
    cells = split(beta, 0, share=0.5, fold=0.6, donors=4, paired=True)
    assert n_found(compared(cells)) == len(PLANTED)
    assert ra.monte_carlo(cells, n_networks=99)["pvalue"][0] == 0.01
    assert ra.skew_test(cells)["pvalue"][0] < 0.05
    assert n_found(compared(in_form(cells, "blurred"))) == len(PLANTED)
    ra.compare_patients(cells, "condition", sample="donor", reference="a")
    frequency = ra.inactivation_frequency(cells).set_index("tf")["frequency"]
    assert frequency["MLXIPL"] == 1 and frequency.median() == 0
    assert frequency["CDX2"] < 0.5  # Its targets fell too, but beta cells do not express it.


def test_a_common_factor_in_fpkm_is_not_called(beta):
    cells = in_form(split(beta, 0), "blurred")
    cells.X = cells.X.multiply(np.where(cells.obs["condition"] == "b", 2, 1)[:, None]).tocsr()
    assert n_called(compared(cells, depth="none")) > 10
    assert n_called(compared(cells)) <= 1


def test_vanishing_fpkm_values_do_not_upset_the_projection(beta):
    cells = in_form(split(beta, 0, share=0.25), "blurred")
    clean = compared(cells).set_index("tf")["statistic"]
    values, rng = cells.X.toarray().astype(float), np.random.default_rng(0)
    unseen = np.flatnonzero(~values.any(axis=0))
    values[rng.integers(cells.n_obs, size=len(unseen)), unseen] = 10 ** -rng.uniform(
        3, 30, len(unseen)
    )
    cells.X = values
    found = compared(cells).set_index("tf")["statistic"]
    assert (found - clean).abs().max() < 1.5
