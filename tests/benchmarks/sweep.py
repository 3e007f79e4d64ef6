"""Time and peak memory of every public function, plot and command.

    python tests/benchmarks/sweep.py FOLDER [CELLS ...]

CELLS are files, or numbers of simulated cells; by default 200, 5,000 and 100,000. Conditions and
donors are assigned at random. Functions and plots are timed warm, in this process, with the rise in
resident memory. Commands are timed cold, each in a new process that reads the cells from an h5ad
file in FOLDER, with its peak memory. Compiled code is cached by then.
"""

import io
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import regatlas as ra
import regatlas_data
from measuring import command, cost, quieten
from regatlas_builder.inference.methods.power import power_table
from simulated import realistic_cells

PAIR = {"by": "condition", "reference": "a", "sample": "donor"}
EVIDENCE = pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("abc"))


def some_genes(cells):
    return cells.var_names[cells.var["gene_kept"]][:3]


def first_driver(cells):
    """Its TF and its cluster."""
    return cells.uns["regatlas"]["drivers"]["tfs"].query("n_edges > 0").iloc[0][["tf", "cluster"]]


FUNCTIONS = {
    "preprocess": ra.preprocess,
    "normalise": lambda cells: ra.normalise(cells, genes=some_genes(cells)),
    "check_batches": lambda cells: ra.check_batches(cells, "condition"),
    "compare_samples": lambda cells: ra.compare_samples(cells, "a", "b", sample="condition"),
    "fit_reference": ra.fit_reference,
    "score": lambda cells: ra.score(cells, "colon"),
    "compare_patients": lambda cells: ra.compare_patients(cells, **PAIR),
    "inactivation_frequency": ra.inactivation_frequency,
    "compare": lambda cells: ra.compare(cells, **PAIR),
    "compare_by_type": ra.compare_by_type,
    "programmes": ra.programmes,
    "change_of_mix": ra.change_of_mix,
    "compare_genes": lambda cells: ra.compare_genes(cells, **PAIR),
    "skew_test": ra.skew_test,
    "monte_carlo": ra.monte_carlo,
    "explain": lambda cells: ra.explain(cells, "CDX2"),
    "specificity": lambda cells: ra.specificity(cells, "cell_type"),
    "activity_map": lambda cells: ra.activity_map(cells, "tsne"),
    "suggest_tissue": ra.suggest_tissue,
    "cluster(hierarchical)": lambda cells: ra.cluster(cells, method="hierarchical"),
    "pl.dendrogram": ra.pl.dendrogram,
    "cluster(consensus)": lambda cells: ra.cluster(cells, method="consensus"),
    "cluster(tight)": lambda cells: ra.cluster(cells, method="tight"),
    "cluster(sample)": lambda cells: ra.cluster(cells, sample="donor"),
    "cluster_makeup": ra.cluster_makeup,
    "cluster": ra.cluster,
    "cluster_significance": ra.cluster_significance,
    "gap_statistic": ra.gap_statistic,
    "embed": ra.embed,
    "differential_expression": ra.differential_expression,
    "annotate": ra.annotate,
    "enrich": lambda cells: ra.enrich(cells, gene_sets="go_bp"),
    "validate_markers": ra.validate_markers,
    "signatures": ra.signatures,
    "validate_signatures": ra.validate_signatures,
    "drivers": ra.drivers,
    "driver_network": lambda cells: ra.driver_network(cells, first_driver(cells)["cluster"]),
    "rank_targets": lambda cells: ra.rank_targets(cells, *first_driver(cells)),
    "maximise_consensus": lambda _: ra.maximise_consensus(EVIDENCE),
}
PLOTS = {name: getattr(ra.pl, name) for name in ra.pl.__all__ if name != "dendrogram"} | {
    "cluster_comparison": lambda cells: ra.pl.cluster_comparison(cells, "cell_type", "cluster"),
    "consensus_convergence": lambda _: ra.pl.consensus_convergence(EVIDENCE),
    "driver_network": lambda cells: ra.pl.driver_network(cells, first_driver(cells)["cluster"]),
    "power": lambda _: ra.pl.power(power_table([6, 8], [0.05, 0.2], 150, 8405, 1, 0.05, 1313)),
    "regulon_network": lambda cells: ra.pl.regulon_network(cells, ["CDX1", "CDX2"]),
    "violin": lambda cells: ra.pl.violin(cells, some_genes(cells)),
}
FUNCTIONS |= {f"pl.{name}": plot for name, plot in PLOTS.items()}
COMMANDS = [
    "score --tissue colon",
    "compare --tissue colon --by condition --reference a --sample donor",
    "compare-genes --by condition --reference a --sample donor",
    "specificity --tissue colon --by cell_type",
    "map --tissue colon",
    "suggest-tissue",
    "qc",
    "cluster",
    "de --clusters cell_type",
    "annotate --clusters cell_type",
    "signatures --clusters cell_type",
    "drivers --clusters cell_type",
    "run --tissue colon",
    "run --by condition --sample donor",
]
QUERIES = ["--help", "tissues", "info", "regulons lung", "regulators SFTPC", "markers"]
QUERIES += ["grades", "cell-types"]


def labelled_cells(source):
    """A file's cells need a column ``cell_type``."""
    cells = realistic_cells(int(source), seed=1) if str(source).isdigit() else ra.read(source)
    rng = np.random.default_rng(1)
    cells.obs["condition"] = pd.Categorical(rng.choice(["a", "b"], cells.n_obs))
    cells.obs["donor"] = pd.Categorical(rng.integers(4, size=cells.n_obs))
    return cells


def measured(function, cells):
    def call():
        if hasattr(result := function(cells), "figure"):  # A plot is done when it is drawn.
            result.figure.savefig(io.BytesIO())
            plt.close(result.figure)

    try:
        return "{:6.2f} s {:6,.0f} MB".format(*cost(call))
    except ra.InputError as refusal:
        return f"refused: {refusal}"


def small_commands(folder):
    atlas, edges, made = regatlas_data.ATLAS, folder / "edges.csv", folder / "imported.duckdb"
    ra.write_network(ra.open_atlas().regulons("lung"), edges)
    ra.write_network(ra.open_atlas().regulons("all"), folder / "sets.gmt")
    made.unlink(missing_ok=True)
    builds = [
        ["--help"],
        ["power"],
        ["verify", atlas],
        ["import", edges, "-o", made, "--cache", folder / "cache"],
        ["diff", atlas, made],
        ["chipseq", folder / "sets.gmt"],
    ]
    for line in QUERIES:
        print("regatlas {:25} {:6.2f} s {:6,.0f} MB".format(line, *command(*line.split())))
    for words in builds:
        taken, peak = command(*words, package="regatlas_builder")
        print(f"regatlas-build {words[0]:19} {taken:6.2f} s {peak:6,.0f} MB")


def main(folder, *sources):
    quieten()
    warm_up = labelled_cells(300)
    for function in FUNCTIONS.values():
        measured(function, warm_up)
    small_commands(Path(folder))
    for source in sources or (200, 5000, 100_000):
        cells, path = labelled_cells(source), Path(folder, "sweep.h5ad")
        cells.write_h5ad(path)
        print(f"{source}: {cells.n_obs:,} cells × {cells.n_vars:,} genes")
        for name, function in FUNCTIONS.items():
            print(f"  ra.{name:30}{measured(function, cells)}", flush=True)
        del cells
        for line in COMMANDS:
            name, *options = line.split()
            output = Path(folder, "sweep" if name == "run" else "sweep.csv")
            taken, peak = command(name, path, *options, "-o", output)
            print(f"  regatlas {line[:40]:42}{taken:6.2f} s {peak:6,.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
