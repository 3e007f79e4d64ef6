"""The tables and views of the cell types that are inferred from profiles.

Their genes are human. A *level* is ln(1 + 100,000 × a gene's share of the protein-coding genes).
"""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    Select,
    String,
    Table,
    select,
)

from regatlas_schema import tables as t
from regatlas_schema.tables import gene_key, key, required

STEPS_PER_LEVEL = 20  # A profile keeps each level in one byte, as a number of these steps.
LIST_SEPARATOR = ";"
TRAINING_SET_SIZE = 10
DEFINING_GENES = "defining_genes"  # The library of gene sets that has a set for each type.


def _table(name: str, *columns: Column[Any]) -> Table:
    return Table(name, t.metadata, *columns, info=t.since(2))


def _type_key() -> Column[Any]:
    return key("cell_type", String, "type_hierarchy.cell_type")


def _ranked_genes(name: str) -> Table:
    return _table(
        name,
        _type_key(),
        gene_key(),
        required("rank", Integer),
        required("level", Double),
        required("specificity", Double),  # by how much other types' level is lower
    )


hierarchy = _table(
    "type_hierarchy",
    key("cell_type", String),
    required("position", Integer),  # in which each type precedes its subtypes
    Column("parent", String),
    required("level", String),  # 'lineage', 'major' or 'subtype'
    Column("ontology_id", String),
    required("tissues", String),  # a list; 'all' is every tissue but blood
    required("synonyms", String),  # a list
)

profiles = _table(
    "type_profiles",
    key("profile_id", Integer),
    required("cell_type", String, "type_hierarchy.cell_type"),
    required("source", String),
    required("study", String),
    required("file", String),
    required("label", String),  # as published
    required("species", String),
    Column("tissue", String),
    required("levels", LargeBinary),  # a byte for each position of type_genes
)

genes = _table(
    "type_genes",
    gene_key(),
    Column("position", Integer),  # null if the profiles do not keep the gene
    required("for_naming", Boolean),
    required("usual_level", Double),  # the median of the profiles
)

tf_levels = _table(
    "type_tf_levels",
    _type_key(),
    gene_key(),
    required("level", Double),  # the mean of the studies
    required("lowest", Double),  # of any study
)

tfs = _ranked_genes("type_tfs")
markers = _ranked_genes("type_markers")

TABLES = (hierarchy, profiles, genes, tf_levels, tfs, markers)


def _with_symbols(table: Table, symbol: str) -> Select[Any]:
    values = (column for column in table.columns if not column.primary_key)
    named = t.genes.c.symbol.label(symbol)
    return select(table.c.cell_type, named, *values).join_from(table, t.genes)


VIEWS = {
    "cell_type_tfs": _with_symbols(tfs, "tf"),
    "cell_type_markers": _with_symbols(markers, "gene"),
    "tf_levels": _with_symbols(tf_levels, "tf"),
}
