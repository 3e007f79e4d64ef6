"""Time and memory of building an atlas, beside gzip, the bare matrix product and pandas.

    python tests/benchmarks/building.py FOLDER [FRACTION]

The simulated file has FRACTION (1) of GTEx v8's genes, TFs and samples, and is kept in FOLDER for
the next run. At full size, FOLDER needs 8 GB and the part in memory 7 GB of RAM. With
REGATLAS_REFERENCE_DATA set, FRACTION of the samples of gtex_v6_partial are timed too.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import regatlas as ra
from measuring import command, seconds
from planted import Planted
from regatlas.numeric.parallel import thread_count
from regatlas_builder.inference.methods.parameters import Parameters
from regatlas_builder.inference.methods.regulons import infer_regulons
from regatlas_builder.inference.methods.sums import Samples, add_up
from regatlas_builder.inference.paper import TissueSelection
from regatlas_builder.recipe import Collection

R_SECONDS = 220


def build(folder, *arguments):
    """Seconds and peak GB of the whole command, with an empty cache."""
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        took, peak = command(*arguments, "--cache", cache, package="regatlas_builder")
    return took, peak / 1024


def in_memory(values, genes, tissues, tfs, stability):
    """Seconds for the sums, the network and every tissue; and the sums."""
    start, threads = time.perf_counter(), thread_count(None)
    samples = Samples(pd.Index(genes), tissues, lambda rows: values[rows].astype(float, copy=False))
    with threadpool_limits(1):
        sums = add_up([(samples, None)], pd.Index(tfs), 0.25, threads)
        edges = infer_regulons(samples, sums, Parameters(stability=stability), threads)
        TissueSelection(Collection(expression="values")).of(sums, edges)
    return time.perf_counter() - start, sums


def bare_product(values, genes, sums):
    """Of the genes that vary with the TFs, in float64, on every core."""
    varied, tfs = (pd.Index(genes).get_indexer(each) for each in (sums.varied, sums.tfs))
    regulators, total = values[tfs].astype(float), 0.0
    with threadpool_limits(thread_count(None)):
        for rows in np.array_split(varied, 4):
            part = values[rows].astype(float)
            total += seconds(lambda part=part: part @ regulators.T)
    return total


def simulated(folder, fraction):
    planted = Planted(int(56_200 * fraction), int(17_382 * fraction), int(1500 * fraction))
    gct, attributes = folder / f"planted_{fraction}.gct.gz", folder / f"planted_{fraction}.txt"
    if not gct.exists():
        planted.attributes().to_csv(attributes, sep="\t", index=False)
        planted.write_gct(folder / "unfinished")
        (folder / "unfinished").rename(gct)
    gzip = seconds(lambda: subprocess.run(["gzip", "-dc", gct], stdout=subprocess.DEVNULL))
    output = folder / "planted.duckdb"
    # A smaller file has as many targets for each TF, among fewer pairs.
    density = ["--max-density", min(1, 0.01 / fraction)]
    files = ["--expression", gct, "--attributes", attributes, "-o", output]
    took, peak = build(folder, "gtex", *files, *density)
    print(f"Simulated, {len(planted.ids):,} × {len(planted.samples):,}")
    print(f"  file to atlas: {took:.1f} s, {took / gzip:.2f} × gzip -dc (target 3)")
    print(f"  peak memory: {peak:.2f} GB (target 4)")

    atlas = ra.open_atlas(output)
    found = atlas.regulons("all")
    recovered = len(found.merge(planted.edges())) / len(planted.edges())
    chosen = {(it, tf) for it in atlas.tissues()["tissue"] for tf in atlas.tissue_tfs(it)["tf"]}
    placed = len(chosen & planted.tissue_tfs()) / planted.n_tfs
    print(f"  planted edges recovered: {recovered:.1%}, among {len(found):,}")
    print(f"  planted TFs in their tissue: {placed:.1%}, among {len(chosen):,}")
    if min(recovered, placed) < 0.99:
        sys.exit("The planted regulons were not recovered.")

    values = np.empty((len(planted.ids), len(planted.samples)), np.float32)
    for rows in np.array_split(np.arange(len(values)), 100):
        values[rows] = planted.log_values(rows)
    tissues = planted.attributes().set_index("SAMPID")["SMTS"]
    for stability in (False, True):
        took, sums = in_memory(
            values, planted.ids, tissues, planted.ids[: planted.n_tfs], stability
        )
        ratio = took / bare_product(values, planted.ids, sums)
        print(f"  in memory, {stability=}: {took:.1f} s, {ratio:.2f} × the product (target 2)")


def gtex_v6_partial(folder, fraction, data):
    stored = np.load(data / "bulk/gtex_v6_partial/expression.npz")
    columns = slice(None, None, round(1 / fraction))
    values, genes = stored["tenths"][:, columns] / 10, stored["entrez"].astype(str)
    table, listed = (
        data / "bulk/gtex_v6_partial/samples.tsv.gz",
        data / "expected/scira/tfs_entrez.txt",
    )
    tissues = pd.read_csv(table, sep="\t", index_col=0)["tissue"][stored["sample"][columns]]
    print(f"gtex_v6_partial, {values.shape[0]:,} × {values.shape[1]:,}")
    for stability in (False, True):
        took, _ = in_memory(values, genes, tissues, listed.read_text().split(), stability)
        print(f"  in memory, {stability=}: {took:.2f} s, {R_SECONDS / took:.0f} × R (target 50)")

    gct = folder / f"v6_partial_{fraction}.gct"
    if not gct.exists():
        text = np.array([f"{2 ** (tenths / 10) - 1:.4g}" for tenths in range(256)], object)
        with (folder / "unfinished").open("w") as file:
            print("#1.2", "\t".join(map(str, values.shape)), sep="\n", file=file)
            print("Name", "Description", *tissues.index, sep="\t", file=file)
            for gene, row in zip(genes, stored["tenths"][:, columns], strict=True):
                print(gene, "na", "\t".join(text[row]), sep="\t", file=file)
        (folder / "unfinished").rename(gct)
    pandas = seconds(lambda: pd.read_csv(gct, sep="\t", skiprows=2))
    files = ["--expression", gct, "--samples", table, "--tfs", listed]
    took, peak = build(folder, "infer", *files, "-o", folder / "v6_partial.duckdb")
    print(f"  file to atlas: {took:.1f} s, {took / pandas:.2f} × pandas.read_csv (target 1.5)")
    print(f"  peak memory: {peak:.2f} GB (target 2)")


if __name__ == "__main__":
    folder, fraction = Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 1.0
    folder.mkdir(parents=True, exist_ok=True)
    simulated(folder, fraction)
    if data := os.environ.get("REGATLAS_REFERENCE_DATA"):
        gtex_v6_partial(folder, fraction, Path(data))
