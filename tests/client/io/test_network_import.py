import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from oracles import assert_same_scores
from regatlas.io.network_import import user_network
from simulations import random_network, simulated_counts


@pytest.fixture
def cells():
    return simulated_counts()


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "parquet"])
def test_an_exported_network_scores_as_the_tissue_does(cells, tmp_path, extension):
    atlas, path = ra.open_atlas(), tmp_path / f"liver.{extension}"
    ra.write_network(atlas.regulons("liver", ids="symbol"), path)
    own = ra.score(cells, network=path, universe=atlas.universe())
    assert_same_scores(own, ra.score(cells, "liver"))


def test_gmt_keeps_the_signs_and_warns_of_the_weights(cells, tmp_path):
    edges = ra.open_atlas().regulons("liver", ids="symbol")
    with pytest.warns(ra.RegatlasWarning, match="only the weights' signs"):
        ra.write_network(edges, tmp_path / "liver.gmt")
    signs = edges.assign(weight=np.sign(edges["weight"]))
    assert_same_scores(
        ra.score(cells, network=tmp_path / "liver.gmt"), ra.score(cells, network=signs)
    )


def test_other_column_names_and_repeated_edges(cells):
    edges = random_network(cells.var_names)
    messy = pd.concat([edges, edges.assign(target=edges["target"].str.lower())])
    messy.columns = ["TF", "Target", "mor"]
    assert_same_scores(ra.score(cells, network=messy), ra.score(cells, network=edges))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda edges: pd.concat([edges, edges.assign(weight=9)]), "different weights"),
        (lambda edges: edges.assign(weight=None), "no finite weight"),
        (lambda edges: edges.assign(weight="up"), "up"),
        (lambda edges: edges.assign(target=None), "no target"),
        (lambda edges: edges.rename(columns={"source": "from"}), "columns source, target"),
    ],
)
def test_a_faulty_network(cells, spoil, message):
    with pytest.raises(ra.InputError, match=message):
        ra.score(cells, network=spoil(random_network(cells.var_names)))


def test_the_r_package_s_matrix_brings_its_universe(reference_data, pancreas, capsys):
    scores = ra.score(pancreas, network=reference_data / "published/netLiver.rda")
    assert "HNF4A" in scores
    assert "of the network's 18,1" in capsys.readouterr().err


def test_a_source_with_a_slash_survives_h5ad(cells, tmp_path):
    edges = random_network(cells.var_names).replace("set 0", "T/NK")
    assert "T/NK" in ra.score(cells, network=edges)
    cells.obs["half"] = ["a", "b"] * 20
    cells.write_h5ad(tmp_path / "cells.h5ad")
    again = ra.read(tmp_path / "cells.h5ad")
    table = ra.compare(again, "half", reference="a", independent_cells=True)
    assert "T/NK" in set(table["tf"]) & set(ra.specificity(again, "half")["tf"])


@pytest.mark.parametrize(
    "columns",
    [
        {"weight": [2, 3], "mor": [1, -1]},
        {"weight": [2, -3], "sign": [1, -1]},
        {"weight": [2, 3], "Mode": ["Activation", "Repression"]},
        {"weight": [2, -3], "effect": ["strong", "up"]},
    ],
)
def test_a_sign_beside_the_weight(columns):
    edges = pd.DataFrame({"source": "A", "target": ["ACTB", "TP53"], **columns})
    assert list(user_network(edges, ra.open_atlas().gene_index).edge_weight) == [2, -3]
    with pytest.raises(ra.InputError, match="disagree for 1 edge"):
        user_network(edges.assign(weight=[-2, -3], mor=[1, -1]), ra.open_atlas().gene_index)


def test_pyscenic_s_motifs_of_one_tf_make_one_regulon(saved):
    path = saved(
        ",,Enrichment,Enrichment\n,,Context,TargetGenes\nTF,MotifID,,\n"
        """ERG,m1,"frozenset({'activating', 'top50'})","[('ENG', 1.5), ('FLT1', 0.9)]"\n"""
        """ERG,m2,"frozenset({'activating'})","[('ENG', np.float64(1.5)), ('CD93', 1.0)]"\n"""
        """ERG,m3,"frozenset({'repressing'})","[('ALB', 2.0)]"\n"""
    )
    network = user_network(path, ra.open_atlas().gene_index)
    found = dict(zip(network.genes.names[network.edge_target], network.edge_weight, strict=True))
    assert found == {"ENG": 1, "FLT1": 1, "CD93": 1, "ALB": -1}


def test_a_row_without_a_target_is_named_by_its_line(saved):
    path = saved("source,target,weight\nSOX2,ACTB,1\nTotal,,1\n")
    with pytest.raises(ra.InputError, match=r"no target \(line 3\)"):
        user_network(path, ra.open_atlas().gene_index)
