"""What a matrix's values are: counts, other linear values, or logarithms.

Each reading needs evidence in its favour. Where two fit, recognition stops and asks.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from regatlas.errors import InputError
from regatlas.matrix.methods.evidence import BASES, HIGHEST_LOG, ScaleEvidence

ScaleKind = Literal["counts", "linear", "log"]
ScaleOption = Literal["auto", "counts", "linear", "log"]

COUNT_TOTAL = 10_000.0  # As Seurat normalises.
ASK = "Say which with --scale counts, linear or log (scale= in Python)."


class ScaledValuesError(InputError):
    """The genes are already centred or scaled, so the expression levels are gone."""


class UndecidedScaleError(InputError):
    """The values fit more than one scale."""


@dataclass(frozen=True)
class Scale:
    kind: ScaleKind
    evidence: str
    base: float = 2.0  # of the logarithm that the values have, or will be given
    base_known: bool = True
    offset: float = 0.0  # the stored value that stands for no expression
    total: float | None = None  # every cell's sum on the linear scale, if they all have one
    unit: float | None = None  # the usual linear value of one count, if counts show through
    whole: bool = False  # every value seen was a whole number
    stated: bool = False  # by the user, so that nothing may contradict it

    def describe(self) -> str:
        taken = {
            "counts": "counts ({}), normalised to ln(1 + counts per 10,000)",
            "linear": "linear values ({}), taken to log2(1 + x)",
            "log": "log values ({}), used as they are",
        }[self.kind].format(self.evidence)
        return f"{taken}, less their offset of {self.offset:.4g}" if self.offset else taken

    def comparable(self, other: "Scale") -> bool:
        """Whether both end in the same units, as far as can be told."""
        if self.base_known and other.base_known and self.base != other.base:
            return False
        if self.total and other.total:
            return math.isclose(self.total, other.total, rel_tol=0.05)
        if self.unit and other.unit and not 1 / 20 < self.unit / other.unit < 20:
            return False
        vouched = any(scale.stated and scale.kind == "log" for scale in (self, other))
        return self.kind == other.kind or vouched


def recognise(
    sample: sparse.csr_matrix,
    option: ScaleOption = "auto",
    log_base: float | None = None,
    was_scaled: bool = False,
) -> Scale:
    """The scale of a matrix, from a sample of its rows.

    ``log_base`` is what its file records, and ``was_scaled`` whether that has traces of scaling.
    """
    sample = sample.astype(np.float64)
    sample.eliminate_zeros()
    offset = _offset(sample) if option in ("auto", "log") else 0.0
    if offset:
        sample.data -= offset
        sample.eliminate_zeros()
    seen = ScaleEvidence(sample[np.diff(sample.indptr) > 0])
    if option == "auto":
        scale = _recognise(seen, offset, was_scaled)
    elif option == "log":
        scale = replace(_logarithm(seen) or _by_size(seen, ""), evidence="as stated")
    else:
        scale = _counts("as stated") if option == "counts" else _linear(seen, "as stated")
    if scale.kind == "log" and not scale.base_known and log_base:
        scale = replace(scale, base=log_base, base_known=True)
    return replace(scale, offset=offset, stated=option != "auto")


def base_of_logged_counts(sample: sparse.csr_matrix, scale: Scale) -> float | None:
    """The base of log(1 + counts) that were never normalised for depth; None for other values."""
    if scale.kind != "log" or scale.stated or scale.total or scale.offset or sample.min() < 0:
        return None
    sample = sample.astype(np.float64)
    sample.eliminate_zeros()
    return ScaleEvidence(sample[np.diff(sample.indptr) > 0]).base_of_logged_counts()


def unlogged_counts(sample: sparse.csr_matrix) -> Scale:
    """The scale of such counts, from a sample of them with the logarithm undone."""
    whole = bool((sample.data == np.rint(sample.data)).all())
    return replace(_counts("their logarithm undone, since they were not normalised"), whole=whole)


def _recognise(seen: ScaleEvidence, offset: float, was_scaled: bool) -> Scale:
    values = seen.values
    if not len(values):
        raise InputError(f"The cells looked at hold no expression to tell the scale by. {ASK}")
    highest = values.max()
    if values.min() < 0:
        if seen.looks_centred():
            raise ScaledValuesError(f"{(values < 0).mean():.0%} of its values are negative")
        if highest <= HIGHEST_LOG:
            return _by_size(seen, f"up to {highest:.3g}, some of them negative")
        raise _undecided(f"run from {values.min():.3g} to {highest:.3g}")

    if seen.is_whole.all() and offset >= 0:
        return replace(_counts("whole numbers"), whole=True)
    if seen.is_mixture():
        raise mixture_error()
    if offset >= 0 and (total := seen.common_total(None)):
        # Shares of 1 or of 100 would hardly be changed by log2(1 + x).
        evidence = f"every cell sums to {total:,.0f}"
        return _counts(evidence) if total < 101 else _linear(seen, evidence)
    if logarithm := _logarithm(seen):
        return logarithm
    if seen.is_whole.mean() >= 0.5 and highest > HIGHEST_LOG:
        return _counts("mostly whole numbers, as estimated counts are")
    if seen.has_near_whole_counts():
        return _counts("nearly whole numbers, as UMIs corrected for collisions are")
    if (unit := seen.unit(None)) is not None:
        if unit < 0.05:
            raise _undecided(f"are counts scaled down to {unit:.2g} each")
        return _linear(seen, "multiples of one value per cell, as normalised counts are")
    if was_scaled or seen.looks_clipped():
        raise ScaledValuesError("its genes seem to have been divided by their spread")
    return _by_range(seen)


def _by_range(seen: ScaleEvidence) -> Scale:
    """With no exact evidence left, only values that are plainly of one kind are taken."""
    values = seen.values
    highest, median = values.max(), np.median(values)
    if 2 < highest <= HIGHEST_LOG:
        long_tailed = np.quantile(values, 0.999) > 30 * median
        if not long_tailed and seen.n_genes >= 50:
            return _by_size(seen, f"fractions up to {highest:.3g}")
    elif highest > 100 and seen.is_whole.mean() < 0.2:
        total = np.median(seen.totals(None))
        dense = len(values) > 0.5 * seen.n_cells * seen.n_genes
        # Corrected UMI counts are sparse, mostly near 1 and few; read counts are very many.
        if total <= 5e6 and (total >= 5e4 or median > 3 or dense):
            return _linear(seen, f"fractions up to {highest:,.0f}, like TPM or FPKM")
    raise _undecided(f"are fractions up to {highest:,.4g}, with a median of {median:.3g}")


def _counts(evidence: str) -> Scale:
    return Scale("counts", evidence, base=math.e, total=COUNT_TOTAL)


def _linear(seen: ScaleEvidence, evidence: str) -> Scale:
    return Scale("linear", evidence, total=seen.common_total(None), unit=seen.unit(None))


def _by_size(seen: ScaleEvidence, evidence: str) -> Scale:
    """Logarithms of unknown base, which matters only when going back to the linear scale."""
    base = 2.0 if seen.values.max(initial=0) > math.log(COUNT_TOTAL) else math.e
    return Scale("log", evidence, base=base, base_known=False)


def _logarithm(seen: ScaleEvidence) -> Scale | None:
    """The base in which the values undo to equal cell totals, or to multiples of a unit."""
    if not len(seen.values) or seen.values.min() < 0 or seen.values.max() > HIGHEST_LOG:
        return None
    for base in BASES:
        total, unit = seen.common_total(base), seen.unit(base)
        if total or (unit and not seen.unit(None)):
            name = "e" if base == math.e else f"{base:g}"
            undone = (
                f"a total of {total:,.0f} per cell"
                if total
                else f"counts worth about {unit:.2g} each"
            )
            return Scale("log", f"base {name} of {undone}", base=base, total=total, unit=unit)
    return None


def _offset(sample: sparse.csr_matrix) -> float:
    """In a matrix without zeros, the lowest value if it is so common that it stands for zero."""
    if not sample.nnz or sample.nnz < sample.shape[0] * sample.shape[1]:
        return 0.0
    lowest = sample.data.min()
    return float(lowest) if 0.2 <= (sample.data == lowest).mean() < 1 else 0.0


def mixture_error(detail: str = "") -> InputError:
    return InputError(
        f"The cells are not all on one scale{detail}: they look as if normalised or logged in "
        "different ways. Bring them to one scale or, if they are on one, "
        "say which with --scale (scale= in Python)."
    )


def _undecided(what: str) -> InputError:
    return UndecidedScaleError(f"The values {what}, which fits more than one scale. {ASK}")
