"""Writes results: whole or not at all, in the format that the extension names."""

import gzip
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regatlas.errors import InputError
from regatlas.io.scratch import scratch_name
from regatlas.numeric.parallel import thread_map

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
TABLE_FORMATS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet")
# What a spreadsheet would run as a formula. A plain signed number is not one.
FORMULA = r"^[=@\t\r]|^[+-].*[^\d.eE+-]|^[+-].*[\d.][+-]"
_FIELDS_AT_ONCE = 1 << 21  # About 40 MB of text for each thread.
_ROUNDED_AT_ONCE = 1 << 19  # These have no cost for each column, and smaller pieces stay in cache.


def output_format(path: Path, formats: Iterable[str] = TABLE_FORMATS) -> str:
    """Check where a result is to go, before any long work; gives the extension."""
    formats = list(formats)
    extension = next((each for each in formats if path.name.lower().endswith(each)), None)
    if extension is None:
        raise InputError(
            f"Cannot tell the format of {path}. End it in one of: {', '.join(formats)}."
        )
    check_destination(path)
    return extension


def check_destination(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} cannot be written to. Choose another.")


def protect_inputs(output: Path | None, *inputs: Path | None) -> None:
    """Refuse to write over any file of an input: of its folder, its three files or its store."""
    if output is None:
        return
    for path in (each.expanduser() for each in inputs if each):
        if output.resolve() == path.resolve():
            raise InputError(f"{output} is also an input. Write the result to another file.")
        if output.exists() and path.exists():
            from regatlas.io.folders import files_of

            places = (output, *output.resolve().parents)
            if any(place.samefile(file) for file in files_of(path) for place in places):
                raise InputError(
                    f"{output} is a file of the input {path}. Write the result to another file."
                )


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch name beside ``path``, which takes its place only once it is complete."""
    check_destination(path)
    path = path.resolve()
    partial = scratch_name(path.parent, path.name)
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: Path | None = None) -> None:
    """Write a table's columns to a file or, without one, as CSV to standard output."""
    if path is not None and output_format(path) == ".parquet":
        write_pieces([table], path)
    else:
        step = max(1, _FIELDS_AT_ONCE // max(table.shape[1], 128))
        starts = range(0, max(len(table), 1), step)
        write_pieces((table.iloc[start : start + step] for start in starts), path)


def write_rounded(numbers: pd.DataFrame, index_name: str, path: Path, decimals: int) -> None:
    """A wide table of numbers as CSV, after its index. Few differ, so each is printed only once."""
    header = _fields(pd.Index([index_name, *numbers.columns]), ",")
    names, values = _fields(numbers.index, ","), numbers.to_numpy()
    step = max(1, _ROUNDED_AT_ONCE // len(header))

    def as_text(start: int) -> bytes:
        piece = values[start : start + step].round(decimals) + 0.0  # No zero is negative.
        coded = pa.array(piece.ravel(), from_pandas=True).dictionary_encode()
        fields = coded.dictionary.cast(pa.string()).take(coded.indices).fill_null("")
        rows = pa.ListArray.from_arrays(np.arange(len(piece) + 1) * piece.shape[1], fields)
        own_names = names[start : start + step]
        lines = pc.binary_join_element_wise(own_names, pc.binary_join(rows, ","), ",")
        return _as_bytes(lines.to_pylist())

    with whole_file(path) as partial, partial.open("wb") as file:
        file.write(_as_bytes([",".join(header.to_pylist())]))
        file.writelines(thread_map(as_text, range(0, len(values), step)))


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path | None) -> None:
    """Write consecutive pieces of one table as they come."""
    if path is None:
        _write_text(pieces, sys.stdout.buffer, ",")
        return
    extension = output_format(path)
    with whole_file(path) as partial:
        if extension == ".parquet":
            _write_parquet(pieces, partial)
            return
        with partial.open("wb") as file:
            delimiter = _DELIMITERS[extension.removesuffix(".gz")]
            if extension.endswith(".gz"):
                with gzip.GzipFile("", "wb", 1, file, mtime=0) as compressed:
                    _write_text(pieces, compressed, delimiter)
            else:
                _write_text(pieces, file, delimiter)


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    # Dictionaries only slow down columns of measurements, whose values never repeat.
    with ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_text(
    pieces: Iterable[pd.DataFrame], file: IO[bytes] | gzip.GzipFile, delimiter: str
) -> None:
    def as_text(numbered: tuple[int, pd.DataFrame]) -> bytes:
        number, piece = numbered
        fields = [_fields(column, delimiter) for _, column in piece.items()]
        lines = pc.binary_join_element_wise(*fields, delimiter).to_pylist()
        if number == 0:
            lines.insert(0, delimiter.join(_fields(piece.columns, delimiter).to_pylist()))
        return _as_bytes(lines)

    file.writelines(thread_map(as_text, enumerate(pieces)))
    file.flush()


def _as_bytes(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def _fields(column: pd.Series | pd.Index, delimiter: str) -> pa.Array:
    """A column as text. Arrow prints numbers exactly, and many times faster than pandas.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if column.dtype.kind in "fiu":
        return pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
    values = column.to_numpy(object, na_value="")
    text = pa.array([str(value) for value in values.tolist()], pa.string())
    guarded = pc.binary_join_element_wise("'", text, "")
    text = pc.if_else(pc.match_substring_regex(text, FORMULA), guarded, text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(
        pc.match_substring_regex(text, f'["\n\r;{re.escape(delimiter)}]'), quoted, text
    )
