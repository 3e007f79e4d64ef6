"""Whether each TF's own mRNA is present, absent or unknown in each group of cells."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.activity.methods.presence import (
    EXPRESSED_LEVEL,
    LEAK,
    LEVEL_UNIT,
    PooledReads,
    expressed_levels,
    present_and_absent,
)
from regatlas.atlas import Atlas, open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import InputError
from regatlas.genes import SPECIES, GeneIndex, Species
from regatlas.genes.match import UNKNOWN as NO_GENE
from regatlas.matrix import Expression, interpret
from regatlas.matrix.filtered import FilteredMatrix, FilterOptions
from regatlas.notes import note
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas.results.activity import SCORE

PRESENT, ABSENT, UNKNOWN = "present", "absent", "unknown"
# Files with the unexpressed genes dropped keep more; panels and variable genes number fewer.
GENOME_WIDE = 10_000


def presence(
    cells: AnnData, codes: IntArray, tfs: Iterable[str], *, threads: int | None = None
) -> pd.DataFrame:
    """As ``presence_in``, for the matrix and the atlas that the cells were scored with.

    All is unknown, with a note, if those are no longer to be had.
    """
    scored = SCORE.parameters(cells)
    source, db = scored.get("input", {}), scored.get("db")
    read_as = {name: source.get(name) for name in ("layer", "species")}
    try:
        scale = scored.get("scale", "auto")
        expression = interpret(cells, **read_as, scale=scale, db=db, quiet=True)
    except InputError as reason:
        note(f"TFs that the cells do not express cannot be told from the others. {reason}")
        return pd.DataFrame(UNKNOWN, range(codes.max() + 1), list(tfs))
    shared = FilteredMatrix.of(cells, expression, FilterOptions(), db, threads).expression
    return presence_in(shared, codes, tfs, db)


def presence_in(
    expression: Expression, codes: IntArray, tfs: Iterable[str], db: Database = None
) -> pd.DataFrame:
    """Groups x TFs of ``present``, ``absent`` or ``unknown``.

    ``codes`` gives each cell's group as 0, 1, ..., or -1 for none.
    """
    names = pd.Index(list(tfs), dtype=object)
    verdicts = TfMrna(expression, names, open_atlas(db)).verdicts(codes, soup=codes)
    return pd.DataFrame(verdicts, columns=names)


class TfMrna:
    """The mRNA of a network's sources, which may be of either species.

    One that is not among the atlas's TFs, such as a complex or a pathway, is never absent.
    """

    def __init__(self, expression: Expression, tfs: pd.Index, atlas: Atlas) -> None:
        index, genes = atlas.gene_index, expression.genes
        named = _gene_ids(tfs, index, genes.species)
        own_ids = index.in_species(named, genes.species)
        self._values, self._column = expression.linear_matrix, genes.positions(own_ids)
        self._expressed = _expressed_levels(atlas).reindex(named).to_numpy()
        # A TF that is not in the data is absent if the species or a whole genome's file lacks it.
        self._is_lacking = (own_ids == NO_GENE) | (genes.n_known >= GENOME_WIDE)
        self._is_lacking &= not genes.foreign

    def verdicts(self, codes: IntArray, soup: IntArray) -> np.ndarray:
        """Groups x TFs. The cells that have a code in ``soup`` make the ambient RNA."""
        sums, shedding = self._values.moments(codes, 0.0), self._values.moments(soup, 0.0)
        shares, depth = PooledReads.of(sums)
        column, measured = self._column, self._column >= 0
        present, absent = present_and_absent(
            shares[:, column],
            sums.detected[:, column],
            sums.size,
            depth,
            shedding.total[:, column].sum(axis=0) / max(shedding.total.sum(), 1e-300),
            np.nan_to_num(self._expressed, nan=EXPRESSED_LEVEL),
        )
        absent = np.where(measured, absent, self._is_lacking) & ~np.isnan(self._expressed)
        return np.select([present & measured, absent], [PRESENT, ABSENT], UNKNOWN).astype(object)

    def is_leak(self, levels: FloatArray) -> BoolArray:
        """Whether the atlas's levels, with a column for each TF, are those of silent genes."""
        return np.expm1(levels) / LEVEL_UNIT < LEAK * self._expressed


def _gene_ids(names: pd.Index, index: GeneIndex, likelier: Species) -> IntArray:
    """Of either species, even mixed: a mouse's scores keep the names of TFs that mice lack."""
    (other_species,) = set(SPECIES) - {likelier}
    own, other = index.match(names, likelier), index.match(names, other_species)
    is_own, is_other = (
        (each.gene_ids != NO_GENE) & (each.symbols == names) for each in (own, other)
    )
    return np.where(~is_own & (is_other | (own.gene_ids == NO_GENE)), other.gene_ids, own.gene_ids)


@lru_cache(maxsize=1)
def tf_levels_by_type(atlas: Atlas) -> pd.DataFrame:
    """The atlas's cell types x human gene ids: ln(1 + reads per 100,000)."""
    levels = atlas.tf_levels().pivot(index="cell_type", columns="tf", values="level").astype(float)
    return levels.set_axis(atlas.gene_index.match(levels.columns, "human").gene_ids, axis=1)


@lru_cache(maxsize=1)
def _expressed_levels(atlas: Atlas) -> pd.Series:
    """By the gene id of each TF of either species, its level in the types that express it."""
    index, levels = atlas.gene_index, tf_levels_by_type(atlas)
    known = pd.Series(dtype=float)
    if not levels.empty:
        known = pd.Series(
            expressed_levels(np.expm1(levels.to_numpy()) / LEVEL_UNIT), levels.columns
        )
    listed = [index.match(atlas.transcription_factors(each), each).gene_ids for each in SPECIES]
    ids = np.concatenate([index.in_species(np.concatenate(listed), each) for each in SPECIES])
    ids = np.setdiff1d(ids, [NO_GENE])
    of_listed = known[known > 0].reindex(index.in_species(ids, "human"))
    return of_listed.fillna(EXPRESSED_LEVEL).set_axis(ids)
