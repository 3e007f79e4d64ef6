"""What a run was asked to do, checked before any long work."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from anndata import AnnData

from regatlas.arguments import as_list
from regatlas.cell_types.annotate import SUBTYPE
from regatlas.comparison.layout import lay_out
from regatlas.comparison.question import Question
from regatlas.errors import InputError, unknown
from regatlas.results.cell_labels import column, labels
from regatlas.results.cell_types import ANNOTATE
from regatlas.results.clustering import CLUSTER

MOST_CLUSTERS = 200  # More labels than this are seldom clusters, and cannot be plotted.


def question_of(by: str | None, sample: str | None, given: dict[str, Any]) -> Question | None:
    """The comparison that these options of ``run`` ask for, if any."""
    if by is not None:
        return Question(by, sample=sample, **given)
    if given:
        raise InputError(
            f"The option {next(iter(given))} belongs to a comparison. Name the column of "
            "conditions with --by (by= in Python)."
        )
    return None


def check_columns(
    cells: AnnData,
    clusters: str | None,
    embedding: str | None,
    batch: list[str],
    question: Question | None,
) -> None:
    """A comparison may name the columns that the run has yet to make."""
    to_come = [ANNOTATE.column_to_write(cells), SUBTYPE]
    for name in batch:
        column(cells, name)
    if clusters is None:
        to_come.append(CLUSTER.column_to_write(cells))
        if embedding is not None and embedding not in cells.obsm:
            raise unknown("embedding in obsm named", embedding, cells.obsm)
    elif embedding is not None or batch:
        what = "A batch" if batch else "An embedding"
        raise InputError(f"{what} is for clustering. Give either that or your own clusters.")
    elif not 0 < (count := len(labels(cells, clusters).cat.categories)) <= MOST_CLUSTERS:
        raise InputError(
            f"The column {clusters!r} has {count:,} labels, and a run takes 1 to {MOST_CLUSTERS} "
            "clusters. Name another column, or none to have the cells clustered."
        )
    if question is not None:
        check_question(cells, question, to_come)


def check_question(cells: AnnData, question: Question, to_come: Collection[str] = ()) -> None:
    """Refuse a column or a level that the cells do not have."""
    optional = (*as_list(question.sample), *as_list(question.cell_types))
    for name in (question.by, *question.within, *question.covariates, *optional):
        if name not in to_come:
            column(cells, name)
    if not {question.by, question.sample, *question.covariates} & {*to_come}:
        within = [name for name in question.within if name not in to_come]
        lay_out(cells, replace(question, within=within), np.ones(cells.n_obs, bool))
