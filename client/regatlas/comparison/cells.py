"""The expression behind a comparison: a bounded draw of the cells, thinned if need be."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from regatlas.activity.last_scoring import LastScoring
from regatlas.activity.scoring.joint_data import JointData
from regatlas.comparison.counts import as_given, count_reader, summed
from regatlas.comparison.methods.ambient import drawn_reads
from regatlas.comparison.methods.depth import thinned
from regatlas.comparison.methods.dropout import depth_basis
from regatlas.comparison.methods.targets import StandardisedCells
from regatlas.matrix import Expression
from regatlas.matrix.drawn_cells import DrawnMatrix, by_plan
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.methods.blocks import Block, from_csr, from_matrix, survey
from regatlas.matrix.methods.rows import plan_rows
from regatlas.matrix.methods.scale import Scale, recognise
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.numeric.parallel import thread_map


@dataclass(frozen=True)
class DrawnCells:
    """Some cells' values, and their activities when they are scored by themselves."""

    scoring: LastScoring
    expression: Expression

    @property
    def blocks(self) -> list[Block]:
        return [self.matrix.rows(*rows) for rows in self.matrix.ranges()]

    @property
    def matrix(self) -> Matrix:
        return self.expression.matrix

    @property
    def scale(self) -> Scale:
        return self.expression.scale

    @property
    def threads(self) -> int | None:
        return self.expression.threads

    def totals(self) -> FloatArray:
        surveys = thread_map(survey, self.blocks, self.threads)
        return np.concatenate([found.total for _, found in surveys])

    def detected(self) -> IntArray:
        def count(block: Block) -> IntArray:
            return np.diff(np.searchsorted(np.flatnonzero(block.data > nothing), block.starts))

        nothing = self.scale.offset
        return np.concatenate(list(thread_map(count, self.blocks, self.threads)))

    def detections(self, groups: sparse.csr_matrix) -> FloatArray:
        """Groups × genes: how many cells have the gene."""

        def is_seen(block: Block) -> Block:
            return block._replace(data=(block.data > self.scale.offset).astype(np.float32))

        return summed(self.expression, groups, is_seen)

    def log_sums(self, weights: sparse.csr_matrix) -> FloatArray:
        """``weights @`` the log values of the genes that are scored."""
        first = self.expression.genes.first
        plan = plan_rows(self.scale, first, len(first))
        sums = summed(self.expression, weights, lambda block: by_plan(block, plan))
        return sums[:, self.scoring.alignment.universe]

    def z_effects(self, weights: sparse.csr_matrix) -> FloatArray:
        """The same for z-scores, centred over the genes. Each row of weights must sum to zero."""
        sd = self._standard[1]
        effects = self.log_sums(weights) / np.where(sd > 0, sd, np.inf)
        return effects - effects.mean(axis=1, keepdims=True)

    def without(self, genes: BoolArray) -> "DrawnCells":
        """The same cells, with no expression in these columns."""

        def cleared(block: Block) -> Block:
            data = np.where(genes[block.columns], self.scale.offset, block.data)
            return from_csr(data, block.columns.view(np.int32), block.starts, block.n_columns)

        return self._with(map(cleared, self.blocks), replace(self.scale, stated=True))

    def as_counts(self) -> "DrawnCells | None":
        """The same cells as counts, if the values are counts or normalised counts."""
        if (read := count_reader(self.expression)) is None:
            return None
        if read is as_given:
            return self
        counts = recognise(sparse.csr_matrix((1, 1)), "counts")
        return self._with(thread_map(read, self.blocks, self.threads), counts)

    def with_reads(self, n_reads: IntArray, profiles: FloatArray, seed: int) -> "DrawnCells":
        """With more reads: ``n_reads`` is profiles × cells, and ``profiles`` have the genes."""

        def added(rows: tuple[int, int]) -> Block:
            rng, counts = np.random.default_rng([seed, rows[0]]), self.matrix.rows(*rows).to_csr()
            for own, profile in zip(n_reads[:, slice(*rows)], profiles, strict=True):
                if own.any():
                    counts = counts + drawn_reads(own, profile, rng)
            return from_matrix(counts)

        return self._with(thread_map(added, self.matrix.ranges(), self.threads), self.scale)

    def thinned(self, share: FloatArray, rng: np.random.Generator) -> "DrawnCells":
        seeds = rng.integers(2**63, size=len(share))
        blocks = thread_map(
            lambda rows: thinned(self.matrix.rows(*rows), share[slice(*rows)], seeds[slice(*rows)]),
            self.matrix.ranges(),
            self.threads,
        )
        # The values were checked when they were drawn.
        return self._with(blocks, replace(self.scale, stated=True))

    def log(self, columns: IntArray) -> sparse.csr_matrix:
        """Log-normalised values of the genes in these columns of the data; empty for -1."""
        genes, place = np.unique(columns, return_inverse=True)
        slots = np.full(self.matrix.shape[1] + 1, -1)
        slots[genes] = np.arange(len(genes))
        plan = plan_rows(self.scale, slots[self.expression.genes.first], len(genes))
        parts = thread_map(lambda block: by_plan(block, plan).to_csr(), self.blocks, self.threads)
        values = sparse.vstack(list(parts), format="csr")
        return values if np.array_equal(genes, columns) else values[:, place]

    def activity(self) -> FloatArray:
        alignment = self.scoring.alignment
        scores = np.empty((self.matrix.shape[0], len(alignment.tfs)))
        for _ in self._data.scores(alignment.weights, alignment.universe, *self._standard, scores):
            pass
        return scores

    def profiles(self, without_depth: bool, types: list[IntArray]) -> StandardisedCells:
        log, (mean, sd) = self.log(self.scoring.alignment.universe), self._standard
        basis = depth_basis(log, sd, types) if without_depth else None
        return StandardisedCells(log, mean, sd, basis)

    @cached_property
    def _standard(self) -> tuple[FloatArray, FloatArray]:
        moments = self._data.moments().take(self.scoring.alignment.universe)
        return moments.mean, (moments.sd > 0) * 1.0 if self.scoring.centre_only else moments.sd

    @cached_property
    def _data(self) -> JointData:
        return JointData.of(self.expression, self.scoring.atlas.gene_index)

    def _with(self, blocks: Iterable[Block], scale: Scale) -> "DrawnCells":
        changed = replace(self.expression, matrix=DrawnMatrix(list(blocks)), scale=scale)
        return DrawnCells(self.scoring, changed)
