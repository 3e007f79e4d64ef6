"""Fitting to a bounded number of the cells, and placing the others a block at a time."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.clustering.batches import Batches
from regatlas.clustering.methods import sketch
from regatlas.clustering.methods.components import Projection
from regatlas.clustering.methods.coordinates import Coordinates
from regatlas.matrix.drawn_cells import draw
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import crossed

# These bound the memory. A rejected cell is held with all its genes, a placed one as coordinates.
REJECTED_AT_ONCE, PLACED_AT_ONCE = 20_000, 500_000


@dataclass(frozen=True, eq=False)
class Sketch:
    """The cells to fit to, in a random order that does not depend on the order of the data."""

    cells: IntArray
    """Positions among the kept cells."""
    log: sparse.csr_matrix
    """Their ln(1 + x)."""

    @classmethod
    def of(cls, data: FilteredMatrix, batches: Batches, seed: int) -> "Sketch":
        cells: IntArray = np.arange(len(data.rows))
        if len(cells) > sketch.MOST_FITTED_CELLS:
            cells = _drawn_and_unusual(data, batches, seed)
        log = sketch.to_natural(data.sparse_log(None, cells), data.expression.scale.base)
        order = sketch.random_order(log, seed)
        return cls(cells[order], log[order])


def all_coordinates(
    data: FilteredMatrix, batches: Batches, coordinates: Coordinates, known: FloatArray
) -> FloatArray:
    """Fill in the rows of ``known``, one per cell of the source, that are still NaN."""
    projection, base = coordinates.projection, data.expression.scale.base
    if np.isnan(known[data.rows, 0]).any():
        for own, points in data.map_log(partial(_projected, projection, base), projection.genes):
            rows = data.rows[own]
            known[rows] = coordinates.corrected(points, batches.codes(rows))
    for rows in in_pieces(np.flatnonzero(np.isnan(known[:, 0])), REJECTED_AT_ONCE):
        log = draw(data.expression, rows, data.threads).log()[:, data.columns[projection.genes]]
        points = projection.project(sketch.to_natural(log, base))
        known[rows] = coordinates.corrected(points, batches.codes(rows))
    return known


def in_pieces(cells: IntArray, size: int = PLACED_AT_ONCE) -> list[IntArray]:
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def _projected(
    projection: Projection, base: float, places: slice, log: sparse.csr_matrix
) -> tuple[slice, FloatArray]:
    return places, projection.project(sketch.to_natural(log, base))


def _unusualness(limits: FloatArray, _: slice, log: sparse.csr_matrix) -> FloatArray:
    return sketch.unusualness(limits, log)


def _drawn_and_unusual(data: FilteredMatrix, batches: Batches, seed: int) -> IntArray:
    """A random draw from every batch, and the cells that are least like the drawn ones."""
    rng = np.random.default_rng(seed)
    by_name = np.argsort(pd.util.hash_array(data.cells.to_numpy(), categorize=False), kind="stable")
    units = crossed(np.zeros(len(by_name), int), *batches.codes(data.rows[by_name]))
    n_unusual = int(sketch.UNUSUAL_SHARE * sketch.MOST_FITTED_CELLS)
    drawn = by_name[draw_cells(units, sketch.MOST_FITTED_CELLS - n_unusual, rng)]
    sample = np.sort(rng.permutation(drawn)[: sketch.LIMIT_SETS * sketch.CELLS_PER_SET])
    log = data.sparse_log(None, sample)
    limits = sketch.usual_limits(log[sketch.random_order(log, seed)])
    scores = np.concatenate(list(data.map_log(partial(_unusualness, limits))))
    scores[drawn] = -1
    unusual = by_name[np.argsort(-scores[by_name], kind="stable")[:n_unusual]]
    return np.union1d(drawn, unusual)
