"""Rebuilds: what they reuse, and what a failed one leaves."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import pytest

import regatlas as ra
from regatlas_builder.checking import verify
from regatlas_builder.inference import paper
from regatlas_builder.inference.methods import sums
from regatlas_builder.sources import stored_table

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def content_hash(path):
    return ra.open_atlas(path).identity["content_hash"]


@pytest.fixture
def work(monkeypatch):
    """The long steps that have run: files parsed, samples summed, networks inferred."""
    done = []

    def watch(module, name, describe):
        function = getattr(module, name)

        def watched(*arguments, **options):
            done.append(describe(*arguments))
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, watched)

    watch(stored_table, "read_matrix", lambda path, *_: path.name)
    watch(sums, "group_moments", lambda samples, *_: len(samples.tissues))
    watch(paper, "infer_regulons", lambda *_: "network")
    return done


def test_the_hash_depends_on_inputs_and_not_on_threads(compendium, builder, work):
    command = ("infer", "--expression", compendium.tpm, *compendium.options, "-o", "a.duckdb")
    builder(*command, "--threads", 3)
    assert content_hash("a.duckdb") == content_hash(compendium.path)
    assert work == ["tpm.csv", 240, "network"]

    work.clear()
    builder(*command, "--min-fold-change", 20)
    assert work == []
    assert content_hash("a.duckdb") != content_hash(compendium.path)
    builder(*command, "--min-partial", 0.3)
    assert work == ["network"]


def test_new_samples_are_added_to_cached_sums(planted, compendium, builder, work):
    tpm, is_new = planted.table(), planted.tissue == 4
    is_new[:30] = True
    tpm.loc[planted.symbols[[4, 16]], ~is_new] = 0.0  # a TF and a target that only they have
    tpm.loc[:, ~is_new].to_csv("old.csv")
    tpm.loc[:, is_new][::-1].drop(planted.symbols[200]).to_csv("new.csv")
    tpm.drop(planted.symbols[200]).to_csv("all.csv")
    command = ("infer", *compendium.options, "--expression")
    builder(*command, "old.csv", "-o", "added.duckdb")
    work.clear()
    builder(*command, "new.csv", "--expression", "old.csv", "-o", "added.duckdb")
    assert work == ["new.csv", np.count_nonzero(is_new), "network"]

    builder(*command, "old.csv", "--expression", "new.csv", "-o", "full.duckdb", "--cache", "empty")
    assert content_hash("added.duckdb") == content_hash("full.duckdb")
    builder(*command, "all.csv", "-o", "one.duckdb")
    added, one = (ra.open_atlas(it).regulons("all") for it in ("added.duckdb", "one.duckdb"))
    assert added.equals(one)
    assert planted.symbols[4] in set(added["source"])


@pytest.fixture
def rebuild(compendium):
    """Start another process that rebuilds atlas.duckdb with other parameters."""
    shutil.copy(compendium.path, "atlas.duckdb")
    options = ["--expression", compendium.tpm, *compendium.options, "--no-stability"]

    def start(before="pass"):
        script = f"from regatlas_builder.cli import main; {before}; main()"
        command = [sys.executable, "-c", script, "infer", *map(str, options), "-o", "atlas.duckdb"]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    return start


def wait_until_writing(process):
    while not any(Path().glob(".partial-*")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


@posix
def test_a_killed_build_leaves_the_old_atlas(compendium, rebuild):
    with rebuild() as process:
        wait_until_writing(process)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert Path("atlas.duckdb").read_bytes() == compendium.path.read_bytes()


@posix
@pytest.mark.parametrize("room", [100_000, 3_000_000], ids=["for the cache", "for the atlas"])
def test_no_room_leaves_the_old_atlas_and_no_litter(compendium, rebuild, room):
    with rebuild(f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room}))") as process:
        notes = process.stderr.read()
    assert process.returncode == 1
    assert "left as it was" in notes
    assert "Traceback" not in notes
    assert Path("atlas.duckdb").read_bytes() == compendium.path.read_bytes()
    assert not any(Path().rglob(".partial-*"))


@posix
def test_readers_keep_working_during_a_rebuild(compendium, rebuild):
    held, expected = ra.open_atlas("atlas.duckdb"), compendium.atlas.regulons("lung")
    with rebuild() as process:
        wait_until_writing(process)
        while process.poll() is None:
            assert held.regulons("lung").equals(expected)
            assert len(ra.open_atlas("atlas.duckdb").regulons("lung")) == len(expected)
    assert process.returncode == 0
    assert held.regulons("lung").equals(expected)
    assert len(held.gene_sets("hallmark")) > 1000
    assert verify(Path("atlas.duckdb")) != held.identity["content_hash"]


def test_an_output_that_is_no_atlas_is_kept(compendium, refusal):
    Path("cells.h5ad").write_text("a year's work")
    with duckdb.connect("own.duckdb") as own:
        own.execute("CREATE TABLE results AS SELECT 1")
    for path in (Path("cells.h5ad"), Path("own.duckdb")):
        before = path.read_bytes()
        message = refusal("infer", "--expression", compendium.tpm, *compendium.options, "-o", path)
        assert "is not an atlas" in message
        assert path.read_bytes() == before
