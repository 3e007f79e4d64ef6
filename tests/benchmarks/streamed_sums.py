"""Quality checks and cluster tests from a file: time, memory, and CSC against CSR.

python tests/benchmarks/streamed_sums.py FOLDER [CELLS]

The simulated counts are written to FOLDER once (1.6 GB in each layout for 100,000 cells).
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import regatlas as ra
from measuring import extra_megabytes, quieten, report, seconds
from regatlas.matrix.filtered import filtered
from regatlas.matrix.in_file import cells_in_files
from regatlas.matrix.sharing import normalising_once
from streaming import write_cells


def checks_and_tests(path):
    with cells_in_files([path], ra.open_atlas()) as cells, normalising_once():
        ra.preprocess(cells)
        data = filtered(cells)
        data.tests(np.arange(len(data.cells)) % 20)


def main(folder, n_cells="100000"):
    quieten()
    scoring = {}
    for layout in ("csr", "csc"):
        path = Path(folder, f"cells-{n_cells}-{layout}.h5ad")
        if not path.exists():
            write_cells(path, int(n_cells), layout)
        steps, score = partial(checks_and_tests, path), partial(ra.score, path, "lung")
        steps(), score()  # Compile first.
        report(
            f"{layout}: checks and tests, {seconds(steps):.1f} s; MB",
            extra_megabytes(steps),
            at_most=500,
        )
        scoring[layout] = seconds(score, 3)
    report("ra.score of CSC, in times that of CSR", scoring["csc"] / scoring["csr"], at_most=2)


if __name__ == "__main__":
    main(*sys.argv[1:])
