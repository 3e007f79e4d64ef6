"""A comparison made ready: its cells drawn, matched and controlled, and each contrast designed."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData

from regatlas.activity.activities import activity_of, has_score
from regatlas.activity.last_scoring import last_scoring
from regatlas.activity.presence import ABSENT, TfMrna
from regatlas.comparison.cells import DrawnCells
from regatlas.comparison.controls import Controls, Remarks
from regatlas.comparison.layout import Sides, covariate_columns, describe, lay_out, untested
from regatlas.comparison.like_cells import MOST_UNMATCHED, NOTHING_SHARED, TypeFinder
from regatlas.comparison.methods.design import Contrast, Design, cell_design, sample_design
from regatlas.comparison.methods.matching import in_shared_types, overlap_weights
from regatlas.comparison.methods.targets import StandardisedCells
from regatlas.comparison.question import Question
from regatlas.errors import InputError, examples
from regatlas.matrix.drawn_cells import draw
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.activity import SCORE, scored_tfs
from regatlas.results.comparison import COMPARE
from regatlas.results.quality import kept_cells
from regatlas.stats.fdr import adjusted
from regatlas.stats.labels import crossed, members_of
from regatlas.stats.regression import CoefficientTests, UntestableError

# Without counts, depth is adjusted if the sides differ in it by this share, at this p. Both are
# lenient, since adjusting in vain costs little.
DEPTH_DIFFERENCE, DEPTH_PVALUE = 0.02, 0.2


@dataclass(frozen=True)
class Comparison:
    names: dict[str, str]  # group, reference, and the level of each column of ``within``
    rows: IntArray  # among the drawn cells
    unit: IntArray
    contrast: Contrast
    design: Design


class Study:
    """Everything follows from the question and its seed, so a later step sees the same cells.

    Of the drawn cells, those that take part are the compared ones. Arrays are over those, unless
    they say otherwise.
    """

    def __init__(self, cells: AnnData, question: Question, threads: int | None) -> None:
        self.question, self.remarks = question, Remarks()
        self._rng = np.random.default_rng(question.seed)
        self._presence: dict[tuple[str, ...], np.ndarray] = {}
        self.tfs, usable = scored_tfs(cells), has_score(cells) & kept_cells(cells)
        self.scoring = last_scoring(cells)
        self.weights, scored_genes = self.scoring.alignment.weights, self.scoring.alignment.universe
        self.genes = np.asarray(self.scoring.expression.genes.symbols)[scored_genes]  # its columns
        rows = self._draw(cells, usable)
        layout = self._layout
        self.given = DrawnCells(self.scoring, draw(self.scoring.expression, rows, threads))
        self._tf_mrna = TfMrna(self.given.expression, self.tfs, self.scoring.atlas)
        self._covariates = covariate_columns(cells, question.covariates, layout.rows)
        if question.depth == "covariate":
            detected = np.log1p(self.given.detected())[self._compared]
            self._covariates = np.column_stack([self._covariates, detected])
        self.contrasts = list(layout.contrasts(question))
        with_cells = [sides for sides in self.contrasts if len(sides.x)]
        finder = TypeFinder(cells, question, self.given, layout, self._compared, with_cells)
        self.like = finder.like_cells()
        if self.like.description:
            self.remarks.add(
                self.like.description, is_caveat=self.like.description == NOTHING_SHARED
            )
        self.comparisons = self._design_all()

        self.tested, self.depth = self._controlled()
        self._is_rescored = self.depth == "project" or self.tested is not self.given
        if self.depth == "project":
            self.activity = self.profiles.activity(self.weights)
        elif self._is_rescored:
            self.activity = self.tested.activity()
        else:
            self.activity = activity_of(cells, rows).to_numpy()
        if self._is_rescored:
            self.remarks.add(
                "The adjusted cells were scored again for this test. Their stored scores, and "
                "any frozen reference, are not used."
            )

    @cached_property
    def profiles(self) -> StandardisedCells:
        """What the activities are made of. Stored ones may have been made of something else."""
        if (
            self._is_whole
            and not self._is_rescored
            and not np.allclose(self.given.activity(), self.activity, atol=1e-3, equal_nan=True)
        ):
            raise InputError(
                "The compared activities are not those of these cells alone: the cells were "
                "subset, their values or scores changed, or a frozen reference was used. Run "
                "ra.score and ra.compare again."
            )
        types: list[IntArray] = [self._compared[of] for of in members_of(self.like.codes).values()]
        return self.tested.profiles(self.depth == "project", types)

    def parameters(self, cells: AnnData) -> dict[str, Any]:
        """For a result's record."""
        return {
            "question": asdict(self.question),
            "depth_control": self.depth,
            "like_cells": self.like.description,
            "notes": "\n".join(self.remarks.is_caveat),
            "score": SCORE.parameters(cells),
        }

    def test(self, each: Comparison) -> CoefficientTests:
        """Of every TF's activity."""
        return each.design.test(self.activity, each.rows, moderate=True)

    def adjusted(self, pvalues: FloatArray) -> FloatArray:
        """Over the TFs of one contrast."""
        return adjusted(pvalues, self.question.correction)

    def least_effect(self, each: Comparison) -> float:
        """That is worth a call. A trend must change by ``min_effect`` from end to end."""
        return float(self.question.min_effect / np.ptp(each.contrast.x))

    def presence(self, each: Comparison, effect: FloatArray) -> np.ndarray:
        """Of each TF's mRNA, on the side where its activity is higher."""
        key = tuple(each.names.values())
        if key not in self._presence:
            side, x = np.full(len(self.activity), -1), each.contrast.x
            side[each.rows] = x > x.mean()
            self._presence[key] = self._tf_mrna.verdicts(side, soup=np.zeros_like(side))
        return self._presence[key][np.where(effect < 0, 0, 1), np.arange(len(effect))]

    def calls(self, each: Comparison, tests: CoefficientTests) -> IntArray:
        """-1 for inactivated, 1 for activated, and 0."""
        called = self.adjusted(tests.pvalue) < self.question.alpha
        called &= np.abs(tests.effect) >= self.least_effect(each)
        if not self.question.paper:
            called &= self.presence(each, tests.effect) != ABSENT
        return np.where(called, np.where(tests.effect < 0, -1, 1), 0)

    def by_type(self) -> list[Comparison]:
        """Each contrast inside each type that has the replicates for it."""
        made = []
        for sides in self.contrasts:
            for code, name in enumerate(self.like.names):
                with suppress(UntestableError):
                    own = sides.only(self.like.codes[sides.members] == code, within=name)
                    made.append(self.designed(own))
        return made

    def designed(self, sides: Sides, *, matched: bool = False) -> Comparison:
        """A contrast's test. ``matched`` gives both sides one mix, and takes out types' means."""
        members, question = sides.members, self.question
        if not len(members):
            raise UntestableError("it has no cells, or none of a type that both sides have")
        sample = self._layout.sample[members]
        covariates, weight = self._covariates[members], self._weight[members]
        types = crossed(self.like.codes[members])
        if matched and types.any():
            covariates = np.column_stack([covariates, np.eye(types.max() + 1)[types, 1:]])
            # Among cells, least squares on the types weighs them so by itself.
            if question.sample is not None and not sides.is_trend:
                weight = weight * overlap_weights(sides.level, types, crossed(sample, sides.level))
        contrast = Contrast(sides.x, sides.level, covariates, weight, sides.is_trend)
        if question.sample is None:
            design = cell_design(contrast, question.min_cells, not question.paper)
        else:
            design = sample_design(contrast, sample, question.min_cells)
        unit = crossed(self._layout.unit[members])
        return Comparison(sides.names, self._compared[members], unit, contrast, design)

    def _draw(self, cells: AnnData, usable: BoolArray) -> IntArray:
        """The drawn cells' rows in the data. The layout is cut down to them."""
        whole, scored = lay_out(cells, self.question, usable), np.flatnonzero(usable)
        if whole.incomplete:
            why = "lack a label or a score"
            if not kept_cells(cells).all():
                why = f"failed the quality checks, or {why}"
            self.remarks.add(f"{whole.incomplete:,} cells {why}: left out.")
        # The other cells are one more unit, since activity is relative to all that were scored.
        unit = np.zeros(cells.n_obs, np.int64)
        unit[whole.rows] = whole.unit + 1
        rows = scored[draw_cells(unit[scored], self.question.max_cells, self._rng)]
        self._is_whole = len(rows) == len(scored)
        layout = self._layout = whole.only(np.isin(whole.rows, rows))
        self._compared = np.searchsorted(rows, layout.rows)  # among the drawn cells
        self._weight = (np.bincount(whole.unit) / np.bincount(layout.unit))[layout.unit]
        if len(layout.rows) < len(whole.rows):
            self.remarks.add(
                f"{len(layout.rows):,} of {len(whole.rows):,} cells were drawn at random, small "
                "groups and samples whole. --max-cells (max_cells= in Python) sets how many."
            )
        return rows

    def _design_all(self) -> list[Comparison]:
        made, failed, partly = [], [], []
        for sides in self.contrasts:
            try:
                shared = self._in_shared_types(sides)
                made.append(self.designed(shared, matched=True))
            except UntestableError as error:
                failed.append((sides, error))
                continue
            n_samples = len(np.unique(self._layout.sample[shared.members]))
            design = made[-1].design
            if design.kind == "paired samples" and (unpaired := n_samples - design.sizes[0]):
                partly.append(
                    f"{describe(sides.names)} is paired, so {unpaired:,} samples without "
                    f"{self.question.min_cells} cells in two conditions take no part."
                )
        for reason in untested(failed, len(made)):
            self.remarks.add(reason, is_caveat=True)
        if partly:
            others = f" Other contrasts that leave samples out: {len(partly) - 1:,}."
            self.remarks.add(partly[0] + (others if partly[1:] else ""), is_caveat=True)
        return made

    def _in_shared_types(self, sides: Sides) -> Sides:
        types = self.like.codes[sides.members]
        if not len(types) or np.ptp(types) == 0 or np.ptp(sides.x) == 0:
            return sides
        shared = in_shared_types(sides.x, types, self.question.min_cells)
        if (share := 1 - shared.mean()) > MOST_UNMATCHED:
            names = [self.like.names[code] for code in np.unique(types[~shared])]
            self.remarks.add(
                f"{describe(sides.names)} leaves out {share:.0%} of the cells, whose types are on "
                f"one side only: {examples(names)}.",
                is_caveat=True,
            )
        return sides.only(shared)

    def _controlled(self) -> tuple[DrawnCells, str]:
        """The cells to test, and the control of depth that they get."""
        question, types = self.question, self.like.codes
        controls = Controls(question, self._layout, self._compared, types, self._rng, self.remarks)
        counts = self.given.as_counts() if question.depth in ("auto", "thin") else None
        cells = counts or self.given
        if not question.paper:
            cells = controls.with_common_genes(cells)
        if counts is not None:
            return controls.thinned(cells, were_recovered=counts is not self.given), "thin"
        differs = question.depth == "auto" and self._depth_differs(cells)
        return cells, controls.without_thinning(cells, differs)

    def _depth_differs(self, cells: DrawnCells) -> bool:
        """In detected genes or in totals: FPKM has no fixed sum, so all can be high together."""
        totals = cells.totals() - cells.scale.offset * cells.matrix.shape[1]
        signs = np.column_stack([np.log1p(cells.detected()), np.log(np.maximum(totals, 1e-9))])
        for each in self.comparisons:
            tests = each.design.test(signs[each.rows])
            large = np.abs(tests.effect) * np.ptp(each.contrast.x) > DEPTH_DIFFERENCE
            if (large & ~(tests.pvalue > DEPTH_PVALUE)).any():
                return True
        return False


def last_study(cells: AnnData, threads: int | None) -> Study:
    """The question that ``compare`` last asked, if the cells still give the same answer."""
    entry = COMPARE.read(cells)
    # The first release pooled the types, and its records do not say so.
    study = Study(cells, Question(**{"pool": True} | entry.parameters["question"]), threads)
    effects = [study.test(each).effect for each in study.comparisons]
    now, then = np.sort(np.concatenate(effects)), np.sort(entry["table"]["effect"])
    if len(now) != len(then) or not np.allclose(now, then, 1e-4, 1e-6, equal_nan=True):
        raise InputError(
            "The cells, their labels or their scores have changed since they were compared. "
            "Run ra.compare again."
        )
    return study
