import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import regatlas as ra
from calibration import in_form
from like_with_like import halves, with_soup, without_genes
from regatlas.comparison.methods.voom import Model, library_sizes, voom
from regatlas.stats.moderation import moderated
from simulations import planted_cells

RAISED = [f"planted{gene}" for gene in range(300, 340)]


@pytest.fixture(scope="module")
def _study():
    """Simulated. In b, the first type has a third of the reads of all but ``RAISED``."""
    cells = planted_cells([300, 300])
    cells.obs["cell_type"] = "type " + cells.obs["planted"].astype(str)
    cells = halves(cells, 0, ["type 1"], share=0.7)
    changed = (cells.obs["condition"] == "b") & (cells.obs["cell_type"] == "type 0")
    kept = np.where(np.outer(changed, ~cells.var_names.isin(RAISED)), 1 / 3, 1)
    cells.X.data[:] = np.random.default_rng(0).binomial(
        cells.X.data.astype(int), kept[cells.X.nonzero()]
    )
    cells.X.eliminate_zeros()
    return cells


@pytest.fixture
def study(_study):
    return _study.copy()


@pytest.mark.parametrize("paired", [False, True])
def test_voom_equals_weighted_least_squares_gene_by_gene(rng, paired):
    x, other = np.tile([0.0, 1.0], 5), rng.normal(size=(10, 2))
    blocks = np.arange(10) // 2 * paired
    counts = rng.poisson(rng.lognormal(4, 1, 60) * rng.lognormal(0, 0.3, (10, 60))).astype(float)
    sizes = counts.sum(axis=1)
    found, _ = voom(counts, sizes, Model(x, other, blocks))

    model = np.column_stack([x, other, pd.get_dummies(blocks, dtype=float)])
    y, shift = np.log2((counts.T + 0.5) / (sizes + 1) * 1e6), np.log2((sizes + 1) / 1e6)
    plain = [sm.OLS(gene, model).fit() for gene in y]
    level = y.mean(axis=1) + shift.mean()
    root_sd = [fit.scale**0.25 for fit in plain]
    curve = sm.nonparametric.lowess(root_sd, level, frac=0.5, delta=0.01 * np.ptp(level))
    fits = [
        sm.WLS(gene, model, np.interp(fit.fittedvalues + shift, *curve.T) ** -4).fit()
        for gene, fit in zip(y, plain, strict=True)
    ]
    own = np.array([fit.scale for fit in fits])
    shared, _ = moderated(own, fits[0].df_resid)
    assert np.allclose(found.effect, [fit.params[0] for fit in fits])
    assert np.allclose(found.statistic, [fit.tvalues[0] for fit in fits] * np.sqrt(own / shared))


def test_library_sizes_ignore_a_few_changed_genes(rng):
    counts = rng.poisson(rng.lognormal(6, 1, 500) * [[1], [2]]).astype(float)
    counts[1, :50] *= 20
    sizes = library_sizes(counts)
    assert sizes[1] / sizes[0] == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize("paired", [False, True])
def test_a_types_changed_genes_are_found(study, paired, reread):
    study.obs["donor"] %= 4 if paired else 8
    table = ra.compare_genes(study, "condition", sample="donor")
    assert set(table["replicates"]) == {"paired samples" if paired else "samples"}
    is_raised = table["gene"].isin(RAISED) & (table["within"] == "type 0")
    raised, others = table[is_raised], table[~is_raised]
    assert (raised["call"] == "up").mean() > 0.9 and (others["call"] != "none").mean() < 0.01
    assert raised["log2_fold_change"].mean() == pytest.approx(np.log2(3), rel=0.1)
    assert (others["ci_low"] * others["ci_high"] > 0).mean() < 0.07
    assert len(reread(study).uns["regatlas"]["compare_genes"]["table"]) == len(table)


def test_log_values_and_the_command_give_the_same(study, cli, tmp_path):
    expected = ra.compare_genes(study, "condition", sample="donor")
    logs, path, output = in_form(study, "log"), tmp_path / "logs.h5ad", tmp_path / "genes.csv"
    logs.write_h5ad(path)
    assert (
        cli("compare-genes", path, "--by", "condition", "--sample", "donor", "-o", output)[0] == 0
    )
    assert np.allclose(pd.read_csv(output)["pvalue"], expected["pvalue"], rtol=1e-3)


def test_genes_that_one_side_lacks_are_not_tested(study):
    with pytest.warns(ra.RegatlasWarning, match="lacks altogether"):
        table = ra.compare_genes(without_genes(study, 0.2), "condition", sample="donor")
    assert (table["call"] == "down").mean() < 0.01


def test_ambient_rna_on_one_side_is_not_called(pancreas, capsys):
    cells = pancreas[pancreas.obs["cell_type"].isin(["acinar", "alpha", "beta", "ductal"])]
    cells = with_soup(halves(cells[::2], 0), 0.1, skew=1)
    table = ra.compare_genes(cells, "condition", sample="donor")
    assert (table["call"] != "none").sum() <= 2
    assert table.query("gene == 'INS'")["within"].tolist() == ["beta"]
    assert "may be ambient RNA from other types" in capsys.readouterr().err


def test_the_guard_against_soup_changes_no_fold(pancreas, monkeypatch):
    cells = pancreas[pancreas.obs["cell_type"].isin(["acinar", "alpha", "beta", "ductal"])]
    cells = with_soup(halves(cells[::2], 0), 0.1)
    guarded = ra.compare_genes(cells, "condition", sample="donor").set_index(["within", "gene"])
    monkeypatch.setattr("regatlas.comparison.genes.DEEPEST_DROPLET", 0)
    plain = ra.compare_genes(cells, "condition", sample="donor").set_index(["within", "gene"])
    assert len(guarded) < len(plain)
    np.testing.assert_allclose(
        guarded["log2_fold_change"], plain["log2_fold_change"][guarded.index]
    )


def test_strata_that_are_no_types_share_no_soup(pancreas, capsys):
    """A simulated response: 200 genes rise 20-fold, from a level that differs between the types."""
    cells = halves(pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta"])][::3], 0)
    counts, treated = cells.X.toarray(), cells.obs["condition"] == "b"
    level = np.where(treated, 20, np.where(cells.obs["cell_type"] == "beta", 2, 1))
    counts[:, -200:] = np.random.default_rng(0).poisson(level[:, None], (cells.n_obs, 200))
    cells.X = counts
    ra.compare_genes(cells, "cell_type", sample="donor", within="condition")
    assert "mbient" not in capsys.readouterr().err


def test_insulin_far_above_all_other_genes_does_not_upset_voom(pancreas):
    cells = halves(pancreas, 0)
    beta = cells[cells.obs["cell_type"] == "beta"].copy()
    table = ra.compare_genes(beta, "condition", sample="donor")
    assert 0.02 < (table["pvalue"] < 0.05).mean() < 0.08


def test_what_cannot_be_tested_is_named(study):
    study.obs = study.obs.assign(site=study.obs["condition"], lab=study.obs["condition"])
    for cells, options, message in [
        (study, {"sample": "site"}, "2 or more samples"),
        (study, {"sample": "donor", "covariates": "lab"}, "covariates alone"),
        (in_form(study, "blurred"), {"sample": "donor"}, "none can be recovered"),
    ]:
        with pytest.raises(ra.InputError, match=message):
            ra.compare_genes(cells, "condition", **options)
