"""Settles a check's doubtful rows: chooses the benchmarks, and has them take turns."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.model.reports import Report, is_of_history
from benchgate.report.doubt import floor_of, has_passed, is_in_doubt, is_sequential, looks_worse, needs_base
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.v1.verdict_pb2 import REASON_NEW_BENCHMARK, Row
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.parts import run_part
from benchgate_runner.results import main_timings, measured_in, names_in, seconds_by_name
from benchgate_runner.sides import Sides
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.packages import changed_pins
from benchgate_runner.trees.tree import Tree
from benchgate_runner.turns.control import control, differences
from benchgate_runner.turns.rounds import BASE, InSuite, Rounds
from benchgate_runner.turns.runs import Settled
from benchgate_runner.turns.schedule import Case, take_rounds
from benchgate_runner.turns.witness import Witness

logger = logging.getLogger(__name__)

_LONGEST_BATCH = 1.0  # seconds, which few harnesses pass by default
_MOST_BATCHES = 10
_FOR_THE_CONTROL = 0.2  # of the time budget
_FOR_THE_REACH = 0.25  # of the time for rows that do not look slower

_Wanted = Mapping[str, Sequence[tuple[Result, Row]]]  # by the harness's name for a benchmark


@dataclass(frozen=True)
class Settling:
    sides: Sides
    suite: Sequence[Output]  # what the head's run of the suite gave
    may_count: bool = True
    unaffected: Callable[[], Collection[str]] = tuple  # the benchmarks that the change cannot affect

    def settle(self, report: Report, *, everything: bool = False, jobs: int = 1) -> Settled | None:
        """Measures the benchmarks in doubt, if any. `jobs` share the check's chance of a false block.

        Raises `InvalidInput` if the base cannot be built, or runs none of them.
        """
        sides = self.sides
        wanted = self._by_benchmark(rows_to_settle(report, everything))
        if not (wanted := wanted if everything else self._within_reach(wanted)):
            return None
        count = jobs * sum(map(len, wanted.values()))
        # Where history has the base, it knows what has vanished. A shard of the base may hold other benchmarks.
        lists_base = jobs == 1 and all(
            row.baseline_lag or not row.HasField("baseline") for row in report.rows
        )
        has_new = jobs == 1 and any(row.reason == REASON_NEW_BENCHMARK for row in report.rows)
        logger.info(
            f"Measuring {count_of(len(wanted), 'benchmark')} in turns with {short_commit(sides.base_commit)}."
        )
        sides.even_out()
        head, _ = sides.head, sides.base
        unlike = "" if sides.head_tree.way_back else differences(sides.git, sides.base_tree.root)
        cases: dict[str, Case] = {}

        def take_turns(tree: Tree, base: Driver, names: Mapping[str, str]) -> list[str]:
            own = {name: self._case(former, name, wanted[name]) for name, former in names.items()}
            witness = Witness(base, head, sides.clock) if self.may_count else None
            take_rounds(base, head, list(own.values()), count, sides.clock, witness)
            if tree is not sides.base_tree:
                own = {name: case for name, case in own.items() if _new_version_runs(tree, base, case)}
            cases.update(own)
            return list(own)

        with sides.clock.reserving(_FOR_THE_CONTROL if unlike else 0):
            sides.on_base(list(wanted), take_turns, only_listed=lists_base or has_new)
        if cases and all(each.failure and not each.rounds.count for each in cases.values()):
            raise DriverError(str(next(iter(cases.values())).failure))
        self._void_misleading(cases, unlike)
        usual = [result for own in wanted.values() for result, _ in own]
        return Settled(self.suite, usual, cases, sides.edits, self._due() if lists_base else None)

    def _within_reach(self, wanted: _Wanted) -> _Wanted:
        """Leaves out what history has passed, though not sharply, and the change cannot affect."""
        passed = {name for name, own in wanted.items() if all(has_passed(row) for _, row in own)}
        spared: set[str] = set()
        if passed:
            with self.sides.clock.within(_FOR_THE_REACH * self.sides.clock.patience), suppress(DriverError):
                spared = passed.intersection(self.unaffected())
        if spared:
            logger.info(f"This change cannot affect {count_of(len(spared), 'benchmark')}, so history stands.")
        return {name: own for name, own in wanted.items() if name not in spared}

    def _due(self) -> list[str] | None:
        """Returns the base's benchmarks, less those that the head has too and skips when they run."""
        if (listed := self.sides.base_names) is None:
            return None
        ran = set(names_in(self.suite))
        as_ran = {self.sides.settings.current_name(name): name for name in ran}
        names = [name if name in ran else as_ran.get(name, name) for name in listed]
        skipped: set[str] = set()
        if not ran.issuperset(names):
            with suppress(DriverError):
                skipped = set(self.sides.head.names()) - ran
        return [name for name in names if name not in skipped]

    def _void_misleading(self, cases: dict[str, Case], unlike: str) -> None:
        """Leaves to history each benchmark whose turns were not those of the real base and the real suite."""
        for name, case in cases.items():
            if case.rounds.does_other_work:
                logger.info(
                    f"Turns cannot judge {name}, which runs at another speed alone than in the suite."
                )
                case.is_void = True
        sides, git = self.sides, Git(self.sides.head_tree.root)
        if sides.head.shares_packages and (pins := changed_pins(git, sides.base_commit, sides.harness)):
            logger.info(
                f"The base ran without the packages of its own {pins}, so turns cannot rule out a slowdown. "
                "Install them with --build, such as `npm ci` or `pip install -r requirements.txt`."
            )
            for case in cases.values():
                case.is_void |= not case.is_slower
        try:
            control(git, sides.harness, sides.head, list(cases.values()), unlike, sides.clock)
        except SharedBuild:
            raise
        except InvalidInput as error:
            logger.info(f"This change does not run in a worktree: {error}")

    def _by_benchmark(self, rows: Sequence[Row]) -> _Wanted:
        """Returns the rows with their results, by the harness's name and in its order."""
        by_key = {(name, row.metric): row for row in rows for name in (row.name, row.former_name)}
        wanted = defaultdict(list)
        for result in measured_in(self.suite):
            names = (result.name, self.sides.settings.current_name(result.name))
            if row := next(filter(None, (by_key.get((name, result.metric)) for name in names)), None):
                wanted[result.name].append((result, row))
        return wanted

    def _case(self, on_base: str, name: str, rows: Sequence[tuple[Result, Row]]) -> Case:
        floors = {row.metric: floor_of(row) for _, row in rows if is_sequential(row)}
        floor, is_resident = min(floors.values(), default=TIMING_FLOOR), self.sides.head.is_resident
        rounds = Rounds((on_base, name), self._seconds[name], floor, is_resident, self._in_suite.get(name))
        return Case(rounds, floors, any(looks_worse(row) or needs_base(row) for _, row in rows))

    @cached_property
    def _seconds(self) -> Mapping[str, float]:
        return seconds_by_name(self.suite)

    @cached_property
    def _in_suite(self) -> dict[str, InSuite]:
        batch, found = min(_LONGEST_BATCH, self.sides.clock.suite_seconds / len(names_in(self.suite))), {}
        for name, main in main_timings(self.suite).items():
            if main.value:
                # A few samples are whole batches, of which the best was least disturbed. Many are single iterations.
                seconds = self._seconds[name] if len(main.samples) <= _MOST_BATCHES else main.value
                found[name] = InSuite(seconds, batch if self.sides.head.repeats_in_process else seconds)
        return found


def _new_version_runs(tree: Tree, base: Driver, case: Case) -> bool:
    """Returns whether an edited benchmark works on the base. One that comes with a fix may be quick and wrong there."""
    if case.failure and case.failure.side == BASE:
        return False
    return not case.is_slower or run_part(tree.harness, base, [case.rounds.names[BASE]]) is not None


def rows_to_settle(report: Report, everything: bool) -> list[Row]:
    """Returns a change's rows that are in doubt. A commit of a history branch has only its slowdowns confirmed."""
    rows = [row for row in report.rows if row.HasField("value") and row.rule != "static"]
    return rows if everything else list(filter(looks_worse if is_of_history(report) else is_in_doubt, rows))
