"""The matrices that a data set offers, before one is chosen."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from regatlas.matrix.matrices import Matrix


@dataclass
class Layers:
    """The matrices that a data set has. Each is opened only if it is looked at."""

    cells: pd.Index
    layers: dict[str, tuple[Callable[[], Matrix], pd.DataFrame]] = field(default_factory=dict)
    log_base: float | None = None  # as scanpy's log1p recorded it

    @property
    def genes(self) -> pd.DataFrame:
        """Those of the first matrix."""
        return next(iter(self.layers.values()))[1]


_stand_ins: dict[int, Layers] = {}  # by id, since an AnnData cannot be hashed


@contextmanager
def standing_in(available: Layers, cells: object) -> Iterator[None]:
    """Within this, ``available`` are the matrices of these cells."""
    _stand_ins[id(cells)] = available
    try:
        yield
    finally:
        del _stand_ins[id(cells)]


def standing_in_for(cells: object) -> Layers | None:
    return _stand_ins.get(id(cells))


def recorded_log_base(log1p: Any) -> float | None:
    """From scanpy's ``uns["log1p"]``, where no base means e."""
    return float(log1p.get("base") or math.e) if isinstance(log1p, dict) else None
