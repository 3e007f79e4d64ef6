"""One cell's stored values as log-normalised ones. Every method reads its cells through this.

Counts become ln(1 + 10,000 x / total), other linear values log2(1 + x), and log values stay.

Nearly every column is a gene that a kernel can take as it comes. The few others are *parts* of a
*special* gene: one that is named twice and must be summed on the linear scale, or one whose mean
dwarfs its spread and must be centred before any square is taken. A kernel sets the parts aside as
it goes, and asks for the special genes' values at the end of each row.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regatlas.matrix.methods.blocks import Block, from_csr
from regatlas.matrix.methods.scale import COUNT_TOTAL, Scale
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas.numeric.parallel import kernel

_COUNTS, _LINEAR, _LOG = range(3)
_TABLE_SIZE = 32  # Counts below this are looked up, since logarithms would dominate the cost.


class Conversion(NamedTuple):
    kind: int
    ln_base: float
    offset: float
    to_linear: bool
    is_needed: bool


class SummedOrCentredGenes(NamedTuple):
    slots: IntArray
    centres: FloatArray
    parts: IntArray  # columns, gene by gene
    starts: IntArray  # where each gene's begin in those


class RowPlan(NamedTuple):
    """How to read a row: its scale, and the output position (slot) that each column goes to."""

    conversion: Conversion
    n_slots: int
    slots: IntArray  # per column; -1 to drop it
    special: SummedOrCentredGenes

    @property
    def plain_slots(self) -> IntArray:
        """As ``slots``, with -1 for the parts of special genes too."""
        slots = self.slots.copy()
        slots[self.special.parts] = -1
        return slots

    def centred(self, centres: FloatArray) -> "RowPlan":
        """``centres`` are per slot, and 0 for nearly all."""
        return self._replace(special=_special(self.slots, centres))


def plan_rows(scale: Scale, slots: IntArray, n_slots: int, *, to_linear: bool = False) -> RowPlan:
    """``slots`` gives each column's slot, or -1 to drop it. Columns that share one are merged."""
    kind = ("counts", "linear", "log").index(scale.kind)
    is_needed = kind != _LOG or to_linear or scale.offset != 0
    conversion = Conversion(
        kind, math.log(scale.base), float(scale.offset), to_linear, bool(is_needed)
    )
    slots = slots.astype(np.int64)
    return RowPlan(conversion, int(n_slots), slots, _special(slots, np.zeros(n_slots)))


def _special(slots: IntArray, centres: FloatArray) -> SummedOrCentredGenes:
    n_columns = np.bincount(slots[slots >= 0], minlength=len(centres))
    is_special = (n_columns > 1) | (centres != 0)
    parts = np.flatnonzero(np.append(is_special, False)[slots])
    parts = parts[np.argsort(slots[parts], kind="stable")]
    starts = np.append(0, np.cumsum(n_columns[is_special]))
    return SummedOrCentredGenes(np.flatnonzero(is_special), centres[is_special], parts, starts)


class RowBuffer(NamedTuple):
    """Scratch space for one thread. It is made outside the kernels, which then compile faster."""

    table: FloatArray
    values: FloatArray
    entries: NDArray[np.uint32]  # each value's place in the table; 0 if it has none
    of_special: FloatArray


def row_buffer(block: Block, special: SummedOrCentredGenes) -> RowBuffer:
    values, entries = np.empty(block.n_columns), np.empty(block.n_columns, np.uint32)
    return RowBuffer(np.empty(_TABLE_SIZE), values, entries, np.empty(len(special.slots)))


@kernel()
def converted(data: NDArray[Any], total: float, how: Conversion, buffer: RowBuffer) -> FloatArray:
    """A row's stored values, whose sum is ``total``, on the scale that is wanted."""
    table, values, entries = buffer.table, buffer.values[: len(data)], buffer.entries
    for k in range(len(data)):
        values[k] = data[k] - how.offset
    if how.kind == _COUNTS:
        total -= how.offset * len(data)
        factor = COUNT_TOTAL / total if total > 0 else 0.0
        if how.to_linear:
            for k in range(len(values)):
                values[k] *= factor
            return values
        for count in range(_TABLE_SIZE):
            table[count] = math.log(1.0 + count * factor)
        for k in range(len(values)):  # A loop of its own, so that it is vectorised.
            whole = np.int32(values[k] if values[k] < _TABLE_SIZE else 0.0)
            entries[k] = whole if (whole == values[k]) & (whole > 0) else 0
        for k in range(len(values)):
            values[k] = table[entries[k]] if entries[k] else math.log(1.0 + values[k] * factor)
    elif how.kind == _LINEAR and not how.to_linear:
        for k in range(len(values)):
            values[k] = math.log2(1.0 + values[k])
    elif how.kind == _LOG and how.to_linear:
        # A negative offset is the logarithm of a pseudocount below 1.
        pseudocount = math.exp(min(how.offset, 0.0) * how.ln_base)
        for k in range(len(values)):
            values[k] = pseudocount * math.expm1(max(values[k], 0.0) * how.ln_base)
    return values


@kernel()
def summed_and_centred(
    aside: FloatArray,
    places: IntArray,
    how: Conversion,
    special: SummedOrCentredGenes,
    out: FloatArray,
) -> None:
    """Each special gene's value from its parts', which are at ``aside[places]`` and are cleared."""
    for gene in range(len(out)):
        positive, negative = 0.0, 0.0
        for part in range(special.starts[gene], special.starts[gene + 1]):
            value, aside[places[part]] = aside[places[part]], 0.0
            if value <= 0:
                negative += value
            elif positive == 0 or how.to_linear:
                positive += value
            else:
                linear = math.expm1(positive * how.ln_base) + math.expm1(value * how.ln_base)
                positive = math.log1p(linear) / how.ln_base
        out[gene] = positive + negative - special.centres[gene]


def normalised(block: Block, totals: FloatArray, plan: RowPlan, dtype: Any) -> tuple[Block, bool]:
    """A block's normalised non-zeros by slot, and whether every row's slots are in order."""
    values, slots = np.empty(len(block.data), dtype), np.empty(len(block.data), np.uint32)
    starts, route = np.zeros(block.n_rows + 1, np.int64), plan.slots.astype(np.int32)
    route[plan.special.parts] = -2 - np.arange(len(plan.special.parts))
    aside = np.zeros(len(plan.special.parts)), np.arange(len(plan.special.parts))
    how = plan.conversion, plan.special, route, row_buffer(block, plan.special), *aside
    in_order = _write_normalised(block, totals, *how, values, slots, starts)
    return from_csr(
        values[: starts[-1]], slots[: starts[-1]].view(np.int32), starts, plan.n_slots
    ), in_order


@kernel()
def _write_normalised(
    block: Block,
    totals: FloatArray,
    how: Conversion,
    special: SummedOrCentredGenes,
    route: IntArray,
    buffer: RowBuffer,
    aside: FloatArray,
    places: IntArray,
    out_values: FloatArray,
    out_slots: NDArray[np.uint32],
    out_starts: IntArray,
) -> bool:
    """``route`` is per column: its slot, -1 to drop it, or -2 - i for part i."""
    of_special, in_order = buffer.of_special, True
    for row in range(len(totals)):
        start, stop, first = block.starts[row], block.starts[row + 1], out_starts[row]
        values, columns = (
            converted(block.data[start:stop], totals[row], how, buffer),
            block.columns[start:stop],
        )
        row_values, row_slots, n, previous = out_values[first:], out_slots[first:], 0, -1
        for k in range(len(values)):
            slot = route[columns[k]]
            if slot >= 0 and values[k] != 0:
                row_slots[n], row_values[n] = slot, values[k]
                in_order &= slot > previous
                n, previous = n + 1, slot
            elif slot < -1:
                aside[-2 - slot] = values[k]
        summed_and_centred(aside, places, how, special, of_special)
        # Merge the special genes in from the end, which moves each entry at most once.
        unmoved = n
        for value in of_special:
            n += value != 0
        out_starts[row + 1] = first + n
        for gene in range(len(of_special) - 1, -1, -1):
            if of_special[gene] != 0:
                while unmoved > 0 and row_slots[unmoved - 1] > special.slots[gene]:
                    unmoved, n = unmoved - 1, n - 1
                    row_slots[n], row_values[n] = row_slots[unmoved], row_values[unmoved]
                n -= 1
                row_slots[n], row_values[n] = special.slots[gene], of_special[gene]
    return in_order
