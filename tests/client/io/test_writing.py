import csv
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from regatlas.io.cell_writing import write_cells
from regatlas.io.writing import whole_file, write_rounded, write_table


def test_labels_stay_text_and_numbers_stay_exact(tmp_path):
    labels = ["=1+1", "+A1", "-2+3", "@x", "-1", 'a,"b"\nc', "T/NK", None]
    numbers = [0.1 + 0.2, -1e-300, np.nan, 1, 2, 3, 4, 5]
    write_table(pd.DataFrame({"=label": labels, "value": numbers}), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="") as file:
        text, values = zip(*csv.reader(file), strict=True)
    assert text == ("'=label", "'=1+1", "'+A1", "'-2+3", "'@x", "-1", 'a,"b"\nc', "T/NK", "")
    np.testing.assert_array_equal([float(value or "nan") for value in values[1:]], numbers)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize(("name", "message"), [("a.xyz", "End it in"), ("no/a.csv", "not exist")])
def test_a_bad_destination(tmp_path, name, message):
    with pytest.raises(ra.InputError, match=message):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)


def test_the_next_run_clears_what_a_killed_one_left_but_not_a_living_one_s(tmp_path):
    dying = (
        "import os, pathlib, sys; from regatlas.io.scratch import scratch_name\n"
        "file, folder = (scratch_name(pathlib.Path(sys.argv[1]), name) for name in ('a.csv', ''))\n"
        "file.touch(); folder.mkdir(); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", dying, tmp_path])
    assert len(list(tmp_path.iterdir())) == 2
    (tmp_path / ".partial-notes").touch()
    with whole_file(tmp_path / "slow.csv") as living:
        living.touch()
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "a.csv")
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "slow.csv", ".partial-notes"}


def test_rounded_numbers_are_written_as_the_table_of_them_would_be(tmp_path, monkeypatch):
    monkeypatch.setattr("regatlas.io.writing._ROUNDED_AT_ONCE", 8)
    values = np.random.default_rng(0).normal(0, 30, (5, 3))
    values[1], values[2, 1] = np.nan, -1e-9
    numbers = pd.DataFrame(values, ["a,b", "=1+1", "é", 'c"', "e"], ["x", "y,z", "cell"])
    write_rounded(numbers, "cell", tmp_path / "rounded.csv", 3)
    table = (numbers.round(3) + 0).reset_index(names="cell", allow_duplicates=True)
    write_table(table, tmp_path / "table.csv")
    assert (tmp_path / "rounded.csv").read_bytes() == (tmp_path / "table.csv").read_bytes()


def test_a_wide_table_of_the_cells_comes_back_from_h5ad(tmp_path):
    cells = anndata.AnnData(np.ones((4, 2)))
    names = [f"gène {number}" for number in range(120, 0, -1)]
    wide = pd.DataFrame(np.random.default_rng(0).random((4, 120)), cells.obs_names, names)
    cells.obsm["wide"] = wide.copy()
    write_cells(cells, tmp_path / "cells.h5ad")
    for each in (cells, anndata.read_h5ad(tmp_path / "cells.h5ad")):
        pd.testing.assert_frame_equal(each.obsm["wide"], wide)
