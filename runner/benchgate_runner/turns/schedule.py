"""Takes rounds of the benchmarks that are still open, in fresh sessions, until they are settled or time is up."""

import logging
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from benchgate.report.words import count_of
from benchgate.stats.call import Call
from benchgate.stats.sequential import FEWEST_ROUNDS, Estimate, is_settled
from benchgate_runner.clock import Clock, TimeIsUp
from benchgate_runner.drivers.driver import Driver, Session, Work
from benchgate_runner.turns.layout import is_layout
from benchgate_runner.turns.rounds import BASE, Rounds, SideFailed
from benchgate_runner.turns.witness import Witness

logger = logging.getLogger(__name__)

_MOST_ROUNDS = 100
# So that a budget which is too short for all benchmarks settles the likeliest, and does not start on each.
_MOST_AT_ONCE = 25
_PROGRESS_SECONDS = 5


@dataclass(eq=False, slots=True)
class Case:
    """A benchmark to settle."""

    rounds: Rounds
    floors: dict[str, float]  # of the timings that must be settled, by metric
    is_urgent: bool  # history holds it to be slower, or has nothing to say
    failure: SideFailed | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    may_be_slower: bool = False
    move: float = 0.0  # the worst of its timings
    is_void: bool = False  # its rounds do not show what the change did
    is_counted: bool = False  # or that was tried
    work: tuple[Work, Work] | None = None
    is_layout: bool = False

    def judge(self, rows: int) -> None:
        estimates = {metric: each for metric in self.floors if (each := self.rounds.track.estimate(metric))}
        self.calls = {metric: each.call(self.floors[metric], rows) for metric, each in estimates.items()}
        self.move = max((each.move for each in estimates.values()), default=0.0)
        self.may_be_slower = (
            self.rounds.may_hide_a_cost
            or self.rounds.may_have_a_worse_count
            or any(
                _may_be_slower(each, self.floors[metric])
                for metric, each in estimates.items()
                if not is_settled(self.calls[metric])
            )
        )

    @property
    def is_slower(self) -> bool:
        return any(call in (Call.REGRESSED, Call.SUSPECT) for call in self.calls.values())

    @property
    def is_open(self) -> bool:
        if self.failure or self.is_layout or self.rounds.count >= _MOST_ROUNDS:
            return False
        is_done = self.rounds.count >= FEWEST_ROUNDS and all(map(is_settled, self.calls.values()))
        return not (is_done and self.rounds.is_checked)

    @property
    def is_pressing(self) -> bool:
        return self.may_be_slower or (self.is_urgent and self.rounds.count < 2 * FEWEST_ROUNDS)


def _may_be_slower(estimate: Estimate, floor: float) -> bool:
    """Returns whether the move is near the floor, or so unsure that it may be three times that."""
    is_near = estimate.move + min(estimate.error, floor / 2) >= floor * 2 / 3
    return is_near or max(estimate.move + 2 * estimate.error, estimate.error) >= 3 * floor


def take_rounds(
    base: Driver, head: Driver, cases: Sequence[Case], rows: int, clock: Clock, witness: Witness | None = None
) -> None:
    """Measures the cases, which come in the suite's order. `rows` is how many share the chance of a false block."""
    clock.start()
    said = -math.inf
    try:
        with suppress(TimeIsUp):
            for due in _due(cases, clock):
                if clock.seconds - said >= _PROGRESS_SECONDS:
                    said, left = clock.seconds, sum(each.is_open for each in cases)
                    logger.info(f"In turns: {count_of(left, 'benchmark')} to settle, {said:.0f} s spent.")
                _take_round(base, head, due, rows, clock)
                if witness and head.is_compiled:  # more rounds of what is only layout would be wasted
                    _count(
                        witness,
                        [each for each in due if each.is_slower and each.rounds.count >= 2 * FEWEST_ROUNDS],
                    )
            if witness:
                _count(witness, [each for each in cases if each.is_slower or each.may_be_slower])
    finally:
        clock.stop()


def _count(witness: Witness, cases: Sequence[Case]) -> None:
    cases = [each for each in cases if not (each.is_counted or each.failure)]
    for case, work in zip(cases, witness.count([each.rounds for each in cases]), strict=True):
        case.is_counted, case.work = True, work
        if work and not case.rounds.track.only_waits(case.move):
            case.is_layout = is_layout(witness.head, *work, case.rounds.seconds, case.move)


def _due(cases: Sequence[Case], clock: Clock) -> Iterator[list[Case]]:
    while True:
        wanted = [
            each for each in cases if each.is_open and (each.is_pressing or clock.seconds < clock.patience)
        ]
        chosen = set(sorted(wanted, key=_priority)[:_MOST_AT_ONCE])
        if not chosen:
            return
        yield [each for each in wanted if each in chosen]


def _priority(case: Case) -> tuple[bool, int]:
    # One that is slow to settle waits until the others have had as many rounds.
    return not case.is_pressing, case.rounds.count // (3 * FEWEST_ROUNDS)


def _take_round(base: Driver, head: Driver, cases: Sequence[Case], rows: int, clock: Clock) -> None:
    """Takes a round of each case. A failure ends it, since it may have left a process broken."""
    with fresh_sessions(base, head, [each.rounds for each in cases]) as sessions:
        for case in cases:
            clock.watch()
            try:
                case.rounds.take(sessions, clock.start_turn)
            except SideFailed as failure:
                where = "the base" if failure.side == BASE else "this change"
                logger.info(f"{case.rounds.names[failure.side]} cannot take turns on {where}: {failure}")
                case.failure = failure
                return
            finally:
                clock.end_turns()
            case.judge(rows)


@contextmanager
def fresh_sessions(
    base: Driver, head: Driver, benchmarks: Sequence[Rounds]
) -> Iterator[tuple[Session, Session]]:
    """Yields both sides' sessions for one round."""
    seed = random.randrange(1, 1 << 31)
    base_names, head_names = zip(*(each.names for each in benchmarks), strict=True)
    with base.session(base_names, seed) as on_base, head.session(head_names, seed) as on_head:
        yield on_base, on_head
        on_base.leave()  # so that both end at once
