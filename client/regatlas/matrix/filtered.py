"""The values of the cells and genes that pass the filters: the input of SINCERA's steps.

::

    data = filtered(cells, layer=layer, scale=scale, species=species, db=db, paper=paper)
    groups = groups_of(data, clusters)       # .codes over data.cells, .names, .column
    tests = data.tests(groups.codes)         # clusters x data.genes
    z = data.zscores(data.selected)          # data.cells x the selected genes

Rows are the kept cells and columns the kept genes, except in ``expression``.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix

from regatlas.arguments import as_list, check_choice
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.genes import Species
from regatlas.matrix import interpret
from regatlas.matrix.filters import FilterOptions as FilterOptions
from regatlas.matrix.filters import Filters
from regatlas.matrix.jobs import Result
from regatlas.matrix.methods.normalisation import zscores
from regatlas.matrix.methods.sampling import draw_in_proportion
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.matrix.stated_scale import inherited_scale
from regatlas.notes import note
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.inheritance import inherited
from regatlas.results.quality import CELL_KEPT, PREPROCESS, preprocess_verdicts
from regatlas.results.records import ResultType
from regatlas.stats import METHODS, ClusterTests, Method, Moments, cluster_tests
from regatlas.stats.cluster_tests import rank_test
from regatlas.stats.samseq import samseq

MOST_DENSE_VALUES = 250_000_000  # 2 GB of float64
MOST_RANKED_CELLS = 50_000  # About 1 GB, and ample power for any marker.
Genes = IntArray | BoolArray | None
"""Positions among the kept genes, a mask over them, or None for all."""
Cells = IntArray | slice
"""Positions among the kept cells."""


class FilteredMatrix(Filters):
    def log(self, genes: Genes = None, cells: Cells = slice(None)) -> FloatArray:
        """Dense log values."""
        return self.expression.log_values.dense(self.rows[cells], self.whole_columns(genes))

    def sparse_log(self, genes: Genes = None, cells: Cells = slice(None)) -> csr_matrix:
        """Sparse log values. Ask for a bounded draw of cells."""
        return self.expression.log_values.sparse(self.rows[cells], self.whole_columns(genes))

    def map_log(
        self, work: Callable[[slice, csr_matrix], Result], genes: Genes = None
    ) -> Iterator[Result]:
        """The work on a few kept cells at a time, where they are read: see ``matrix.passes``.

        It is given their places among the kept cells, and their log values.
        """
        return self.expression.log_values.mapped(work, self.rows, self.whole_columns(genes))

    def moments(self, codes: IntArray, genes: Genes = None) -> Moments:
        """Groups x genes: sums, squares and detections of the log values."""
        whole = self.expression.log_values.moments(self.whole_codes(codes))
        return whole.of_genes(self.whole_columns(genes))

    def sum_ahead(self, codes: IntArray) -> None:
        """In one pass, the sums that names, signatures and drivers will ask of these groups."""
        levels, linear = self.thresholds, self.expression.linear_matrix
        questions = [linear.of_linear(0.0)]
        questions += linear.of_levels(levels.floor, levels.detected, levels.expressed)
        if linear.values is self.expression.log_values:
            questions.append((None, None))
        linear.values.several_moments(self.whole_codes(codes), questions)

    def linear(self, genes: Genes = None, cells: Cells = slice(None)) -> csr_matrix:
        """Sparse linear values, not floored."""
        return self.expression.linear_matrix.sparse(self.rows[cells], self.whole_columns(genes))

    def floored(self, genes: Genes = None, cells: Cells = slice(None)) -> FloatArray:
        """The paper's x: dense linear values, no lower than the floor."""
        values = self.expression.linear_matrix.dense(self.rows[cells], self.whole_columns(genes))
        return np.maximum(values, self.thresholds.floor, dtype=float)

    def values(self, genes: Genes = None, cells: Cells = slice(None)) -> FloatArray:
        """Dense log values or, for the paper, floored x."""
        return (self.floored if self.paper else self.log)(genes, cells)

    def zscores(
        self, genes: Genes = None, cells: Cells = slice(None), *, pooled: bool = False
    ) -> FloatArray:
        """Of ``values``, among these cells of each sample.

        That erases a type which fills a sample. So where types are compared, ``pooled`` takes all
        samples together, but for the paper.
        """
        samples = self.samples[cells]
        if pooled and not self.paper:
            samples = np.zeros_like(samples)
        return zscores(self.values(genes, cells), samples)

    def positions(self, names: Iterable[str]) -> IntArray:
        """Each gene's position among the kept genes, or -1. Any spelling or identifier will do."""
        return pd.Index(self.columns).get_indexer(self.whole_positions(names))

    def whole_positions(self, names: Iterable[str]) -> IntArray:
        """As ``positions``, among all of ``expression.names``."""
        wanted, own = pd.Index([str(name) for name in names], dtype=object), self.expression.genes
        first_named = pd.Series(np.arange(len(own.first)) if self.paper else own.first)
        first_named = first_named.set_axis(self.expression.names)
        exact = first_named[~first_named.index.duplicated()].reindex(wanted, fill_value=-1)
        if (exact >= 0).all():
            return exact.to_numpy()
        resolved = open_atlas(self.db).gene_index.match(wanted, own.species).gene_ids
        return np.where(exact >= 0, exact, own.positions(resolved))

    def whole_columns(self, genes: Genes) -> IntArray:
        return self.columns if genes is None else self.columns[genes]

    def tests(
        self, codes: IntArray, method: Method = "auto", genes: Genes = None, seed: int = 0
    ) -> ClusterTests:
        """Each cluster against the rest: on log values or, for the paper, on floored x.

        Rank tests need the cells in memory, so beyond 50,000 they use a draw, but for the paper.
        """
        check_choice("method", method, METHODS)
        expression, columns = self.expression, self.whole_columns(genes)
        values = expression.linear_matrix.values if self.paper else expression.log_values
        floor = self.thresholds.floor if self.paper else None

        def drawn() -> IntArray:
            if self.paper or (codes >= 0).sum() <= MOST_RANKED_CELLS:
                return self.whole_codes(codes)
            note(f"Rank tests use a draw of about {MOST_RANKED_CELLS:,} cells.")
            rows = draw_in_proportion(codes, MOST_RANKED_CELLS, np.random.default_rng(seed))
            some = np.full(len(codes), -1)
            some[rows] = codes[rows]
            return self.whole_codes(some)

        def ranked() -> tuple[FloatArray, FloatArray]:
            cells = values.cells(drawn())
            return rank_test(*cells, columns, floor=floor, paper=self.paper, threads=self.threads)

        def resampled() -> tuple[FloatArray, FloatArray, FloatArray]:
            return samseq(*expression.count_values.cells(drawn()), columns, seed)

        moments = values.moments(self.whole_codes(codes), floor).of_genes(columns)
        return cluster_tests(moments, method, ranked, resampled, paper=self.paper)


def filtered(
    cells: AnnData,
    *,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    paper: bool | None = None,
    threads: int | None = None,
    continues: ResultType | None = None,
) -> FilteredMatrix:
    """The cells under the options given, or inherited from ``continues`` or ``ra.preprocess``.

    A cell's verdict holds in any subset, so ``obs["cell_kept"]`` is obeyed. Which genes pass
    depends on the cells present, so that is worked out afresh.
    """
    layer = inherited(cells, "layer", layer, continues)
    species = inherited(cells, "species", species, continues)
    if scale == "auto":
        scale = inherited_scale(cells, layer, continues, db)
    expression = interpret(cells, layer=layer, scale=scale, species=species, db=db)
    earlier, mask = PREPROCESS.parameters(cells), preprocess_verdicts(cells)
    options = {
        each.name: earlier[each.name] for each in fields(FilterOptions) if each.name in earlier
    }
    options["paper"] = bool(inherited(cells, "paper", paper, continues))
    data = FilteredMatrix.of(cells, expression, FilterOptions(**options), db, threads, mask)
    if dropped := len(data.cell_kept) - len(data.cells):
        if mask is None:
            note(f"{dropped:,} cells are left out: {data.quality.describe(data.min_genes)}.")
        else:
            note(f"{dropped:,} cells are not {CELL_KEPT!r} and are left out.")
    return data


def ribosomal_mask(data: FilteredMatrix, names: Sequence[str] | None = None) -> BoolArray:
    """Which kept genes are among these or, by default, the atlas's ribosomal protein genes."""
    if names is None:
        species = data.expression.genes.species
        listed = open_atlas(data.db).gene_sets("ribosomal", species=species)["gene"]
        names = listed[~listed.str.match("RPS6K", case=False)]  # S6 kinases only share the prefix.
    return np.isin(np.arange(len(data.genes)), data.positions(as_list(names)))
