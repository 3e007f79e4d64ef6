"""The tables of an atlas, declared once.

Keys are declared here but not created in the file, where their indexes would multiply its size:
``integrity`` checks them when an atlas is written. A format only adds tables and columns to the one
before it. Each addition says ``since`` which, and reads as empty in an earlier file.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    MetaData,
    String,
    Table,
)

FORMAT_VERSION = 2

metadata = MetaData()


def since(version: int) -> dict[str, int]:
    """The ``info`` of a table or column that files before this format lack."""
    return {"since": version}


def is_in_format(item: Table | Column[Any], version: int) -> bool:
    return item.info.get("since", 1) <= version


def key(name: str, kind: Any, refers_to: str | None = None) -> Column[Any]:
    references = [ForeignKey(refers_to)] if refers_to else []
    return Column(name, kind, *references, primary_key=True, autoincrement=False)


def required(name: str, kind: Any, refers_to: str | None = None) -> Column[Any]:
    references = [ForeignKey(refers_to)] if refers_to else []
    return Column(name, kind, *references, nullable=False)


def _collection_key() -> Column[Any]:
    return key("collection", String, "collections.collection")


def gene_key(name: str = "gene_id") -> Column[Any]:
    return key(name, Integer, "genes.gene_id")


about = Table(
    "about",
    metadata,
    key("format_version", Integer),
    required("built_by", String),
    required("content_hash", String),
)

sources = Table(
    "sources",
    metadata,
    key("source", String),
    Column("version", String),
    Column("address", String),
    Column("checksum", String),
    Column("terms", String),
    Column("citation", String),
    Column("settings", String, info=since(2)),  # JSON: how the recipe said to read it
)

genes = Table(
    "genes",
    metadata,
    key("gene_id", Integer),
    required("species", String),
    # A name that no gene table knows is kept as a gene of its own, with biotype 'unresolved'.
    required("symbol", String),
    Column("entrez", BigInteger),
    Column("ensembl", String),
    Column("biotype", String),
)

gene_aliases = Table(
    "gene_aliases",
    metadata,
    gene_key(),
    key("alias", String),
    required("kind", String),  # 'previous' (once the approved symbol or id) or 'alias'
)

orthologs = Table(
    "orthologs",
    metadata,
    gene_key("human_gene_id"),
    gene_key("mouse_gene_id"),
    required("support", Integer),  # how many databases assert the pair
    required("one_to_one", Boolean),  # each gene is the other's best partner
)

tf_lists = Table("tf_lists", metadata, key("source", String, "sources.source"), gene_key())

collections = Table(
    "collections",
    metadata,
    key("collection", String),
    required("position", Integer),  # the first is the default
    required("species", String),
    required("kind", String),  # 'inferred', 'joined' or 'imported'
    Column("description", String),
    required("parameters", String),  # JSON
    # The content hash of an earlier atlas that had the very same collection.
    Column("unchanged_since", String, info=since(2)),
    Column("retired", Boolean, info=since(2)),  # kept for earlier results, and in no view
)

collection_sources = Table(
    "collection_sources", metadata, _collection_key(), key("source", String, "sources.source")
)

# The genes that scores are computed over. A collection with none is scored over the data's genes.
universe = Table("universe", metadata, _collection_key(), gene_key())

edges = Table(
    "edges",
    metadata,
    _collection_key(),
    gene_key("tf_id"),
    gene_key("target_id"),
    required("weight", Double),
    Column("correlation", Double),
    Column("partial_correlation", Double),
    Column("stability", Double),  # share of resampled builds that have the edge with this sign
    Column("compendia", Integer, info=since(2)),  # how many show its correlation on their own
    Column("support", String, info=since(2)),  # the sources of evidence that list it, with "; "
)

regulon_grades = Table(
    "regulon_grades",
    metadata,
    _collection_key(),
    gene_key("tf_id"),
    required("grade", String),  # 'A' (best) to 'D'
    Column("agreement", Double),  # between the regulons that independent compendia give
    Column("literature_z", Double),  # how closely the TF's published targets follow it
    info=since(2),
)

tissues = Table(
    "tissues",
    metadata,
    _collection_key(),
    key("tissue", String),
    Column("samples", Integer),
    required("offered", Boolean),
    Column("validated", Boolean),  # null if it could not be tested
    Column("validation_rank", Integer),
    Column("validation_tissues", Integer),
    Column("validation_best", String),
    Column("note", String),
)

tissue_tfs = Table(
    "tissue_tfs",
    metadata,
    key("collection", String),
    key("tissue", String),
    gene_key("tf_id"),
    Column("log2_fold_change", Double),
    Column("statistic", Double),
    Column("pvalue", Double),
    Column("padj", Double),
    Column("raised_in", String, info=since(2)),  # the tissue itself, or one of its cell types
    ForeignKeyConstraint(["collection", "tissue"], ["tissues.collection", "tissues.tissue"]),
)

cell_types = Table(
    "cell_types",
    metadata,
    key("cell_type_id", Integer),
    required("species", String),
    required("tissue", String),
    required("cell_type", String),
    Column("parent", String),  # the broader type that this is a subtype of
)

markers = Table(
    "markers",
    metadata,
    key("cell_type_id", Integer, "cell_types.cell_type_id"),
    gene_key(),
    key("source", String, "sources.source"),
    required("canonical", Boolean),
    Column("sensitivity", Double),
    Column("specificity", Double),
)

training_genes = Table(
    "training_genes",
    metadata,
    key("cell_type_id", Integer, "cell_types.cell_type_id"),
    gene_key(),
    required("rank", Integer),
)

gene_sets = Table(
    "gene_sets",
    metadata,
    key("gene_set_id", Integer),
    required("library", String),
    required("gene_set", String),
    required("species", String),
    required("source", String, "sources.source"),
)

gene_set_members = Table(
    "gene_set_members", metadata, key("gene_set_id", Integer, "gene_sets.gene_set_id"), gene_key()
)
