"""On a real cluster of worker processes on this machine."""

import os
import signal
from itertools import count

import dask.array
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import regatlas as ra
from oracles import assert_same_scores, dense
from regatlas.matrix import workers
from simulations import cells_of, simulated_counts, simulated_study

# distributed leaves sockets and coroutines of killed workers to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr("regatlas.matrix.matrices.VALUES_PER_BLOCK", 2000)
    cells = simulated_counts(n_cells=400)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    return cells, tmp_path / "cells.h5ad", ra.score(cells.copy(), "liver")


def test_workers_read_the_file(client, data, cli, tmp_path):
    _, path, expected = data
    assert_same_scores(ra.score(path, "liver", scheduler=client), expected)
    address = client.scheduler.address
    assert cli("score", path, "--tissue", "liver", "--scheduler", address)[1].count("\n") == 401


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("on_cluster", [True, False])
def test_a_dask_backed_matrix(client, data, storage, on_cluster):
    cells, _, expected = data
    lazy = dask.array.from_array(dense(cells.X), chunks=(64, -1)).map_blocks(storage)
    scores = ra.score(
        cells_of(lazy, cells.var_names), "liver", scheduler=client if on_cluster else None
    )
    assert_same_scores(scores, expected)


def test_a_worker_s_error_names_the_cell(client, data):
    cells, path, _ = data
    cells.X.data[cells.X.indptr[207]] = np.nan
    cells.write_h5ad(path)
    with pytest.raises(ra.InputError, match="'cell207' has nan"):
        ra.score(path, "liver", scheduler=client)


def test_cells_in_memory_are_not_sent(client, data):
    with pytest.raises(ra.InputError, match="Workers read their own rows"):
        ra.score(data[0], "liver", scheduler=client)


def kill_a_worker_in(passes, client, monkeypatch):
    """After the first result of each of these passes, counted from 0. Gives the list of victims."""
    in_order, numbers, killed = workers.in_order, count(), []

    def with_a_death(futures, ahead):
        results = in_order(futures, ahead)
        yield next(results)
        if next(numbers) in passes:
            client.wait_for_workers(2)
            alive = client.run(os.getpid, on_error="ignore").values()
            killed.append(next(pid for pid in alive if pid not in killed))
            os.kill(killed[-1], signal.SIGKILL)
        yield from results

    monkeypatch.setattr(workers, "in_order", with_a_death)
    return killed


def test_a_worker_is_killed_in_each_pass_of_scoring(client, data, monkeypatch):
    _, path, expected = data
    killed = kill_a_worker_in({0, 1}, client, monkeypatch)
    assert_same_scores(ra.score(path, "liver", scheduler=client), expected)
    assert len(killed) == 2


def test_a_run_of_several_files_gives_the_same_tables_and_survives_a_lost_worker(
    client, tmp_path, monkeypatch
):
    cells, paths = simulated_study(), [tmp_path / "a.h5ad", tmp_path / "b.h5ad"]
    cells[:100].copy().write_h5ad(paths[0])
    cells[100:, ::-1].copy().write_h5ad(paths[1])
    network = ra.open_atlas().regulons("liver")[["source", "target", "weight"]]
    asked = {"network": network, "sample": "donor", "by": "state"}
    monkeypatch.setattr("regatlas.pipeline.report.page.figures", lambda *_: [])
    monkeypatch.setattr("regatlas.clustering.methods.sketch.MOST_FITTED_CELLS", 160)
    monkeypatch.setattr("regatlas.matrix.matrices.VALUES_PER_BLOCK", 20_000)
    ra.run(paths, output=tmp_path / "in memory", **asked)

    monkeypatch.setattr("regatlas.pipeline.large.MOST_ORDINARY_CELLS", 100)
    killed = kill_a_worker_in({1}, client, monkeypatch)
    ra.run(paths, output=tmp_path / "workers", scheduler=client, **asked)
    assert killed
    tables = sorted((tmp_path / "workers").glob("*.csv"))
    assert {"clusters.csv", "drivers.csv", "differential_genes.csv"} <= {t.name for t in tables}
    for table in tables:
        expected = pd.read_csv(tmp_path / "in memory" / table.name)
        pd.testing.assert_frame_equal(pd.read_csv(table), expected, rtol=1e-6, obj=table.name)


def test_a_run_refuses_what_workers_cannot_read(client, data, cli, tmp_path):
    data[0].to_df().to_csv(tmp_path / "cells.csv")
    address = client.scheduler.address
    status, _, said = cli("run", tmp_path / "cells.csv", "-o", tmp_path, "--scheduler", address)
    assert status == 1
    assert "Workers read their own rows" in said


@pytest.mark.parametrize("source", ["file", "dask"])
def test_workers_leave_out_what_is_no_cell_s_rna(client, data, source):
    cells, path, expected = data
    counts = np.vstack([dense(cells.X), np.random.default_rng(0).poisson(0.01, (5000, 400))])
    values = np.log1p(np.column_stack([counts, np.full(len(counts), 50)]))
    names = [*cells.var_names, "ERCC-00002"]
    cells_of(sparse.csr_matrix(values), names).write_h5ad(path)
    given = path if source == "file" else cells_of(dask.array.from_array(values, (900, -1)), names)
    scores = ra.score(given, "liver", scheduler=client)
    np.testing.assert_allclose(scores[:400], expected, atol=1e-9)
    assert scores[400:].isna().all(axis=None)
