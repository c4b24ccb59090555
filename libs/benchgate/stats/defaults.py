"""What clients need of the rules without loading NumPy: their version, floors and numbers of runs."""

from collections.abc import Mapping

from msgspec.structs import replace

from benchgate.model.identity import SIZES, TIMED
from benchgate.model.limits import SETTLED_AFTER_RUNS
from benchgate.model.policy_settings import AnyPolicy, Default
from benchgate.model.units import counts_collections

# Part of every verdict's fingerprint. Raise it whenever a rule could answer differently.
RULE_VERSION = 24

# Quiet timings move this much with code layout and the like, which no author can act on.
TIMING_FLOOR = 0.03
# For counted instructions: far above the 0.2% by which they repeat, and low enough that 1% shows.
COUNTED_FLOOR = 0.0075
# Below these a move is not worth anybody's time, or comes from code layout alone.
_UNIT_FLOORS = {"s": 1e-9, "B": 1.0, "count": 1.0}
_PROCESSOR_EVENT_FLOOR = 5.0
_PROCESSOR_EVENTS = ("instruction", "branch", "_hits", "_misses", "cycles")
# A harness spreads what the set-up allocated over however many iterations it made. That leaves less than
# one machine word, or a small part of an allocation, in each.
_ALLOCATED_BYTES_FLOOR = 8.0
_MEAN_ALLOCATIONS_FLOOR = 0.05
# One collection may fall just inside or just outside the measurement.
_COLLECTIONS_FLOOR = 2.0
# Resident memory moves with addresses and the page cache, and on x86-64 by huge pages of 2 MiB.
RESIDENT_FLOOR = 3 << 20
# Of what benchgate measures itself, by harness and unit.
_OWN_FLOORS: dict[tuple[str, str], dict[str, float]] = {
    # A process's start varies by some tenths of a millisecond, with its path and environment too.
    (TIMED, "s"): {"min_change": 0.0005},
    (TIMED, "B"): {"min_change": RESIDENT_FLOOR, "min_change_percent": 5},
    # An ordinary change adds some code, and a program may hold the path where it was built.
    (SIZES, "B"): {"min_change_percent": 1},
}


def absolute_floor(unit: str, metric: str, *, whole: bool = True) -> float:
    """Returns the smallest move that counts, in the unit. Counts that are not `whole` are means or ratios."""
    if unit == "B" and metric == "allocated_bytes":
        return _ALLOCATED_BYTES_FLOOR
    if unit == "count" and not whole:
        return _MEAN_ALLOCATIONS_FLOOR if "alloc" in metric else 0.0
    if unit == "count" and counts_collections(metric):
        return _COLLECTIONS_FLOOR
    if unit == "count" and any(event in metric for event in _PROCESSOR_EVENTS):
        return _PROCESSOR_EVENT_FLOOR
    return _UNIT_FLOORS.get(unit, 0.0)


def with_own_floors(policy: AnyPolicy, harness: str, unit: str) -> AnyPolicy:
    """Gives the default rule those floors of a timed command or a size that the user has not set."""
    if not ((floors := _OWN_FLOORS.get((harness, unit))) and isinstance(policy, Default)):
        return policy
    return replace(policy, **{key: floor for key, floor in floors.items() if getattr(policy, key) is None})


def runs_to_confirm(reason: str, *, is_timing: bool) -> int:
    """Returns how many runs it takes before one disturbed run cannot have caused a block for this `Basis`."""
    if reason == "CONSTANT_MOVED":
        return 1
    if reason in ("BEYOND_NOISE", "WHOLE_RUN_SHIFTED", "REPEATS_APART"):
        return 2  # the default rule wants both of two runs past the limit
    # Other rules take the median of the runs, which one run in two can move.
    return SETTLED_AFTER_RUNS if is_timing else 1


def tick_floor(harness: str, context: Mapping[str, str]) -> float:
    """Returns the seconds by which a harness's timings may jump for nothing: a little over a tick of its clock, or 0.

    The median of calls that were each timed by themselves is a whole number of ticks, however steady it has been.
    """
    if harness not in ("vitest:median", "tinybench"):
        return 0.0
    # Windows counts at 10 MHz, and the slowest usual Arm timer at 24 MHz.
    tick = 100e-9 if context.get("os") == "windows" else 10e-9 if context.get("arch") == "x86_64" else 42e-9
    return 1.2 * tick
