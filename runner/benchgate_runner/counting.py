"""`benchgate run --count`: adds each benchmark's instructions to a run, and counts the base's where they are in doubt.

Counts are results of their own environment, whose machine is the toolchain. So counts of another compiler,
interpreter, libc or kind of processor are no baseline, and the base is then counted here.
"""

import logging
import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.formats.results import COUNT, measured, skipped
from benchgate.model.identity import CALLGRIND, HARDWARE, hash64
from benchgate.model.reports import Report
from benchgate.model.units import INSTRUCTIONS
from benchgate.report.words import count_of, short_commit
from benchgate.stats.defaults import COUNTED_FLOOR
from benchgate.v1.records_pb2 import Run
from benchgate.v1.verdict_pb2 import STATUS_STABLE
from benchgate_runner.counts import Counts, take_counts
from benchgate_runner.drivers import hardware
from benchgate_runner.drivers.callgrind import has_callgrind
from benchgate_runner.drivers.driver import Driver
from benchgate_runner.recording import SideRun
from benchgate_runner.results import seconds_by_name
from benchgate_runner.sides import Sides
from benchgate_runner.trees.tree import Tree, twin_tree
from benchgate_runner.turns.settling import rows_to_settle

logger = logging.getLogger(__name__)


def choose_counter() -> str:
    """Returns Callgrind, whose counts repeat more closely, or else the processor's own counter."""
    if has_callgrind():
        return CALLGRIND
    if hardware.is_available():
        return HARDWARE
    raise InvalidInput(
        "--count needs Valgrind, since this kernel gives no hardware counter; install the package valgrind"
    )


class Counting:
    def __init__(self, sides: Sides, counter: str, suite: Sequence[Output]) -> None:
        self._sides, self._counter, self._suite = sides, counter, suite
        self._contexts = {
            each.name: output.context
            for output in ([] if sides.harness.counts_whole else suite)
            for each in output.results
            if each.value is not None
        }
        self._head: dict[str, Result] = {}

    def of_head(self) -> list[Output]:
        """Returns a result for each benchmark. One that has no count is skipped, with the reason."""
        logger.info("Counting instructions.")
        self._head = self._count(self._sides.head, {name: name for name in self._contexts})
        self._sides.head_tree.hook.require_no_strays()
        return self._outputs(self._head)

    def of_base(self, report: Report, *, everything: bool) -> tuple[SideRun, SideRun] | None:
        """Counts the base for the rows that have no baseline or have moved, and returns both sides."""
        sides = self._sides
        moved = [row for row in report.rows if row.status != STATUS_STABLE and row.HasField("baseline")]
        rows = [row for row in (*rows_to_settle(report, everything), *moved) if row.metric == INSTRUCTIONS]
        asked = {name for row in rows for name in (row.name, row.former_name)}
        names = [name for name, each in self._head.items() if name in asked and each.value is not None]
        if not names:
            return None
        logger.info(f"Counting {count_of(len(names), 'benchmark')} at {short_commit(sides.base_commit)}.")
        base: dict[str, Result] = {}

        def count(_: Tree, driver: Driver, former: Mapping[str, str]) -> list[str]:
            own = self._count(driver, former)
            base.update({name: replace(each, skipped=False) for name, each in own.items()})  # or it is new
            return [name for name, each in own.items() if each.value is not None]

        sides.on_base(names, count)
        head = self._head | self._in_a_worktree(
            [name for name in base if _differ(base[name], self._head[name])]
        )
        absent = "the base does not have it"
        before = {name: base.get(name) or skipped(name, absent, INSTRUCTIONS, COUNT) for name in names}
        return (
            SideRun(Run(partial=True, edits=sides.edits), self._outputs(before)),
            SideRun(Run(partial=True), self._outputs({name: head[name] for name in names})),
        )

    def _in_a_worktree(self, names: Sequence[str]) -> dict[str, Result]:
        """Counts the change where the base was counted. Paths, Python's start and ignored files all move a count."""
        if not names:
            return {}
        logger.info(f"Counting {count_of(len(names), 'benchmark')} of this change in a worktree too.")
        with twin_tree(self._sides.git, self._sides.harness) as twin:
            counts = self._count(twin.driver(self._sides.clock.watch), {name: name for name in names})
        return {name: each for name, each in counts.items() if each.value is not None}

    def _count(self, driver: Driver, names: Mapping[str, str]) -> dict[str, Result]:
        """`names` has the driver's name for each of the head's."""
        clock, is_whole = self._sides.clock, self._sides.harness.counts_whole
        seconds = seconds_by_name(self._suite)
        counts = Counts({} if is_whole else {own: seconds[name] for name, own in names.items()})
        take_counts(clock, clock.limit, (driver, counts), by_hardware=self._counter == HARDWARE)
        if is_whole and not counts.work:
            program = Path(driver.program[0]).name
            why = next(iter(counts.missing.values()), "it is too slow for the time budget")
            if not self._suite:
                raise InvalidInput(f"cannot count the instructions of {program}: {why}")
            return {program: skipped(program, why, INSTRUCTIONS, COUNT)}
        present = {own: name for name, own in names.items()}
        results = [
            measured(present.get(own, own), INSTRUCTIONS, COUNT, samples=each.instructions)
            for own, each in counts.work.items()
        ]
        results += [
            skipped(present.get(own, own), why, INSTRUCTIONS, COUNT)
            for own, why in counts.missing.items()
            if own
        ]
        return {each.name: each for each in results}

    def _outputs(self, results: Mapping[str, Result]) -> list[Output]:
        by_context: dict[frozenset[tuple[str, str]], list[Result]] = {}
        for name, result in results.items():
            by_context.setdefault(frozenset(self._contexts.get(name, {}).items()), []).append(result)
        return [
            Output(self._counter, own, dict(context), machine_key=self._toolchain_key)
            for context, own in by_context.items()
        ]

    @cached_property
    def _toolchain_key(self) -> str:
        facts = [*self._sides.head.toolchain().items(), platform.libc_ver(), _processor_features()]
        if self._counter == CALLGRIND:
            facts.append(subprocess.run(["valgrind", "--version"], capture_output=True, text=True).stdout)
        return f"{hash64(repr(facts)):016x}"


def _differ(base: Result, head: Result) -> bool:
    return bool(base.value and head.value and abs(head.value / base.value - 1) > COUNTED_FLOOR / 2)


def _processor_features() -> str:
    """libc and runtimes choose their routines by these."""
    found = re.search(r"^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return " ".join(sorted(found[1].split())) if found else ""
