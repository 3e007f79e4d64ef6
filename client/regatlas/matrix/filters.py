"""Which cells and genes pass the quality filters."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.atlas.opening import Database
from regatlas.errors import InputError
from regatlas.matrix import Expression
from regatlas.matrix.cell_quality import CellQuality, cell_quality
from regatlas.matrix.methods import gene_filters
from regatlas.matrix.methods.linear import GeneProfile
from regatlas.matrix.methods.thresholds import (
    EXPRESSED_FPKM,
    PAPER_MIN_GENES,
    PAPER_MIN_SAMPLES,
    Thresholds,
    default_min_genes,
)
from regatlas.matrix.sharing import shared
from regatlas.matrix.stated_scale import appearance
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.cell_labels import labels


@dataclass(frozen=True)
class FilterOptions:
    """The options of ``ra.preprocess`` that later steps inherit."""

    paper: bool = False
    sample: str | None = None
    min_genes: int | None = None
    min_expression: float = EXPRESSED_FPKM
    min_cells: int = 2
    min_samples: int | None = None
    specificity: float = gene_filters.LEAST_SPECIFICITY
    max_mito: float | None = None


@dataclass(eq=False)
class Filters:
    """Everything is computed on first use, from the cells as they are now."""

    source: AnnData = field(repr=False)
    expression: Expression
    settings: FilterOptions
    db: Database = None
    cell_mask: BoolArray | None = None
    """The cells to keep, if that is already decided."""

    @classmethod
    def of(
        cls,
        cells: AnnData,
        expression: Expression,
        settings: FilterOptions,
        db: Database,
        threads: int | None,
        cell_mask: BoolArray | None = None,
    ) -> Self:
        own = replace(expression, paper=settings.paper, threads=threads)
        key = own.layer, own.scale, own.genes.species, own.paper
        expression = shared(cells, key, lambda: own)
        return cls(cells, expression, settings, db, cell_mask)

    @property
    def paper(self) -> bool:
        return self.settings.paper

    @property
    def threads(self) -> int | None:
        return self.expression.threads

    @cached_property
    def thresholds(self) -> Thresholds:
        """The floor and the levels of detection and expression, on this data's linear scale."""
        return Thresholds.in_units_of(self.expression.fpkm, self.settings.min_expression)

    @cached_property
    def quality(self) -> CellQuality:
        """For every cell of the source, kept or not."""
        samples = np.zeros(self.source.n_obs, np.int64)
        if self.settings.sample is not None:
            samples += labels(self.source, self.settings.sample).cat.codes.to_numpy()
            samples += 1  # Those without a label have the code -1.
        limits = self.min_genes, self.settings.max_mito
        return cell_quality(self.expression, self.thresholds.detected, *limits, samples)

    @property
    def min_samples(self) -> int:
        """A type that only one sample has must keep its genes; the paper asks for two samples."""
        return self.settings.min_samples or (PAPER_MIN_SAMPLES if self.paper else 1)

    @property
    def min_genes(self) -> int:
        if self.settings.min_genes is not None:
            return self.settings.min_genes
        if self.paper:
            return PAPER_MIN_GENES
        return default_min_genes(len(self.expression.names))

    @cached_property
    def cell_kept(self) -> BoolArray:
        """A mask over the source's cells."""
        kept = self.quality.passes if self.cell_mask is None else self.cell_mask
        if kept.sum() < 2:
            raise InputError(
                f"Only {kept.sum()} of {len(kept):,} cells pass the cell filters "
                f"({self.quality.describe(self.min_genes)}), and at least 2 are needed. The best "
                f"has {self.quality.genes_detected.max():,} genes detected; lower --min-genes "
                f"(min_genes= in ra.preprocess) from {self.min_genes:,} to keep more."
            )
        return kept

    @cached_property
    def rows(self) -> IntArray:
        """The kept cells' positions in the source."""
        return np.flatnonzero(self.cell_kept)

    @cached_property
    def cells(self) -> pd.Index:
        return self.source.obs_names[self.cell_kept]

    @cached_property
    def sample_labels(self) -> pd.Categorical:
        """Of the kept cells. Those without a label form one more sample."""
        if self.settings.sample is None:
            return pd.Categorical.from_codes(np.zeros(len(self.cells), int), ["all"])
        named = labels(self.source, self.settings.sample)[self.cell_kept]
        levels = named.cat.categories.union(["unlabelled"], sort=False)
        return pd.Categorical(named, levels).fillna("unlabelled").remove_unused_categories()

    @cached_property
    def samples(self) -> IntArray:
        """Each kept cell's sample, as 0, 1, ..."""
        return self.sample_labels.codes.astype(np.int64)

    @cached_property
    def columns(self) -> IntArray:
        """The kept genes' positions among ``expression.names``."""
        wanted = self.settings
        large_enough = self._profile.size[:, 0] >= wanted.min_cells
        passes = self._profile.reaching[large_enough] >= wanted.min_cells
        columns = np.flatnonzero(gene_filters.in_enough_samples(passes, self.min_samples))
        if not len(columns):
            raise InputError(
                f"No gene reaches {wanted.min_expression:g} FPKM, or its equivalent, in "
                f"{wanted.min_cells} cells of enough samples. Lower --min-expression, --min-cells "
                "or --min-samples (options of ra.preprocess), or check the sample column."
            )
        return columns

    @cached_property
    def genes(self) -> pd.Index:
        """The kept genes' names, as the user gave them."""
        return self.expression.names[self.columns]

    @cached_property
    def symbols(self) -> pd.Index:
        """The kept genes' current symbols, as the atlas spells them."""
        return pd.Index(self.expression.genes.symbols[self.columns])

    @cached_property
    def specificity(self) -> FloatArray:
        """Samples x kept genes."""
        return gene_filters.specificity(self._profile)[:, self.columns]

    @cached_property
    def _profile(self) -> GeneProfile:
        levels = self.thresholds.floor, self.thresholds.expressed
        return self.expression.linear_matrix.profile(self.whole_codes(self.samples), *levels)

    @cached_property
    def selected(self) -> BoolArray:
        """Which kept genes pass the specificity filter."""
        specific = self.specificity >= self.settings.specificity
        return gene_filters.in_enough_samples(specific, self.min_samples)

    @property
    def candidates(self) -> IntArray:
        """The positions of the kept genes worth testing: all, or for the paper the selected."""
        if self.paper and not self.selected.any():
            raise InputError("No gene passes the specificity filter. Lower --specificity.")
        return np.flatnonzero(self.selected) if self.paper else np.arange(len(self.columns))

    def whole_codes(self, codes: IntArray) -> IntArray:
        """Codes of the kept cells, spread over all cells with -1 for the others."""
        spread = np.full(len(self.cell_kept), -1)
        spread[self.cell_kept] = codes
        return spread

    def summary(self) -> dict[str, Any]:
        """What was analysed, for a result's record."""
        kept = {"cells_kept": len(self.cells), "genes_kept": len(self.columns)}
        given = self.expression.summary() | kept
        if self.expression.scale.stated:
            given["appearance"] = appearance(self.source, self.expression.layer, self.db)
        return {"paper": self.paper, "input": given}
