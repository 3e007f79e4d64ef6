"""Every reduction gives from a file what it gives in memory, and never holds the matrix."""

from contextlib import contextmanager

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import regatlas as ra
from oracles import dense, log_normalised, per_cell
from regatlas.activity.activities import activity_moments, activity_of
from regatlas.activity.score import score_on_demand
from regatlas.activity.scoring.options import ScoreOptions
from regatlas.matrix import Expression, matrices, stored
from regatlas.matrix import filtered as filtered_module
from regatlas.matrix.expression import StreamedValues
from regatlas.matrix.filtered import filtered
from regatlas.matrix.in_file import cells_in_files
from regatlas.matrix.methods.values import HeldValues
from regatlas.matrix.sharing import normalising_once
from simulations import planted_cells, random_network


@pytest.fixture
def cells(monkeypatch):
    """In about twenty blocks, with one cell that fails the checks."""
    monkeypatch.setattr(matrices, "VALUES_PER_BLOCK", 5000)
    cells = planted_cells([200, 60, 4], n_genes=400)
    cells.X.data[cells.X.indptr[7] : cells.X.indptr[8]] = 0
    cells.obs["donor"] = np.arange(cells.n_obs) % 3
    return cells


def write_tenx(cells, path):
    with h5py.File(path, "w") as file:
        parts = {key: getattr(cells.X, key) for key in ("data", "indices", "indptr")}
        parts |= {"shape": cells.shape[::-1], "barcodes": cells.obs_names.to_numpy("S")}
        for key, values in {**parts, "features/name": cells.var_names.to_numpy("S")}.items():
            file[f"matrix/{key}"] = values


@contextmanager
def saved(cells, layout, folder, monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("The whole matrix was gathered.")

    monkeypatch.setattr(StreamedValues, "whole", refuse)
    monkeypatch.setattr(stored, "_SMALL", 0)
    path, copy = folder / {"zarr": "c.zarr", "10x": "c.h5"}.get(layout, "c.h5ad"), cells.copy()
    copy.X = {"csc": cells.X.tocsc(), "dense": cells.X.toarray()}.get(layout, cells.X)
    {"zarr": copy.write_zarr, "10x": lambda to: write_tenx(copy, to)}.get(layout, copy.write)(path)
    if layout == "backed":
        backed = anndata.read_h5ad(path, backed="r")
        yield backed
        backed.file.close()
        return
    with cells_in_files([path], ra.open_atlas()) as opened:
        if layout == "10x":
            opened.obs = cells.obs.copy()
        yield opened


def dense_block(places, log):
    return log.toarray()


def reductions(cells):
    verdicts, data = ra.preprocess(cells, sample="donor"), filtered(cells)
    codes, some = cells.obs["planted"].to_numpy()[data.rows], np.array([250, 3, 3, 90])
    whole = data.whole_codes(codes)
    return {
        "verdicts": verdicts.to_numpy(float),
        "specificity": data.specificity,
        "variance": data.moments(codes).variance,
        "fraction": data.moments(codes).fraction,
        "linear": data.expression.linear_matrix.moments(whole, 0.0).mean[:, data.columns],
        "counts": data.expression.count_values.moments(whole).total[:, data.columns],
        "dense": data.log(some, some),
        "sparse": data.linear(cells=some).toarray(),
        "blocks": np.vstack(list(data.map_log(dense_block, some))),
        "rising": np.vstack(list(data.map_log(dense_block, some[2:]))),
        "tests": data.tests(codes).log_p,
        "samseq": data.tests(codes, "samseq", some[2:]).statistic,
    }


@pytest.mark.filterwarnings("ignore::UserWarning")  # anndata's, of zarr's versions
@pytest.mark.parametrize("layout", ["csr", "csc", "dense", "zarr", "10x", "backed"])
def test_a_file_gives_what_memory_gives(cells, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(filtered_module, "MOST_RANKED_CELLS", 100)
    monkeypatch.setattr("regatlas.matrix.methods.sampling.LEAST_IN_PROPORTION", 10)
    expected = reductions(cells.copy())
    with saved(cells, layout, tmp_path, monkeypatch) as opened:
        for name, found in reductions(opened).items():
            np.testing.assert_allclose(found, expected[name], rtol=1e-9, atol=1e-9, err_msg=name)


def test_sums_equal_those_of_dense_arithmetic(cells):
    found, kept = reductions(cells), np.arange(cells.n_obs) != 7
    counts, codes = dense(cells.X)[kept], cells.obs["planted"].to_numpy()[kept]
    for name, values, summed in [
        ("counts", counts, "sum"),
        ("linear", per_cell(counts, 1e4), "mean"),
        ("variance", log_normalised(counts), "var"),
    ]:
        expected = pd.DataFrame(values[:, cells.var["gene_kept"]]).groupby(codes).agg(summed)
        np.testing.assert_allclose(found[name], expected, rtol=1e-4, atol=1e-6)


def test_sums_of_the_same_groups_are_kept_however_large(monkeypatch):
    monkeypatch.setattr("regatlas.matrix.methods.values.MOST_REMEMBERED", 1)
    held, codes = HeldValues(sparse.csr_matrix(np.eye(4))), np.array([0, 0, 1, 1])
    first, second = held.several_moments(codes, [(0.1, None), (0.2, None)])
    assert held.moments(codes, 0.1) is first
    assert held.moments(codes, 0.2) is second
    held.moments(1 - codes)
    assert held.moments(codes, 0.1) is not first


def test_the_checks_take_two_passes_and_steps_share_a_third(cells, tmp_path, monkeypatch):
    passes, gathered = [], Expression.gathered

    def counting(*arguments):
        for number, result in enumerate(gathered(*arguments)):
            passes.extend([] if number else [arguments])
            yield result

    monkeypatch.setattr(Expression, "gathered", counting)
    with saved(cells, "csr", tmp_path, monkeypatch) as opened, normalising_once():
        ra.preprocess(opened, sample="donor")
        assert len(passes) == 2
        ra.differential_expression(opened, "planted", method="welch")
        data = filtered(opened)
        data.moments(opened.obs["planted"].to_numpy()[data.rows])
        assert len(passes) == 3


def test_scores_stream_to_sums_per_group(cells, tmp_path, monkeypatch):
    network, codes = random_network(cells.var_names), np.arange(cells.n_obs) % 4 - 1
    table = ra.score(cells.copy(), network=network)
    with saved(cells, "csr", tmp_path, monkeypatch) as opened:
        score_on_demand(opened, ScoreOptions(network=network))
        moments = activity_moments(opened, codes)[0]
        some = activity_of(opened, np.flatnonzero(codes == 1))
    groups = table[codes >= 0].groupby(codes[codes >= 0])
    np.testing.assert_allclose(moments.mean, groups.mean())
    np.testing.assert_allclose(moments.variance, groups.var())
    assert moments.size[:, 0].tolist() == [66, 66, 65]  # One cell is empty.
    np.testing.assert_allclose(some, table[codes == 1])
