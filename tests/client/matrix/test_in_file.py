"""Several files that stay on disk give what ``ra.read`` makes of them. The cells are simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import regatlas as ra
from oracles import dense
from regatlas.matrix import interpret, matrices, stored
from regatlas.matrix.in_file import cells_in_files, only_these_cells
from regatlas.matrix.methods.blocks import from_matrix, regrouped
from simulations import planted_cells


@pytest.fixture
def parts(monkeypatch):
    """Three samples whose barcodes recur, and whose genes differ in number and order."""
    monkeypatch.setattr(matrices, "VALUES_PER_BLOCK", 3000)
    monkeypatch.setattr(stored, "_SMALL", 0)
    cells, rng = planted_cells([90, 30], n_genes=300), np.random.default_rng(0)
    cells.layers["counts"] = cells.X.copy()
    parts = {
        "a": cells[:50].copy(),
        "b": cells[50:80, rng.permutation(300)[:280]].copy(),
        "c": cells[80:, 5:].copy(),
    }
    parts["b"].X, parts["c"].X = parts["b"].X.toarray(), parts["c"].X.tocsc()
    for part in parts.values():
        part.obs_names = [f"barcode{number}" for number in range(part.n_obs)]
    return parts


def saved(parts, folder):
    for name, part in parts.items():
        part.write_h5ad(folder / f"{name}.h5ad")
    return sorted(folder.glob("*.h5ad"))


@pytest.mark.parametrize("as_folder", [False, True])
def test_the_cells_genes_and_values_are_those_in_memory(parts, tmp_path, as_folder):
    files, about = saved(parts, tmp_path), pd.DataFrame({"sample": [*"abc"], "age": [1, 2, 3]})
    paths = [tmp_path] if as_folder else files
    expected = ra.read(paths, metadata=about)
    with cells_in_files(paths, ra.open_atlas(), metadata=about) as opened:
        assert opened.X is None
        pd.testing.assert_frame_equal(opened.obs, expected.obs)
        pd.testing.assert_frame_equal(opened.var, expected.var)
        assert opened.uns["regatlas"]["read"] == expected.uns["regatlas"]["read"]
        for layer in ("X", "counts"):
            found, wanted = (interpret(each, layer=layer).log() for each in (opened, expected))
            np.testing.assert_array_equal(dense(found), dense(wanted))
        some = np.arange(opened.n_obs) % 7 < 2
        with only_these_cells(opened, some) as subset:
            np.testing.assert_array_equal(dense(interpret(subset).log()), dense(wanted)[some])


def test_samples_in_other_units_are_refused(parts, tmp_path):
    parts["b"].X = np.log1p(parts["b"].X)
    opening = cells_in_files(saved(parts, tmp_path), ra.open_atlas())
    with pytest.raises(ra.InputError, match="b has logarithms"), opening:
        pass


def test_a_folder_s_two_versions_of_a_sample_are_refused(parts, tmp_path):
    saved({"a": parts["a"], "again": parts["a"][:40].copy()}, tmp_path)
    opening = cells_in_files([tmp_path], ra.open_atlas())
    with pytest.raises(ra.InputError, match="hold the same cells"), opening:
        pass


def test_a_table_among_the_files_has_all_read_whole(parts, tmp_path):
    parts["a"].to_df().to_csv(tmp_path / "d.csv")
    with cells_in_files([*saved(parts, tmp_path), tmp_path / "d.csv"], ra.open_atlas()) as opened:
        assert opened is None


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 12))
def test_regrouped_blocks_have_one_size_and_the_same_rows(sizes, size):
    parts = [sparse.random(n, 5, 0.4, "csr", random_state=n) for n in sizes]
    blocks = list(regrouped(map(from_matrix, parts), size))
    assert {block.n_rows for block in blocks[:-1]} <= {size}
    assert 0 < blocks[-1].n_rows <= size
    assert (sparse.vstack([block.to_csr() for block in blocks]) != sparse.vstack(parts)).nnz == 0
