"""The marks on the plots are the steps' numbers, under the right names."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import regatlas as ra
from oracles import log_normalised
from regatlas.clustering import embedding
from regatlas_builder.inference.methods.power import power_table
from simulations import simulated_study


def names(ticks):
    return [each.get_text().replace(r"\$", "$") for each in ticks]


def field(ax):
    values = ax.collections[0].get_array().filled(np.nan)
    return pd.DataFrame(values, names(ax.get_yticklabels()), names(ax.get_xticklabels()))


def points(ax):
    return np.vstack([each.get_offsets() for each in ax.collections])


def assert_same_rows(first, second):
    np.testing.assert_allclose(*(np.unique(np.asarray(each), axis=0) for each in (first, second)))


def recorded(cells, step, table):
    return cells.uns["regatlas"][step][table]


def test_heatmaps_hold_the_groups_mean_zscores(cells):
    ra.score(cells, "all")
    activity, expression = map(field, ra.pl.activity_and_expression(cells, "cell_type").axes)
    beta = (cells.obs["cell_type"] == "beta").to_numpy()
    log = pd.DataFrame(log_normalised(cells.X), columns=cells.var_names)
    for drawn, values in ((activity, cells.obsm["score_scira"]), (expression, log)):
        own = values[drawn.index.intersection(values.columns)]
        assert own.shape[1] > 5
        expected = ((own - own.mean()) / own.std())[beta].mean()
        np.testing.assert_allclose(drawn.loc[own.columns, "beta"], expected, atol=1e-3)
    assert expression.notna().all(axis=None)  # No absent TF is chosen, but one can be named.
    named = ra.pl.activity_and_expression(cells, "cell_type", tfs=["PAX5"])
    assert field(named.axes[1]).isna().all(axis=None)
    assert set(activity.idxmax(axis=1)) == set(cells.obs["cell_type"])


def test_signature_genes_are_highest_in_their_own_block(cells):
    ax = ra.pl.signature_heatmap(cells, n_genes=3)
    blocks = ax.collections[0].get_array().reshape(15, 5, -1).mean(axis=2)
    assert blocks.argmax(axis=1).tolist() == np.repeat(range(5), 3).tolist()
    assert ax.collections[0].get_clim() == (-1, 1)


@pytest.mark.parametrize("show", ["auto", "expression"])
def test_each_cell_has_its_own_colour(cells, show):
    assert len(points(ra.pl.embedding(cells))) == cells.obs["cell_kept"].sum() < cells.n_obs
    cells.obsm["X_umap"] = np.arange(2 * cells.n_obs).reshape(-1, 2) // 2
    ax = ra.pl.embedding(cells, "KLF5", show=show)
    dots = ax.collections[-1]
    values = cells.obsm["score_scira"]["KLF5"].to_numpy()
    if show == "expression":
        values = log_normalised(cells.X)[:, cells.var_names.get_loc("KLF5")]
    rows = np.asarray(dots.get_offsets()[:, 0], int)
    np.testing.assert_allclose(dots.get_array(), values[rows], atol=1e-4)


def test_an_existing_umap_is_used(pancreas):
    pancreas.obsm["X_umap"] = np.random.default_rng(0).normal(size=(pancreas.n_obs, 2))
    assert_same_rows(points(ra.pl.embedding(pancreas)), pancreas.obsm["X_umap"])
    assert "X_regatlas_tsne" not in pancreas.obsm


def test_the_cell_graph_has_pearsons_correlations(cells):
    rows, weights = embedding.correlated_cells(cells, 0.05)
    z = ra.normalise(cells, genes=cells.var_names[cells.var["gene_selected"]])
    r = np.corrcoef(z) - np.eye(len(z))
    assert cells.obs_names[rows].equals(z.index)
    np.testing.assert_allclose(weights, np.where(r >= 0.05, r, 0), atol=1e-5)


def test_the_dendrogram_is_scipys(cells):
    tree = np.ascontiguousarray(recorded(cells, "cluster", "tree"), float)
    theirs = hierarchy.dendrogram(tree, no_plot=True)
    corners = np.stack([(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]], 2)[:, 1:3]
    ours = np.array(ra.pl.dendrogram(cells).collections[0].get_segments())[:, 1]
    assert_same_rows(ours.round(6), corners.reshape(-1, 2).round(6))
    radial = np.array(ra.pl.dendrogram(cells, radial=True).collections[0].get_segments())[:, 1]
    np.testing.assert_allclose(np.hypot(*radial.T), 1.1 * tree[:, 2].max() - ours[:, 1])


def test_the_volcano_shows_the_chosen_contrast(cells):
    table = ra.compare(cells, "cell_type", within="donor", independent_cells=True)
    ax = ra.pl.volcano(cells, group="beta", within=3)
    own = table.query("group == 'beta' and within == '3'").set_index("tf")
    expected = pd.concat([own["effect"], -np.log10(own["padj"])], axis=1)
    assert_same_rows(points(ax), expected)
    assert ax.get_title("left") == "beta against rest in 3"
    assert names(ax.texts) == own.index[own["call"] != "none"][:12].tolist() != []
    for label in ax.texts:
        np.testing.assert_allclose(label.xy, expected.loc[label.get_text()])

    inside = cells[(cells.obs["donor"] == "3") & cells.obs["cell_kept"]]
    means = inside.obsm["score_scira"]["CDX2"].groupby(inside.obs["cell_type"] == "beta").mean()
    (line,) = ra.pl.trend(cells, "CDX2", group="beta", within=3).axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), means, rtol=1e-5)


def test_a_trend_follows_the_stated_order_with_a_point_per_sample(cells):
    order = ["ductal", "alpha", "beta"]
    best = ra.compare(cells, "cell_type", order=order, sample="donor")["tf"][0]
    ax = ra.pl.trend(cells).axes[0]
    kept = cells.obs["cell_kept"]
    units = [cells.obs["cell_type"].where(kept), cells.obs["donor"]]
    means = cells.obsm["score_scira"][best].groupby(units, observed=True).mean().unstack()
    assert names(ax.get_xticklabels()) == order
    assert len(points(ax)) == 9
    np.testing.assert_allclose(ax.lines[0].get_ydata(), means.mean(axis=1)[order], rtol=1e-5)

    ra.compare(cells, "age", independent_cells=True)
    expected = np.column_stack([cells.obs["age"], cells.obsm["score_scira"][best]])[kept]
    assert_same_rows(points(ra.pl.trend(cells, best).axes[0]), expected)


def test_patients_and_the_null_are_the_recorded_ones(cells):
    drawn = field(ax := ra.pl.patients(cells, group="_beta", n_tfs=100))
    table = recorded(cells, "compare_patients", "table").query("group == '_beta'")
    drawn.index = drawn.index.str.split().str[0]
    for row in table.itertuples():
        assert drawn.at[row.tf, row.sample] == row.statistic
    assert names(ax.texts).count("▼") == (table["call"] == "inactivated").sum() > 0

    ax = ra.pl.monte_carlo(cells, group="_beta")
    null, real = (
        recorded(cells, "monte_carlo", name).query("group == '_beta'")["inactivated"]
        for name in ("null", "table")
    )
    assert ax.patches[0].get_data().values.tolist() == np.bincount(null).tolist()
    assert ax.lines[0].get_xdata()[0] == real.item()


def test_every_line_of_a_driver_network_is_one_of_its_edges(cells):
    ax = ra.pl.driver_network(cells, "_beta", n_tfs=4)
    genes = {tuple(each.xy): each.get_text().split()[-1] for each in ax.texts}
    lines = [line for each in ax.collections[:2] for line in each.get_segments()]
    drawn = {frozenset(genes[tuple(end)] for end in line) for line in lines}
    edges = recorded(cells, "drivers", "edges").query("cluster == '_beta'")
    assert len(drawn) >= 10
    assert drawn <= set(map(frozenset, edges[["tf", "target"]].to_numpy()))
    best = recorded(cells, "drivers", "tfs").query("cluster == '_beta' and n_edges > 0")["tf"]
    assert list(genes.values())[:4] == best[:4].tolist()
    assert (np.diff(ax.collections[-1].get_sizes()) <= 0).all()


def test_bars_and_counts(cells):
    best = recorded(cells, "enrich", "gene_sets").query("cluster == '_beta'")[:5]
    (ax,) = ra.pl.enrichment(cells, "_beta").axes
    assert names(ax.get_yticklabels()) == best["gene_set"].tolist()
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], -np.log10(best["pvalue"]))

    pairs = recorded(cells, "validate_signatures", "pairs").query("cluster == '_beta'")
    bars = ra.pl.signature_accuracy(cells, "_beta").patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], pairs["accuracy"])

    ax = ra.pl.cluster_comparison(cells, "cell_type", "donor")
    rows, columns = names(ax.get_yticklabels()), names(ax.get_xticklabels())
    counts = {(rows[n.get_position()[1]], columns[n.get_position()[0]]): n for n in ax.texts}
    expected = cells.obs.value_counts(["cell_type", "donor"]).to_dict()
    assert {pair: int(n.get_text()) for pair, n in counts.items()} == expected


def test_many_samples_get_heatmaps(cells):
    pairs = ra.check_batches(cells, "cell_type").set_index(["sample", "other"])
    drawn = field(ra.pl.batch_similarity(cells).axes[1])
    assert drawn.at["alpha", "ductal"] == pairs.at[("alpha", "ductal"), "distance"]


def test_power_curves_and_convergence():
    table = power_table([6, 8], [0.2, 0.05], 150, 8405, 1, 0.05, 1313)
    for bonferroni, expected in ((True, 0.42), (False, 0.97)):
        first = ra.pl.power(table, bonferroni=bonferroni).lines[0].get_xydata()[0]
        np.testing.assert_allclose(first, [5, expected], atol=0.01)

    evidence = pd.DataFrame(np.random.default_rng(0).random((30, 3))).rename(index=str)
    errors = ra.pl.consensus_convergence(evidence.add_prefix("source")).lines[0].get_ydata()
    assert errors[0] > 1e-3 and errors[-1] < 1e-5


def test_heatmaps_name_the_types_of_numbered_clusters():
    cells = simulated_study()
    cells.obs["number"] = cells.obs["kind"].cat.codes.astype(str)
    ra.score(cells, "liver")
    named = ra.annotate(cells, "number")
    ticks = [each.get_text() for each in ra.pl.activity_heatmap(cells, "number").get_xticklabels()]
    assert ticks == list(named["cluster"] + ": " + named["cell_type"])
