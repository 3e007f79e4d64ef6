"""Which tissue of the atlas fits a data set."""

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.activity.methods.scores import spread
from regatlas.activity.scoring.alignment import align
from regatlas.arguments.documentation import documented
from regatlas.atlas import Atlas, open_atlas
from regatlas.atlas.opening import Database
from regatlas.atlas.tissue_names import stand_in
from regatlas.cell_types.known_types import known_types
from regatlas.cell_types.methods.tissue_fit import tissue_fits
from regatlas.cell_types.type_profiles import type_profiles_for
from regatlas.errors import InputError
from regatlas.genes import Species
from regatlas.matrix import Expression, interpret
from regatlas.matrix.drawn_cells import draw
from regatlas.matrix.methods.sampling import draw_cells
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note
from regatlas.numeric.arrays import IntArray
from regatlas.results.cell_labels import few_levels, labels
from regatlas.results.cell_types import SUGGEST_TISSUE
from regatlas.results.quality import kept_cells
from regatlas.stats.labels import crossed, group_means

LEAST_FIT = 0.55
_CELLS = 2000  # Enough for a type that is one cell in two hundred.
_FEWEST_CELLS = 5  # Fewer cells of one likeness may be doublets.
_MIN_COVERAGE, _FEWEST_TFS = 5, 3


@documented('ra.suggest_tissue(cells, "cell_type")')
def suggest_tissue(
    cells: AnnData,
    by: str | None = None,
    *,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    collection: str | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """The atlas's tissues, best first, for all the cells or for each level of ``by``.

    The cells' types are named as in ``ra.annotate``. ``fit`` is 1 if all are the tissue's own, 0.5
    if they live in any tissue, and lower if some belong elsewhere. Tissues that fit alike are
    ordered by the activity of their ``tfs``. The best is ``suggested`` if its fit is 0.55 or more.
    With an atlas that has no profiles, ``fit`` is the mean percentile of the TFs' activities.

    Parameters
    ----------
    by
        An ``obs`` column of cell types or clusters, each of which gets its own suggestion.
    """
    atlas = open_atlas(db, collection=collection)
    expression = interpret(cells, layer=layer, scale=scale, species=species, db=atlas)
    groups = pd.Series("all", cells.obs_names, "category") if by is None else labels(cells, by)
    codes = few_levels(groups, "Give a column of cell types or clusters.").cat.codes.to_numpy()
    rows = np.flatnonzero((codes >= 0) & kept_cells(cells))
    if not len(rows):
        raise InputError(f"No cell has a label in {by!r}.")
    rows = rows[draw_cells(codes[rows], _CELLS, np.random.default_rng(0))]
    drawn, codes = draw(expression, rows, threads), codes[rows]

    table = _activities(drawn, codes, atlas)
    by_types = _fits_of_types(drawn, codes, atlas, table["tissue"].unique().tolist())
    if by_types is None:
        table["fit"] = table["activity"]
    else:
        table = table.join(by_types.round(3), on=["group", "tissue"])
    table = table.sort_values(["group", "fit", "activity"], ascending=[True, False, False])
    table = table[["group", "tissue", "fit", "tfs"]].reset_index(drop=True)
    table["group"] = groups.cat.categories[table["group"].to_numpy(int)]
    table["suggested"] = ~table["group"].duplicated() & (table["fit"] >= LEAST_FIT)
    best = table.loc[table["suggested"], "tissue"].unique()
    note(
        f"Best fit: {', '.join(best)}."
        if len(best)
        else "No tissue of the atlas fits. Try each cell type with --by, or use the tissue 'all'."
    )
    SUGGEST_TISSUE.write(cells, atlas.identity | {"by": by}, {"table": table})
    return table


def _activities(cells: Expression, groups: IntArray, atlas: Atlas) -> pd.DataFrame:
    """For each group and tissue, the mean percentile of the tissue's TFs among all regulons."""
    genes = cells.genes
    every = align(atlas.network("all"), genes, genes.is_first, atlas.gene_index, _MIN_COVERAGE)
    profiles = (group_means(crossed(groups)) @ cells.log()).toarray()[:, every.universe]
    # Within one profile, activity rises with the covariance of profile and weights over |w|.
    slopes = every.weights @ (profiles.T - profiles.mean(axis=1)) / spread(every.weights)[:, None]
    ranks = pd.DataFrame(slopes, every.tfs, np.unique(groups)).rank()
    percentiles, rows = (ranks - 0.5) / len(ranks), []
    for tissue in atlas.tissues()["tissue"]:
        own = percentiles[every.tfs.isin(atlas.network(tissue).sources)]
        if len(own) >= _FEWEST_TFS:
            rows += [(group, tissue, mean, len(own)) for group, mean in own.mean().items()]
    return pd.DataFrame(rows, columns=["group", "tissue", "activity", "tfs"])


def _fits_of_types(
    cells: Expression, groups: IntArray, atlas: Atlas, tissues: list[str]
) -> pd.Series | None:
    """By group and tissue. None if the atlas's cell types say nothing of these genes or tissues."""
    tree = atlas.hierarchy
    known_as = [stand_in(tissue) for tissue in tissues]
    profiles = type_profiles_for(cells.genes, known_types(atlas, cells.genes.species))
    if profiles is None or set(known_as).isdisjoint(tree.every_tissue):
        return None
    # One cell is too sparse to be named, but its best match pools it with its like.
    rows = np.arange(len(groups))
    scores = profiles.scores(cells.linear_matrix.dense(rows, profiles.columns))
    likest = scores.idxmax(axis=1).map(lambda name: tree.major(name) or name)
    pools = crossed(groups, pd.factorize(likest)[0])
    linear = cells.linear_matrix.moments(pools, 0.0)
    sizes = linear.size[:, 0]
    evidence = profiles.evidence(linear.mean, sizes)
    group_of_pool, fits = pd.Series(groups).groupby(pools).first().to_numpy(), {}
    for group, size in pd.Series(groups).value_counts().items():
        counted = (group_of_pool == group) & (sizes >= min(_FEWEST_CELLS, size / 2))
        fits[group] = tissue_fits(evidence, sizes * counted, known_as).set_axis(tissues)
    return pd.concat(fits).rename("fit")
