"""The second pass: each cell's activity of each regulon.

Activity is the t-statistic of the slope of a cell's z-scores z on a regulon's weights w, over all
G genes of the universe:

    t = r sqrt((G - 2) / (1 - r^2)),  r = corr(z, w).

With a = 1/sd and m = mean a, z = a x - m, so only a sparse cell's non-zeros x need visiting:

    z.w = x.(a w) - m.w,   sum z = sum(a x) - sum m,   sum z^2 = sum(a x (a x - 2 m)) + m.m.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regatlas.activity.methods.tiles import TILE, new_tile, weighted_rows
from regatlas.matrix.methods.blocks import Block, CellTotals
from regatlas.matrix.methods.rows import (
    Conversion,
    RowBuffer,
    SummedOrCentredGenes,
    converted,
    plan_rows,
    row_buffer,
    summed_and_centred,
)
from regatlas.matrix.methods.scale import Scale
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel


class Regulons(NamedTuple):
    """Weights times a, as CSR arrays over the rows of a tile."""

    starts: IntArray
    tile_rows: NDArray[np.uint32]
    weights: FloatArray
    centre_dot: FloatArray  # m.w
    weight_sum: FloatArray
    weight_squares: FloatArray  # about the weights' mean


class GeneTerms(NamedTuple):
    """Per column of the data, and then per special gene. What does not count has a = 0."""

    a_and_m: FloatArray  # in pairs
    tile_rows: NDArray[np.uint32]  # where a value is kept, if it is a target's or a part's
    n_genes: int
    m_sum: float
    m_squares: float


class _Workspace(NamedTuple):
    buffer: RowBuffer
    tile: FloatArray
    flat_tile: FloatArray
    part_places: IntArray  # in the flat tile, for its first cell
    special_columns: NDArray[np.uint32]  # among the gene terms
    z_sum: FloatArray
    z_squares: FloatArray
    dots: FloatArray  # regulons × the tile's cells


class Scorer(NamedTuple):
    """All that scoring a block needs; small enough to send to another machine."""

    conversion: Conversion
    special: SummedOrCentredGenes
    genes: GeneTerms
    regulons: Regulons

    def score(self, block: Block, survey: CellTotals, out: FloatArray | None = None) -> FloatArray:
        """Cells × regulons. NaN for an empty cell, and wherever r does not exist."""
        scores = np.empty((block.n_rows, len(self.regulons.weight_sum))) if out is None else out
        tile = new_tile(int(self.genes.tile_rows.max()) + 1)
        space = _Workspace(
            row_buffer(block, self.special),
            tile,
            tile.reshape(-1),
            self.genes.tile_rows[self.special.parts].astype(np.int64) * TILE,
            np.arange(block.n_columns, len(self.genes.tile_rows), dtype=np.uint32),
            np.empty(TILE),
            np.empty(TILE),
            np.empty((scores.shape[1], TILE)),
        )
        space.special_columns.flags.writeable = False  # as a block's are, to share compiled code
        _score_block(block, survey.total, *self, space, scores)
        scores[survey.empty(self.conversion.offset)] = np.nan
        return scores


def scorer(
    weights: sparse.csr_matrix, mean: FloatArray, sd: FloatArray, gene: IntArray, scale: Scale
) -> Scorer:
    """Prepare to score regulons × genes ``weights`` on genes standardised by ``mean`` and ``sd``.

    ``gene`` gives the gene of each of the data's columns, or -1 for one outside the universe.
    """
    n_genes = weights.shape[1]
    a = np.divide(1.0, sd, out=np.zeros(n_genes), where=sd > 0)
    centre = np.where(np.abs(mean) * a > 100, mean, 0.0)
    m = (mean - centre) * a
    plan = plan_rows(scale, gene, n_genes).centred(centre)

    # Row 0 of a tile takes the values that are not needed again.
    is_target = np.bincount(weights.indices, minlength=n_genes) > 0
    tile_row = np.cumsum(is_target) * is_target
    counted = np.append(plan.plain_slots, plan.special.slots)
    tile_rows = np.append(tile_row, 0)[counted].astype(np.uint32)
    tile_rows[plan.special.parts] = is_target.sum() + 1 + np.arange(len(plan.special.parts))
    a_and_m = np.stack([np.append(each, 0.0)[counted] for each in (a, m)], axis=1).ravel()
    genes = GeneTerms(a_and_m, tile_rows, n_genes, float(m.sum()), float((m * m).sum()))

    weight_sum = weights @ np.ones(n_genes)
    regulons = Regulons(
        weights.indptr.astype(np.int64),
        tile_row[weights.indices].astype(np.uint32),
        weights.data * a[weights.indices],
        weights @ m,
        weight_sum,
        weights.power(2) @ np.ones(n_genes) - weight_sum**2 / n_genes,
    )
    return Scorer(plan.conversion, plan.special, genes, regulons)


@kernel(fastmath={"contract"})
def _score_block(
    block: Block,
    totals: FloatArray,
    how: Conversion,
    special: SummedOrCentredGenes,
    genes: GeneTerms,
    regulons: Regulons,
    space: _Workspace,
    scores: FloatArray,
) -> None:
    buffer, tile, flat_tile, part_places, special_columns, z_sum, z_squares, dots = space
    n_genes, of_special = genes.n_genes, buffer.of_special
    for first in range(0, len(totals), TILE):
        n_cells = min(TILE, len(totals) - first)
        flat_tile.fill(0.0)
        for cell in range(n_cells):
            start, stop = block.starts[first + cell], block.starts[first + cell + 1]
            data, columns, own = block.data[start:stop], block.columns[start:stop], flat_tile[cell:]
            if how.is_needed:
                sums = _keep_values(
                    converted(data, totals[first + cell], how, buffer), columns, genes, own
                )
            else:
                sums = _keep_values(data, columns, genes, own)
            summed_and_centred(own, part_places, how, special, of_special)
            more = _keep_values(of_special, special_columns, genes, own)
            z_sum[cell] = sums[0] + more[0] - genes.m_sum
            spread = sums[1] + more[1] + genes.m_squares - z_sum[cell] ** 2 / n_genes
            # A cell that equals the mean of all has z = 0, which rounding would turn into noise.
            z_squares[cell] = spread if spread > 1e-13 * genes.m_squares else np.nan

        for regulon in range(len(dots)):
            start, stop = regulons.starts[regulon], regulons.starts[regulon + 1]
            weighted_rows(tile, regulons.tile_rows, regulons.weights, start, stop, dots[regulon])
        for cell in range(n_cells):
            mean_z, spread, out = z_sum[cell] / n_genes, z_squares[cell], scores[first + cell]
            for regulon in range(len(out)):
                out[regulon] = dots[regulon, cell]
            for regulon in range(len(out)):  # A loop of its own, so that it is vectorised.
                cross = out[regulon] - regulons.centre_dot[regulon]
                cross -= mean_z * regulons.weight_sum[regulon]
                residual = spread * regulons.weight_squares[regulon] - cross * cross
                out[regulon] = cross * np.sqrt((n_genes - 2) / abs(residual))


@kernel(fastmath={"contract"})
def _keep_values(
    values: FloatArray, columns: IntArray, genes: GeneTerms, tile: FloatArray
) -> tuple[float, float]:
    """Keep a cell's values in its column of the tile; gives sum(a x) and sum(a x (a x - 2 m))."""
    a_and_m, tile_rows, linear, quadratic = genes.a_and_m, genes.tile_rows, 0.0, 0.0
    for k in range(len(values)):
        column, value = columns[k], np.float64(values[k])
        place = np.uint64(2) * column
        ax = value * a_and_m[place]
        linear += ax
        quadratic += ax * (ax - 2.0 * a_and_m[place + np.uint64(1)])
        tile[np.uint64(TILE) * tile_rows[column]] = value
    return linear, quadratic


def spread(weights: sparse.csr_matrix) -> FloatArray:
    """|w - mean w| of each regulon."""
    ones = np.ones(weights.shape[1])
    return np.sqrt(weights.power(2) @ ones - (weights @ ones) ** 2 / len(ones))
