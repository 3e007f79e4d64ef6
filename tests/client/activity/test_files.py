"""Streaming from files, several data sets at once, and frozen references."""

import io
import json
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import regatlas as ra
from oracles import assert_same_scores, dense, log_normalised, slope_t, weight_matrix, zscores
from simulations import cells_of, random_network, simulated_counts


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("regatlas.matrix.matrices.VALUES_PER_BLOCK", 3000)
    monkeypatch.setattr("regatlas.matrix.transposed.VALUES_PER_BLOCK", 3000)
    monkeypatch.setattr("regatlas.matrix.stored._SMALL", 0)


@pytest.fixture
def cells():
    return simulated_counts(n_cells=150)


@pytest.fixture
def expected(cells):
    return ra.score(cells.copy(), "liver")


@pytest.fixture
def never_read_whole(monkeypatch):
    monkeypatch.setattr("regatlas.io.cells.read", None)


@pytest.mark.usefixtures("never_read_whole")
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("container", ["h5ad", "gzip", "zarr", "backed"])
def test_containers_are_streamed(cells, expected, tmp_path, storage, container):
    cells.X = storage(dense(cells.X))
    path = tmp_path / ("cells.zarr" if container == "zarr" else "cells.h5ad")
    with warnings.catch_warnings(action="ignore"):
        if container == "zarr":
            cells.write_zarr(path)
        else:
            cells.write_h5ad(path, compression="gzip" if container == "gzip" else None)
    before = path.stat().st_mtime_ns
    source = anndata.read_h5ad(path, backed="r") if container == "backed" else path
    scores = ra.score(source, "liver")
    assert_same_scores(scores, expected)
    assert list(scores.index) == list(cells.obs_names)
    assert path.stat().st_mtime_ns == before


@pytest.mark.parametrize(
    "name", ["filtered_feature_bc_matrix.h5", "filtered_gene_bc_matrices_h5.h5"]
)
def test_10x_files_streamed_or_read(reference_data, name):
    path = reference_data / "formats/10x_h5" / name
    whole = ra.read(path)
    edges = random_network(whole.var_names[np.asarray(whole.X.sum(axis=0)).ravel() > 0], size=6)
    assert_same_scores(ra.score(path, network=edges), ra.score(whole, network=edges))


@pytest.mark.usefixtures("never_read_whole")
def test_a_10x_file_with_antibodies(cells, expected, tmp_path):
    matrix = sparse.hstack([cells.X, np.full((cells.n_obs, 1), 900)], format="csr", dtype=np.int32)
    names = [*cells.var_names, "CD4"]
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(
            data=matrix.data, indices=matrix.indices.astype(np.int64), indptr=matrix.indptr
        )
        group.update(shape=matrix.shape[::-1], barcodes=np.array(cells.obs_names, "S"))
        kinds = ["Gene Expression"] * cells.n_vars + ["Antibody Capture"]
        features = {"name": names, "id": names, "feature_type": kinds}
        group.create_group("features").update({k: np.array(v, "S") for k, v in features.items()})
    assert_same_scores(ra.score(tmp_path / "cells.h5", "liver"), expected)


def test_a_transposed_file_and_a_scaled_one(cells, expected, tmp_path):
    cells.T.write_h5ad(tmp_path / "transposed.h5ad")
    cells.raw = cells.copy()
    cells.X = zscores(log_normalised(cells.X))
    cells.write_h5ad(tmp_path / "scaled.h5ad")
    for name in ("transposed.h5ad", "scaled.h5ad"):
        assert_same_scores(ra.score(tmp_path / name, "liver"), expected)


@pytest.mark.parametrize("storage", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 10**8)]
)
def test_damaged_indices_are_refused(cells, cli, tmp_path, storage, part, value):
    cells.X = storage(cells.X)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad", "r+") as file:
        file["X"][part][77] = value
    status, _, err = cli(
        "score", tmp_path / "cells.h5ad", "--tissue", "liver", "-o", tmp_path / "o.csv"
    )
    assert status == 1
    assert "damaged" in err
    assert [path.name for path in tmp_path.iterdir()] == ["cells.h5ad"]


def test_several_files_share_their_moments(cells, tmp_path, cli):
    first = cells[:60].copy()
    first.write_h5ad(tmp_path / "a.h5ad")
    (cells[60:].to_df() * np.random.default_rng(0).lognormal(3, 1, 400)).to_csv(tmp_path / "b.csv")
    options = ["--tissue", "liver"]
    status, _, err = cli("score", tmp_path / "a.h5ad", tmp_path / "b.csv", *options)
    assert (status, "cannot be scored together" in err) == (1, True)

    cells[60:, 5:].copy().write_h5ad(tmp_path / "c.h5ad")
    logs = log_normalised(first.X)[:, 5:], log_normalised(cells.X[60:, 5:])
    shared = cells_of(np.vstack(logs), cells.var_names[5:])
    status, out, err = cli("score", tmp_path / "a.h5ad", tmp_path / "c.h5ad", *options)
    assert "5 genes of a.h5ad are not in all of the data" in err
    scores = pd.read_csv(io.StringIO(out), index_col="cell")
    assert_same_scores(scores, ra.score(shared, "liver", scale="log"))


def test_recurring_barcodes_get_their_file_s_name(cells, tmp_path):
    for sample in ("one", "two"):
        (tmp_path / sample).mkdir()
        cells.write_h5ad(tmp_path / sample / "cells.h5ad")
    scores = ra.score(sorted(tmp_path.glob("*/cells.h5ad")), "liver")
    assert list(scores.index[[0, 150]]) == ["one/cells.h5ad:cell0", "two/cells.h5ad:cell0"]


def test_new_cells_on_a_saved_reference(cells, expected, tmp_path, cli):
    cells.write_h5ad(tmp_path / "all.h5ad")
    cells[7:8, ::-1].copy().write_h5ad(tmp_path / "one.h5ad")
    saved = tmp_path / "moments.parquet"
    cli("score", tmp_path / "all.h5ad", "--tissue", "lung", "--save-reference", saved)
    _, out, _ = cli("score", tmp_path / "one.h5ad", "--tissue", "liver", "--reference", saved)
    assert_same_scores(pd.read_csv(io.StringIO(out), index_col="cell"), expected.iloc[[7]])
    logged = cells_of(log_normalised(cells.X[:5]), cells.var_names)
    assert_same_scores(ra.score(logged, "liver", reference=saved), expected.iloc[:5])
    logged.X = np.expm1(logged.X) * 100
    with pytest.raises(ra.InputError, match="cannot be scored together"):
        ra.score(logged, "liver", reference=saved)


def test_a_new_cell_may_lack_a_gene_that_hardly_varied():
    rng, genes = np.random.default_rng(0), [f"made-up {number}" for number in range(50)]
    old, new = rng.gamma(2, size=(2, 30, 50))
    old[:, 0], new[::2, 0] = rng.normal(5, 0.01, 30), 0
    edges = random_network(genes, size=25)
    reference = ra.fit_reference(cells_of(old, genes), scale="log")
    scores = ra.score(cells_of(new, genes), network=edges, scale="log", reference=reference)
    np.testing.assert_allclose(scores, slope_t(zscores(new, old), weight_matrix(edges, genes)))


def test_what_is_no_reference_is_refused(tmp_path):
    pd.DataFrame({"gene": ["A"]}).to_parquet(tmp_path / "other.parquet")
    with pytest.raises(ra.InputError, match="not a reference"):
        ra.load_reference(tmp_path / "other.parquet")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_the_command_writes_exact_scores_and_a_record(cells, expected, tmp_path, cli, name):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    status, out, err = cli(
        "score", tmp_path / "cells.h5ad", "--tissue", "Liver", "-o", tmp_path / name
    )
    assert (status, out) == (0, "")
    assert "counts (whole numbers)" in err
    if name.endswith("parquet"):
        written = pd.read_parquet(tmp_path / name)
    else:
        separator = "," if name.endswith("csv") else "\t"
        written = pd.read_csv(tmp_path / name, sep=separator, engine="pyarrow")
    assert_same_scores(written.set_index("cell"), expected, 0)
    about = json.loads((tmp_path / f"{name}.json").read_text())
    assert about["parameters"]["content_hash"] == ra.open_atlas().identity["content_hash"]
    assert len(about["coverage"]) == len(ra.open_atlas().tissue_tfs("liver"))


def test_the_input_is_never_written_over(cells, tmp_path, cli):
    path = tmp_path / "cells.csv"
    cells.to_df().to_csv(path)
    before = path.read_bytes()
    status, _, err = cli("score", path, "--tissue", "liver", "-o", path)
    assert (status, "also an input" in err, path.read_bytes()) == (1, True, before)


def test_data_sets_in_other_units_are_not_joined(cells):
    def logs(part, total):
        return cells_of(log_normalised(part.X, total)[:, :200], cells.var_names[:200])

    assert len(ra.score([logs(cells[:70], 1e4), logs(cells[70:], 1e4)], "liver")) == 150
    for scale in ("auto", "log"):
        with pytest.raises(ra.InputError, match="cannot be scored together"):
            ra.score([logs(cells[:70], 1e4), logs(cells[70:], 1e6)], "liver", scale=scale)
    few_genes = cells[70:, :200].copy()
    with pytest.raises(ra.InputError, match="leave out genes"):
        ra.score([cells, few_genes], "liver")
    with pytest.raises(ra.InputError, match="leave out genes"):
        ra.score(few_genes, "liver", reference=ra.fit_reference(cells))


def test_a_view_of_a_backed_file(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    view = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")[:50]
    assert_same_scores(ra.score(view, "liver"), ra.score(cells[:50].copy(), "liver"))
