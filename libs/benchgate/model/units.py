"""Turns the units that harnesses print into `s`, `B`, `count`, `1/s`, `B/s` or a named custom unit."""

import re
from functools import lru_cache

from msgspec import Struct

from benchgate.model.directions import LOWER, Direction, direction_of, direction_of_rate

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
        "ki kib kibibyte kibibytes": 2.0**10,
        "mi mib mebibyte mebibytes": 2.0**20,
        "gi gib gibibyte gibibytes": 2.0**30,
        "tib tebibyte tebibytes": 2.0**40,
    }
)
_OPERATIONS = {
    "1",
    "#",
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
    "khz": "k/s",
    "mhz": "M/s",
    "ghz": "G/s",
    "fps": "frames/s",
    "qps": "queries/s",
    "rps": "req/s",
    "tps": "transactions/s",
    "iops": "ops/s",
    "kbps": "kbit/s",
    "mbps": "mbit/s",
    "gbps": "gbit/s",
}
_BYTES_PER_SECOND = re.compile(r"(?:[kKMGT]i?)?Bps")  # with a small b they are bits
_MULTIPLES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_MULTIPLE_OF_COUNT = re.compile(r"([kKMGT])(?: (\S+))?")
# Both micro signs, and what Windows code pages and lossy pipes make of them.
_MICRO = re.compile(r"(?:[Â┬Î╬]?[µμΜ]|┬[╡Á]|Î¼|\ufffd+)(?=[sS])")
# A multiple is told from a word's first letter only before these stems: "Melem", but "Messages".
_MULTIPLE_OF_THINGS = re.compile(
    r"([kKMGT]?) ?((?i:elem|ops?|items?|char|req|msgs?|rows|flops?|tok|tokens|px|pixels?|samples|(?<= )[a-z]+)|)"
)
_ALWAYS_SCALED = re.compile(r"[kKMG] ?(elem|ops?|items|req|msgs?|rows|flops?)")
_FLOPS = re.compile(r"((?i:[kmgt]))(?:FLOPS|[Ff]lops)")  # "GFLOPs" may be a number of operations
_COLLECTIONS = re.compile(r"(^|_)((num|n)?gcs?|gccount|gen_?\d(collects)?|collect(s|ions?))(_|$)(?!alloc)")


class Unit(Struct, frozen=True, cache_hash=True, gc=False):
    name: str
    scale: float  # a value in the printed unit, times this, is the value in `name`
    lower_is_better: bool
    metric: str  # the metric's name where a file gives only a unit, such as "time"
    is_guess: bool = False  # of the direction
    is_assumed: bool = False  # the file gives a bare number, and this unit is a convention
    basis: str = ""  # see `Result.basis`

    def directed(self, direction: Direction) -> "Unit":
        lower, is_guess = direction
        return Unit(self.name, self.scale, lower, self.metric, is_guess, self.is_assumed, self.basis)


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit:
    """Reads a printed unit. Reading a `Unit.name` again gives the same name and a scale of 1."""
    printed = text.strip().rstrip(". ")
    if _BYTES_PER_SECOND.fullmatch(printed):
        return Unit("B/s", _BYTES[printed[:-2].lower()], False, "throughput", basis="bytes")
    if flops := _FLOPS.fullmatch(printed):
        return Unit("GFLOPS", _MULTIPLES[flops[1].upper()] / _MULTIPLES["G"], False, "gflops")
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
    unit = unit or Unit(spelled, 1.0, True, metric_name(spelled))
    if slash and bottom.lower() in _SECONDS:
        return unit.directed(direction_of_rate(unit.metric))
    return unit.directed(LOWER if unit.name in ("s", "B") else direction_of(unit.metric))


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
    return top.strip() in _SECONDS or bottom.strip() in _SECONDS or unit == "GFLOPS"


def was_stored_unscaled(printed: str) -> bool:
    """Returns whether histories of 0.1.0 hold this rate as it was printed, so 5 "GFLOP/s" as 5 a second."""
    top = re.split(r"(?i)/| per ", printed)[0].strip()
    multiple = _MULTIPLE_OF_THINGS.fullmatch(top)
    is_multiple = bool(multiple and multiple[1] and multiple[2]) and parse_unit(printed).name == "1/s"
    return is_multiple and not _ALWAYS_SCALED.fullmatch(top)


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
    if multiple := _MULTIPLE_OF_COUNT.fullmatch(text):
        counted = (multiple[2] or "count").lower()
        if counted in _COUNTED:
            return Unit("count", _MULTIPLES[multiple[1]], True, _COUNTED[counted])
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
    if (multiple := _MULTIPLE_OF_THINGS.fullmatch(text)) and (things := multiple[2].lower()) not in _BYTES:
        things = "items" if things in ("elem", "item") else things
        metric = f"{things}_per_second" if things and things not in _OPERATIONS else "throughput"
        return Unit("1/s", _MULTIPLES[multiple[1]] / seconds, False, metric)
    if word in _SECONDS or not re.fullmatch(r"[a-z][a-z_ -]+", word):
        return None  # "MS/s" is megasamples: its multiple is unknown, so it keeps its name
    return Unit("1/s", 1 / seconds, False, metric_name(f"{word}/s"))
