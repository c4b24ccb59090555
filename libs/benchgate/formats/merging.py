"""Joins outputs that belong together, and the repeats of each result."""

from collections.abc import Hashable, Iterable
from operator import attrgetter

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Origin, Output, Result
from benchgate.formats.results import median


def merge_outputs(outputs: Iterable[Output]) -> list[Output]:
    """Returns one output for each harness, context, machine and origin, with no (name, metric) twice."""
    groups: dict[Hashable, list[Output]] = {}
    for output in outputs:
        context = frozenset(output.context.items())
        place = (output.machine, output.testbed, output.machine_key)
        groups.setdefault((output.harness, context, place, _origin_key(output.origin)), []).append(output)
    return [_joined(group) for group in groups.values()]


def merge_repeats(results: list[Result]) -> list[Result]:
    """Returns the results, with the repeats of each (name, metric) pooled into one."""
    if len({(result.name, result.metric) for result in results}) == len(results):
        return results
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result.name, result.metric), []).append(result)
    return [group[0] if len(group) == 1 else _pooled(group) for group in groups.values()]


def _origin_key(origin: Origin | None) -> Hashable:
    # Without the time: Conbench stamps every result of a run separately.
    if origin is None:
        return None
    where = (origin.repository, origin.commit, origin.branch, origin.pull_request)
    return (where, origin.run_id, origin.batch_id, frozenset(origin.tags.items()))


def _joined(group: list[Output]) -> Output:
    failures = dict.fromkeys(output.failure for output in group if output.failure)
    return replace(
        group[0],
        results=merge_repeats([result for output in group for result in output.results]),
        toolchain={key: value for output in group for key, value in output.toolchain.items()},
        failure="; ".join(failures) or None,
        new_levels=list(dict.fromkeys(name for output in group for name in output.new_levels)),
    )


def _pooled(repeats: list[Result]) -> Result:
    if failure := next((result for result in repeats if result.error and not result.skipped), None):
        return failure
    usable = _without_copies([result for result in repeats if not result.error])
    if len(usable) < 2:
        return (usable or repeats)[0]
    first = usable[0]
    kind = attrgetter("unit", "lower_is_better", "quantile")
    for other in usable:
        if kind(other) != kind(first):
            raise InvalidInput(
                f"{first.name} has the metric {first.metric!r} twice, in {first.unit} and in {other.unit}, "
                "and they cannot be repeats of each other; give them different names"
            )
    if sketches := [result.sketch for result in usable if result.sketch]:
        from benchgate.formats.distribution import merged_quantile, merged_sketch

        sketch = merged_sketch(sketches)
        return replace(first, value=merged_quantile([sketch], first.quantile), sketch=sketch)
    samples: list[float] = []
    for result in usable:
        samples.extend(result.samples or ([] if result.value is None else [result.value]))
    intervals = [result.interval for result in usable if result.interval]
    lows, highs = [low for low, _ in intervals], [high for _, high in intervals]
    hull = (min(lows), max(highs)) if len(intervals) == len(usable) else None
    return replace(first, value=median(samples), samples=samples, interval=hull)


def _without_copies(results: list[Result]) -> list[Result]:
    """Drops results with the same varying samples: one measurement exported twice is no more evidence."""
    distinct: dict[Hashable, Result] = {}
    for index, result in enumerate(results):
        varies = len(result.samples) > 2 and min(result.samples) < max(result.samples)
        distinct.setdefault(tuple(result.samples) if varies else index, result)
    return list(distinct.values())
