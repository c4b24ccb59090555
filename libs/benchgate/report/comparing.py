"""Compares two sets of results with no history, in the manner of benchstat."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from msgspec import Struct

from benchgate.formats.model import Output, Result
from benchgate.model.arrays import Floats, Repeats
from benchgate.model.policy_settings import MannWhitney
from benchgate.report.rows import fill_rows
from benchgate.stats import rule
from benchgate.stats.effect import median_intervals, rank_test_can_reach
from benchgate.stats.evidence import Evidence, with_kinds
from benchgate.stats.policies import mann_whitney
from benchgate.v1 import verdict_pb2 as pb

Key = tuple[str, str]


class Spread(Struct, gc=False):
    """How many samples one side has, and how far they scatter."""

    samples: int
    percent: float | None  # half of the median's 95% interval; None with too few samples


class ComparedRow(Struct, gc=False):
    row: pb.Row
    old: Spread
    new: Spread
    p_value: float | None  # None where there are too few repeats for a rank test


@dataclass(frozen=True, slots=True)
class Compared:
    rows: list[ComparedRow]  # in the new file's order
    vanished: list[str]
    machines_differ: bool


def compare(old: Sequence[Output], new: Sequence[Output], alpha: float, min_change: float | None) -> Compared:
    """Compares each result: by a rank test if it has enough repeats, else by the gate's rule for one commit."""
    before, after = _by_key(old), _by_key(new)
    rows = {key: _unjudged_row(key, result, before.get(key)) for key, result in after.items()}
    pairs = {key: (before[key], after[key]) for key, row in rows.items() if not row.status}
    ranked = [
        key for key, (a, b) in pairs.items() if rank_test_can_reach(alpha, len(a.samples), len(b.samples))
    ]
    p_values: dict[Key, float] = {}
    if ranked:
        policy, evidence = MannWhitney(alpha=alpha), _evidence([pairs[key] for key in ranked], min_change)
        tested = mann_whitney.p_values(policy, evidence)
        p_values.update(zip(ranked, tested.tolist(), strict=True))
        judgement = mann_whitney.judge_by(tested, policy, evidence)
        fill_rows([rows[key] for key in ranked], evidence, judgement, every_interval=True)
    if others := [key for key in pairs if key not in p_values]:
        evidence = _evidence([pairs[key] for key in others], min_change)
        fill_rows([rows[key] for key in others], evidence, rule.judge(evidence), every_interval=True)
    machines = [{output.machine for output in side if output.machine.processor_models} for side in (old, new)]
    spreads = (
        _spreads([side[key].samples if key in side else () for key in rows]) for side in (before, after)
    )
    return Compared(
        rows=list(map(ComparedRow, rows.values(), *spreads, map(p_values.get, rows))),
        vanished=sorted({name for name, _ in before} - {name for name, _ in after}),
        machines_differ=all(machines) and machines[0] != machines[1],
    )


def _by_key(outputs: Sequence[Output]) -> dict[Key, Result]:
    """Returns the results by name and metric. A name that occurs in several contexts gets its context added."""
    counts = Counter((result.name, result.metric) for output in outputs for result in output.results)
    by_key = {}
    for output in outputs:
        where = ", ".join(
            [output.harness, *(f"{key}={value}" for key, value in sorted(output.context.items()))]
        )
        for result in output.results:
            is_unique = counts[result.name, result.metric] == 1
            by_key[result.name if is_unique else f"{result.name} ({where})", result.metric] = result
    return by_key


def _unjudged_row(key: Key, new: Result, old: Result | None) -> pb.Row:
    """Returns a result's row, which has a status only if it cannot be judged."""
    row = pb.Row(
        name=key[0], metric=key[1], unit=new.unit, lower_is_better=new.lower_is_better, value=new.value
    )
    row.direction_is_guessed = new.is_guess
    if new.skipped:
        row.status, row.reason, row.error = pb.STATUS_INSUFFICIENT, pb.REASON_SKIPPED, new.error or ""
    elif new.value is None:
        row.status, row.reason, row.error = pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR, new.error or ""
    elif old is None or old.skipped:
        row.status, row.reason = pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK
    elif old.value is None:
        row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_BASELINE_FAILED
    elif (old.unit, old.lower_is_better) != (new.unit, new.lower_is_better):
        row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_OTHER_UNIT
    elif old.basis != new.basis:
        row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_OTHER_CONTEXT
    elif old.version and new.version and old.version != new.version:
        row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_BENCHMARK_EDITED
    return row


def _evidence(pairs: Sequence[tuple[Result, Result]], min_change: float | None) -> Evidence:
    old, new = zip(*pairs, strict=True)
    values = [np.array([[result.value for result in side]], np.float64) for side in (old, new)]
    evidence = replace(
        Evidence.of_values(values[0], values[1], np.array([result.lower_is_better for result in new])),
        absolute_floor=np.full(len(new), np.nan),
        relative_floor=np.full(len(new), np.nan if min_change is None else min_change),
        baseline_repeats=_repeats([result.samples for result in old]),
        candidate_repeats=_repeats([result.samples for result in new]),
        baseline_interval=_intervals(old),
        candidate_interval=_intervals(new),
    )
    return with_kinds(evidence, [result.unit for result in new], [result.metric for result in new])


def _repeats(samples: Sequence[Sequence[float]]) -> Repeats:
    return Repeats(np.fromiter(chain.from_iterable(samples), np.float64), np.cumsum([0, *map(len, samples)]))


def _intervals(results: Sequence[Result]) -> Floats:
    return np.array([result.interval or (np.nan, np.nan) for result in results], np.float64).T


def _spreads(samples: Sequence[Sequence[float]]) -> list[Spread]:
    spreads = median_intervals(_repeats(samples)).spread.tolist()
    return [
        Spread(len(own), 100 * spread if math.isfinite(spread) else None)
        for own, spread in zip(samples, spreads, strict=True)
    ]
