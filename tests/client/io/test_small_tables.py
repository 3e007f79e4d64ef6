import anndata
import numpy as np
import pandas as pd
import pytest
import rdata

import regatlas as ra
from regatlas.io.gmt import read_gmt
from regatlas.io.markers import read_markers
from regatlas.io.metadata import join_metadata
from regatlas.io.r_files import read_r_table
from regatlas.io.tables import read_table, to_numbers

TABLE = pd.DataFrame(
    {"cell": ["001", "NA", "c"], "type": ["T, NK", '5" b', "x;y"], "dose": ["1.50", "", "2"]}
)
OBS = pd.DataFrame({"old": [1, 2, 3]}, index=["a", "b", "c"])


@pytest.mark.parametrize(
    "above", ["", "\ufeff", "Title\n\n", "By,me\nOn,Monday\n\n", "# a, b, c\n"]
)
@pytest.mark.parametrize("delimiter", ",\t;")
def test_every_cell_stays_text(saved, above, delimiter):
    text = above.replace(",", delimiter) + TABLE.to_csv(sep=delimiter, index=False)
    assert read_table(saved(text, "a.txt.gz")).to_dict("list") == TABLE.to_dict("list")


def test_xlsx_and_parquet(tmp_path):
    TABLE.to_excel(tmp_path / "a.xlsx", index=False)
    TABLE.set_index("cell").to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        table = read_table(tmp_path / name)
        assert list(table) == list(TABLE) and table.to_dict("list") == TABLE.to_dict("list")


def test_row_names_from_r(saved):
    table = read_table(saved('"type"\n"a" "T cell"\n"b" "B"\n'))
    assert table.to_dict("list") == {"column 1": ["a", "b"], "type": ["T cell", "B"]}


def test_gene_list(saved):
    assert list(read_table(saved("# TFs\nNA\n\n TP53 \n7157"), header=False)[0]) == [
        "NA",
        "TP53",
        "7157",
    ]


def test_a_column_that_is_mostly_empty(saved):
    table = read_table(saved("a\tb\tc\n1\t2\n3\t4\t5\n6\t7\n"))
    assert list(table["c"]) == ["", "5", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,a\n1,2", "several columns named a"),
        ("a,b\n1,2\n1,2,3\n1,2", "Line 3"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w', "line 2 .*never closed"),
        ("a,b\n", "no rows"),
    ],
)
def test_refusals(saved, text, cause):
    with pytest.raises(ra.InputError, match=cause):
        read_table(saved(text))


def test_numbers(saved):
    table = read_table(saved("a;b;c\n-1,5;1e3;1,234\n\nNA;two;5\n+2;3;6"))
    np.testing.assert_array_equal(to_numbers(table, "a"), [-1.5, np.nan, 2])
    with pytest.raises(ra.InputError, match=r"'two' \(line 4, column 'b' of table.csv\)"):
        to_numbers(table, "b")
    with pytest.raises(ra.InputError, match=r"'1,234'.*thousands"):
        to_numbers(table, "c")


def test_metadata_is_joined_by_name(saved, capsys, tmp_path):
    text = "cluster,barcode,donor,age,kind\n2,c,007,1.5,T/NK\n9,z,1,2,B\n1,a,7,NA,=1+1\n"
    obs = join_metadata(OBS, saved(text))
    assert "2 of 3 cells" in (said := capsys.readouterr().err) and "1 of its rows" in said
    anndata.AnnData(obs=obs).write_h5ad(tmp_path / "a.h5ad")
    obs = anndata.read_h5ad(tmp_path / "a.h5ad").obs
    assert {name: column.dropna().to_dict() for name, column in obs.items()} == {
        "old": {"a": 1, "b": 2, "c": 3},
        "cluster": {"a": 1, "c": 2},
        "donor": {"a": "7", "c": "007"},
        "age": {"c": 1.5},
        "kind": {"a": "=1+1", "c": "T/NK"},
    }
    assert list(OBS) == ["old"]


def test_metadata_from_a_frame():
    frame = pd.DataFrame({"old": [7, 8], "kind": ["x", "y"], "ok": [True, False]}, ["c", "a"])
    for table in (frame, frame.reset_index()):
        obs = join_metadata(OBS, table)
        assert obs.dropna().to_numpy().tolist() == [[8, "y", False], [7, "x", True]]


def test_a_column_of_cells_beats_row_numbers():
    obs = pd.DataFrame(index=["0", "1"])
    assert list(join_metadata(obs, pd.DataFrame({"cell": [1, 0], "x": ["b", "a"]}))["x"]) == [
        "a",
        "b",
    ]
    with pytest.raises(ra.InputError, match="could each"):
        join_metadata(obs, pd.DataFrame({"well": [1, 0], "rank": [0, 1]}))


@pytest.mark.parametrize(
    ("obs", "text", "cause"),
    [
        (OBS, "cell,x\na,1\na,2", r"table.csv names some cells more than once \(a\)"),
        (OBS.set_axis(["a", "a", "b"]), "cell,x\na,1\nb,2", "the data names some"),
        (OBS, "cell,x\na-1,1\nb-1,1", r"a, b, c.*a-1, b-1"),
    ],
)
def test_metadata_refusals(saved, obs, text, cause):
    with pytest.raises(ra.InputError, match=cause):
        join_metadata(obs, saved(text))


def test_read_takes_metadata(saved):
    cells = ra.read(
        saved("gene,a,b\nACTB,1,2\nTP53,3,4"), metadata=saved("id,x\nb,B\na,A", "m.csv")
    )
    assert list(cells.obs["x"]) == ["A", "B"]


@pytest.mark.parametrize("text", ["gene,{},b\nACTB,1,2\nTP53,3,4", "cell,ACTB,TP53\n{},1,2\nb,3,4"])
def test_cells_meet_their_metadata_whichever_way_an_accent_is_stored(saved, text):
    name = "Zoe\u0308\xa01"
    cells = ra.read(saved(text.format(name)), metadata=saved(f"id,x\nb,B\n{name},A", "m.csv"))
    assert cells.obs["x"].to_dict() == {"Zoë 1": "A", "b": "B"}
    assert list(join_metadata(cells.obs, pd.DataFrame({"y": [2, 1]}, ["b", name]))["y"]) == [1, 2]


def test_gmt(saved):
    table = read_gmt(saved("\ufeffT/NK\t\tCD3E\tNA\tCD3E\t\r\n\r\nB\turl\tCD19\n", "a.gmt.gz"))
    assert table.to_numpy().tolist() == [["T/NK", "CD3E"], ["T/NK", "NA"], ["B", "CD19"]]
    with pytest.raises(ra.InputError, match=r"Line 1 .*tabs"):
        read_gmt(saved("B,url,CD19"))


def test_r_files(tmp_path, saved):
    genes = pd.Index(["ACTB", "TP53"], dtype=object)
    frame = pd.DataFrame({"x": [1.5, 2.0], "y": [3.0, 4.0]}, genes)
    rdata.write_rds(tmp_path / "a.rds", frame)
    rdata.write_rda(tmp_path / "a.rda", {"frame": frame, "note": "text"})
    rdata.write_rda(tmp_path / "two.rda", {"one": frame, "other": frame})
    for name in ("a.rds", "a.rda"):
        assert read_r_table(tmp_path / name).to_dict() == frame.to_dict()
    with pytest.raises(ra.InputError, match="one, other"):
        read_r_table(tmp_path / "two.rda")
    for content in ((tmp_path / "a.rda").read_bytes()[:60], b"text"):
        with pytest.raises(ra.InputError, match="damaged"):
            read_r_table(saved(content, "cut.rda"))


def test_public_r_files(reference_data):
    lung = read_r_table(reference_data / "published/netLUNG.rda")
    assert lung.shape == (18165, 38) and np.count_nonzero(lung) == 1511
    assert (lung.index[0], lung.columns[0]) == ("1", "22797")
    atlas = read_r_table(reference_data / "bulk/protein_atlas/uhlen.htseq.tpm.pooled.rda")
    assert atlas.shape[1] == 32 and atlas.loc["ENSG00000000003", "Adipose"] == 32.75


@pytest.mark.parametrize(
    "name", ["GTEx_Data_V4_Annotations_SampleAttributesDS.txt.gz", "v8_samples.tsv.gz"]
)
def test_public_sample_sheets_equal_pandas(reference_data, name):
    path = reference_data / "bulk/gtex_format" / name
    expected = pd.read_csv(path, sep="\t", dtype=str, na_filter=False).map(str.strip)
    assert read_table(path).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€", "Zoë", "5 µM – “high”"])
def test_encodings(saved, label, encoding):
    assert list(read_table(saved(f"c,d\n{label},1\n".encode(encoding)))["c"]) == [label]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sample_that_ends_within_a_character_still_tells_the_encoding(
    saved, monkeypatch, encoding
):
    for size in range(20, 26):
        monkeypatch.setattr("regatlas.io.lines._SAMPLE_BYTES", size)
        assert set(read_table(saved(("c\n" + "γδ細\n" * 9).encode(encoding)))["c"]) == {"γδ細"}


def test_typeset_labels_and_numbers(saved):
    table = read_table(saved("a;b\nT\xa0Zoe\u0308;−1\u202f234,5\nT Zoë;\uff12"))
    assert set(table["a"]) == {"T Zoë"} and list(to_numbers(table, "b")) == [-1234.5, 2]


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["Made on Monday", "by us"]}).to_excel(
            book, sheet_name="a", index=False
        )
        TABLE.to_excel(book, sheet_name="b", index=False)
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == TABLE.to_dict("list")


def test_parquet_metadata_keeps_its_types(tmp_path):
    pd.DataFrame({"batch": ["1", "2", "1"], "age": [3, 4, 5]}, OBS.index).to_parquet(
        tmp_path / "a.pq"
    )
    obs = join_metadata(OBS, tmp_path / "a.pq")
    assert (list(obs["batch"]), list(obs["age"])) == (["1", "2", "1"], [3, 4, 5])


@pytest.mark.parametrize(
    ("cells", "heading", "rows", "is_safe"),
    [
        (range(6), "", range(6), True),
        (range(1, 7), "", range(1, 7), True),
        ([1, 2, 5], "", range(6), True),
        ([1, 2, 5], "cell_id", range(1, 7), True),
        (range(6), "", range(1, 7), False),
        (range(6), "cell", range(1, 7), False),
        (range(1, 7), "", range(6), False),
        (range(6), "", [2, 3], False),
        ([1, 2, 5], "", range(1, 7), False),
        ([0, 2, 5], "", range(3), False),
    ],
)
def test_numbered_cells_get_their_own_rows_or_none(saved, cells, heading, rows, is_safe):
    obs = pd.DataFrame(index=[str(cell) for cell in cells])
    path = saved(f"{heading},label\n" + "".join(f"{row},of {row}\n" for row in rows))
    if is_safe:
        assert list(join_metadata(obs, path)["label"]) == [f"of {cell}" for cell in cells]
    else:
        with pytest.raises(ra.InputError, match="R counts rows from 1"):
            join_metadata(obs, path)


def test_names_that_r_rewrote_are_matched_only_if_they_stay_distinct(saved):
    path = saved("cell,x\n10 a,1\nb-1,2\n")
    assert list(join_metadata(pd.DataFrame(index=["b.1", "X10.a"]), path)["x"]) == [2, 1]
    with pytest.raises(ra.InputError, match="No cell is named"):
        join_metadata(pd.DataFrame(index=["b.1", "b+1"]), path)


@pytest.mark.parametrize("description", ["", "na", "set", "25", "SOX2", "R-HSA-1", "a b", None])
def test_a_gmt_s_second_field_is_a_gene_only_if_it_is_one(saved, description):
    fields = ["SOX2_up", description, "ACTB", "TP53"]
    path = saved("\t".join(field for field in fields if field is not None), "a.gmt")
    assert list(read_gmt(path)["gene"]) == ["ACTB", "TP53"]


def test_sctype_s_other_tissues_are_left_out(saved):
    rows = [
        "tissueType;cellName;geneSymbolmore1",
        "Lung;A;SFTPC",
        "Liver;A;ALB",
        "Immune system;T;CD3E, CD2",
    ]
    markers = read_markers(saved("\n".join(rows)), "lung")
    assert list(markers["gene"]) == ["SFTPC", "CD3E", "CD2"]
