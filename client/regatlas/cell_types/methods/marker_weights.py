"""Each cell type's markers as a vector of weights over the genes.

A marker table has ``cell_type``, ``major`` (the broadest type above it, or itself), ``gene``,
``canonical``, ``sensitivity`` and ``specificity``. Rows without a specificity are curated; the
others come from a survey of many data sets.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from regatlas.numeric.arrays import FloatArray, IntArray

# A surveyed marker weighs as often as it is seen in its type, but no less than the least weight.
# Where no marker of the type was measured, all weigh alike.
LEAST_WEIGHT, UNMEASURED_WEIGHT = 0.15, 0.4
NOT_CANONICAL = 0.7  # The survey itself trusts such a marker less.
USUAL_SPECIFICITY = 0.98  # Stands in where the survey gives none.
SHARING_POWER = 0.35  # A gene that is listed for n major types weighs n to this power less.
SURVEYED_SUBTYPE = 0.3  # The survey's lists for subtypes are mostly genes of the major type.
SHRINKAGE = 0.5  # Keeps a list of one or two genes from scoring like a long one.
MHC_CLASS_II = r"HLA-D|H2-[ADEO]"


@dataclass(frozen=True)
class MarkerWeights:
    major: pd.Index
    """For each list, the major type that it names."""
    genes: IntArray
    weights: FloatArray
    """Lists x genes; no row is longer than 1."""

    def among(self, columns: IntArray) -> "MarkerWeights":
        """Over these columns alone. Markers that are dropped still count against their type."""
        genes = pd.Index(columns).get_indexer(self.genes)
        return replace(self, genes=genes[genes >= 0], weights=self.weights[:, genes >= 0])


def major_types(types: pd.Series, parents: pd.Series) -> pd.Series:
    """Follow ``parents`` (type -> the type above it) to the top."""
    for _ in range(len(parents)):
        above = types.map(parents)
        if above.isna().all():
            break
        types = above.where(above.notna(), types)
    return types


def _listed_weights(markers: pd.DataFrame) -> pd.Series:
    """How often a gene is seen in the type, less for genes seen elsewhere or listed for many.

    The MHC class II genes rise together in B cells, monocytes and dendritic cells alike, so a
    list's copies of them share the weight of one.
    """
    measured = markers.groupby("cell_type")["sensitivity"].transform("max") > 0
    seen = LEAST_WEIGHT + (1 - LEAST_WEIGHT) * markers["sensitivity"].fillna(0)
    seen = seen.where(measured, UNMEASURED_WEIGHT) * np.where(
        markers["canonical"], 1, NOT_CANONICAL
    )
    by_gene = markers.groupby("gene")
    specificity = by_gene["specificity"].transform("median").fillna(USUAL_SPECIFICITY)
    sharing = by_gene["major"].transform("nunique") ** SHARING_POWER
    is_curated, is_mhc = markers["specificity"].isna(), markers["gene"].str.match(MHC_CLASS_II)
    copies = is_mhc.groupby([markers["cell_type"], is_curated]).transform("sum").where(is_mhc, 1)
    return seen.where(~is_curated, 1) * specificity**3 / sharing / np.sqrt(copies)


def marker_weights(markers: pd.DataFrame, columns: IntArray) -> MarkerWeights:
    """Weights over the genes that the data has; ``columns`` holds each row's gene there, or -1.

    The curated and the surveyed list count equally, whatever their lengths. A subtype has its
    major type's markers too, and a type with no curated list takes those of its family.
    """
    majors = markers.drop_duplicates("cell_type").set_index("cell_type")["major"]
    types = majors.index.union(majors.unique())
    major = pd.Index([majors.get(name, name) for name in types])
    top, present = types.get_indexer(major), columns >= 0
    genes, place = np.unique(columns[present], return_inverse=True)
    kind = markers["specificity"].notna().to_numpy(np.intp)[present]
    lists = np.zeros((2, len(types), len(genes)))
    rows = types.get_indexer(markers["cell_type"])[present]
    np.maximum.at(lists, (kind, rows, place), _listed_weights(markers).to_numpy()[present])

    curated, surveyed = lists
    family = np.zeros_like(curated)
    np.maximum.at(family, top, curated)
    curated = np.maximum(curated, curated[top])
    curated = np.where(curated.any(axis=1, keepdims=True), curated, family[top])
    surveyed = np.maximum(SURVEYED_SUBTYPE * surveyed, surveyed[top])
    weights = _shrunk(curated) + _shrunk(surveyed)
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1)
    return MarkerWeights(major, genes, weights)


def _shrunk(weights: FloatArray) -> FloatArray:
    """Rows of nearly unit length, but shorter for lists of one or two genes."""
    return weights / np.sqrt((weights**2).sum(axis=1, keepdims=True) + SHRINKAGE)
