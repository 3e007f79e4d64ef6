"""Cell types from labelled profiles."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from regatlas.atlas.hierarchy import Hierarchy
from regatlas.io.gmt import read_gmt
from regatlas_builder.inference.methods.cell_types import TypeLevels, fill_gaps
from regatlas_builder.sources.type_tables import joined_hierarchy, read_hierarchy, read_labels

RECIPE = """
[sources.my_cells]
kind = "profiles"
label = "cell_type"
files = ["islets.h5ad"]

[sources.my_types]
kind = "cell_type_hierarchy"
files = ["types.csv"]

[sources.my_labels]
kind = "profile_labels"
files = ["labels.csv"]
"""


@pytest.fixture
def own_cells(pancreas):
    """The demo's cells as a user's, with a recipe that adds a type which has no profile."""
    cells = pancreas[pancreas.obs["cell_type"].isin(["epsilon", "delta", "gamma", "acinar"])].copy()
    cells.write_h5ad("islets.h5ad")
    Path("recipe.toml").write_text(RECIPE)
    Path("types.csv").write_text("cell_type,parent,level\nGhrelin cells,Islet cells,major\n")
    Path("labels.csv").write_text("source,label,cell_type\nislets,epsilon,Ghrelin cells\n")
    return cells


def test_a_users_annotated_cells_join_the_embedded_types(own_cells, builder):
    builder("recipe", "recipe.toml", "-o", "mine.duckdb")
    mine, embedded = ra.open_atlas("mine.duckdb"), ra.open_atlas()
    assert mine.cell_type_markers("Ghrelin cells")["gene"].iloc[0] == "GHRL"
    assert "ARX" in mine.cell_type_tfs("Ghrelin cells")["tf"].tolist()
    assert mine.collections().equals(embedded.collections())
    before, after = (it.tf_levels("T cells").set_index("tf")["level"] for it in (embedded, mine))
    assert (before - after).abs().max() < 0.11  # both are rounded to tenths
    named = ra.annotate(own_cells, "cell_type", db=mine).set_index("cluster")["cell_type"]
    assert named[["delta", "epsilon"]].tolist() == ["Delta cells", "Ghrelin cells"]


def test_a_type_that_a_user_gives_only_markers_is_named(pancreas, builder):
    genes = ["HBB", "MYH6", "UMOD", "SFTPC"]  # Together, these are of no known type.
    pd.DataFrame({"cell_type": "Odd cells", "gene": genes}).to_csv("odd.csv", index=False)
    Path("edges.csv").write_text("source,target,weight\nPDX1,INS,1\n")
    Path("recipe.toml").write_text(
        'collections.mine.network = "edges"\n'
        'sources.edges = { kind = "network", files = ["edges.csv"] }\n'
        'sources.odd = { kind = "markers", files = [{ name = "odd.csv", tissue = "pancreas" }] }\n'
    )
    builder("recipe", "recipe.toml", "-o", "mine.duckdb")
    cells = pancreas[pancreas.obs["cell_type"].isin(["delta", "acinar"])].copy()
    counts, is_delta = cells.X.toarray(), (cells.obs["cell_type"] == "delta").to_numpy()
    counts[np.ix_(is_delta, cells.var_names.isin(["SST", "HHEX", "RBP4"]))] = 0
    counts[np.ix_(is_delta, cells.var_names.isin(genes))] = 500
    cells.X = counts
    named = ra.annotate(cells, "cell_type", tissue="pancreas", db="mine.duckdb")
    assert named["cell_type"].tolist() == ["Acinar cells", "Odd cells"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("islets,epsilom,Epsilon cells", "Did you mean 'epsilon'"),
        ("islets,epsilon,Zeta particles", "Add a new one to the hierarchy"),
    ],
)
def test_a_label_that_fits_nothing_is_refused(own_cells, refusal, row, message):
    Path("labels.csv").write_text(f"source,label,cell_type\n{row}\n")
    assert message in refusal("recipe", "recipe.toml", "-o", "mine.duckdb")
    assert not Path("mine.duckdb").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,lineage\nb,a,lineage", "form a circle"),
        ("a,,major\nb,c,subtype", "given as the parent of b"),
        ("a,,major\nb,a,major", "Subtypes, and only they"),
        ("a,,major\na,,lineage", "Line 3 of types.csv repeats"),
        ("a,,minor", "Did you mean 'major'"),
        ("a,,major\nb,a,", "Fill in line 3"),
    ],
)
def test_a_faulty_hierarchy_is_explained(rows, message):
    Path("types.csv").write_text(f"cell_type,parent,level\n{rows}\n")
    with pytest.raises(ra.InputError, match=message):
        joined_hierarchy([read_hierarchy(Path("types.csv"))])


def test_every_set_of_defining_genes_names_a_type_and_known_genes():
    listed = read_gmt(Path(__file__).parents[2] / "data/sources/cell_types/defining_genes.gmt")
    stored = ra.open_atlas().defining_genes()
    assert sorted(map(tuple, stored.to_numpy())) == sorted(map(tuple, listed.to_numpy()))


def test_a_file_is_its_own_study_unless_one_is_named():
    Path("labels.csv").write_text("Source,label,Cell Type,STUDY\nx,1,a,\ny,1,a,Li 2020\n")
    assert read_labels(Path("labels.csv"))["study"].tolist() == ["x", "Li 2020"]


def test_a_gap_takes_the_value_of_like_profiles():
    of_types = np.random.default_rng(0).exponential(10, (2, 200))
    linear = of_types[[0, 0, 1, 1]] * [[1], [5], [1], [1]]
    gapped = linear.copy()
    gapped[1, :3] = np.nan
    np.testing.assert_allclose(fill_gaps(gapped), linear, rtol=0.05)


def test_studies_count_alike_and_a_marker_must_hold_in_most():
    names = pd.DataFrame({"cell_type": list("abc")})
    tree = Hierarchy(names.assign(parent=None, level="major", tissues="all", synonyms=""))
    about = pd.DataFrame({"cell_type": list("aaaabc"), "study": list("xxyzxx")})
    steady, fickle = [2, 4, 3, 3, 0, 0], [9, 9, 0, 0, 0, 0]
    levels = TypeLevels.of(pd.DataFrame({"steady": steady, "fickle": fickle}), about, tree)
    assert levels.mean.loc["a"].tolist() == [3, 3]
    assert levels.lowest.loc["a"].tolist() == [3, 0]
    assert levels.markers(np.ones(2, bool))["gene_id"].tolist() == ["steady"]
