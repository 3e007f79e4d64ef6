"""Only a cell's own RNA counts, from the fullest sound matrix."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import regatlas as ra
from oracles import dense, log_normalised, per_cell
from regatlas.genes.features import of_other_species, other_features
from regatlas.matrix import interpret
from simulations import cells_of, random_network

FAILING = Path(__file__).parents[2] / "data" / "failing"


@pytest.fixture(scope="module")
def right():
    return anndata.read_h5ad(FAILING / "right.h5ad")


@pytest.fixture(scope="module")
def network(right):
    return random_network(right.var_names[:1000], size=30)


@pytest.fixture(scope="module")
def expected(right, network):
    return ra.score(right.copy(), network=network).to_numpy()


@pytest.mark.parametrize(
    "file",
    [
        "antibodies/feature_type.h5ad",
        "antibodies/Type.h5ad",
        "antibodies/ab_prefix.h5ad",
        "antibodies/bd_abseq.csv.gz",
        "spike_ins/cells.csv.gz",
        "seurat_columns/cells.csv.gz",
        "variable_genes_beside_raw/cells.h5ad",
        "cellxgene_filtered/cells.h5ad",
        "log_of_unnormalised_counts/cells.h5ad",
        "seuratdisk_h5ad/cells.h5ad",
        "empty_droplets/raw.csv.gz",
    ],
)
def test_troubled_files_give_the_clean_file_s_scores(file, right, network, expected):
    from_file = ra.score(FAILING / file, network=network)
    cells = ra.read(FAILING / file)
    assert ra.preprocess(cells)["kept"].sum() == 90
    for scores in (from_file, ra.score(cells, network=network)):
        np.testing.assert_allclose(scores[:90], expected, atol=1e-5)
        assert scores[90:].isna().all(axis=None)
    assert interpret(cells).names.equals(right.var_names)


OTHERS = """ERCC-00002 ERCC.00130 ERCC_ERCC-00104 SIRV101 RNA_SPIKE_1 CD4_TotalSeqB CD4-ADT adt_CD8a
    AB_CD44 CD3_PROT CD44.CD44.AHS0000.pAbO IgG1_control HTO1 HTO-A Hashtag_3 CMO301 sgRNA_TP53_1
    SampleTag01_hs|stAbO Non-Targeting_1 NegControlProbe_00042 NegControlCodeword_0500 BLANK_0006
    Blank-12 NegPrb3 Negative10 SystemControl5 UnassignedCodeword_0003 chr1:100-600 __no_feature
    N_unmapped nCount_SCT nFeature_ADT nUMI percent.mt pct_counts_mt RNA_snn_res.0.5 S.Score UMAP_1
    log1p_total_counts seurat_clusters Hu.CD4 HuMs.CD44 CD3_TotalA Mouse-IgG1 TP53_sg1 sg-TP53 NTC_1
    sgTP53_1 sgTrp53 RNA_SPIKE_MC28 nGene mitoRatio log10GenesPerUMI""".split()  # noqa: SIM905


def test_other_features_are_told_by_name_and_no_gene_is():
    assert (other_features(pd.DataFrame(index=OTHERS)) != "").all()
    symbols = ra.open_atlas().gene_index._genes["symbol"].to_pylist()
    symbols = [name for name in symbols if "(" not in name]  # Transgenes may be named for guides.
    names = pd.Index([*symbols, "chrX:998-999_TSPAN6_ENSG00000000003.10", "AB019441.29", "adt-1"])
    assert names[other_features(pd.DataFrame(index=names)) != ""].tolist() == []


@pytest.mark.parametrize(
    ("heading", "marks", "others"),
    [
        ("modality", ["rna", "rna", "protein"], 1),
        ("feature_types", ["Gene", "Gene", "Protein"], 1),
        ("feature_biotype", ["gene", "gene", "spike-in"], 1),
        ("Type", ["Gene Expression", None, "Anything Else"], 1),
        ("gene_type", ["protein", "protein", "RNA"], 0),
        ("change_type", ["positive", "negative", "control"], 0),
    ],
)
def test_other_features_are_told_by_a_column(heading, marks, others):
    found = other_features(pd.DataFrame({heading: marks}, ["A", "B", "C"])) != ""
    assert found.tolist() == [False, False, bool(others)]


@pytest.mark.parametrize("normalise", [log_normalised, lambda x: per_cell(x, 1e6)])
def test_spike_ins_are_taken_out_of_a_total_that_counted_them(right, network, normalise):
    counts = dense(right.X)
    spikes = np.random.default_rng(0).poisson(200, (90, 5))
    names = [*right.var_names, *(f"ERCC-0000{n}" for n in range(5))]
    found = ra.score(cells_of(normalise(np.hstack([counts, spikes])), names), network=network)
    clean = ra.score(cells_of(normalise(counts), right.var_names), network=network)
    np.testing.assert_allclose(found, clean, atol=1e-6)


def test_a_total_that_counted_spike_ins_tells_the_scale(right, network):
    """These logarithms of TPM have no ladder of counts, and too long a tail to be taken as logs."""
    rng = np.random.default_rng(0)
    tpm = rng.lognormal(0, 4, right.shape)
    spikes = tpm.sum(axis=1, keepdims=True) * rng.uniform(0.1, 1, (90, 1))
    given = cells_of(log_normalised(np.hstack([tpm, spikes])), [*right.var_names, "ERCC-00002"])
    clean = ra.score(cells_of(log_normalised(tpm), right.var_names), network=network)
    np.testing.assert_allclose(ra.score(given, network=network), clean, atol=1e-6)
    with pytest.raises(ra.InputError, match="fits more than one scale"):
        ra.score(given[:, :-1].copy(), network=network)


@pytest.mark.parametrize("marked_by", ["prefix", "genome", "case"])
def test_a_xenograft_s_other_species_is_rejected_and_counted(marked_by, network, capsys):
    cells = anndata.read_h5ad(FAILING / "xenograft" / "cells.h5ad")
    genome, names = np.array([name.split("_", 1) for name in cells.var_names]).T
    human, names = (cells.obs["truth"] == "human").to_numpy(), np.char.lstrip(names, "_")
    alone = cells_of(cells.X[human][:, genome == "GRCh38"], names[genome == "GRCh38"])
    if marked_by != "prefix":
        cells.var = pd.DataFrame({"genome": genome} if marked_by == "genome" else {}, names)
    with pytest.raises(ra.InputError, match="two species"):
        interpret(cells)
    scores = ra.score(cells, network=network, species="human")
    near = 0.05 if marked_by == "case" else 1e-9  # Case does not tell whose H2-K1 or C3 is.
    np.testing.assert_allclose(scores[human], ra.score(alone, network=network), atol=near)
    assert scores[~human].isna().all(axis=None)
    verdicts = ra.preprocess(cells, species="human")
    assert (verdicts["kept"] == human).all() and (verdicts["other_species"] == ~human).all()
    assert "30 are of the other species" in capsys.readouterr().err


def test_human_symbols_with_small_letters_stay_in_a_xenograft():
    human = ["ACTB", "GAPDH", "VIM", "INS", "C11orf48", "XXbac-B476C20.9", "LA16c-431H6.6"]
    names = pd.Index([*human, "Actb", "Gapdh", "Vim", "Ins2"])
    genes = ra.open_atlas().gene_index.match(names, "human")
    assert names[~of_other_species(pd.DataFrame(index=names), genes)].tolist() == human


@pytest.mark.parametrize("log", [np.log2, np.log10, lambda x: np.log(x).round(2)])
def test_logged_counts_are_normalised(right, network, expected, log):
    cells = cells_of(log(dense(right.X) + 1), right.var_names)
    np.testing.assert_allclose(ra.score(cells, network=network), expected, atol=0.05)
    assert interpret(cells, scale="log").scale.kind == "log"


def test_raw_stands_in_only_where_much_is_lost(right):
    cells = right.copy()
    cells.raw = cells
    assert interpret(cells[:, 50:].copy()).layer == "X"
    assert interpret(cells[:, 900:].copy()).layer == "raw"
    assert interpret(cells[:, 900:].copy(), layer="X").layer == "X"


def test_a_layer_stands_in_for_zeroed_genes(right):
    cells, zeroed = right.copy(), np.arange(right.n_vars) % 50 == 0
    cells.layers["counts"], cells.var["feature_is_filtered"] = cells.X, zeroed
    cells.X = sparse.csr_matrix(dense(cells.X) * ~zeroed)
    assert interpret(cells).layer == "counts"


def test_lazy_cells(network, expected):
    pytest.importorskip("xarray")
    cells = anndata.experimental.read_lazy(FAILING / "variable_genes_beside_raw" / "cells.h5ad")
    np.testing.assert_allclose(ra.score(cells, network=network), expected, atol=1e-5)
    assert ra.preprocess(cells, sample="cell_type")["kept"].all()
