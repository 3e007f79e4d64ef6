"""The tree of cell types: lineages, the major types within them, and their subtypes."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from regatlas.atlas.tissue_names import stand_in, usual_name
from regatlas.numeric.arrays import BoolArray, FloatArray, IntArray
from regatlas_schema.cell_types import LIST_SEPARATOR

LINEAGE, MAJOR, SUBTYPE = LEVELS = ("lineage", "major", "subtype")
EVERY_SOLID_TISSUE = "all"
# Names that are wider than one tissue, or whose cells are those of another.
_SEVERAL_TISSUES = {
    "appendix": ["colon", "lymph node"],
    "bile duct": ["liver"],
    "cord blood": ["blood", "bone marrow"],
    "gallbladder": ["liver"],
    "gi tract": ["colon", "esophagus", "small intestine", "stomach"],
    "head and neck": ["esophagus", "oral cavity", "salivary gland"],
    "immune": ["blood", "bone marrow", "lymph node", "spleen", "thymus"],
    "immune system": ["blood", "bone marrow", "lymph node", "spleen", "thymus"],
    "intestine": ["colon", "small intestine"],
    "reproductive": ["fallopian tube", "ovary", "testis", "uterus"],
    "tonsil": ["lymph node"],
}


def items(text: str) -> list[str]:
    """The entries of a list that is written in one field."""
    return [item.strip() for item in text.split(LIST_SEPARATOR) if item.strip()]


def _words(name: str) -> frozenset[str]:
    """Alike for ``regulatory T-cell`` and ``T regulatory cells``. A minus, as in CD4-, counts."""
    words = re.split(r"[\s_,+]+|-(?=\w)", name.casefold())
    return frozenset(word.removesuffix("s") for word in words) - {"", "cell"}


class Hierarchy:
    """Made of a table with the columns of the atlas's ``type_hierarchy``."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.names = pd.Index(table["cell_type"], dtype=object)
        self._parents = self._by_name("parent")
        self._levels = self._by_name("level")
        self._tissues = {name: items(text) for name, text in self._by_name("tissues").items()}

    def find(self, name: str) -> str | None:
        """The type that has this name or synonym, in any case."""
        return self._spellings.get(name.strip().casefold())

    def find_as_typed(self, name: str) -> str | None:
        """Also in the singular, with the words in another order, or by its Cell Ontology id.

        For text that is meant as a type's name: a sample named ``B`` would pass for B cells.
        """
        if found := self.find(name):
            return found
        spellings = [*self._spellings.items(), *self._ontology_ids]
        words = _words(name)
        fitting = {each for spelling, each in spellings if _words(spelling) == words}
        return fitting.pop() if len(fitting) == 1 else None

    def level(self, name: str) -> str:
        return self._levels[name]

    def parent(self, name: str) -> str | None:
        return self._parents.get(name)

    def children(self, name: str | None) -> list[str]:
        """The types directly below a type or, for None, those at the top."""
        return self._children.get(name, [])

    def ancestry(self, name: str) -> list[str]:
        """The type itself, then its parent, and so on to the top."""
        line = [name]
        while parent := self.parent(line[-1]):
            line.append(parent)
        return line

    def major(self, name: str) -> str | None:
        """The major type that a type is or belongs to. A lineage has none."""
        return next((each for each in self.ancestry(name) if self.level(each) == MAJOR), None)

    def within(self, name: str) -> pd.Index:
        """The type itself and all the types below it. An unknown name has none."""
        return self.names[self.includes[self.names == name].any(axis=0)]

    def tissues(self, name: str) -> list[str]:
        return self._tissues.get(name, [])

    def is_widespread(self, name: str) -> bool:
        return EVERY_SOLID_TISSUE in self.tissues(name)

    def lives_in(self, name: str, tissue: str) -> bool:
        return tissue in self.tissues(name) or (self.is_widespread(name) and tissue != "blood")

    def find_tissues(self, name: str) -> list[str]:
        """Those of ``every_tissue`` that a name stands for."""
        wanted = _SEVERAL_TISSUES.get(usual_name(name), [usual_name(name), stand_in(name)])
        return [tissue for tissue in self.every_tissue if tissue in wanted]

    @cached_property
    def every_tissue(self) -> list[str]:
        """The tissues that have a type of their own."""
        return sorted(set().union(*self._tissues.values()) - {EVERY_SOLID_TISSUE})

    @cached_property
    def includes(self) -> BoolArray:
        """Types x types: whether the column's type is the row's, or lies below it."""
        includes = np.zeros((len(self.names), len(self.names)), bool)
        position = {name: number for number, name in enumerate(self.names)}
        for name, column in position.items():
            includes[[position[each] for each in self.ancestry(name)], column] = True
        return includes

    @cached_property
    def is_major(self) -> BoolArray:
        return self.table["level"].to_numpy() == MAJOR

    @cached_property
    def major_positions(self) -> IntArray:
        """For each type, the position of its major type in ``names``; -1 for a lineage."""
        return self.names.get_indexer([self.major(name) for name in self.names])

    def highest_within(self, values: FloatArray) -> FloatArray:
        """For rows x types, the highest value of each type and the types below it."""
        above, below = np.nonzero(self.includes)
        starts = np.searchsorted(above, np.arange(len(self.names)))
        return np.maximum.reduceat(values[:, below], starts, axis=1)

    def _by_name(self, column: str) -> dict[str, str]:
        pairs = zip(self.names, self.table[column].fillna(""), strict=True)
        return {name: value for name, value in pairs if value}

    @cached_property
    def _children(self) -> dict[str | None, list[str]]:
        children: dict[str | None, list[str]] = {}
        for name in self.names:
            children.setdefault(self.parent(name), []).append(name)
        return children

    @property
    def _ontology_ids(self) -> list[tuple[str, str]]:
        return [(term, name) for name, term in self._by_name("ontology_id").items()]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        listed = self._by_name("synonyms").items()
        synonyms = {other.casefold(): name for name, others in listed for other in items(others)}
        return synonyms | {name.casefold(): name for name in self.names}
