"""Numbers and codes as people read them."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any

from benchgate.model.identity import UNKNOWN_MACHINE
from benchgate.v1.records_pb2 import Environment
from benchgate.v1.tokens_pb2 import Role

_DECIMAL = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))
_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((2.0**40, "TiB"), (2.0**30, "GiB"), (2.0**20, "MiB"), (2.0**10, "KiB"), (1.0, "B")),
    "B/s": tuple((size, f"{prefix}B/s") for size, prefix in _DECIMAL),
}
_LONGEST_EXACT_COUNT = 1e10
_HASH = re.compile(r"[0-9a-f]{40,64}")
_HARDWARE_KEY = re.compile(r"[0-9a-f]{16}")
# Control and direction characters could rewrite a terminal line or end a table row.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub(" ", text)


@cache
def enum_word(enum: Any, value: int) -> str:
    """Returns `CHECK_STATUS_ACTION_REQUIRED` as "action_required", and the unspecified value as ""."""
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return str(enum.Name(value)).removeprefix(prefix).lower() if value else ""


def role_word(role: int) -> str:
    return enum_word(Role, role).replace("_", "-")


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], total: int) -> str:
    """Returns the first names of a list, and how many more it has."""
    return ", ".join(names) + (f" and {total - len(names):,} more" if total > len(names) else "")


def short_commit(commit: str) -> str:
    # Imported histories may number their commits, padded with zeros to the length of a hash.
    if not _HASH.fullmatch(commit):
        return commit
    return commit[-10:] if commit.startswith("0" * 10) else commit[:10]


def amount(value: float, unit: str, digits: int = 3) -> str:
    """Returns a value with its unit, such as "1.25 ms"."""
    if unit == "count" and abs(value) < _LONGEST_EXACT_COUNT and value.is_integer():
        return f"{value:,.0f}"
    size, suffix = scale_of(value, unit)
    number = value / size
    return (f"{number:,.0f}" if abs(number) >= 10**digits - 0.5 else f"{number:,.{digits}g}") + suffix


def digits_to_differ(one: float, other: float, unit: str) -> int:
    """Returns how many digits `amount` needs to tell two values apart."""
    return next(
        (count for count in range(3, 16) if amount(one, unit, count) != amount(other, unit, count)), 3
    )


def describe_values(before: float, after: float, unit: str) -> str:
    """Returns words such as "20 ms → 20.01 ms", with the digits that it takes to show the move."""
    digits = digits_to_differ(before, after, unit)
    return f"{amount(before, unit, digits)} → {amount(after, unit, digits)}"


def machine_name(environment: Environment) -> str:
    """Returns a kind of machine's name in full. Only a key that is a hash of its hardware is shortened."""
    key, models = environment.machine_key, ", ".join(dict.fromkeys(environment.machine.processor_models))
    if key == UNKNOWN_MACHINE:
        return "unknown machine"
    key = key[:8] if _HARDWARE_KEY.fullmatch(key) else key
    return printable(f"{models} ({key})" if models else f"machine {key}")


def day_of(unix_time: int) -> str:
    """Returns the date in UTC, or nothing for a time that is not known."""
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d}" if 0 < unix_time < 2**32 else ""


def scale_of(value: float, unit: str) -> tuple[float, str]:
    """Returns what to divide values of this size by, and what to write after them."""
    scales = _SCALES.get(unit, _DECIMAL)
    rounded = abs(float(f"{value:.3g}"))
    for size, label in scales:  # noqa: B007
        if rounded >= size:
            break
    if unit in _SCALES:
        return size, f" {label}"
    return size, label + {"count": "", "1/s": "/s"}.get(unit, f" {unit}")


def percent(number: float) -> str:
    return f"{number:,.0f}%" if abs(number) >= 9.95 else f"{round(number, 3):.2g}%"


def percent_rounded_up(number: float) -> str:
    """Returns a limit as a percentage, rounded up so that a move of the stated size is past it."""
    step = 1 if number >= 10 or number <= 0 else max(10 ** math.floor(math.log10(number) - 1), 0.001)
    return percent(math.ceil(round(number / step, 6)) * step)


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 99.5 else f"{ratio:.3g}x"


def is_rate(unit: str, lower_is_better: bool) -> bool:
    return unit.endswith("/s") and not lower_is_better


def describe_move(before: float, after: float, unit: str, lower_is_better: bool) -> str:
    """Returns words such as "12% slower" or "2.5x more". A rate's move is that of the time per operation."""
    if before == after:
        return "no change"
    rose = after > before
    if before == 0:
        return f"{'up' if rose else 'down'} from zero"
    if after == 0:
        return f"{'up' if rose else 'down'} to zero"
    if is_rate(unit, lower_is_better):
        return describe_move(after, before, "s", True)
    words = {"s": ("slower", "faster"), "B": ("more bytes", "fewer bytes"), "count": ("more", "fewer")}
    word = words.get(unit, ("higher", "lower"))[not rose]
    if (
        min(before, after) > 0 and (ratio := max(after / before, before / after)) >= 1.995
    ):  # or it rounds to 100%
        return f"{factor(ratio)} {word}"
    return f"{percent(abs(100 * (after - before) / before))} {word}"
