"""Settles a check's doubtful rows: chooses the benchmarks and their base, and makes runs of their rounds."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.model.identity import is_branch_push
from benchgate.model.reports import Report
from benchgate.model.settings import Settings
from benchgate.report.doubt import floor_of, is_in_doubt, is_sequential, looks_worse, needs_base
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import TIMING_FLOOR
from benchgate.v1.records_pb2 import BENCHMARK_EDIT_CARRIED, BENCHMARK_EDIT_ONE_SIDED, BenchmarkEdit
from benchgate.v1.verdict_pb2 import Row
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.harness import Harness
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.packages import changed_pins
from benchgate_runner.trees.tree import Tree, commit_tree, kept_tree
from benchgate_runner.trees.worktree import changed_files
from benchgate_runner.turns.control import absent_files, control
from benchgate_runner.turns.rounds import BASE, InSuite, Rounds
from benchgate_runner.turns.runs import Settled
from benchgate_runner.turns.schedule import Case, Clock, take_rounds

logger = logging.getLogger(__name__)

_LONGEST_BATCH = 1.0  # seconds, which few harnesses pass by default
_MOST_BATCHES = 10


@dataclass(slots=True)
class Settling:
    git: Git
    harness: Harness
    base_commit: str
    head: Tree
    suite: Sequence[Output]  # what the head's run of the suite gave
    settings: Settings
    clock: Clock
    _edits: dict[str, BenchmarkEdit.ValueType] = field(default_factory=dict)

    def settle(self, report: Report, *, everything: bool = False, jobs: int = 1) -> Settled | None:
        """Measures the benchmarks in doubt, if any. `jobs` share the check's chance of a false block.

        Raises `InvalidInput` if the base cannot be built, or runs none of them.
        """
        rows = _to_settle(report, everything)
        if not (wanted := self._by_benchmark(rows)):
            return None
        count = jobs * sum(map(len, wanted.values()))
        # Where history has the base, it knows what has vanished.
        lists_base = all(row.baseline_lag or not row.HasField("baseline") for row in report.rows)
        logger.info(
            f"Measuring {count_of(len(wanted), 'benchmark')} in turns with {short_commit(self.base_commit)}."
        )
        head = self.head.driver(self.clock.watch)
        edited = self._edited_files(head, list(wanted))
        cases: dict[str, Case] = {}
        with ExitStack() as trees:
            tree = trees.enter_context(kept_tree(self.git, self.base_commit, self.harness))
            base = tree.driver(self.clock.watch)
            absent = [] if self.head.way_back else absent_files(self.git, tree.root)
            listed = base.names() if lists_base or self.settings.renames else None
            former = {self.settings.current_name(name): name for name in listed or ()}
            if edited:
                cases = self._with_new_versions(edited, {name: wanted[name] for name in edited}, head, count)
            rest = {
                name: self._case(former.get(name, name), name, own, head)
                for name, own in wanted.items()
                if name not in cases and (listed is None or name in former)
            }
            self._edits |= {name: BENCHMARK_EDIT_ONE_SIDED for name in rest if name in edited}
            take_rounds(base, head, list(rest.values()), count, self.clock)
            for each in (tree, self.head):
                each.hook.require_no_strays()
        cases |= rest
        if cases and all(each.failure and not each.rounds.count for each in cases.values()):
            raise DriverError(str(next(iter(cases.values())).failure))
        self._void_misleading(cases, head, absent)
        usual = [result for own in wanted.values() for result, _ in own]
        return Settled(self.suite, usual, cases, self._edits, list(former) if lists_base else None)

    def _void_misleading(self, cases: dict[str, Case], head: Driver, absent: Sequence[str]) -> None:
        """Leaves to history each benchmark whose turns were not those of the real base and the real suite."""
        for name, case in cases.items():
            if case.rounds.does_other_work:
                logger.info(
                    f"Turns cannot judge {name}, which runs at another speed alone than in the suite."
                )
                case.is_void = True
        git = Git(self.head.root)
        if head.shares_packages and (pins := changed_pins(git, self.base_commit, self.harness)):
            logger.info(
                f"The base ran without the packages of its own {pins}, so turns cannot rule out a slowdown. "
                "Install them with --build, such as `npm ci` or `pip install -r requirements.txt`."
            )
            for case in cases.values():
                case.is_void |= not case.is_slower
        try:
            control(git, self.harness, head, list(cases.values()), absent, self.clock)
        except SharedBuild:
            raise
        except InvalidInput as error:
            logger.info(f"This change does not run in a worktree: {error}")

    def _by_benchmark(self, rows: Sequence[Row]) -> dict[str, list[tuple[Result, Row]]]:
        """Returns the rows with their results, by the harness's name and in its order."""
        by_key = {(name, row.metric): row for row in rows for name in (row.name, row.former_name)}
        wanted = defaultdict(list)
        for result in (each for output in self.suite for each in output.results if each.value is not None):
            names = (result.name, self.settings.current_name(result.name))
            if row := next(filter(None, (by_key.get((name, result.metric)) for name in names)), None):
                wanted[result.name].append((result, row))
        return wanted

    def _edited_files(self, head: Driver, names: Sequence[str]) -> dict[str, list[Path]]:
        """Returns the files that hold each benchmark's own code and differ from the base's."""
        files = changed_files(Git(self.head.root), self.base_commit)
        found = {name: [file for file in files if head.defines(file, name)] for name in names}
        return {name: own for name, own in found.items() if own}

    def _with_new_versions(
        self,
        edited: dict[str, list[Path]],
        wanted: dict[str, list[tuple[Result, Row]]],
        head: Driver,
        count: int,
    ) -> dict[str, Case]:
        """Measures edited benchmarks on a base that has their new files. Returns those that run there."""
        files = {file.relative_to(self.head.root): file for own in edited.values() for file in own}
        cases = {name: self._case(name, name, own, head) for name, own in wanted.items()}
        try:
            with commit_tree(self.git, self.base_commit, self.harness, files) as tree:
                take_rounds(tree.driver(self.clock.watch), head, list(cases.values()), count, self.clock)
                tree.hook.require_no_strays()
        except SharedBuild:
            raise
        except InvalidInput as error:
            logger.info(f"The edited benchmarks do not run on the base: {error}")
            return {}
        kept = {
            name: each for name, each in cases.items() if not (each.failure and each.failure.side == BASE)
        }
        self._edits |= dict.fromkeys(kept, BENCHMARK_EDIT_CARRIED)
        return kept

    def _case(self, on_base: str, name: str, rows: Sequence[tuple[Result, Row]], head: Driver) -> Case:
        floors = {row.metric: floor_of(row) for _, row in rows if is_sequential(row)}
        seconds, floor = seconds_of(name, self.suite), min(floors.values(), default=TIMING_FLOOR)
        rounds = Rounds((on_base, name), seconds, floor, head.is_resident, self._in_suite(name))
        return Case(rounds, floors, any(looks_worse(row) or needs_base(row) for _, row in rows))

    def _in_suite(self, name: str) -> InSuite | None:
        if not (main := _main_timing(name, self.suite)) or not main.value:
            return None
        count = len({each.name for output in self.suite for each in output.results})
        # A few samples are whole batches, of which the best was least disturbed. Many are single iterations.
        seconds = seconds_of(name, self.suite) if len(main.samples) <= _MOST_BATCHES else main.value
        return InSuite(seconds, min(_LONGEST_BATCH, self.clock.suite_seconds / count))


def _to_settle(report: Report, everything: bool) -> list[Row]:
    """Returns a change's rows that are in doubt. A commit of a history branch has only its slowdowns confirmed."""
    revision = report.summary.revision
    is_history = revision.branch == report.summary.history_branch and is_branch_push(revision)
    rows = [row for row in report.rows if row.HasField("value") and row.rule != "static"]
    return rows if everything else list(filter(looks_worse if is_history else is_in_doubt, rows))


def seconds_of(name: str, outputs: Sequence[Output]) -> float:
    """Returns how long the suite found an iteration of the benchmark to take, or one second if it does not say."""
    main = _main_timing(name, outputs)
    return (min(main.samples, default=main.value) or 1.0) if main else 1.0


def _main_timing(name: str, outputs: Sequence[Output]) -> Result | None:
    results = [
        each for output in outputs for each in output.results if each.name == name and each.unit == "s"
    ]
    return min(results, key=lambda each: each.metric != "time", default=None)
