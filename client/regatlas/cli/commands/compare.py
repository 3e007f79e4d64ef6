"""Commands that compare conditions."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

import regatlas as ra
from regatlas.cli import options
from regatlas.cli.app import app
from regatlas.cli.running import MatrixOptions, read_cells, write_result

By = Annotated[str, Option(help="Column of groups, stages or a number.")]
Reference = Annotated[
    str | None, Option(help="Level to compare with. Default: the first of two, or else the rest.")
]
Group = Annotated[str | None, Option(help="Level to test. Default: each.")]
Order = Annotated[str | None, Option(help="Test a trend over these stages: E14,E16,adult.")]
Trend = Annotated[bool, Option("--trend", help="Test a trend over the number in --by.")]
Covariates = Annotated[
    list[str] | None, Option("--covariate", help="Column to adjust for; may be repeated.")
]
MinCells = Annotated[int, Option(help="Fewest cells of a group, or of a sample in it.")]


@app.command(rich_help_panel="TF activity")
def compare(
    cells: options.Cells,
    by: By,
    tissue: options.Tissue = None,
    network: options.Network = None,
    reference: Reference = None,
    group: Group = None,
    order: Order = None,
    trend: Trend = False,
    sample: Annotated[str | None, Option(help="Column of donors: the replicates.")] = None,
    independent_cells: Annotated[
        bool, Option("--independent-cells", help="Take each cell as a replicate.")
    ] = False,
    within: Annotated[list[str] | None, Option(help="Test in each level of this column.")] = None,
    covariates: Covariates = None,
    cell_types: Annotated[
        str | None,
        Option(help="Column that says which cells are alike. Default: cell_type, or clusters."),
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Pool all types, instead of comparing like with like.")
    ] = False,
    min_effect: Annotated[
        float | None, Option(help="A smaller effect is not called. Default: 0.2.")
    ] = None,
    depth: Annotated[
        Literal["auto", "thin", "project", "covariate", "none"],
        Option(help="How to control depth."),
    ] = "auto",
    correction: Annotated[Literal["bh", "bonferroni"], Option(help="For padj.")] = "bh",
    alpha: Annotated[float, Option(help="TFs are called below this padj.")] = 0.05,
    paper: Annotated[
        bool | None,
        Option("--paper", help="The paper's test: independent cells, no depth control."),
    ] = None,
    output: options.Result = None,
    programmes: Annotated[
        Path | None, Option(help="Also write the groups of TFs that the same genes explain here.")
    ] = None,
    by_type: Annotated[Path | None, Option(help="Also write each cell type's tests here.")] = None,
    mix: Annotated[Path | None, Option(help="Also write the change of mix here.")] = None,
    skew: Annotated[Path | None, Option(help="Also write the test of skew here.")] = None,
    monte_carlo: Annotated[Path | None, Option(help="Also write the random null here.")] = None,
    n_networks: Annotated[int, Option(min=1, help="Random networks of that null.")] = 1000,
    explain: Annotated[
        tuple[str, Path] | None,
        Option(metavar="TF FILE", help="Also write what each target adds to this TF's effect."),
    ] = None,
    per_patient: Annotated[
        bool, Option("--per-patient", help="Test inside each donor of --sample instead.")
    ] = False,
    frequency: Annotated[
        Path | None, Option(help="Also write each TF's frequency of inactivation here.")
    ] = None,
    min_cells: MinCells = 5,
    max_cells: Annotated[
        int, Option(min=0, help="Draw about this many cells; 0 for all.")
    ] = 50_000,
    seed: Annotated[int, Option(min=0, help="Seed of the random draws.")] = 0,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    min_coverage: options.MinCoverage = 5,
    db: options.Database = None,
    collection: options.Collection = None,
    threads: options.Threads = None,
) -> None:
    """Find TFs whose activity differs between groups, or follows a trend."""
    from regatlas.io.writing import write_table

    if (per_patient or frequency) and sample is None:
        raise BadParameter("--per-patient and --frequency need --sample.")
    if per_patient and (skew or monte_carlo or explain or programmes or by_type or mix):
        raise BadParameter("Of the further tables, only --frequency goes with --per-patient.")
    matrix = MatrixOptions(layer=layer, scale=scale, species=species, db=db)
    data = read_cells(
        cells,
        metadata,
        db,
        output,
        programmes,
        by_type,
        mix,
        skew,
        monte_carlo,
        frequency,
        explain[1] if explain else None,
        inputs=[network],
    )
    asked: dict[str, Any] = {
        "reference": reference,
        "group": group,
        "order": order.split(",") if order else None,
        "trend": trend,
        "sample": sample,
        "independent_cells": independent_cells,
        "within": within,
        "covariates": covariates,
        "cell_types": cell_types,
        "pool": pool,
        "min_effect": min_effect,
        "depth": depth,
        "correction": correction,
        "alpha": alpha,
        "paper": paper,
        "min_cells": min_cells,
        "max_cells": max_cells or None,
        "seed": seed,
        "tissue": tissue,
        "network": network,
        "min_coverage": min_coverage,
        "collection": collection,
        "threads": threads,
        **matrix,
    }
    table = (ra.compare_patients if per_patient else ra.compare)(data, by, **asked)
    parts = {programmes: ra.programmes, by_type: ra.compare_by_type, mix: ra.change_of_mix}
    further = {path: part(data) for path, part in parts.items() if path}
    if explain:
        further[explain[1]] = ra.explain(data, explain[0], threads=threads)
    if skew:
        further[skew] = ra.skew_test(data, threads=threads)
    if monte_carlo:
        further[monte_carlo] = ra.monte_carlo(data, n_networks=n_networks, threads=threads)
    if frequency:
        if not per_patient:
            ra.compare_patients(data, by, **asked)
        further[frequency] = ra.inactivation_frequency(data)
    for path, each in further.items():
        write_table(each, path)
    write_result(data, table, output)


@app.command(rich_help_panel="TF activity")
def compare_genes(
    cells: options.Cells,
    by: By,
    sample: Annotated[str, Option(help="Column of donors: the replicates.")],
    within: Annotated[
        list[str] | None, Option(help="Test in each level of this column. Default: cell_type.")
    ] = None,
    reference: Reference = None,
    group: Group = None,
    order: Order = None,
    trend: Trend = False,
    covariates: Covariates = None,
    alpha: Annotated[float, Option(help="Genes are called below this padj.")] = 0.05,
    min_cells: MinCells = 5,
    output: options.Result = None,
    metadata: options.Metadata = None,
    layer: options.Layer = None,
    scale: options.Scale = "auto",
    species: options.Species = None,
    db: options.Database = None,
    threads: options.Threads = None,
) -> None:
    """Find each cell type's genes that differ between conditions, on samples' summed counts."""
    data = read_cells(cells, metadata, db, output)
    table = ra.compare_genes(
        data,
        by,
        sample=sample,
        within=within or None,
        reference=reference,
        group=group,
        order=order.split(",") if order else None,
        trend=trend,
        covariates=covariates,
        alpha=alpha,
        min_cells=min_cells,
        threads=threads,
        **MatrixOptions(layer=layer, scale=scale, species=species, db=db),
    )
    write_result(data, table, output)
