"""A Matrix Market file with its lists of genes and of cells."""

import io
import re
from pathlib import Path
from typing import IO

import pandas as pd
from anndata import AnnData
from scipy import sparse

from regatlas.errors import InputError, examples
from regatlas.genes.features import marked_features
from regatlas.io import file_names, headings
from regatlas.io.annotations import storable_headings, typed
from regatlas.io.context import ReadContext
from regatlas.io.dialect import split
from regatlas.io.files import damaged, open_bytes
from regatlas.io.limits import check_size
from regatlas.io.lines import numbered_lines
from regatlas.io.numbers import whole_if_exact
from regatlas.io.orientation import SOME_EVIDENCE, GeneFinder, is_numbering
from regatlas.io.triplets import Role, lists_beside

_UNNAMED = ("", "x", "V1", "0")  # What R and pandas put above a column that has no name.


def read_matrix_market(path: Path, context: ReadContext) -> AnnData:
    """From the .mtx file's path. The lengths of the lists say which way round it is."""
    from scipy.io import mmread

    shape = _matrix_shape(path)
    genes, cells, genes_in_rows = _axes(path, shape, context.finder)
    with open_bytes(path) as stream:
        matrix = mmread(_RealValuedStream(stream))
    matrix = sparse.csr_matrix(matrix.T if genes_in_rows else matrix)
    var = _describe_genes(genes, context.finder)
    third = len(var) // 3
    if third and var.index[third:].equals(
        (var.index[:third] + "-U").append(var.index[:third] + "-A")
    ):
        context.assumed.append("spliced, unspliced and ambiguous counts are summed")  # alevin-fry
        matrix = matrix[:, :third] + matrix[:, third : 2 * third] + matrix[:, 2 * third :]
        var = var[:third]
    matrix.data = whole_if_exact(matrix.data)
    return AnnData(matrix, obs=_describe_cells(cells), var=var)


def _axes(
    path: Path, shape: tuple[int, int], finder: GeneFinder
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """The list of genes, the list of cells, and whether the genes are the matrix's rows."""
    files = lists_beside(path)
    by_position = "rows" in files and "columns" in files
    roles: tuple[Role, Role] = ("rows", "columns") if by_position else ("features", "barcodes")
    for role in roles:
        if role not in files:
            raise InputError(
                f"{path.name} has no {role}.tsv or {role}.tsv.gz beside it. Put the matrix, "
                "features (or genes) and barcodes files in one folder, with the same prefix."
            )
    first, second = (_read_list(files[role]) for role in roles)
    for lengths in (shape,) if by_position else (shape, shape[::-1]):
        if any(
            len(rows) - n not in (0, 1) for rows, n in zip((first, second), lengths, strict=True)
        ):
            continue
        one, other = _table(first, lengths[0], finder), _table(second, lengths[1], finder)
        if one is None or other is None:
            continue
        if by_position and _genes_in(other, finder) > _genes_in(one, finder):
            return other, one, False
        return one, other, lengths == shape
    raise InputError(
        f"{path.name} is {shape[0]:,} x {shape[1]:,}, but beside it are {len(first):,} {roles[0]} "
        f"and {len(second):,} {roles[1]} ({examples(files[role].name for role in roles)}). "
        "The three files must be whole and from one sample."
    )


def _read_list(path: Path) -> list[list[str]]:
    lines = [text for _, text in numbered_lines(path) if text.strip()]
    last = lines[-1] if lines else ""
    delimiters = "\t,;" if file_names.suffix(path) == ".csv" else "\t"
    if '"' in last:  # Whatever stands between quoted names separates them.
        last, delimiters = re.sub(r'"[^"]*"', "name", last).strip(), "\t,; "
    delimiter = next((mark for mark in delimiters if mark in last), "\t")
    return [split(text, delimiter) for text in lines]


def _table(rows: list[list[str]], length: int, finder: GeneFinder) -> pd.DataFrame | None:
    """A list of this length, or None. A line too many must be a header, or names would shift."""
    first = rows[0] if rows else []
    is_named = any(map(headings.NAMES.fullmatch, first))
    if len(rows) == length:
        return None if is_named else pd.DataFrame(rows).fillna("")
    is_words = all(map(headings.is_word, first)) and not finder.recognised(first).any()
    if not (is_named or is_words or first[0] in _UNNAMED):
        return None
    table = pd.DataFrame(rows[1:]).fillna("")
    header = [""] * (table.shape[1] - len(first)) + first  # R's is one name short.
    return table.rename(columns={i: name for i, name in enumerate(header) if name not in _UNNAMED})


def _genes_in(table: pd.DataFrame, finder: GeneFinder) -> float:
    return max(finder.naming_share(column.to_numpy()) for _, column in table.items())


def _without_row_numbers(table: pd.DataFrame) -> pd.DataFrame:
    table = table.loc[:, ~table.columns.duplicated()]
    if table.columns[0] != 0 or not is_numbering(table[0].to_numpy()):
        return table
    has_names = any(table[key].nunique() > 0.9 * len(table) for key in table.columns[1:])
    return table.iloc[:, 1:] if has_names else table


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return storable_headings(table[[key for key in table if isinstance(key, str)]])


def _are_feature_types(column: pd.Series) -> bool:
    """Other tools than Cell Ranger put biotypes or chromosomes in the same place."""
    marks = marked_features(column.to_frame("feature_types"))
    return bool(column.isin(["Gene Expression", "GEX", "RNA"]).any() or (marks != "").mean() > 0.5)


def _describes(heading: str) -> bool:
    """Lengths and positions would pass for Entrez ids."""
    return bool(
        headings.GENE_ANNOTATION.fullmatch(heading) and not headings.NAMES.fullmatch(heading)
    )


def _describe_genes(table: pd.DataFrame, finder: GeneFinder) -> pd.DataFrame:
    """The names are the symbols, wherever they stand; in Cell Ranger's files, after the ids."""
    table = _without_row_numbers(table)
    types = [key for key in table.columns[1:] if _are_feature_types(table[key])]
    keys = [key for key in table if key not in types]
    ids = [key for key in keys if table[key].head(100).str.match(r"ENS[A-Z]*G\d").mean() > 0.5]
    others = [key for key in keys[1:] + keys[:1] if key not in ids and not _describes(str(key))]
    shares = {key: finder.naming_share(table[key].to_numpy()) for key in others}
    names = max(others, key=shares.__getitem__, default=(ids or keys)[-1])
    if shares.get(names, 0) < SOME_EVIDENCE and isinstance(names, str):  # A chromosome, say.
        names = next((key for key in keys if headings.GENE.fullmatch(str(key))), keys[0])
    var = _headed(table.drop(columns=[names, *types[:1]]))
    if len(keys) > 1 and (ids or names != keys[0]):
        var = var.assign(gene_ids=table[(ids or keys)[0]])
    if types:
        var = var.assign(feature_types=table[types[0]])
    return var.set_axis(table[names].to_numpy())


def _describe_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The names are the first column that tells the cells apart."""
    table = _without_row_numbers(table)
    names = next((key for key in table if table[key].is_unique), table.columns[0])
    return typed(_headed(table.drop(columns=names))).set_axis(table[names].to_numpy())


class _RealValuedStream:
    """An .mtx stream whose banner says "real". Under "integer", scipy reads R's 1e+05 as 1."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._start = io.BytesIO(re.sub(rb"(?i) integer ", b" real ", stream.read(100), count=1))

    def read(self, size: int) -> bytes:
        return self._start.read(size) or self._stream.read(size)


def _matrix_shape(path: Path) -> tuple[int, int]:
    lines = (text for _, text in numbered_lines(path) if text.strip() and text[0] != "%")
    rows, columns, *stored = map(int, next(lines, "").split())
    check_size(path, (rows, columns), *stored[:1])
    if stored and stored[0] > rows * columns:
        raise damaged(path, f"it claims {stored[0]:,} values in {rows:,} x {columns:,}")
    return rows, columns
