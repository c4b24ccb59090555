"""`benchgate run`: runs the suite once, and then measures again whatever its check leaves in doubt."""

import logging
import time
from dataclasses import dataclass

from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.model.reports import Report
from benchgate.model.settings import parse_settings
from benchgate.report.words import count_of
from benchgate_runner.confirming import confirming_run
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.pairing import NO_BASE, BaseUnmeasurable, as_base_failure, reason_to_pair, run_paired
from benchgate_runner.recording import Recorder, is_unsettled, unsettled_rows
from benchgate_runner.trees.packages import changed_pins
from benchgate_runner.trees.tree import checkout_tree
from benchgate_runner.turns.runs import Settled
from benchgate_runner.turns.schedule import Clock
from benchgate_runner.turns.settling import Settling

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Effort:
    """How much measuring the user allows."""

    paired: bool | None = None  # None: where the first run leaves doubt
    most_runs: int | None = None
    time_budget: float | None = None


def measure_change(recorder: Recorder, harness: Harness, effort: Effort) -> tuple[Measurement, Report | None]:
    """Builds and measures the checkout until its check is settled. Returns the last measurement and the check."""
    if failure := harness.build():
        return Measurement([], failure), recorder.record(Measurement([], failure))
    has_driver, most_rounds = harness.has_driver(), effort.most_runs or SETTLED_AFTER_ROUNDS
    if effort.paired and not has_driver:
        return run_paired(recorder, harness, most_rounds)
    start = time.monotonic()
    head = harness.run()
    clock = Clock.for_suite(time.monotonic() - start, effort.time_budget)
    report = recorder.record(head)
    may_pair = effort.paired or (
        effort.paired is None and effort.most_runs != 1 and (has_driver or report is not None)
    )
    if may_pair and not (head.failure or recorder.baseline.baseline_run_ids):
        try:
            reason = None
            if has_driver:
                first = report or recorder.look(recorder.baseline.wait)
                if settled := _settle(recorder, harness, head, first, clock, everything=bool(effort.paired)):
                    report = recorder.record_turns(first.summary.revision.base_commit, settled)
                    reason = "Some benchmarks cannot run alone" if settled.needs_whole_runs else None
            elif report:
                reason = reason_to_pair(report, in_ci=bool(recorder.workspace.job))
            if reason:
                _require_own_packages(recorder, harness)
                logger.info(f"{reason} (--no-paired leaves it at that).")
                return run_paired(recorder, harness, most_rounds)
        except BaseUnmeasurable as error:
            if effort.paired:
                raise
            logger.info(f"Going on without a paired run: {error}.")
    return _confirm(recorder, harness, head, report, effort.most_runs or SETTLED_AFTER_RUNS)


def _confirm(
    recorder: Recorder, harness: Harness, head: Measurement, report: Report | None, most_runs: int
) -> tuple[Measurement, Report | None]:
    """Measures the checkout again while history leaves a slowdown unconfirmed."""
    for _ in range(1, most_runs):
        if not report or head.failure or not is_unsettled(report):
            break
        rows = unsettled_rows(report)
        part = confirming_run(harness, head.outputs, rows) if harness.has_driver() else None
        if part is None:
            logger.info(f"Running the suite again to settle {count_of(len(rows), 'slowdown')}.")
            head = harness.run()
        report = recorder.record(part or head, partial=part is not None)
    return head, report


def _require_own_packages(recorder: Recorder, harness: Harness) -> None:
    git, base_commit = recorder.workspace.git, recorder.look(0).summary.revision.base_commit
    if git and base_commit and (pins := changed_pins(git, base_commit, harness)):
        raise BaseUnmeasurable(
            f"the base would lack the packages of its own {pins}; install them with --build"
        )


def _settle(
    recorder: Recorder, harness: Harness, head: Measurement, report: Report, clock: Clock, *, everything: bool
) -> Settled | None:
    """Measures the doubtful rows in turns with the base, if there are any."""
    workspace, base_commit = recorder.workspace, report.summary.revision.base_commit
    if not workspace.git or not base_commit:
        if everything:
            raise BaseUnmeasurable(NO_BASE)
        return None
    with checkout_tree(workspace.git, harness) as tree, as_base_failure(base_commit, harness):
        settings = parse_settings(workspace.settings_text())
        settling = Settling(workspace.git, harness, base_commit, tree, head.outputs, settings, clock)
        return settling.settle(
            report, everything=everything, jobs=max(recorder.run.shard.count, 1) if recorder.run.shard else 1
        )
