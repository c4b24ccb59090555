"""Joins outputs that belong together, and the repeats of each result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain, pairwise
from operator import attrgetter

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Origin, Output, Result
from benchgate.formats.namesakes import has_repeats, tell_apart
from benchgate.formats.results import median
from benchgate.model.units import parse_unit

# A busy machine sets two whole measurements less far apart than the first factor, and two lone values than the second.
_OTHER_CASE, _SURELY_OTHER_CASE = 5, 20
_MOST_LONE_VALUES = 20  # more may be a distribution, with two peaks
_MAIN_METRICS = ("latency", "duration", "wall_time", "elapsed", "mean", "median", "rps", "qps")
_BASIS_RANKS = {"median": -1, "mean": 1}


class Clash(InvalidInput):
    """Results with one name that are too far apart to be repeats, and that nothing tells apart."""


def merge_outputs(outputs: Iterable[Output]) -> list[Output]:
    """Returns one output for each harness, context, machine and origin, with no (name, metric) twice."""
    groups: dict[Hashable, list[Output]] = {}
    for output in outputs:
        context = frozenset(output.context.items())
        place = (output.machine, output.testbed, output.machine_key)
        groups.setdefault((output.harness, context, place, _origin_key(output.origin)), []).append(output)
    return [_joined(group) for group in groups.values()]


def merge_repeats(results: list[Result], *, is_history: bool = False) -> list[Result]:
    """Returns the results, with namesakes told apart and the repeats of each (name, metric) pooled into one.

    A clash is refused. In a history, which cannot be measured again, it is a skipped result that says why.
    """
    if has_repeats(results):
        if any(result.source for result in results):
            tell_apart(results)
        groups: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in results:
            groups[result.name, result.metric].append(result)
        pool = _pooled_or_skipped if is_history else _pooled
        results = [group[0] if len(group) == 1 else pool(group) for group in groups.values()]
    for result in results:
        result.source = ()
    return results


def _origin_key(origin: Origin | None) -> Hashable:
    # Without the time: Conbench stamps every result of a run separately.
    if origin is None:
        return None
    where = (origin.repository, origin.commit, origin.branch, origin.pull_request)
    return (where, origin.run_id, origin.batch_id, frozenset(origin.tags.items()))


def _joined(group: list[Output]) -> Output:
    failures = dict.fromkeys(output.failure for output in group if output.failure)
    if any(output.toolchain != group[0].toolchain for output in group):
        for output in group:
            toolchain = tuple(output.toolchain.items())
            for result in output.results:
                result.source += toolchain
    return replace(
        group[0],
        results=merge_repeats(list(chain.from_iterable(output.results for output in group))),
        toolchain={key: value for output in group for key, value in output.toolchain.items()},
        failure="; ".join(failures) or None,
        new_levels=list(dict.fromkeys(name for output in group for name in output.new_levels)),
        left_out=list(dict.fromkeys(what for output in group for what in output.left_out)),
    )


def _pooled_or_skipped(repeats: list[Result]) -> Result:
    try:
        return _pooled(repeats)
    except Clash as clash:
        return replace(repeats[0], value=None, samples=(), interval=None, error=str(clash), skipped=True)


def _pooled(repeats: list[Result]) -> Result:
    if failure := next((result for result in repeats if result.error and not result.skipped), None):
        return failure
    usable = _without_copies([result for result in repeats if not result.error])
    if len({result.basis for result in usable}) > 1:  # such as a harness's console beside its file
        best = min(_BASIS_RANKS.get(result.basis, 0) for result in usable)
        usable = [result for result in usable if _BASIS_RANKS.get(result.basis, 0) == best]
    if len(usable) < 2:
        return (usable or repeats)[0]
    first = usable[0]
    kind = attrgetter("unit", "lower_is_better", "quantile")
    for other in usable:
        if kind(other) != kind(first):
            how = f"in {first.unit} and in {other.unit}" if first.unit != other.unit else "of two kinds"
            raise InvalidInput(_no_repeats(first, how))
    if apart := _too_far_apart(usable):
        raise Clash(_no_repeats(first, " and ".join(f"at {each.value:.3g} {each.unit}" for each in apart)))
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


def _no_repeats(result: Result, how: str) -> str:
    return (
        f"{result.name} has the metric {result.metric!r} twice, {how}, and they cannot be repeats of each other; "
        "give them different names, or submit each with a --context of its own"
    )


def _too_far_apart(repeats: list[Result]) -> tuple[Result, Result] | None:
    """Returns two results that cannot be of one case. Only main metrics tell: a side metric may vary at will."""
    first, values = repeats[0], [each.value or 0.0 for each in repeats]
    if max(values) <= _OTHER_CASE * min(values) or min(values) <= 0:
        return None
    is_main = first.metric == parse_unit(first.unit).metric or first.metric in _MAIN_METRICS
    if first.unit == "count" or not is_main:
        return None
    pairs = list(pairwise(sorted(repeats, key=attrgetter("value"))))
    middle = pairs[(len(pairs) - 1) // 2 : len(pairs) // 2 + 1]  # one outlier leaves the median sound
    if all(len(each.samples) > 2 or each.interval for each in repeats):
        if all(_gap(*pair) > _OTHER_CASE for pair in middle):
            return middle[0]
        return next((pair for pair in pairs if _gap(*pair) > _SURELY_OTHER_CASE), None)
    is_split = len(repeats) <= _MOST_LONE_VALUES and all(_gap(*pair) > _SURELY_OTHER_CASE for pair in middle)
    return middle[0] if is_split else None


def _gap(low: Result, high: Result) -> float:
    """Returns the factor between the top of one result's spread and the bottom of the other's."""
    top = max(low.value or 0.0, *(low.samples or low.interval or [0.0]))
    return min(high.samples or high.interval or [high.value or 0.0]) / top


def _without_copies(results: list[Result]) -> list[Result]:
    """Drops results with the same varying samples: one measurement exported twice is no more evidence."""
    distinct: dict[Hashable, Result] = {}
    for index, result in enumerate(results):
        varies = len(result.samples) > 2 and min(result.samples) < max(result.samples)
        distinct.setdefault(tuple(result.samples) if varies else index, result)
    return list(distinct.values())
