"""A run's comparison of conditions."""

from typing import Any

from anndata import AnnData

from regatlas.atlas import Atlas
from regatlas.cell_types.methods.naming import UNKNOWN
from regatlas.comparison.compare import compare
from regatlas.comparison.genes import compare_genes
from regatlas.comparison.question import USUAL_TYPES, Question
from regatlas.pipeline.correction import is_measurement, names_kinds_of_cell
from regatlas.pipeline.steps import Steps
from regatlas.results.cell_types import ANNOTATE
from regatlas.results.clustering import CLUSTER
from regatlas.results.comparison import COMPARE


def compare_conditions(
    cells: AnnData,
    clusters: str,
    question: Question,
    asked: dict[str, Any],
    steps: Steps,
    shared: dict[str, Any],
) -> None:
    """TFs and, given samples, genes. Both are compared in like cells."""
    by, sample = question.by, question.sample
    if _types_are_lacking(cells) and _can_stand_for_types(cells, clusters, question, shared["db"]):
        asked = asked | {"cell_types": clusters}
    with steps.if_it_applies("compare"):
        compare(cells, by, sample=sample, threads=shared["threads"], **asked)
    if sample is None:
        return
    options = {name: asked[name] for name in asked.keys() - {"cell_types", "pool"}}
    compared = COMPARE.find(cells)
    if compared is not None and "mix" not in compared.tables:  # All types were pooled.
        options.setdefault("within", [])
    options.setdefault("within", asked.get("cell_types"))
    with steps.if_it_applies("compare_genes"):
        compare_genes(cells, by, sample=sample, **options, **shared)


def _can_stand_for_types(cells: AnnData, clusters: str, question: Question, atlas: Atlas) -> bool:
    """Clusters that were not corrected for ``by`` may follow it, and would hide its effect."""
    if question.pool or question.cell_types or clusters in (question.by, *question.within):
        return False
    if is_measurement(cells, question) or names_kinds_of_cell(cells, question, atlas):
        return False
    made = CLUSTER.parameters(cells)
    return made.get("column") != clusters or bool(made["correct"] and question.by in made["batch"])


def _types_are_lacking(cells: AnnData) -> bool:
    """Whether the usual column of types is missing, or has several clusters under ``unknown``."""
    named = ANNOTATE.find(cells)
    if named is None or named.parameters["column"] != USUAL_TYPES:
        return USUAL_TYPES not in cells.obs
    return bool((named["clusters"]["cell_type"] == UNKNOWN).sum() > 1)
