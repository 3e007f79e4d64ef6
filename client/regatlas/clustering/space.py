"""What the clustering methods see of the cells: principal components, or the user's embedding."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regatlas.arguments import check_counts
from regatlas.clustering.batches import Batches
from regatlas.clustering.fitting import Sketch, all_coordinates, in_pieces
from regatlas.clustering.methods.coordinates import Coordinates, fit_coordinates
from regatlas.clustering.methods.distinctness import FittedCells
from regatlas.clustering.methods.neighbours import directions
from regatlas.clustering.methods.populations import find_populations, merge_clusters
from regatlas.clustering.methods.sketch import nearest_clusters
from regatlas.errors import InputError, unknown
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.stats.labels import by_size


@dataclass(eq=False)
class ClusterSpace:
    data: FilteredMatrix
    batches: Batches
    embedding: str | None = None
    seed: int = 0
    is_one_cluster: bool = False
    """Whether the cells are a cluster to divide, so that all batches hold the same kind of cell."""

    def __post_init__(self) -> None:
        check_counts(seed=(self.seed, 0))
        if self.data.paper or self.embedding is not None:
            self.batches = replace(self.batches, correct=False)

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.of(self.data, self.batches, self.seed)

    @cached_property
    def fitted_rows(self) -> IntArray:
        """The sketch's cells, as rows of the source."""
        return self.data.rows[self.sketch.cells]

    @cached_property
    def _fit(self) -> tuple[Coordinates, FloatArray]:
        return fit_coordinates(
            self.sketch.log,
            self.batches.codes(self.fitted_rows),
            of_one_kind=self.is_one_cluster,
            threads=self.data.threads,
        )

    @cached_property
    def components(self) -> FloatArray:
        """Corrected for the batches. Of all the cells, kept or not."""
        fitted, points = self._fit
        self.batches.report(fitted.corrections)
        known = np.full((self.data.source.n_obs, points.shape[1]), np.nan, np.float32)
        known[self.fitted_rows] = points
        return all_coordinates(self.data, self.batches, fitted, known)

    @cached_property
    def coordinates(self) -> FloatArray:
        """The user's embedding, or else the principal components."""
        if self.embedding is None:
            return self.components
        stored = self.data.source.obsm
        if self.embedding not in stored:
            raise unknown("embedding in obsm named", self.embedding, stored)
        values = np.asarray(stored[self.embedding])
        kept = self.data.cell_kept
        if (
            values.ndim != 2
            or values.dtype.kind not in "fiu"
            or not np.isfinite(values[kept]).all()
        ):
            raise InputError(
                f"obsm[{self.embedding!r}] must be a dense table with a number for every kept cell."
            )
        return (values - values[kept].mean(axis=0)).astype(np.float32)

    def above_noise(self, rows: IntArray) -> FloatArray:
        """These rows of ``coordinates``, without the components that are only noise."""
        if self.embedding is not None:
            return self.coordinates[rows]
        return self.components[rows, : max(2, len(self._fit[0].projection.signal))]

    def populations(self, k: int | None = None) -> IntArray:
        """Each kept cell's cluster by the default method, numbered from the largest."""
        return self._extended(find_populations(self._fitted, k, self.seed, self.data.threads))

    def merged(self, codes: IntArray) -> IntArray:
        """Another method's fine clusters of the kept cells, merged until they are distinct."""
        return self._extended(merge_clusters(self._fitted, codes[self.sketch.cells]))

    @cached_property
    def _fitted(self) -> FittedCells:
        rows = self.fitted_rows
        return FittedCells.of(self.sketch.log, self._points(rows), self.batches.codes(rows))

    def _points(self, rows: IntArray) -> FloatArray:
        """Components are compared by direction; a user's embedding is taken as it is."""
        points = self.coordinates[rows]
        return directions(points) if self.embedding is None else points

    def _extended(self, fitted: IntArray) -> IntArray:
        """The clusters of all kept cells, from those of the sketch."""
        codes = np.full(len(self.data.rows), -1)
        codes[self.sketch.cells] = fitted
        others = np.flatnonzero(codes < 0)
        for own in in_pieces(others):
            points = self._points(self.data.rows[own])
            codes[own] = nearest_clusters(points, self._fitted.points, fitted, self.data.threads)
        order = np.concatenate([self.sketch.cells, others])
        codes[order] = by_size(codes[order])
        return codes

    def summary(self) -> dict[str, object]:
        options = {"embedding": self.embedding, "seed": self.seed}
        return options | self.batches.parameters() | self.data.summary()
