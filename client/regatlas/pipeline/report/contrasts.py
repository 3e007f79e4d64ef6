"""Each contrast of a comparison, in brief."""

from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from typing import Any

import pandas as pd

from regatlas.comparison.question import USUAL_TYPES, contrast_columns
from regatlas.pipeline.report.findings import Findings
from regatlas.pl.comparisons import contrast_title
from regatlas.results.cell_labels import labels


@dataclass
class ContrastSummary:
    title: str
    question: str
    """The title without the cell type."""
    within: str
    is_trend: bool
    replicates: str
    unit: str
    """What was counted as a replicate, such as "paired samples"."""
    fewest: int
    """The replicates of the smaller side."""
    tested: int
    lost: list[str]
    gained: list[str]
    detectable: float | None
    """For the median TF."""
    programmes: list[dict[str, Any]] = field(default_factory=list)
    clusters: list[str] = field(default_factory=list)
    """Those in which most cells are of the type that it is ``within``."""


def titles(table: pd.DataFrame) -> pd.Series:
    """Each row's contrast in words."""
    names = zip(*(table[name].tolist() for name in contrast_columns(table)), strict=True)
    return pd.Series(starmap(cache(contrast_title), names), table.index, object)


def contrasts(findings: Findings) -> list[ContrastSummary]:
    """Those of the whole comparison, then those inside each cell type, in the tables' order."""
    found = [
        _summary(title, rows)
        for table in (findings.comparison, findings.comparison_by_type)
        if table is not None
        for title, rows in table.groupby(titles(table), sort=False)
    ]
    programmes, usual_type = findings.programmes, _usual_types(findings)
    if programmes is not None and len(programmes):
        by_title = {each.title: each for each in found}
        for title, rows in programmes.groupby(titles(programmes)):
            by_title[title].programmes = rows.to_dict("records")
    for each in found:
        each.clusters = [cluster for cluster, name in usual_type.items() if name == each.within]
    return found


def change_of_mix(findings: Findings) -> str:
    """The clearest change in a cell type's share, if any is significant."""
    if findings.mix is None or findings.question is None:
        return ""
    changed = findings.mix[findings.mix["padj"] < findings.question.alpha]
    if changed.empty:
        return ""
    first = changed.iloc[changed["pvalue"].argmin()]
    how = f"{'rises' if first['effect'] > 0 else 'falls'} along “{first['group']}”"
    if first["reference"]:
        how = (
            f"is {first['share_group']:.0%} of “{first['group']}” and "
            f"{first['share_reference']:.0%} of “{first['reference']}”"
        )
    return f"The mix of cells differs: “{first['cell_type']}” {how}."


def _summary(title: str, rows: pd.DataFrame) -> ContrastSummary:
    first = rows.iloc[0]
    sizes = f"{first['n_reference']:,} {first['replicates']}"
    if first["reference"] and "paired" not in first["replicates"]:
        sizes = f"{first['n_group']:,} against {sizes}"
    detectable = rows["detectable"].median() if "detectable" in rows else float("nan")
    return ContrastSummary(
        title=title,
        question=contrast_title(first["group"], first["reference"]),
        within=", ".join(first[contrast_columns(rows)[2:]]),
        is_trend=not first["reference"],
        replicates=sizes,
        unit=first["replicates"],
        fewest=int(min(first["n_group"], first["n_reference"])),
        tested=len(rows),
        lost=rows["tf"][rows["call"] == "inactivated"].tolist(),
        gained=rows["tf"][rows["call"] == "activated"].tolist(),
        detectable=float(detectable) if detectable < float("inf") else None,
    )


def _usual_types(findings: Findings) -> dict[str, str]:
    """For each cluster, the type that the comparison gave to most of its cells."""
    question = findings.question
    if question is None or findings.column is None:
        return {}
    column = next(iter(question.within), question.cell_types or USUAL_TYPES)
    if column not in findings.cells.obs:
        return {}
    counts = labels(findings.cells, column).groupby(findings.labels, observed=True).value_counts()
    most = counts[counts > 0.5 * findings.sizes.reindex(counts.index, level=0)]
    return dict(most.index)
