"""The types that an atlas can name, with their profiles and the genes that define them."""

from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from regatlas.atlas import Atlas
from regatlas.atlas.cell_types import ReferenceProfiles
from regatlas.atlas.hierarchy import EVERY_SOLID_TISSUE, LINEAGE, MAJOR, SUBTYPE, Hierarchy
from regatlas.genes import Species
from regatlas.numeric.arrays import IntArray
from regatlas_schema.cell_types import TRAINING_SET_SIZE

INTERFERON_RESPONSE = "HALLMARK_INTERFERON_ALPHA_RESPONSE"
# Cells of any type can switch these on, so they name none.
STATE_GENE_SETS = (INTERFERON_RESPONSE, "HALLMARK_E2F_TARGETS", "HALLMARK_G2M_CHECKPOINT")


@dataclass(frozen=True, eq=False)
class KnownTypes:
    """Its gene ids are of the cells' species."""

    tree: Hierarchy
    profiles: ReferenceProfiles
    defining: pd.DataFrame
    """A row for each ``gene_id`` that defines a ``cell_type``."""
    state_genes: IntArray


@lru_cache(maxsize=2)
def known_types(atlas: Atlas, species: Species) -> KnownTypes:
    """A type that a user added is defined by its inferred markers, or else by its training set."""
    index, profiles = atlas.gene_index, atlas.reference_profiles
    tree = _with_marked_types(atlas.hierarchy, atlas.cell_types(species=species))
    lists = [atlas.defining_genes(species=species)]
    is_defined = tree.includes @ tree.names.isin(lists[0]["cell_type"])
    has_profile = tree.includes @ tree.names.isin(profiles.about["cell_type"])
    if len(with_profile := tree.names[~is_defined & has_profile & tree.is_major]):
        inferred = atlas.cell_type_markers(species=species).query(f"rank <= {TRAINING_SET_SIZE}")
        lists.append(inferred[inferred["cell_type"].isin(with_profile)])
    if len(without := tree.names[~is_defined & ~has_profile]):
        curated = atlas.training_sets(species=species)
        curated["cell_type"] = curated["cell_type"].map(tree.find)
        lists.append(curated[curated["cell_type"].isin(without)])
    defining = pd.concat([each[["cell_type", "gene"]] for each in lists]).drop_duplicates()
    defining["gene_id"] = index.match(defining.pop("gene"), species).gene_ids
    in_species = replace(profiles, gene_ids=index.in_species(profiles.gene_ids, species))
    states = pd.concat(atlas.gene_sets(species=species, gene_set=it) for it in STATE_GENE_SETS)
    return KnownTypes(tree, in_species, defining, index.match(states["gene"], species).gene_ids)


def _with_marked_types(tree: Hierarchy, marked: pd.DataFrame) -> Hierarchy:
    """The tree, and the types that only a table of markers names."""
    added = []
    for name, rows in marked[marked["cell_type"].map(tree.find).isna()].groupby("cell_type"):
        parent = next(filter(None, map(tree.find, rows["parent"].dropna())), None)
        level = MAJOR if parent is None or tree.level(parent) == LINEAGE else SUBTYPE
        homes = [home for tissue in rows["tissue"] for home in tree.find_tissues(tissue)]
        tissues = ";".join(homes or [EVERY_SOLID_TISSUE, "blood"])
        added.append({"cell_type": name, "parent": parent, "level": level, "tissues": tissues})
    return Hierarchy(pd.concat([tree.table, pd.DataFrame(added)])) if added else tree
