"""What limits a result, for the top of the page."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from regatlas.cell_types.methods.naming import UNKNOWN
from regatlas.errors import counted
from regatlas.pipeline.report.contrasts import ContrastSummary
from regatlas.pipeline.report.findings import Findings
from regatlas.results.activity import SCORE
from regatlas.results.pipeline import RUN
from regatlas.results.quality import kept_cells

FEW_CELLS = 20  # Below this, a cluster's means rest on a handful of reads for most genes.
FEW_SAMPLES = 3  # With so few a side, only a large effect is found.
LOW_COVERAGE = 0.5  # Of a TF's targets.
MANY_REJECTED = 0.2  # Ordinary quality checks drop fewer of the cells.
# A cluster is one sample's if it has this share of the cluster, though under half of all cells.
ONE_SAMPLE = 0.9
_NAMED = 8  # Clusters in a sentence.


class Limit(NamedTuple):
    heading: str
    lines: list[str]


def limits(
    findings: Findings, clusters: pd.DataFrame, contrasts: list[ContrastSummary]
) -> list[Limit]:
    """Steps that are missing come first."""
    found = [
        *_missing_steps(findings),
        *_of_comparison(findings, contrasts),
        *_of_input(findings),
        *_of_names(findings, clusters),
        *_of_clusters(findings, clusters),
    ]
    return [*found, *_warnings(findings, found)]


def _missing_steps(findings: Findings) -> Iterator[Limit]:
    if run := RUN.find(findings.cells):
        for step, title, reason in run["skipped"].itertuples(index=False):
            if step not in findings.parameters:
                yield Limit(f"{title} left out.", [reason])
    for step in findings.outdated:
        why = "It is of other cells or clusters. Run that step again."
        yield Limit(f"The result of ra.{step} is left out.", [why])


def _warnings(findings: Findings, listed: list[Limit]) -> Iterator[Limit]:
    """The run's own, by step, less those that begin with the heading of a ``listed`` limit."""
    run = RUN.find(findings.cells)
    # The first release did not tell warnings from other notes.
    if run is not None and "is_caveat" in run["notes"]:
        notes, headings = run["notes"], tuple(each.heading.rstrip(".") for each in listed)
        is_new = notes["is_caveat"] & ~notes["step"].isin(run["skipped"]["title"])
        is_new &= ~notes["note"].str.startswith(headings)
        for step, own in notes[is_new].groupby("step", sort=False):
            yield Limit(f"{step}:", own["note"].tolist())


def _of_comparison(findings: Findings, contrasts: list[ContrastSummary]) -> Iterator[Limit]:
    if not contrasts:
        return
    asked = [each for each in contrasts if not each.within] or contrasts
    if any(each.unit == "cells" for each in asked):
        why = "The p-values hold for these specimens only, and say nothing of other donors."
        yield Limit("Cells were taken as the replicates.", [why])
    if few := [each for each in asked if each.unit != "cells" and each.fewest <= FEW_SAMPLES]:
        yield Limit("Few samples.", [_weakness(each) for each in few])
    is_matched = findings.parameters["compare"].get("like_cells")
    if not is_matched and findings.question and not findings.question.within:
        why = "So a change in the mix of cell types also shows as a change in activity."
        yield Limit("Cells of all types were compared together.", [why])


def _weakness(contrast: ContrastSummary) -> str:
    line = f"{contrast.title} rests on {contrast.replicates}. "
    line += "A TF that is not called may well have changed"
    if contrast.detectable:
        line += f": an effect below {contrast.detectable:.2g} is often missed"
    return f"{line}."


def _of_input(findings: Findings) -> Iterator[Limit]:
    cells = findings.cells
    if (rejected := int((~kept_cells(cells)).sum())) > MANY_REJECTED * cells.n_obs:
        count = f"{rejected:,} of {cells.n_obs:,} are in no cluster or comparison."
        yield Limit("Many cells failed the quality checks.", [count])
    if (scored := SCORE.find(cells)) is None:
        return
    coverage = scored["coverage"]
    if (share := coverage["coverage"].median()) < LOW_COVERAGE:
        lack = f"The data has {share:.0%} of a typical TF's targets."
        if unscored := int((~coverage["scored"]).sum()):
            lack += f" {counted(unscored, 'TF')} could not be scored."
        yield Limit("Many target genes are missing.", [lack])
    if findings.is_mapped_to_mouse:
        why = "They were mapped to mouse by orthologs, so those of the mouse alone are missed."
        yield Limit("The target genes were learned in human.", [why])


def _of_names(findings: Findings, clusters: pd.DataFrame) -> Iterator[Limit]:
    unnamed = clusters["cell_type"] == UNKNOWN
    if findings.is_clustered and unnamed.any():
        why = f"No known type fits {_some(clusters['title'][unnamed])}. See their signature genes."
        yield Limit("Clusters without a name.", [why])
    if (unsure := ((clusters["confidence"] == "low") | clusters["close_call"]) & ~unnamed).any():
        names = _some(clusters["title"][unsure])
        yield Limit("Unsure names.", [f"Check the markers for the type given to {names}."])


def _of_clusters(findings: Findings, clusters: pd.DataFrame) -> Iterator[Limit]:
    if (small := clusters["n_cells"] < FEW_CELLS).any():
        names = _some(clusters["title"][small])
        yield Limit(
            "Small clusters.", [f"With under {FEW_CELLS} cells, lists are unsteady for {names}."]
        )
    if (origins := findings.origins) is not None:
        samples = origins[origins["column"] == findings.sample_column]
        overall = samples.groupby("level")["cells"].transform("sum") / samples["cells"].sum()
        alone = samples["cluster"][(samples["share_of_cluster"] >= ONE_SAMPLE) & (overall < 0.5)]
        if len(alone):
            why = f"That donor or batch may explain {_some(clusters['title'][alone])}."
            yield Limit("Clusters from nearly one sample.", [why])


def _some(names: pd.Series) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"“{name}”" for name in names.iloc[:_NAMED]) + more
