"""Makes the sides equal in what is technique: the genes measured, ambient RNA and depth."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.comparison.cells import DrawnCells
from regatlas.comparison.counts import as_given, summed
from regatlas.comparison.layout import CellLayout
from regatlas.comparison.methods.ambient import DEEPEST_DROPLET, soup_to_add
from regatlas.comparison.methods.depth import common_depths
from regatlas.comparison.methods.dropout import FEWEST_GENES
from regatlas.comparison.methods.unmeasured import unmeasured
from regatlas.comparison.question import Question
from regatlas.errors import InputError, counted, examples
from regatlas.notes import note, warn
from regatlas.numeric.arrays import IntArray
from regatlas.stats.labels import crossed, members_of

DEPTH_NOTES = {
    "none": "Depth is not controlled: a difference in it alone can give calls.",
    "alike": "The groups have like totals and detected genes, so nothing was adjusted for depth.",
    "project": "The effect of depth was estimated and taken out. Counts would allow exact control.",
    "covariate": "Detected genes are a covariate. Among mixed cell types, calls can be false.",
}
FEW_READS_KEPT = 0.2  # Below this share, the loss of power is worth a warning.


def lacking_genes(names: pd.Index) -> str:
    return (
        f"Left out {counted(len(names), 'gene')} that one side lacks altogether, as after joining "
        f"tables of different genes: {examples(names)}."
    )


@dataclass
class Remarks:
    """What a comparison has to say of itself."""

    is_caveat: dict[str, bool] = field(default_factory=dict)  # by line: does it bear on the result?

    def add(self, line: str, *, is_caveat: bool = False) -> None:
        self.is_caveat[line] = is_caveat

    def say(self) -> None:
        for line, is_caveat in self.is_caveat.items():
            (warn if is_caveat else note)(line)


@dataclass(frozen=True)
class Controls:
    """Arrays have an entry for each compared cell."""

    question: Question
    layout: CellLayout
    places: IntArray  # among the drawn cells
    types: IntArray
    rng: np.random.Generator
    remarks: Remarks

    def with_common_genes(self, cells: DrawnCells) -> DrawnCells:
        """Without the genes that some condition never measured."""
        lacking = unmeasured(cells.detections(self._groups(self.layout.condition, cells)))
        if not lacking.any():
            return cells
        self.remarks.add(lacking_genes(cells.expression.names[lacking]), is_caveat=True)
        return cells.without(lacking)

    def thinned(self, counts: DrawnCells, were_recovered: bool) -> DrawnCells:
        """With the same ambient RNA and, inside each type, the same depths on every side."""
        counts = self._with_equal_soup(counts)
        depth = counts.totals()
        common, least = depth.copy(), self.question.min_cells
        for members in members_of(crossed(self.layout.stratum, self.types)).values():
            rows, unit = self.places[members], self.layout.unit[members]
            # Units too small to show their depths do so together, condition by condition.
            is_small = np.bincount(unit)[unit] < least
            unit = crossed(is_small * 1, np.where(is_small, self.layout.condition[members], unit))
            common[rows] = common_depths(depth[rows], unit, least, self.rng)
        kept = common[self.places].sum() / depth[self.places].sum()
        source = ", recovered from the normalised values" if were_recovered else ""
        said = f"Depth was equalised by thinning, which kept {kept:.0%} of the counts{source}."
        if kept < FEW_READS_KEPT:
            said += " Leaving out the shallowest group or sample would keep more."
        self.remarks.add(said, is_caveat=kept < FEW_READS_KEPT)
        share = np.divide(common, depth, out=np.ones(len(depth)), where=depth > 0)
        return counts.thinned(share, self.rng)

    def without_thinning(self, cells: DrawnCells, depth_differs: bool) -> str:
        """The control of depth that is used in its place."""
        used: str = self.question.depth
        if used == "thin":
            raise InputError(
                "No counts can be recovered from these values, so they cannot be thinned. Name a "
                "layer of counts with --layer, or use --depth project."
            )
        if used == "auto":
            self.remarks.add("No counts can be recovered from these values.")
            used = "project" if depth_differs else "alike"
        if used == "project" and len(cells.scoring.alignment.universe) < FEWEST_GENES:
            raise InputError(
                f"Without counts, depth can be controlled only over {FEWEST_GENES} or more genes. "
                "Give counts or more genes, or use --depth none (depth='none' in Python)."
            )
        self.remarks.add(DEPTH_NOTES[used], is_caveat=used in ("none", "covariate"))
        return used

    def _with_equal_soup(self, counts: DrawnCells) -> DrawnCells:
        shape, depth = (self.layout.condition.max() + 1, self.types.max() + 1), counts.totals()
        if shape[1] < 2 or np.median(depth) > DEEPEST_DROPLET:
            return counts
        groups = self._groups(self.layout.condition * shape[1] + self.types, counts)
        groups.resize(shape[0] * shape[1], groups.shape[1])
        reads = summed(counts.expression, groups, as_given).reshape(*shape, -1)
        soups = soup_to_add(reads)
        if not (shares := soups.sum(axis=1)).any():
            return counts
        self.remarks.add(
            f"Ambient RNA differs between the sides by {shares.max() / (1 + shares.max()):.0%} of "
            "the reads. As much was added to the cleaner side."
        )
        condition, n_reads = self.layout.condition, np.zeros((len(soups), len(depth)), np.int32)
        n_reads[condition, self.places] = self.rng.poisson(shares[condition] * depth[self.places])
        return counts.with_reads(n_reads, soups, self.question.seed)

    def _groups(self, codes: IntArray, cells: DrawnCells) -> sparse.csr_matrix:
        """Groups × drawn cells: 1 for a member."""
        shape = codes.max() + 1, cells.matrix.shape[0]
        return sparse.csr_matrix((np.ones(len(codes)), (codes, self.places)), shape)
