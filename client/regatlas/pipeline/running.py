"""From cells to a folder of results."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from regatlas.activity.score import score_on_demand, score_with
from regatlas.activity.scoring.options import MIN_COVERAGE, ScoreOptions
from regatlas.arguments import as_list
from regatlas.arguments.documentation import documented
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.cell_types.annotate import annotate
from regatlas.clustering.cluster import cluster
from regatlas.driving_force.drivers import drivers
from regatlas.driving_force.evidence import tissue_tfs
from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.io.files import FilePath
from regatlas.io.metadata import join_metadata
from regatlas.io.network_import import NetworkInput, user_network
from regatlas.matrix.filtered import filtered
from regatlas.matrix.groups import groups_of
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.matrix.passes import on_workers
from regatlas.matrix.sharing import normalising_once
from regatlas.notes import note
from regatlas.numeric.parallel import thread_count
from regatlas.pipeline.comparing import compare_conditions
from regatlas.pipeline.correction import PlannedCorrection, plan_correction
from regatlas.pipeline.files import check_storable, write_files
from regatlas.pipeline.folder import REPORT, RunFolder
from regatlas.pipeline.large import RunInput, is_large, keep_found_activity
from regatlas.pipeline.plan import check_columns, check_question, question_of
from regatlas.pipeline.report.findings import Findings
from regatlas.pipeline.steps import TITLES, Steps
from regatlas.quality.preprocess import preprocess
from regatlas.results.cell_types import ANNOTATE
from regatlas.results.clustering import CLUSTER, EMBED, EMBEDDING_KEY
from regatlas.results.comparison import COMPARE, COMPARE_GENES
from regatlas.results.driving_force import DRIVERS
from regatlas.results.pipeline import RUN
from regatlas.results.signature_genes import SIGNATURES
from regatlas.signature_genes.signatures import signatures


@documented('ra.run("cells.h5ad", "lung", output="results")')
def run(
    cells: AnnData | FilePath | Sequence[FilePath],
    tissue: str | None = None,
    *,
    output: FilePath | None = None,
    network: NetworkInput | None = None,
    clusters: str | None = None,
    embedding: str | None = None,
    min_genes: int | None = None,
    max_mito: float | None = None,
    sample: str | None = None,
    batch: str | Sequence[str] | None = None,
    correct: bool | None = None,
    by: str | None = None,
    reference: str | float | None = None,
    group: str | float | None = None,
    order: Sequence[str | float] | None = None,
    trend: bool = False,
    independent_cells: bool = False,
    within: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] | None = None,
    cell_types: str | None = None,
    pool: bool = False,
    alpha: float | None = None,
    metadata: pd.DataFrame | FilePath | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    min_coverage: int = MIN_COVERAGE,
    db: Database = None,
    collection: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
) -> pd.DataFrame:
    """Quality checks, TF activity, clusters, cell types, signatures, drivers and a comparison.

    Every step records its result on the cells. One that cannot apply is named in a note and in the
    report, and the rest goes on.

    Beyond 50,000 cells, h5ad, zarr and 10x ``.h5`` files are read a block at a time, and each
    cell's activity is kept only for the TFs that stand out, in ``obsm["score_scira_found"]``.

    Parameters
    ----------
    cells
        An AnnData, or any file, folder or list of them that ``ra.read`` takes.
    tissue
        Favours this tissue's cell types and TFs, and excludes none.
    output
        The folder for the tables, ``result.h5ad`` and ``report.html``. Without it, none is written.
    network
        Your own regulons, in place of the atlas's.
    clusters, embedding
        A column of your own clusters, or else a key of ``obsm`` to cluster on.
    min_genes, max_mito, sample
        As in ``ra.preprocess``. The samples are also a comparison's replicates.
    batch, correct
        As in ``ra.cluster``. The clusters are also corrected for ``by``, unless its levels are
        cell types or stages.
    by, reference, group, order, trend, independent_cells, within, covariates, cell_types, pool
        As in ``ra.compare``. They may name the columns that this run makes. With ``sample``, genes
        are compared too.
    alpha
        TFs and genes are called below this adjusted p-value. Default: 0.05.

    Returns
    -------
    One row per ``cluster``: its ``cell_type``, ``n_cells``, the first ``active_tfs``, ``drivers``
    and ``signature`` genes, the evidence for the type, why it has ``no_network``, if so, and the
    ``subtype`` and the type's ``confidence``.
    """
    asked = {
        "reference": reference,
        "group": group,
        "order": order,
        "trend": trend,
        "independent_cells": independent_cells,
        "within": within,
        "covariates": covariates,
        "cell_types": cell_types,
        "pool": pool,
        "alpha": alpha,
    }
    asked = {name: each for name, each in asked.items() if each is not None and each is not False}
    question = question_of(by, sample, asked)
    thread_count(threads)
    atlas = open_atlas(db, collection=collection)
    tissue_tfs(atlas, tissue)  # Refuses a misspelt one.
    paths = [] if isinstance(cells, AnnData) else _paths(cells)
    tables = [Path(each) for each in (metadata, network) if isinstance(each, str | os.PathLike)]
    folder = None if output is None else RunFolder(Path(output), [*paths, *tables, atlas.path])
    genes = () if network is None else user_network(network, atlas.gene_index).genes.names
    idle = {
        "cluster": clusters is not None,
        "compare": question is None,
        "compare_genes": question is None or sample is None,
        "write": folder is None,
    }
    steps = Steps([step for step in TITLES if not idle.get(step)])

    with steps.listening(), normalising_once(), ExitStack() as stack, on_workers(scheduler):
        files = None
        if not isinstance(cells, AnnData):
            files = RunInput(paths, metadata, atlas, genes, stack)
            cells = files.cells(for_workers=scheduler is not None)
        elif metadata is not None:
            cells.obs = join_metadata(cells.obs, metadata)
        check_columns(cells, clusters, embedding, as_list(batch), question)
        if folder is not None:
            check_storable(cells)
        shared: dict[str, Any] = {"db": atlas, "threads": threads}

        steps.begin("preprocess")
        check = partial(preprocess, sample=sample, min_genes=min_genes, max_mito=max_mito, **shared)
        cells = _checked(cells, partial(check, layer=layer, scale=scale, species=species), files)
        if scheduler is not None and filtered(cells, **shared).expression.matrix.in_memory:
            note("The cells are in this machine's memory, so the scheduler's workers are not used.")
        steps.begin("score")
        scored_tissue = "all" if network is None else None
        stated = layer, scale, species, min_coverage
        scoring = ScoreOptions(scored_tissue, network, *stated, own_symbols=True, **shared)
        (score_on_demand if is_large(cells) else score_with)(cells, scoring)
        if clusters is None:
            steps.begin("cluster")
            plan = plan_correction(
                cells, PlannedCorrection(as_list(batch), correct), question, atlas
            )
            cluster(cells, embedding=embedding, batch=plan.batch, correct=plan.correct, **shared)
            clusters = CLUSTER.column_to_write(cells)
        with steps.if_it_applies("annotate"):
            if is_large(cells):
                data = filtered(cells, **shared)
                data.sum_ahead(groups_of(data, clusters).codes)
            _name_types(cells, clusters, tissue, shared)
        if "annotate" in steps.skipped:
            ANNOTATE.forget(cells)
        if question is not None:
            check_question(cells, question)
        with steps.if_it_applies("signatures"):
            signatures(cells, clusters, **shared)
        with steps.if_it_applies("drivers"):
            drivers(cells, clusters, tissue=tissue, network=network, **shared)
        if question is not None:
            compare_conditions(cells, clusters, question, asked, steps, shared)

        findings = Findings(cells, clusters)
        if is_large(cells):
            keep_found_activity(findings)
        RUN.write(cells, {"tissue": tissue, "clusters": clusters, "by": by}, steps.tables())
        if folder is not None:
            steps.begin("write")
            with folder.replacing() as scratch:
                write_files(findings, atlas, scratch)
            note(f"Done. Open {folder.path / REPORT}")
    return findings.summary


def _paths(given: FilePath | Sequence[FilePath]) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(each).expanduser() for each in listed]


def _checked(
    cells: AnnData, check: Callable[[AnnData], pd.DataFrame], files: RunInput | None
) -> AnnData:
    """The checked cells, without an earlier run's results or an unfiltered file's droplets."""
    is_empty = check(cells)["empty_droplet"].to_numpy()
    if files is not None and is_empty.mean() > 0.5:  # A few failed wells keep their rows.
        note(f"{is_empty.sum():,} empty droplets are dropped, and are in none of the files.")
        cells = files.only(cells, ~is_empty)
        check(cells)
    for earlier in (RUN, SIGNATURES, DRIVERS, COMPARE, COMPARE_GENES, EMBED):
        earlier.forget(cells)
    cells.obsm.pop(EMBEDDING_KEY, None)
    return cells


def _name_types(cells: AnnData, clusters: str, tissue: str | None, shared: dict[str, Any]) -> None:
    if clusters == ANNOTATE.column_to_write(cells):
        ANNOTATE.forget(cells)  # An earlier run's types, now the user's own clusters.
    if clusters == ANNOTATE.column_to_write(cells):
        raise InputError(f"They would overwrite the clusters in {clusters!r}. Rename that column.")
    annotate(cells, clusters, tissue=tissue, **shared)
