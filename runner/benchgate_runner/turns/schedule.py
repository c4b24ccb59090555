"""Takes rounds of the benchmarks that are still open, in fresh sessions, until they are settled or time is up."""

import logging
import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from benchgate.report.words import count_of
from benchgate.stats.call import Call
from benchgate.stats.sequential import FEWEST_ROUNDS, Estimate, is_settled
from benchgate_runner.drivers.driver import Driver, DriverError, Session
from benchgate_runner.turns.layout import is_layout
from benchgate_runner.turns.rounds import BASE, Rounds, SideFailed

logger = logging.getLogger(__name__)

_MOST_ROUNDS = 100
# So that a budget which is too short for all benchmarks settles the likeliest, and does not start on each.
_MOST_AT_ONCE = 25
_MOST_FAILURES_IN_A_ROW = 5
_PROGRESS_SECONDS = 5
_PATIENCE_SUITES, _LEAST_PATIENCE = 0.8, 30
_LIMIT_SUITES, _LEAST_LIMIT = 10, 180
_TURN_SUITES, _LEAST_TURN = 3, 10


class _TimeIsUp(Exception):
    pass


@dataclass(slots=True)
class Clock:
    """The time budget. It runs only while rounds do, so builds are free."""

    patience: float  # after these seconds, only benchmarks that may be slower go on
    limit: float
    suite_seconds: float = math.inf
    spent: float = 0.0
    _since: float | None = None
    _turn_ends: float = math.inf

    @classmethod
    def for_suite(cls, suite_seconds: float, budget: float | None) -> "Clock":
        """Returns the user's budget, or else one that about doubles the job unless something is slower."""
        if budget is not None:
            return cls(budget, budget, suite_seconds)
        patience = max(_LEAST_PATIENCE, _PATIENCE_SUITES * suite_seconds)
        return cls(patience, max(_LEAST_LIMIT, _LIMIT_SUITES * suite_seconds), suite_seconds)

    def start(self) -> None:
        self._since = time.monotonic()

    def stop(self) -> None:
        self.spent, self._since = self.seconds, None

    @property
    def seconds(self) -> float:
        return self.spent + (0 if self._since is None else time.monotonic() - self._since)

    @property
    def longest_turn(self) -> float:
        """Beyond this, a benchmark hangs."""
        return _LEAST_TURN + _TURN_SUITES * self.suite_seconds

    def start_turn(self) -> None:
        self._turn_ends = self.seconds + self.longest_turn

    def end_turns(self) -> None:
        self._turn_ends = math.inf

    def watch(self) -> None:
        """Ends the turn that is running when the time is up."""
        if self._since is not None and self.seconds > self.limit:
            raise _TimeIsUp
        if self.seconds > self._turn_ends:
            raise DriverError(f"a turn took over {self.longest_turn:.0f} s")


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
    is_layout: bool | None = None  # None: nothing has been counted

    def judge(self, rows: int) -> None:
        estimates = {metric: each for metric in self.floors if (each := self.rounds.track.estimate(metric))}
        self.calls = {metric: each.call(self.floors[metric], rows) for metric, each in estimates.items()}
        self.move = max((each.move for each in estimates.values()), default=0.0)
        self.may_be_slower = self.rounds.may_hide_a_cost or any(
            _may_be_slower(each, self.floors[metric])
            for metric, each in estimates.items()
            if not is_settled(self.calls[metric])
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
    return is_near or estimate.move + 2 * estimate.error >= 3 * floor


def take_rounds(base: Driver, head: Driver, cases: Sequence[Case], rows: int, clock: Clock) -> None:
    """Measures the cases, which come in the suite's order. `rows` is how many share the chance of a false block."""
    clock.start()
    said, failures = -math.inf, 0
    try:
        with suppress(_TimeIsUp):
            for due in _due(cases, clock):
                if clock.seconds - said >= _PROGRESS_SECONDS:
                    said, left = clock.seconds, sum(each.is_open for each in cases)
                    logger.info(f"In turns: {count_of(left, 'benchmark')} to settle, {said:.0f} s spent.")
                failure = _take_round(base, head, due, rows, clock)
                for each in due:
                    if each.is_slower and each.is_layout is None and each.rounds.count >= 2 * FEWEST_ROUNDS:
                        each.is_layout = is_layout(base, head, each.rounds, each.move)
                failures = failures + 1 if failure else 0
                if failures >= _MOST_FAILURES_IN_A_ROW and not any(each.rounds.count for each in cases):
                    for each in cases:
                        each.failure = each.failure or failure
    finally:
        clock.stop()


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


def _take_round(
    base: Driver, head: Driver, cases: Sequence[Case], rows: int, clock: Clock
) -> SideFailed | None:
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
                return failure
            finally:
                clock.end_turns()
            case.judge(rows)
    return None


@contextmanager
def fresh_sessions(
    base: Driver, head: Driver, benchmarks: Sequence[Rounds]
) -> Iterator[tuple[Session, Session]]:
    """Yields both sides' sessions for one round."""
    seed = random.randrange(1, 1 << 31)
    base_names, head_names = zip(*(each.names for each in benchmarks), strict=True)
    with base.session(base_names, seed) as on_base, head.session(head_names, seed) as on_head:
        yield on_base, on_head
