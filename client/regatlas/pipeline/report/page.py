"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from anndata import AnnData

import regatlas
from regatlas.arguments.documentation import documented
from regatlas.atlas import Atlas, open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import counted
from regatlas.io.files import FilePath
from regatlas.io.writing import FORMULA, output_format, whole_file
from regatlas.notes import note, warn
from regatlas.pipeline.report.cell_types import cell_types, cluster_table
from regatlas.pipeline.report.contrasts import change_of_mix, contrasts
from regatlas.pipeline.report.evidence import Evidence
from regatlas.pipeline.report.figures import Picture, figures
from regatlas.pipeline.report.findings import Findings
from regatlas.pipeline.report.limits import limits
from regatlas.pipeline.report.packed_evidence import packed_evidence
from regatlas.pipeline.report.packing import packed_json
from regatlas.pipeline.report.tables import tables
from regatlas.results.activity import SCORE
from regatlas.results.pipeline import RUN
from regatlas.results.quality import PREPROCESS

LIBRARIES = ("anndata", "numpy", "scipy", "pandas", "numba", "matplotlib")
# Joined in this order, into one script.
_SCRIPTS = (
    *(f"libraries/{name}.min.js" for name in ("htm-preact", "d3-array")),
    *(
        f"scripts/{name}.js"
        for name in ("data", "address", "table", "charts", "tf", "views", "app")
    ),
)
_OF_CLUSTERS = ["cluster", "title", "type", "colour", "n_cells", "no_network"]


@documented('ra.report(cells, "report.html")')
def report(
    cells: AnnData, output: FilePath, *, clusters: str | None = None, db: Database = None
) -> Path:
    """Write the results that are recorded on the cells as one offline page; gives its path.

    Parameters
    ----------
    output
        The file to write, ending in ``.html``.
    clusters
        The column of ``obs`` to report on. By default, the one that the steps used.
    db
        The atlas that the steps used, whose sources are cited.
    """
    path = Path(output)
    output_format(path, [".html"])
    findings = Findings(cells, clusters)
    if findings.outdated:
        steps = ", ".join(f"ra.{step}" for step in findings.outdated)
        warn(f"Left out, since the cells or clusters have changed: {steps}. Run them again.")
    write_page(findings, open_atlas(db), path)
    note(f"Wrote {path}.")
    return path


def write_page(findings: Findings, atlas: Atlas, path: Path) -> list[Picture]:
    """Gives the page's figures, which a run also saves as files."""
    evidence, clusters = Evidence(findings, atlas), cluster_table(findings)
    compared, listed = contrasts(findings), tables(findings, clusters, evidence.tfs)
    pictures = figures(evidence, clusters)
    for_views = {
        "clusters": clusters[_OF_CLUSTERS].to_dict("records"),
        "contrasts": [asdict(each) | {"programmes": len(each.programmes)} for each in compared],
        "alpha": findings.question and findings.question.alpha,
        "tables": packed_json({name: each.packed() for name, each in listed.items()}),
        "evidence": packed_evidence(evidence),
        "formula": FORMULA,
    }
    script, run = "\n".join(map(_resource, _SCRIPTS)), RUN.find(findings.cells)
    template = _templates().get_template("report.html")
    page = template.render(
        findings=findings,
        limits=limits(findings, clusters, compared),
        types=cell_types(findings, clusters),
        contrasts=compared,
        change_of_mix=change_of_mix(findings),
        figures=pictures,
        tables=listed,
        notes=run["notes"].to_dict("records") if run else [],
        **_for_methods(findings, atlas),
        data=for_views,
        licences=_resource("libraries/LICENSES.txt"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    with whole_file(path) as partial:
        partial.write_bytes(page.encode())
    return pictures


def _for_methods(findings: Findings, atlas: Atlas) -> dict[str, Any]:
    checked, scored = PREPROCESS.find(findings.cells), SCORE.find(findings.cells)
    descriptions = atlas.collections().set_index("collection")["description"]
    return {
        "used": findings.parameters,
        "checks": checked["cells"] if checked else None,
        "coverage": scored["coverage"] if scored else None,
        "atlas": atlas.identity,
        "collections": descriptions.dropna().to_dict(),
        "sources": atlas.sources().dropna(subset="citation").fillna("").to_dict("records"),
        "version": regatlas.__version__,
        "libraries": {name: version(name) for name in LIBRARIES},
    }


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("regatlas.pipeline.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"thousands": "{:,}".format, "counted": counted, "base64": _base64}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals["address"] = lambda **view: f"#{urlencode(view)}"
    return templates


def _resource(name: str) -> str:
    return (files("regatlas.pipeline.report") / "templates" / name).read_text(encoding="utf-8")


def _base64(raw: bytes) -> str:
    return base64.b64encode(raw).decode()
