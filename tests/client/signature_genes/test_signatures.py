import anndata
import numpy as np
import pandas as pd
import pytest

import regatlas as ra

PANCREAS = {
    "alpha": "GCG",
    "beta": "INS",
    "delta": "SST",
    "gamma": "PPY",
    "epsilon": "GHRL",
    "acinar": "CPA2",
    "ductal": "KRT19",
    "endothelial": "PECAM1",
    "activated_stellate": "COL1A1",
    "quiescent_stellate": "RGS5",
    "macrophage": "C1QC",
    "mast": "TPSAB1",
    "schwann": "SOX10",
    "t_cell": "CD3D",
}
BLOOD = {
    "Naive CD4 T": "CCR7",
    "Memory CD4 T": "IL7R",
    "CD8 T": "CD8A",
    "B": "MS4A1",
    "NK": "GNLY",
    "CD14+ Mono": "CD14",
    "FCGR3A+ Mono": "FCGR3A",
    "DC": "FCER1A",
    "Platelet": "PPBP",
}


@pytest.fixture
def islets(pancreas):
    return pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta", "delta"])][::4].copy()


def missed(table, expected):
    return set(expected.items()) - set(zip(table["cluster"], table["gene"], strict=True))


def trained_on(table):
    return dict(zip(table["cluster"], table["trained_on"], strict=True))


@pytest.mark.parametrize("markers", [None, {}])
def test_pancreas_signatures_hold_the_textbook_markers(pancreas, markers, reread):
    table = ra.signatures(pancreas, "cell_type", markers=markers)
    assert not missed(table, PANCREAS)
    assert ("eta" in trained_on(table)["beta"]) == (markers is None)
    stored = reread(pancreas).uns["regatlas"]["signatures"]["genes"]
    assert stored["gene"].tolist() == table["gene"].tolist()


def test_blood_signatures_hold_the_textbook_markers(reference_data):
    table = ra.signatures(ra.read(reference_data / "cells" / "pbmc3k.h5ad"), "cell_type")
    assert not missed(table, BLOOD)
    assert not table["gene"].str.fullmatch(r"RP[LS]\d+").any()


def test_cell_types_come_from_a_dict_or_a_column(islets):
    islets.obs["number"] = islets.obs["cell_type"].cat.codes
    by_name = ra.signatures(islets, "cell_type")
    assert set(ra.signatures(islets, "number")["trained_on"]) == {""}
    for types in ("cell_type", {0: "alpha", 1: "Beta cells", "2": "delta"}):
        table = ra.signatures(islets, "number", cell_types=types)
        assert table.drop(columns="cluster").equals(by_name.drop(columns="cluster"))


def test_own_markers_train_only_the_clusters_that_they_fit(islets):
    markers = {"beta": ["ins", "ENSG00000121351", "HADH"], "alpha": ["PRSS1", "CPA1", "SST"]}
    table = ra.signatures(islets, "cell_type", markers=markers)
    assert trained_on(table) == {"alpha": "", "beta": "beta", "delta": ""}
    assert set(table.query("known_marker")["gene"]) == {"INS", "IAPP", "HADH"}
    as_table = pd.Series(markers, name="gene").explode().rename_axis("cluster").reset_index()
    assert ra.signatures(islets, "cell_type", markers=as_table).equals(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markers": {"AT1": ["AGER"]}}, "markers are for AT1, but the clusters are alpha"),
        ({"markers": ["INS"]}, "must be a table"),
        ({"cell_types": {"bet": "Beta cells"}}, "Did you mean 'beta'"),
        ({"cell_types": {"beta": "Betta cells"}}, "no cell type with markers named"),
        ({"tissue": "pancrease"}, "Did you mean"),
        ({"n_genes": 0}, "1 or more"),
    ],
)
def test_bad_options_are_explained(islets, options, message):
    with pytest.raises(ra.InputError, match=message):
        ra.signatures(islets, "cell_type", **options)


def test_real_signatures_classify_held_out_cells(islets, reread):
    with pytest.raises(ra.InputError, match=r"Run ra\.signatures first"):
        ra.validate_signatures(islets)
    ra.signatures(islets, "cell_type")
    table = ra.validate_signatures(reread(islets), repeats=2)
    assert len(table) == 6 and (table["balanced_accuracy"] > 0.9).all()


def test_validation_does_not_leak():
    """Genes picked from pure noise separate the cells that picked them, and no others."""
    noise = np.random.default_rng(0).poisson(1, (40, 3000)).astype("f4")
    cells = anndata.AnnData(noise)
    cells.var_names = "g" + cells.var_names
    cells.obs["half"] = np.arange(40) % 2
    assert ra.signatures(cells, "half", max_p=0.001).empty
    assert ra.validate_signatures(cells, repeats=1)["accuracy"].isna().all()
    picked = ra.signatures(cells, "half", fdr=False)
    assert len(picked) > 10
    assert ra.validate_signatures(cells, repeats=10)["accuracy"].mean() < 0.65


def test_a_type_without_curated_markers_is_trained_on_its_inferred_ones(pancreas):
    cells = pancreas[pancreas.obs["cell_type"].isin(["endothelial", "ductal"])].copy()
    types = {"endothelial": "Blood vessel endothelial cells"}
    auc = ra.validate_markers(cells, "cell_type", cell_types=types).set_index("cell_type")
    assert "CLDN5" in auc.at[types["endothelial"], "markers"]
    assert auc.at[types["endothelial"], "auc"] > 0.8


def test_a_pseudogene_that_shares_a_markers_reads_is_left_out(pancreas):
    cells = pancreas[::6].copy()
    cells.var_names = cells.var_names.where(cells.var_names != "IAPP", "TERF1P3")
    beta = ra.signatures(cells, "cell_type").query("cluster == 'beta'")["gene"].tolist()
    assert "INS" in beta and "TERF1P3" not in beta
    assert "TERF1P3" in set(ra.differential_expression(cells, "cell_type")["gene"])
