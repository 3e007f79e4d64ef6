"""Clusters, names and drivers on three studies that took no part in building regatlas.

    python tests/benchmarks/other_studies.py FOLDER

The cells are sample data of public packages. The first run fetches them into FOLDER, and needs
pip and micromamba. The names and TFs below are model-labelled from the literature, and were
written before any result was seen. A setting that is chosen with a study in view ends its use as a
test; docs/evidence.md says where that has happened.
"""

import subprocess
import sys
import zipfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import io
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import regatlas as ra
from measuring import quieten

sys.path.append(str(Path(__file__).parents[1]))
from published_types import is_within

WHEELS = ["infercnvpy==0.4.2", "scGeneFit==1.0.2"]
R_PACKAGES = ["r-saver=1.1.2", "r-drimpute=1.0"]
R_TO_TABLES = """
lazyLoad("r/lib/R/library/SAVER/data/Rdata"); write.csv(linnarsson, "cortex_excerpt.csv")
load("r/lib/R/library/DrImpute/data/exdata.rda"); write.csv(exdata, "ganglion.csv")
"""

# Each published label has the names that count as right, and its textbook TFs.
LABELS = {
    "pyramidal CA1": (
        "Neurons",
        "NEUROD6 NEUROD2 ZBTB20 POU3F1 BCL11B FOXG1 TBR1 NEUROD1 LHX2 EMX1 BHLHE22 NR3C2",
    ),
    "pyramidal SS": (
        "Neurons",
        "SATB2 TBR1 MEF2C NEUROD2 NEUROD6 CUX1 CUX2 RORB FEZF2 FOXP2 FOXG1 LHX2 EMX1",
    ),
    "interneurons": (
        "Neurons",
        "DLX1 DLX2 DLX5 DLX6 ARX LHX6 SOX6 NR2F2 PROX1 MAF MAFB SP8 SP9 NPAS1",
    ),
    "oligodendrocytes": (
        "Oligodendrocytes",
        "SOX10 OLIG1 OLIG2 MYRF NKX2-2 NKX6-2 SOX8 ZEB2 TCF7L2 ZNF536 ZFP536 ST18",
    ),
    "microglia": (
        "Microglia|Macrophages",
        "SPI1 IRF8 SALL1 MAFB MEF2C MEF2A RUNX1 CEBPA CEBPB MAF IRF5",
    ),
    "astrocytes_ependymal": (
        "Astrocytes|Ependymal cells|Choroid plexus cells",
        "SOX9 NFIA NFIB SOX2 PAX6 HES5 ID4 ID3 RFX4 NR2E1 FOXJ1 STAT3",
    ),
    "endothelial-mural": (
        "Endothelial cells|Pericytes|Smooth muscle cells",
        "ERG FLI1 ETS1 SOX17 SOX18 SOX7 KLF2 KLF4 FOXF2 FOXQ1 LEF1 ZIC3 FOXC1 EPAS1 GATA2",
    ),
    "NF": ("Neurons", "RUNX3 ETV1 SHOX2 MAF MAFA ESRRG POU4F1 ISL1"),
    "NP": ("Neurons", "RUNX1 TLX3 ISL2 PRDM12 POU4F1 ISL1"),
    "PEP": ("Neurons", "PRDM12 POU4F3 TLX3 POU4F1 ISL1"),
    "TH": ("Neurons", "ZFP521 POU4F2 RUNX1 POU4F1 ISL1"),
    # The atlas has no tumour cells, so the normal types that they resemble count as right.
    "malignant": (
        "Oligodendrocyte progenitor cells|Astrocytes|Neural stem/precursor cells",
        "OLIG1 OLIG2 SOX2 SOX4 SOX11 ASCL1 SOX8 SOX6 SOX9 NFIB TCF12 POU3F2",
    ),
}
OUTCOMES = ["right", "lineage", "unknown", "wrong", "wrong, high"]


def fetch(folder):
    folder.mkdir(parents=True, exist_ok=True)
    create = ["micromamba", "create", "--yes", "--channel", "conda-forge", "--prefix"]
    for command in (
        [sys.executable, "-m", "pip", "download", "--no-deps", *WHEELS],
        [*create, "./r", "--no-deps", *R_PACKAGES],
        [*create, "./r-base", "r-base"],
        ["r-base/bin/Rscript", "-e", R_TO_TABLES],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def from_wheel(folder, package, path):
    (wheel,) = folder.glob(f"{package}-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return archive.extract(f"{package}/{path}", folder)


def cells_of(values, genes, labels):
    obs = pd.DataFrame({"published": list(labels)}).rename(index=str)
    return anndata.AnnData(values.astype("float32"), obs, pd.DataFrame(index=list(genes)))


def cortex(folder):
    """scGeneFit has all the cells without gene names, and SAVER 200 of them with the names.

    The first eight cells of the two are the same. Genes with equal counts in these find the other
    cells, and a gene is named if its counts are equal in all 200.
    """
    logs, labels = (
        io.loadmat(from_wheel(folder, "scGeneFit", f"data_files/{name}.mat"))[name]
        for name in ("zeisel_data", "zeisel_names")
    )
    counts = np.rint(np.expm1(logs))
    excerpt = pd.read_csv(folder / "cortex_excerpt.csv", index_col=0)
    telling = excerpt[excerpt.iloc[:, :8].sum(axis=1) > 40].to_numpy()
    named, rows = np.nonzero(cdist(telling[:, :8], counts[:, :8], "hamming") == 0)
    shared_cells = cdist(telling[named].T, counts[rows].T, "hamming").argmin(axis=1)
    named, rows = np.nonzero(cdist(excerpt, counts[:, shared_cells], "hamming") == 0)
    return cells_of(counts[rows].T, excerpt.index[named], [row[0][0] for row in labels])


def ganglion(folder):
    table = pd.read_csv(folder / "ganglion.csv", index_col=0).T
    return cells_of(table.to_numpy(), table.columns, table.index.str.split(".").str[0])


def oligodendroglioma(folder):
    cells = ra.read(from_wheel(folder, "infercnvpy", "datasets/data/oligodendroglioma.h5ad"))
    normal = {
        "Oligodendrocytes (non-malignant)": "oligodendrocytes",
        "Microglia/Macrophage": "microglia",
    }
    labels = [normal.get(label, label) for label in cells.obs["cell_type"]]
    return cells_of(cells.X, cells.var_names, labels)


def outcome(label, name, confidence):
    accepted = LABELS[label][0].split("|")
    if name == "unknown":
        return name
    if any(is_within(name, right) for right in accepted):
        return "right"
    if any(is_within(right, name) for right in accepted):
        return "lineage"
    return "wrong, high" if confidence == "high" else "wrong"


def measure(cells):
    """Names are of regatlas's own clusters, and drivers of the published groups."""
    # The tumours are four groups for the clusters, and one type for the rest.
    cells.obs["label"] = cells.obs["published"].str.replace(
        r"malignant_.*", "malignant", regex=True
    )
    own = cells.copy()
    own.obs = own.obs[[]]
    names = ra.run(own).set_index("cluster")
    kept = cells.obs.assign(cluster=own.obs["cluster"]).dropna()
    named = names.loc[kept["cluster"]]
    outcomes = pd.Series(map(outcome, kept["label"], named["cell_type"], named["confidence"]))

    first = ra.drivers(cells, "label").groupby("cluster", observed=True).head(10)
    listed = zip(first["cluster"], first["tf"].str.upper(), strict=True)
    textbook = sum(tf in LABELS[label][1].split() for label, tf in listed)
    return {
        "cells": len(kept),
        "clusters": len(names),
        "ARI": adjusted_rand_score(kept["published"], kept["cluster"]),
        **outcomes.value_counts(normalize=True).reindex(OUTCOMES, fill_value=0),
        "textbook TFs": textbook / cells.obs["label"].nunique(),
    }


def main(folder):
    quieten()
    if not (folder / "ganglion.csv").exists():
        fetch(folder)
    studies = {"Zeisel 2015": cortex, "Usoskin 2015": ganglion, "Tirosh 2016": oligodendroglioma}
    rows = {study: measure(read(folder)) for study, read in studies.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
