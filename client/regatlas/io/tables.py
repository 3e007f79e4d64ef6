"""Small tables: metadata, networks, sample sheets, marker tables and gene lists."""

from pathlib import Path

import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.io.dialect import Table, fitted, open_text
from regatlas.io.file_names import is_parquet
from regatlas.io.files import FilePath, readable
from regatlas.io.numbers import DecimalMark, parse_texts
from regatlas.io.r_files import R_SUFFIXES, read_r_table
from regatlas.io.typed_tables import open_frame, open_parquet, open_workbook
from regatlas.notes import note
from regatlas.numeric.arrays import FloatArray

MAX_FIELDS = 200_000_000  # As text, they would take over 10 GB.


def open_table(path: Path, *, header: bool = True) -> Table:
    """A table of any format, with its header found and its rows still to be read."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} cannot be read as it is. Save it as .xlsx or .csv.")
    with readable(path):
        if suffix in (".xlsx", ".xlsm"):
            return open_workbook(path, header=header)
        if suffix in R_SUFFIXES:
            return open_frame(read_r_table(path), path)
        return open_parquet(path) if is_parquet(path) else open_text(path, header=header)


def read_table(path: FilePath, *, header: bool = True) -> pd.DataFrame:
    """A csv, tsv, txt (gzipped or not), xlsx, parquet or R table, with every cell as text.

    Empty cells are ``""``, and ``NA`` stays ``"NA"``. The index, ``line``, holds each row's line
    in the file. Unnamed columns are ``column 1``, ...; with ``header=False`` all are 0, 1, ....
    """
    with readable(path) as path:
        table = open_table(path, header=header)
        rows, width = [], len(table.header)
        for number, fields in table.rows():
            width = width if header else max(width, len(fields))
            rows.append((number, fitted((number, fields), width, path)))
            if len(rows) * width > MAX_FIELDS:
                raise InputError(
                    f"{path.name} has over {MAX_FIELDS:,} fields. Is it the right file?"
                )
    if not rows:
        raise InputError(f"{path.name} has no rows below its header. Export it again.")
    if table.above_header:
        note(f"In {path.name}, the lines up to {table.above_header[-1][0]} were taken for a title.")
    lines = pd.Index([number for number, _ in rows], name="line")
    frame = pd.DataFrame([fields for _, fields in rows], index=lines, dtype=object)
    frame = frame.where(frame.notna(), "")
    names = table.header or [""] * width
    frame = frame[[i for i, name in enumerate(names) if name or frame[i].ne("").any()]]
    frame.columns = (
        [names[i] or f"column {i + 1}" for i in frame] if header else range(frame.shape[1])
    )
    if frame.columns.has_duplicates:
        twice = examples(frame.columns[frame.columns.duplicated()].unique())
        raise InputError(f"{path.name} has several columns named {twice}. Rename or remove them.")
    frame.attrs["file"] = path.name
    return frame


def to_numbers(table: pd.DataFrame, column: str) -> FloatArray:
    """A column as float64, with decimal points or commas. Empty cells and ``NA`` are NaN."""

    def locate(position: int) -> str:
        row = f"{table.index.name or 'row'} {table.index[position]}"
        return f"{row}, column {column!r} of {table.attrs.get('file', 'the table')}"

    mark = DecimalMark()
    values = parse_texts(table[column].to_numpy(object, na_value=""), mark, locate)
    mark.check_sure()
    return values
