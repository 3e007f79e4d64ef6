"""Tables whose values have types already: workbooks, parquet files and R's data frames."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd

from regatlas.errors import InputError
from regatlas.io.dialect import FEWEST_HEAD_LINES, HEAD_LINES, Row, Table, find_header, plain_text
from regatlas.io.files import damaged
from regatlas.io.numbers import PIECE_VALUES
from regatlas.notes import note

MAX_WORKBOOK_BYTES = 2_000_000_000
_HEAD_VALUES = 200_000


@dataclass
class TypedTable(Table):
    """``pieces`` are consecutive rows, with a column for each heading, indexed by line."""

    pieces: Iterator[pd.DataFrame]

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(map(text_rows, self.pieces))


def text_rows(piece: pd.DataFrame) -> Iterator[Row]:
    """Each row's line and its values as text; missing ones are empty."""
    values = piece.to_numpy(object, copy=True)
    values[pd.isna(values)] = ""
    for line, row in zip(piece.index, values.tolist(), strict=True):
        yield line, [plain_text(str(value)) for value in row]


def _head(piece: pd.DataFrame) -> list[Row]:
    n_rows = min(HEAD_LINES, max(FEWEST_HEAD_LINES, _HEAD_VALUES // (piece.shape[1] + 1)))
    return list(text_rows(piece.iloc[:n_rows]))


def _rows_per_piece(header: list[str]) -> int:
    """Never very few, since each piece has a fixed cost for each of its columns."""
    return max(256, PIECE_VALUES // (len(header) + 1))


def open_frame(frame: pd.DataFrame, path: Path) -> TypedTable:
    """A data frame of this file, with its row names as a first column that has no heading."""
    header = ["", *(plain_text(str(name)) for name in frame.columns)]
    frame = pd.concat([frame.index.to_frame(), frame], axis=1).set_axis(range(1, len(frame) + 1))
    step = _rows_per_piece(header)
    pieces = (frame.iloc[start : start + step] for start in range(0, len(frame), step))
    return TypedTable(path, header, [], _head(frame), pieces)


def open_parquet(path: Path) -> TypedTable:
    """The row names, which pandas stores last, are moved to the front."""
    from pyarrow.parquet import ParquetFile, read_schema

    schema = read_schema(path)
    names, index = schema.names, (schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(len(names)), key=lambda column: names[column] not in index)
    header = ["" if names[i].startswith("__index_level_") else plain_text(names[i]) for i in order]

    def read_pieces() -> Iterator[pd.DataFrame]:
        done = 0
        with ParquetFile(path) as file:
            for batch in file.iter_batches(_rows_per_piece(header)):
                piece = batch.select(order).to_pandas(
                    ignore_metadata=True, integer_object_nulls=True
                )
                piece.index = range(done + 1, done + len(piece) + 1)
                done += len(piece)
                yield piece

    pieces = read_pieces()
    first = next(pieces, pd.DataFrame())
    return TypedTable(path, header, [], _head(first), chain([first], pieces))


def open_workbook(path: Path, *, header: bool = True) -> TypedTable:
    """The first sheet that holds a table, and not just a title or notes."""
    sheet = _first_sheet(path)
    if sheet.empty:
        raise InputError(f"{path.name} is empty. Export or download it again.")
    head = _head(sheet)
    names, above, start = find_header(head, header)
    return TypedTable(path, names, head[:above], head[start:], iter([sheet.iloc[start:]]))


def _first_sheet(path: Path) -> pd.DataFrame:
    """The rows that are not blank, indexed by their numbers."""
    import openpyxl

    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes. Save it as .csv."
            )
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        if not book.worksheets:
            raise damaged(path, "it has no sheet")
        rows: dict[int, list[object]] = {}
        title = ""
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Many writers record them wrongly.
            numbered = enumerate(([*map(_cell_value, row)] for row in sheet.iter_rows()), 1)
            found = {line: row for line, row in numbered if row.count(None) < len(row)}
            is_table = sum(len(row) - row.count(None) > 1 for row in found.values()) > 1
            if is_table or len(rows) < min(len(found), 2):
                rows, title = found, sheet.title
            if is_table:
                break
    if len(book.worksheets) > 1:
        note(f"Of the sheets of {path.name}, only {title!r} is read.")
    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)


def _cell_value(cell: Any) -> object:
    """A number, text or None. A gene that became a date is given as it is shown: ``1-Mar``."""
    value = cell.value
    if value is None or type(value) in (int, float):
        return value
    if not isinstance(value, datetime):
        return str(value).strip() or None
    if cell.number_format.lower() in ("d-mmm", "dd-mmm"):
        return f"{value.day}-{value:%b}"
    if cell.number_format.lower() == "mmm-yy":
        return f"{value:%b-%y}"
    return str(value).removesuffix(" 00:00:00")
