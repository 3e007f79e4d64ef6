"""Text to float64, for matrices and for columns of small tables alike.

A block is the values' text with a newline after each. Arrow parses it as one long column, which
avoids its cost per column on tables that are thousands wide.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse

from regatlas.errors import InputError
from regatlas.numeric.arrays import FloatArray, IntArray

# Says where the n-th value of a block is, for a message.
Locate = Callable[[int], str]

MISSING = ("", "NA", "na", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null")
_NUMBER = re.compile(rb"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
# Unlike 1,234, none of 1,5 and 0,234 and 1234,567 can be read as thousands.
_SURELY_DECIMAL = re.compile(rb"[.,](?!\d{3} *\n)|(?<!\d)0[.,]|\d{4}[.,]")
# In 1,234.5 and 1.234,5 the first mark can only separate thousands.
_BOTH_MARKS = re.compile(rb"\d([.,])\d{3}(?!\1)[.,]\d")
PIECE_VALUES = 4_000_000  # 32 MB as float64


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.encode()))


def words_among_numbers(labels: Iterable[object]) -> list[str]:
    """The words of a column whose distinct values are mostly numbers: ``unknown`` among ages."""
    distinct = [text for text in dict.fromkeys(map(str, labels)) if text.strip() not in MISSING]
    words = [text for text in distinct if not is_number(text.strip())]
    return words if len(distinct) - len(words) > max(len(words), 2) else []


class DecimalMark:
    """Follows the decimal mark through a file, which may use only one, and must leave no doubt."""

    def __init__(self, delimiter: str = ",") -> None:
        self._doubtful = ",." if delimiter == ";" else ","
        self._first: dict[str, str] = {}
        self._thousands = b""
        self._sure = False

    def prepare(self, block: bytes, locate: Locate) -> tuple[bytes, str]:
        """The block without thousands separators, and the mark to parse it with."""
        block = self._without_thousands(block)
        for mark in ".,":
            if mark not in self._first and (at := block.find(mark.encode())) >= 0:
                value = block[block.rfind(b"\n", 0, at) + 1 : block.find(b"\n", at)]
                self._first[mark] = _shown(value, locate(block.count(b"\n", 0, at)))
        if len(self._first) == 2:
            raise InputError(
                f"Numbers have both commas, as in {self._first[',']}, and points, as in "
                f"{self._first['.']}. Use one decimal mark and no thousands separators."
            )
        mark = next(iter(self._first), ".")
        if self._first and not self._sure:
            self._sure = mark not in self._doubtful or bool(_SURELY_DECIMAL.search(block))
        return block, mark

    def check_sure(self) -> None:
        """After the last block: refuse if every mark could as well separate thousands."""
        if self._first and not self._sure:
            raise InputError(
                f"The mark in {next(iter(self._first.values()))} may be decimal or may separate "
                "thousands. Save the table comma-separated, with decimal points and without "
                "thousands separators."
            )

    def _without_thousands(self, block: bytes) -> bytes:
        """Once a number shows which mark separates them, unless that has served as decimal mark."""
        found = b"," in block and b"." in block and _BOTH_MARKS.search(block)
        if found and not self._thousands and found[1].decode() not in self._first:
            self._thousands, self._sure = found[1], True
        if not (mark := self._thousands):
            return block
        whole_part = rb"(?<![\d.,])[1-9]\d{0,2}(\%b\d{3})+(?![\d%b])" % (mark, mark)
        return re.sub(whole_part, lambda digits: digits[0].replace(mark, b""), block)


def parse_block(block: bytes, mark: str, locate: Locate) -> FloatArray:
    """The block's values; missing ones are NaN."""
    try:
        return _parse(block, mark)
    except pa.ArrowInvalid:
        values = [value.strip() for value in _as_typed(block).split(b"\n")]
    for position, value in enumerate(values):
        if not _NUMBER.fullmatch(value) and value.decode() not in MISSING:
            raise InputError(
                f"{_shown(value, locate(position))} is not a number. Mend or remove it."
            )
    return _parse(b"\n".join(values), mark)


def parse_texts(texts: Iterable[object], mark: DecimalMark, locate: Locate) -> FloatArray:
    """As ``parse_block``, for values that are not yet one block."""
    block = "".join(" ".join(str(text).split()) + "\n" for text in texts).encode()
    return parse_block(*mark.prepare(block, locate), locate)


def whole_if_exact(values: FloatArray) -> FloatArray | IntArray:
    """As int32 if that loses nothing, which halves the memory of counts."""
    with np.errstate(invalid="ignore"):
        if (values[:1000] % 1 != 0).any():  # Spares a copy of normalised values.
            return values
        whole = values.astype(np.int32)
    return whole if np.array_equal(whole, values) else values


def compact(values: FloatArray) -> sparse.csr_matrix:
    """Dense values as CSR, in int32 if that loses nothing. NaN is kept."""
    flat = values.ravel()
    present = np.flatnonzero(flat != 0)
    rows, width = values.shape
    starts = np.searchsorted(present, np.arange(rows + 1) * width)
    stored = whole_if_exact(flat[present])
    return sparse.csr_matrix((stored, present % width, starts), shape=values.shape)


def compact_rows(values: Any, *, transpose: bool = False) -> sparse.csr_matrix:
    """As ``compact``, piece by piece, for a large array that may be in an HDF5 file."""
    length, width = values.shape[::-1] if transpose else values.shape
    chunk = (getattr(values, "chunks", None) or (1, 1))[transpose]
    step = chunk * max(1, PIECE_VALUES // (chunk * width + 1))
    spans = (slice(start, start + step) for start in range(0, max(length, 1), step))
    pieces = [compact(values[:, span].T if transpose else values[span]) for span in spans]
    return sparse.vstack(pieces, format="csr")


def _as_typed(block: bytes) -> bytes:
    """Without what typesetting adds: wide digits, a true minus sign, spaces between thousands."""
    text = unicodedata.normalize("NFKC", block.decode()).replace("−", "-")
    return re.sub(r"(?<=\d) (?=\d{3}\b)", "", text).encode()


def _shown(value: bytes, place: str) -> str:
    return f"{value.decode().strip()[:60]!r} ({place})"


def _parse(block: bytes, mark: str) -> FloatArray:
    if not block:
        return np.empty(0)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=["value"], use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\x01", quote_char=False, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={"value": pa.float64()}, null_values=MISSING, decimal_point=mark
        ),
    )
    return np.require(table["value"].to_numpy(), requirements="W")
