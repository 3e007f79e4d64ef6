"""The embedded atlas's cell types, in Python, on the command line and in SQL."""

import io

import duckdb
import pandas as pd
import pytest

import regatlas as ra


@pytest.fixture(scope="module")
def atlas():
    return ra.open_atlas()


def test_the_hierarchy_lists_each_type_after_its_parent(atlas):
    table = atlas.cell_type_hierarchy().set_index("cell_type")
    assert (table["profiles"] > 0).sum() > 200
    place = pd.Series(range(len(table)), table.index)
    parents = table["parent"].dropna()
    assert (place[parents].to_numpy() < place[parents.index].to_numpy()).all()
    about = table.loc["T regulatory cells", ["parent", "major", "ontology_id"]]
    assert about.tolist() == ["CD4 T cells", "T cells", "CL:0000815"]
    assert table["ontology_id"].dropna().is_unique


def test_a_tissue_has_its_own_types_and_the_widespread_ones(atlas):
    islets, blood = (set(atlas.cell_type_hierarchy(it)["cell_type"]) for it in ("islets", "PBMC"))
    assert {"Beta cells", "Fibroblasts", "T cells"} <= islets and "Hepatocytes" not in islets
    assert "T cells" in blood and "Fibroblasts" not in blood


def test_every_curated_type_has_a_place(atlas):
    for species in ("human", "mouse"):
        broadest = atlas.cell_types(species=species).query("parent.isna()")["cell_type"]
        assert [name for name in broadest if atlas.hierarchy.find(name) is None] == []


@pytest.mark.parametrize(
    ("name", "tf", "marker"),
    [("Beta cells", "PDX1", "INS"), ("treg", "FOXP3", "CTLA4"), ("AT2", "NKX2-1", "SFTPC")],
)
def test_textbook_tfs_and_markers_are_among_the_first_ten(atlas, name, tf, marker):
    assert tf in atlas.cell_type_tfs(name)["tf"].head(10).tolist()
    assert marker in atlas.cell_type_markers(name)["gene"].head(10).tolist()


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("beta cell", "Beta cells"),
        ("hepatocyte", "Hepatocytes"),
        ("B-cell", "B cells"),
        ("regulatory T cell", "T regulatory cells"),
        ("natural killer cell", "NK cells"),
        ("CD8+ T cells", "CD8 T cells"),
        ("CL:0000169", "Beta cells"),
    ],
)
def test_a_type_is_found_as_people_type_it(atlas, typed, name):
    assert set(atlas.cell_type_tfs(typed)["cell_type"]) == {name}


@pytest.mark.parametrize("typed", ["CD4- T cells", "naive cells", "cells"])
def test_a_name_that_fits_no_one_type_is_refused(atlas, typed):
    with pytest.raises(ra.InputError, match="no cell type"):
        atlas.cell_type_tfs(typed)


def test_a_type_without_profiles_has_its_defining_tfs_or_says_why_it_has_none(atlas):
    assert set(atlas.cell_type_tfs("Ionocytes", species="mouse")["tf"]) == {"Foxi1", "Ascl3"}
    with pytest.warns(ra.RegatlasWarning, match="no profile of Sebocytes"):
        assert atlas.cell_type_tfs("Sebocytes").empty


def test_a_neighbours_free_rna_is_no_marker(atlas):
    assert "ALB" not in atlas.cell_type_markers("Kupffer cells")["gene"].tolist()


def test_levels_tell_an_expressed_tf_from_an_absent_one(atlas):
    levels = atlas.tf_levels("B cells", species="mouse").set_index("tf")
    assert levels.at["Pax5", "level"] > 1 > 0.2 > levels.at["Hnf4a", "level"]
    assert (levels["lowest"] <= levels["level"]).all()


def test_the_command_and_sql_give_what_python_gives(atlas, cli):
    expected = atlas.cell_type_tfs("pDC")["tf"].tolist()
    assert pd.read_csv(io.StringIO(cli("cell-types", "pDC")[1]))["tf"].tolist() == expected
    query = "SELECT tf FROM cell_type_tfs WHERE cell_type LIKE 'Plasmacytoid%' ORDER BY rank"
    with duckdb.connect(atlas.path, read_only=True) as connection:
        assert connection.sql(query).df()["tf"].tolist() == expected
    markers = pd.read_csv(io.StringIO(cli("cell-types", "--tissue", "eye", "--show", "markers")[1]))
    assert "Rods" in set(markers["cell_type"]) and "Hepatocytes" not in set(markers["cell_type"])
    assert "Ionocytes,CFTR" in cli("cell-types", "ionocyte", "--show", "defining-genes")[1]


def test_misspelt_names_are_explained(atlas):
    with pytest.raises(ra.InputError, match="Did you mean 'Hepatocytes'"):
        atlas.tf_levels("hepatocites")
    with pytest.raises(ra.InputError, match="Did you mean 'liver'"):
        atlas.cell_type_hierarchy("livre")
