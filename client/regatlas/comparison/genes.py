"""Which genes differ between conditions, with each sample's summed counts as a replicate."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.comparison.controls import lacking_genes
from regatlas.comparison.counts import count_reader, summed
from regatlas.comparison.layout import (
    MOST_OUTCOMES_TOLD,
    CellLayout,
    Sides,
    covariate_columns,
    describe,
    lay_out,
    untested,
)
from regatlas.comparison.methods.ambient import (
    DEEPEST_DROPLET,
    change_may_be_soup,
    excess_soup,
    may_be_soup,
)
from regatlas.comparison.methods.design import Units, replicated_units
from regatlas.comparison.methods.matching import NAMES_TYPES, told_by
from regatlas.comparison.methods.unmeasured import unmeasured
from regatlas.comparison.methods.voom import (
    FEWEST_GENES,
    Model,
    library_sizes,
    voom,
    worth_testing,
)
from regatlas.comparison.question import USUAL_TYPES, Question
from regatlas.errors import InputError, counted, examples
from regatlas.genes import Species
from regatlas.matrix import Expression
from regatlas.matrix.filtered import filtered
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, warn
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.comparison import COMPARE_GENES
from regatlas.stats.fdr import benjamini_hochberg
from regatlas.stats.labels import crossed, group_means, membership
from regatlas.stats.regression import UntestableError

# Fewer genes that one side lacks are findings: a knocked-out gene, or those of the Y chromosome.
FEWEST_UNMEASURED = 25


@documented('ra.compare_genes(cells, "condition", sample="donor", within="cell_type")')
def compare_genes(
    cells: AnnData,
    by: str,
    *,
    sample: str,
    within: str | Sequence[str] | None = None,
    reference: str | float | None = None,
    group: str | float | None = None,
    order: Sequence[str | float] | None = None,
    trend: bool = False,
    covariates: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    min_cells: int = 5,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Test each gene for a difference or a trend between conditions, as limma-voom does.

    Counts are summed over each sample's cells in each condition. The table has a row for each gene
    and contrast, unless the gene's reads are few or may be ambient RNA of other types. It starts
    ``gene, log2_fold_change, statistic, pvalue, padj, call``, and is also kept in
    ``uns["regatlas"]["compare_genes"]["table"]``.

    Parameters
    ----------
    by, reference, group, order, trend, covariates, min_cells
        As in ``ra.compare``.
    sample
        The column of donors, which are paired where they have both conditions.
    within
        Test separately in each level of this column. Default: ``cell_type``, if the cells have it
        and it is not ``by``. ``[]`` pools all cells.
    alpha
        A gene is called ``up`` or ``down`` below this ``padj``, which is over one contrast's genes.
    """
    if sample is None:
        raise InputError("Genes are tested with samples as replicates. Name their column.")
    data = filtered(cells, layer=layer, scale=scale, species=species, db=db, threads=threads)
    if within is None and by != USUAL_TYPES and USUAL_TYPES in cells.obs:
        within = USUAL_TYPES
    elif within is None and by != USUAL_TYPES:
        warn(
            "All cells are pooled, so a change in their mix changes genes. Name a column of cell "
            "types with --within (within= in Python)."
        )
    question = Question(
        by,
        reference=reference,
        group=group,
        order=order,
        trend=trend,
        sample=sample,
        within=within,
        covariates=covariates,
        alpha=alpha,
        min_cells=min_cells,
    )
    layout = lay_out(cells, question, data.cell_kept)
    counts, names = _counts_of_units(data.expression, layout)
    a_cell = np.unique(layout.unit, return_index=True)[1]
    condition, stratum = crossed(layout.condition[a_cell]), layout.stratum[a_cell]
    lacking = unmeasured(membership(condition) @ counts)
    if lacking.sum() >= FEWEST_UNMEASURED:
        warn(lacking_genes(names[lacking]))
        counts, names = counts[:, ~lacking], names[~lacking]
    columns = covariate_columns(cells, question.covariates, layout.rows)
    reads = _by_side(counts, condition, stratum)
    is_soup, excess = np.zeros(reads.shape, bool), np.zeros_like(reads[:, 0])
    if counts.sum() / len(layout.rows) <= DEEPEST_DROPLET and _strata_are_types(cells, layout):
        is_soup, excess = may_be_soup(reads), excess_soup(reads)

    tables, failed, left_out = [], [], np.zeros(len(names))
    for sides in layout.contrasts(question):
        try:
            units, libraries, model = _libraries(sides, layout, counts, columns, min_cells)
            wanted = worth_testing(libraries, min(*units.sizes, max(len(libraries) // 2, 2)))
            own = np.unique(layout.unit[sides.members])
            at = np.unique(condition[own]), stratum[own[0]]
            rates = reads[at] / reads[at].sum(axis=1, keepdims=True)
            ambient = wanted & (is_soup[at].all(axis=0) | change_may_be_soup(rates, excess[at[0]]))
            is_own = ~ambient[wanted]
            table = _tested(libraries[:, wanted], names[wanted], is_own, units, model, alpha)
            tables.append(table.assign(**sides.names))
            left_out += libraries.sum(axis=0) * ambient
        except UntestableError as error:
            failed.append((sides, error))
            continue
        if len(tables) <= MOST_OUTCOMES_TOLD:
            up, down = ((tables[-1]["call"] == call).sum() for call in ("up", "down"))
            genes = counted(len(tables[-1]), "gene")
            note(f"{describe(sides.names)}: of {genes}, {up:,} up and {down:,} down.")
    if left_out.any():
        most = names[np.argsort(-left_out)[: np.count_nonzero(left_out)]]
        note(
            "Genes are not tested in a type where their reads may be ambient RNA from other "
            f"types. That applies to {counted(len(most), 'gene')}: {examples(most)}."
        )
    for reason in untested(failed, len(tables)):
        warn(reason)
    table = pd.concat(tables, ignore_index=True)
    COMPARE_GENES.write(cells, {"question": asdict(question), **data.summary()}, {"table": table})
    return table


def _counts_of_units(expression: Expression, layout: CellLayout) -> tuple[FloatArray, pd.Index]:
    """Units × genes, in one pass over the matrix; a gene that is named twice is summed."""
    read = count_reader(expression)
    if read is None:
        raise InputError(
            "Genes are compared on counts, and none can be recovered from these values. Name a "
            "layer of counts with --layer (layer= in Python)."
        )
    shape = layout.unit.max() + 1, len(expression.cells)
    units = sparse.csr_matrix((np.ones(len(layout.rows)), (layout.unit, layout.rows)), shape)
    counts = summed(expression, units, read)
    genes = expression.genes
    return counts @ membership(crossed(genes.first)).T, expression.names[genes.is_first]


def _strata_are_types(cells: AnnData, layout: CellLayout) -> bool:
    """Types share a soup, as tissues do not. Without labels to check, strata are types."""
    if USUAL_TYPES not in cells.obs:
        return True
    types = pd.factorize(cells.obs[USUAL_TYPES].iloc[layout.rows], use_na_sentinel=False)[0]
    strata, nothing = layout.stratum, np.zeros_like(types)
    alike = max(told_by(types, strata, nothing), told_by(strata, types, nothing))
    return alike > NAMES_TYPES


def _by_side(counts: FloatArray, condition: IntArray, stratum: IntArray) -> FloatArray:
    """Conditions × strata × genes, from the units' counts."""
    reads = np.zeros((condition.max() + 1, stratum.max() + 1, counts.shape[1]))
    np.add.at(reads, (condition, stratum), counts)
    return reads


def _libraries(
    sides: Sides, layout: CellLayout, counts: FloatArray, covariates: FloatArray, min_cells: int
) -> tuple[Units, FloatArray, Model]:
    """A contrast's replicates, their summed counts, and their model."""
    if not len(sides.members):
        raise UntestableError("it has no cells")
    sample = layout.sample[sides.members]
    library = crossed(sample, sides.level)
    means = group_means(library)
    units = replicated_units(library, sample, means @ sides.x, sides.is_trend, min_cells)
    # A library is several of the layout's units where the rest is pooled.
    parts, first = np.unique(layout.unit[sides.members], return_index=True)
    sums = (membership(library[first]) @ counts[parts])[units.kept]
    others = (means @ covariates[sides.members])[units.kept]
    if units.is_paired:
        return units, sums, Model(units.x, others, units.owner)
    # A sample is one replicate, even if it has cells of several levels.
    of_samples = group_means(units.owner)
    one_block = np.zeros(of_samples.shape[0], np.int64)
    model = Model(of_samples @ units.x, of_samples @ others, one_block)
    return units, membership(units.owner) @ sums, model


def _tested(
    counts: FloatArray, names: pd.Index, is_own: BoolArray, units: Units, model: Model, alpha: float
) -> pd.DataFrame:
    """A row for each gene that ``is_own``. The others help to normalise, which stays unbiased."""
    if len(names) < FEWEST_GENES or not counts.any(axis=1).all():
        raise UntestableError("its samples have too few reads")
    tests, level = voom(counts, library_sizes(counts), model)
    padj, (low, high) = np.ones(len(names)), tests.interval(alpha)
    padj[is_own] = benjamini_hochberg(tests.pvalue[is_own])
    table = pd.DataFrame(
        {
            "gene": names,
            "log2_fold_change": tests.effect,
            "statistic": tests.statistic,
            "pvalue": tests.pvalue,
            "padj": padj,
            "call": np.where(padj < alpha, np.where(tests.effect > 0, "up", "down"), "none"),
            "ci_low": low,
            "ci_high": high,
            "log2_cpm": level,
            "replicates": units.kind,
            "n_group": units.sizes[1],
            "n_reference": units.sizes[0],
        }
    )
    return table[is_own].iloc[np.argsort(-np.abs(tests.statistic[is_own]), kind="stable")]
