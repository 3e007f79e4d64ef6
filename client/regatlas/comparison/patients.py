"""A comparison inside each patient, and how often each TF is lost."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from anndata import AnnData

from regatlas.activity.score import ensure_scored
from regatlas.activity.scoring.options import MIN_COVERAGE, ScoreOptions
from regatlas.arguments import as_list
from regatlas.arguments.documentation import documented
from regatlas.atlas.opening import Database
from regatlas.comparison.question import MAX_CELLS, Question, effect_floor
from regatlas.comparison.study import Study
from regatlas.comparison.tables import tf_tables
from regatlas.genes import Species
from regatlas.io.network_import import NetworkInput
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note
from regatlas.results.comparison import COMPARE_PATIENTS
from regatlas.results.inheritance import inherited


@documented('ra.compare_patients(cells, "condition", sample="donor", reference="normal")')
def compare_patients(
    cells: AnnData,
    by: str,
    *,
    sample: str,
    within: str | Sequence[str] | None = None,
    paper: bool | None = None,
    tissue: str | None = None,
    network: NetworkInput | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    min_coverage: int = MIN_COVERAGE,
    db: Database = None,
    collection: str | None = None,
    threads: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """``compare`` inside each patient who has both conditions, with cells as the replicates.

    The table has the further column ``sample``. A call says that this patient's two specimens
    differ, not that the condition is the cause.

    Parameters
    ----------
    sample
        The ``obs`` column of patients.
    by, within, paper, tissue, options
        As in ``ra.compare``.
    """
    paper = bool(inherited(cells, "paper", paper))
    options = {"max_cells": MAX_CELLS, **options, "independent_cells": True, "paper": paper}
    options["min_effect"] = effect_floor(options.get("min_effect"), paper)
    question = Question(by, within=[*as_list(within), sample], patient=sample, **options)
    scoring = tissue, network, layer, scale, species, min_coverage, db, collection, threads
    ensure_scored(cells, ScoreOptions(*scoring))
    study = Study(cells, question, threads)
    study.remarks.say()
    *contrast, patient = study.comparisons[0].names
    table = tf_tables(study, study.comparisons)[0].rename(columns={patient: "sample"})
    counts = {"samples": 1} | {call: table["call"] == call for call in ("inactivated", "activated")}
    frequency = table[["tf", *contrast]].assign(**counts).groupby(["tf", *contrast]).sum()
    frequency["frequency"] = frequency["inactivated"] / frequency["samples"]
    frequency = frequency.reset_index().sort_values(
        [*contrast, "frequency"], ascending=[True] * len(contrast) + [False], ignore_index=True
    )
    note(f"{table['sample'].nunique():,} patients were tested.")
    tables = {"table": table, "frequency": frequency}
    COMPARE_PATIENTS.write(cells, study.parameters(cells), tables)
    return table


@documented("ra.inactivation_frequency(cells)")
def inactivation_frequency(cells: AnnData) -> pd.DataFrame:
    """For each TF, the share of patients in whom ``compare_patients`` called it inactivated."""
    return COMPARE_PATIENTS.read(cells)["frequency"].copy()
