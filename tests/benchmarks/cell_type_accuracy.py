"""How many cells get their authors' type and subtype, beside singler on the same profiles.

    REGATLAS_REFERENCE_DATA=FOLDER python tests/benchmarks/cell_type_accuracy.py

Clusters are the authors' groups or, end to end, ``ra.cluster``'s. A subtype is asked only of cells
whose published label names one, and a narrower name within it counts as right.
"""

import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import singler

import regatlas as ra
import regatlas_data
from measuring import quieten
from regatlas.matrix import interpret
from regatlas.stats.labels import group_means

sys.path.append(str(Path(__file__).parents[1]))
from published_types import TREE, TYPE_OF, is_right, is_within
from simulations import with_doublets

TISSUE_OF = {
    "demo": "pancreas",
    "pbmc3k": "blood",
    "zheng2017_pbmc_sorted": "blood",
    "vangalen2019_healthy_marrow": "bone marrow",
    "tabulamuris_lung_10x": "lung",
    "kang2018_ifnb": "blood",
    "pbmc_three_chemistries": "blood",
    "crc_tumour_normal_4210genes": "colon",
    "pancreas_baron_segerstolpe": "pancreas",
    "treutlein2014_e18_lung": "lung",
    "treutlein2014_timecourse_hvg": "lung",
}


def labelled_cells(name):
    folder = Path(os.environ["REGATLAS_REFERENCE_DATA"]) / "cells"
    cells = ra.read(regatlas_data.DEMO_CELLS if name == "demo" else folder / f"{name}.h5ad")
    cells = cells[cells.obs["cell_type"] != "unlabelled"].copy()
    cells.obs["published"] = cells.obs.pop("cell_type")
    return cells


def by_regatlas(cells, clusters, tissue):
    table = ra.annotate(cells, clusters, tissue=tissue).set_index("cluster")
    of_cells = table.reindex(cells.obs[clusters].astype(str))
    return of_cells[["cell_type", "subtype", "confidence", "subtype_confidence"]].fillna("")


def by_singler(cells):
    """On each group's mean log values, as SingleR does when it is given clusters."""
    atlas, expression = ra.open_atlas(), interpret(cells)
    profiles, index, genes = atlas.reference_profiles, atlas.gene_index, expression.genes
    positions = genes.positions(index.in_species(profiles.gene_ids, genes.species))
    shared, codes = positions >= 0, pd.factorize(cells.obs["published"])[0]
    means = (group_means(codes) @ expression.log()[:, positions[shared]]).toarray()
    used = profiles.about["cell_type"].map(TREE.major).notna().to_numpy()
    features = [str(number) for number in range(shared.sum())]
    reference, types = profiles.levels[used][:, shared].T.astype(float), profiles.about["cell_type"]
    found = singler.annotate_single(means.T, reference, types[used].tolist(), features, features)
    best = np.array(found["best"])[codes]
    return pd.DataFrame({"cell_type": [TREE.major(name) for name in best], "subtype": best})


def judged(named, published):
    """Adds whether each cell's type is right, and its subtype where one was published."""
    named = named.reset_index(drop=True).assign(true=[TYPE_OF[label] for label in published])
    rows = list(zip(named["true"], named["cell_type"], named["subtype"], strict=True))
    asked = named["true"].map(TREE.level) == "subtype"
    subtype_right = pd.Series([is_within(subtype, true) for true, _, subtype in rows], dtype=float)
    type_right = [is_right(true, name) for true, name, _ in rows]
    return named.assign(type_right=type_right, subtype_right=subtype_right.where(asked))


def name_all():
    parts = []
    for name, tissue in TISSUE_OF.items():
        cells = labelled_cells(name)
        ra.cluster(cells)
        ways = {
            "authors' groups": by_regatlas(cells, "published", tissue),
            "no tissue": by_regatlas(cells, "published", None),
            "end to end": by_regatlas(cells, "cluster", tissue),
            "singler": by_singler(cells),
        }
        about = {"set": name, "label": list(cells.obs["published"])}
        for way, named in ways.items():
            parts.append(judged(named, cells.obs["published"]).assign(way=way, **about))
    return pd.concat(parts, ignore_index=True)


def doublets():
    """Of each pair of a set's six largest groups, and among all the sets' published groups."""
    simulated, published = [], []
    for name in TISSUE_OF:
        cells = labelled_cells(name)
        published.append(ra.annotate(cells, "published"))
        if name not in ("demo", "pbmc3k", "kang2018_ifnb", "vangalen2019_healthy_marrow"):
            continue
        for pair in combinations(cells.obs["published"].value_counts().index[:6], 2):
            if len({TREE.major(TYPE_OF[label]) for label in pair}) == 2:
                table = ra.annotate(with_doublets(cells, "published", *pair), "group")
                simulated.append(table[table["cluster"] == "doublets"])
    for what, tables in (("Simulated doublets", simulated), ("Published groups", published)):
        table = pd.concat(tables, ignore_index=True)
        print(f"{what}\n{pd.crosstab(table['confidence'], table['mixed_with'] != '')}\n")


def report(cells):
    for measure in ("type_right", "subtype_right"):
        shares = cells.pivot_table(measure, "set", "way", margins=True, sort=False)
        print(f"{measure}\n{shares.drop(columns='All').round(3)}\n")
    groups = cells[cells["way"] == "authors' groups"].drop_duplicates(["set", "label"])
    for level, right in (("confidence", "type_right"), ("subtype_confidence", "subtype_right")):
        print(groups.groupby(level)[right].agg(["sum", "count"]), end="\n\n")


if __name__ == "__main__":
    quieten()
    report(name_all())
    doublets()
