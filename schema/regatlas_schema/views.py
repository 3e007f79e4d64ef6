"""Views that show the tables with gene symbols in place of ids, for people who write SQL."""

from typing import Any

from sqlalchemy import FromClause, Select, Table, func, select
from sqlalchemy.sql.elements import ColumnElement

from regatlas_schema import cell_types
from regatlas_schema import tables as t

_tf = t.genes.alias("tf")
_target = t.genes.alias("target")
_human = t.genes.alias("human")
_mouse = t.genes.alias("mouse")
_gene = t.genes.c.symbol.label("gene")
_cell_type = (t.cell_types.c.species, t.cell_types.c.tissue, t.cell_types.c.cell_type)


def of_same_regulon(table: Table, other: FromClause = t.edges) -> ColumnElement[bool]:
    """The condition on which a table with a row for each TF joins the edges, or another such."""
    return (table.c.collection == other.c.collection) & (table.c.tf_id == other.c.tf_id)


_edges = (
    t.edges.join(_tf, _tf.c.gene_id == t.edges.c.tf_id)
    .join(_target, _target.c.gene_id == t.edges.c.target_id)
    .outerjoin(t.regulon_grades, of_same_regulon(t.regulon_grades))
)
_edge_columns = (
    _tf.c.symbol.label("source"),
    _target.c.symbol.label("target"),
    *t.edges.c["weight", "correlation", "partial_correlation", "stability", "compendia", "support"],
    t.regulon_grades.c.grade,
)
_sizes = (
    select(
        *t.edges.c["collection", "tf_id"],
        func.count().label("targets"),
        func.count(t.edges.c.support).label("supported"),
        func.median(t.edges.c.compendia).label("compendia"),
    )
    .group_by(*t.edges.c["collection", "tf_id"])
    .subquery("sizes")
)
_has_sizes = of_same_regulon(t.regulon_grades, _sizes)

VIEWS: dict[str, Select[Any]] = {
    "network": select(t.edges.c.collection, *_edge_columns).select_from(_edges),
    "regulons": select(t.edges.c.collection, t.tissue_tfs.c.tissue, *_edge_columns).select_from(
        _edges.join(t.tissue_tfs, of_same_regulon(t.tissue_tfs))
    ),
    "grades": select(
        t.regulon_grades.c.collection,
        t.genes.c.symbol.label("tf"),
        *t.regulon_grades.c["grade", "agreement", "literature_z"],
        *_sizes.c["targets", "supported", "compendia"],
    ).select_from(t.regulon_grades.join(t.genes).join(_sizes, _has_sizes)),
    "tissue_regulators": select(
        *t.tissue_tfs.c["collection", "tissue"],
        t.genes.c.symbol.label("tf"),
        *t.tissue_tfs.c["log2_fold_change", "statistic", "pvalue", "padj", "raised_in"],
    ).join_from(t.tissue_tfs, t.genes),
    "universe_genes": select(
        t.universe.c.collection, _gene, *t.genes.c["entrez", "ensembl"]
    ).join_from(t.universe, t.genes),
    "cell_markers": select(
        *_cell_type, _gene, *t.markers.c["source", "canonical", "sensitivity", "specificity"]
    ).select_from(t.markers.join(t.cell_types).join(t.genes)),
    "training_sets": select(*_cell_type, _gene, t.training_genes.c.rank).select_from(
        t.training_genes.join(t.cell_types).join(t.genes)
    ),
    "gene_set_genes": select(*t.gene_sets.c["species", "library", "gene_set"], _gene).select_from(
        t.gene_set_members.join(t.gene_sets).join(t.genes)
    ),
    "ortholog_pairs": select(
        _human.c.symbol.label("human"),
        _mouse.c.symbol.label("mouse"),
        *t.orthologs.c["support", "one_to_one"],
    ).select_from(
        t.orthologs.join(_human, _human.c.gene_id == t.orthologs.c.human_gene_id).join(
            _mouse, _mouse.c.gene_id == t.orthologs.c.mouse_gene_id
        )
    ),
    **cell_types.VIEWS,
}

# Those that an atlas of any format has.
FIRST_VIEWS = (
    "network",
    "regulons",
    "tissue_regulators",
    "universe_genes",
    "cell_markers",
    "training_sets",
    "gene_set_genes",
    "ortholog_pairs",
)


def stored_views() -> dict[str, Select[Any]]:
    """Without retired collections, which a query by tissue would mix with their successors."""
    retired = select(t.collections.c.collection).where(t.collections.c.retired)
    return {
        name: view.where(view.selected_columns["collection"].not_in(retired))
        if "collection" in view.selected_columns
        else view
        for name, view in VIEWS.items()
    }
