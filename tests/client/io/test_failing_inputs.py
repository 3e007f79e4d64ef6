"""Files in the layouts of public tools, which all hold the cells of ``right.h5ad``."""

from pathlib import Path

import anndata
import numpy as np
import pytest

import regatlas as ra
from regatlas.io.markers import read_markers
from regatlas.io.network_import import user_network

FAILING = Path(__file__).parents[2] / "data/failing"


@pytest.fixture(scope="module")
def right():
    return anndata.read_h5ad(FAILING / "right.h5ad")


@pytest.fixture(scope="module")
def right_scores(right):
    return ra.score(right.copy(), "lung")


@pytest.mark.parametrize(
    "name",
    [
        "alevin_fry",
        "archives/GSM1.tar.gz",
        "archives/counts.csv.zip",
        "bd_targeted_names/RSEC_MolsPerCell.csv.gz",
        "h5mu/cells.h5mu",
        "loom_cell_names/cells.loom",
        "outs_folder",
        "parse_folder",
        "premrna_prefix/cells.h5ad",
        "r_objects/frame.rda",
        "r_objects/matrix.rds",
        "seurat_columns/cells.csv.gz",
        "seuratdisk_h5ad/cells.h5ad",
        "triplet_other_names/cells",
        "triplet_with_header/cells",
    ],
)
def test_the_scores_are_the_clean_file_s(name, right_scores):
    scores = ra.score(FAILING / name, "lung")
    assert list(scores) == list(right_scores)
    np.testing.assert_allclose(scores, right_scores, atol=1e-4)
    if not name.startswith("bd_"):  # BD numbers its cells.
        assert list(scores.index) == list(right_scores.index)


def test_seuratdisk_s_h5ad_can_be_saved_again(right, reread):
    cells = reread(ra.read(FAILING / "seuratdisk_h5ad/cells.h5ad"))
    assert list(cells.raw.var_names) == list(right.var_names)


def test_excel_s_encodings(right):
    folder = FAILING / "excel_encodings"
    cells = ra.read(folder / "unicode.txt", metadata=folder / "meta_cp1252.csv")
    expected = right[cells.obs_names, cells.var_names]
    assert cells.shape == (30, 600) and (cells.X != expected.X).nnz == 0
    assert cells.obs["dose"].iloc[0] == "5 µM"


def test_barcodes_that_r_rewrote_meet_their_metadata(right):
    folder = FAILING / "barcode_dot_dash"
    cells = ra.read(folder / "counts.csv.gz", metadata=folder / "meta.csv")
    assert list(cells.obs["cell_type"]) == list(right.obs["cell_type"])


def test_r_s_row_numbers_never_shift_labels():
    folder = FAILING / "row_numbers"
    with pytest.raises(ra.InputError, match=r"0 to 89.*row numbers 1 to 90"):
        ra.read(folder / "cells.h5ad", metadata=folder / "meta.csv")


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("networks/no_description.gmt", [1] * 8),
        ("networks/weight_and_mor.csv", [-1] * 3 + [1] * 5),
        ("pyscenic_regulons/regulons.csv", [1] * 5),
    ],
)
def test_networks_keep_every_target_and_sign(name, weights):
    network = user_network(FAILING / name, ra.open_atlas().gene_index)
    assert sorted(network.edge_weight) == weights


def test_sctype_s_workbook(right):
    markers = read_markers(FAILING / "sctype_markers/markers.xlsx")
    assert markers.groupby("cell_type")["gene"].agg(" ".join).to_dict() == {
        "Ductal": "KRT19 KRT7 MMP7 TACSTD2",
        "Endothelial": "PECAM1 PLVAP FLT1 RGCC",
    }
    named = ra.annotate(right.copy(), "cell_type", markers=markers).set_index("cluster")
    assert named.loc["endothelial", "cell_type"] == "Endothelial"
