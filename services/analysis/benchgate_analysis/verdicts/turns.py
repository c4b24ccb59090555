"""Judges rows by their rounds of short turns on base and head, in place of history."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchgate.model.reports import is_worse
from benchgate.model.units import is_timed
from benchgate.report.doubt import floor_of, is_sequential, is_varying_count_worse, needs_base
from benchgate.report.rows import STATUSES, clear_baseline
from benchgate.stats.call import Call
from benchgate.stats.sequential import SIGN_CHANCE, Estimate, is_settled
from benchgate.stats.tails import sign_tail
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import BENCHMARK_EDIT_CARRIED, PAIRED_SIDE_BASE_TURNS
from benchgate_analysis.runs import MeasuredRun

_REASONS = {
    Call.STABLE: pb.REASON_WITHIN_NOISE,
    Call.REGRESSED: pb.REASON_BEYOND_NOISE,
    Call.IMPROVED: pb.REASON_BEYOND_NOISE,
    Call.SUSPECT: pb.REASON_NEEDS_CONFIRMATION,
    Call.INSUFFICIENT: pb.REASON_UNSETTLED,
}
_ROUNDS_TO_CONFIRM = 16  # where so many cannot, the machine is too busy to trust the suite's run either
_FAR = 20  # the interval of two rounds can be wider than a float


@dataclass(frozen=True, slots=True)
class Turns:
    """The two sides of one attempt."""

    base: MeasuredRun
    head: MeasuredRun

    def rounds(self) -> dict[int, tuple[list[float], list[float]]]:
        """Returns both sides' values in each round, for the series that the runner set out to settle."""
        base, head = (_samples(each) for each in (self.base, self.head))
        return {key: (base.get(key, []), values) for key, values in head.items()}


def attempts(runs: Sequence[MeasuredRun]) -> Iterator[Turns]:
    """Yields those that have both sides, oldest first."""
    sides = {(each.submissions[0].run.attempt_id, each.submissions[0].run.paired_side): each for each in runs}
    for (attempt, side), head in sides.items():
        if side != PAIRED_SIDE_BASE_TURNS and (base := sides.get((attempt, PAIRED_SIDE_BASE_TURNS))):
            yield Turns(base, head)


def judge_by_turns(turns: Turns, rows: Sequence[pb.Row], names: Sequence[str]) -> list[int]:
    """Judges the timings. Returns the places of the other rows that were measured, for their own rules.

    `names` are the rows' names in the runs.
    """
    rounds, stated, others = turns.rounds(), turns.base.submissions[0].run, []
    failures = turns.base.results.errors.keys() - turns.head.results.errors.keys()
    compared = sum(bool(head) for _, head in rounds.values())
    for place, row in enumerate(rows):
        if row.series_id not in rounds:
            continue
        base, head = rounds[row.series_id]
        row.edit = stated.edits.get(names[place], row.edit)
        if row.reason == pb.REASON_BENCHMARK_EDITED and row.edit != BENCHMARK_EDIT_CARRIED:
            continue
        work = [side.submissions[0].run.instructions.get(names[place]) for side in (turns.base, turns.head)]
        if work[0] and work[1] and is_timed(row.unit):
            row.work_change_percent = 100 * (1 - work[1] / work[0])
        if row.series_id in failures:
            if row.reason == pb.REASON_NO_MEASURED_ANCESTOR:
                is_new = row.series_id in turns.base.results.skipped
                row.status = pb.STATUS_MISSING_BASELINE if is_new else pb.STATUS_NOT_COMPARABLE
                row.reason = pb.REASON_NEW_BENCHMARK if is_new else pb.REASON_BASELINE_FAILED
        elif not is_sequential(row):
            others += [place] if base and head else []
        elif len(base) == len(head) > 1 and min(*base, *head) > 0:
            _judge(row, base, head, compared, turns.base.commit)
            if names[place] in stated.same_work and is_worse(row):
                row.status, row.reason, row.unsettled = pb.STATUS_STABLE, pb.REASON_LAYOUT, False
        elif not row.paired:
            row.unsettled = True
            if row.reason == pb.REASON_NO_MEASURED_ANCESTOR:
                row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_UNSETTLED
    return others


def left_to_turns(turns: Turns, rows: Sequence[pb.Row], places: Sequence[int]) -> list[int]:
    """Returns those of the counts that history cannot judge, or holds worse though their rounds do not agree."""
    rounds = turns.rounds()
    return [
        at
        for at in places
        if (needs_base(rows[at]) and rows[at].status != pb.STATUS_STABLE)
        or (is_varying_count_worse(rows[at]) and not _agree_on_worse(rows[at], *rounds[rows[at].series_id]))
    ]


def doubt_varying_counts(turns: Turns, rows: Sequence[pb.Row]) -> None:
    """Leaves unsettled a worse count that varies, unless its rounds agree. A runtime allocates for itself at times."""
    rounds = turns.rounds()
    for row in filter(is_worse, rows):
        if not (row.rule or _agree_on_worse(row, *rounds[row.series_id])):
            row.status, row.reason, row.unsettled = pb.STATUS_INSUFFICIENT, pb.REASON_UNSETTLED, True


def _agree_on_worse(row: pb.Row, base: Sequence[float], head: Sequence[float]) -> bool:
    if len(base) != len(head):
        return True
    worse = sum(
        after > before if row.lower_is_better else after < before
        for before, after in zip(base, head, strict=True)
    )
    is_exact = len(set(base)) == len(set(head)) == 1
    return worse > 0 if is_exact else sign_tail(worse, len(base)) <= SIGN_CHANCE


def _judge(row: pb.Row, base: list[float], head: list[float], rows: int, base_commit: str) -> None:
    estimate, floor = Estimate.of(base, head, row.lower_is_better), floor_of(row)
    call, sign = estimate.call(floor, rows), 1 if row.lower_is_better else -1

    def moved(move: float) -> float:
        return estimate.level * math.exp(sign * min(max(move, -_FAR), _FAR))

    def percent(move: float) -> float:
        return -100 * sign * (moved(move) / estimate.level - 1)

    worst, best = map(percent, estimate.interval[::-1])
    if not is_settled(call):
        if row.rounds and not row.unsettled:
            return  # an earlier attempt settled it
        row.unsettled = True
        is_unconfirmed = is_worse(row) and estimate.rounds >= _ROUNDS_TO_CONFIRM
        is_refuted = is_unconfirmed or (
            row.status != pb.STATUS_STABLE and not worst <= row.change_percent <= best
        )
        if row.HasField("baseline") and not is_refuted and (is_worse(row) or call != Call.SUSPECT):
            return
    clear_baseline(row)
    row.status, row.reason = STATUSES[call], _REASONS[call]
    row.unsettled, row.rounds, row.paired = not is_settled(call), estimate.rounds, True
    row.baseline, row.value, row.baseline_commit = estimate.level, moved(estimate.move), base_commit
    row.change_percent, row.change_low_percent, row.change_high_percent = percent(estimate.move), worst, best
    row.noise_percent = 100 * estimate.error * math.sqrt(estimate.freedom + 1)
    row.limit = moved(estimate.limit(floor, rows))
    if estimate.error:
        row.z_score = -estimate.move / estimate.error


def _samples(run: MeasuredRun) -> dict[int, list[float]]:
    samples, offsets = run.results.samples.values.tolist(), run.results.samples.offsets.tolist()
    return {key: samples[offsets[at] : offsets[at + 1]] for at, key in enumerate(run.results.series.tolist())}
