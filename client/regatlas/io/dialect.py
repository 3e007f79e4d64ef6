"""The delimiter and the header of a table, told from its first lines."""

import csv
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from regatlas.errors import InputError
from regatlas.io.lines import Line, numbered_lines

Row = tuple[int, list[str]]

GCT_VERSIONS = ("#1.2", "#1.3")

MAX_COLUMNS = 5_000_000
# The layout is told from so many lines, or from fewer if they are long, but never from too few to
# reach past a title and the header.
HEAD_LINES, FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 12, 1_000_000
_QUOTED = re.compile(r'"[^"]*"')
_BLANK = re.compile(r'[\s,;"]*|```\w*')
_COMMENT = ("#", "!", "sep=")


@dataclass
class Table(ABC):
    """An open table. ``head`` has its first few rows as text, from which its layout is told."""

    path: Path
    header: list[str]
    above_header: list[Row]
    head: list[Row]

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row below the header, as text. This can be run once."""


@dataclass
class TextTable(Table):
    """``records`` are the unsplit lines below the header."""

    delimiter: str
    records: Iterator[Line]

    def rows(self) -> Iterator[Row]:
        return ((number, split(text, self.delimiter)) for number, text in self.records)


def split(record: str, delimiter: str) -> list[str]:
    """A record's fields, without their quotes and padding."""
    if '"' in record or delimiter == " ":
        fields = next(csv.reader([record], delimiter=delimiter, skipinitialspace=True), [])
    else:
        fields = record.split(delimiter)
    return list(map(str.strip if record.isascii() else plain_text, fields))


def plain_text(field: str) -> str:
    """Labels that look alike are alike, though one has a no-break space or macOS's accents."""
    return unicodedata.normalize("NFC", field).replace("\xa0", " ").strip()


def open_text(path: Path, *, header: bool = True) -> TextTable:
    """Find the delimiter and the header of a text file."""
    lines = (line for line in numbered_lines(path) if not _BLANK.fullmatch(line[1]))
    first = _first(lines)
    if not first:
        raise InputError(f"{path.name} is empty. Export or download it again.")
    if first[0][1].lstrip().lower().startswith(("<!doctype", "<html", "version https://git-lfs")):
        raise InputError(f"{path.name} is a web page or a link, not the data. Download it again.")
    delimiter = _delimiter([text for _, text in first])
    if max(text.count(delimiter) for _, text in first) > MAX_COLUMNS:
        raise InputError(f"{path.name} has over {MAX_COLUMNS:,} columns. Save it as h5ad.")
    records = _records(chain(first, lines), delimiter, path)
    first = _first(records)
    rows = [(number, split(text, delimiter)) for number, text in first]
    names, above, start = find_header(rows, header)
    data = chain(first[start:], records)
    return TextTable(path, names, rows[:above], rows[start:], delimiter, data)


def find_header(rows: list[Row], has_header: bool) -> tuple[list[str], int, int]:
    """The headings, the number of rows above them, and the position of the first row of data.

    R's header, one field short, gains an empty first name.
    """
    if not has_header:
        comments = (fields[0].startswith(_COMMENT) for _, fields in rows)
        start = next((i for i, comment in enumerate(comments) if not comment), len(rows))
        return [], start, start
    above = _header_position(rows)
    names = rows[above][1]
    if _lacks_corner(names, [fields for _, fields in rows[above + 1 :]]):
        names = ["", *names]
    return names, above, above + 1


def fitted(row: Row, width: int, path: Path) -> list[str]:
    """A row's fields, padded to the header's width. Further fields must be empty."""
    number, fields = row
    if any(fields[width:]):
        raise wrong_width(path, number, _used(fields), width)
    return fields[:width] + [""] * (width - len(fields))


def wrong_width(path: Path, line: int, found: int, width: int) -> InputError:
    cause = "The file may be truncated" if found < width else "A field may hold the delimiter"
    return InputError(
        f"Line {line:,} of {path.name} has {found:,} fields, but the header has {width:,}. "
        f"{cause}: mend the line, or export the file again."
    )


def _first(lines: Iterator[Line]) -> list[Line]:
    first, size = [], 0
    for line in islice(lines, HEAD_LINES):
        first.append(line)
        size += len(line[1])
        if size > _HEAD_CHARACTERS and len(first) >= FEWEST_HEAD_LINES:
            break
    return first


def _commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _delimiter(lines: list[str]) -> str:
    """The one found in most lines, then most evenly. A space only if nothing else separates."""
    lines = [line for line in lines if not line.startswith(_COMMENT)] or lines
    bare = [_QUOTED.sub("q", line) for line in lines]

    def support(delimiter: str) -> tuple[int, int]:
        counts = [count for line in bare if (count := line.count(delimiter))]
        usual = _commonest(counts)
        return len(counts), sum(usual - 1 <= count <= usual for count in counts)

    best = max("\t;,", key=support)
    if 2 * support(best)[0] >= len(bare):
        return best
    words = [len(line.split()) for line in bare]
    if words[-1] > 1 and len(set(words[1:])) == 1:
        return " "
    return best if best in bare[0] else "\t"


def _records(lines: Iterator[Line], delimiter: str, path: Path) -> Iterator[Line]:
    """Lines, joined where a quoted field holds line breaks."""
    opened = re.compile(f'(?:^|{delimiter}) *"(?:[^"]|"")*+$')
    closing = re.compile(f'(?:[^"]|"")*+" *(?:{delimiter}|$)')
    for number, text in lines:
        while '"' in text and text.count('"') % 2 and opened.search(text):
            for _, more in islice(lines, HEAD_LINES):
                text += "\n" + more
                if '"' in more.replace('""', ""):
                    break
            else:
                more = ""
            if not closing.match(more):
                raise InputError(
                    f"A quote opened on line {number:,} of {path.name} is never closed. "
                    "Close or remove it."
                )
        yield number, text.strip() if delimiter == " " else text


def _used(fields: list[str]) -> int:
    """The width without the empty fields at the end."""
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1]), 0)


def _header_position(rows: list[Row]) -> int:
    """The first row about as wide as the data; titles and comments are narrower or marked."""
    marked = [fields[0].startswith(_COMMENT) for _, fields in rows]
    if rows[0][1][0] in GCT_VERSIONS and len(rows) > 2:
        return 2
    width = _commonest(_used(row[1]) for row, mark in zip(rows, marked, strict=True) if not mark)
    for position, (number, fields) in enumerate(rows[:-1]):
        used = _used(fields)
        next_number, next_fields = rows[position + 1]
        adjoins_data = next_number == number + 1 and _used(next_fields) >= width
        if marked[position]:  # "#gene,a,b" is a header, "# made on Monday" is not.
            found = used == width > 1 and not marked[position + 1] and fields[0][1:2] != " "
        elif used >= width:
            found = 2 * sum(map(bool, fields)) > width or all(fields[1:width])
        else:
            found = used == width - 1 and all(fields[1:used]) and (width > 3 or adjoins_data)
        if found:
            return position
    return marked.index(False) if False in marked else 0


def _lacks_corner(header: list[str], rows: list[list[str]]) -> bool:
    one_short = _commonest(map(len, rows)) == len(header) + 1
    return one_short and any(_used(fields) > _used(header) for fields in rows)
