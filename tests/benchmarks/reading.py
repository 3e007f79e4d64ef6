"""Time and peak memory of reading simulated files, beside pandas, scanpy and gzip.

    python tests/benchmarks/reading.py [CELLS [BULK_GENES]]

Cells are read at CELLS (3,000) and at 10 times that. Bulk tables have 8,555 samples and BULK_GENES
rows (6,811), and are streamed. Each reading runs in a process of its own, after its imports.
"""

import gzip
import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse
from scipy.io import mmwrite

import regatlas as ra
import regatlas_data
from measuring import cost
from regatlas.io.matrix_table import read_matrix
from regatlas.io.orientation import GeneFinder

BULK_SAMPLES = 8555


def stream(path):
    for _ in read_matrix(path, GeneFinder(ra.open_atlas().gene_index.recognised)).pieces():
        pass


READERS = {
    "regatlas": ra.read,
    "regatlas, streamed": stream,
    "pandas": lambda path: pd.read_csv(path, sep="\t", index_col=0),
    "pandas, GCT": lambda path: pd.read_csv(path, sep="\t", index_col=0, skiprows=2),
    "scanpy": lambda path: sc.read_10x_mtx(path) if path.is_dir() else sc.read_h5ad(path),
    "gzip -dc": lambda path: subprocess.run(["gzip", "-dc", path], stdout=subprocess.DEVNULL),
}


def measure(reader, path):
    ra.open_atlas().gene_index.recognised(["ACTB"])
    return cost(lambda: READERS[reader](path))


def run(label, path, *readers):
    seconds = []
    for reader in readers:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            taken, megabytes = pool.submit(measure, reader, path).result()
        print(f"{label:34}{reader:20}{taken:8.2f} s{megabytes:8.0f} MB", flush=True)
        seconds.append(taken)
    return seconds


def write_table(path, top, names, rows):
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(top + "\n")
        for name, row in zip(names, rows, strict=True):
            file.write(name + "\t" + "\t".join(row) + "\n")


def cell_files(demo, n_cells, folder):
    """The demo's cells, drawn with replacement, as a table, a 10x folder and h5ad."""
    matrix = sparse.csr_matrix(demo.X)[np.random.default_rng(0).integers(demo.n_obs, size=n_cells)]
    names, by_gene = [f"cell{i}" for i in range(n_cells)], matrix.T.tocsr().astype(int)
    texts = np.arange(by_gene.max() + 1).astype(str).astype(object)
    rows = (texts[row.toarray()[0]] for row in by_gene)
    write_table(folder / "a.tsv.gz", "\t".join(["gene", *names]), demo.var_names, rows)
    mmwrite(folder / "matrix.mtx", by_gene)
    (folder / "genes.tsv").write_text("".join(f"{gene}\t{gene}\n" for gene in demo.var_names))
    (folder / "barcodes.tsv").write_text("\n".join(names))
    anndata.AnnData(matrix, var=demo.var[[]]).write_h5ad(folder / "a.h5ad")
    return {
        "table": (folder / "a.tsv.gz", "pandas"),
        "10x folder": (folder, "scanpy"),
        "h5ad": (folder / "a.h5ad", "scanpy"),
    }


def bulk_file(demo, n_genes, path):
    """Four significant digits and half zeros, as in GTEx's TPM file."""
    random = np.random.default_rng(0)
    pool = random.lognormal(0, 2, 100_000) * random.integers(2, size=100_000)
    texts = np.array([f"{value:.4g}" for value in pool], object)
    header = "\t".join(["Name", "Description", *(f"sample{i}" for i in range(BULK_SAMPLES))])
    names = [f"{gene}\t{gene}" for gene in np.resize(demo.var_names, n_genes)]
    rows = (random.choice(texts, BULK_SAMPLES) for _ in names)
    write_table(path, f"#1.2\n{n_genes}\t{BULK_SAMPLES}\n{header}", names, rows)


def main(n_cells=3000, n_genes=6811):
    demo = anndata.read_h5ad(regatlas_data.DEMO_CELLS)
    with tempfile.TemporaryDirectory() as scratch:
        folder, usual = Path(scratch), {}
        for size in (n_cells, 10 * n_cells):
            for kind, (path, peer) in cell_files(demo, size, folder).items():
                ours, _ = run(f"{kind}, {size:,} cells", path, "regatlas", peer)
                if kind in usual:
                    print(f"  {ours / usual[kind]:.1f} times the time (target: about 10 or less)")
                usual[kind] = ours
        bulk_file(demo, n_genes, folder / "a.gct.gz")
        label, readers = f"GCT, {n_genes:,} x {BULK_SAMPLES:,}", ("gzip -dc", "pandas, GCT")
        ours, unzip, pandas = run(label, folder / "a.gct.gz", "regatlas, streamed", *readers)
        print(f"  {ours / unzip:.2f} times gzip -dc (target for a whole build: 3)")
        print(f"  {ours / pandas:.2f} times pandas (target for a whole build: 1.5)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
