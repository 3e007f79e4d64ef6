"""The one matrix type: stored values, what they were taken to be, and their normalised forms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.errors import InputError, counted, examples
from regatlas.genes import GeneMatch
from regatlas.matrix.checks import CellError, checked
from regatlas.matrix.corrected import OwnGenes, uncorrected
from regatlas.matrix.jobs import Gather, Gathered, Result, Work
from regatlas.matrix.matrices import Matrix
from regatlas.matrix.methods.blocks import Block
from regatlas.matrix.methods.linear import LinearMatrix
from regatlas.matrix.methods.rows import RowPlan, normalised, plan_rows
from regatlas.matrix.methods.scale import Scale
from regatlas.matrix.methods.thresholds import fpkm_unit
from regatlas.matrix.methods.values import HeldValues, Values, csr_view
from regatlas.matrix.passes import READING, pass_over
from regatlas.numeric.arrays import BoolArray, IntArray
from regatlas.numeric.parallel import thread_map


@dataclass(frozen=True, eq=False)
class Expression:
    """Cells × genes values that are normalised as they are read. The source is never changed.

    ``log_values``, ``linear_matrix`` and ``count_values`` answer for any source. A matrix that is
    in memory is normalised once and kept; one in a file is read anew, a few cells at a time.
    """

    matrix: Matrix
    cells: pd.Index
    names: pd.Index  # of the matrix's columns, as given
    genes: GeneMatch  # parallel to names
    scale: Scale
    layer: str  # 'X', 'raw' or a layer's name
    why_layer: str = ""
    left_out: str = ""  # the features that are not the cells' RNA, in words
    paper: bool = False  # A gene that is named twice stays two, and linear values are float64.
    threads: int | None = None

    def gathered(
        self,
        work: Work[Result],
        gather: Gather[Result, Gathered],
        rows: IntArray | None = None,
        title: str = READING,
    ) -> Iterator[Gathered]:
        """A ``pass_over`` the stored values, whose errors name the cell and the gene."""
        try:
            yield from pass_over(self.matrix, work, gather, rows, self.threads, title)
        except CellError as error:
            raise self.explain(error) from None

    def streamed(self, *, to_linear: bool = False, unit: float = 1) -> "StreamedValues":
        """Log or linear values that are read anew for each question, wherever the matrix is.

        A gene named twice is summed into its first column, and its others are left empty.
        """
        n_genes = self.matrix.shape[1]
        slots = np.arange(n_genes) if self.paper else self.genes.first
        plan = plan_rows(self.scale, slots, n_genes, to_linear=to_linear)
        is_double = self.matrix.dtype == np.float64 or (self.paper and to_linear)
        dtype = np.float64 if is_double else np.float32
        return StreamedValues(self, _Normaliser(self.scale, plan, dtype, unit))

    @cached_property
    def log_values(self) -> Values:
        """Log-normalised values, with sorted indices and no stored zeros."""
        return HeldValues(self.log(), self.threads) if self.matrix.in_memory else self.streamed()

    @cached_property
    def linear_matrix(self) -> LinearMatrix:
        """Not floored. Values that came linear stay exact, since the levels are round numbers."""
        if not self.paper and self.scale.kind != "linear":
            pseudocount = self.scale.base ** min(self.scale.offset, 0)
            return LinearMatrix(self.log_values, math.log(self.scale.base), pseudocount)
        if self.matrix.in_memory:
            return LinearMatrix(HeldValues(self.linear(), self.threads))
        return LinearMatrix(self.streamed(to_linear=True))

    @cached_property
    def count_values(self) -> Values:
        """The counts themselves or, where there are none, values in FPKM as the paper takes."""
        scale = self.scale
        if scale.kind == "counts" and (scale.whole or scale.stated):
            as_they_are = replace(self, scale=replace(scale, kind="linear", total=None))
            return as_they_are.streamed(to_linear=True)
        return self.streamed(to_linear=True, unit=self.fpkm)

    def log(self) -> sparse.csr_matrix:
        """All of ``log_values`` in memory, even from a file. Callers share them."""
        return self._log

    def linear(self) -> sparse.csr_matrix:
        """As ``log``, in a new matrix on the linear scale: counts per 10,000, or logs undone."""
        return self.streamed(to_linear=True).whole()

    def of_other_species(self) -> BoolArray:
        """The cells of a xenograft's other species. They have no values in ``matrix``."""
        stored, corrections = uncorrected(self.matrix)
        own = next(iter(corrections), None)
        if not isinstance(own, OwnGenes) or not own.other_species.any():
            return np.zeros(len(self.cells), bool)
        return np.concatenate(list(pass_over(stored, own.foreign_cells, iter, None, self.threads)))

    @cached_property
    def fpkm(self) -> float:
        """What 1 FPKM is on the linear scale."""
        if self.scale.kind == "linear" and self.paper:
            return 1
        return fpkm_unit(self.scale.total or self._typical_total())

    def describe(self) -> str:
        """What the data was taken to be, in a few lines."""
        genes = self.genes
        where = "" if self.layer == "X" else f" in {self.layer!r}{self.why_layer}"
        size = f"{counted(len(self.cells), 'cell')} × {len(self.names):,} genes"
        names = f"{genes.n_known:,} gene names were recognised"
        if genes.n_known:
            names += f" as {genes.species}"
        if genes.n_repeats:
            names += f"; {genes.n_repeats:,} repeat a gene and were summed"
        if len(genes.ambiguous):
            names += f"; {len(genes.ambiguous):,} are ambiguous ({examples(genes.ambiguous)})"
        lines = [f"{size}{where}: {self.scale.describe()}.", self.left_out, f"{names}."]
        return "\n".join(filter(None, lines))

    def summary(self) -> dict[str, Any]:
        """The same, for a result's record."""
        return {
            "cells": len(self.cells),
            "genes": len(self.names),
            "layer": self.layer,
            "scale": self.scale.kind,
            "species": self.genes.species,
            "genes_recognised": self.genes.n_known,
            "genes_repeated": self.genes.n_repeats,
            "genes_ambiguous": len(self.genes.ambiguous),
            "description": self.describe(),
        }

    def explain(self, error: CellError) -> InputError:
        return error.named(self.cells, self.names)

    @cached_property
    def _log(self) -> sparse.csr_matrix:
        return self.streamed().whole()

    def _typical_total(self) -> float:
        """The median linear total of some cells that are not empty."""
        n_cells, n_genes = self.matrix.shape
        rows = np.arange(0, n_cells, n_cells // 200 + 1)
        some = self.streamed(to_linear=True).sparse(rows, np.arange(n_genes))
        totals = np.asarray(some.sum(axis=1, dtype=float))
        return float(np.median(totals[totals > 0])) if totals.any() else 1.0


@dataclass(frozen=True)
class _Normaliser:
    scale: Scale
    plan: RowPlan
    dtype: type[np.floating[Any]]
    unit: float  # that the values are divided by

    def __call__(self, block: Block) -> sparse.csr_matrix:
        block, totals = checked(block, 0, self.scale)
        block, in_order = normalised(block, totals.total, self.plan, self.dtype)
        columns = block.columns.view(np.int32)
        piece = csr_view(block.data, columns, block.starts, block.n_columns)
        piece = piece if in_order else block.to_csr()
        return piece if self.unit == 1 else piece / self.unit

    def before(
        self, work: Callable[[slice, sparse.csr_matrix], Result], places: slice, block: Block
    ) -> Result:
        return work(places, self(block))


class StreamedValues(Values):
    def __init__(self, source: Expression, normaliser: _Normaliser) -> None:
        super().__init__(source.matrix.shape, normaliser.dtype, source.threads)
        self._source, self._normaliser = source, normaliser

    def gathered(
        self,
        work: Callable[[slice, sparse.csr_matrix], Result],
        gather: Gather[Result, Gathered],
        rows: IntArray | None = None,
    ) -> Iterator[Gathered]:
        return self._source.gathered(partial(self._normaliser.before, work), gather, rows)

    def whole(self) -> sparse.csr_matrix:
        """All of them in memory."""
        # Pages that are never written take no memory, so a dense source costs only its non-zeros.
        data = np.empty(self._source.matrix.n_values, self.dtype)
        indices, starts = np.empty(len(data), np.int32), np.zeros(self.shape[0] + 1, np.int64)

        def placed() -> Iterator[tuple[slice, sparse.csr_matrix]]:
            for rows, piece in self.pieces():
                starts[rows.start : rows.stop + 1] = starts[rows.start] + piece.indptr.astype(int)
                yield slice(starts[rows.start], starts[rows.stop]), piece

        def store(job: tuple[slice, sparse.csr_matrix]) -> None:
            """On threads too, since the first write to new memory can cost more than all else."""
            place, piece = job
            data[place], indices[place] = piece.data, piece.indices

        list(thread_map(store, placed(), self.threads))
        data.resize(starts[-1], refcheck=False)
        indices.resize(starts[-1], refcheck=False)
        result = sparse.csr_matrix((data, indices, starts), shape=self.shape)
        result.has_canonical_format = True
        return result
