"""Corrected principal components: fitted to some cells, and applied to any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from regatlas.clustering.methods.components import Projection, principal_components
from regatlas.clustering.methods.correction import Correction, fit_correction
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import crossed


@dataclass(frozen=True)
class Coordinates:
    """A map from ln(1 + x) values to coordinates, with one correction per column of batches."""

    projection: Projection
    corrections: list[Correction]
    centre: FloatArray

    def of_cells(self, log: sparse.csr_matrix, batches: Sequence[IntArray]) -> FloatArray:
        """From the values of all the genes that the map was fitted to."""
        return self.corrected(self.projection.project(log[:, self.projection.genes]), batches)

    def corrected(self, points: FloatArray, batches: Sequence[IntArray]) -> FloatArray:
        """From the cells' places under the ``projection``."""
        for correction, codes in zip(self.corrections, batches, strict=True):
            points = correction.corrected(points, codes)
        return points - self.centre


def fit_coordinates(
    log: sparse.csr_matrix,
    batches: Sequence[IntArray],
    *,
    of_one_kind: bool = False,
    threads: int | None = None,
) -> tuple[Coordinates, FloatArray]:
    """The map, and the coordinates of the cells that it was fitted to, whose order is random.

    The columns of ``batches`` are corrected in turn. ``of_one_kind`` says that all batches are
    known to hold the same kind of cell.
    """
    units = crossed(np.zeros(log.shape[0], int), *batches)
    projection, points = principal_components(log, units, threads)
    corrections = []
    for codes in batches:
        corrections.append(fit_correction(points, codes, None if of_one_kind else log, threads))
        points = corrections[-1].corrected(points, codes)
    centre = points.mean(axis=0)
    return Coordinates(projection, corrections, centre), points - centre
