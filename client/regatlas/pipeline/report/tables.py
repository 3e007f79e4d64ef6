"""The rows of the report's tables. ``templates/tables.toml`` has the words that explain them."""

import tomllib
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from regatlas.activity.presence import ABSENT
from regatlas.pipeline.report.contrasts import titles
from regatlas.pipeline.report.findings import Findings
from regatlas.pipeline.report.packing import packed_table

MOST_ROWS = 100_000  # Of a comparison. A browser still sorts and searches them at once.
_WORDS = tomllib.loads((files(__package__) / "templates/tables.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class ReportTable:
    rows: pd.DataFrame
    title: str
    caption: str
    headings: dict[str, str]
    file: str
    keys: int
    n_left_out: int

    def packed(self) -> dict[str, Any]:
        about = {"title": self.title, "caption": self.caption, "file": self.file, "keys": self.keys}
        columns = packed_table(self.rows[list(self.headings)])
        return about | {"leftOut": self.n_left_out, "headings": self.headings, "columns": columns}


def tables(findings: Findings, clusters: pd.DataFrame, tfs: pd.DataFrame) -> dict[str, ReportTable]:
    """Those that have rows, by name. Clusters and contrasts go by their titles."""
    rows_of = {
        "types": findings.types,
        "drivers": findings.drivers,
        "activity": _activity(findings, tfs),
        "signatures": findings.signatures,
        "makeup": findings.origins,
        "comparison": _comparison(findings),
        "programmes": _with_titles(findings.programmes),
        "mix": _with_titles(findings.mix),
        "genes": _with_titles(findings.differential_genes),
        "tfs": tfs.assign(call=np.where(tfs["scored"], "scored", "not scored")),
    }
    found = {
        name: _table(name, rows, clusters["title"])
        for name, rows in rows_of.items()
        if rows is not None and len(rows)
    }
    if findings.comparison_by_type is not None:
        both = "comparison.csv and comparison_by_type.csv"
        found["comparison"] = replace(found["comparison"], file=both)
    if "makeup" in found and findings.makeup is None:  # Only a run that clusters writes it.
        found["makeup"] = replace(found["makeup"], file="")
    return found


def _table(name: str, rows: pd.DataFrame, cluster_titles: pd.Series) -> ReportTable:
    words = _WORDS["tables"][name]
    headings = _WORDS["headings"] | words.get("headings", {})
    shown = _most_significant(rows).filter(words["columns"].split())
    if "cluster" in shown:
        shown = shown.assign(cluster=shown["cluster"].map(cluster_titles))
    return ReportTable(
        shown,
        words["title"],
        words["caption"],
        {column: headings[column] for column in shown},
        words.get("file", ""),
        words.get("keys", 2),
        n_left_out=len(rows) - len(shown),
    )


def _activity(findings: Findings, tfs: pd.DataFrame) -> pd.DataFrame | None:
    """Every TF in every cluster, scored or not."""
    if findings.activity is None or tfs["scored"].all():
        return findings.activity
    unscored = pd.DataFrame({"tf": tfs["tf"][~tfs["scored"]], "call": "not scored"})
    unscored = unscored.merge(pd.DataFrame({"cluster": findings.sizes.index}), how="cross")
    return pd.concat([findings.activity, unscored])


def _comparison(findings: Findings) -> pd.DataFrame | None:
    """Over all cells, and then in each type."""
    if findings.comparison is None:
        return None
    parts = map(_with_titles, (findings.comparison, findings.comparison_by_type))
    rows: pd.DataFrame = pd.concat(parts, ignore_index=True)
    if "presence" in rows:
        rows["call"] = rows["call"].mask(rows["presence"] == ABSENT, ABSENT)
        rows["programme"] = rows["programme"].replace(0, np.nan)
    return rows


def _with_titles(table: pd.DataFrame | None) -> pd.DataFrame | None:
    if table is None:
        return None
    return table.assign(contrast=titles(table)).replace({"call": {"none": "not called"}})


def _most_significant(rows: pd.DataFrame) -> pd.DataFrame:
    """Beyond the limit, the called rows and then those of the lowest p-values stay, in order."""
    if len(rows) <= MOST_ROWS or not {"call", "padj"} <= {*rows}:
        return rows
    best = np.lexsort((rows["padj"], rows["call"].isin(["not called", ABSENT])))[:MOST_ROWS]
    return rows.iloc[np.sort(best)]
