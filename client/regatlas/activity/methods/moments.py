"""The first pass: each gene's mean and spread across cells."""

from typing import NamedTuple

import numpy as np

from regatlas.matrix.methods.blocks import Block
from regatlas.matrix.methods.rows import (
    Conversion,
    RowBuffer,
    RowPlan,
    SummedOrCentredGenes,
    converted,
    row_buffer,
    summed_and_centred,
)
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import kernel


class GeneMoments(NamedTuple):
    n_cells: int
    mean: FloatArray
    squares: FloatArray  # sum of squared deviations from the mean

    @property
    def sd(self) -> FloatArray:
        """With n - 1; exactly 0 for a gene that is constant to rounding."""
        sd = np.sqrt(self.squares / max(self.n_cells - 1, 1))
        return np.where(sd > 1e-13 * np.abs(self.mean), sd, 0.0)

    @property
    def cancelling(self) -> BoolArray:
        """Genes whose mean so dwarfs their spread that x² − mean² would lose its digits."""
        return self.squares < 1e-4 * self.n_cells * self.mean**2

    def take(self, genes: IntArray) -> "GeneMoments":
        return GeneMoments(self.n_cells, self.mean[genes], self.squares[genes])


def combine(first: GeneMoments, second: GeneMoments) -> GeneMoments:
    """The moments of two sets of cells together (Chan, Golub and LeVeque's update)."""
    n_cells = first.n_cells + second.n_cells
    step, share = second.mean - first.mean, second.n_cells / max(n_cells, 1)
    squares = first.squares + second.squares + step * step * (first.n_cells * share)
    return GeneMoments(n_cells, first.mean + step * share, squares)


def block_moments(block: Block, rows: IntArray, totals: FloatArray, plan: RowPlan) -> GeneMoments:
    """Of these rows; taken again about the mean where plain sums cancel."""
    moments = _about_centre(block, rows, totals, plan)
    if (cancelling := moments.cancelling).any():
        centred = plan.centred(np.where(cancelling, moments.mean, 0.0))
        return _about_centre(block, rows, totals, centred)
    return moments


def _about_centre(block: Block, rows: IntArray, totals: FloatArray, plan: RowPlan) -> GeneMoments:
    special = plan.special
    of_columns, of_special = np.zeros((block.n_columns, 2)), np.zeros((len(special.slots), 2))
    how = plan.conversion, special, row_buffer(block, special), 2 * special.parts
    _add_block(block, rows, totals, *how, of_columns.reshape(-1), of_special)
    total, squares, centre = np.zeros((3, plan.n_slots + 1))  # Dropped columns land in the last.
    total[plan.slots], squares[plan.slots] = of_columns.T
    total[special.slots], squares[special.slots] = of_special.T
    centre[special.slots] = special.centres
    mean = total / max(len(rows), 1)
    return GeneMoments(len(rows), (centre + mean)[:-1], np.maximum(squares - total * mean, 0)[:-1])


@kernel()
def _add_block(
    block: Block,
    rows: IntArray,
    totals: FloatArray,
    how: Conversion,
    special: SummedOrCentredGenes,
    buffer: RowBuffer,
    places: IntArray,
    sums: FloatArray,
    special_sums: FloatArray,
) -> None:
    values = buffer.of_special
    for row in rows:
        start, stop = block.starts[row], block.starts[row + 1]
        data, columns = block.data[start:stop], block.columns[start:stop]
        if how.is_needed:
            _add(converted(data, totals[row], how, buffer), columns, sums)
        else:
            _add(data, columns, sums)
        summed_and_centred(sums, places, how, special, values)  # A part's sum is this row's value.
        for gene, value in enumerate(values):
            special_sums[gene, 0] += value
            special_sums[gene, 1] += value * value


@kernel()
def _add(values: FloatArray, columns: IntArray, sums: FloatArray) -> None:
    for k in range(len(values)):
        place, value = np.uint64(2) * columns[k], np.float64(values[k])
        sums[place] += value
        sums[place + np.uint64(1)] += value * value
