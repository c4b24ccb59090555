"""`benchgate run`: runs the suite once, measures again whatever its check leaves in doubt, and explains what blocks."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.model.reports import Report, is_of_history
from benchgate.model.settings import parse_settings
from benchgate.report.words import count_of
from benchgate_runner.affected import run_affected, unaffected_benchmarks
from benchgate_runner.base_sizes import sizes_on_both_sides
from benchgate_runner.clock import Clock
from benchgate_runner.confirming import confirming_run
from benchgate_runner.counting import Counting, choose_counter
from benchgate_runner.explaining import explain_regressions
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.pairing import NO_BASE, BaseUnmeasurable, as_base_failure, reason_to_pair, run_paired
from benchgate_runner.recording import Recorder, SideRun, is_unsettled, unsettled_rows
from benchgate_runner.sides import Sides
from benchgate_runner.trees.packages import changed_pins
from benchgate_runner.trees.worktree import require_git
from benchgate_runner.turns.settling import Settling

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Effort:
    """How much measuring the user allows."""

    paired: bool | None = None  # None: where the first run leaves doubt
    max_runs: int | None = None
    time_budget: float | None = None
    count: bool | None = None  # None: as a second witness
    explain: bool = True
    affected: bool = False


def measure_change(recorder: Recorder, harness: Harness, effort: Effort) -> tuple[Measurement, Report | None]:
    """Builds and measures the checkout until its check is settled. Returns the last measurement and the check."""
    counter = choose_counter() if effort.count and harness.words else ""
    if failure := harness.build():
        return Measurement([], failure), recorder.record(Measurement([], failure))
    has_driver, most_rounds = harness.has_driver(), effort.max_runs or SETTLED_AFTER_ROUNDS
    if effort.paired and not (has_driver or counter or harness.sized):
        return run_paired(recorder, harness, most_rounds)
    change = _Change(recorder, harness, effort, has_driver)
    with change.sides_open():
        change.run_suite(counter)
        if not (reason := change.settle()):
            change.confirm()
            change.explain()
    if reason:
        with change.with_base():
            logger.info(f"{reason} (--no-paired leaves it at that).")
            return run_paired(recorder, harness, most_rounds)
        change.confirm()
    return change.head, change.report


class _Change:
    """The steps of measuring the checkout, and where they stand."""

    def __init__(self, recorder: Recorder, harness: Harness, effort: Effort, has_driver: bool) -> None:
        self._recorder, self._harness, self._effort, self._has_driver = recorder, harness, effort, has_driver
        self.head, self._suite = Measurement([], ""), Measurement([], "")  # with counts, and without
        self.report: Report | None = None
        self._counting: Counting | None = None
        self._sides: Sides | None = None
        self._may_build_base = not recorder.baseline.baseline_run_ids and (
            effort.paired or (effort.paired is None and effort.max_runs != 1)
        )

    @contextmanager
    def sides_open(self) -> Iterator[None]:
        workspace, effort = self._recorder.workspace, self._effort
        if not (git := require_git(workspace) if effort.count or effort.affected else workspace.git):
            yield
            return
        harness = replace(self._harness, counts_whole=not self._has_driver)
        with Sides(git, harness, "", parse_settings(workspace.settings_text())) as self._sides:
            # A kept tree's path has another length than the others', which moves a count.
            self._sides.keeps_base = not effort.count
            yield

    @contextmanager
    def with_base(self) -> Iterator[None]:
        """Leaves the block if the base cannot be measured, which is an error only if the user asked for it."""
        try:
            yield
        except BaseUnmeasurable as error:
            if self._effort.paired:
                raise
            self._may_build_base = False
            logger.info(f"Going on without a paired run: {error}.")

    def run_suite(self, counter: str) -> None:
        part, start = self._affected_part(), time.monotonic()
        self.head = self._suite = part or self._harness.run(may_be_silent=bool(counter))
        if sides := self._sides:
            sides.clock = Clock.for_suite(time.monotonic() - start, self._effort.time_budget)
            if counter and not self._suite.failure:
                self._counting = Counting(sides, counter, self._suite.benchmarks)
                self.head = replace(self._suite, outputs=self._suite.outputs + self._counting.of_head())
        self.report = self._recorder.record(self.head)

    def settle(self) -> str | None:
        """Measures the doubtful rows on the base too. Returns why it takes whole runs in turns, if it does."""
        recorder, sides, everything = self._recorder, self._sides, bool(self._effort.paired)
        if (
            self.head.failure
            or not self._may_build_base
            or not (self._has_driver or self._counting or self.report or self._suite.sizes)
        ):
            return None
        first = self.report or recorder.look(recorder.baseline.wait)
        with self.with_base():
            if not (sides and first.summary.revision.base_commit):
                if everything:
                    raise BaseUnmeasurable(NO_BASE)
                return None
            sides.base_commit = first.summary.revision.base_commit
            with as_base_failure(sides.base_commit, self._harness):
                counts = self._counting.of_base(first, everything=everything) if self._counting else None
                sizes = sizes_on_both_sides(sides, self._suite, first, everything=everything)
            self._record_turns(sides, counts)
            self._record_turns(sides, sizes)
            reason = self._take_turns(sides, first) if self._has_driver else self._reason_to_pair()
            if reason and (pins := changed_pins(sides.git, sides.base_commit, self._harness)):
                raise BaseUnmeasurable(
                    f"the base would lack the packages of its own {pins}; install them with --build"
                )
            return reason
        return None

    def confirm(self) -> None:
        """Measures the checkout again while history leaves a slowdown unconfirmed."""
        harness = self._harness
        for _ in range(1, self._effort.max_runs or SETTLED_AFTER_RUNS):
            if not (self.report and self._suite.outputs and is_unsettled(self.report)) or self.head.failure:
                break
            # What rests on turns gains nothing from a run of the checkout alone.
            rows = [row for row in unsettled_rows(self.report) if not row.paired or row.HasField("budget")]
            if not rows:
                break
            part = confirming_run(harness, self._suite.benchmarks, rows) if self._has_driver else None
            if part is None:
                logger.info(f"Running the suite again to settle {count_of(len(rows), 'slowdown')}.")
                self.head = self._suite = harness.run()
            self.report = self._recorder.record(part or self.head, partial=part is not None)

    def explain(self) -> None:
        sides, recorder = self._sides, self._recorder
        may_profile = self._effort.explain and self._may_build_base and (self._has_driver or self._counting)
        if not (may_profile and sides and sides.base_commit) or self.head.failure:
            return
        report = self.report or recorder.look(recorder.baseline.wait)
        try:
            with as_base_failure(sides.base_commit, self._harness):
                profiles = explain_regressions(sides, report, self.head.benchmarks)
        except BaseUnmeasurable as error:  # the verdict stands without its causes
            logger.info(f"Going on without profiles: {error}.")
        else:
            self._record_turns(sides, profiles)

    def _affected_part(self) -> Measurement | None:
        if not (self._effort.affected and (sides := self._sides)):
            return None
        check = self._recorder.look(0)
        sides.base_commit = check.summary.revision.base_commit
        if is_of_history(check) or not (self._has_driver and sides.base_commit and self._may_build_base):
            logger.info(
                "Running every benchmark: --affected needs a change, a base to compare with and a driver."
            )
            return None
        try:
            with as_base_failure(sides.base_commit, self._harness):
                part = run_affected(sides)
            return part and self._harness.with_sizes(part)
        except BaseUnmeasurable as error:
            logger.info(f"Running every benchmark: {error}.")
            return None

    def _take_turns(self, sides: Sides, report: Report) -> str | None:
        shard, effort = self._recorder.run.shard, self._effort
        unaffected = tuple if effort.affected else partial(unaffected_benchmarks, sides)
        settling = Settling(sides, self._suite.benchmarks, effort.count is not False, unaffected)
        with as_base_failure(sides.base_commit, self._harness):
            settled = settling.settle(
                report, everything=bool(effort.paired), jobs=max(shard.count, 1) if shard else 1
            )
        self._record_turns(sides, settled.runs() if settled else None)
        return "Some benchmarks cannot run alone" if settled and settled.needs_whole_runs else None

    def _reason_to_pair(self) -> str | None:
        if not self._suite.benchmarks:
            return None
        if self._effort.paired:
            return "No driver knows the harness, so whole runs take turns"
        return reason_to_pair(self.report, in_ci=bool(self._recorder.workspace.job)) if self.report else None

    def _record_turns(self, sides: Sides, runs: tuple[SideRun, SideRun] | None) -> None:
        if runs:
            self.report = self._recorder.record_turns(sides.base_commit, runs)
