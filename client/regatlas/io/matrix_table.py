"""Expression tables (text, GCT, xlsx, parquet), read in pieces of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from numbers import Number

import numpy as np
import pandas as pd

from regatlas.errors import examples
from regatlas.io import headings
from regatlas.io.dialect import GCT_VERSIONS, Table, TextTable, fitted, split, wrong_width
from regatlas.io.files import FilePath, damaged, readable
from regatlas.io.limits import check_size
from regatlas.io.lines import Line
from regatlas.io.matrix_layout import ColumnLayout, find_layout
from regatlas.io.numbers import DecimalMark, Locate, parse_block, parse_texts
from regatlas.io.orientation import GeneFinder, no_gene_axis
from regatlas.io.tables import open_table
from regatlas.io.typed_tables import TypedTable, text_rows
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import thread_count, thread_map

PIECE_BYTES = 4_000_000
_MOST_THREADS = 4  # One thread cuts the lines, and cannot keep more than these busy.

# For each row its name and annotations, and the rows' values.
_Rows = tuple[list[list[str]], FloatArray]


@dataclass(frozen=True)
class Piece:
    """Consecutive rows: their names, annotation columns (text) and values (float64, writable)."""

    names: list[str]
    annotations: pd.DataFrame
    values: FloatArray


class MatrixTable:
    """A table as the file has it: ``columns`` are samples if ``genes_in_rows``, else genes.

    ``pieces()`` can be run once. Truncation and the like are only known at the end of the file, so
    trust no result before the last piece; by then ``assumed`` is complete too.
    """

    def __init__(self, table: Table, finder: GeneFinder) -> None:
        self.path = table.path
        self._table, self._finder = table, finder
        self._claimed, declared = _gct_sizes(table)
        self._layout = layout = find_layout(table, finder, declared)
        self._text_columns = [i for i in (layout.names, *layout.annotations) if i is not None]
        self.genes_in_rows = layout.genes_in_rows
        self.columns = [table.header[i] for i in layout.values]
        self.names_heading = "" if layout.names is None else table.header[layout.names]
        self._headings = [table.header[i] or f"column {i + 1}" for i in layout.annotations]
        self.assumed = [f"genes are {'rows' if self.genes_in_rows else 'columns'}"]
        if table.above_header and self._claimed is None:
            self.assumed.append(f"lines up to {table.above_header[-1][0]} are a title")
        if self._headings:
            self.assumed.append(f"annotation columns: {examples(self._headings, 12)}")

    def pieces(self, threads: int | None = None) -> Iterator[Piece]:
        """The rows, a few megabytes at a time. Missing values are NaN."""
        seen: list[str] = []
        totals = [self._table.header[i] for i in self._layout.totals]
        with readable(self.path):
            for texts, values in self._blocks(threads):
                if self._layout.names is None:
                    texts = [[str(len(seen) + i), *row] for i, row in enumerate(texts, 1)]
                seen.extend(row[0] for row in texts)
                is_total = np.array([bool(headings.TOTAL.fullmatch(row[0])) for row in texts])
                if is_total.any():
                    totals.extend(texts[i][0] for i in np.flatnonzero(is_total))
                    texts, values = [texts[i] for i in np.flatnonzero(~is_total)], values[~is_total]
                annotations = pd.DataFrame([row[1:] for row in texts], columns=self._headings)
                yield Piece([row[0] for row in texts], annotations, values)
        if totals:
            self.assumed.append(f"totals left out: {examples(totals)}")
        self._check_whole(seen)

    def _check_whole(self, names: list[str]) -> None:
        if self._claimed is not None:
            if self._claimed != len(names):
                cause = f"line 2 promises {self._claimed:,} rows, but there are {len(names):,}"
                raise damaged(self.path, cause)
            return
        axis = self._finder.axis(names, self.columns, self.names_heading)
        if axis != ("rows" if self.genes_in_rows else "columns"):
            raise no_gene_axis(self.path, names, self.columns)

    def _blocks(self, threads: int | None) -> Iterator[_Rows]:
        if isinstance(self._table, TextTable):
            return self._text_rows(self._table, threads)
        assert isinstance(self._table, TypedTable)
        return self._typed_rows(self._table)

    def _typed_rows(self, table: TypedTable) -> Iterator[_Rows]:
        """Numbers are taken as they are. Only those that were stored as text are parsed."""
        mark = DecimalMark()
        for piece in table.pieces:
            texts = [fields for _, fields in text_rows(piece.iloc[:, self._text_columns])]
            block = piece.iloc[:, self._layout.values]
            if all(dtype.kind in "fiub" for dtype in block.dtypes):
                yield texts, np.require(block.to_numpy(float, na_value=np.nan), requirements="W")
                continue
            values = block.to_numpy(object, na_value=np.nan).flatten()
            as_text = np.flatnonzero([not isinstance(value, Number) for value in values])
            locate = partial(self._locate, list(piece.index), tuple(texts), among=as_text)
            values[as_text] = parse_texts(values[as_text], mark, locate)
            yield texts, values.astype(float).reshape(block.shape)
        mark.check_sure()

    def _text_rows(self, table: TextTable, threads: int | None) -> Iterator[_Rows]:
        """This thread decompresses and cuts lines while others parse, outside the GIL."""
        mark = DecimalMark(table.delimiter)
        cut = _RecordCutter(table, self._layout, self._text_columns)

        def blocks() -> Iterator[tuple[list[list[str]], bytes, str, Locate]]:
            for records in _batches(table.records):
                texts, numbers = zip(*map(cut, records), strict=True)
                block = b"\n".join([*numbers, b""])
                locate = partial(self._locate, [number for number, _ in records], texts)
                yield (list(texts), *mark.prepare(block, locate), locate)

        def parse(job: tuple[list[list[str]], bytes, str, Locate]) -> _Rows:
            return job[0], parse_block(*job[1:]).reshape(-1, len(self.columns))

        yield from thread_map(parse, blocks(), min(thread_count(threads), _MOST_THREADS))
        mark.check_sure()

    def _locate(
        self,
        lines: list[int],
        texts: tuple[list[str], ...],
        position: int,
        among: IntArray | None = None,
    ) -> str:
        row, column = divmod(position if among is None else int(among[position]), len(self.columns))
        name = "" if self._layout.names is None else f", row {texts[row][0]!r}"
        return f"line {lines[row]:,} of {self.path.name}{name}, column {self.columns[column]!r}"


def read_matrix(path: FilePath, finder: GeneFinder) -> MatrixTable:
    """Open an expression table."""
    with readable(path) as path:
        return MatrixTable(open_table(path), finder)


class _RecordCutter:
    """Cuts a record into its text fields and its numbers, one to a line.

    Where the values are adjacent, unquoted and in ASCII, they never become Python strings.
    """

    def __init__(self, table: TextTable, layout: ColumnLayout, text_columns: list[int]) -> None:
        self.table, self.values, self.text_columns = table, layout.values, text_columns
        self.before = layout.values[0]
        self.after = len(table.header) - 1 - layout.values[-1]
        self.adjacent = layout.values[-1] - self.before + 1 == len(layout.values)
        self.newlines = bytes.maketrans(table.delimiter.encode(), b"\n")
        self.needed = max(*layout.values, *text_columns, 0) + 1

    def __call__(self, record: Line) -> tuple[list[str], bytes]:
        return (self.adjacent and self._at_the_ends(record[1])) or self._field_by_field(record)

    def _at_the_ends(self, text: str) -> tuple[list[str], bytes] | None:
        delimiter = self.table.delimiter
        if not text.isascii() or (delimiter == " " and "  " in text):
            return None
        first: list[str] = []
        if '"' in text:
            end = text.find(delimiter, text.rfind('"'))
            if end < 0 or len(first := split(text[:end], delimiter)) > self.before:
                return None
            text = text[end + 1 :]
        *more, text = text.split(delimiter, self.before - len(first))
        text, *last = text.rsplit(delimiter, self.after)
        ends = first + more + last
        numbers = text.encode().translate(self.newlines)
        count = np.count_nonzero(np.frombuffer(numbers, np.uint8) == ord("\n")) + 1
        if len(ends) != self.before + self.after or count != len(self.values):
            return None
        return [
            ends[i if i < self.before else i - count].strip() for i in self.text_columns
        ], numbers

    def _field_by_field(self, record: Line) -> tuple[list[str], bytes]:
        table = self.table
        fields = split(record[1], table.delimiter)
        if len(fields) < self.needed:
            raise wrong_width(table.path, record[0], len(fields), len(table.header))
        fields = fitted((record[0], fields), len(table.header), table.path)
        numbers = "\n".join([fields[i].replace("\n", " ") for i in self.values])
        return [fields[i] for i in self.text_columns], numbers.encode()


def _batches(records: Iterator[Line]) -> Iterator[list[Line]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record[1])
        if size >= PIECE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _gct_sizes(table: Table) -> tuple[int | None, int]:
    """A GCT file's rows, and its columns before the values; None and 0 for another table.

    Version 1.3 describes the samples in rows below the header; these are taken off ``table``.
    """
    top = [fields for _, fields in table.above_header] + [table.header]
    if not isinstance(table, TextTable) or top[0][0] not in GCT_VERSIONS:
        return None, 0
    sizes = [int(field) for field in top[1] if field] if len(top) > 1 else []
    rows, samples, annotations, described = [*sizes, 1, 0] if len(sizes) == 2 else sizes
    check_size(table.path, (rows, samples), stored=0)
    if len(table.header) != 1 + annotations + samples:
        found = len(table.header) - 1 - annotations
        raise damaged(table.path, f"line 2 promises {samples:,} samples, but there are {found:,}")
    records = islice(table.records, described, None)
    first = list(islice(records, len(table.head)))
    table.head = [(number, split(text, table.delimiter)) for number, text in first]
    table.records = chain(first, records)
    return rows, 1 + annotations
