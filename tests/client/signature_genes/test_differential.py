import anndata
import numpy as np
import pytest
from scipy import sparse

import regatlas as ra
from simulations import planted_cells


@pytest.fixture
def cells(pancreas):
    cells = pancreas[pancreas.obs["cell_type"].isin(["alpha", "beta", "delta"])][::3]
    return cells[
        :, (np.arange(cells.n_vars) % 8 == 0) | cells.var_names.isin(["INS", "GCG"])
    ].copy()


@pytest.fixture
def scanpy():
    return pytest.importorskip("scanpy")


def test_scores_and_fold_changes_are_scanpys(cells, scanpy):
    cells = cells[:, cells.X.getnnz(axis=0) > 1].copy()
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    ra.differential_expression(cells, "cell_type", method="welch")
    scanpy.tl.rank_genes_groups(cells, "cell_type", method="t-test", key_added="peer")
    ours, peer = (
        scanpy.get.rank_genes_groups_df(cells, None, key=key).set_index(["group", "names"])
        for key in ("rank_genes_groups", "peer")
    )
    assert len(ours) == len(peer)
    for column in ("scores", "logfoldchanges"):
        np.testing.assert_allclose(ours[column], peer.loc[ours.index, column], atol=1e-3)
    up = ours.index[ours["scores"] > 0]
    np.testing.assert_allclose(ours.loc[up, "pvals"], peer.loc[up, "pvals"] / 2, rtol=0.05)


@pytest.mark.parametrize("names", [[0, 1, 10, 2], ["T/NK", "=1+1", "<b>", "alone"]])
def test_awkward_labels_survive_h5ad_and_scanpys_plots(cells, scanpy, reread, names):
    codes = cells.obs["cell_type"].cat.codes.to_numpy().copy()
    codes[0] = 3
    cells.obs["label"] = np.array(names)[codes]
    cells.obs["label"] = cells.obs["label"].mask(np.arange(cells.n_obs) == 1)
    table = ra.differential_expression(cells, "label")
    assert set(table["cluster"]) == set(map(str, names[:3]))
    again = reread(cells)
    top = scanpy.get.rank_genes_groups_df(again, str(names[1]))["names"]
    assert top[0] == "INS"
    scanpy.pl.rank_genes_groups(again, show=False)
    options = {"n_genes": 2, "dendrogram": False, "show": False}
    scanpy.pl.rank_genes_groups_dotplot(again, **options)
    again = again[again.obs["label"].notna() & (np.arange(again.n_obs) > 0)].copy()
    scanpy.pl.rank_genes_groups_matrixplot(again, values_to_plot="logfoldchanges", **options)


@pytest.mark.parametrize("method", ["auto", "wilcoxon", "samseq"])
def test_every_layout_gives_one_result_with_the_hormones_on_top(cells, method):
    table = ra.differential_expression(cells, "cell_type", method=method)
    top = table.groupby("cluster", observed=True)["gene"].agg(lambda genes: set(genes[:3]))
    assert "INS" in top["beta"] and "GCG" in top["alpha"]
    for form in (sparse.csc_matrix(cells.X), cells.X.toarray()):
        other = anndata.AnnData(form, cells.obs, cells.var)
        assert ra.differential_expression(other, "cell_type", method=method).equals(table)


@pytest.mark.parametrize("size", [3, 8, 30, 200])
@pytest.mark.parametrize("method", ["auto", "wilcoxon"])
def test_random_labels_give_almost_no_discoveries(cells, size, method):
    cells.obs["random"] = np.random.default_rng(size).permutation(cells.n_obs) < size
    table = ra.differential_expression(cells, "random", method=method)
    assert (table["padj"] < 0.05).sum() <= 2


def test_a_few_cells_that_happen_to_agree_have_no_markers():
    """Simulated deep cells: a gene is high or, in a fifth of them, has dropped out."""
    rng = np.random.default_rng(0)
    values = rng.normal(6, 0.3, (200, 1000)) * (rng.random((200, 1000)) > 0.2)
    values[:12, :5] = rng.normal(12, 0.3, (12, 5))
    cells = anndata.AnnData(values, {"few": np.arange(200) < 12})
    found = {}
    for method in ("auto", "welch"):
        table = ra.differential_expression(cells, "few", method=method, scale="log")
        found[method] = set(table.query("cluster == 'True' and padj < 0.05")["gene"])
    assert found["auto"] == set(cells.var_names[:5])
    assert len(found["welch"]) > 30


def test_unusable_clusters_are_explained(cells):
    with pytest.raises(ra.InputError, match=r"Run ra\.cluster first"):
        ra.differential_expression(cells)
    for useless in ("one", cells.obs_names, np.nan):
        cells.obs["useless"] = useless
        with pytest.raises(ra.InputError, match="divides the cells"):
            ra.differential_expression(cells, "useless")
    with pytest.raises(ra.InputError, match="Did you mean 'wilcoxon'"):
        ra.differential_expression(cells, "cell_type", method="wilcox")


def test_scanpy_s_layout_ends_with_the_lowest_genes():
    cells = planted_cells([60, 60])
    cells.X = cells.X.multiply(np.arange(cells.n_vars) < 700).tocsr()
    table = ra.differential_expression(cells, "planted")
    own, names = table[table["cluster"] == "0"], cells.uns["rank_genes_groups"]["names"]["0"]
    assert list(names[:10]) == own["gene"][:10].tolist()
    assert list(names[:-11:-1]) == own.nsmallest(10, "statistic")["gene"].tolist()
    assert sorted(names) == sorted(cells.var_names)
