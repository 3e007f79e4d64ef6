"""The files of cells in a folder: a pipeline's output, or several samples as GEO gives them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import h5py

from regatlas.errors import InputError, examples
from regatlas.io import file_names
from regatlas.io.context import ReadContext
from regatlas.io.file_names import sample_name, suffix
from regatlas.io.files import DamagedFileError, readable
from regatlas.io.formats import ARCHIVE_SUFFIXES, HDF5_SUFFIXES, file_format, is_zarr
from regatlas.io.headings import CELL_ANNOTATION
from regatlas.io.numbers import is_number
from regatlas.io.r_files import R_SUFFIXES
from regatlas.io.tables import open_table
from regatlas.io.triplets import is_matrix, lists_beside, matrix_file

MAX_DEPTH = 6  # Cell Ranger's deepest is run/outs/per_sample_outs/sample/count/matrix/.
_TABLE_SUFFIXES = (*file_names.TEXT_SUFFIXES, ".gct", ".xlsx", ".parquet")
# Of a folder's files, only those of the first kind that it has are its data, and GEO's samples.
_PIPELINE_MATRIX, _SAVED_OBJECT, _TABLE_OR_ARCHIVE = range(3)


def sample_files(folder: Path, context: ReadContext) -> dict[str, Path]:
    """The file to read for each sample, by the sample's name."""
    kinds = dict(_walk(folder, MAX_DEPTH))
    found = _possible_files(folder, kinds)
    wanted = [
        file.relative_to(folder)
        for file in found
        if len(found) == 1 or _may_hold_genes(file, context)
    ]
    if not wanted:
        raise InputError(
            f"{folder.name or folder} holds no file of cells (it has "
            f"{examples(sorted(file.name for file in folder.iterdir())) or 'nothing'}). Name the "
            "folder of a pipeline's matrices, or a file."
        )
    versions: dict[str, list[Path]] = {}
    for file in wanted:
        versions.setdefault(sample_name(file), []).append(file)
    if len(versions) > 1 and "" in versions and all(map(file_names.is_raw, versions[""])):
        del versions[""]  # All barcodes of a pool, beside the cells of each of its samples.
    chosen = {name: _best(files, folder) for name, files in versions.items()}
    notable = [file for file, kind in kinds.items() if kind != _TABLE_OR_ARCHIVE or file in found]
    unread = {file.relative_to(folder) for file in notable}.difference(chosen.values())
    if unread:
        context.assumed.append(f"not read: {examples(sorted(map(Path.as_posix, unread)), 8)}")
    if len(chosen) == 1:
        context.assumed.append(f"its cells are in {next(iter(chosen.values())).as_posix()}")
    return {name: folder / file for name, file in chosen.items()}


def files_of(path: Path) -> list[Path]:
    """Every file, or zarr store, that may be read as a part of this input."""
    if path.is_dir() and not is_zarr(path):
        files = _possible_files(path, dict(_walk(path, MAX_DEPTH)))
    else:
        files = [path, matrix_file(path) or path]
    return [*files, *_lists_of(files)]


def _lists_of(files: Iterable[Path]) -> set[Path]:
    return {each for file in files if is_matrix(file) for each in lists_beside(file).values()}


def _possible_files(folder: Path, kinds: dict[Path, int]) -> list[Path]:
    first, lists = min(kinds.values(), default=0), _lists_of(kinds)
    in_geo = {file: file_names.accession(str(file.relative_to(folder))) for file in kinds}
    covered = {None, *(in_geo[file] for file, kind in kinds.items() if kind == first)}
    return [
        file
        for file, kind in kinds.items()
        if file not in lists and (kind == first or in_geo[file] not in covered)
    ]


def _walk(folder: Path, depth: int) -> Iterator[tuple[Path, int]]:
    entries = [
        path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "__", "~$"))
    ]
    kinds = {path: kind for path in entries if (kind := _kind(path)) is not None}
    yield from kinds.items()
    # Below a pipeline's own matrix of cells lie only copies and analyses of it.
    own = (Path(path.name) for path, kind in kinds.items() if kind == _PIPELINE_MATRIX)
    if depth and all(sample_name(name) or file_names.is_raw(name) for name in own):
        for path in entries:
            if path.is_dir() and path not in kinds and not (path / ".regatlas-run.json").exists():
                yield from _walk(path, depth - 1)


def _kind(path: Path) -> int | None:
    if path.is_dir():
        return _SAVED_OBJECT if is_zarr(path) else None
    if path.suffix.lower() in (".h5", ".hdf5"):  # Also what pipelines keep their analyses in.
        with readable(path), h5py.File(path) as file:
            if any(isinstance(item, h5py.Group) and "barcodes" in item for item in file.values()):
                return _PIPELINE_MATRIX
            return _SAVED_OBJECT if "obs" in file else None
    if is_matrix(path) or suffix(path) == ".h5":
        return _PIPELINE_MATRIX
    if suffix(path) in (*HDF5_SUFFIXES, *R_SUFFIXES):
        return _SAVED_OBJECT
    return _TABLE_OR_ARCHIVE if suffix(path) in (*_TABLE_SUFFIXES, *ARCHIVE_SUFFIXES) else None


def _may_hold_genes(path: Path, context: ReadContext) -> bool:
    """False for a table that lacks gene names or numbers: metadata, a list of genes, a README."""
    if file_format(path) != "table":
        return True
    try:
        table = open_table(path)
    except DamagedFileError:
        raise
    except InputError:
        return False
    rows = [fields for _, fields in table.head]
    header = [name for name in table.header if not CELL_ANNOTATION.fullmatch(name)]
    first_columns = ([row[i] for row in rows if len(row) > i] for i in range(2))
    return any(is_number(field) for row in rows for field in row[1:]) and any(
        context.finder.axis(names, header, rows_heading="gene") for names in first_columns
    )


def _best(files: list[Path], folder: Path) -> Path:
    least = min(map(file_names.drawbacks, files))
    best = [file for file in files if file_names.drawbacks(file) == least]
    # A file beside its own compressed copy is one matrix.
    if len({(file.parent, *file_names.words(file), suffix(file)) for file in best}) > 1:
        names = examples(file.as_posix() for file in best)
        raise InputError(
            f"{folder.name or folder} holds several matrices of one sample ({names}). Name one."
        )
    return best[0]
