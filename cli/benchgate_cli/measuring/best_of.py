"""Keeps the best of several runs. Interference only ever makes a result worse."""

from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result


def keep_best(first: Sequence[Output], second: Sequence[Output]) -> list[Output]:
    """Each result keeps the samples and the interval of the run that it comes from."""
    earlier, later = _by_series(first), _by_series(second)
    if odd := sorted(f"{name} ({metric})" for _, name, metric in earlier.keys() ^ later.keys()):
        raise InvalidInput(f"--best-of needs the same benchmarks in every run, and only some have {odd[0]}")
    return [
        replace(
            output,
            results=[min(each, later[_series(output, each)], key=_rank) for each in output.results],
            failure=output.failure or next((each.failure for each in second if each.failure), None),
        )
        for output in first
    ]


def _series(output: Output, result: Result) -> tuple[Hashable, str, str]:
    return (output.harness, frozenset(output.context.items()), result.unit), result.name, result.metric


def _by_series(outputs: Sequence[Output]) -> dict[tuple[Hashable, str, str], Result]:
    return {_series(output, result): result for output in outputs for result in output.results}


def _rank(result: Result) -> tuple[int, float]:
    """A failure comes first, so that a good run does not hide it."""
    if result.value is None:
        return (2 if result.skipped else 0), 0.0
    return 1, result.value if result.lower_is_better else -result.value
