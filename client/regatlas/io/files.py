"""What every reader shares: opening a file, and one error for a damaged one."""

import csv
import hashlib
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa

from regatlas.errors import InputError, RegatlasError
from regatlas.io.limits import IF_TOO_LARGE

FilePath = str | PathLike[str]

_CODECS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd", b"BZh": "bz2"}
_XZ = b"\xfd7z"
# h5py, zarr, anndata, scipy, openpyxl and rdata have no error class of their own for a bad file.
_DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    ValueError,
    BadZipFile,
    csv.Error,
    tarfile.TarError,
    lzma.LZMAError,
    zlib.error,
    pa.ArrowException,
)


class DamagedFileError(InputError):
    """A file is cut short, or breaks the rules of its own format."""


@contextmanager
def readable(path: FilePath) -> Iterator[Path]:
    """Turn the low-level errors of reading ``path`` into one ``InputError`` with the remedy."""
    path = Path(path).expanduser()
    try:
        if not path.exists():
            raise InputError(f"There is no file {path}. Check the name and the folder.")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path} is a pipe or a device. Save the data to a file first.")
        yield path
    except RegatlasError:
        raise
    except PermissionError as error:
        raise InputError(f"You have no permission to read {error.filename or path}.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Name a file in it.") from error
    except UnicodeDecodeError as error:
        raise not_text(path) from error
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory. {IF_TOO_LARGE}") from error
    except _DAMAGE as error:
        raise damaged(path, " ".join(str(error).split())[:200] or type(error).__name__) from error


def damaged(path: Path, cause: str) -> DamagedFileError:
    """The error for a file that breaks the rules of its own format."""
    return DamagedFileError(
        f"{path.name} is truncated or damaged ({cause}). Download, copy or export it again."
    )


def not_text(path: Path) -> InputError:
    """The error for bytes that are not text."""
    return InputError(
        f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. Save a table as 'CSV UTF-8' "
        "or .xlsx; unpack an archive."
    )


def open_bytes(path: Path) -> io.BufferedReader:
    """A stream of the file's bytes, decompressed. Browsers unpack files, so no name is trusted."""
    with path.open("rb") as file:
        start = file.read(3)
    if start == _XZ:
        return io.BufferedReader(lzma.LZMAFile(path))
    return io.BufferedReader(pa.input_stream(str(path), compression=_CODECS.get(start)), 1 << 20)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
