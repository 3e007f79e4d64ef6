"""A table about the cells or their samples, joined to them by name."""

from pathlib import Path

import pandas as pd

from regatlas.errors import InputError, examples
from regatlas.io import headings
from regatlas.io.annotations import storable_annotations, storable_headings, typed
from regatlas.io.file_names import accession, is_parquet
from regatlas.io.files import FilePath, readable
from regatlas.io.orientation import is_numbering
from regatlas.io.r_files import R_SUFFIXES, read_r_table
from regatlas.io.tables import read_table
from regatlas.notes import note

SAMPLE = "sample"


def join_metadata(obs: pd.DataFrame, metadata: pd.DataFrame | FilePath) -> pd.DataFrame:
    """``obs`` with the table's columns, which replace those of the same name.

    The cell names are in whichever column (or index) matches most cells. A table that names no
    cell may name the samples. Cells that the table lacks get missing values.
    """
    table, source, is_text = _load(metadata)
    keys = dict(table.items()) if is_text else {None: table.index, **dict(table.items())}
    names = {key: pd.Index(column).astype(str) for key, column in keys.items()}
    cells = obs.index.astype(str)
    key, listed = _naming_column(names, cells, source)
    if not listed.isin(cells).any() and SAMPLE in obs:
        samples = pd.Index(obs[SAMPLE]).astype(str)
        key, listed = _naming_column(names, samples.unique(), source)
        if listed[listed != ""].is_unique:
            cells = samples
        else:  # A row for each cell, whose name has its sample's in front when barcodes recur.
            joined = {other: listed + "_" + column for other, column in names.items()}
            key, listed = _naming_column(joined, cells, source)
    else:
        _check_unique(cells, "the data")
    is_found = cells.isin(listed)
    if not is_found.any():
        likeliest = max(names, key=lambda key: (key is not None, names[key].nunique()))
        of = f", of the samples {examples(obs[SAMPLE].unique())}" if SAMPLE in obs else ""
        raise InputError(
            f"No cell is named in {source}. The cells are {examples(obs.index)}{of}; the "
            f"table has {examples(names[likeliest])}. One of its columns must hold the same names."
        )
    table, listed = table[listed != ""], listed[listed != ""]
    _check_numbering(cells, listed, key, source)
    _check_unique(listed, source)
    table = table.drop(columns=[] if key is None else [key])
    table = storable_headings(typed(table) if is_text else table).set_axis(listed)
    if not is_found.all():
        table = table.apply(_allowing_missing)

    said = [f"Metadata: {is_found.sum():,} of {len(cells):,} cells are in {source}"]
    if not is_found.all():
        said.append(f"{(~is_found).sum():,} are not ({examples(cells[~is_found].unique(), 3)})")
    if unmatched := (~listed.isin(cells)).sum():
        said.append(f"{unmatched:,} of its rows match no cell")
    if replaced := [column for column in table if column in obs]:
        said.append(f"it replaces {examples(replaced)}")
    note("; ".join(said) + ".")
    return obs.assign(**{name: column.reindex(cells).array for name, column in table.items()})


def _load(metadata: pd.DataFrame | FilePath) -> tuple[pd.DataFrame, str, bool]:
    """The table, what to call it, and whether its columns are still all text."""
    if isinstance(metadata, pd.DataFrame):
        return metadata, "the metadata", False
    with readable(Path(metadata)) as path:
        if path.suffix.lower() in R_SUFFIXES:
            return storable_annotations(read_r_table(path)), path.name, False
        if is_parquet(path):
            return storable_annotations(pd.read_parquet(path)), path.name, False
        return read_table(path), path.name, True


def _naming_column(
    columns: dict[str | None, pd.Index], wanted: pd.Index, source: str
) -> tuple[str | None, pd.Index]:
    """The column that has most of the wanted names, and its names as those are spelled."""
    found = {key: int(wanted.isin(names).sum()) for key, names in columns.items()}
    if (most := max(found.values())) < len(wanted):
        columns = {key: _respelled(columns[key], wanted) for key in found if found[key] == most}
        found = {key: int(wanted.isin(names).sum()) for key, names in columns.items()}
    rank = {
        key: (n, bool(headings.CELL.fullmatch(str(key))), key is not None)
        for key, n in found.items()
    }
    key = max(rank, key=rank.__getitem__)
    rivals = [other for other in rank if rank[other] == rank[key] and columns[other].is_unique]
    if found[key] and key in rivals and any(not columns[k].equals(columns[key]) for k in rivals):
        raise InputError(
            f"The columns {examples(rivals)} of {source} could each hold the cell names. "
            "Name the right one 'cell'."
        )
    return key, columns[key]


def _respelled(names: pd.Index, wanted: pd.Index) -> pd.Index:
    """Names that differ from a wanted one only as R rewrites them become that name.

    R makes ``AAAC.1`` of ``AAAC-1`` and ``X10a`` of ``10a``. GEO's accession stands for its sample.
    """
    if 2 * names.nunique() < len(names):  # Labels, and no names.
        return names
    for plain in (_as_r_writes, _accessions):
        keys, wanted_keys = plain(names), plain(wanted)
        if wanted_keys.is_unique and keys[keys != ""].is_unique:
            position = wanted_keys.get_indexer(keys)
            if (position >= 0).sum() > names.isin(wanted).sum():
                return names.where(position < 0, wanted[position])
    return names


def _as_r_writes(names: pd.Index) -> pd.Index:
    dotted = names.str.normalize("NFC").str.replace(r"\W", ".", regex=True)
    return dotted.str.replace(r"^X(?=[\d_.])", "", regex=True)


def _accessions(names: pd.Index) -> pd.Index:
    return pd.Index([accession(name) or name for name in names], dtype=object)


def _check_unique(names: pd.Index, place: str) -> None:
    if names.has_duplicates:
        raise InputError(
            f"Metadata is joined by name, but {place} names some cells more than once "
            f"({examples(names[names.duplicated()].unique())}). Make the names unique."
        )


def _check_numbering(cells: pd.Index, listed: pd.Index, key: str | None, source: str) -> None:
    """R numbers rows from 1 and Python from 0, and either may renumber the rows of a subset."""
    if not (is_numbering(cells) and cells.str.isdigit().all() and listed.str.isdigit().all()):
        return
    ours, theirs = set(map(int, cells)), set(map(int, listed))
    is_shifted = any(theirs == {number + step for number in ours} for step in (-1, 1))
    is_named = bool(headings.CELL.fullmatch(str(key)))
    is_subset = 0 in theirs and (ours <= theirs or theirs <= ours)
    if is_shifted or not (ours == theirs or is_named or is_subset):
        raise InputError(
            f"The cells are numbered {min(ours)} to {max(ours)}, but {source} has the row numbers "
            f"{min(theirs)} to {max(theirs)}. R counts rows from 1 and Python from 0, so "
            "labels could land on the wrong cells. Give the table a column 'cell' with the cells' "
            "own names."
        )


def _allowing_missing(column: pd.Series) -> pd.Series:
    """So that cluster 1 does not become 1.0, and h5ad can store the gaps."""
    if column.dtype.kind in "iub":
        return column.convert_dtypes()
    return column.astype("category") if column.dtype.kind == "O" else column
