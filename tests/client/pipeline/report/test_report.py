"""What the report of simulated cells says, read without a browser."""

import base64
import html
import json
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from regatlas.comparison.controls import DEPTH_NOTES
from regatlas.pipeline.report import page as report_page
from regatlas.pipeline.report.cell_types import cell_types, cluster_table
from regatlas.pipeline.report.evidence import Evidence
from regatlas.pipeline.report.figures import figures
from regatlas.pipeline.report.findings import Findings
from regatlas.pipeline.report.limits import limits
from simulations import LABELS, LOST, TINY, simulated_study

TEMPLATES = report_page._templates()


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Gives the page of some cells, without figures."""
    monkeypatch.setattr(report_page, "figures", lambda *_: [])
    monkeypatch.setattr(report_page, "_templates", lambda: TEMPLATES)
    return lambda cells: ra.report(cells, tmp_path / "report.html").read_text(encoding="utf-8")


def words(page, start, end="</section>"):
    part = page.partition(f'id="{start}">')[2].partition(end)[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", "", part)).split())


def data_of(page):
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    return data | {"tables": json.loads(zlib.decompress(base64.b64decode(data["tables"])))}


def texts_of(svg):
    return {each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")}


def test_figures_are_vector_files_with_whole_labels(folder):
    for name in ("cell_types", "tfs", "signatures", "makeup"):
        svg = (folder / f"figure_{name}.svg").read_bytes()
        assert {*LABELS} <= texts_of(svg)
        assert b"<image" not in svg
    assert TINY in texts_of(svg)
    assert LOST in texts_of((folder / "figure_comparison.svg").read_bytes())
    assert plt.get_fignums() == []


def test_labels_in_any_script_are_drawn_without_a_warning(result):
    findings = Findings(result)
    clusters = cluster_table(findings).replace({"T/NK": "肝細胞"})
    findings.signatures = findings.activity = findings.origins = findings.comparison = None
    [drawn] = figures(Evidence(findings, ra.open_atlas()), clusters)
    assert "肝細胞" in texts_of(drawn.svg)


def test_methods_name_the_design_versions_parameters_and_sources(folder, result):
    methods = words((folder / "report.html").read_text(encoding="utf-8"), "methods")
    coverage = result.uns["regatlas"]["score"]["coverage"]
    for expected in (
        f"regatlas {ra.__version__}",
        "The regulons were the user's own",
        f"{coverage['scored'].sum()} of {len(coverage)} TFs were scored",
        "(<i>ill</i> against well), with the samples in “donor” as replicates",
        "6 paired samples",
        "Genes were tested on each sample's summed counts",
        "taken from the column “kind”",
        "Teschendorff and Wang 2020",
        "Guo et al. 2015",
        "Lambert et al. 2018",
        ra.open_atlas().identity["content_hash"],
        "min_coverage=5",
    ):
        assert expected in methods


@pytest.mark.parametrize("control", DEPTH_NOTES)
def test_methods_describe_every_control_of_depth(result, report, control):
    result.uns["regatlas"]["compare"]["parameters"]["depth_control"] = control
    assert re.search(r"Sequencing depth was \w", report(result))


def test_stages_of_a_mouse_are_drawn_and_described_in_order(report):
    cells = simulated_study()
    cells.var_names = cells.var_names.str.capitalize()
    stages = ["late", "early", "adult"]
    cells.obs["stage"] = np.resize(np.repeat(stages, 7), cells.n_obs)
    ra.score(cells, "liver", species="mouse")
    ra.compare(cells, "stage", order=stages, independent_cells=True, pool=True)
    page = report(cells)
    assert "stages late, early, adult of “stage”, in that order" in words(page, "methods")
    assert "mapped from human to mouse" in words(page, "methods")
    assert "Cells were taken as the replicates" in words(page, "limits", "</div>")
    assert 'id="cell-types"' not in page

    findings = Findings(cells)
    evidence = Evidence(findings, ra.open_atlas())
    means = cells.obsm["score_scira"][LOST].groupby(cells.obs["stage"]).mean()[stages]
    np.testing.assert_allclose(evidence.condition_activity[LOST], means, atol=1e-6)
    drawn = {each.file: each.svg for each in figures(evidence, cluster_table(findings))}
    assert {*stages} <= texts_of(drawn["figure_trend.svg"])
    assert Findings(cells, "kind").origins["level"].unique().tolist() == stages


def test_two_donors_against_two_do_not_read_as_no_effect(result, report):
    cells = result[result.obs["donor"].cat.codes < 4].copy()
    cells.obs["arm"] = np.where(cells.obs["donor"].cat.codes < 2, "a", "b")
    table = ra.compare(cells, "arm", sample="donor", cell_types="kind")
    said = words(report(cells), "limits", "</div>")
    assert "b against a rests on 2 against 2 samples" in said
    assert f"an effect below {table['detectable'].median():.2g} is often missed" in said


def test_a_cluster_of_one_donor_is_a_limit(result, report):
    assert "may explain “T/NK”" not in words(report(result), "limits", "</div>")
    result.obs.loc[result.obs["kind"] == "T/NK", "donor"] = "donor 0"
    assert re.search(
        "donor or batch may explain .*“T/NK”", words(report(result), "limits", "</div>")
    )


def test_clusters_of_one_type_are_listed_together_under_names_that_are_sure(result):
    findings = Findings(result)
    findings.is_clustered = True
    named = pd.DataFrame(
        [("T cells", "CD4", "medium"), ("T cells", "CD8", "low"), *[("unknown", "", "none")] * 2],
        [*LABELS, TINY],
        ["cell_type", "subtype", "subtype_confidence"],
    )
    findings.types = findings.types.assign(confidence="high").set_index("cluster", drop=False)
    findings.types[named.columns] = named
    clusters = cluster_table(findings).loc[named.index]
    assert clusters["title"].tolist()[:3] == ["<b>bold</b>: CD4", "=1+1: T cells", "Cluster T/NK"]
    assert clusters["confidence"].tolist()[:2] == ["medium", "high"]
    assert [each.n_cells for each in cell_types(findings, clusters)] == [120, 60, 3]


def test_a_saved_result_gives_the_same_report(folder, result, report):
    def without_figures(page):
        return re.sub('<section id="figures">.*?</section>', "", page, flags=re.DOTALL)

    original = (folder / "report.html").read_text(encoding="utf-8")
    assert without_figures(report(result)) == without_figures(original)


@pytest.mark.parametrize("change", ["subset", "relabel"])
def test_results_of_other_clusters_are_left_out(result, report, change):
    if change == "subset":
        result = result[20:].copy()
    else:
        result.obs.loc[result.obs_names[:20], "kind"] = "T/NK"
    page = report(result)
    for step in ("annotate", "signatures", "drivers"):
        assert f"ra.{step} is left out" in words(page, "limits", "</div>")
    assert {*data_of(page)["tables"]} & {"types", "signatures", "drivers", "activity"} == {
        "activity"
    }


def test_beyond_the_limits_calls_and_small_clusters_stay(result, report, monkeypatch):
    findings = Findings(result)
    calls = pd.concat([findings.comparison, findings.comparison_by_type])["call"]
    n_called = int((calls != "none").sum())
    monkeypatch.setattr("regatlas.pipeline.report.tables.MOST_ROWS", n_called)
    monkeypatch.setattr("regatlas.pipeline.report.evidence.MOST_CELLS", 30)
    table = data_of(report(result))["tables"]["comparison"]
    assert table["leftOut"] == len(calls) - n_called
    assert {*table["columns"]["call"]["levels"]} <= {"activated", "inactivated"}
    drawn = result.obs["kind"].iloc[Evidence(findings, ra.open_atlas()).cell_map.rows]
    assert drawn.value_counts().to_dict() == {**dict.fromkeys(LABELS, 30), TINY: 3}


def test_the_page_does_not_grow_with_the_cells(report, monkeypatch):
    monkeypatch.setattr("regatlas.pipeline.report.evidence.MOST_CELLS", 150)
    cells, rng = simulated_study()[:, :300].copy(), np.random.default_rng(0)
    edges = pd.DataFrame({"source": np.repeat([*"ABC"], 100), "target": cells.var_names})
    sizes = []
    for copies in (2, 50):
        many = anndata.concat([cells] * copies, index_unique="-")
        many.obsm["X_umap"] = rng.normal(size=(many.n_obs, 2))
        ra.preprocess(many, min_genes=1)
        ra.score(many, network=edges)
        ra.signatures(many, "kind", markers={}, n_genes=3)
        sizes.append(len(report(many)))
    assert sizes[1] - sizes[0] < 0.1 * many.n_obs  # A single bit for each cell would be more.


def test_methods_name_the_version_that_made_the_results(report):
    cells = anndata.read_h5ad(Path(__file__).parents[3] / "data" / "released" / "result.h5ad")
    assert "analysed with regatlas 0.1.0." in words(report(cells), "methods")


def test_names_that_are_missing_or_unsure_are_limits_once(result):
    findings = Findings(result)
    findings.is_clustered = True
    findings.types = findings.types.assign(
        cell_type=["unknown", "B cells", "T cells", "T cells"],
        confidence=["none", "low", "high", "high"],
        subtype_confidence="none",
        runner_up_score=0.0,
    )
    notes = [("Cell types", "Unsure names: 2.", True), ("Cell types", "Odd genes.", True)]
    result.uns["regatlas"]["run"]["notes"] = pd.DataFrame(
        notes, None, ["step", "note", "is_caveat"]
    )
    found = dict(limits(findings, cluster_table(findings), []))
    first, second = findings.types["cluster"][:2]
    assert f"fits “Cluster {first}”." in found["Clusters without a name."][0]
    assert found["Unsure names."] == [
        f"Check the markers for the type given to “{second}: B cells”."
    ]
    assert found["Cell types:"] == ["Odd genes."]


def test_raised_tfs_with_mrna_come_first_and_faint_ones_are_told_apart(result, monkeypatch):
    raised = Findings(result).raised
    cluster = raised["cluster"].mode()[0]
    unseen, faint, third = raised["tf"][raised["cluster"] == cluster][:3]

    def presence(_cells, _codes, tfs):
        return pd.DataFrame([np.where(tfs == unseen, "unknown", "present")] * 4)

    monkeypatch.setattr("regatlas.pipeline.report.findings.presence", presence)
    findings = Findings(result)
    findings.drivers = pd.DataFrame(
        {"cluster": cluster, "tf": [faint, third], "body_activity": [2.9, 3.1], "grade": "A"}
    )
    assert findings.activity.set_index(["cluster", "tf"])["call"][cluster, faint] == "faint"
    listed = findings.raised["tf"][findings.raised["cluster"] == cluster].tolist()
    assert (faint in listed, third in listed, listed[-1]) == (False, True, unseen)


def test_any_steps_can_be_reported(tmp_path, report):
    cells = simulated_study()
    with pytest.raises(ra.InputError, match="no results"):
        report(cells)
    ra.signatures(cells, "kind", markers={})
    assert {*data_of(report(cells))["tables"]} == {"signatures"}
    cells = simulated_study()
    ra.score(cells, "liver")
    with pytest.raises(ra.InputError, match=r"\.html"):
        ra.report(cells, tmp_path / "report.pdf")
    page = report(cells)
    assert "counts (whole numbers)" in page
    assert LOST in data_of(page)["tables"]["tfs"]["columns"]["tf"]["levels"]


def test_scores_of_another_atlas_are_reported_without_targets(report):
    cells = simulated_study()
    ra.score(cells, "liver")
    cells.uns["regatlas"]["score"]["parameters"]["content_hash"] = "0"
    assert data_of(report(cells))["evidence"]["targets"] is None
