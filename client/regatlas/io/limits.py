"""Refuses a matrix that is too large, before memory is taken for it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from regatlas.errors import InputError

# Far beyond any study, so that a header which claims more is most likely damaged.
MAX_AXIS = 500_000_000
MAX_VALUES_IN_MEMORY = 20_000_000_000

IF_TOO_LARGE = (
    "Use more memory or fewer cells, or give one h5ad, zarr or 10x .h5 file to "
    "'regatlas run' or 'regatlas score', which read it a block at a time."
)


def check_size(path: Path, shape: Sequence[int], stored: int | None = None) -> None:
    """Refuse a claimed size before allocating for it. ``stored`` counts the values to be loaded."""
    bytes_each = 4 if stored is None else 8  # At least: a sparse value has an index too.
    stored = math.prod(map(int, shape)) if stored is None else stored
    if stored > MAX_VALUES_IN_MEMORY or not all(0 <= length <= MAX_AXIS for length in shape):
        raise InputError(
            f"{path.name} claims a matrix of {' x '.join(f'{length:,}' for length in shape)}. "
            f"The limits are {MAX_AXIS:,} rows or columns and {MAX_VALUES_IN_MEMORY:,} values in "
            "memory. If the size is true, split the file; if not, download it again."
        )
    check_memory(path.name, bytes_each * stored)


def check_memory(what: str, n_bytes: int) -> None:
    """Refuse what cannot fit, where the system would end the program later and without a word."""
    if n_bytes > (memory := machine_memory()):
        raise InputError(
            f"{what} needs at least {n_bytes / 1e9:,.1f} GB of memory, and this machine, container "
            f"or job has {memory / 1e9:,.1f} GB. {IF_TOO_LARGE}"
        )


@cache
def machine_memory(root: Path = Path("/")) -> int:
    """In bytes: the machine's, or less if a container or a cluster's job is allowed less."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):  # Only Linux has control groups.
        for file in _limit_files(root):
            if file.exists() and (limit := file.read_text().strip()) != "max":
                limits.append(int(limit))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    """Of this process's control group, in versions 2 and 1, and of the groups that contain it."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:
                yield root / "sys/fs/cgroup" / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield root / "sys/fs/cgroup/memory" / each / "memory.limit_in_bytes"
