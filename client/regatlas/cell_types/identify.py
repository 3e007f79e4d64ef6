"""Names groups of cells from their sums, and changes nothing."""

from dataclasses import asdict
from functools import partial

import pandas as pd

from regatlas.atlas import Atlas
from regatlas.cell_types.by_markers import by_atlas_markers, by_own_markers
from regatlas.cell_types.by_profiles import by_profiles
from regatlas.cell_types.known_types import known_types
from regatlas.cell_types.methods.cluster_means import ClusterMeans
from regatlas.cell_types.tissues import home_tissues
from regatlas.cell_types.type_profiles import type_profiles_for
from regatlas.matrix.filtered import FilteredMatrix
from regatlas.numeric.arrays import IntArray
from regatlas.signature_genes.gene_lists import Markers

MARKERS_SHOWN = 8


def identify(
    data: FilteredMatrix,
    codes: IntArray,
    atlas: Atlas,
    tissue: str | None = None,
    markers: Markers | None = None,
) -> pd.DataFrame:
    """A row for each group, as ``ra.annotate`` gives, and whether the groups ``are_mixtures``.

    ``codes`` number the kept cells' groups. The atlas's names are remembered, as a run asks twice.
    """
    name = partial(_identify, data, codes, atlas, tissue, markers)
    if markers is not None:
        return name()
    question = "names", atlas, tissue, data.columns.tobytes()
    return data.expression.log_values.remembered(data.whole_codes(codes), question, name).copy()


def _identify(
    data: FilteredMatrix, codes: IntArray, atlas: Atlas, tissue: str | None, markers: Markers | None
) -> pd.DataFrame:
    genes, base = data.expression.genes, data.expression.scale.base
    linear = data.expression.linear_matrix.moments(data.whole_codes(codes), 0.0)
    means = ClusterMeans.of(linear, data.columns, data.moments(codes), base)
    if markers is not None:
        found = by_own_markers(data, means, markers)
    else:
        genes.require_supported_species()
        if profiles := type_profiles_for(genes, known_types(atlas, genes.species)):
            found = by_profiles(profiles, means, home_tissues(atlas, tissue, genes.species))
        else:
            found = by_atlas_markers(data, means, atlas, tissue)

    def shown(support: list[int]) -> str:
        return ", ".join(genes.symbols[support[:MARKERS_SHOWN]])

    rows = [
        asdict(name) | {"markers": shown(own), "runner_up_markers": shown(rivals)}
        for name, own, rivals in found
    ]
    return pd.DataFrame(rows).assign(n_cells=means.sizes, are_mixtures=means.are_like_random_groups)
