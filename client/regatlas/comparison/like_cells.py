"""Which cells are alike: the types inside which the conditions are compared."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.clustering.methods.coordinates import fit_coordinates
from regatlas.clustering.methods.distinctness import FittedCells
from regatlas.clustering.methods.neighbours import directions
from regatlas.clustering.methods.populations import find_populations
from regatlas.clustering.methods.sketch import (
    MOST_FITTED_CELLS,
    nearest_clusters,
    random_order,
    to_natural,
)
from regatlas.comparison.cells import DrawnCells
from regatlas.comparison.layout import CellLayout, Sides, known_labels
from regatlas.comparison.methods.matching import (
    NAMES_TYPES,
    ONE_TYPE_EACH,
    in_shared_types,
    overlap,
    told_by,
)
from regatlas.comparison.question import USUAL_TYPES, Question
from regatlas.numeric.arrays import BoolArray, IntArray
from regatlas.results.cell_labels import few_levels
from regatlas.stats.labels import by_size, crossed, membership

# Labels that leave more cells than this without a counterpart, as "tumour epithelium" and "normal
# epithelium" do, say what the condition is and cannot match its cells.
MOST_UNMATCHED = 0.1
# The overlap of two mixes of 95:5 and 5:95. With less, what the sides share may be only doublets
# and misplaced cells.
LEAST_OVERLAP = 0.19
_GENES_IN_A_NAME = 2
NOTHING_SHARED = (
    "The sides have next to no kind of cell in common, so they are compared as they are. If each "
    "is a mix, say which cells are alike with --cell-types (cell_types= in Python)."
)


@dataclass(frozen=True)
class LikeCells:
    codes: IntArray  # per compared cell
    names: list[str]  # none if all types are pooled
    description: str


@dataclass(frozen=True)
class TypeFinder:
    """Arrays have an entry for each compared cell."""

    cells: AnnData
    question: Question
    drawn: DrawnCells
    layout: CellLayout
    places: IntArray  # among the drawn cells
    contrasts: list[Sides]

    def like_cells(self) -> LikeCells:
        """The user's types if they serve; else clusters, once the conditions are aligned."""
        question = self.question
        if question.pool:
            return self._pooled("")
        if question.cell_types is not None:
            return self._if_shared(self._labelled(question.cell_types), least=0)
        types = self._labelled(USUAL_TYPES) if self._has_labels() else None
        if question.by == USUAL_TYPES or self._compares_types(types):
            return self._pooled(
                f"The levels of {question.by!r} are different kinds of cell, so they are compared "
                "as they are."
            )
        if types is None or self._unmatched(types) > MOST_UNMATCHED:
            types = self._clustered([self.layout.condition, self._donor])
        for name in question.within:
            own = self._labelled(name)
            told = told_by(types.codes, own.codes, self.layout.condition)
            if name != question.patient and told > NAMES_TYPES:
                return own
        return self._if_shared(types, LEAST_OVERLAP)

    @property
    def _donor(self) -> IntArray:
        if self.question.patient is None:
            return self.layout.sample
        patients = known_labels(self.cells, self.question.patient)
        return patients.cat.codes.to_numpy(np.int64)[self.layout.rows]

    def _has_labels(self) -> bool:
        if USUAL_TYPES not in self.cells.obs:
            return False
        return bool(known_labels(self.cells, USUAL_TYPES).iloc[self.layout.rows].nunique())

    def _compares_types(self, types: LikeCells | None) -> bool:
        if types is not None:
            everywhere = np.zeros_like(self._donor)
            if told_by(types.codes, self.layout.condition, everywhere) > ONE_TYPE_EACH:
                return True
        # Two mixes can differ enough to pass for two types, and two types share nothing or all.
        if self.layout.condition.max() < 2:
            return False
        types = types or self._clustered([])
        return told_by(types.codes, self.layout.condition, self._donor) > NAMES_TYPES

    def _unmatched(self, types: LikeCells) -> float:
        """The largest share of a side's cells that have no counterpart, in the median contrast."""
        shares = []
        for sides in self.contrasts:
            alone, upper = ~self._shared(sides, types), sides.x > sides.x.mean()
            shares.append(pd.Series(alone).groupby(upper).mean().max())
        return float(np.median(shares))

    def _shared(self, sides: Sides, types: LikeCells) -> BoolArray:
        return in_shared_types(sides.x, types.codes[sides.members], self.question.min_cells)

    def _if_shared(self, types: LikeCells, least: float) -> LikeCells:
        for sides in self.contrasts:
            is_enough = overlap(sides.x, types.codes[sides.members]) >= least
            if is_enough and self._shared(sides, types).any():
                return types
        return self._pooled(NOTHING_SHARED)

    def _pooled(self, why: str) -> LikeCells:
        return LikeCells(np.zeros(len(self.layout.rows), np.int64), [], why)

    def _labelled(self, column: str) -> LikeCells:
        text = few_levels(known_labels(self.cells, column), "Give a column of cell types.")
        codes, names = pd.factorize(text.iloc[self.layout.rows], sort=True, use_na_sentinel=False)
        return LikeCells(
            codes,
            [name if isinstance(name, str) else "unlabelled" for name in names],
            f"Like cells were compared with like, by the types in {column!r}.",
        )

    def _clustered(self, batches: list[IntArray]) -> LikeCells:
        expression = self.drawn.expression
        log = to_natural(
            self.drawn.log(np.arange(len(expression.names)))[self.places], expression.scale.base
        )
        batches = [crossed(codes) for codes in batches if np.ptp(codes)]
        codes = _clusters(log, batches, self.question.seed, expression.threads)
        means = (membership(codes) @ log).toarray() / np.bincount(codes)[:, None]
        markers = np.argsort(means.mean(axis=0) - means, axis=1)[:, :_GENES_IN_A_NAME]
        names = [
            f"{number + 1} ({', '.join(expression.genes.symbols[genes])})"
            for number, genes in enumerate(markers)
        ]
        return LikeCells(
            codes,
            names,
            "Like cells were compared with like, in clusters found for the purpose "
            f"({len(names):,}). Name a column of types with --cell-types (cell_types= in Python).",
        )


def _clusters(
    log: sparse.csr_matrix, batches: list[IntArray], seed: int, threads: int | None
) -> IntArray:
    """The default clustering, fitted to some of the cells. The others join the nearest cluster."""
    fitted, others = np.split(random_order(log, seed), [MOST_FITTED_CELLS])
    own_log, own_batches = log[fitted], [codes[fitted] for codes in batches]
    coordinates, points = fit_coordinates(own_log, own_batches, threads=threads)
    points, clusters = directions(points), np.empty(log.shape[0], np.int64)
    cells = FittedCells.of(own_log, points, own_batches)
    clusters[fitted] = find_populations(cells, None, seed, threads)
    if len(others):
        placed = coordinates.of_cells(log[others], [codes[others] for codes in batches])
        clusters[others] = nearest_clusters(directions(placed), points, clusters[fitted], threads)
    return by_size(clusters)
