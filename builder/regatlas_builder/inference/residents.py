"""The TFs that the atlas's cell types bring to the tissues that they live in."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from regatlas.arguments import check_choice
from regatlas.atlas.hierarchy import Hierarchy
from regatlas.atlas.tissue_names import usual_name
from regatlas.genes import Species
from regatlas_builder.contents import Contents
from regatlas_schema import cell_types as stored

# A type of two tissues, such as the melanocyte, is particular to the one that most of its profiles
# come from. A type of more tissues is particular to none.
MOST_HOMES = 2


def tfs_of_cell_types(
    contents: Contents, residents: Mapping[str, list[str]], species: Species
) -> pd.DataFrame:
    """A row for each ``tf`` of each ``cell_type`` of each ``tissue``.

    It has the TF's ``rank`` and ``specificity`` in the type, and whether the type ``is_shared``
    with other tissues, and not particular to this one.
    """
    if not contents.count(stored.tfs):
        return pd.DataFrame()
    tfs = contents.rows(stored.tfs).to_pandas()
    tfs["tf"] = contents.gene_index.in_species(tfs.pop("gene_id").to_numpy(), species)
    profiles = contents.rows(stored.profiles).select(["cell_type", "tissue"]).to_pandas()
    origins = profiles.groupby("cell_type")["tissue"].value_counts(normalize=True)
    homes = _homes(Hierarchy(contents.rows(stored.hierarchy).to_pandas()), residents)
    from_here = origins.reindex(pd.MultiIndex.from_frame(homes[["cell_type", "tissue"]]))
    is_from_here, n_homes = from_here.to_numpy() >= 0.5, homes.pop("homes")
    homes["is_shared"] = (n_homes > MOST_HOMES) | ((n_homes > 1) & ~is_from_here)
    return homes.merge(tfs, on="cell_type")


def _homes(tree: Hierarchy, residents: Mapping[str, list[str]]) -> pd.DataFrame:
    """A type lives where the hierarchy says, but a resident and its subtypes only where claimed.

    So the lung does not take in the TFs of all macrophages through its alveolar ones.
    """
    claims = defaultdict(set)
    for tissue, types in residents.items():
        for cell_type in types:
            check_choice("cell type", cell_type, tree.names)
            claims[cell_type].add(usual_name(tissue))
    rows = []
    for cell_type in tree.names:
        found_in = set(tree.tissues(cell_type))
        claimants = {tissue for each in tree.ancestry(cell_type) for tissue in claims[each]}
        if tree.is_widespread(cell_type):
            homes = claimants
        else:
            homes = found_in & claimants if claimants else found_in
        n_homes = 1 if claimants else len(homes)
        rows += [(tissue, cell_type, n_homes) for tissue in sorted(homes)]
    return pd.DataFrame(rows, columns=["tissue", "cell_type", "homes"])
