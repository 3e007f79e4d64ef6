import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import regatlas as ra
from driver_accuracy import in_first_ten, judged
from regatlas.driving_force import graph as driver_graph
from regatlas.driving_force import regulons as driver_regulons
from regatlas.driving_force import search as driver_search
from regatlas.driving_force.methods import support
from regatlas.stats import ClusterTests
from textbook import textbook_tfs

TFS = [f"tf{number}" for number in range(12)]
PROGRAMME = [f"gene{number}" for number in range(60)]


def simulated(n_inside, n_outside, seed=0):
    """Log values. tf0 to tf7 are raised alike in the cluster "on"; only tf0 drives 60 genes."""
    rng = np.random.default_rng(seed)
    on = np.arange(n_inside + n_outside) < n_inside
    values = rng.normal(size=(len(on), 212))
    values[on, :8] += 2.5
    values[:, 12:72] += values[:, [0]]
    obs = pd.DataFrame({"cluster": np.where(on, "on", "off")}, [f"c{i}" for i in range(len(on))])
    var = pd.DataFrame(index=[*TFS, *(f"gene{number}" for number in range(200))])
    return anndata.AnnData(np.clip(4 + values / 2, 0, None), obs, var)


def drivers(cells, **options):
    return ra.drivers(cells, tfs=TFS, scale="log", **options)


def of(table, cluster):
    return table[table["cluster"] == cluster].set_index("tf")


@pytest.mark.parametrize("n_cells", [20, 200, 4000])
def test_the_planted_driver_leads_a_network_of_useful_size(n_cells):
    cells = simulated(n_cells // 2, n_cells // 2)
    table = drivers(cells)
    assert list(table.columns[:3]) == ["cluster", "tf", "rank"]
    assert of(table, "on").index[0] == "tf0"
    assert of(table, "on")["network_rank"]["tf0"] == 1
    graph = ra.driver_network(cells, "on")
    assert len(set(graph["tf0"]) & set(PROGRAMME)) >= 30
    assert graph.number_of_edges() <= 3 * len(graph)


def test_the_graph_is_the_one_that_was_ranked(pancreas, tmp_path, reread):
    table = of(ra.drivers(pancreas, "cell_type", max_targets=100), "beta").query("n_edges > 0")
    graph = ra.driver_network(reread(pancreas), "beta")
    assert nx.is_connected(graph)
    assert not nx.number_of_selfloops(graph)
    assert nx.get_node_attributes(graph, "network_rank") == table["network_rank"].to_dict()
    assert dict(graph.degree(table.index)) == table["n_edges"].to_dict()
    assert nx.get_node_attributes(graph, "betweenness") == pytest.approx(
        nx.betweenness_centrality(graph)
    )
    nx.write_graphml(graph, tmp_path / "beta.graphml")
    merits = pancreas.uns["regatlas"]["drivers"]["metrics"].query("cluster == 'beta'")
    distinct = [table[f"{metric}_rank"].nunique() for metric in merits["metric"]]
    np.testing.assert_allclose(merits["tie_width"], len(table) / np.array(distinct))
    np.testing.assert_allclose(merits[["sensitivity", "relative_power"]].mean(), 1)


@pytest.fixture(scope="module")
def ranked(_pancreas):
    cells = _pancreas.copy()
    ra.drivers(cells, "cell_type")
    return cells.uns["regatlas"]["drivers"]


def test_known_drivers_of_the_pancreas(ranked):
    known = {
        "beta": ["NKX6-1", "MAFA", "PDX1", "NEUROD1"],
        "alpha": ["ARX", "IRX2"],
        "acinar": ["PTF1A", "RBPJL"],
        "endothelial": ["SOX18", "ERG"],
    }
    for cluster, tfs in known.items():
        found = of(ranked["tfs"], cluster).loc[tfs]
        assert (found["rank"] <= 10).all()
        assert "low" not in set(found["confidence"])
    confidence, evidence = of(ranked["tfs"], "beta").loc["NKX6-1", ["confidence", "evidence"]]
    assert confidence == "high"
    for kind in ("targets above other cells", "mRNA above other cells", "expected in Beta cells"):
        assert kind in evidence
    assert ranked["tfs"].groupby("cluster")["score"].is_monotonic_decreasing.all()


def test_clusters_too_small_for_a_network_have_drivers(ranked):
    outcomes = ranked["clusters"].set_index("cluster")
    assert set(outcomes.index[outcomes["problem"] != ""]) == {"mast", "schwann", "t_cell"}
    assert "SOX10" in of(ranked["tfs"], "schwann").index[:5]
    assert "GATA2" in of(ranked["tfs"], "mast").index[:5]


def test_a_knocked_out_tf_is_not_listed_whatever_its_regulon_and_the_atlas_say(pancreas):
    cells = pancreas[::3].copy()
    counts = cells.X.toarray()
    counts[(cells.obs["cell_type"] == "beta").to_numpy(), cells.var_names.get_loc("PDX1")] = 0
    cells.X = counts
    beta = of(ra.drivers(cells, "cell_type"), "beta")
    assert "PDX1" not in beta.index
    assert "NKX6-1" in beta.index[:10]


def test_a_tf_outside_a_panel_is_found_by_its_regulon_but_not_with_high_confidence(pancreas):
    in_panel = (np.arange(pancreas.n_vars) % 4 == 0) & (pancreas.var_names != "PTF1A")
    ptf1a = of(ra.drivers(pancreas[::3, in_panel].copy(), "cell_type"), "acinar").loc["PTF1A"]
    assert ptf1a["rank"] <= 5
    assert ptf1a[["presence", "confidence"]].tolist() == ["unknown", "medium"]


def test_an_unmeasured_tf_that_is_silent_in_the_type_counts_for_less(pancreas, monkeypatch):
    in_panel = (np.arange(pancreas.n_vars) % 4 == 0) & (pancreas.var_names != "PTF1A")
    cells = pancreas[::6, in_panel].copy()
    damped = ra.drivers(cells, "cell_type").set_index(["cluster", "tf"])
    monkeypatch.setattr(support, "SILENT_WORTH", 1)
    plain = ra.drivers(cells, "cell_type").set_index(["cluster", "tf"])
    fallen = plain[damped["score"].reindex(plain.index, fill_value=0) < 0.8 * plain["score"]]
    assert len(fallen) >= 5 and set(fallen["presence"]) == {"unknown"}
    assert ("acinar", "PTF1A") not in fallen.index


def test_two_tfs_stand_for_the_cell_cycle():
    in_cycle = np.array([True, True, True, True, False])
    share = support.shares(np.array([[20.0, 20, 2, 1, 4]]), 1, in_cycle)
    found = support.Support(*[share] * 6, np.ones(5, bool), in_cycle)
    assert found.score()[0] == pytest.approx([1, 1, 0.25, 0.125, 1])


def test_the_cell_cycles_tfs_are_those_whose_targets_are_its_genes():
    atlas = ra.open_atlas()
    sets = atlas.gene_sets("hallmark")
    genes = sets["gene"][sets["gene_set"].str.contains("E2F_TARGETS|G2M_CHECKPOINT")]
    edges = atlas.regulons("all").query("weight > 0")
    weights = edges.assign(in_cycle=edges["weight"] * edges["target"].isin(genes))
    sums = weights.groupby("source", observed=True)[["in_cycle", "weight"]].sum()
    is_listed = sums.index.str.fullmatch(support.CELL_CYCLE)
    assert set(sums.query("in_cycle >= weight / 4").index) == set(sums.index[is_listed])


def test_textbook_tfs_in_the_first_ten(reference_data):
    types = textbook_tfs(reference_data).query("cells == 'cells/pbmc3k.h5ad'")
    table = judged(ra.read(reference_data / "cells/pbmc3k.h5ad"), types)
    assert in_first_ten(table, types)["hits"].mean() >= 5.5


def test_mouse_tfs_have_their_own_names(reference_data):
    cells = anndata.read_h5ad(reference_data / "cells" / "treutlein2014_e18_lung.h5ad")
    table = ra.drivers(cells, "cell_type", tissue="lung")
    assert of(table, "AT1")["network_rank"]["Hopx"] == 1
    assert {"Etv5", "Nkx2-1"} <= set(of(table, "AT2").index[:5])
    assert not {"ETV5", "NKX2-1"} & set(table["tf"])


def test_shuffled_labels_give_no_drivers(pancreas):
    pancreas.obs["shuffled"] = np.random.default_rng(0).integers(3, size=pancreas.n_obs)
    table = ra.drivers(pancreas, "shuffled", tissue="stomach")
    assert table.empty
    assert list(table.columns[:3]) == ["cluster", "tf", "rank"]
    with pytest.raises(ra.InputError, match="'1' has no network: no gene is higher"):
        ra.driver_network(pancreas, 1)


@pytest.mark.parametrize(("fdr", "confidence"), [(0.04, "medium"), (0.2, "low"), (0.3, None)])
def test_the_best_markers_fdr_decides_how_far_drivers_are_trusted(fdr, confidence, monkeypatch):
    cells, true_padj = simulated(50, 50), ClusterTests.padj.func
    weakened = property(lambda tests: np.maximum(true_padj(tests), fdr))
    monkeypatch.setattr(ClusterTests, "padj", weakened)
    monkeypatch.setattr(support, "MEDIUM", 0.2)  # The simulated TFs have no regulons.
    found = of(drivers(cells), "on")["confidence"]
    assert found.get("tf0") == confidence
    assert found.empty == (confidence is None)


def test_your_own_regulons_reach_sources_that_are_no_genes():
    cells = simulated(100, 100)
    targets = {"programme": PROGRAMME[:20], "idle": [f"gene{number}" for number in range(100, 120)]}
    network = pd.Series(targets).explode().rename_axis("source").reset_index(name="target")
    table = drivers(cells, network=network)
    assert of(table, "on")["activity_rank"].dropna().to_dict() == {"programme": 1}
    scores, on = ra.score(cells, network=network, scale="log"), cells.obs["cluster"] == "on"
    difference = scores[on].mean() - scores[~on].mean()
    assert of(table, "on")["activity"]["programme"] == pytest.approx(difference["programme"])
    pd.testing.assert_frame_equal(drivers(cells), table)


def test_earlier_scores_neither_matter_nor_are_replaced(pancreas):
    cells = pancreas[::12].copy()
    unscored = ra.drivers(cells, "cell_type")
    scores = ra.score(cells, "pancreas")
    pd.testing.assert_frame_equal(ra.drivers(cells, "cell_type"), unscored)
    pd.testing.assert_frame_equal(cells.obsm["score_scira"], scores)
    is_beta = cells.obs["cell_type"] == "beta"
    difference = scores[is_beta].mean() - scores[~is_beta].mean()
    activity = of(unscored, "beta")["activity"].filter(scores.columns)
    assert len(activity) >= 3
    np.testing.assert_allclose(activity, difference[activity.index], atol=1e-4)


def test_a_wrong_tissue_hides_no_tf_and_a_misspelt_one_is_refused(pancreas):
    cells = pancreas[::12].copy()
    table = ra.drivers(cells, "cell_type", tissue="colon")
    assert "NEUROD1" in of(table, "beta").index[:5]
    assert "HNF4A" not in of(table, "endothelial").index
    with pytest.raises(ra.InputError, match="Did you mean 'colon'"):
        ra.drivers(cells, "cell_type", tissue="colonn")


def test_large_data_is_scored_on_a_draw(pancreas, ranked, monkeypatch):
    monkeypatch.setattr(driver_regulons, "MOST_SCORED_CELLS", 500)
    drawn, whole = of(ra.drivers(pancreas, "cell_type"), "beta"), of(ranked["tfs"], "beta")
    assert drawn["activity"]["MAFA"] != whole["activity"]["MAFA"]
    assert len(set(drawn.index[:10]) & set(whole.index[:10])) >= 9


def test_ensembl_ids_give_the_same_tfs(pancreas):
    index = ra.open_atlas().gene_index
    ids = index.names(index.match(pancreas.var_names).gene_ids, "ensembl")
    cells = pancreas[::12, pd.notna(ids) & ~pd.Index(ids).duplicated()].copy()
    by_symbol = ra.drivers(cells, "cell_type")
    cells.var_names = pd.Index(ids).dropna().unique()
    pd.testing.assert_frame_equal(ra.drivers(cells, "cell_type"), by_symbol)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix])
def test_layouts_and_odd_labels_agree_and_survive_h5ad(layout, reread):
    cells = simulated(30, 30)
    cells.obs["cluster"] = ["T/NK"] * 30 + ["=1+1"] * 28 + ["alone", None]
    expected = drivers(cells)
    cells.X = layout(cells.X)
    pd.testing.assert_frame_equal(drivers(cells), expected)
    graph = ra.driver_network(reread(cells), "T/NK")
    assert graph.nodes["tf0"]["network_rank"] == 1


def test_a_shift_between_samples_makes_no_edges():
    cells = simulated(200, 200)
    cells.obs["batch"] = np.arange(400) % 2
    cells.X[1::2, [1, *range(12, 72)]] += 2
    drivers(cells)
    assert ra.driver_network(cells, "on").degree("tf1") > 50
    ra.preprocess(cells, sample="batch", scale="log")
    assert ra.driver_network(cells, "on").degree("tf1") < 20


def test_large_clusters_are_drawn_from_repeatably(monkeypatch):
    cells = simulated(300, 300)
    whole = drivers(cells)
    monkeypatch.setattr(driver_search, "MAX_CELLS_PER_SIDE", 40)
    drawn = drivers(cells)
    assert of(drawn, "on").index[0] == "tf0"
    assert not drawn.equals(whole)
    pd.testing.assert_frame_equal(drivers(cells), drawn)


def test_own_targets(capsys):
    cells = simulated(50, 50)
    table = pd.DataFrame({"cluster": "on", "gene": [*PROGRAMME[:10], "absent"]})
    for targets in (table, iter(table["gene"])):
        drivers(cells, targets=targets)
        assert "1 targets are not among the kept genes: absent" in capsys.readouterr().err
        assert set(ra.driver_network(cells, "on")) - set(TFS) == set(PROGRAMME[:10])


@pytest.mark.parametrize(
    ("module", "limit"),
    [(driver_search, "MAX_DENSE_VALUES"), (driver_graph, "MAX_NODES_TIMES_EDGES")],
)
def test_limits_are_refused(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(ra.InputError, match="over the limit of 100"):
        ra.driver_network(simulated(30, 30), "on", tfs=TFS, scale="log")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "onn"}, "Did you mean 'on'"),
        ({"clusters": "clutser"}, "Did you mean 'cluster'"),
        ({"over": "some"}, "no value of over"),
        ({"edge_p": 0}, "edge_p must be above 0"),
        ({"max_tfs": 0}, "max_tfs must be a whole number"),
        ({"max_tf": 3}, "Did you mean 'max_tfs'"),
        ({"tfs": None}, "Only 0 of the listed TFs"),
        ({"targets": pd.DataFrame({"gene": ["gene1"]})}, "named 'cluster'"),
        ({"edge_p": 1e-200}, "try a larger --edge-p"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(ra.InputError, match=message):
        ra.driver_network(
            simulated(30, 30), **{"cluster": "on", "tfs": TFS, "scale": "log"} | options
        )


def test_a_tf_that_mice_lack_drives_no_mouse_cells(pancreas):
    atlas, cells = ra.open_atlas(), pancreas[::12].copy()
    index = atlas.gene_index
    mouse = index.names(index.in_species(index.match(cells.var_names).gene_ids, "mouse"))
    cells = cells[:, pd.notna(mouse) & ~pd.Index(mouse).duplicated()].copy()
    cells.var_names = pd.Index(mouse).dropna().unique()
    tfs = ra.drivers(cells, "cell_type", tissue="all")["tf"].unique()
    assert set(tfs) <= set(index.names(index.match(tfs, "mouse").gene_ids))
