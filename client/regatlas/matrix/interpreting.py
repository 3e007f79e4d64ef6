"""Chooses the matrix to use, and recognises its scale and genes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from regatlas.arguments import check_choice
from regatlas.atlas import open_atlas
from regatlas.atlas.opening import Database
from regatlas.errors import InputError, examples, unknown
from regatlas.genes import GeneIndex, GeneMatch, Species
from regatlas.genes.features import Kinds, of_other_species, other_features
from regatlas.io.orientation import is_numbering
from regatlas.matrix.checks import CellError, checked
from regatlas.matrix.choosing import lacks_genes_of, stand_ins
from regatlas.matrix.corrected import CorrectedMatrix, OwnGenes, Renormalised, Unlogged
from regatlas.matrix.expression import Expression
from regatlas.matrix.layers import Layers, recorded_log_base, standing_in_for
from regatlas.matrix.matrices import Matrix, first_rows, in_memory
from regatlas.matrix.methods.blocks import joined, some_rows
from regatlas.matrix.methods.evidence import TELLING_SIZE
from regatlas.matrix.methods.scale import (
    Scale,
    ScaledValuesError,
    ScaleOption,
    UndecidedScaleError,
    base_of_logged_counts,
    recognise,
    unlogged_counts,
)
from regatlas.matrix.sharing import shared
from regatlas.notes import note_once, warn
from regatlas.results.cell_labels import check_cells

_ID_COLUMNS = ("gene_ids", "gene_id", "ensembl_id", "ensembl_ids", "ensembl", "Accession")
_ENTREZ_COLUMNS = ("Entrez_Gene_Id", "entrez", "entrez_id", "entrezgene", "ENTREZID")
_SYMBOL_COLUMNS = (
    "gene_symbols",
    "gene_symbol",
    "feature_name",
    "gene_name",
    "symbol",
    "Gene",
    "features",
    "_index",
)


def interpret(
    cells: Any,
    *,
    layer: str | None = None,
    scale: ScaleOption = "auto",
    species: Species | None = None,
    db: Database = None,
    quiet: bool = False,
) -> Expression:
    """Take an AnnData (or ``Layers``) for what it is, and say so in a note.

    Without ``layer``, that is ``.X`` or, if it is scaled or lacks genes, ``.raw`` or a layer.
    """
    check_choice("scale", scale, get_args(ScaleOption))
    atlas = open_atlas(db)
    choose = partial(_chosen, cells, layer, scale, species, atlas.gene_index)
    expression = shared(cells, (interpret, layer, scale, species, atlas.path), choose)
    if not quiet:
        note_once(expression.describe(), cells)
    return expression


def has_matrix(cells: Any) -> bool:
    return bool(_layers_of(cells).layers)


def _chosen(
    cells: Any, layer: str | None, scale: ScaleOption, species: Species | None, index: GeneIndex
) -> Expression:
    available = _layers_of(cells)
    if not available.layers:
        raise InputError("The data has no expression matrix.")
    if layer is not None and layer not in available.layers:
        raise unknown("layer", layer, available.layers)
    first, *others = [layer] if layer is not None else available.layers
    expression = _fuller(available, first, others, scale, species, index)
    try:
        return expression or _interpret(available, first, scale, species, index)
    except ScaledValuesError as scaled:
        return _instead_of_scaled(available, first, others, scaled, species, index)


def _layers_of(cells: Any) -> Layers:
    if given := cells if isinstance(cells, Layers) else standing_in_for(cells):
        return given
    check_cells(cells)
    available = Layers(cells.obs_names, log_base=recorded_log_base(cells.uns.get("log1p")))

    def offer(name: str, values: Callable[[], Any], var: Any) -> None:
        table = var if isinstance(var, pd.DataFrame) else var.to_memory()  # of a lazy AnnData
        available.layers[name] = (cache(lambda: _as_matrix(values())), table)

    # Reading a view's .X copies it, so ask only once, and only if it is needed.
    if cells.is_view or cells.X is not None:
        offer("X", lambda: cells.X, cells.var)
    if (raw := cells.raw) is not None:
        offer("raw", lambda: raw.X, raw.var)
    for name in cells.layers:
        if name is not None and name not in available.layers:
            offer(name, lambda name=name: cells.layers[name], cells.var)  # type: ignore[misc]
    return available


def _as_matrix(values: Any) -> Matrix:
    if values is None:
        raise InputError("The data has no .X. Name a layer with --layer (layer= in Python).")
    if sparse.issparse(values) or isinstance(values, np.ndarray | pd.DataFrame):
        return in_memory(values)
    from regatlas.matrix.stored import lazy_matrix

    return lazy_matrix(values)


def _fuller(
    available: Layers,
    first: str,
    others: list[str],
    option: ScaleOption,
    species: Species | None,
    index: GeneIndex,
) -> Expression | None:
    """Another matrix, if it has genes that the first has lost and is on any scale stated."""
    for name in stand_ins(others):
        try:
            if not lacks_genes_of(available, first, name):
                continue
            expression = _interpret(available, name, "auto", species, index)
        except InputError as refusal:
            warn(f"{name!r} has more genes than {first!r}, but cannot be used. {refusal}")
            continue
        if option == expression.scale.kind:
            expression = _interpret(available, name, option, species, index)
        elif option != "auto":
            continue
        return replace(expression, why_layer=f" (since {first} lacks many of its genes)")
    return None


def _instead_of_scaled(
    available: Layers,
    first: str,
    others: list[str],
    scaled: ScaledValuesError,
    species: Species | None,
    index: GeneIndex,
) -> Expression:
    for name in stand_ins(others):
        try:
            expression = _interpret(available, name, "auto", species, index)
        except InputError:
            continue
        return replace(expression, why_layer=f" (since {first} is scaled)")
    raise InputError(
        f"The matrix {first!r} looks scaled or centred ({scaled}), and no other matrix of counts "
        "or log values was found. Give the unscaled values, name their layer with --layer or, "
        "to use these all the same, "
        "--scale log (scale='log' in Python)."
    )


def _interpret(
    available: Layers, layer: str, option: ScaleOption, species: Species | None, index: GeneIndex
) -> Expression:
    opener, var = available.layers[layer]
    matrix = opener()
    if matrix.shape != (len(available.cells), len(var)):
        raise InputError(
            f"The matrix is {matrix.shape[0]:,} × {matrix.shape[1]:,}, but there are "
            f"{len(available.cells):,} cell names and {len(var):,} gene names. Export it again."
        )
    if 0 in matrix.shape:
        raise InputError(f"The data is empty: {matrix.shape[0]} cells × {matrix.shape[1]} genes.")
    if "_index" in var and is_numbering(var.index):  # SeuratDisk's .raw
        var = var.set_index("_index")
    kinds = other_features(var)
    rna = kinds == ""
    if not rna.any():
        raise InputError(f"The data has no RNA, only {_in_words(kinds, var.index)}.")
    genes = match_genes(var[rna], species, index)
    other_species = rna.copy()
    other_species[rna] = of_other_species(var[rna], genes)
    own, stored = rna & ~other_species, matrix
    if other_species.any():
        kinds[other_species] = "genes of the other species"
        genes = match_genes(var[own], genes.species, index)
    if not own.all():
        matrix = CorrectedMatrix(stored, OwnGenes(own, other_species), int(own.sum()))
    try:
        # scanpy's scale leaves each gene's spread in var.
        was_scaled = layer == "X" and "std" in var
        matrix, scale = _with_scale(matrix, stored, option, available.log_base, was_scaled)
    except CellError as error:
        raise error.named(available.cells, var.index[own]) from None
    left_out = (
        "" if own.all() else f"Left out, as not the cells' RNA: {_in_words(kinds, var.index)}."
    )
    return Expression(
        matrix, available.cells, var.index[own], genes, scale, layer, left_out=left_out
    )


def _with_scale(
    rna: Matrix, stored: Matrix, option: ScaleOption, log_base: float | None, was_scaled: bool
) -> tuple[Matrix, Scale]:
    """The scale of the cells' RNA, and its matrix, mended if it was not normalised by itself."""
    sample = _sample(rna)
    try:
        scale = recognise(sample, option, log_base, was_scaled)
    except UndecidedScaleError:  # Without the other features, the cells' totals may differ.
        if rna is stored or (restored := _renormalised(stored, None)) is None:
            raise
    else:
        if base := base_of_logged_counts(sample, scale):
            counts = CorrectedMatrix(rna, Unlogged(base))
            return counts, unlogged_counts(_sample(counts))
        is_normalised = scale.kind != "counts" and not scale.offset
        restored = _renormalised(stored, scale) if is_normalised and rna is not stored else None
        if restored is None:
            return rna, scale
    mended = CorrectedMatrix(rna, restored)
    return mended, recognise(_sample(mended), option, log_base)


def _in_words(kinds: Kinds, names: pd.Index) -> str:
    found = {kind: names[kinds == kind] for kind in pd.unique(kinds) if kind}
    return "; ".join(f"{kind} ({len(own):,}: {examples(own, 3)})" for kind, own in found.items())


def _renormalised(stored: Matrix, of_rna: Scale | None) -> Renormalised | None:
    """If the cells were brought to one total that counted the features now left out."""
    try:
        of_all = recognise(_sample(stored))
    except (InputError, CellError):
        return None
    if of_all.kind == "counts" or of_all.total is None:
        return None
    if of_rna is not None and (of_all.kind != of_rna.kind or of_all.total == of_rna.total):
        return None
    return Renormalised(of_all.total, of_all.base if of_all.kind == "log" else None)


def _sample(matrix: Matrix) -> sparse.csr_matrix:
    """A few cells from all over; where those are nearly all empty, the fullest of some blocks."""
    sample = joined(
        [checked(matrix.rows(*rows), rows[0], None)[0] for rows in matrix.sample_ranges()]
    )
    is_thin = np.median(np.diff(sample.starts)) < min(TELLING_SIZE, matrix.shape[1] / 10)
    if is_thin and sample.n_rows < matrix.shape[0]:
        parts = []
        for rows in first_rows(matrix.ranges(), n_ranges=8, n_rows=matrix.shape[0]):
            block = checked(matrix.rows(*rows), rows[0], None)[0]
            parts.append(some_rows(block, np.argsort(np.diff(block.starts))[-sample.n_rows :]))
        whole = joined(parts)
        sample = some_rows(whole, np.argsort(np.diff(whole.starts))[-sample.n_rows :])
    return sample.to_csr()


def match_genes(var: pd.DataFrame, species: Species | None, index: GeneIndex) -> GeneMatch:
    """By id where the data has both ids and symbols, since ids outlive symbols."""
    for column in var.columns.intersection(_ID_COLUMNS):
        if var[column].head(20).astype(str).str.startswith("ENS").any():
            return index.match(var.index, species, identifiers=var[column])
    for column in var.columns.intersection(_ENTREZ_COLUMNS):
        return index.match(var.index, species, identifiers=var[column])
    genes = index.match(var.index, species)
    if not genes.n_known and not genes.foreign:
        for column in var.columns.intersection(_SYMBOL_COLUMNS):
            return index.match(var[column], species)
    return genes
