"""Name each cluster's cell type and subtype."""

import numpy as np
import pandas as pd
from anndata import AnnData

from regatlas.arguments.documentation import documented
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.cell_types.identify import identify
from regatlas.cell_types.methods.naming import UNKNOWN
from regatlas.errors import InputError, examples
from regatlas.genes import Species
from regatlas.matrix.filtered import filtered
from regatlas.matrix.groups import groups_of
from regatlas.matrix.methods.scale import ScaleOption
from regatlas.notes import note, warn
from regatlas.results.cell_labels import has_marks, label_marks, where_written
from regatlas.results.cell_types import ANNOTATE
from regatlas.signature_genes.gene_lists import Markers

SUBTYPE = "subtype"
CLOSE_CALL = 0.9  # A runner-up with this share of the score is worth showing beside the name.


@documented('ra.annotate(cells, tissue="pancreas")')
def annotate(
    cells: AnnData,
    clusters: str | None = None,
    *,
    tissue: str | None = None,
    markers: Markers | None = None,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Give each cluster its major cell type and, where the evidence allows, a subtype.

    A name needs a like profile and the type's defining genes. So a type that the atlas lacks
    mostly gets its lineage's name, such as "Epithelial cells", or "unknown".

    Writes ``obs["cell_type"]``, and ``obs["subtype"]`` with each cell's narrowest name. Where such
    a column is the user's own, the result goes to ``regatlas_cell_type`` or ``regatlas_subtype``.

    Parameters
    ----------
    tissue
        Favour this tissue's types; none is excluded. By default the clusters suggest one.
    markers
        Name by these alone, in place of the atlas: a dict from type to genes, or a table with
        ``cell_type`` and ``gene``.

    Returns
    -------
    One row per cluster: ``cell_type``, ``n_cells``, the ``score`` (a correlation), the strongest
    supporting ``markers``, the ``runner_up`` with its score and markers, the ``subtype``, the
    ``confidence`` and ``subtype_confidence`` (high, medium, low or none), and the kinds of
    ``evidence``. Where no major type is named, the runner-up is the one that came nearest.
    ``mixed_with`` is a second type whose genes the cluster shows too, as doublets do.
    """
    data = filtered(cells, layer=layer, scale=scale, species=species, db=db, threads=threads)
    groups = groups_of(data, clusters)
    if not groups.names:
        raise InputError(f"No kept cell has a label in {groups.column!r}. Name another column.")
    atlas = open_atlas(db)
    table = identify(data, groups.codes, atlas, tissue, markers).assign(cluster=groups.names)
    if table["are_mixtures"].any():
        warn("The clusters differ no more than random groups of cells, so no name is sure.")
    table = table[ANNOTATE.columns("clusters")]

    # The clusters themselves are never replaced.
    column, subtype_column = (
        f"regatlas_{name}" if name == groups.column else name
        for name in (ANNOTATE.column_to_write(cells), _subtype_column(cells))
    )
    narrowest = table["subtype"].mask(table["subtype"] == "", table["cell_type"])
    for name, types in ((column, table["cell_type"]), (subtype_column, narrowest)):
        type_codes, names = pd.factorize(types.to_numpy(object))
        of_cells = np.append(type_codes, -1)[data.whole_codes(groups.codes)]
        cells.obs[name] = pd.Categorical.from_codes(of_cells, names)
    columns = {"clusters": groups.column, "column": column, "subtype_column": subtype_column}
    origin = {"atlas": atlas.identity} if markers is None else {"markers": "own"}
    tables = {"clusters": table, "subtype_marks": label_marks(cells, [subtype_column])}
    ANNOTATE.write(cells, {**columns, "tissue": tissue, **origin, **data.summary()}, tables)
    _report(table, column)
    return table


def _subtype_column(cells: AnnData) -> str:
    """``subtype``, unless the user has made or edited a column of that name."""
    earlier = ANNOTATE.find(cells)
    is_ours = SUBTYPE not in cells.obs or (
        earlier is not None
        and earlier.parameters.get("subtype_column") == SUBTYPE
        and has_marks(cells, [SUBTYPE], earlier["subtype_marks"])
    )
    return SUBTYPE if is_ours else f"regatlas_{SUBTYPE}"


def _report(table: pd.DataFrame, column: str) -> None:
    named = table[table["cell_type"] != UNKNOWN]
    note(f"Named {len(named):,} of {len(table):,} clusters{where_written('cell_type', column)}.")
    is_mixed = named["mixed_with"] != ""
    if len(mixed := named[is_mixed]):
        both = mixed["cell_type"] + " with " + mixed["mixed_with"]
        calls = "cluster " + mixed["cluster"].astype(str) + " (" + both + ")"
        warn(f"Possible doublets, with the genes of two types: {examples(calls, 10, width=200)}.")
    if len(unsure := named[(named["confidence"] == "low") & ~is_mixed]):
        is_close = unsure["runner_up_score"] >= CLOSE_CALL * unsure["score"]
        rivals = (", perhaps " + unsure["runner_up"]).where(is_close, "")
        calls = (
            "cluster " + unsure["cluster"].astype(str) + " (" + unsure["cell_type"] + rivals + ")"
        )
        warn(f"Unsure names, to be checked by their markers: {examples(calls, 10, width=200)}.")
    if len(table) == 1:
        warn("With no other cluster to compare with, the name is less sure.")
