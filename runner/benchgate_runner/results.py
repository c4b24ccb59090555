"""Looks things up in the results that a harness gave."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from benchgate.formats.model import Output, Result


def results_in(outputs: Iterable[Output]) -> list[Result]:
    return [each for output in outputs for each in output.results]


def measured_in(outputs: Iterable[Output]) -> list[Result]:
    """Returns the results that have a value."""
    return [each for each in results_in(outputs) if each.value is not None]


def names_in(outputs: Iterable[Output]) -> list[str]:
    """Returns the benchmarks, in their order."""
    return list(dict.fromkeys(each.name for each in results_in(outputs)))


def main_timings(outputs: Iterable[Output]) -> dict[str, Result]:
    """Returns each benchmark's `time`, or else its first result in seconds."""
    timings: dict[str, Result] = {}
    for each in sorted(results_in(outputs), key=lambda each: each.metric != "time"):
        if each.unit == "s":
            timings.setdefault(each.name, each)
    return timings


def seconds_by_name(outputs: Iterable[Output]) -> Mapping[str, float]:
    """Returns how long an iteration of each benchmark took at best, and one second for any that has no time."""
    best = {name: min(each.samples, default=each.value) for name, each in main_timings(outputs).items()}
    return defaultdict(lambda: 1.0, {name: seconds for name, seconds in best.items() if seconds})
