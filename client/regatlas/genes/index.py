"""Resolves gene names. The rules, in order:

1. Letter case and surrounding space are ignored.
2. A current symbol, Ensembl id or Entrez id beats a previous symbol, which beats an alias.
3. A name that fits several genes equally well is ambiguous and is not resolved.
4. A name that is not current as it stands is tried in its other readings (see ``spellings``).
5. A mere alias is not used if another name of the list stands for the same gene.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regatlas.arguments import check_choice
from regatlas.genes import spellings
from regatlas.genes.match import UNKNOWN, GeneMatch
from regatlas.genes.name_table import (
    ALIAS,
    AMBIGUOUS,
    CURRENT,
    NONE,
    GeneHits,
    NameTable,
    best_genes,
)
from regatlas.genes.species import SPECIES, Species, count_twins, foreign_names, in_mouse_case, vote
from regatlas.numeric.arrays import BoolArray, IntArray

_MOST_READINGS = 8  # more than ``spellings`` gives for any name
# In a list with fewer known names than this share, the known ones are taken for accidents.
_MIN_KNOWN_SHARE = 0.1


class GeneIndex:
    """The genes of an atlas, by every name that they go by."""

    def __init__(self, genes: pa.Table, aliases: pa.Table, ortholog_pairs: pa.Table) -> None:
        """Takes the ``genes`` and ``gene_aliases`` tables, and the one-to-one ``orthologs``."""
        ids = genes["gene_id"].to_numpy()
        # One spare row at the end answers for UNKNOWN.
        self._row = np.full(ids.max(initial=0) + 2, -1)
        self._row[ids] = np.arange(len(ids))
        self._genes, self._aliases = genes.combine_chunks(), aliases
        self._is_mouse = np.zeros(len(self._row), np.intp)
        self._is_mouse[ids] = pc.equal(genes["species"], "mouse").to_numpy()

        self._partner = np.full(len(self._row), UNKNOWN)
        human, mouse = (ortholog_pairs[f"{species}_gene_id"].to_numpy() for species in SPECIES)
        self._partner[human], self._partner[mouse] = mouse, human
        self._remembered_match = lru_cache(maxsize=8)(self._match)

    def match(
        self,
        names: Iterable[object],
        species: Species | None = None,
        *,
        identifiers: Iterable[object] | None = None,
    ) -> GeneMatch:
        """Resolve a list of names of one species, which is recognised unless given.

        ``identifiers`` run parallel to the names. A known Ensembl id beats its name. An Entrez id
        only stands in for an unknown name: such columns are often looked up from the symbols,
        wrongly for paralogues and nested genes.
        """
        if species is not None:
            check_choice("species", species, SPECIES)
        ids = None if identifiers is None else _texts(identifiers)
        return self._remembered_match(_texts(names), species, ids)

    def forget(self) -> None:
        """Drop the last few matches, which ``match`` remembers."""
        self._remembered_match.cache_clear()

    def recognised(self, names: Iterable[object]) -> BoolArray:
        """Whether each name is a human or mouse gene's, in any form. Row numbers are not."""
        return self._resolve(_keys(_texts(names))).tier.min(axis=0) < NONE

    def find(self, name: str, likelier: Species) -> int:
        """The gene of one name of either species: the most direct reading, or UNKNOWN."""
        hits = self._resolve(_keys((name,)))
        genes, tiers = hits.gene[:, 0], hits.tier[:, 0]
        exact = self.names(genes.clip(UNKNOWN)) == name.strip()
        best = min(range(2), key=lambda own: (tiers[own], not exact[own], SPECIES[own] != likelier))
        return max(int(genes[best]), UNKNOWN)

    def in_species(self, gene_ids: IntArray, species: Species) -> IntArray:
        """Each gene itself if it is of this species, or else its one-to-one ortholog or UNKNOWN."""
        own = self._is_mouse[gene_ids] == SPECIES.index(species)
        return np.where(own, gene_ids, self._partner[gene_ids])

    def names(self, gene_ids: IntArray, kind: str = "symbol") -> NDArray[np.object_]:
        """Each gene's ``symbol``, ``entrez``, ``ensembl`` or ``biotype`` as text, or None."""
        rows = self._row[gene_ids]
        taken = self._genes[kind].take(pa.array(rows, mask=rows < 0)).cast(pa.string())
        return taken.to_numpy(zero_copy_only=False)

    @cached_property
    def _table(self) -> NameTable:
        return NameTable(self._genes, self._aliases, self._is_mouse)

    def _match(
        self, names: tuple[str, ...], species: Species | None, identifiers: tuple[str, ...] | None
    ) -> GeneMatch:
        given = np.array(names, object)
        keys = _keys(names)
        hits = self._resolve(keys)
        foreign = foreign_names(keys)
        if identifiers is not None:
            id_keys = _keys(identifiers)
            by_id = self._resolve(id_keys)
            is_ensembl = pc.starts_with(id_keys, "ENS").to_numpy(zero_copy_only=False)
            sure = _is_sure(by_id) & (is_ensembl | ~_is_sure(hits))
            hits.gene[:, sure], hits.tier[:, sure] = by_id.gene[:, sure], by_id.tier[:, sure]
            foreign = foreign or foreign_names(id_keys)
        if species is not None:
            foreign = []
        elif foreign or (hits.tier < NONE).any(axis=0).sum() < _MIN_KNOWN_SHARE * len(names):
            hits.gene[:], hits.tier[:] = UNKNOWN, NONE
        known, mouse_case = hits.tier < NONE, in_mouse_case(names)
        twins = count_twins(keys, mouse_case, known[0] | known[1])
        only_in = (hits.tier == CURRENT) & (hits.gene >= 0) & ~known[::-1]
        species = species or vote(known, only_in, mouse_case, twins)

        own = SPECIES.index(species)
        gene, tier = hits.gene[own], hits.tier[own]
        if twins:  # Both species' genes are listed; the other's must not be added to this one's.
            other_case = mouse_case != (species == "mouse")
            gene[other_case & known[1 - own] & (self.names(gene.clip(UNKNOWN)) != given)] = UNKNOWN
        gene[_contested_aliases(gene, tier, keys)] = AMBIGUOUS
        ambiguous = tuple(given[gene == AMBIGUOUS])
        gene[gene == AMBIGUOUS] = UNKNOWN
        if identifiers is not None:
            # Several unknown genes may share a name, such as Y_RNA; their ids tell them apart.
            repeated = (gene == UNKNOWN) & pd.Index(given).duplicated(keep=False)
            given[repeated] = [f"{names[i]}_{identifiers[i]}" for i in np.flatnonzero(repeated)]
        symbols = np.where(gene == UNKNOWN, given, self.names(gene))
        gene.flags.writeable = symbols.flags.writeable = False
        labels = pd.Index(given, dtype=object)
        return GeneMatch(labels, species, gene, symbols, ambiguous, tuple(foreign))

    def _resolve(self, keys: pa.Array) -> GeneHits:
        hits = self._table.look_up(keys)
        if _are_row_numbers(keys):
            hits.gene[:], hits.tier[:] = UNKNOWN, NONE
            return hits
        # Every other reading involves a character that is no letter or digit, or R's leading X.
        odd = pc.or_(pc.invert(pc.ascii_is_alnum(keys)), pc.starts_with(keys, "X"))
        unsure = np.flatnonzero(odd.to_numpy(zero_copy_only=False) & (hits.tier > CURRENT).all(0))
        if len(unsure):
            self._try_readings(keys, unsure, hits)
        return hits

    def _try_readings(self, keys: pa.Array, unsure: IntArray, hits: GeneHits) -> None:
        """The reading of the best tier wins, and within a tier the one that comes first."""
        every_name = keys.to_numpy(zero_copy_only=False)
        listed = set(every_name.tolist())
        tries = []
        for position, name in zip(unsure.tolist(), every_name[unsure], strict=True):
            genome, rest = spellings.split_genome(name)
            barred = 1 - SPECIES.index(genome) if genome else -1
            for order, readings in enumerate([(rest,), *spellings.readings(rest)]):
                tries += [(each, position, order, barred, False) for each in readings]
            if copy := spellings.original_of_copy(rest):
                # A first copy whose original was filtered out is a guess of the last resort.
                orphan = name.removesuffix(rest) + copy[0] not in listed
                if not orphan or copy[1] == 1:
                    tries.append((copy[0], position, _MOST_READINGS - 1, barred, orphan))
        texts, *numbers = zip(*tries, strict=True)
        positions, orders, barred_species, orphans = map(np.array, numbers)
        found = self._table.look_up(pa.array(texts, pa.string()))
        for own in range(len(SPECIES)):
            usable = (found.tier[own] <= np.where(orphans, CURRENT, ALIAS)) & (
                barred_species != own
            )
            rank = np.where(orphans, ALIAS, found.tier[own]) * _MOST_READINGS + orders
            gene, best = best_genes(
                positions[usable], rank[usable], found.gene[own][usable], len(keys)
            )
            hits.gene[own, unsure] = gene[unsure]
            hits.tier[own, unsure] = np.minimum(best[unsure] // _MOST_READINGS, NONE)


def _is_sure(hits: GeneHits) -> BoolArray:
    return np.where(hits.gene >= 0, hits.tier, NONE).min(axis=0) < ALIAS


def _contested_aliases(gene: IntArray, tier: IntArray, keys: pa.Array) -> IntArray:
    """Positions of mere aliases whose gene a different name of the list also stands for."""
    aliases = np.flatnonzero((tier == ALIAS) & (gene >= 0))
    rivals = np.flatnonzero(np.isin(gene, gene[aliases]))
    spelt = dict(zip(rivals.tolist(), keys.take(rivals).to_pylist(), strict=True))
    listed = set(spelt.values())
    names_of: dict[int, set[str]] = {}
    for position, name in spelt.items():
        copy = spellings.original_of_copy(name)
        names_of.setdefault(gene[position], set()).add(
            copy[0] if copy and copy[0] in listed else name
        )
    return np.array([i for i in aliases if len(names_of[gene[i]]) > 1], np.intp)


def _are_row_numbers(keys: pa.Array) -> bool:
    """Whole numbers from about 0 that fill most of their range, as Entrez ids never do."""
    if len(keys) < 5 or not pc.all(pc.match_substring_regex(keys[:5], r"^\d{1,9}$")).as_py():
        return False
    numbers = pd.to_numeric(keys.to_pandas(), errors="coerce").dropna()
    return bool(len(numbers) >= 0.9 * len(keys) and numbers.max() <= 2 * numbers.nunique())


def _texts(names: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(str, names.tolist() if hasattr(names, "tolist") else names))


def _keys(names: tuple[str, ...]) -> pa.Array:
    return pc.ascii_upper(pc.utf8_trim_whitespace(pa.array(names, pa.string())))
