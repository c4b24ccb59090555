"""Name patterns: `*` is any text. Brackets and all else are literal, since benchmark names are full of them."""

import re
from collections.abc import Callable, Iterable
from typing import Protocol


def matches(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return name == pattern
    # Taking each piece at its first place is exact for `*`, and cannot backtrack as a regex would.
    first, *middle, last = pattern.split("*")
    if not name.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        position = name.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return name.endswith(last, position)


def matches_any(patterns: Iterable[str], name: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns)


class Table(Protocol):
    """A table of benchgate.toml that applies to some series."""

    @property
    def benchmark(self) -> str: ...
    @property
    def metric(self) -> str: ...


def selects(table: Table, names: Iterable[str], metric: str) -> bool:
    """Returns whether the table's `benchmark` matches one of the names, and its `metric` the metric."""
    return matches(table.metric, metric) and any(matches(table.benchmark, name) for name in names)


def searching(text: str) -> Callable[[str], bool]:
    """Returns a test of whether a name holds what was typed into a search box, in any letter case."""
    pattern = f"*{text.strip().casefold()}*"
    return lambda name: not text or matches(pattern, name.casefold())


def select(wanted: str, names: Iterable[str]) -> set[str]:
    """Returns what a person means by `wanted`: that name, else the names that it matches whole or in words."""
    names = set(names)
    return (
        names & {wanted}
        or {name for name in names if matches(wanted, name)}
        or {name for name in names if wanted and _matches_words(wanted, name)}
    )


def _matches_words(pattern: str, name: str) -> bool:
    """Returns whether the pattern matches a stretch of the name that begins and ends at the edge of a word."""
    pieces = pattern.split("*")
    position = 0
    for place, piece in enumerate(pieces):
        start = r"(?<!\w)" if piece and place == 0 else ""
        end = r"(?!\w)" if piece and place == len(pieces) - 1 else ""
        if not (found := re.compile(start + re.escape(piece) + end).search(name, position)):
            return False
        position = found.end()
    return True
