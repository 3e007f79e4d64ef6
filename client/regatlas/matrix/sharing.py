"""Within a run, the steps share what they have worked out about the cells' matrix."""

import weakref
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Value = TypeVar("Value")

# By the id of the cells, since an AnnData cannot be hashed.
_known: ContextVar[dict[int, dict[Hashable, Any]] | None] = ContextVar("known", default=None)


@contextmanager
def normalising_once() -> Iterator[None]:
    """Steps run within this share their normalised values, so the cells' matrix must not change."""
    known: dict[int, dict[Hashable, Any]] = {}
    token = _known.set(known)
    try:
        yield
    finally:
        _known.reset(token)
        known.clear()


def shared(cells: object, key: Hashable, make: Callable[[], Value]) -> Value:
    """What ``make`` gives or, within ``normalising_once``, first gave for these cells and key."""
    if (known := _known.get()) is None:
        return make()
    if id(cells) not in known:
        known[id(cells)] = {}
        weakref.finalize(cells, known.pop, id(cells), None)
    own = known[id(cells)]
    if key not in own:
        own[key] = make()
    value: Value = own[key]
    return value
