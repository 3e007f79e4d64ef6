"""The work of the two passes of scoring on one block of cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regatlas.activity.methods.moments import GeneMoments, block_moments, combine
from regatlas.activity.methods.scores import Scorer
from regatlas.matrix import Expression
from regatlas.matrix.checks import checked
from regatlas.matrix.methods.blocks import Block, CellTotals, genes_present
from regatlas.matrix.methods.rows import RowPlan, plan_rows
from regatlas.matrix.methods.scale import Scale
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

Surveys = dict[int, CellTotals]
"""By their first rows, the blocks that the first pass found sound."""


class Census(NamedTuple):
    moments: GeneMoments  # of the cells that count
    n_genes: IntArray  # of every row


@dataclass(frozen=True)
class MomentsPass:
    plan: RowPlan
    scale: Scale
    surveys: Surveys | None  # to be filled
    counted: BoolArray | None  # the rows that set the moments, if not all do

    def __call__(self, rows: slice, block: Block) -> Census:
        sound, survey = checked(block, 0, self.scale)
        if self.surveys is not None and sound is block:
            self.surveys[rows.start] = survey
        counted = ~survey.empty(self.scale.offset)
        if self.counted is not None:
            counted &= self.counted[rows]
        moments = block_moments(sound, np.flatnonzero(counted), survey.total, self.plan)
        return Census(moments, genes_present(sound, survey, self.scale.offset))


def take_census(
    expression: Expression,
    counted: BoolArray | None = None,
    surveys: Surveys | None = None,
    rows: IntArray | None = None,
) -> Census:
    """The first pass, over these rising rows or all."""
    plan = plan_rows(expression.scale, expression.genes.first, len(expression.names))
    work = MomentsPass(plan, expression.scale, surveys, counted)
    (census,) = _joined(expression.gathered(work, _joined, rows, "Means of the genes"))
    return census


def _joined(parts: Iterable[Census]) -> list[Census]:
    moments, n_genes = None, []
    for part in parts:
        moments = part.moments if moments is None else combine(moments, part.moments)
        n_genes.append(part.n_genes)
    return [] if moments is None else [Census(moments, np.concatenate(n_genes))]


@dataclass(frozen=True)
class ScoresPass:
    scorer: Scorer
    scale: Scale
    surveys: Surveys | None
    out: FloatArray | None  # for all the rows, where the work is done in this process

    def __call__(self, rows: slice, block: Block) -> FloatArray:
        survey = (self.surveys or {}).get(rows.start)
        if survey is None:
            block, survey = checked(block, 0, self.scale)
        return self.scorer.score(block, survey, None if self.out is None else self.out[rows])
