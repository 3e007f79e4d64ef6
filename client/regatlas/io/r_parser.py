"""Parses an .rds or .rda file with rdata, which is taught here to do so fast and in little memory.

As it comes, rdata holds three copies of the unpacked file and makes two objects for each string.
"""

import io
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObjectType, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET
from rdata.parser._xdr import ParserXDR

from regatlas.errors import InputError
from regatlas.io.files import damaged, open_bytes
from regatlas.io.limits import check_memory

_INTEGER = struct.Struct(">i")
_STRING_HEAD = struct.Struct(">ii")
_TYPE_BITS = 0xFF
_LATIN1_BIT = CharFlags.LATIN1.value << 12
# Types that rdata does not know, and for each one that it knows and that is stored in the same way.
_STORED_ALIKE = {
    24: RObjectType.CHAR.value,  # raw bytes
    248: RObjectType.NAMESPACE.value,  # an attached package
    250: RObjectType.BASEENV.value,  # the namespace of base R
    252: RObjectType.GLOBALENV.value,  # the value of a promise that is not yet kept
}
# rdata goes one call deeper for each statement of a function that an object carries.
_RECURSION_LIMIT = 20_000


def parse_r_file(path: Path) -> Any:
    """The file's tree of rdata's ``RObject``. Its strings may be plain ``str``, or None for NA."""
    with open_bytes(path) as stream:
        start = stream.read(2)
        if start == b"RD":  # A workspace has a line of its own before the format's.
            start = stream.read(5)[3:]
        usual_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual_limit, _RECURSION_LIMIT))
        try:
            if start == b"X\n":
                tree = _StreamParser(stream, path.name).parse_all().object
                stream.read(1)  # Only at the end is the checksum of a gzip file tested.
                return tree
            if start in (b"A\n", b"A\r", b"B\n"):
                return parse_data(start + stream.read(), extension=".rds").object
        except (struct.error, AssertionError) as error:
            raise damaged(path, "it ends too soon, or breaks R's format") from error
        except (NotImplementedError, RecursionError, KeyError) as error:
            raise InputError(
                f"{path.name} holds a kind of R object that only R can read ({error}). In R, save "
                "the matrix of counts alone with saveRDS, and the metadata with write.csv."
            ) from error
        finally:
            sys.setrecursionlimit(usual_limit)
    raise damaged(path, "it does not start as R's files do")


def _as_character(state: Any) -> tuple[Any, list[Any]]:
    """R stores ``as.character(numbers)`` as the numbers. rdata would spell their NA as nan."""
    info, strings = DEFAULT_ALTREP_MAP[b"deferred_string"](state)
    return info, [None if string.value == b"nan" else string for string in strings]


class _StreamParser(ParserXDR):  # type: ignore[misc]
    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        mended = {b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"], b"deferred_string": _as_character}
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP | mended
        )
        self.file, self._name, self._n_bytes = stream, name, 0
        self._put_back: list[int] = []

    def parse_int(self) -> int:
        return self._put_back.pop() if self._put_back else _INTEGER.unpack(self.file.read(4))[0]

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> Any:
        if info_int is not None and RObjectType(info_int) in BYTECODE_SPECIAL_SET:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        # Any other item is stored as usual, though rdata would go on taking it for bytecode.
        flags = self.parse_int()
        kind = flags & _TYPE_BITS
        self._put_back.append(flags - kind + _STORED_ALIKE.get(kind, kind))
        return super().parse_R_object(reference_list)

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        if length < 0:
            raise NotImplementedError("a dense matrix of over 2,147,483,647 values")
        self._n_bytes += length * np.dtype(dtype).itemsize
        check_memory(self._name, self._n_bytes)
        values = np.empty(length, dtype)
        if self.file.readinto(values.view(np.uint8).data) < values.nbytes:
            raise EOFError("it ends too soon")
        return values.byteswap(inplace=True) if np.little_endian else values

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> list[Any]:
        length = self.parse_int()
        if length <= 0:
            return []
        flags = self.parse_int()
        if flags & _TYPE_BITS == RObjectType.CHAR.value:
            return self._parse_strings(length, flags)
        self._put_back.append(flags)
        return [self.parse_R_object(reference_list, bytecode_rep_list) for _ in range(length)]

    def _parse_strings(self, length: int, flags: int) -> list[str | None]:
        """Each has its flags, its size (-1 for NA) and its bytes; the first's flags are read."""
        read, strings = self.file.read, []
        size = self.parse_int()
        for position in range(length):
            if position:
                flags, size = _STRING_HEAD.unpack(read(8))
            encoding = "latin-1" if flags & _LATIN1_BIT else "utf-8"
            strings.append(None if size < 0 else read(size).decode(encoding, "replace"))
        return strings
