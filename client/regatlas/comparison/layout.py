"""A question laid over the cells: their levels, samples and strata, and each contrast's sides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments import as_list
from regatlas.comparison.question import Question
from regatlas.errors import InputError, examples, unknown
from regatlas.io.numbers import words_among_numbers
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.cell_labels import MOST_LEVELS, column, few_levels, labels
from regatlas.stats.labels import crossed, members_of
from regatlas.stats.regression import UntestableError

REST = "rest"
# A number is cut into bins whose depths are made equal: narrow enough that little of a gradient of
# depth stays inside one, and with enough cells to show a distribution of depths.
_BINS, _CELLS_PER_BIN = 20, 25
_CONDITIONS_OF_A_NUMBER = 5  # few enough for each to hold many cells of a type
_NO_NUMBER = {"", "-", "?", "na", "n/a", "none", "null", "missing", "unknown", "not reported"}
# Messages stay readable: of the contrasts that were tested, and of those that cannot be.
MOST_OUTCOMES_TOLD, _MOST_NAMED = 20, 10


@dataclass(frozen=True)
class Sides:
    """The cells of one contrast, and where each stands in it."""

    names: dict[str, str]  # group, reference, and the level of each column of ``within``
    members: IntArray
    x: FloatArray  # 0 for the reference and 1 for the group, or the number of a trend
    level: IntArray  # the same as a code; close numbers share one

    @property
    def is_trend(self) -> bool:
        return not self.names["reference"]

    def only(self, kept: BoolArray, **names: str) -> "Sides":
        return Sides(self.names | names, self.members[kept], self.x[kept], self.level[kept])


@dataclass(frozen=True)
class CellLayout:
    """The question laid over the cells. Arrays have one entry for each compared cell."""

    rows: IntArray  # in the data
    level: IntArray
    number: FloatArray | None  # of a trend
    condition: IntArray  # the level, or a coarse bin of the number, the same in all samples
    sample: IntArray
    stratum: IntArray
    unit: IntArray  # stratum × sample × level
    level_names: list[str]
    strata: pd.DataFrame  # the labels of each stratum
    incomplete: int  # cells left out for want of a label or a score

    def only(self, kept: BoolArray) -> "CellLayout":
        return replace(
            self,
            rows=self.rows[kept],
            level=self.level[kept],
            number=None if self.number is None else self.number[kept],
            condition=crossed(self.condition[kept]),
            sample=self.sample[kept],
            stratum=self.stratum[kept],
            unit=self.unit[kept],
        )

    def contrasts(self, question: Question) -> Iterator[Sides]:
        within = [f"within_{n + 1}" if n else "within" for n in range(len(question.within))]
        for number, members in members_of(self.stratum).items():
            where = dict(zip(within, self.strata.iloc[number], strict=True))
            level = self.level[members]
            if self.number is not None:
                names = {"group": question.by, "reference": ""} | where
                yield Sides(names, members, self.number[members], level)
                continue
            for group, reference, of_level in self._pairs(question):
                takes_part = ~np.isnan(of_level[level])
                x = of_level[level[takes_part]]
                names = {"group": group, "reference": reference} | where
                yield Sides(names, members[takes_part], x, x.astype(np.int64))

    def _pairs(self, question: Question) -> Iterator[tuple[str, str, FloatArray]]:
        """Each group, its reference, and every level's x: 1, 0, or NaN if it takes no part."""
        names = np.array(self.level_names, object)
        reference = question.reference
        if len(names) == 2 and reference is None and question.group is None:
            reference = names[0]
        for group in as_list(question.group) or [each for each in names if each != reference]:
            other = 0.0 if reference is None else np.where(names == reference, 0.0, np.nan)
            yield group, reference or REST, np.where(names == group, 1.0, other)


def describe(names: dict[str, str]) -> str:
    """A contrast in words."""
    group, reference, *within = names.values()
    what = f"{group!r} against {reference!r}" if reference else f"The trend over {group!r}"
    return what + "".join(f" in {level!r}" for level in within)


def untested(failed: list[tuple[Sides, UntestableError]], n_tested: int) -> list[str]:
    """A line for each reason why contrasts cannot be tested; an error if no other could be."""
    by_reason: dict[str, list[tuple[Sides, UntestableError]]] = {}
    for sides, error in failed:
        by_reason.setdefault(re.sub(r"\d+", "", str(error)), []).append((sides, error))
    lines = []
    for (first, error), *others in by_reason.values():
        names = [describe(sides.names).replace("The trend", "the trend", 1) for sides, _ in others]
        more = f" Nor can {examples(names, _MOST_NAMED, width=200)}." if others else ""
        lines.append(f"{describe(first.names)} cannot be tested: {error}.{more}")
    if not n_tested:
        raise InputError("\n".join(lines))
    return lines


def lay_out(cells: AnnData, question: Question, scored: BoolArray) -> CellLayout:
    values = column(cells, question.by)
    number, names = None, list[str]()
    level: IntArray
    if _is_number(values, question):
        number = values.to_numpy(float, na_value=np.nan)
        present = wanted = np.isfinite(number)
        level = np.zeros(len(number), np.int64)
    else:
        names, level, present = _levels(known_labels(cells, question.by), question)
        wanted = level >= 0
        if question.order or question.trend:
            number = level.astype(float)

    groupings = [
        known_labels(cells, name) for name in (*question.within, *as_list(question.sample))
    ]
    complete = scored & present
    for each in groupings:
        complete &= each.notna().to_numpy()
    if question.cell_types is not None:
        complete &= known_labels(cells, question.cell_types).notna().to_numpy()
    for name in question.covariates:
        complete &= np.isfinite(_covariate(cells, name)[0])
    rows = np.flatnonzero(wanted & complete)
    if not len(rows):
        raise InputError(f"No cell has a score, a {question.by!r} and every other column needed.")

    zeros = np.zeros(len(rows), np.int64)
    codes = [each.cat.codes.to_numpy()[rows].astype(np.int64) for each in groupings]
    sample = codes.pop() if question.sample is not None else zeros
    stratum = crossed(*codes) if codes else zeros
    if stratum.max() >= 10 * MOST_LEVELS:
        raise InputError(f"{examples(question.within)} has too many levels to test within each.")
    example = np.zeros(stratum.max() + 1, np.int64)
    example[stratum] = rows
    strata = pd.DataFrame(
        {each.name: each.iloc[example].to_numpy(object) for each in groupings[: len(codes)]},
        index=range(len(example)),
    )
    number, level = None if number is None else number[rows], level[rows]
    condition = level
    if not names and number is not None:
        level, condition = _bins(number, crossed(stratum, sample)), _coarse_bins(number)
    unit = crossed(stratum, sample, level)
    incomplete = int((~complete & (wanted | ~present)).sum())
    return CellLayout(
        rows, level, number, condition, sample, stratum, unit, names, strata, incomplete
    )


def covariate_columns(cells: AnnData, names: list[str], rows: IntArray) -> FloatArray:
    """Numbers as they are; anything else as one indicator for each level but the first."""
    columns: list[FloatArray] = [np.empty((len(rows), 0))]
    for name in names:
        values, n_levels = _covariate(cells, name)
        values = values[rows, None]
        columns.append(values == np.arange(1, n_levels) if n_levels else values)
    return np.hstack(columns)


def known_labels(cells: AnnData, name: str) -> pd.Series:
    """A missing value that ``astype(str)`` has spelled out is no donor, group or batch."""
    text = labels(cells, name)
    return text.cat.set_categories(text.cat.categories.drop(["nan", "<NA>"], errors="ignore"))


def _covariate(cells: AnnData, name: str) -> tuple[FloatArray, int]:
    if (values := column(cells, name)).dtype.kind in "fiu":
        return values.to_numpy(float, na_value=np.nan), 0
    text = known_labels(cells, name)
    if (numbers := _numbers_among(text.cat.categories, name)) is not None:
        return np.append(numbers, np.nan)[text.cat.codes], 0
    levels = few_levels(text, "A covariate is a number or has a few levels.").cat
    return np.where(levels.codes < 0, np.nan, levels.codes), len(levels.categories)


def _numbers_among(levels: pd.Index, name: str) -> FloatArray | None:
    """The levels as numbers, if they are ages or doses that a few words have turned into text.

    Numbers alone, kept as text or categories, are labels by the user's choice.
    """
    words = words_among_numbers(levels)
    if not words:
        return None
    if odd := [word for word in words if word.lower() not in _NO_NUMBER]:
        raise InputError(
            f"The covariate {name!r} holds numbers, but also {examples(map(repr, odd))}. Write a "
            "number there or leave it blank. If the values are labels, put a letter before each."
        )
    return pd.to_numeric(levels.to_numpy(object), errors="coerce").astype(float)


def _is_number(values: pd.Series, question: Question) -> bool:
    """Whole numbers may be cluster labels, so they are a trend only on request."""
    if values.dtype.kind not in "fiu" or question.order or question.reference or question.group:
        return False
    return question.trend or bool((values.dropna() % 1 > 0).any())


def _levels(text: pd.Series, question: Question) -> tuple[list[str], IntArray, BoolArray]:
    """The levels that take part, each cell's place among them or -1, and who has a label."""
    known = list(
        few_levels(text, "For a number, use --trend (trend=True in Python).").cat.categories
    )
    pair = [*as_list(question.reference), *as_list(question.group)]
    for name in (*pair, *question.order):
        if name not in known:
            if (whole := name.removesuffix(".0")) in known:
                raise InputError(f"Write the level {name!r} of {question.by!r} as {whole!r}.")
            raise unknown(f"level of {question.by!r} named", name, known)
    if question.trend and not question.order:
        raise InputError(
            f"{question.by!r} is not a number, and the order of stages is never guessed. State it "
            f"with --order (order= in Python), from: {examples(known, 15)}."
        )
    if len(known) < 2:
        raise InputError(f"{question.by!r} needs two or more levels; it has {len(known)}.")
    names = question.order or (pair if len(pair) == 2 else known)
    codes = text.cat.codes.to_numpy()
    return names, np.append(pd.Index(names).get_indexer(known), -1)[codes], codes >= 0


def _coarse_bins(number: FloatArray) -> IntArray:
    edges, count = np.unique(number), _CONDITIONS_OF_A_NUMBER
    if len(edges) > count:
        edges = np.quantile(number, np.arange(1, count) / count)
    return np.searchsorted(edges, number)


def _bins(number: FloatArray, owner: IntArray) -> IntArray:
    """Bins of about equal size within each owner. Equal numbers share a bin."""
    bins = np.zeros(len(number), np.int64)
    for rows in members_of(owner).values():
        own = number[rows]
        edges = np.unique(own[:: max(1, len(own) // 5000)])[1:]
        if len(edges) >= np.clip(len(rows) // 10, 2, _BINS):
            count = int(np.clip(len(rows) // _CELLS_PER_BIN, 2, _BINS))
            edges = np.quantile(own, np.arange(1, count) / count, method="higher")
            edges = np.append(edges, own[own > own.min()].min()) if edges[0] == own.min() else edges
        bins[rows] = np.searchsorted(np.unique(edges), own, side="right")
    return bins
