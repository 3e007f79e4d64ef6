from pathlib import Path

import psutil
import pytest

import regatlas as ra
from regatlas.io import limits

R_OBJECTS = Path(__file__).parents[2] / "data/r_objects"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": 5000}, 5000),
        ("0::/job/step", {"job/memory.max": 7000, "job/step/memory.max": "max"}, 7000),
        ("0::/job/step", {"job/memory.max": 7000, "job/step/memory.max": 6000}, 6000),
        ("5:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 8000}, 8000),
        ("4:memory:/job", {"memory/job/memory.limit_in_bytes": 2**63 - 4096}, None),
        ("0::/mine", {"other/memory.max": 5000}, None),
        (None, {}, None),
    ],
    ids=["container", "job", "step", "version 1", "unlimited", "another job", "not Linux"],
)
def test_memory_is_the_least_that_any_group_allows(saved, tmp_path, groups, files, expected):
    if groups:
        saved(f"{groups}\n", "proc/self/cgroup")
    for name, limit in files.items():
        saved(f"{limit}\n", f"sys/fs/cgroup/{name}")
    assert limits.machine_memory(tmp_path) == (expected or psutil.virtual_memory().total)


def test_a_table_that_cannot_fit_is_refused(saved, monkeypatch):
    path = saved("gene,a,b\nACTB,1,2\nTP53,3,4")  # Four values and their places, twice: 64 bytes
    monkeypatch.setattr(limits, "machine_memory", lambda: 64)
    assert ra.read(path).shape == (2, 2)
    monkeypatch.setattr(limits, "machine_memory", lambda: 63)
    with pytest.raises(ra.InputError, match=r"table.csv needs at least .* of memory"):
        ra.read(path)


def test_the_arrays_of_an_r_object_must_fit_together(monkeypatch):
    n_values = ra.read(R_OBJECTS / "dgCMatrix.rds").X.nnz  # Each has 8 bytes, and its place 4.
    monkeypatch.setattr(limits, "machine_memory", lambda: 11 * n_values)
    with pytest.raises(ra.InputError, match=r"dgCMatrix.rds needs at least .* of memory"):
        ra.read(R_OBJECTS / "dgCMatrix.rds")
