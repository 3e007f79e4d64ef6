"""Naming clusters, enrichment and marker validation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regatlas as ra
from published_types import TYPE_OF, is_within, share_right
from simulations import planted_cells, with_doublets

FAILING = Path(__file__).parents[2] / "data/failing"


@pytest.fixture
def planted():
    return planted_cells([60, 50, 40])


@pytest.fixture
def islets(pancreas):
    return pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta", "acinar"])][::4].copy()


def markers_of(*kinds):
    return {f"type/{kind}": [f"planted{40 * kind + n}" for n in range(15)] for kind in kinds}


def test_the_pancreas_is_named_from_the_atlas(pancreas):
    ra.cluster(pancreas)
    for tissue in ("pancreas", None):
        table = ra.annotate(pancreas, tissue=tissue)
        assert share_right(pancreas.obs["cell_type"], pancreas.obs["regatlas_cell_type"]) > 0.95
    assert table.loc[0, "markers"].startswith("INS, ")
    assert table.loc[0, "score"] > table.loc[0, "runner_up_score"] > 0


@pytest.mark.parametrize(
    ("name", "tissue"), [("pbmc3k", "blood"), ("treutlein2014_e18_lung", "lung")]
)
def test_published_cells_are_named_from_the_atlas(reference_data, name, tissue):
    cells = ra.read(reference_data / "cells" / f"{name}.h5ad")
    ra.cluster(cells)
    ra.annotate(cells, tissue=tissue)
    assert share_right(cells.obs["cell_type"], cells.obs["regatlas_cell_type"]) > 0.9


def test_a_cluster_of_simulated_doublets_is_pointed_out(pancreas, tmp_path):
    cells = with_doublets(pancreas, "cell_type", "beta", "ductal")
    with pytest.warns(ra.RegatlasWarning) as warned:
        table = ra.annotate(cells, "group").set_index("cluster")
    assert any("doublets (Beta cells with Ductal cells)" in str(each.message) for each in warned)
    assert table.index[table["mixed_with"] != ""].tolist() == ["doublets"]
    assert table.loc["doublets", "confidence"] == "low"
    ra.report(cells, tmp_path / "report.html", clusters="group")
    assert "perhaps doublets with Ductal cells" in (tmp_path / "report.html").read_text("utf-8")


def names_of(cells, clusters, **options):
    return ra.annotate(cells, clusters, **options).set_index("cluster")


def test_the_authors_groups_get_their_types_and_subtypes(pancreas):
    named = names_of(pancreas, "cell_type").query("n_cells > 5")
    assert share_right(named.index, named["cell_type"]) == 1
    assert named.at["activated_stellate", "subtype"] == "Pancreatic stellate cells"
    assert named.loc["beta", ["confidence", "subtype"]].tolist() == ["high", ""]
    # No profile shows epsilon cells, and the one of delta cells is the nearest.
    assert named.loc["epsilon", ["evidence", "runner_up"]].tolist() == ["markers", "Delta cells"]
    narrowest = pancreas.obs.groupby("cell_type", observed=True)["subtype"].first()
    assert narrowest["beta"] == "Beta cells"
    assert narrowest["activated_stellate"] == "Pancreatic stellate cells"


def test_a_wrong_tissue_excludes_no_type(islets):
    named = names_of(islets, "cell_type", tissue="brain")
    assert named["cell_type"].tolist() == ["Acinar cells", "Alpha cells", "Beta cells"]


def test_a_like_profile_without_the_defining_genes_gets_only_the_lineage(islets):
    defining = islets.var_names.isin(ra.open_atlas().defining_genes("Alpha cells")["gene"])
    islets.X = islets.X.toarray() * ~defining
    named = names_of(islets, "cell_type", tissue="pancreas")
    assert named.loc["alpha", ["cell_type", "runner_up"]].tolist() == ["Islet cells", "Alpha cells"]


def test_simulated_cells_of_a_type_that_has_no_profile_are_named(islets):
    """Alpha cells, with the genes of the pituitary's corticotrophs in place of their own."""
    counts, is_alpha = islets.X.toarray(), (islets.obs["cell_type"] == "alpha").to_numpy()
    for reads, genes in ((0, "GCG ARX IRX2 TTR"), (1, "TBX19 CRHR1 AVPR1B"), (200, "POMC")):
        counts[np.ix_(is_alpha, islets.var_names.isin(genes.split()))] = reads
    islets.X = counts
    named = names_of(islets, "cell_type", tissue="pituitary").loc["alpha"]
    assert named[["subtype", "evidence"]].tolist() == ["Corticotrophs", "markers"]
    assert named["markers"].startswith("POMC, ")


def test_mouse_symbols_and_few_genes_give_the_same_names(islets):
    expected, index = names_of(islets, "cell_type")["cell_type"], ra.open_atlas().gene_index
    mouse = index.names(index.in_species(index.match(islets.var_names).gene_ids, "mouse"))
    as_mouse = islets[:, pd.notna(mouse)].copy()
    as_mouse.var_names = mouse[pd.notna(mouse)]
    as_mouse.var_names_make_unique()
    abundant = np.argsort(-np.ravel(islets.X.sum(axis=0)))[:1500]
    for cells in (as_mouse, islets[:, abundant].copy()):
        assert names_of(cells, "cell_type")["cell_type"].equals(expected)


def test_subsets_of_t_cells_are_told_apart_with_no_other_cells(reference_data):
    cells = ra.read(reference_data / "cells" / "pbmc3k.h5ad")
    named = names_of(cells[cells.obs["cell_type"].str.endswith(" T")].copy(), "cell_type")
    assert set(named["cell_type"]) == {"T cells"}
    assert all(is_within(name, TYPE_OF[label]) for label, name in named["subtype"].items())


def test_shuffled_labels_get_no_confident_name(pancreas):
    pancreas.obs["shuffled"] = np.random.default_rng(0).permutation(pancreas.obs["cell_type"])
    with pytest.warns(ra.RegatlasWarning, match="no more than random groups"):
        named = names_of(pancreas, "shuffled", tissue="pancreas")
    assert set(named["confidence"]) <= {"low", "none"} and set(named["subtype"]) == {""}


def test_free_rna_names_nothing():
    cells = ra.read(FAILING / "ambient_haemoglobin/cells.h5ad")
    assert ra.annotate(cells, "group")["cell_type"].tolist() == ["unknown"] * 3


def test_free_insulin_among_few_genes_makes_no_beta_cells():
    cells = ra.read(FAILING / "right.h5ad")
    named = ra.annotate(cells, "cell_type", tissue="pancreas")["cell_type"]
    assert named.tolist() == ["Ductal cells", "Endothelial cells", "Fibroblasts"]


def test_haemoglobin_in_a_true_type_leaves_its_name(islets):
    soaked = np.outer(
        islets.obs["cell_type"] == "alpha", islets.var_names.str.match("HB[AB][12]?$")
    )
    islets.X = islets.X.toarray() + 300 * soaked
    assert names_of(islets, "cell_type").at["alpha", "cell_type"] == "Alpha cells"


def test_the_users_own_subtypes_are_left_alone(islets, reread):
    ra.annotate(islets, "cell_type")
    again = reread(islets)
    ra.annotate(again, "cell_type")
    assert "regatlas_subtype" not in again.obs
    again.obs["subtype"] = "mine"
    ra.annotate(again, "cell_type")
    assert set(again.obs["subtype"]) == {"mine"}
    assert "Beta cells" in set(again.obs["regatlas_subtype"])


def test_shuffled_gene_names_give_unknown(pancreas):
    pancreas.var_names = np.random.default_rng(0).permutation(pancreas.var_names)
    assert set(ra.annotate(pancreas, "cell_type")["cell_type"]) == {"unknown"}


def test_a_lone_cluster_and_a_tissue_without_markers_are_named(islets, capsys):
    beta = islets[islets.obs["cell_type"] == "beta"].copy()
    named = ra.annotate(beta, "cell_type", tissue="epididymis")
    assert named["cell_type"].tolist() == ["Beta cells"]
    assert "no cell types of 'epididymis'" in capsys.readouterr().err


def test_own_markers_name_their_clusters_and_no_others(planted, reread):
    planted.obs["planted"] = planted.obs["planted"].where(np.arange(150) != 3)
    table = ra.annotate(planted, "planted", markers=markers_of(0, 2))
    assert table["cell_type"].tolist() == ["type/0", "unknown", "type/2"]
    assert np.flatnonzero(planted.obs["cell_type"].isna()).tolist() == [3]
    ra.validate_markers(planted, "planted", markers=markers_of(0, 2))
    ra.enrich(planted, "planted", gene_sets=markers_of(0, 2))
    again = reread(planted)
    ra.annotate(again, "planted", markers=markers_of(1))
    assert set(again.obs["cell_type"].dropna()) == {"type/1", "unknown"}


def test_enrichment_is_fishers_test_on_the_listed_genes(planted):
    sets = markers_of(0, 1) | {"others": [f"planted{n}" for n in range(30, 400, 3)] * 2}
    table = ra.enrich(planted, "planted", gene_sets=sets)
    assert table.groupby("cluster")["gene_set"].first().tolist() == ["type/0", "type/1", "others"]
    higher = ra.differential_expression(planted, "planted").query("padj < 0.01")
    listed, pvalues = set().union(*sets.values()), []
    query = set(higher.loc[higher["cluster"] == "0", "gene"]) & listed
    for genes in map(set, sets.values()):
        counts = [[query & genes, query - genes], [genes - query, listed - query - genes]]
        counts = [[len(part) for part in row] for row in counts]
        pvalues.append(stats.fisher_exact(counts, alternative="greater").pvalue)
    assert table.loc[0, "pvalue"] == pytest.approx(pvalues[0])
    assert table.loc[0, "padj"] == pytest.approx(stats.false_discovery_control(pvalues)[0])
    assert set(table.loc[0, "genes"].split(", ")) == query & set(sets["type/0"])


def test_one_set_needs_all_genes_as_background_and_noise_has_no_hits(planted):
    with pytest.raises(ra.InputError, match="its own background"):
        ra.enrich(planted, "planted", gene_sets=markers_of(0))
    table = ra.enrich(planted, "planted", gene_sets=markers_of(0), background="all")
    assert table.query("padj < 1e-6")["cluster"].tolist() == ["0"]
    planted.obs["arbitrary"] = np.arange(150) % 2
    assert ra.enrich(planted, "arbitrary", gene_sets=markers_of(0, 1)).empty


def test_the_atlass_sets_are_enriched_where_expected(islets):
    best = ra.enrich(islets, "cell_type", tissue="pancreas").groupby("cluster")["gene_set"].first()
    assert best.tolist() == ["Acinar cells", "Alpha cells", "Beta cells"]
    functions = ra.enrich(islets, "cell_type", gene_sets="hallmark").query("cluster == 'beta'")
    assert "PANCREAS_BETA_CELLS" in functions["gene_set"].iloc[0]


def test_markers_validate_their_own_type_and_not_another(planted):
    markers = {"0": markers_of(0)["type/0"], "1": markers_of(2)["type/2"], "2": ["planted80"]}
    auc = ra.validate_markers(planted, "planted", markers=markers).set_index("cell_type")["auc"]
    assert auc.index.tolist() == ["0", "1"]
    assert auc["0"] > 0.99 > 0.5 > auc["1"]


def test_clusters_of_one_type_are_validated_together(islets):
    islets.obs["half"] = islets.obs["cell_type"].astype(str) + (["a", "b"] * 999)[: islets.n_obs]
    ra.annotate(islets, "half")
    table = ra.validate_markers(islets, "half").set_index("cell_type")
    assert table.at["Alpha cells", "clusters"] == "alphaa, alphab"
    assert table.at["Alpha cells", "auc"] > 0.9


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (ra.annotate, {"tissue": "pancrease"}, "Did you mean 'pancreas'"),
        (ra.annotate, {"markers": {"a": ["nothing"]}}, "None of the 1 listed genes"),
        (ra.annotate, {"markers": {}}, "None of the 0 listed genes"),
        (ra.annotate, {"markers": pd.DataFrame({"a": ["INS"]})}, "must be a table"),
        (ra.enrich, {"gene_sets": "halmark"}, "Did you mean 'hallmark'"),
        (ra.enrich, {"gene_sets": "hallmark", "tissue": "lung"}, "Leave it out"),
        (ra.enrich, {"max_p": 0}, "max_p must be"),
        (ra.validate_markers, {"markers": {"beta": ["INS"]}}, "No cell type has 2 markers"),
    ],
)
def test_bad_options_are_explained(islets, step, options, message):
    with pytest.raises(ra.InputError, match=message):
        step(islets, "cell_type", **options)


@pytest.mark.parametrize("state", ["INTERFERON_ALPHA_RESPONSE", "G2M_CHECKPOINT"])
def test_an_interferon_response_or_a_division_changes_no_name(pancreas, state):
    cells = pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta", "ductal"])].copy()
    cells.obs["group"] = cells.obs["cell_type"].astype(str)
    stimulated = (cells.obs["group"] == "ductal").to_numpy() & (np.arange(cells.n_obs) % 2 == 0)
    cells.obs.loc[stimulated, "group"] = "stimulated"
    raised = ra.open_atlas().gene_sets(gene_set=f"HALLMARK_{state}")["gene"]
    cells.X = cells.X.toarray() + 40 * np.outer(stimulated, cells.var_names.isin(raised))
    named = ra.annotate(cells, "group", tissue="pancreas").set_index("cluster")["cell_type"]
    assert named["stimulated"] == named["ductal"] == "Ductal cells"


def test_a_table_of_differential_genes_gives_only_the_raised_ones(planted, capsys):
    own = [(name, gene, 2) for name, genes in markers_of(0, 1).items() for gene in genes]
    first, second = markers_of(0, 1)
    lacking = [(first if name == second else second, gene, -2) for name, gene, _ in own]
    table = pd.DataFrame(own + lacking, columns=["cell_type", "gene", "avg_log2FC"]).assign(
        cluster=7
    )
    expected = ra.annotate(planted, "planted", markers=markers_of(0, 1))
    pd.testing.assert_frame_equal(ra.annotate(planted, "planted", markers=table), expected)
    assert "negative avg_log2FC" in capsys.readouterr().err
