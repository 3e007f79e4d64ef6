"""The layouts in which mean expression is published, each read as genes × profiles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from regatlas.arguments import check_choice
from regatlas.errors import InputError, examples
from regatlas.genes import GeneIndex
from regatlas.io.cells import read
from regatlas.io.r_files import R_SUFFIXES, read_r_table
from regatlas.io.tables import read_table, to_numbers
from regatlas.matrix.interpreting import interpret
from regatlas.notes import note
from regatlas.stats.labels import group_means
from regatlas_builder.recipe import LongForm
from regatlas_builder.sources.bulk import BulkTable, bulk_table
from regatlas_builder.sources.fetching import Fetcher, LocalFile
from regatlas_builder.sources.gene_lists import require_columns
from regatlas_builder.sources.stored_table import genes_in_rows, stored_frame, stored_table

MIN_CELLS = 10  # The mean of fewer cells misses most of the genes that their type expresses.
_LAYOUT = {"table", "long", "label", "scale", "log_base", "species"}


def tables_of(name: str, fetch: Fetcher, index: GeneIndex, threads: int) -> Iterator[BulkTable]:
    """Each file of a source of profiles, with its genes and scale recognised."""
    source, files = fetch.recipe.sources[name], fetch(name)
    row_names = next((file for file in files if file.entry.row_names), None)
    for file in files:
        if file is row_names:
            continue
        if source.label:
            reader = partial(_means_of_cells, file, source.label)
        elif source.long:
            reader = partial(_from_long_form, file.path, source.table, source.long)
        elif row_names:
            reader = partial(_with_row_names, file.path, row_names.path)
        elif source.table:
            reader = partial(_from_workspace, file.path, source.table, index)
        else:
            stored = stored_table(file, index.recognised, fetch.cache, threads)
            yield bulk_table(file, stored, index)
            continue
        layout = [each.model_dump(include=_LAYOUT) for each in (source, file.entry)]
        stored = stored_frame(file, [layout, row_names and row_names.sha256], reader, fetch.cache)
        if source.label:  # The stated scale was the cells'.
            file = file._replace(scale="linear")
        yield bulk_table(file, stored, index)


def _from_workspace(path: Path, name: str, index: GeneIndex) -> pd.DataFrame:
    return genes_in_rows(read_r_table(path, name), path, index.recognised)


def _from_long_form(path: Path, name: str | None, columns: LongForm) -> pd.DataFrame:
    """A gene that has no row for some profile is not expressed in it."""
    rows = read_r_table(path, name) if path.suffix.lower() in R_SUFFIXES else read_table(path)
    require_columns(rows, (columns.gene, columns.profile, columns.value), path)
    values = rows[columns.value]
    values = values if values.dtype.kind in "fiu" else to_numbers(rows, columns.value)
    pairs = pd.MultiIndex.from_frame(rows[[columns.gene, columns.profile]].astype(str))
    if pairs.has_duplicates:
        gene, profile = pairs[pairs.duplicated()][0]
        raise InputError(
            f"{path.name} has several rows for {gene} in {profile}. Keep one, or name columns "
            "that tell them apart, such as that of the gene ids."
        )
    return pd.Series(np.asarray(values, float), pairs).unstack(fill_value=0.0)


def _with_row_names(path: Path, names_path: Path) -> pd.DataFrame:
    table, genes = read_table(path), read_table(names_path, header=False)[0]
    if len(genes) != len(table):
        raise InputError(
            f"{names_path.name} names {len(genes):,} genes, but {path.name} has {len(table):,} "
            "rows. List one gene for each row, with no heading."
        )
    return pd.DataFrame({name: to_numbers(table, name) for name in table}, list(genes))


def _means_of_cells(file: LocalFile, label: str) -> pd.DataFrame:
    """Linear means by label. A file whose every cell has its own label holds means already."""
    cells = read(file.path)
    annotations = cells.obs
    if label not in annotations and file.path.suffix.lower() == ".loom":
        annotations = _with_naming_attribute(annotations, file.path)
    check_choice(f"annotation of {file.path.name} named", label, list(annotations))
    labels = annotations[label].astype("string").str.strip().replace("", pd.NA)
    codes, names = pd.factorize(labels, sort=True)
    are_means = len(names) == len(labels)
    expression = interpret(cells, scale=file.scale, species=file.species, quiet=are_means)
    if file.log_base and expression.scale.kind == "log":
        expression = replace(expression, scale=replace(expression.scale, base=file.log_base))
    labelled = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[labelled], minlength=len(names))
    kept = (sizes >= MIN_CELLS) | are_means
    if not kept.any():
        raise InputError(
            f"No {label} of {file.path.name} has {MIN_CELLS} cells. Name the annotation that "
            "holds the cell types."
        )
    if not kept.all():
        note(f"Left out for having under {MIN_CELLS} cells: {examples(names[~kept])}.")
    means = (group_means(codes[labelled])[kept] @ expression.linear()[labelled]).toarray()
    first = expression.genes.is_first
    return pd.DataFrame(means.T[first], expression.genes.symbols[first], list(names[kept]))


def _with_naming_attribute(annotations: pd.DataFrame, loom: Path) -> pd.DataFrame:
    """The reader takes one of a loom file's attributes for the names of its cells."""
    with h5py.File(loom) as file:
        attributes = [name for name, item in file["col_attrs"].items() if item.ndim == 1]
    return annotations.assign(
        **{it: annotations.index for it in attributes if it not in annotations}
    )
