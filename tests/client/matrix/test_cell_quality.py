"""Empty droplets and dying cells, simulated around the demo's real cells."""

from pathlib import Path

import anndata
import numpy as np
import pytest
from scipy import sparse

import regatlas as ra
from oracles import dense, log_normalised
from regatlas.activity.scoring import scores as scoring_module
from simulations import cells_of, planted_cells, random_network

MITO = ["MT-ND1", "MT-CO1", "MT-CO2", "MT-CYB"]


@pytest.fixture(scope="module")
def real(_pancreas):
    part = _pancreas[::8]
    part = part[:, np.argsort(-dense(part.X).astype(bool).sum(axis=0), kind="stable")[:5000]]
    return dense(part.X), part.var_names


def drawn(profile, depths, seed=0):
    rng = np.random.default_rng(seed)
    return rng.multinomial(np.asarray(depths, int), profile / profile.sum())


def around(median, n, sd=0.4):
    return np.random.default_rng(n).lognormal(np.log(median), sd, n)


def stacked(real, *more):
    return cells_of(sparse.csr_matrix(np.vstack([real[0], *more]), dtype=np.float32), real[1])


def shallow_type(real, depths):
    """As platelets are: little RNA, much of it from genes of their own."""
    profile = real[0].sum(axis=0) ** 0.5
    profile[-40:] = profile.sum() / 40
    return drawn(profile, depths)


def are_empty(cells):
    return ra.preprocess(cells, min_genes=1)["empty_droplet"].to_numpy()


SOUPS = {
    "a few": lambda: np.arange(1, 13),
    "tiny": lambda: around(3, 1500, 1),
    "a plateau and a tail": lambda: np.append(around(200, 600), around(2, 600, 1)),
    "a plateau alone": lambda: around(250, 1000, 0.25),
}


@pytest.mark.parametrize("soup", SOUPS)
def test_empty_droplets_go_and_shallow_types_stay(real, soup):
    empty = drawn(real[0].sum(axis=0), SOUPS[soup]())
    red_cells = drawn((np.arange(5000) >= 4980) * 1.0, [1500] * 5)
    cells = stacked(real, shallow_type(real, around(350, 20, 0.2)), red_cells, empty)
    assert are_empty(cells).tolist() == [False] * (cells.n_obs - len(empty)) + [True] * len(empty)


def test_a_few_stray_reads_are_no_soup_that_cells_could_resemble(reference_data):
    blood = ra.read(reference_data / "cells/pbmc3k.h5ad")[:300]
    strays = drawn(np.ones(blood.n_vars), [4] * 600)
    cells = stacked((blood.X.toarray(), blood.var_names), strays)
    assert are_empty(cells).tolist() == [False] * 300 + [True] * 600


@pytest.mark.parametrize("form", ["counts", "log", "file"])
def test_a_raw_matrix_scores_as_the_filtered_one(real, form, tmp_path, monkeypatch):
    network = random_network(real[1])
    expected = ra.score(stacked(real), network=network)
    raw = stacked(real, drawn(real[0].sum(axis=0), SOUPS["a plateau and a tail"]()))
    if form == "log":
        raw = raw[raw.X.getnnz(axis=1) > 0].copy()
        raw.X = sparse.csr_matrix(log_normalised(raw.X))
    monkeypatch.setattr(scoring_module, "MOST_EMPTY_ROWS", 1000)
    if form == "file":
        raw.write_h5ad(raw := tmp_path / "raw.h5ad")
    scores = ra.score(raw, network=network)
    assert len(scores) == (len(expected) if form == "file" else raw.n_obs)
    np.testing.assert_allclose(scores.dropna(), expected, atol=1e-5)


@pytest.mark.parametrize("case", ["shallow", "widely spread", "panel", "mostly a shallow type"])
def test_shallow_cells_are_all_scored(real, case):
    counts, rng = real[0].astype(int), np.random.default_rng(0)
    kept = 80 * around(1, len(counts), 1 if case == "widely spread" else 0.3) / counts.sum(axis=1)
    if case == "panel":
        cells = cells_of(counts[:, 1000:1100], real[1][1000:1100])
    elif case == "mostly a shallow type":
        cells = stacked(real, shallow_type(real, around(300, 800, 0.25)))
    else:
        cells = cells_of(rng.binomial(counts, np.minimum(kept, 1)[:, None]), real[1])
    assert ra.score(cells, network=random_network(cells.var_names)).notna().all(axis=None)


def with_mito(counts, genes, shares):
    mito = np.rint(counts.sum(axis=1) * shares / (1 - shares) / len(MITO))
    return cells_of(np.column_stack([counts, *[mito] * len(MITO)]), [*genes, *MITO])


def test_dying_cells_are_rejected_and_counted(capsys):
    cells = anndata.read_h5ad(Path(__file__).parents[2] / "data/failing/dying_cells/cells.h5ad")
    dying = cells.obs["dying"].to_numpy(bool)
    assert (ra.preprocess(cells)["kept"] == ~dying).all()
    assert f"{dying.sum()} are dying" in capsys.readouterr().err
    network = random_network(cells.var_names[:1000])
    alone = ra.score(cells[~dying].copy(), network=network)
    np.testing.assert_allclose(ra.score(cells, network=network)[~dying], alone, atol=1e-9)
    assert ra.preprocess(cells, max_mito=1)["kept"].all()
    assert ra.preprocess(cells, paper=True, min_genes=1)["kept"].all()


@pytest.mark.parametrize("tissue", ["blood", "heart", "one rich type", "one rich sample"])
def test_the_limit_adapts(_pancreas, tissue):
    part = _pancreas[::8]
    counts, genes, types = dense(part.X), part.var_names, part.obs["cell_type"].to_numpy()
    rng, number = np.random.default_rng(0), np.arange(len(counts))
    dying, rich = (
        number % 12 == 0,
        {
            "blood": number < 0,
            "heart": number >= 0,
            "one rich type": types == "ductal",
            "one rich sample": number % 5 == 1,
        }[tissue],
    )
    shares = np.where(rich, rng.uniform(0.3, 0.5, len(rich)), rng.uniform(0.02, 0.08, len(rich)))
    shares[dying] = np.where(rich[dying], 0.85, 0.45)
    cells = with_mito(counts, genes, shares)
    cells.obs["donor"] = rich
    verdicts = ra.preprocess(cells, sample="donor" if tissue == "one rich sample" else None)
    assert not verdicts["dying"][~dying].any()
    # Beside a rich type, a dying cell of a related type may pass for one of it.
    assert verdicts["dying"][dying].mean() >= (0.8 if tissue == "one rich type" else 1)


def test_a_type_of_one_donor_keeps_its_markers():
    cells = planted_cells([150, 30])
    rare = cells.obs["planted"].to_numpy() == 1
    cells.obs["donor"] = np.where(rare, 0, np.arange(cells.n_obs) % 3)
    cells.X = sparse.csr_matrix(dense(cells.X) * (rare[:, None] | (np.arange(800) // 40 != 1)))
    ra.preprocess(cells, sample="donor")
    assert cells.var["gene_selected"][40:80].all()
    table = ra.differential_expression(cells, "planted")
    assert table["gene"][table["cluster"] == "1"][:20].isin(cells.var_names[40:80]).all()
    ra.preprocess(cells, sample="donor", paper=True, min_genes=1)
    assert not cells.var["gene_kept"][40:80].any()
