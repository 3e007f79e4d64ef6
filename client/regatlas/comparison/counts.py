"""The counts of any matrix, and their sums over groups of cells, read a block at a time."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np
from scipy import sparse

from regatlas.comparison.methods.counts import completed, gene_factors, lowest_of_unseen, recovered
from regatlas.matrix import Expression
from regatlas.matrix.drawn_cells import by_plan, take
from regatlas.matrix.methods.blocks import Block, survey
from regatlas.matrix.methods.rows import RowPlan, plan_rows
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel

Reader = Callable[[Block], Block]
_CELLS_LOOKED_AT = 300  # enough to see most genes at a count of 1
_LARGEST_SHARES = 101  # Shares of 1 or 100 are normalised like counts, but hold no depths.


def as_given(block: Block) -> Block:
    return block


def count_reader(expression: Expression) -> Reader | None:
    """What gives a block's counts, if the values are counts or normalised counts."""
    matrix, scale = expression.matrix, expression.scale
    n_cells, n_columns = matrix.shape
    some = take(matrix, np.unique(np.linspace(0, n_cells - 1, _CELLS_LOOKED_AT).astype(int)))
    is_plain = scale.kind == "counts" and not scale.offset
    if is_plain and (scale.whole or np.median(survey(some)[1].total) > _LARGEST_SHARES):
        return as_given
    plan = plan_rows(scale, np.arange(n_columns), n_columns, to_linear=True)
    factors = gene_factors(by_plan(some, plan))
    if factors is None:
        return None
    if np.isnan(factors).any():
        lowest = expression.gathered(partial(_lowest, plan, factors), _least)
        factors = completed(factors, reduce(np.fmin, lowest))
    return partial(_recovered, plan, factors)


def summed(expression: Expression, weights: sparse.csr_matrix, read: Reader) -> FloatArray:
    """``weights @`` the matrix as ``read`` gives it. ``weights`` is groups × cells."""
    gather = partial(_weighted, weights.T.tocsr().astype(float), expression.matrix.shape[1])
    return reduce(np.add, expression.gathered(partial(_read, read), gather))


def _recovered(plan: RowPlan, factors: FloatArray, block: Block) -> Block:
    return recovered(by_plan(block, plan), factors)


def _lowest(plan: RowPlan, factors: FloatArray, _: slice, block: Block) -> FloatArray:
    return lowest_of_unseen(by_plan(block, plan), factors)


def _least(parts: Iterator[FloatArray]) -> Iterator[FloatArray]:
    yield reduce(np.fmin, parts)


def _read(read: Reader, rows: slice, block: Block) -> tuple[slice, Block]:
    return rows, read(block)


def _weighted(
    of_cells: sparse.csr_matrix, n_genes: int, blocks: Iterator[tuple[slice, Block]]
) -> Iterator[FloatArray]:
    sums = np.zeros((of_cells.shape[1], n_genes))
    for rows, block in blocks:
        starts = of_cells.indptr[rows.start : rows.stop + 1]
        _add_rows(block, starts, of_cells.indices, of_cells.data, sums)
    yield sums


@kernel()
def _add_rows(
    block: Block, starts: IntArray, groups: IntArray, weights: FloatArray, sums: FloatArray
) -> None:
    for row in range(len(starts) - 1):
        first, last = block.starts[row], block.starts[row + 1]
        values, columns = block.data[first:last], block.columns[first:last]
        for entry in range(starts[row], starts[row + 1]):
            own, weight = sums[groups[entry]], weights[entry]
            for k in range(len(values)):
                own[columns[k]] += weight * values[k]
