"""A bulk table, read once by the client's reader and kept in the cache as plain numbers.

A column's total, its scale and a gene's repeats are known only at the end of a file, and the TFs
are scattered through it. So the rows go to disk as they are parsed, and come back in blocks.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from regatlas.errors import InputError
from regatlas.io import headings
from regatlas.io.file_names import is_parquet
from regatlas.io.files import readable
from regatlas.io.matrix_table import Piece, read_matrix
from regatlas.io.orientation import GeneFinder, Recognised
from regatlas.io.r_files import R_SUFFIXES, read_r_table
from regatlas.io.writing import whole_file
from regatlas.notes import progress
from regatlas.numeric.arrays import FloatArray, IntArray
from regatlas_builder.sources.cache import Cache, digest
from regatlas_builder.sources.fetching import LocalFile

# A wider table is stored to 7 significant digits, and a wider parquet file is read in slabs.
WIDE = 1000

# Some samples' names, and their values for all genes.
_Slab = tuple[list[str], Iterable[Piece]]


@dataclass
class StoredTable:
    """Genes × samples, as slabs of columns one after another, each in row order."""

    path: str
    dtype: str = "float64"
    widths: list[int] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    lowest: float = np.inf
    genes: list[str] = field(default_factory=list)
    annotations: dict[str, list[str]] = field(default_factory=dict)

    def rows(self, rows: IntArray) -> FloatArray:
        """Mapped anew each time, so that what was read does not add up in memory."""
        values = np.memmap(self.path, self.dtype, "r").view(np.ndarray)
        slabs = np.split(values, np.cumsum(self.widths[:-1], dtype=int) * len(self.genes))
        parts = [slab.reshape(len(self.genes), -1)[rows] for slab in slabs]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def stored_table(
    file: LocalFile,
    recognised: Recognised,
    cache: Cache,
    threads: int,
    check_samples: Callable[[list[str]], object] = lambda _: None,
) -> StoredTable:
    """A genes × samples table, either way round. ``check_samples`` sees its header early."""

    def slabs(scratch: Path) -> tuple[list[str], Iterable[_Slab]]:
        every_sample, slabs = _slabs(file.path, recognised, scratch, threads)
        check_samples(every_sample)
        return every_sample, slabs

    return _stored(file, digest(file.sha256), slabs, cache)


def stored_frame(
    file: LocalFile, settings: object, read: Callable[[], pd.DataFrame], cache: Cache
) -> StoredTable:
    """The genes × samples that ``read`` makes of a file, which depend on these ``settings``."""
    return _stored(file, digest(file.sha256, settings), lambda _: _in_memory(read()), cache)


def _stored(
    file: LocalFile,
    key: str,
    read: Callable[[Path], tuple[list[str], Iterable[_Slab]]],
    cache: Cache,
) -> StoredTable:
    path = cache.section("tables") / f"{key}.values"
    about = path.with_suffix(".json")
    if about.is_file() and path.is_file():
        table = StoredTable(**json.loads(about.read_bytes()) | {"path": str(path)})
        size = len(table.genes) * len(table.samples) * np.dtype(table.dtype).itemsize
        if path.stat().st_size == size:
            return table
    table = StoredTable(str(path))
    with whole_file(path) as partial, partial.open("wb") as values:
        every_sample, slabs = read(path.parent)
        table.dtype = "float32" if len(every_sample) > WIDE else "float64"
        for samples, pieces in slabs:
            _append(table, samples, pieces, values, file.path.name)
    with whole_file(about) as partial:
        partial.write_text(json.dumps(asdict(table)))
    return table


def _append(
    table: StoredTable, samples: list[str], pieces: Iterable[Piece], file: IO[bytes], name: str
) -> None:
    genes, annotations, totals = [], [], np.zeros(len(samples))
    for piece in progress(pieces, f"Reading {name}"):
        totals += piece.values.sum(axis=0)
        if not np.isfinite(totals).all():
            row, column = np.argwhere(~np.isfinite(piece.values))[0]
            raise InputError(
                f"{name} has a missing or infinite value for {piece.names[row]} in sample "
                f"{samples[column]}. Fill it in, or remove the gene or the sample."
            )
        table.lowest = float(piece.values.min(initial=table.lowest))
        file.write(np.ascontiguousarray(piece.values, table.dtype).data)
        genes += piece.names
        annotations.append(piece.annotations)
    described = pd.concat(annotations)
    table.genes = genes
    table.annotations = described.loc[:, ~described.columns.duplicated()].to_dict("list")
    table.widths.append(len(samples))
    table.samples += samples
    table.totals += totals.tolist()


def _slabs(
    path: Path, recognised: Recognised, scratch: Path, threads: int
) -> tuple[list[str], Iterable[_Slab]]:
    if path.suffix.lower() in R_SUFFIXES:
        return _in_memory(genes_in_rows(read_r_table(path), path, recognised))
    if is_parquet(path):
        names, samples = _parquet_columns(path)
        if len(samples) > WIDE and recognised(samples).mean() < 0.1:
            return samples, _parquet_slabs(path, names, samples, recognised, scratch)
    table = read_matrix(path, GeneFinder(recognised))
    if table.genes_in_rows:
        return table.columns, [(table.columns, table.pieces(threads))]
    parts = (pd.DataFrame(it.values, it.names, table.columns) for it in table.pieces(threads))
    return _in_memory(pd.concat(parts).T)


def genes_in_rows(frame: pd.DataFrame, path: Path, recognised: Recognised) -> pd.DataFrame:
    """A table of R's, which must be all numbers, turned if its genes are its columns."""
    if text := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiu"]:
        raise InputError(
            f"The column {text[0]} of {path.name} is not numbers. Make the genes row names."
        )
    by_column = recognised(frame.columns).mean() > recognised(frame.index).mean()
    return frame.T if by_column else frame


def _in_memory(frame: pd.DataFrame) -> tuple[list[str], Iterable[_Slab]]:
    piece = Piece(list(frame.index), frame[[]], frame.to_numpy(float, na_value=np.nan))
    return list(frame.columns), [(list(frame.columns), [piece])]


def _parquet_columns(path: Path) -> tuple[list[str], list[str]]:
    """The columns that may describe a row, and the others."""
    from pyarrow import parquet, types

    with readable(path):
        schema = parquet.read_schema(path)
    describing = {
        column.name
        for column in schema
        if not (types.is_floating(column.type) or types.is_integer(column.type))
        or headings.GENE_ANNOTATION.fullmatch(column.name)
        or column.name.startswith("__index_level_")
    }
    names = schema.names
    return [it for it in names if it in describing], [it for it in names if it not in describing]


def _parquet_slabs(
    path: Path, names: list[str], samples: list[str], recognised: Recognised, scratch: Path
) -> Iterator[_Slab]:
    """GTEx's file is one row group, which would be loaded whole: the reader gets narrow copies."""
    from pyarrow import parquet

    with readable(path):
        file = parquet.ParquetFile(path)
    with file, tempfile.TemporaryDirectory(dir=scratch) as folder:
        for start in range(0, len(samples), WIDE):
            with readable(path):
                columns = file.read(names + samples[start : start + WIDE])
            narrow = Path(folder, path.name)
            parquet.write_table(columns, narrow, compression="none", use_dictionary=False)
            del columns
            table = read_matrix(narrow, GeneFinder(recognised))
            yield table.columns, table.pieces()
