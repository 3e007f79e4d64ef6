"""What a run's clusters are corrected for."""

import re
from typing import NamedTuple

from anndata import AnnData

from regatlas.arguments import as_list
from regatlas.atlas import Atlas
from regatlas.comparison.question import Question
from regatlas.notes import note
from regatlas.results.cell_labels import column, labels

MOST_CONDITIONS = 20  # A column with more levels is a measurement, such as an age.
_NAMES_KINDS = re.compile(r"cell.?type|cluster|leiden|louvain|population|stage", re.IGNORECASE)


class PlannedCorrection(NamedTuple):
    """As ``ra.cluster`` takes them."""

    batch: list[str]
    correct: bool | None


def plan_correction(
    cells: AnnData, asked: PlannedCorrection, question: Question | None, atlas: Atlas
) -> PlannedCorrection:
    """A condition is corrected for like a batch, so that a type is one cluster in all conditions.

    Cell types and stages are what the clusters should show. They are not corrected for, and by
    default neither are samples that each hold only one of them.
    """
    if question is None or question.by not in cells.obs or question.by in asked.batch:
        return asked
    by = question.by
    if is_measurement(cells, question):
        return asked
    with_levels = asked._replace(batch=[*asked.batch, by])
    if not names_kinds_of_cell(cells, question, atlas):
        return with_levels
    levels = labels(cells, by)
    for name in (*as_list(question.sample), *asked.batch):
        is_nested = levels.groupby(labels(cells, name), observed=True).nunique().max() == 1
        if is_nested and asked.correct is None:
            note(
                f"Clusters are not corrected: {by!r} seems to hold cell types or stages, and "
                f"correcting for {name!r} would remove them. To correct anyway, give --correct "
                "(correct=True in Python)."
            )
            return with_levels._replace(correct=False)
    return asked


def is_measurement(cells: AnnData, question: Question) -> bool:
    """Whether ``by`` is a number, such as a time or a dose, and not a few conditions."""
    return question.trend or column(cells, question.by).nunique() > MOST_CONDITIONS


def names_kinds_of_cell(cells: AnnData, question: Question, atlas: Atlas) -> bool:
    """Whether ``by`` holds cell types or stages: by an order, its name, or its levels' names."""
    if question.order or _NAMES_KINDS.search(question.by):
        return True
    levels = column(cells, question.by).dropna().unique()
    known = sum(atlas.hierarchy.find(str(level)) is not None for level in levels)
    return known > len(levels) / 2
