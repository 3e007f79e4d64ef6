"""Which TFs are more or less active in one group of cells than in another."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from regatlas.activity.score import ensure_scored
from regatlas.activity.scoring.options import MIN_COVERAGE, ScoreOptions
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.comparison.layout import MOST_OUTCOMES_TOLD, describe
from regatlas.comparison.question import MAX_CELLS, Depth, Question, effect_floor
from regatlas.comparison.study import Comparison, Study
from regatlas.comparison.tables import gene_effect_table, mix_table, tf_tables
from regatlas.errors import InputError, counted
from regatlas.genes import Species
from regatlas.io.network_import import NetworkInput
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note
from regatlas.results.comparison import COMPARE
from regatlas.results.inheritance import inherited
from regatlas.stats.fdr import Correction


@documented('ra.compare(cells, "condition", reference="normal", sample="donor", tissue="lung")')
def compare(
    cells: AnnData,
    by: str,
    *,
    reference: str | float | None = None,
    group: str | float | None = None,
    order: Sequence[str | float] | None = None,
    trend: bool = False,
    sample: str | None = None,
    independent_cells: bool = False,
    within: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] | None = None,
    cell_types: str | None = None,
    pool: bool = False,
    min_effect: float | None = None,
    depth: Depth = "auto",
    correction: Correction = "bh",
    alpha: float = 0.05,
    paper: bool | None = None,
    min_cells: int = 5,
    max_cells: int | None = MAX_CELLS,
    seed: int = 0,
    tissue: str | None = None,
    network: NetworkInput | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    min_coverage: int = MIN_COVERAGE,
    db: Database = None,
    collection: str | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Test each TF's activity, and its own expression, for a difference or a trend.

    Like cells are compared with like, so a change in the mix of cells is no change in activity. The
    table has a row for each TF and contrast, the leaders of programmes first, and starts ``tf,
    effect, statistic, pvalue, padj, call``. ``effect`` is the group minus the reference, or the
    slope of a trend. It is also kept in ``uns["regatlas"]["compare"]["table"]``. For the rest, see
    ``ra.programmes``, ``ra.compare_by_type`` and ``ra.change_of_mix``.

    Parameters
    ----------
    by
        The column of ``obs`` with the groups, the stages or a number.
    reference, group
        Each level, or only ``group``, is tested against ``reference``, or else against the rest.
        Of just two levels, the first is the reference.
    order, trend
        Test a trend over these stages, or over the number in ``by``. A column with fractions is
        taken as a number without being asked.
    sample, independent_cells
        One is needed: the column of donors, which are paired where they have both conditions, or
        the statement that cells are replicates.
    within
        Test separately in each level of this column, such as the cell type.
    covariates
        Columns to adjust for. Numeric ones enter as numbers.
    cell_types
        The column that says which cells are alike. Default: ``cell_type``, if the sides share its
        types, or else clusters found for the purpose.
    pool
        Compare all cells of one side with all of the other, whatever their types.
    min_effect
        A smaller effect is not called. Default: 0.2, or 0 for the paper's test.
    depth
        ``"auto"`` thins the counts to equal depth. If no counts can be recovered, it projects the
        effect of depth out of the z-scores. ``"covariate"`` adjusts for the detected genes.
    correction, alpha
        ``padj`` is over the TFs of one contrast, and a TF is called below ``alpha``.
    paper
        The paper's test: least squares on pooled, independent cells, no controls, Bonferroni. By
        default as in ``ra.preprocess``.
    min_cells
        The fewest cells of a group, or of a sample in a group.
    max_cells, seed
        Larger data is cut to about this many cells at random. None takes all.
    tissue, network, layer, scale, species, min_coverage, db, collection
        Score the cells first, as ``score`` does. By default, the last scoring is used.
    """
    paper = bool(inherited(cells, "paper", paper))
    question = Question(
        by,
        reference=reference,
        group=group,
        order=order,
        trend=trend,
        sample=sample,
        independent_cells=independent_cells,
        within=within,
        covariates=covariates,
        cell_types=cell_types,
        pool=pool,
        min_effect=effect_floor(min_effect, paper),
        depth=depth,
        correction=correction,
        alpha=alpha,
        paper=paper,
        min_cells=min_cells,
        max_cells=max_cells,
        seed=seed,
    )
    scoring = tissue, network, layer, scale, species, min_coverage, db, collection, threads
    ensure_scored(cells, ScoreOptions(*scoring))
    study = Study(cells, question, threads)
    study.remarks.say()
    table, of_programmes = tf_tables(study, study.comparisons)
    tables = {"table": table, "programmes": of_programmes}
    by_type = study.by_type() if len(study.like.names) > 1 and not question.within else []
    if by_type:
        tables["by_type"] = tf_tables(study, by_type)[0]
    tables["gene_effects"] = gene_effect_table(study, [*study.comparisons, *by_type])
    if (mix := mix_table(study)) is not None:
        tables["mix"] = mix
    for number, each in enumerate(study.comparisons[:MOST_OUTCOMES_TOLD]):
        note(_outcome(each, table.iloc[number * len(study.tfs) :][: len(study.tfs)]))
    COMPARE.write(cells, study.parameters(cells), tables)
    return table


@documented("ra.programmes(cells)")
def programmes(cells: AnnData) -> pd.DataFrame:
    """The findings of the last ``compare``: groups of called TFs that the same genes explain.

    Each has its best-supported ``leaders``, its number of ``followers``, and the ``genes`` that add
    most to the leaders' effects.
    """
    return _recorded(cells, "programmes", "Run ra.compare again.")


@documented("ra.compare_by_type(cells)")
def compare_by_type(cells: AnnData) -> pd.DataFrame:
    """The last ``compare`` inside each cell type that has the replicates, named in ``within``."""
    why = "It needs two or more cell types, one with enough replicates, and no pool= or within=."
    return _recorded(cells, "by_type", why)


@documented("ra.change_of_mix(cells)")
def change_of_mix(cells: AnnData) -> pd.DataFrame:
    """Each cell type's share of the two sides of the last ``compare``, and the test of its change.

    ``effect`` is the difference, or slope, of the share. The replicates are those of ``compare``.
    """
    return _recorded(cells, "mix", "It needs two or more cell types that were not pooled.")


def _recorded(cells: AnnData, table: str, why_not: str) -> pd.DataFrame:
    tables = COMPARE.read(cells).tables
    if table not in tables:
        raise InputError(f"The last ra.compare gave no such table. {why_not}")
    return tables[table].copy()


def _outcome(each: Comparison, table: pd.DataFrame) -> str:
    lost, gained = ((table["call"] == call).sum() for call in ("inactivated", "activated"))
    said = (
        f"{describe(each.names)}, on {_replicates(each)}: of {len(table):,} TFs, "
        f"{lost:,} inactivated and {gained:,} activated"
    )
    if lost + gained:
        return f"{said}, in {counted(table['programme'].max(), 'programme')}."
    return f"{said}. An effect below about {table['detectable'].median():.2g} could be missed."


def _replicates(each: Comparison) -> str:
    (n_reference, n_group), kind = each.design.sizes, each.design.kind
    one_number = each.contrast.is_trend or kind == "paired samples"
    return f"{n_group:,} {kind}" if one_number else f"{n_group:,} and {n_reference:,} {kind}"
