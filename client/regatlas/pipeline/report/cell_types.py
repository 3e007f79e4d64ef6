"""The clusters as the report names them, gathered into cell types."""

from dataclasses import dataclass

import pandas as pd

from regatlas.cell_types.methods.naming import UNKNOWN
from regatlas.pipeline.report.findings import Findings
from regatlas.pl.canvas import colour

TFS_LISTED = 8  # What fits on a line.


@dataclass(frozen=True)
class CellType:
    name: str
    n_cells: int
    clusters: list[dict[str, object]]
    """Rows of ``cluster_table``."""
    tfs: dict[str, str]
    """The first TFs, each with its confidence if it has one."""


def cluster_table(findings: Findings) -> pd.DataFrame:
    """The summary by cluster, with a ``title``, a ``colour``, and the ``type`` to list it under.

    The user's own labels, and clusters that got no name, are each a type by themselves. A title
    has the subtype unless that is unsure, when it stands under ``perhaps``. The ``confidence`` is
    that of the name in the title.
    """
    table = findings.summary.set_index("cluster", drop=False).rename_axis(None).assign(perhaps="")
    title = kind = table["cluster"]
    if findings.is_clustered or all(name.isdigit() for name in title):
        is_sure = table["subtype_confidence"].isin(["high", "medium"])
        name = table["cell_type"].mask(is_sure, table["subtype"])
        table["perhaps"] = table["subtype"].mask(is_sure, "")
        table["confidence"] = table["confidence"].mask(is_sure, table["subtype_confidence"])
        is_named = name.notna() & ~name.isin(["", UNKNOWN])
        title = (title + ": " + name).where(is_named, "Cluster " + title)
        kind = table["cell_type"].where(is_named, title)
    return table.assign(title=title, type=kind, colour=list(map(colour, range(len(table)))))


def cell_types(findings: Findings, clusters: pd.DataFrame) -> list[CellType]:
    """The largest first."""
    ranked = ranked_tfs(findings)
    found = [
        CellType(name, int(own["n_cells"].sum()), own.to_dict("records"), _first_tfs(ranked, own))
        for name, own in clusters.groupby("type", sort=False)
    ]
    return sorted(found, key=lambda each: -each.n_cells)


def ranked_tfs(findings: Findings) -> pd.DataFrame:
    """Each cluster's drivers or, if there are none, its raised TFs; the best first."""
    ranked = findings.raised if findings.drivers is None else findings.drivers
    if ranked is None:
        return pd.DataFrame(columns=["cluster", "tf", "rank", "confidence"])
    return ranked if "confidence" in ranked else ranked.assign(confidence="")


def _first_tfs(ranked: pd.DataFrame, clusters: pd.DataFrame) -> dict[str, str]:
    """Clusters count by their cells, and the largest that lists a TF gives its confidence."""
    own = ranked[ranked["cluster"].isin(clusters.index)]
    own = own.assign(n_cells=clusters["n_cells"].reindex(own["cluster"]).to_numpy())
    merit = own["n_cells"] / own["rank"].astype(float) ** 0.5
    first = merit.groupby(own["tf"], sort=False).sum().nlargest(TFS_LISTED).index
    by_size = own.sort_values("n_cells", ascending=False, kind="stable").drop_duplicates("tf")
    return by_size.set_index("tf")["confidence"][first].to_dict()
