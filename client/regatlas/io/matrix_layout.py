"""Which columns of an expression table hold names, annotations and values."""

import re
from dataclasses import dataclass
from itertools import compress

from regatlas.errors import InputError, examples
from regatlas.io import headings
from regatlas.io.dialect import Table, fitted
from regatlas.io.numbers import MISSING
from regatlas.io.orientation import GeneFinder, is_numbering

# Loose on purpose: a column of "1 234,5" must be refused, not dropped as an annotation.
_NUMERIC = re.compile(r"[-+−]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?%?|inf|infinity)", re.IGNORECASE)
# As AC233755.1, Gm1992, Y_RNA and ERCC-00002 are, and S.Score, depth and my_qc are not.
_GENE_SPELLING = re.compile(r"[A-Z\d][^\W_]*([-_.|:][A-Z\d]+|-\w+|\|.*)*")
_MANY_CELLS = 20  # Among fewer, a plain word may well be the name of a sample.
# Of the columns with gene names, the first counts. Entrez ids get only half the share of symbols.
_NEAR_BEST_SHARE = 0.4
_DISTINCT_NAMES = 0.8  # A "header" of numbers that repeat more than this allows is a row of counts.


@dataclass(frozen=True)
class ColumnLayout:
    """Positions of the columns. Without a column of ``names``, rows are numbered."""

    genes_in_rows: bool
    names: int | None
    annotations: list[int]
    values: list[int]
    totals: list[int]


def find_layout(table: Table, finder: GeneFinder, declared: int) -> ColumnLayout:
    """Told from the header and the first rows. Genes are rows unless the header names them.

    The first ``declared`` columns are known to hold no values.
    """
    header, file = table.header, table.path.name
    if not table.head:
        raise InputError(f"{file} has no rows below its header. Export it again.")
    columns = list(zip(*(fitted(row, len(header), table.path) for row in table.head), strict=True))
    used = [i for i, column in enumerate(columns) if header[i] or any(column)]
    text = {i for i in used if i < declared or _is_text(columns[i])}
    if _first_column_is_names(header[0], columns[0], bool(text - {0}), finder):
        text.add(0)
    _check_header(table, [i for i in used if i not in text], finder)
    # In "gene, tx_count, biotype, cell 1, cell 2, ...", all before the last text describes the row.
    last_text = max(text, default=0)
    leading = range(last_text if 2 * last_text + 1 <= used[-1] else 0)
    numeric = [i for i in used if i not in text]

    candidates = sorted(text | {i for i in numeric if headings.NAMES.fullmatch(header[i])})
    shares = {i: finder.share(columns[i]) for i in candidates}
    best = max(shares.values(), default=0)
    fitting = [i for i in candidates if shares[i] >= _NEAR_BEST_SHARE * best]
    names = min(fitting, key=lambda i: is_numbering(columns[i]), default=None)
    corner, row_names = ("", ()) if names is None else (header[names], columns[names])
    axis = finder.axis(row_names, [header[i] for i in numeric], corner)
    if axis == "columns":
        names = _cell_names(header, columns, candidates)

    heading = headings.CELL_ANNOTATION if axis == "columns" else headings.GENE_ANNOTATION
    totals = {i for i in numeric if headings.TOTAL.fullmatch(header[i])}
    described = text | {
        i for i in numeric if i == names or i in leading or heading.fullmatch(header[i])
    }
    values = [i for i in numeric if i not in described and i not in totals]
    if axis == "columns":
        described |= _beside_genes(header, values, described - {names}, finder)
    else:
        described |= _beside_cells(header, values)
    values = [i for i in values if i not in described]
    if not values:
        raise InputError(
            f"{file} has no columns of expression values; its header is {examples(header)}. "
            "A table of genes by cells is needed, separated by commas, tabs or semicolons."
        )
    if unnamed := [i + 1 for i in values if not header[i]]:
        raise InputError(
            f"Column {examples(unnamed)} of {file} has numbers but no name. Name or remove it; "
            "if the header is shifted left, insert a cell at its start."
        )
    return ColumnLayout(
        axis != "columns", names, sorted(described - {names}), values, sorted(totals)
    )


def _beside_genes(
    header: list[str], values: list[int], annotations: set[int], finder: GeneFinder
) -> set[int]:
    """Metadata is bound to the genes as a block, so an annotation's neighbours are suspects.

    On a side of the known genes that has an annotation, whatever is not spelled as a gene is one.
    """
    genes = list(compress(values, finder.recognised([header[i] for i in values])))
    if 2 * len(genes) < len(values) or not genes:
        return set()
    sides = (range(genes[0]), range(genes[-1] + 1, len(header)))
    suspects = (i for side in sides if annotations.intersection(side) for i in side)
    return {i for i in suspects if i in values and not _GENE_SPELLING.fullmatch(header[i])}


def _beside_cells(header: list[str], values: list[int]) -> set[int]:
    """A few plain words, such as ``coding_bp``, before or after many barcodes or numbered cells."""
    coded = [i for i in values if not headings.is_word(header[i])]
    words = set(values).difference(coded)
    if len(coded) < max(_MANY_CELLS, 4 * len(words)) or any(
        coded[0] < i < coded[-1] for i in words
    ):
        return set()
    # R makes Liver, Liver.1, Liver.2 of a repeated name.
    return {i for i in words if not any(header[j].startswith(header[i]) for j in coded)}


def _is_text(column: tuple[str, ...]) -> bool:
    if _NUMERIC.fullmatch(column[0]):
        return False
    present = [value for value in column if value not in MISSING]
    words = [value for value in present if not _NUMERIC.fullmatch(value)]
    # Numbers among "-" or "#DIV/0!" are a damaged column of values, which must be refused.
    placeholders = len(words) < len(present) and len(set(words)) == 1
    return 2 * len(words) > len(present) and not placeholders


def _first_column_is_names(
    heading: str, column: tuple[str, ...], has_text: bool, finder: GeneFinder
) -> bool:
    """Numbers in the first column are Entrez ids or row numbers, unless a gene or cell heads it."""
    if heading in ("", "X", "V1") or headings.NAMES.fullmatch(heading):  # X and V1 are R's "".
        return any(column)
    if has_text:
        return False
    if not all(_NUMERIC.fullmatch(value) or value in MISSING for value in column):
        return True
    return all(value.isdigit() for value in column) and not finder.recognised([heading])[0]


def _check_header(table: Table, numeric: list[int], finder: GeneFinder) -> None:
    header, file = table.header, table.path.name
    names = [header[i] for i in numeric]
    if names and all(_NUMERIC.fullmatch(name) for name in names):
        is_gene = not headings.NAMES.fullmatch(header[0]) and finder.recognised(header[:1])[0]
        if is_gene or (header[0] and len(set(names)) < _DISTINCT_NAMES * len(names)):
            raise InputError(
                f"{file} has no header that fits its rows: they start with {examples(header)}. "
                "Add a first line with a name for each column."
            )
    second = header[1] if 1 in numeric and not header[0] else ""
    if headings.GENE.fullmatch(second) and not headings.GENE_ID.fullmatch(second):
        raise InputError(f"The header of {file} is one name short. Name every column.")
    number, fields = table.head[0]
    if (
        len(numeric) > 1
        and _is_text(("", *fields[1:]))
        and not any(map(_NUMERIC.fullmatch, fields))
    ):
        raise InputError(
            f"Line {number} of {file} ({examples(fields)}) looks like a second header. "
            "Keep one header line, and give annotations of the cells as metadata."
        )


def _cell_names(
    header: list[str], columns: list[tuple[str, ...]], candidates: list[int]
) -> int | None:
    """The first column that tells the rows apart, preferring names to row numbers."""
    distinct = [i for i in candidates if len(set(columns[i])) == len(columns[i])]
    named = [i for i in distinct if headings.NAMES.fullmatch(header[i])]
    if 0 in candidates and not (named and (0 not in distinct or is_numbering(columns[0]))):
        return 0
    return next(iter(named or distinct), None)
