import gzip
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import regatlas as ra
from regatlas.io import dialect, headings, lines, matrix_table
from regatlas.io.matrix_table import read_matrix
from regatlas.io.orientation import GeneFinder

GENES, CELLS = ["ACTB", "SFTPC", "GAPDH", "TP53"], ["c1", "c2", "c3"]
VALUES = [[1.5, 0, 1234.25], [0, 2, 3], [10, 0, 0.125], [4, 1, 0]]
FRAME = pd.DataFrame(VALUES, GENES, CELLS).rename_axis("gene")
CLEAN = FRAME.to_csv(lineterminator="\n")


def csv(frame=FRAME, **options):
    return frame.to_csv(lineterminator="\n", **options)


def beside(position, **columns):
    frame = FRAME.copy()
    for name, values in reversed(columns.items()):
        frame.insert(position, name, values)
    return csv(frame)


def assert_clean(cells):
    assert (list(cells.obs_names), list(cells.var_names)) == (CELLS, GENES)
    assert cells.X.format == "csr"
    np.testing.assert_array_equal(cells.X.toarray().T, VALUES)


def pieces_of(path):
    table = read_matrix(path, GeneFinder(ra.open_atlas().gene_index.recognised))
    return table, table.pieces()


DIALECTS = {
    "clean": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "thousands": lambda f: csv(f, float_format="{:,}".format),
    "thousands with points": lambda f: csv(f, sep=";", decimal=",").replace("1234", "1.234"),
    "R header": lambda f: csv(f, sep="\t", index_label=False),
    "R write.table": lambda f: csv(f, sep=" ", index_label=False, quoting=2),
    "R write.csv": lambda f: csv(f, index_label="", quoting=2),
    "all quoted": lambda f: csv(f, quoting=1),
    "aligned": lambda f: f.rename_axis(index=None, columns=None).to_string(),
    "BOM and CRLF": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "UTF-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "Windows-1252": lambda f: ("5 µM\n\n" + csv(f)).encode("cp1252"),
    "CR": lambda f: csv(f).replace("\n", "\r"),
    "no last newline": lambda f: csv(f).strip(),
    "padded": lambda f: csv(f).replace(",", " , "),
    "trailing separator": lambda f: csv(f).replace("\n", ",\n"),
    "blank rows": lambda f: csv(f).replace("\n", "\n\n,,,\n"),
    "title": lambda f: "Counts, by lab 3\n\n" + csv(f),
    "padded title": lambda f: "Counts,,,\n,,,\n" + csv(f),
    "comments": lambda f: "# made by x, y, z, w\n#v2\n#" + csv(f, index_label="id"),
    "sep line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "totals": lambda f: csv(pd.concat([f, f.sum().to_frame("Total").T]).assign(Sum=7)),
    "notes column": lambda f: csv(f.assign(notes='a, "b"\nc')),
    "row numbers": lambda f: csv(f.rename_axis("name").reset_index()),
}


@pytest.mark.parametrize("frame", [FRAME, FRAME.T], ids=["genes in rows", "genes in columns"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_give_the_clean_result(saved, frame, dialect):
    assert_clean(ra.read(saved(DIALECTS[dialect](frame))))


@pytest.mark.parametrize("frame", [FRAME, FRAME.T], ids=["genes in rows", "genes in columns"])
@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.xlsx", "a.parquet"])
def test_containers_give_the_clean_result(tmp_path, frame, name):
    write = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(name[2:], frame.to_csv)
    write(tmp_path / name)
    assert_clean(ra.read(tmp_path / name))


@pytest.mark.parametrize(
    "text",
    [
        beside(0, Entrez_Gene_Id=["   60", " 6440", "0", "7157"]),
        beside(0, Chr=[7, 8, 12, 17], Start=[1, 2, 3, 4], End=9, Strand="+", Length=500),
        beside(0, n_exons=[6, 5, 9, 11], biotype="protein_coding"),
        beside(1, gene_length=1000),
        beside(3, Description=['5" end', "", "NA", "a\tb"]),
    ],
)
def test_annotations_never_become_cells(saved, text):
    cells = ra.read(saved(text))
    assert_clean(cells)
    assumed = cells.uns["regatlas"]["read"]["parameters"]["assumed"]
    assert cells.var.columns[0] in assumed


def test_annotations_of_cells_go_to_obs_and_survive_h5ad(saved, reread):
    frame = FRAME.T.assign(cluster=[1, 2, 1], nCount_RNA=9, **{"T/NK": ["=1+1", "", "<b>"]})
    cells = ra.read(saved(csv(frame)))
    assert_clean(cells)
    obs = reread(cells).obs
    assert list(obs["cluster"]) == [1, 2, 1]
    assert list(obs["T_NK"].dropna()) == ["=1+1", "<b>"]


def test_ids_beside_symbols_are_kept(saved):
    ids = ["ENSG00000075624", "ENSG00000168484", "ENSG00000111640", "ENSG00000141510"]
    assert list(ra.read(saved(beside(0, accession=ids))).var["gene_ids"]) == ids


def test_names_stay_as_given(saved):
    genes, names = ["ACTB", "ACTB", "NA", "NaN", "TP53", "1-Mar"], ["001", "1e3", "NA", "x", "x"]
    frame = pd.DataFrame(np.arange(30).reshape(6, 5), genes, names)
    for table in (frame, frame.T):
        cells = ra.read(saved(csv(table)))
        assert (list(cells.var_names), list(cells.obs_names)) == (genes, names)
        assert cells.X.dtype == np.int32


def test_workbook_with_a_cover_sheet_and_a_gene_turned_date(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Title"], [], ["gene", "a"], ["ACTB", 1], [datetime(2020, 9, 2), 2]):
        book.active.append(row)
    book.active["A5"].number_format = "d-mmm"
    book.create_sheet("Cover", 0).append(["Exported on Monday"])
    book.save(tmp_path / "a.xlsx")
    assert list(ra.read(tmp_path / "a.xlsx").var_names) == ["ACTB", "2-Sep"]


@pytest.mark.parametrize("names", [["1", "2", "3"], ["0", "1", "2"], ["C2", "C3", "F2"]])
@pytest.mark.parametrize("genes", [GENES, ["60", "6440", "2597", "7157"]])
def test_numbered_cells_and_wells_are_not_genes(saved, names, genes):
    frame = pd.DataFrame(VALUES, genes, names)
    for table in (frame, frame.T):
        cells = ra.read(saved(csv(table)))
        assert (list(cells.var_names), list(cells.obs_names)) == (genes, names)


def test_cells_without_names_are_numbered(saved):
    cells = ra.read(saved(csv(FRAME.T.round().astype(int), index=False)))
    assert (list(cells.obs_names), list(cells.var_names)) == (["1", "2", "3"], GENES)


def test_one_cell(saved):
    for table in (FRAME[["c1"]], FRAME[["c1"]].T):
        np.testing.assert_array_equal(ra.read(saved(csv(table))).X.toarray(), [FRAME["c1"]])


def test_genes_may_start_after_many_other_rows(saved, pancreas):
    genes = [f"ERCC-{i:05}" for i in range(300)] + list(pancreas.var_names[:500])
    assert ra.read(saved(csv(pd.DataFrame(1, genes, CELLS)))).shape == (3, 800)


def test_made_up_genes_need_known_names(saved):
    frame = FRAME.set_axis(["g1", "g2", "g3", "g4"])
    for table in (frame, frame.T):
        with pytest.raises(ra.InputError, match=r"(?=.*g1, g2)(?=.*c1, c2).*known_names"):
            ra.read(saved(csv(table)))
        cells = ra.read(saved(csv(table)), known_names=["g2", "tf"])
        np.testing.assert_array_equal(cells.X.toarray().T, VALUES)


def test_long_table(saved):
    long = FRAME.rename_axis(columns="cell").stack().rename("count")
    cells = ra.read(saved(csv(long[long > 0])))
    assert_clean(cells[CELLS])
    with pytest.raises(ra.InputError, match="more than one value"):
        ra.read(saved(csv(pd.concat([long, long]))))
    with pytest.raises(ra.InputError, match="many times over"):
        ra.read(saved(csv(long.rename_axis(["gene", "well"]))))


@pytest.mark.parametrize("missing", ["", "NA", " NaN", "#N/A"])
def test_missing_values_stay_nan(saved, missing):
    matrix = ra.read(saved(CLEAN.replace("1.5", missing))).X.toarray()
    assert np.isnan(matrix[0, 0]) and np.isnan(matrix).sum() == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.125", "high"), r"'high' \(line 4 .*'GAPDH'.*'c3'\) is not a number"),
        ("gene,a,b\nACTB,-,1\nTP53,-,1\nGAPDH,3,1", "'-' .*not a number"),
        (CLEAN.replace("1234.25", '"1234,25"'), "both commas"),
        ('gene,a,b\nACTB,"1,234.5",1\nTP53,"2,5",1', "both commas.*'2,5'"),
        ('gene,a,b\nACTB,"1,234.5",1\nTP53,"0,250",1', "both commas.*'0,250'"),
        ('gene,a\nACTB,"1,234"\nTP53,7', "'1,234'.*thousands"),
        ("gene;a\nACTB;1.234\nTP53;7", "'1.234'.*thousands"),
        (CLEAN[:-6], "Line 5 .* 3 fields.*truncated"),
        (CLEAN + "CD4,1,2,3,4", "Line 6 .* 5 fields"),
        (CLEAN.replace("TP53", '"TP53'), "line 5 .*never closed"),
        (CLEAN.replace("c3\n", "c3\n,TPM,TPM,TPM\n"), "second header"),
        (CLEAN.replace("gene,c1,c2,c3", "c1,c2,c3,"), "shifted left"),
        (CLEAN.replace(",c3", ""), "one name short"),
        (csv(header=False), "no header"),
        ("gene,c1,c2\n", "no rows"),
        ("gene\nACTB\nTP53\n", "no columns of expression values"),
        ("", "empty"),
        ("<!DOCTYPE html>\n<p>404</p>", "web page"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated or damaged"),
    ],
)
def test_refusals_name_the_cause(saved, text, cause):
    with pytest.raises(ra.InputError, match=cause):
        ra.read(saved(text))


def test_limits(saved, monkeypatch):
    monkeypatch.setattr(dialect, "MAX_COLUMNS", 2)
    with pytest.raises(ra.InputError, match="over 2 columns"):
        ra.read(saved(CLEAN))
    monkeypatch.setattr(lines, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(ra.InputError, match="line of over 1,000"):
        ra.read(saved("1," * 1000))


GCT_ROWS = csv(FRAME.assign(Description="na")[["Description", *CELLS]], sep="\t")


def test_gct(saved):
    assert_clean(ra.read(saved("#1.2\n4\t3\n" + GCT_ROWS, "a.gct.gz")))
    described = GCT_ROWS.replace("c3\n", "c3\ntissue\tna\ta\tb\tc\n").replace("\tna", "\t7")
    assert_clean(ra.read(saved("#1.3\n4\t3\t1\t1\n" + described.replace("Description", "rank"))))


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [("9\t3", "truncated.*9 rows"), ("4\t5", "5 samples"), (f"{10**12}\t3", "limits")],
)
def test_gct_that_disagrees_with_its_second_line(saved, sizes, cause):
    with pytest.raises(ra.InputError, match=cause):
        ra.read(saved(f"#1.2\n{sizes}\n{GCT_ROWS}", "a.gct"))


def test_rows_come_in_pieces_that_share_one_decimal_mark(saved, monkeypatch):
    monkeypatch.setattr(matrix_table, "PIECE_BYTES", 1)
    table, pieces = pieces_of(saved(beside(0, Length=5)))
    assert table.columns == CELLS and table.genes_in_rows
    assert [(p.names, p.values.tolist(), *p.annotations["Length"]) for p in pieces] == [
        ([gene], [row], "5") for gene, row in zip(GENES, VALUES, strict=True)
    ]
    assert ra.read(saved("gene;a\nACTB;1,234\nTP53;0,5")).X.toarray().tolist() == [[1.234, 0.5]]
    with pytest.raises(ra.InputError, match="both commas"):
        ra.read(saved("gene;a\nACTB;1.234\nTP53;0,5"))
    grouped = ra.read(saved("gene;a\nACTB;1.234,5\nTP53;2.000\nCD4;1.000.000"))
    assert grouped.X.toarray().tolist() == [[1234.5, 2000, 1e6]]
    with pytest.raises(ra.InputError, match="both commas"):  # 2.000 was already taken for 2.
        ra.read(saved("gene;a\nTP53;2.000\nACTB;1.234,5"))


@given(
    values=arrays(float, (4, 3), elements=st.floats() | st.integers(0, 2**40).map(float)),
    delimiter=st.sampled_from(",\t"),
    transposed=st.booleans(),
)
def test_no_precision_is_lost(tmp_path_factory, values, delimiter, transposed):
    frame, path = pd.DataFrame(values, GENES, CELLS), tmp_path_factory.getbasetemp() / "any.txt"
    (frame.T if transposed else frame).to_csv(path, sep=delimiter)
    np.testing.assert_array_equal(ra.read(path).X.toarray().T, values)


@pytest.mark.parametrize(
    "name",
    [
        "formats/tables/GSE100866_CBMC_8K_13AB_10X-RNA_umi.csv.gz",
        "formats/tables/GSE81861_CRC_NM_all_cells_COUNT.csv.gz",
        "formats/tables/pbmc_raw.txt",
        "bulk/normals/chol-rsem-count-tcga.txt.gz",
        "bulk/gtex_tissue_means/expression-SMTSD.tsv.gz",
        "expected/scira/gtex_subset.tsv.gz",
    ],
)
def test_public_tables_equal_pandas(reference_data, name):
    path, delimiter = reference_data / name, "," if ".csv" in name else "\t"
    expected = pd.read_csv(path, sep=delimiter, index_col=0, low_memory=False)
    expected = expected.drop(columns="Entrez_Gene_Id", errors="ignore")
    cells = ra.read(path)
    assert list(cells.obs_names) == list(expected.columns)
    assert list(cells.var_names) == list(expected.index.astype(str))
    np.testing.assert_allclose(cells.X.T.toarray(), expected, rtol=1e-12)


def test_umi_tools_table_equals_its_pivot(reference_data):
    path = reference_data / "formats/tables/umi_tools.tsv.gz"
    expected = pd.read_csv(path, sep="\t").pivot(index="cell", columns="gene", values="count")
    found = ra.read(path).to_df()
    np.testing.assert_array_equal(found, expected.fillna(0).loc[found.index, found.columns])


def test_the_head_of_gtex_is_read_and_then_called_truncated(reference_data):
    path = reference_data / "bulk/gtex_format/v8_gene_tpm.first100lines.gct.gz"
    table, pieces = pieces_of(path)
    first = next(pieces)
    _, _, header, row, *_ = gzip.decompress(path.read_bytes()).decode().splitlines()
    assert table.columns == header.split("\t")[2:]
    assert [first.names[0], first.annotations["Description"][0]] == row.split("\t")[:2]
    assert first.values[0].tolist() == [float(value) for value in row.split("\t")[2:]]
    with pytest.raises(ra.InputError, match=r"truncated.*56,200 rows, but there are 97"):
        list(pieces)


def test_samples_named_after_genes(saved):
    knockouts = FRAME.set_axis(["SOX2", "GATA6", "FOXA2"], axis=1)
    assert list(ra.read(saved(csv(knockouts))).var_names) == GENES
    with pytest.raises(ra.InputError, match="under the heading 'gene'"):
        ra.read(saved(csv(knockouts, index_label="")))


def test_unforeseen_metadata_beside_the_genes(saved, pancreas):
    genes = ["RP11-0A0.1", *pancreas.var_names[:30], "Y_RNA", "tdTomato"]
    frame = pd.DataFrame(1, CELLS, ["nCount_SCT", "CC.Difference", "my_qc", *genes])
    cells = ra.read(saved(csv(frame)))
    assert (list(cells.var_names), list(cells.obs)) == (genes, list(frame)[:3])


def test_unforeseen_annotations_beside_the_cells(saved):
    names = ["Liver", *(f"Liver.{i}" for i in range(1, 30))]
    frame = pd.DataFrame(1, GENES, ["mappability", *names, "rowSums", "Conservation"])
    assert list(ra.read(saved(csv(frame))).obs_names) == names


def test_no_gene_symbol_is_the_heading_of_an_annotation(pancreas):
    assert not list(filter(headings.CELL_ANNOTATION.fullmatch, pancreas.var_names))


def test_a_workbook_s_numbers_that_are_stored_as_text(tmp_path):
    frame = FRAME.astype(object)
    frame.loc[["ACTB", "TP53"], "c1"] = ["1.5", " 4"]
    frame.to_excel(tmp_path / "a.xlsx")
    assert_clean(ra.read(tmp_path / "a.xlsx"))
    frame.loc["GAPDH", "c3"] = "high"
    frame.to_excel(tmp_path / "a.xlsx")
    with pytest.raises(ra.InputError, match=r"'high' \(line 4 .*'GAPDH'.*'c3'\)"):
        ra.read(tmp_path / "a.xlsx")
