"""Spares a backtest from learning one history again for each candidate that it judges against it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

import numpy as np

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

_calls: ContextVar[dict[object, list[tuple[tuple[Any, ...], Any]]] | None] = ContextVar("calls", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Makes `reusable` functions remember their answers, in this thread and until the block ends."""
    token = _calls.set({})
    try:
        yield
    finally:
        _calls.reset(token)


def reusable(function: Callable[[*Arguments], Answer]) -> Callable[[*Arguments], Answer]:
    """Marks a pure function, whose arguments and answer nobody changes afterwards."""

    @wraps(function)
    def reuse(*arguments: *Arguments) -> Answer:
        if (calls := _calls.get()) is None:
            return function(*arguments)
        earlier: list[tuple[tuple[Any, ...], Answer]] = calls.setdefault(function, [])
        for known, answer in earlier:
            if all(map(_is_same, known, arguments)):
                return answer
        earlier.append((arguments, function(*arguments)))
        return earlier[-1][1]

    return reuse


def _is_same(one: object, other: object) -> bool:
    """Arrays are compared by their contents, which is far quicker than hashing them. Objects are by identity."""
    if one is not other and isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return (one.shape, one.dtype) == (other.shape, other.dtype) and one.tobytes() == other.tobytes()
    return one is other or (isinstance(one, float) and one == other)
