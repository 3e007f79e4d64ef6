"""A whole run, on simulated cells and on the demo cells. Most tests leave the figures out."""

import html
import logging
import re
import shutil
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from regatlas.activity.score import score_with
from regatlas.pipeline.folder import FILES
from regatlas.pipeline.report.findings import Findings
from simulations import LABELS, LOST, TINY, random_network, simulated_study

COMPARED = ("--by", "state", "--reference", "well", "--sample", "donor")


@pytest.fixture(scope="module")
def _study():
    return simulated_study()


@pytest.fixture
def study(_study):
    return _study.copy()


@pytest.fixture
def file(study, tmp_path):
    study.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("regatlas.pipeline.report.page.figures", lambda *_: [])


@pytest.fixture
def few_tfs(monkeypatch):
    """Scores only the liver's TFs, since h5ad takes seconds to store a column for every TF."""

    def score(cells, options):
        return score_with(cells, replace(options, tissue="liver"))

    monkeypatch.setattr("regatlas.pipeline.running.score_with", score)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_demo_finds_known_tfs_and_writes_every_file(cli, tmp_path, monkeypatch, pancreas):
    monkeypatch.chdir(tmp_path)
    status, printed, notes = cli("demo")
    assert status == 0
    rows = {line.split()[0]: re.split(r"\s{2,}", line) for line in printed.splitlines()}
    for name, tfs in {"beta": "NEUROD1", "acinar": "PTF1A", "macrophage": "SPI1"}.items():
        _, _, active, _, drivers = rows[name]
        assert set(tfs.split()) <= set(active.split(", ")) & set(drivers.split(", "))
    assert notes.count("gene names were recognised") == 1

    folder = tmp_path / "regatlas-demo"
    result = anndata.read_h5ad(folder / "result.h5ad")
    assert (result.X != pancreas.X).nnz == 0
    clusters = pd.read_csv(folder / "clusters.csv", dtype=str)
    assert list(clusters) == ["cell", "cluster", "cell_type", "subtype"]
    assert clusters["cell"].tolist() == pancreas.obs_names.tolist()
    assert clusters["cell_type"].tolist() == result.obs["cell_type"].tolist()
    assert clusters["cluster"].tolist() == result.obs["cluster"].tolist()
    assert list(pd.read_csv(folder / "drivers.csv"))[:3] == ["cluster", "tf", "rank"]
    assert "INS" in pd.read_csv(folder / "signatures.csv")["gene"].tolist()
    page = (folder / "report.html").read_text(encoding="utf-8")
    figures = {path.stem for path in folder.glob("*.svg")}
    assert figures == {"figure_cell_types", "figure_tfs", "figure_signatures"}
    assert page.count("<img ") == len(figures)


def test_same_input_gives_the_same_bytes(few_tfs, cli, file, tmp_path, monkeypatch):
    options = ("run", file, "--tissue", "liver", *COMPARED, "-o")
    assert cli(*options, tmp_path / "a", "--threads", 2)[0] == 0
    logger = logging.getLogger("regatlas")
    logger.setLevel("ERROR")
    try:
        assert cli(*options, tmp_path / "deep" / "b", "--threads", 1) == (0, "", "")
    finally:
        logger.setLevel("INFO")
    first, second = contents(tmp_path / "a"), contents(tmp_path / "deep" / "b")
    assert first.keys() ^ {*FILES} == {".regatlas-run.json", "figure_trend.svg", "activity.parquet"}
    assert [name for name in first if first[name] != second[name]] == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"by": "state"}, "cluster"),
        ({"by": "state", "correct": False}, None),
        ({"by": "hours", "trend": True}, None),
    ],
)
def test_clusters_stand_for_types_only_if_corrected_for_the_condition(
    study, few_tfs, options, expected
):
    study.obs["hours"] = np.arange(study.n_obs) // 18 % 3
    ra.run(study, independent_cells=True, **options)
    assert study.uns["regatlas"]["compare"]["parameters"]["question"].get("cell_types") == expected


def test_a_failed_well_keeps_its_row(study, few_tfs, no_figures, tmp_path):
    study.X.data[: study.X.indptr[1]] = 0
    study.write_h5ad(tmp_path / "cells.h5ad")
    ra.run(tmp_path / "cells.h5ad", clusters="kind", output=tmp_path / "out")
    result = anndata.read_h5ad(tmp_path / "out" / "result.h5ad")
    assert result.obs["cell_kept"].tolist() == [False] + [True] * (study.n_obs - 1)


def test_run_equals_its_steps(study, tmp_path, no_figures):
    alone = study.copy()
    question = {"by": "state", "reference": "well", "sample": "donor"}
    summary = ra.run(study, "liver", clusters="kind", output=tmp_path, **question)
    ra.preprocess(alone, sample="donor")
    activity = ra.score(alone, "all")
    ra.annotate(alone, "kind", tissue="liver")

    def written(name):
        return pd.read_csv(tmp_path / f"{name}.csv")

    pd.testing.assert_frame_equal(
        written("activity").set_index("cell"),
        activity.round(3),
        check_names=False,
        check_index_type=False,
    )
    assert written("signatures")["gene"].tolist() == ra.signatures(alone, "kind")["gene"].tolist()
    drivers = ra.drivers(alone, "kind", tissue="liver")
    assert written("drivers")["tf"].tolist() == drivers["tf"].tolist()
    comparison = written("comparison")
    compared = ra.compare(alone, cell_types="kind", **question)  # Simulated types get no name.
    np.testing.assert_allclose(comparison["pvalue"], compared["pvalue"])
    np.testing.assert_allclose(
        written("change_of_mix")["effect"], ra.change_of_mix(alone)["effect"]
    )
    assert written("programmes")["leaders"].tolist() == ra.programmes(alone)["leaders"].tolist()
    genes = ra.compare_genes(alone, within="kind", **question)
    np.testing.assert_allclose(written("differential_genes")["pvalue"], genes["pvalue"])
    assert comparison.set_index("tf")["call"][LOST] == "inactivated"
    assert set(written("clusters")["cluster"]) == {LABELS[0], "'=1+1", "T/NK", TINY}

    inside = alone.obs["kind"] == "T/NK"
    difference = activity[inside].mean() - activity[~inside].mean()
    listed = summary.set_index("cluster").loc["T/NK", "active_tfs"].split(", ")
    assert listed[0] == difference.idxmax()
    assert difference[listed].is_monotonic_decreasing


def test_the_users_data_and_columns_are_kept(few_tfs, study, tmp_path, no_figures):
    study.obs["cluster"], study.obs["cell_type"] = np.arange(study.n_obs), study.obs["kind"]
    study.layers["mine"], study.uns["mine"] = study.X * 2, "kept"
    before = study.copy()
    ra.run(study, "liver", output=tmp_path)
    result = anndata.read_h5ad(tmp_path / "result.h5ad")
    pd.testing.assert_frame_equal(
        result.obs[before.obs.columns], before.obs, check_index_type=False
    )
    assert (result.X != before.X).nnz == (result.layers["mine"] != before.layers["mine"]).nnz == 0
    assert result.uns["mine"] == "kept"
    clusters = pd.read_csv(tmp_path / "clusters.csv", dtype=str)
    assert clusters["cluster"].tolist() == result.obs["regatlas_cluster"].tolist()


def test_a_result_can_be_run_again_on_its_curated_types(few_tfs, study):
    ra.run(study, "liver", by="state", independent_cells=True)
    study.obs["cell_type"] = study.obs["kind"]
    summary = ra.run(study, "liver", clusters="cell_type")
    assert study.obs["cell_type"].tolist() == study.obs["kind"].tolist()
    assert set(summary["cluster"]) == {*LABELS, TINY}
    assert "compare" not in study.uns["regatlas"]


@pytest.mark.parametrize("tissue", ["Blood", "gi tract"])
def test_a_tissue_excludes_no_tf(study, tissue):
    ra.run(study, tissue, clusters="kind")
    records = study.uns["regatlas"]
    assert records["score"]["parameters"]["tissue"] == "all"
    assert records["drivers"]["parameters"]["tissue"] == tissue


def test_no_active_tf_is_absent(pancreas):
    cells = pancreas[::3].copy()
    counts = cells.X.toarray()
    counts[:, cells.var_names.get_loc("NEUROD1")] = 0
    cells.X = counts
    scores = ra.score(cells, "pancreas")
    assert "NEUROD1" in scores[cells.obs["cell_type"] == "beta"].mean().nlargest(3)
    summary = Findings(cells, "cell_type").summary.set_index("cluster")
    assert "NKX6-1" in summary["active_tfs"]["beta"]
    assert "NEUROD1" not in summary["active_tfs"]["beta"]


def test_a_regulon_that_is_raised_but_silent_is_not_listed_as_active(pancreas):
    cells = pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta"])][::5].copy()
    ra.score(cells, "all")
    alpha = ra.drivers(cells, "cell_type").query("cluster == 'alpha'").set_index("tf")
    silent = alpha.query("activity_rank <= 6 and body_activity < 0").index
    summary = Findings(cells, "cell_type").summary.set_index("cluster")
    listed = summary["active_tfs"]["alpha"].split(", ")
    assert len(silent) and not silent.isin(listed).any()
    assert {"ARX", "IRX2"} <= set(listed)


def test_a_mouse_tf_has_one_name_in_every_file(study, tmp_path, no_figures):
    index = ra.open_atlas().gene_index
    mouse = index.names(index.in_species(index.match(study.var_names).gene_ids, "mouse"))
    study = study[:, pd.notna(mouse)].copy()
    study.var_names = mouse[pd.notna(mouse)]
    options = {"by": "state", "reference": "well", "sample": "donor", "min_coverage": 40}
    summary = ra.run(study, clusters="kind", output=tmp_path, **options)
    assert "Hnf4a" in pd.read_csv(tmp_path / "comparison.csv")["tf"].tolist()
    assert "Hnf4a" in pd.read_csv(tmp_path / "activity.csv")
    listed = set(", ".join([*summary["active_tfs"], *summary["drivers"]]).split(", ")) - {""}
    assert listed <= set(index.names(index.match(listed, "mouse").gene_ids))


def test_own_network_on_genes_of_no_known_species(study, tmp_path, no_figures):
    study.var_names = [f"AT1G{number:05}" for number in range(study.n_vars)]
    network = random_network(study.var_names)
    summary = ra.run(study, network=network, clusters="kind", output=tmp_path)
    assert study.uns["regatlas"]["run"]["skipped"]["step"].tolist() == ["annotate", "drivers"]
    assert summary["signature"].str.startswith("AT1G").all()
    assert list(pd.read_csv(tmp_path / "activity.csv")) == ["cell", *network["source"].unique()]
    assert pd.read_csv(tmp_path / "clusters.csv")["cell_type"].isna().all()


def caveats(recwarn):
    """The warnings since the last look."""
    text = "\n".join(str(each.message) for each in recwarn)
    recwarn.clear()
    return text


def test_steps_that_cannot_apply_are_reported(few_tfs, study, tmp_path, no_figures, recwarn):
    study.obs["one"], study.obs["donor"] = "all", study.obs["state"]
    ra.run(study, "liver", clusters="one", by="state", sample="donor", output=tmp_path)
    page, notes = (tmp_path / "report.html").read_text(encoding="utf-8"), caveats(recwarn)
    for title in ("Signatures", "Drivers", "Comparison"):
        assert f"<strong>{title} left out." in page
        assert f"{title} left out." in notes
        assert pd.read_csv(tmp_path / f"{title.lower()}.csv").empty
    assert len(pd.read_csv(tmp_path / "activity.csv")) == study.n_obs


def test_cells_that_fail_the_checks_are_in_no_cluster_or_comparison(
    few_tfs, study, tmp_path, no_figures
):
    counts = study.X.toarray()
    counts[:10, 50:] = 0
    study.X = counts
    options = {"by": "state", "reference": "well", "independent_cells": True, "pool": True}
    options["min_genes"] = 100
    summary = ra.run(study, "liver", clusters="kind", output=tmp_path, **options)
    assert summary["n_cells"].sum() == study.n_obs - 10
    assert pd.read_csv(tmp_path / "clusters.csv")["cluster"].isna().sum() == 10
    first = pd.read_csv(tmp_path / "comparison.csv").iloc[0]
    assert first["n_group"] + first["n_reference"] == study.n_obs - 10


def test_a_comparison_may_use_the_runs_own_clusters(few_tfs, study):
    summary = ra.run(study, "liver", by="state", independent_cells=True, within="cluster")
    assert set(study.uns["regatlas"]["compare"]["table"]["within"]) <= set(summary["cluster"])
    with pytest.raises(ra.InputError, match="no level of 'cluster' named '99'"):
        ra.run(study, "liver", by="cluster", reference="99", independent_cells=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--tissue", "pancras"), "Did you mean 'pancreas'"),
        (("--clusters", "kinds"), "Did you mean 'kind'"),
        (("--clusters", "kind", "--embedding", "X_pca"), "either that or your own clusters"),
        (("--embedding", "X_pca"), "no embedding in obsm named"),
        (("--by", "state"), "not replicates"),
        (("--reference", "well"), "belongs to a comparison"),
        (("--by", "state", "--reference", "wel", "--sample", "donor"), "Did you mean 'well'"),
        ((*COMPARED, "--within", "kinds"), "Did you mean 'kind'"),
        (("--by", "state", "--order", "well,worse", "--independent-cells"), "'worse'"),
        (("--network", "absent.csv"), "absent.csv"),
    ],
)
def test_a_mistake_stops_the_run_before_any_step(cli, file, tmp_path, options, message):
    status, _, notes = cli("run", file, *options, "-o", tmp_path / "out")
    assert status == 1
    assert message in notes
    assert "[1/" not in notes
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a/b", 1, "cannot hold"),
        ("mixed", [1, "a", 2.5] * 61, "not all text"),
        ("cell_kept", 1, "overwrite"),
    ],
)
def test_columns_that_would_be_lost_are_refused(study, tmp_path, name, values, message):
    study.obs[name] = values
    with pytest.raises(ra.InputError, match=message):
        ra.run(study, "liver", output=tmp_path)
    assert "regatlas" not in study.uns


def test_a_second_run_replaces_the_first_and_nothing_else(few_tfs, cli, file, tmp_path, no_figures):
    (tmp_path / "notes.txt").write_text("mine")
    mine = contents(tmp_path)
    options = ("run", file, "--tissue", "liver", "--clusters", "kind", "-o", tmp_path)
    assert cli(*options, *COMPARED)[0] == 0
    first = contents(tmp_path)
    assert cli(*options)[0] == 0
    second = contents(tmp_path)
    compared = "comparison comparison_by_type programmes change_of_mix differential_genes"
    assert first.keys() - second.keys() == {f"{name}.csv" for name in compared.split()}
    assert first["report.html"] != second["report.html"]
    assert mine.items() <= second.items()

    status, _, notes = cli("run", tmp_path / "result.h5ad", "-o", tmp_path)
    assert (status, "is also an input" in notes) == (1, True)
    assert contents(tmp_path) == second

    (tmp_path / "clusters.csv").write_bytes(second["clusters.csv"].replace(b"T/NK", b"NK/T"))
    status, _, notes = cli(*options)
    assert (status, "clusters.csv was not written by an earlier run" in notes) == (1, True)
    assert b"NK/T" in (tmp_path / "clusters.csv").read_bytes()


def test_a_file_of_the_users_is_never_replaced(cli, file, tmp_path):
    shutil.copy(file, tmp_path / "result.h5ad")
    before = contents(tmp_path)
    assert "will not be replaced" in cli("run", file, "-o", tmp_path)[2]
    assert "is not a folder" in cli("run", file, "-o", file / "below")[2]
    assert contents(tmp_path) == before


def test_a_run_that_breaks_off_leaves_the_folder_as_it_was(
    few_tfs, study, tmp_path, no_figures, monkeypatch
):
    ra.run(study, "liver", clusters="kind", output=tmp_path)
    before = contents(tmp_path)

    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(anndata.AnnData, "write_h5ad", full)
    with pytest.raises(OSError, match="No space"):
        ra.run(study, "lung", clusters="kind", output=tmp_path)
    assert contents(tmp_path) == before


def test_a_file_saved_during_the_run_is_kept(few_tfs, study, tmp_path, monkeypatch):
    def save(*_):
        (tmp_path / "drivers.csv").write_text("mine")
        return []

    monkeypatch.setattr("regatlas.pipeline.report.page.figures", save)
    with pytest.raises(ra.InputError, match="changed during the run"):
        ra.run(study, "liver", clusters="kind", output=tmp_path)
    assert contents(tmp_path) == {"drivers.csv": b"mine"}


def test_a_change_of_mix_is_reported_by_itself(few_tfs, study, tmp_path, no_figures):
    study.obs.loc[(study.obs["kind"] == "T/NK") & (np.arange(study.n_obs) > 36), "state"] = "well"
    ra.run(study, clusters="kind", by="state", independent_cells=True, alpha=0.01, output=tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    share = (study.obs["kind"] == "T/NK").groupby(study.obs["state"], observed=True).mean()
    assert f"“T/NK” is {share['well']:.0%} of “well” and {share['<i>ill</i>']:.0%} of" in page
    assert "within" not in pd.read_csv(tmp_path / "comparison.csv")
    assert "T/NK" in set(pd.read_csv(tmp_path / "comparison_by_type.csv")["within"])
    assert not (tmp_path / "differential_genes.csv").exists()


def test_ensembl_ids_are_summarised_by_their_symbols(study):
    by_symbol = ra.run(study.copy(), "liver", clusters="kind")
    index = ra.open_atlas().gene_index
    ids = index.names(index.match(study.var_names).gene_ids, "ensembl")
    study.var_names = np.where(pd.isna(ids), study.var_names, ids)
    assert ra.run(study, "liver", clusters="kind")["signature"].equals(by_symbol["signature"])
    assert by_symbol["no_network"].str.contains("it has 3 cells").sum() == 1
