"""The share of a textbook TF's first targets that ChIP-seq or a perturbation of the TF confirms.

    REGATLAS_REFERENCE_DATA=FOLDER python tests/benchmarks/target_accuracy.py

Neither ReMap's peaks nor the perturbations are in the atlas. Both are mostly of other cell types.
"""

import os
from pathlib import Path

import pandas as pd

import regatlas as ra
from measuring import quieten
from regatlas.matrix.sharing import normalising_once
from textbook import textbook_tfs

FIRST = 25
HUMAN_COUNTS = "pbmc3k|baron2016_pancreas|vangalen|kang"


def confirmed_targets(folder):
    """By kind of experiment and TF, the genes that the TF binds or raises."""
    rows = pd.read_csv(folder / "peers/remap_chipseq.gmt.gz", header=None)[0].str.split()
    trials = pd.read_csv(folder / "peers/tf_perturbations.tsv.gz", sep="\t").fillna("")
    raised = trials["up"].where(trials["sign"] > 0, trials["down"]).str.split()
    return {
        "ChIP-seq": {row[0]: set(row[1:]) for row in rows},
        "perturbation": raised.groupby(trials["tf"]).sum().map(set).to_dict(),
    }


def shares(ranked, confirmed):
    hit = ranked["target"].isin(confirmed)
    first = {source: ranked[source].nlargest(FIRST).index for source in ("expression", "regulon")}
    alone = {f"{source} alone": hit[rows].mean() for source, rows in first.items()}
    return {"rank_targets": hit[:FIRST].mean(), **alone, "all candidates": hit.mean()}


def main():
    quieten()
    folder = Path(os.environ["REGATLAS_REFERENCE_DATA"])
    known, lists, rows = confirmed_targets(folder), textbook_tfs(folder), []
    for path, types in lists[lists["cells"].str.contains(HUMAN_COUNTS)].groupby("cells"):
        cells = ra.read(folder / path)
        with normalising_once():
            drivers = ra.drivers(cells, "cell_type").query("n_edges > 0 and grade != ''")
            pairs = drivers.merge(types, left_on="cluster", right_on="cell_type")
            for pair in pairs.itertuples():
                kinds = [kind for kind in known if pair.tf in known[kind]]
                if kinds and pair.tf in pair.tfs:
                    ranked = ra.rank_targets(cells, pair.tf, pair.cluster)
                    for kind in kinds:
                        found = shares(ranked, known[kind][pair.tf])
                        rows.append({"part": pair.part, "evidence": kind, **found})
    by_part = pd.DataFrame(rows).groupby(["evidence", "part"])
    print(by_part.mean().round(3).assign(pairs=by_part.size()).to_string())


if __name__ == "__main__":
    main()
