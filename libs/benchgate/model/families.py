"""Benchmarks that differ only in their parameters, and the order in which people expect names."""

import re
from functools import lru_cache
from typing import Any

_NAMES_IN_MEMORY = 2**15
_NUMBER = re.compile(r"([0-9][0-9]{0,17}(?:\.[0-9]{1,18})?)")  # twice as fast for starting with a plain class
# As in `test_sort[100]`, `time_sort(100)`, `BM_Sort/8/64`, `BenchmarkSort/size=8` and `sort/reversed`.
_BRACKETED = re.compile(r"[\[(].*[\])]$")
_VALUE = re.compile(r"[\d.]+\w*|[\w-]+[=:][^:]*")
_QUALIFIED = re.compile(r"::|\.[A-Za-z]")  # the end of a path, and no parameter


def family_of(name: str) -> str:
    """Returns the name without its parameters, or nothing if it has none."""
    if name.endswith(("]", ")")) and (found := _BRACKETED.search(name)):
        return name[: found.start()].rstrip()
    parts = name.split("/")
    kept = len(parts)
    while kept > 1 and _VALUE.fullmatch(parts[kept - 1]):
        kept -= 1
    if kept == len(parts):
        kept = 0 if _QUALIFIED.search(parts[-1]) else kept - 1
    return "/".join(parts[:kept])


@lru_cache(maxsize=_NAMES_IN_MEMORY)  # each new scan has the same names sorted again
def natural_order(name: str) -> tuple[str | float, ...]:
    """Returns a sort key that puts `size=2` before `size=10`."""
    parts: list[Any] = _NUMBER.split(name)
    parts[1::2] = map(float, parts[1::2])
    return tuple(parts)


def version_order(name: str) -> list[str | int]:
    """Returns a sort key that puts `v1.9` before `v1.10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]
