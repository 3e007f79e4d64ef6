"""Which barcodes are sound cells, and why each of the others is not."""

import re
from dataclasses import dataclass

import numpy as np

from regatlas.matrix.droplets import empty_droplets
from regatlas.matrix.expression import Expression
from regatlas.matrix.methods import mitochondria
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray

MOST_RICH_TYPES = 3  # Each costs two passes, and a tissue seldom has more than one.
_SYMBOL = re.compile(r"(?:^|_)MT[-._](?:ND|C[OY]|ATP|RNR|T)", re.IGNORECASE)


@dataclass(frozen=True)
class CellQuality:
    """Of every barcode. One that fails has just one of the four faults."""

    genes_detected: IntArray
    mito_share: FloatArray  # NaN if the data has no mitochondrial genes
    other_species: BoolArray
    empty_droplet: BoolArray
    few_genes: BoolArray
    dying: BoolArray

    @property
    def passes(self) -> BoolArray:
        return ~(self.other_species | self.empty_droplet | self.few_genes | self.dying)

    def describe(self, min_genes: int) -> str:
        """How many fail, and why."""
        faults = {
            "are of the other species": self.other_species,
            "are empty droplets": self.empty_droplet,
            f"have under {min_genes} genes": self.few_genes,
            "are dying, by their mitochondrial RNA": self.dying,
        }
        found = [f"{mask.sum():,} {fault}" for fault, mask in faults.items() if mask.any()]
        return ", ".join(found) or f"0 have under {min_genes} genes"


def cell_quality(
    expression: Expression,
    level: float,
    min_genes: int,
    max_mito: float | None,
    samples: IntArray,
) -> CellQuality:
    """Genes count as detected from ``level`` on. Without ``max_mito``, the limit adapts.

    The paper knows neither droplets nor dying cells. ``min_genes=0`` takes any barcode for a cell.
    """
    is_mito = _mitochondrial(expression)
    genes, share = expression.linear_matrix.per_cell(level, is_mito, expression.scale.total)
    other_species, nobody = expression.of_other_species(), np.zeros(len(genes), bool)
    empty = nobody if expression.paper or not min_genes else empty_droplets(expression, genes)
    empty = empty & ~other_species
    few_genes = (genes < min_genes) & ~empty & ~other_species
    cells = ~(other_species | empty | few_genes)
    if not is_mito.any():
        share, dying = np.full(len(genes), np.nan), nobody
    elif max_mito is not None:
        dying = cells & (share > max_mito)
    elif expression.paper or not cells.any():
        dying = nobody
    else:
        dying = cells.copy()
        dying[cells] = share[cells] > mitochondria.limits(share[cells], samples[cells])
        dying &= ~_of_rich_types(expression, level, genes, share, cells & ~dying, dying)
    return CellQuality(genes, share, other_species, empty, few_genes, dying)


def _mitochondrial(expression: Expression) -> BoolArray:
    """By their symbols or, in data that has NCBI's names for them, by those."""
    symbols = map(str, expression.genes.symbols)
    found = np.array(["mt" in name.lower() and bool(_SYMBOL.search(name)) for name in symbols])
    if "ND4" in expression.names:
        found |= expression.names.astype(str).str.fullmatch(r"ND[1-6]|ND4L|COX[123]|ATP[68]|CYTB")
    return found


def _of_rich_types(
    expression: Expression,
    level: float,
    genes: IntArray,
    share: FloatArray,
    sound: BoolArray,
    doubted: BoolArray,
) -> BoolArray:
    """The doubted cells that are ordinary for a type that is rich in mitochondria.

    Such a type has genes of its own, and gets a limit of its own.
    """
    linear, spared = expression.linear_matrix, np.zeros(len(genes), bool)
    if doubted.sum() < mitochondria.FEWEST_CELLS or not sound.any():
        return spared
    cells = sound | doubted
    poor = sound & (share <= np.median(share[sound]))  # A rich type may straddle the limit.
    for _ in range(MOST_RICH_TYPES):
        if min(doubted.sum(), poor.sum()) < mitochondria.FEWEST_CELLS:
            break
        own = mitochondria.own_genes(linear.above(np.select([poor, doubted], [0, 1], -1), level))
        if own.sum() < mitochondria.FEWEST_OWN_GENES:
            break
        pieces = linear.values.pieces(columns=np.flatnonzero(own))
        found = np.concatenate([piece.getnnz(axis=1) for _, piece in pieces])
        own_share = found / np.maximum(genes, 1)
        members = mitochondria.of_the_type(own_share, poor, doubted) & cells
        if not (members & doubted).any():
            break
        if np.median(genes[members]) >= mitochondria.LEAST_DEPTH * np.median(genes[poor]):
            spared |= members & doubted & (share <= mitochondria.limit(share[members]))
        doubted = doubted & ~members
    return spared
