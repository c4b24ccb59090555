"""Turns the units that harnesses print into `s`, `B`, `count`, `1/s`, `B/s` or a named custom unit."""

import re
from dataclasses import dataclass
from functools import lru_cache

CANONICAL_UNITS = ("s", "B", "count", "1/s", "B/s")
INSTRUCTIONS = "instructions"  # the metric that `benchgate run --count` adds
COUNTED_UNITS = ("B", "count")
NEVER_NEGATIVE_UNITS = frozenset({"s", "1/s", "B/s"})


def _spellings(scales: dict[str, float]) -> dict[str, float]:
    return {word: scale for words, scale in scales.items() for word in words.split()}


_SECONDS = _spellings(
    {
        "ps psec picosecond picoseconds": 1e-12,
        "ns nsec nsecs nanos nanosecond nanoseconds": 1e-9,
        "us usec usecs micros microsecond microseconds": 1e-6,
        "ms msec msecs millis millisecond milliseconds": 1e-3,
        "s sec secs second seconds": 1.0,
        "min mins minute minutes": 60.0,
        "h hr hrs hour hours": 3600.0,
        "day days": 86400.0,
    }
)
_BYTES = _spellings(
    {
        "bit bits": 1 / 8,
        "kbit kbits": 1e3 / 8,
        "mbit mbits": 1e6 / 8,
        "gbit gbits": 1e9 / 8,
        "b byte bytes": 1.0,
        "kb kbytes kilobyte kilobytes": 1e3,
        "mb mbytes megabyte megabytes": 1e6,
        "gb gbytes gigabyte gigabytes": 1e9,
        "tb terabyte terabytes": 1e12,
        "kib kibibyte kibibytes": 2.0**10,
        "mib mebibyte mebibytes": 2.0**20,
        "gib gibibyte gibibytes": 2.0**30,
        "tib tebibyte tebibytes": 2.0**40,
    }
)
_OPERATIONS = {
    "1",
    "i",
    "it",
    "op",
    "ops",
    "operation",
    "operations",
    "iter",
    "iters",
    "iteration",
    "iterations",
}
_COUNTED = {
    "count": "count",
    "counts": "count",
    "#": "count",
    "allocs": "allocations",
    "allocations": "allocations",
    "instructions": "instructions",
    "branches": "branches",
    "cycles": "cycles",
}
_ABBREVIATIONS = {
    "": "value",
    "percent": "%",
    "hz": "1/s",
    "fps": "frames/s",
    "qps": "queries/s",
    "rps": "req/s",
    "tps": "transactions/s",
    "iops": "ops/s",
    "kbps": "kbit/s",
    "mbps": "mbit/s",
    "gbps": "gbit/s",
}
_MULTIPLES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
# Both micro signs, and what Windows code pages and lossy pipes make of them.
_MICRO = re.compile(r"(?:[Â┬Î╬]?[µμΜ]|┬[╡Á]|Î¼|\ufffd+)(?=[sS])")
# A multiple is told from a word's first letter only before these stems: "Melem", but "Messages".
_MULTIPLE_OF_THINGS = re.compile(r"([kKMG]?) ?(elem|ops?|items|req|msgs?|rows|flops?)")
_COLLECTIONS = re.compile(r"(^|_)((num|n)?gcs?|gccount|gen_?\d(collects)?|collect(s|ions?))(_|$)(?!alloc)")


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    scale: float  # a value in the printed unit, times this, is the value in `name`
    lower_is_better: bool
    metric: str  # the metric's name where a file gives only a unit, such as "time"


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Reads a printed unit. Reading a `Unit.name` again gives the same name and a scale of 1."""
    printed = text.strip().rstrip(". ")
    spelled = _MICRO.sub("u", _ABBREVIATIONS.get(printed.lower(), printed))
    top, slash, bottom = re.sub(r"(?i) per ", "/", spelled).rpartition("/")
    top, bottom = top.strip(), bottom.strip()
    if not slash:
        unit = _amount(bottom)
    elif bottom.lower() in _SECONDS:
        unit = _rate(top, _SECONDS[bottom.lower()])
    elif bottom.lower() in _OPERATIONS:
        unit = _per_operation(top)
    else:
        unit = None
    is_rate = bool(slash) and bottom.lower() in _SECONDS
    return unit or Unit(spelled, 1.0, not is_rate, metric_name(spelled))


@lru_cache(maxsize=1024)
def metric_name(label: str) -> str:
    """Spells a harness's own label for a metric in snake_case: "L1 Hits" is "l1_hits"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", label).lower()
    words = re.sub(r"/(s|sec)$", "/second", words).replace("/", "_per_").replace("%", "_percent_")
    return re.sub(r"[\W_]+", "_", words).strip("_") or "value"


@lru_cache(maxsize=1024)
def is_timed(unit: str) -> bool:
    """Returns whether a clock measures values in this stored unit: a time, or a rate of anything."""
    top, _, bottom = re.sub(r"(?i) per ", "/", unit).lower().partition("/")
    return top.strip() in _SECONDS or bottom.strip() in _SECONDS


def counts_collections(metric: str) -> bool:
    """Returns whether the metric's name says that it counts garbage collections, as "gen0_collects" does."""
    return bool(_COLLECTIONS.search(metric))


def _amount(text: str) -> Unit | None:
    # Go's convention puts what is measured before the unit: "p99-ns", "peak-RSS-bytes".
    label, _, word = text.rpartition("-")
    word = word.lower()
    if word in _SECONDS:
        return Unit("s", _SECONDS[word], True, metric_name(f"{label} time"))
    if word in _BYTES:
        return Unit("B", _BYTES[word], True, metric_name(f"{label} bytes"))
    if word in _COUNTED:
        return Unit("count", 1.0, True, metric_name(f"{label} {_COUNTED[word]}"))
    return None


def _per_operation(text: str) -> Unit:
    if text.lower() in _BYTES:
        return Unit("B", _BYTES[text.lower()], True, "allocated_bytes")
    return _amount(text) or Unit("count", 1.0, True, metric_name(text))


def _rate(text: str, seconds: float) -> Unit | None:
    word = text.lower() + ("it" if text in ("Kb", "Mb", "Gb") else "")  # in a rate, these are bits
    if word in _BYTES:
        return Unit("B/s", _BYTES[word] / seconds, False, "throughput")
    if not word or word in _OPERATIONS:
        return Unit("1/s", 1 / seconds, False, "throughput")
    if multiple := _MULTIPLE_OF_THINGS.fullmatch(text):
        metric = (
            "throughput"
            if multiple[2] in _OPERATIONS
            else f"{multiple[2].replace('elem', 'items')}_per_second"
        )
        return Unit("1/s", _MULTIPLES[multiple[1]] / seconds, False, metric)
    if word in _SECONDS or not re.fullmatch(r"[a-z][a-z_ -]+", word):
        return None  # "MS/s" is megasamples: its multiple is unknown, so it keeps its name
    return Unit("1/s", 1 / seconds, False, metric_name(f"{word}/s"))
