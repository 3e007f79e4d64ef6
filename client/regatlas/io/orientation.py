"""Which axis of a matrix holds the genes, told by where the gene names are."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from regatlas.errors import InputError, examples
from regatlas.io import headings
from regatlas.numeric.arrays import BoolArray

Recognised = Callable[[Sequence[str]], BoolArray]
Axis = Literal["rows", "columns"]

_SAMPLE = 2000  # So many names, evenly spread, give a share to within about 0.02.
# Shares of gene names: enough to orient a table, and enough to overrule what a format says.
SOME_EVIDENCE, _STRONG_EVIDENCE = 0.1, 0.4
_CLEAR_LEAD = 1.5  # Below this ratio both axes have gene names, as with knockouts.
_NUMBERING_SPAN = 3  # Row numbers still are such when two rows in three were filtered out.
_SMALL_ENTREZ_IDS = 50_000  # Most numbers below this are ids, but real lists have larger ones too.
_NUMBER = re.compile(r"[0-9]{1,12}")
_WELL = re.compile(r"[A-Za-z][0-9]*")


@dataclass(frozen=True)
class GeneFinder:
    """Tells genes from cells by the names that an atlas has ``recognised``.

    The user's ``known_names`` settle a weak case.
    """

    recognised: Recognised
    known_names: Collection[str] = ()

    def share(self, names: Sequence[str]) -> float:
        """The share of the names that are genes.

        Wells and letters (C3, F2, a) are also symbols, and do not count. Numbers are also Entrez
        ids: they count half, and not at all where they merely number the axis. The share is
        hits / (n + 2), so that a sample or two named like genes weigh less than a long list.
        """
        sample = _spread(names)
        if not sample or is_numbering(names):
            return 0.0
        weights = [0 if _WELL.fullmatch(n) else 0.5 if _NUMBER.fullmatch(n) else 1 for n in sample]
        return float(np.dot(self.recognised(sample), weights)) / (len(sample) + 2)

    def naming_share(self, column: Sequence[str]) -> float:
        """As ``share``, but repeats count once: the genome ``hg38`` is also an alias of a gene."""
        distinct = list(dict.fromkeys(column))
        return self.share(distinct) * len(distinct) / max(len(column), 1)

    def axis(
        self,
        rows: Sequence[str],
        columns: Sequence[str],
        rows_heading: str = "",
        least: float = SOME_EVIDENCE,
    ) -> Axis | None:
        """The axis with clearly more gene names, or None."""
        shares = self.share(rows), self.share(columns)
        if headings.GENE.fullmatch(rows_heading) and shares[0] >= least:
            return "rows"  # Even if the samples are named after genes, as knockouts are.
        return (
            _leader(*shares, _STRONG_EVIDENCE)
            or _leader(self._known_count(rows), self._known_count(columns), 1)
            or _leader(*shares, least)
        )

    def saved_transposed(self, obs_names: Sequence[str], var_names: Sequence[str]) -> bool:
        """Has an h5ad or a loom file its genes on the cells' axis?"""
        if all(_NUMBER.fullmatch(n) and int(n) < _SMALL_ENTREZ_IDS for n in _spread(obs_names)):
            return False
        return self.axis(obs_names, var_names, least=_STRONG_EVIDENCE) == "rows"

    def _known_count(self, names: Sequence[str]) -> int:
        known = {str(name).casefold() for name in self.known_names}
        if not known or is_numbering(names):
            return 0
        return len(known.intersection(str(name).casefold() for name in names))


def is_numbering(names: Sequence[str]) -> bool:
    """Are these 1, 2, 3, ..., in any order and perhaps with gaps?"""
    highest = _NUMBERING_SPAN * len(names)
    return all(_NUMBER.fullmatch(name) and int(name) <= highest for name in _spread(names))


def no_gene_axis(path: Path, rows: Sequence[str], columns: Sequence[str]) -> InputError:
    return InputError(
        f"Cannot tell where the genes of {path.name} are. Its {len(rows):,} rows are named "
        f"{examples(rows)} and its {len(columns):,} columns {examples(columns)}. One axis, and "
        "only one, needs human or mouse gene symbols, Ensembl ids or Entrez ids. If both have "
        "them, put genes in rows under the heading 'gene'. For other names, pass known_names= to "
        "read, or save the cells as h5ad."
    )


def _leader(in_rows: float, in_columns: float, least: float) -> Axis | None:
    if max(in_rows, in_columns) < max(least, _CLEAR_LEAD * min(in_rows, in_columns)):
        return None
    return "rows" if in_rows > in_columns else "columns"


def _spread(names: Sequence[str]) -> list[str]:
    return [str(name) for name in names[:: 1 + len(names) // _SAMPLE]]
