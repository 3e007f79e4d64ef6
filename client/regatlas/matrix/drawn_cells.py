"""Copies scattered cells out of any matrix, in blocks that the scoring kernels read."""

from dataclasses import replace
from functools import partial

import numpy as np

from regatlas.matrix import Expression
from regatlas.matrix.checks import checked
from regatlas.matrix.jobs import jobs_of
from regatlas.matrix.matrices import Matrix, row_ranges
from regatlas.matrix.methods.blocks import Block, joined, regrouped, survey
from regatlas.matrix.methods.rows import RowPlan, normalised
from regatlas.matrix.methods.scale import Scale
from regatlas.numeric.arrays import IntArray

CELLS_PER_BLOCK = 1024  # Fixed, so that results do not depend on the threads.


class DrawnMatrix(Matrix):
    """Some cells of a matrix, held in blocks of a fixed size and read only as those."""

    def __init__(self, blocks: list[Block]) -> None:
        self.blocks, self.dtype = blocks, blocks[0].data.dtype
        self.shape = sum(block.n_rows for block in blocks), blocks[0].n_columns
        self.n_values = sum(len(block.data) for block in blocks)

    def rows(self, start: int, stop: int) -> Block:
        return self.blocks[start // CELLS_PER_BLOCK]

    def ranges(self) -> list[tuple[int, int]]:
        return row_ranges(self.shape[0], CELLS_PER_BLOCK)


def draw(expression: Expression, rows: IntArray, threads: int | None) -> Expression:
    """A copy of these rising rows of the data."""
    source = replace(expression, threads=threads)
    parts = source.gathered(partial(_checked, source.scale), iter, rows)
    matrix = DrawnMatrix(list(regrouped(parts, CELLS_PER_BLOCK)))
    return replace(source, matrix=matrix, cells=source.cells[rows])


def _checked(scale: Scale, _places: slice, block: Block) -> Block:
    return checked(block, 0, scale)[0]


def take(matrix: Matrix, rows: IntArray) -> Block:
    """A few rising rows, as they are stored."""
    jobs = jobs_of(matrix, rows)
    return joined([job.done(lambda _, own: own, matrix.rows(job.start, job.stop)) for job in jobs])


def by_plan(block: Block, plan: RowPlan) -> Block:
    """The normalised values of a block that has been checked."""
    return normalised(block, survey(block)[1].total, plan, np.float32)[0]
