"""The report of simulated cells, used in headless Chromium as a reader would."""

import io
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import regatlas as ra
from simulations import LABELS, LOST, TINY

playwright = pytest.importorskip("playwright.sync_api")
pypdf = pytest.importorskip("pypdf")

FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update"""
CONTRAST = "<i>ill</i> against well"
VIEWS = [
    {},
    {"tf": LOST},
    {"tf": "LONELY"},
    {"type": TINY},
    {"cluster": LABELS[0]},
    {"contrast": CONTRAST},
    {"table": "comparison"},
]


class Reader:
    def __init__(self, page):
        self.page, self.visits = page, 0

    def open(self, **view):
        self.visits += 1  # The same address again would not be shown anew.
        address = urlencode(view | {"visit": self.visits})
        self.follow(self.page.evaluate, "address => location.hash = address", address)

    def follow(self, action, *arguments):
        """Do something that leads to another address, and wait until that is shown."""
        self.page.evaluate("() => { arrived = false; onhashchange = () => { arrived = true } }")
        action(*arguments)
        self.page.wait_for_function("() => arrived")

    def rows(self, table):
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
        headings, *rows = self.page.eval_on_selector_all(f"#table-{table} tr", cells)
        return pd.DataFrame(rows, columns=headings)

    def search(self, table, words):
        self.page.fill(f"#table-{table} input", words)
        return self.rows(table)

    def press(self, table, name):
        self.page.locator(f"#table-{table} button").get_by_text(name, exact=True).click()

    def downloaded(self, selector):
        with self.page.expect_download() as download:
            self.page.locator(selector).first.click()
        return Path(download.value.path()).read_bytes()

    def printed(self):
        """Each page's text, without spaces."""
        pages = pypdf.PdfReader(io.BytesIO(self.page.pdf(format="A4"))).pages
        return [re.sub(r"\s", "", page.extract_text()) for page in pages]


@pytest.fixture(scope="module")
def reader(folder):
    """One page for all tests. It must raise no error, and ask for no other file."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    faults, address = [], (folder / "report.html").as_uri()
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=FLAGS.split())
        page = browser.new_page(
            viewport={"width": 360, "height": 640},
            permissions=["clipboard-read", "clipboard-write"],
        )
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        page.wait_for_selector("body.ready")
        yield Reader(page)
    assert faults == []


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: next(iter(view), "overview"))
def test_every_view_fits_a_phone_and_labels_stay_text(reader, view):
    reader.open(**view)
    page = reader.page
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("b, i, [onerror]").count() == 0
    assert not re.search("NaN|undefined", page.inner_html("#view"))
    if not view:
        assert {*page.locator("#cell-types th > a").all_text_contents()} == {*LABELS, TINY}
    elif "table" not in view:
        assert page.text_content("#view h2") in view.values()
        assert page.locator("#view .listing").count() > 0


def test_a_finding_leads_to_its_targets_and_back(reader, result):
    reader.open()
    link = reader.page.locator(".programmes a", has_text=LOST).first
    link.scroll_into_view_if_needed()
    left_at = reader.page.evaluate("scrollY")
    reader.follow(link.click)
    shown = reader.rows("targets").set_index("Target")["Share (%)"].astype(float)
    explained = ra.explain(result, LOST).set_index("target")["share"] * 100
    # The page takes the genes' mean change out of each, as a score does.
    assert np.corrcoef(shown, explained[shown.index])[0, 1] > 0.95
    assert len({*shown.index[:5]} & {*explained.index[:5]}) >= 4
    reader.follow(reader.page.go_back)
    assert reader.page.evaluate("scrollY") == left_at > 0


def test_a_clusters_targets_are_those_of_a_direct_computation(reader, result):
    reader.open(tf=LOST, about="T/NK")
    counts, inside = result.to_df(), result.obs["kind"] == "T/NK"
    log = np.log1p(1e4 * counts.div(counts.sum(axis=1), axis=0))
    change = (log[inside].mean() - log[~inside].mean()) / log.std()
    shown = reader.rows("targets").set_index("Target")["Change"].astype(float)
    np.testing.assert_allclose(shown, (change - change.mean())[shown.index], atol=0.02)


def test_the_map_has_each_cells_activity(reader, result):
    shown = reader.page.evaluate(
        "tf => rowOf(data.evidence.map.activity, data.tfs.get(tf).place)", LOST
    )
    assert np.corrcoef(shown, result.obsm["score_scira"][LOST])[0, 1] > 0.98


def test_the_menu_finds_a_tf_in_any_case_or_says_that_it_has_none(reader):
    for typed, said in ((LOST.lower(), f"Target genes of {LOST}"), ("nothing", "has no TF")):
        reader.page.fill("#find", typed)
        reader.follow(reader.page.press, "#find", "Enter")
        assert said in reader.page.inner_text("#view")


def test_every_tf_has_a_row_in_every_cluster(reader, result):
    reader.open(table="activity")
    records = result.uns["regatlas"]
    n_rows = 4 * len({*records["score"]["coverage"]["tf"], *records["drivers"]["tfs"]["tf"]})
    assert f"of {n_rows:,} rows" in reader.page.text_content("#table-activity output")
    assert reader.search("activity", "LONELY")["Result"].tolist() == ["not scored"] * 4
    assert {*reader.search("activity", "raised")["Result"]} == {"raised"}
    assert {*reader.search("activity", "not raised")["Result"]} == {"not raised"}


def test_search_finds_whole_words(reader):
    names = ["type I", "type II", "I, a type", "AR", "ARX", "RARA", "activated", "inactivated"]
    names += ["NKX2-1", "NKX2"]
    expected = {
        "type i": ["type I"],
        "type, i": ["type I", "I, a type"],
        "II type": ["type II"],
        "AR": ["AR"],
        "ar*": ["AR", "ARX"],
        "activated": ["activated"],
        "nkx2": ["NKX2"],
        " ": names,
    }
    find = "([names, query]) => search(names.map(n => ({n})), ['n'], query).map(row => row.n)"
    assert {query: reader.page.evaluate(find, [names, query]) for query in expected} == expected


def test_search_and_sort_survive_back(reader):
    reader.open(table="signatures")
    assert {*reader.search("signatures", "<B>bold</b>")["Cluster"]} == {LABELS[0]}
    reader.press("signatures", "Fold")
    before = reader.rows("signatures")
    reader.follow(reader.page.locator("#table-signatures tbody a").first.click)
    assert reader.page.text_content("#view h2") == LABELS[0]
    reader.follow(reader.page.go_back)
    assert reader.page.input_value("#table-signatures input") == "<B>bold</b>"
    pd.testing.assert_frame_equal(reader.rows("signatures"), before)


def test_sorting_is_by_value_over_all_rows_with_empty_ones_last(reader, folder):
    reader.open(table="drivers")
    ranks = pd.read_csv(folder / "drivers.csv")["network_rank"]
    assert ranks.isna().any()
    for ascending in (True, False):
        reader.press("drivers", "Rank in network")
        shown = pd.to_numeric(reader.rows("drivers")["Rank in network"], errors="coerce")
        np.testing.assert_array_equal(shown, ranks.sort_values(ascending=ascending)[: len(shown)])


def test_key_columns_stay_in_view(reader):
    reader.open(table="comparison")
    places = """() => {
      const box = document.querySelector("#view .scroll");
      box.scrollLeft = 1e4;
      const cells = [...box.querySelector("tbody tr").cells];
      return [box.scrollLeft, ...cells.map(cell => cell.getBoundingClientRect().x)];
    }"""
    scrolled, tf, contrast, result, *_ = reader.page.evaluate(places)
    assert scrolled > 0 > result
    assert 0 < tf < contrast < 180


def test_copies_and_downloads_have_every_row_found_and_no_formula(reader, folder):
    reader.open(table="comparison")
    written = pd.concat(pd.read_csv(folder / f"comparison{end}.csv") for end in ("", "_by_type"))
    saved = pd.read_csv(io.BytesIO(reader.downloaded("#view >> text=Download CSV")))
    assert len(saved) > len(reader.rows("comparison"))
    np.testing.assert_allclose(
        saved[["Effect", "Adjusted p"]], written[["effect", "padj"]], rtol=1e-3
    )

    reader.open(table="activity")
    reader.search("activity", LOST)
    reader.press("activity", "Copy")
    reader.page.wait_for_selector("[data-outcome=done]")
    copied = pd.read_csv(
        io.StringIO(reader.page.evaluate("navigator.clipboard.readText()")), sep="\t"
    )
    assert {*copied["Cluster"]} == {"<b>bold</b>", "'=1+1", "T/NK", TINY}


def test_figures_download_as_vectors(reader, folder):
    reader.open()
    svg = reader.downloaded("a[download='figure_tfs.svg']")
    assert svg == (folder / "figure_tfs.svg").read_bytes()
    reader.open(tf=LOST)
    chart = ElementTree.fromstring(reader.downloaded("figure:has-text('by cluster') button"))
    assert {*LABELS, TINY} <= {each.text for each in chart.findall(".//{*}text")}


def test_no_label_of_a_figure_is_cut(reader, folder):
    cut = """svg => {
      const holder = document.body.appendChild(document.createElement("div"));
      holder.innerHTML = svg.slice(svg.indexOf("<svg"));
      const frame = holder.firstChild.getBoundingClientRect();
      const texts = [...holder.querySelectorAll("text")].filter(text => {
        const { left, right, top, bottom } = text.getBoundingClientRect();
        return left < frame.left || right > frame.right || top < frame.top || bottom > frame.bottom;
      });
      holder.remove();
      return texts.map(text => text.textContent);
    }"""
    files = sorted(folder.glob("figure_*.svg"))
    assert len(files) == 5
    for file in files:
        assert reader.page.evaluate(cut, file.read_text(encoding="utf-8")) == []


def test_printing_keeps_every_column_and_says_what_it_cuts(reader, result):
    n_rows = sum(len(result.uns["regatlas"]["compare"][each]) for each in ("table", "by_type"))
    reader.open(table="comparison")
    rows, text = reader.rows("comparison"), "".join(reader.printed())
    for row in rows.itertuples(index=False):
        assert re.sub(r"\s", "", "".join(row)) in text
    assert f"{len(rows)}of{n_rows}rows" in text


def test_printing_keeps_captions_with_their_figures(reader):
    reader.open()
    pages = reader.printed()
    for caption, drawn in (("Map of the cells.", "t-SNE 1"), ("Make-up.", "share of the cluster")):
        [page] = (each for each in pages if caption.replace(" ", "") in each)
        assert drawn.replace(" ", "") in page
    assert "min_coverage=5" in "".join(pages)  # It is folded away on the screen.
