"""Tables and arrays in the compact forms that ``scripts/data.js`` unpacks."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regatlas.numeric.arrays import FloatArray

DIGITS = 4  # One more than the page shows.


def packed_json(value: object) -> str:
    return _deflated(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def packed_table(table: pd.DataFrame) -> dict[str, Any]:
    """By column: numbers as one text, and words as codes of their levels."""
    return {str(name): _packed_column(values) for name, values in table.items()}


def packed_integers(values: NDArray[Any]) -> dict[str, Any]:
    """Whole numbers, in the narrowest type that holds them."""
    extreme = max(values.max(initial=0), -values.min(initial=0))
    size = np.min_scalar_type(-1 - int(extreme)).itemsize
    raw = np.ascontiguousarray(values, f"<i{size}").tobytes()
    return {"bits": 8 * size, "bytes": _deflated(raw, zlib.Z_RLE)}


def packed_rows(values: FloatArray, steps: int, limits: FloatArray | None = None) -> dict[str, Any]:
    """Each row rounded to so many ``steps`` between zero and its limit, by default its extreme.

    A missing value is one step more.
    """
    if limits is None:
        limits = np.fmax.reduce(np.abs(values), axis=1, initial=0)
    limits = np.where(limits > 0, limits, 1).astype(float)
    whole = values * (steps / limits[:, None]).astype(values.dtype)
    np.rint(whole, out=whole).clip(-steps, steps, out=whole)
    np.fmin(whole, steps + 1, out=whole)
    return packed_integers(whole) | {"steps": steps, "limits": limits.tolist()}


def _packed_column(values: pd.Series) -> dict[str, Any]:
    if values.dtype.kind == "b":
        values = values.map({True: "yes", False: "no"})
    if values.dtype.kind in "fiu":
        numbers = values.to_numpy(float, na_value=np.nan)
        is_whole = np.array_equal(numbers, numbers.round(), equal_nan=True)
        spell = ("{:.0f}" if is_whole else f"{{:.{DIGITS}g}}").format
        return {"numbers": " ".join(map(spell, numbers.tolist())).replace("inf", "Infinity")}
    codes, levels = pd.factorize(values.to_numpy(object, na_value=""))
    return {"codes": codes.tolist(), "levels": [str(level) for level in levels]}


def _deflated(raw: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """Measurements have runs but no repeats, and ``Z_RLE`` packs them several times as fast."""
    compressor = zlib.compressobj(1, strategy=strategy)
    return base64.b64encode(compressor.compress(raw) + compressor.flush()).decode()
