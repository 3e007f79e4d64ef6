"""A large run gives what an ordinary one gives. Here, over 100 simulated cells count as large."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import regatlas as ra
from regatlas.activity import activities
from regatlas.activity.score import score_on_demand
from regatlas.activity.scoring.options import ScoreOptions
from regatlas.errors import InputError
from regatlas.matrix import matrices
from regatlas.matrix.expression import StreamedValues
from regatlas.pipeline import large
from simulations import LOST, simulated_study

FOUND = "score_scira_found"
MOST_FOUND = 12


def run(source, folder, *, is_large, **options):
    def whole(self):
        assert self._source.matrix.in_memory, "A file's whole matrix was gathered."
        return usual(self)

    usual, regulons = StreamedValues.whole, ra.open_atlas().regulons("liver")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("regatlas.pipeline.report.page.figures", lambda *_: [])
        patch.setattr(matrices, "VALUES_PER_BLOCK", 50_000)
        if is_large:
            patch.setattr(large, "MOST_ORDINARY_CELLS", 100)
            patch.setattr(large, "MOST_FOUND_TFS", MOST_FOUND)
            patch.setattr(large, "read", None)
            patch.setattr(StreamedValues, "whole", whole)
        network = regulons[["source", "target", "weight"]]
        ra.run(source, output=folder, network=network, sample="donor", **options)
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The folders of both kinds of run, on a file with empty droplets among its cells."""
    folder, cells = tmp_path_factory.mktemp("runs"), simulated_study()
    droplets = cells[np.arange(3000) % cells.n_obs].to_df().pipe(sparse.csr_matrix).astype(int)
    droplets.data = np.random.default_rng(0).binomial(droplets.data, 0.003)
    obs = cells.obs.iloc[np.arange(3000) % cells.n_obs].set_axis([f"d{n}" for n in range(3000)])
    both = anndata.concat([cells, anndata.AnnData(droplets.astype("f4"), obs, cells.var)])
    both[np.random.default_rng(0).permutation(both.n_obs)].copy().write_h5ad(folder / "cells.h5ad")
    asked = {"by": "state", "reference": "well"}
    return [
        run(folder / "cells.h5ad", folder / name, is_large=name == "large", **asked)
        for name in ("ordinary", "large")
    ]


@pytest.fixture
def results(runs):
    return [anndata.read_h5ad(folder / "result.h5ad") for folder in runs]


def test_the_tables_are_the_same(runs):
    ordinary, streamed = ({path.name for path in folder.iterdir()} for folder in runs)
    assert (ordinary - streamed, streamed - ordinary) == ({"activity.csv"}, {"activity.parquet"})
    assert {"comparison.csv", "differential_genes.csv", "drivers.csv"} <= streamed
    for name in (name for name in ordinary & streamed if name.endswith(".csv")):
        expected, found = (pd.read_csv(folder / name) for folder in runs)
        assert len(found), name
        pd.testing.assert_frame_equal(found, expected, rtol=1e-6, obj=name)
    assert len(pd.read_csv(runs[1] / "clusters.csv")) < 200  # The droplets are dropped.


def test_the_found_tfs_keep_their_activities(runs, results):
    expected, result = results[0].obsm["score_scira"], results[1]
    assert result.X is None
    assert "score_scira" not in result.obsm
    found = pd.read_parquet(runs[1] / "activity.parquet").set_index("cell")
    assert found.shape == (len(expected), MOST_FOUND)
    assert LOST in found
    np.testing.assert_allclose(found, expected.loc[found.index, found.columns], atol=1e-5)
    np.testing.assert_array_equal(found, result.obsm[FOUND])


def test_the_result_says_what_it_needs_and_then_gives_any_tf(runs, results, tmp_path):
    ordinary, result = results
    expected = ordinary.obsm["score_scira"]
    other = expected.columns.difference(result.obsm[FOUND].columns)[0]
    ra.pl.embedding(result, LOST)
    with pytest.raises(InputError, match="needs the expression matrix"):
        ra.pl.embedding(result, other)
    with pytest.raises(InputError, match="needs the expression matrix"):
        ra.report(result, tmp_path / "report.html")

    cells = ra.read(runs[0].parent / "cells.h5ad")[result.obs_names].copy()
    cells.obs, cells.obsm, cells.uns = result.obs, result.obsm, result.uns
    some = activities.activity_of(cells[:20].copy(), tfs=[other])
    np.testing.assert_allclose(some, expected[[other]][:20], atol=1e-5)
    with pytest.raises(InputError, match="a large run does not keep"):
        ra.specificity(cells, "kind")
    ra.score(cells, "liver")
    assert FOUND not in cells.obsm


def test_sums_of_a_draw_stand_for_whole_groups(monkeypatch):
    cells = simulated_study()
    codes = (cells.obs["kind"] == "T/NK").to_numpy(int)
    expected = ra.score(cells, "liver").groupby(codes)
    score_on_demand(cells, ScoreOptions("liver"))
    monkeypatch.setattr(activities, "MOST_SUMMED_CELLS", 130)
    sums = activities.activity_moments(cells, codes)[0]
    assert sums.size[:, 0].tolist() == [123, 60]
    np.testing.assert_allclose(sums.mean[1], expected.mean().loc[1])
    assert (np.abs(sums.mean[0] - expected.mean().loc[0]) < 4 * expected.sem().loc[0]).all()


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.csv"])
def test_cells_that_cannot_fit_are_refused_before_any_step(name, tmp_path, monkeypatch, cli):
    cells = simulated_study()
    cells.write_h5ad(tmp_path / "cells.h5ad")
    cells.to_df().to_csv(tmp_path / "cells.csv")
    monkeypatch.setattr("regatlas.io.limits.machine_memory", lambda: 12 * cells.X.nnz)
    status, _, said = cli("run", tmp_path / name, "-o", tmp_path / "out")
    assert status == 1
    assert "GB of memory" in said
    assert "Quality checks" not in said
