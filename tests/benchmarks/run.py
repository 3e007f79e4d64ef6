"""Whole runs as commands, on simulated studies of 8 donors with about 800 genes per cell.

    python tests/benchmarks/run.py start
    python tests/benchmarks/run.py peers FOLDER [CELLS ...]   (default: 3,000 and 100,000)
    python tests/benchmarks/run.py large FOLDER [CELLS ...]   (default: 100,000 and 1,000,000)
    python tests/benchmarks/run.py kinds FOLDER [CELLS ...]   (default: 100,000)
    python tests/benchmarks/run.py files FOLDER [FILES ...]   (default: 10)

``start`` times the demo with nothing compiled, and commands on 300 cells. ``peers`` sets a run
beside run_of_peers.py, both from the start of their process. ``large`` sets it beside scoring
alone. ``kinds`` runs a comparison, a CSC file, a gzipped one, and two local dask workers. ``files``
gives those workers several files of a million shallower cells (4 GB each) as one data set.
The studies are written to FOLDER once (7 GB for a million cells) and reused.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import pandas as pd

import regatlas as ra
from cluster_accuracy import agreement
from measuring import command, megabytes, report, seconds
from simulated import write_study

CALL = partial(subprocess.run, check=True, capture_output=True)
WARM_UP_CELLS = 51_000  # enough to compile what only a large run uses


def study(folder, n_cells):
    path = Path(folder, f"study-{n_cells}.h5ad")
    if not path.exists():
        write_study(path, n_cells)
    return path


def run(path, output, *options):
    return command("run", path, "--sample", "donor", "-o", output, *options)


@contextmanager
def two_workers():
    """Their scheduler's option, and a function for the sum of their peak megabytes."""
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **settings) as cluster, Client(cluster) as client:
        yield (
            ("--scheduler", cluster.scheduler_address),
            lambda: sum(client.run(megabytes).values()),
        )


def recovery(paths, found):
    """How well a table's clusters match the simulated types, and the rarest of these."""
    truth = pd.concat(anndata.read_h5ad(p, backed="r").obs["truth"] for p in paths).to_numpy()
    clusters = pd.read_csv(found, usecols=["cluster"])["cluster"].fillna(-1).to_numpy()
    rare = truth == "t_cell"
    home = clusters == pd.Series(clusters[rare]).mode()[0]
    ari = agreement(pd.Series(truth), pd.Series(clusters, dtype="category"))["ARI"]
    together = f"{(rare & home).sum()} of {rare.sum()} rare cells"
    return f"ARI {ari:.2f}; {together} are in a cluster of {home.sum():,}"


def start(scratch):
    demo = [Path(sys.executable).with_name("regatlas"), "demo", "-o", scratch / "demo"]
    empty = {"NUMBA_CACHE_DIR": str(scratch / "numba"), "MPLCONFIGDIR": str(scratch / "fonts")}
    cold = partial(CALL, demo, env=os.environ | empty)
    report("demo, first run, seconds", seconds(cold), at_most=10)
    print(f"demo, second run: {seconds(cold):.1f} s")
    path = study(scratch, 300)
    for words in (["score", "--tissue", "lung"], ["cluster"]):
        taken = [command(*words, path, "-o", scratch / "table.csv")[0] for _ in range(3)]
        report(f"{words[0]} on 300 cells, seconds", min(taken), at_most=1)


def peers(scratch, folder, sizes):
    network = ra.open_atlas().regulons("all")[["source", "target", "weight"]]
    network.to_parquet(scratch / "network.parquet")
    script = [sys.executable, Path(__file__).with_name("run_of_peers.py")]
    for n_cells in sizes or (3000, 100_000):
        path = study(folder, n_cells)
        run(study(folder, min(n_cells, WARM_UP_CELLS)), scratch / "ours")
        own, memory = run(path, scratch / "ours")
        print(f"{n_cells:,} cells: regatlas {own:.1f} s, {memory:,.0f} MB")
        print(f"  {recovery([path], scratch / 'ours' / 'clusters.csv')}", flush=True)
        CALL([*script, study(folder, 3000), scratch / "network.parquet", scratch])  # They compile.
        theirs = seconds(partial(CALL, [*script, path, scratch / "network.parquet", scratch]))
        print(f"  peers {theirs:.1f} s; {recovery([path], scratch / 'clusters.csv')}")
        report("  times as fast", theirs / own, at_least=10 if n_cells >= 100_000 else 3)


def large(scratch, folder, sizes):
    scoring = ["--tissue", "lung", "-o", scratch / "scores.parquet"]
    run(study(folder, WARM_UP_CELLS), scratch / "run")
    command("score", study(folder, WARM_UP_CELLS), *scoring)
    for n_cells in sizes or (100_000, 1_000_000):
        path = study(folder, n_cells)
        scored = min(command("score", path, *scoring)[0] for _ in range(2))
        taken, memory = run(path, scratch / "run")
        print(f"{n_cells:,} cells: run {taken:.1f} s, score {scored:.1f} s")
        print(f"  {recovery([path], scratch / 'run' / 'clusters.csv')}")
        report("  run, in times score", taken / scored, at_most=10)
        report("  peak memory, MB", memory, at_most=3000)
        written = sum(each.stat().st_size for each in (scratch / "run").iterdir())
        report("  output, in times the input", written / path.stat().st_size, at_most=1.5)


def kinds(scratch, folder, sizes):
    for n_cells in sizes or (100_000,):
        path, cells = study(folder, n_cells), anndata.read_h5ad(study(folder, n_cells))
        cells.write_h5ad(scratch / "gzip.h5ad", compression="gzip")
        cells.X = cells.X.tocsc()
        cells.write_h5ad(scratch / "csc.h5ad")
        del cells
        with two_workers() as (scheduler, _):
            ways = {
                "CSR": (path,),
                "CSC": (scratch / "csc.h5ad",),
                "gzip": (scratch / "gzip.h5ad",),
                "a comparison": (path, "--by", "condition"),
                "two workers": (path, *scheduler),
            }
            taken = {}
            for name, (file, *options) in ways.items():
                taken[name], memory = min(run(file, scratch / name, *options) for _ in range(2))
                print(f"{n_cells:,} cells, {name}: {taken[name]:.1f} s, {memory:,.0f} MB")
                print(f"  {recovery([path], scratch / name / 'clusters.csv')}", flush=True)
        report("CSC, in times CSR", taken["CSC"] / taken["CSR"], at_most=2)


def files(scratch, folder, counts):
    for count in counts or (10,):
        paths = [Path(folder, f"shallow-{number}.h5ad") for number in range(count)]
        for seed, path in enumerate(paths):
            if not path.exists():
                write_study(path, 1_000_000, reads=1000, seed=seed)
        with two_workers() as (scheduler, their_memory):
            taken, memory = run(paths[0], scratch / "run", *scheduler, *paths[1:])
            print(f"{count} million cells: {taken:.0f} s, {memory:,.0f} MB", end="; ")
            print(f"the workers {their_memory():,.0f} MB", flush=True)
        print(f"  {recovery(paths, scratch / 'run' / 'clusters.csv')}")


if __name__ == "__main__":
    part, *rest = sys.argv[1:] or ["start"]
    arguments = (rest[0], [int(each) for each in rest[1:]]) if rest else ()
    parts = {each.__name__: each for each in (start, peers, large, kinds, files)}
    with TemporaryDirectory() as temporary:
        parts[part](Path(temporary), *arguments)
