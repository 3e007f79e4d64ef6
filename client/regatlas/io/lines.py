"""A text file as numbered lines, whatever its compression and encoding."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from charset_normalizer import from_bytes

from regatlas.errors import InputError
from regatlas.io.files import not_text, open_bytes, readable

Line = tuple[int, str]

MAX_LINE_CHARACTERS = 128_000_000  # Room for the barcodes of five million cells.
# What R, Python and Excel write, likeliest first. Among all code pages, the few accented letters of
# a table cannot tell one from another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 8_000_000


def numbered_lines(path: Path) -> Iterator[Line]:
    """Lines from 1, without their ends."""
    with (
        readable(path),
        open_bytes(path) as stream,
        io.TextIOWrapper(stream, _encoding(path)) as file,
    ):
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
            if "\0" in line:
                raise not_text(path)
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. "
                    "If it is a table, save it as h5ad."
                )
            yield number, line.removesuffix("\n")


def _encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:  # It must not end in the middle of a character.
        sample = sample[: len(sample.rstrip(bytes(range(128, 256)))) // 2 * 2]
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
    if not matches:
        raise not_text(path)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    return "utf-8-sig" if encoding == "utf_8" else encoding
