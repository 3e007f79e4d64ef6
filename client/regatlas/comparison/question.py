"""What a comparison asks: which cells stand against which, and what the replicates are."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import pandas as pd

from regatlas.arguments import as_list, check_choice
from regatlas.errors import InputError
from regatlas.results.cell_labels import label
from regatlas.stats.fdr import Correction

Depth = Literal["auto", "thin", "project", "covariate", "none"]
USUAL_TYPES = "cell_type"  # the column that is taken for the types, unless another is named
# A cell's activity has a noise of about 1, and a shift of a fifth of the noise is by custom the
# least that counts as an effect. What is left of the controls' errors mostly lies below it.
MIN_EFFECT = 0.2
MAX_CELLS = 50_000  # Bounds the time; further cells hardly change a group's mean.


@dataclass
class Question:
    """The options of ``compare``, checked and in the form in which they are recorded."""

    by: str
    reference: Any = None  # A level may come as a number; it is kept as text.
    group: Any = None
    order: Any = None  # This, within and covariates come as none, one or several; kept as lists.
    trend: bool = False
    sample: str | None = None
    independent_cells: bool = False
    within: Any = None
    covariates: Any = None
    cell_types: str | None = None
    pool: bool = False
    patient: str | None = None  # the column of ``within`` that names patients, if one does
    min_effect: float = 0.0
    depth: Depth = "auto"
    correction: Correction = "bh"
    alpha: float = 0.05
    paper: bool = False
    min_cells: int = 5
    max_cells: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.reference, self.group = (
            None if each is None else label(each) for each in (self.reference, self.group)
        )
        if isinstance(self.order, set | frozenset):
            raise InputError("A set has no order. Give the stages as a list.")
        self.order = [label(stage) for stage in as_list(self.order)]
        self.within, self.covariates = as_list(self.within), as_list(self.covariates)
        check_choice("depth control", self.depth, get_args(Depth))
        check_choice("correction", self.correction, get_args(Correction))
        if self.paper:
            self.independent_cells, self.correction = True, "bonferroni"
            self.pool = self.pool or self.cell_types is None
            self.depth = "none" if self.depth == "auto" else self.depth
        if problem := self._problem():
            raise InputError(problem)

    def _problem(self) -> str | None:
        columns = [self.by, *self.within, *self.covariates, *as_list(self.sample)]
        problems = {
            "Cells of one donor are not replicates. Name the column of donors or samples with "
            "--sample (sample= in Python), or say that the cells are independent with "
            "--independent-cells (independent_cells=True).": self.sample is None
            and not self.independent_cells,
            "Give either a sample column or independent cells, which the paper's test implies. "
            "For samples without depth control, use --depth none (depth='none' in Python); "
            "after ra.preprocess(paper=True), also say paper=False.": (
                self.sample is not None and self.independent_cells
            ),
            "A trend has no reference or group. Give either those or an order.": (
                (self.trend or self.order) and (self.reference or self.group)
            ),
            "The order must name two or more stages, each once.": (
                len(self.order) == 1 or len(set(self.order)) < len(self.order)
            ),
            "The group and the reference must differ.": self.group and self.group == self.reference,
            "Each column can have one role: by, sample, within or covariate.": (
                len(set(columns)) < len(columns)
            ),
            "Cell types cannot be both matched and pooled. Give only one of the two.": (
                self.pool and self.cell_types is not None
            ),
            "The cell types must be another column than the one that is compared.": (
                self.cell_types == self.by
            ),
            "min_effect cannot be negative.": not self.min_effect >= 0,
            "alpha must be between 0 and 1.": not 0 < self.alpha < 1,
            "min_cells must be 1 or more.": self.min_cells < 1,
            "max_cells must be 100 or more.": self.max_cells is not None and self.max_cells < 100,
            "The seed cannot be negative.": self.seed < 0,
        }
        return next((message for message, found in problems.items() if found), None)


def effect_floor(min_effect: float | None, paper: bool) -> float:
    """As given, or else the default. The paper has none."""
    if min_effect is not None:
        return min_effect
    return 0.0 if paper else MIN_EFFECT


def contrast_columns(table: pd.DataFrame) -> list[str]:
    """The columns of a result that tell its contrasts apart."""
    return ["group", "reference", *(name for name in table if name.startswith("within"))]
