"""Dropout and absence are told apart, on the demo's cells and on simulated counts."""

import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from regatlas.activity.methods.presence import pooled_depth, present_and_absent
from regatlas.activity.presence import presence, presence_in
from regatlas.matrix import interpret


def by_type(cells, tfs):
    codes, names = pd.factorize(cells.obs["cell_type"])
    return presence_in(interpret(cells), codes, tfs).set_axis(names)


@pytest.mark.parametrize("copies", [1, 50])
def test_depth_counts_molecules_and_not_their_copies(copies):
    rng = np.random.default_rng(0)
    level = rng.lognormal(0, 2, 5000)
    counts = rng.poisson(2000 * level / level.sum(), (40, 5000)) * copies
    shares = counts.sum(axis=0, keepdims=True) / counts.sum()
    depth = pooled_depth(shares, (counts > 0).sum(axis=0, keepdims=True))
    assert depth == pytest.approx(40 * 2000, rel=0.02)


@pytest.mark.parametrize(
    ("reads", "depth", "overall", "expected"),
    [
        (0, 1e4, 0, "unknown"),
        (0, 1e6, 0, "absent"),
        (2, 1e4, 0, "unknown"),  # They may be strays.
        (3, 1e4, 0, "present"),
        (500, 1e8, 1e-4, "absent"),  # Free RNA of a TF that the other cells have.
        (500, 1e8, 5e-6, "present"),
    ],
)
def test_verdicts(reads, depth, overall, expected):
    given = [[reads / depth]], [[reads]], [[10_000]], [depth], [overall], [1e-4]
    present, absent = present_and_absent(*map(np.array, given))
    assert (present.item(), absent.item()) == (expected == "present", expected == "absent")


@pytest.mark.parametrize(
    ("cells", "overall", "is_present"), [(5, 2e-6, False), (22, 2e-6, True), (22, 1e-4, False)]
)
def test_faint_reads_in_many_deep_cells_are_no_leak_but_may_be_ambient(cells, overall, is_present):
    given = [[2e-6]], [[cells]], [[100]], [1.6e7], [overall], [1e-4]
    present, absent = present_and_absent(*map(np.array, given))
    assert (present.item(), absent.item()) == (is_present, not is_present)


@pytest.mark.parametrize("scale", ["counts", "log", "per million"])
def test_the_same_on_any_scale(pancreas, scale):
    if scale != "counts":
        pancreas.X = interpret(pancreas).log()
    if scale == "per million":
        pancreas.X = pancreas.X.expm1() * 100
    found = by_type(pancreas, ["TCF21", "PDX1", "SPI1"])
    assert found.loc["beta"].tolist() == ["absent", "present", "absent"]
    assert found.loc["activated_stellate", "TCF21"] == "present"
    assert found.loc["macrophage", "SPI1"] == "present"
    assert found.loc["t_cell", "PDX1"] == "unknown"  # Two cells.


def test_a_gene_that_the_file_lacks(pancreas):
    without = pancreas[:, pancreas.var_names != "PDX1"].copy()
    assert set(by_type(without, ["PDX1"])["PDX1"]) == {"absent"}
    assert set(by_type(without[:, ::5].copy(), ["PDX1"])["PDX1"]) == {"unknown"}


def test_tfs_of_either_species_and_sources_that_are_no_tfs(pancreas):
    found = by_type(pancreas, ["Pdx1", "Tcf21", "Spi1", "Hypoxia", "Cd19"]).loc["beta"]
    assert found.tolist() == ["present", "absent", "absent", "unknown", "unknown"]


def test_sources_of_both_species_at_once(pancreas):
    human, mouse = map(ra.open_atlas().transcription_factors, ("human", "mouse"))
    found = by_type(pancreas, [*human, *mouse]).loc["beta"]
    assert found[["PDX1", "Pdx1", "SPI1", "Spi1"]].tolist() == ["present"] * 2 + ["absent"] * 2


def test_of_scored_cells_and_of_scores_without_a_matrix(pancreas):
    ra.score(pancreas, "all")
    codes = (pancreas.obs["cell_type"] == "activated_stellate").to_numpy(int)
    assert presence(pancreas, codes, ["PRRX1", "PAX5"]).loc[1].tolist() == ["present", "absent"]
    pancreas.X = None
    assert presence(pancreas, codes, ["TCF21"])["TCF21"].tolist() == ["unknown", "unknown"]
