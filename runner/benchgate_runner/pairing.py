"""`benchgate run`: measures a change, again if need be, or in turns with its base so that noise cancels."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

from benchgate.errors import InvalidInput
from benchgate.model.identity import describe_change
from benchgate.model.limits import SETTLED_AFTER_ROUNDS, SETTLED_AFTER_RUNS
from benchgate.model.reports import Report, may_block
from benchgate.report.words import count_of, short_commit
from benchgate.v1 import verdict_pb2 as pb
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.recording import Recorder, is_unsettled, unsettled_rows
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.tree import Tree, checkout_tree, commit_tree

logger = logging.getLogger(__name__)

_FIRST_ROUNDS = 3  # the fewest that show how much runs differ
# Further back, a difference is about as likely to be the target branch's doing as the pull request's.
_RECENT_COMMITS = 20
_CURED_BY_PAIRING = (
    pb.REASON_NO_MEASURED_ANCESTOR,
    pb.REASON_OTHER_MACHINE,
    pb.REASON_OTHER_CONTEXT,
    pb.REASON_BASELINE_FAILED,
    pb.REASON_TOO_LITTLE_HISTORY,
)


class _BaseUnmeasurable(InvalidInput):
    """The base cannot be measured, which says nothing against the head."""


def measure_change(
    recorder: Recorder, harness: Harness, paired: bool | None, most_runs: int | None
) -> tuple[Measurement, Report | None]:
    """Builds and measures the checkout until its check is settled. Returns the last measurement and the check.

    With `paired` None, the base is measured too if history cannot judge the first run.
    """
    if failure := harness.build():
        return Measurement([], failure), recorder.record(Measurement([], failure))
    if paired:
        return _run_paired(recorder, harness, most_runs or SETTLED_AFTER_ROUNDS)
    head = harness.run()
    report = recorder.record(head)
    may_pair = paired is None and most_runs != 1 and not (head.failure or recorder.baseline.baseline_run_ids)
    if report and may_pair and (reason := _reason_to_pair(report, in_ci=bool(recorder.workspace.job))):
        logger.info(f"{reason} (--no-paired leaves it at that).")
        try:
            return _run_paired(recorder, harness, most_runs or SETTLED_AFTER_ROUNDS)
        except _BaseUnmeasurable as error:
            logger.info(f"Going on without a paired run: {error}.")
    for _ in range(1, most_runs or SETTLED_AFTER_RUNS):
        if not report or head.failure or not is_unsettled(report):
            break
        logger.info(f"Running the suite again to settle {count_of(unsettled_rows(report), 'slowdown')}.")
        head = harness.run()
        report = recorder.record(head)
    return head, report


def _reason_to_pair(report: Report, *, in_ci: bool) -> str | None:
    """Returns why only measuring the base on this machine can judge the change, if that is so."""
    if report.summary.coverage.errored:
        return None
    revision = report.summary.revision
    if any(
        row.base_unmeasured and (may_block(row) or _is_excused_by_another(row, report)) for row in report.rows
    ):
        return "The base is unmeasured, so the target branch may be the cause"
    reasons = {row.reason for row in report.rows if may_block(row)}
    is_pull_request = in_ci and bool(revision.pull_request or revision.merge_queue)
    is_change = is_pull_request or bool(revision.diff_hash) or revision.branch != revision.default_branch
    if is_pull_request and _lacks_baseline(report):
        return "This machine has no recent baseline for the pull request"
    # Another machine moves a whole run as well as a change can, and running again on it tells nothing.
    if is_change and pb.REASON_UNLIKE_HISTORY in reasons:
        return "Most benchmarks moved together, and left some behind"
    if is_pull_request and pb.REASON_WHOLE_RUN_SHIFTED in reasons:
        return "Most benchmarks moved together, which may be this machine's doing"
    return None


def _is_excused_by_another(row: pb.Row, report: Report) -> bool:
    """Whether another change's acknowledgement excuses the row. A merged fix may have repaired it since."""
    return row.HasField("approval") and row.approval.change != describe_change(report.summary.revision)


def _lacks_baseline(report: Report) -> bool:
    rows = [row for row in report.rows if row.reason not in (pb.REASON_NEW_BENCHMARK, pb.REASON_SKIPPED)]
    lacking = sum(row.reason in _CURED_BY_PAIRING or row.baseline_lag > _RECENT_COMMITS for row in rows)
    return 2 * lacking > len(rows) or any(row.reason == pb.REASON_BASELINE_OUTDATED for row in rows)


def _run_paired(recorder: Recorder, harness: Harness, most_rounds: int) -> tuple[Measurement, Report | None]:
    """Measures base and head in turns. Returns the head's last measurement, and the check."""
    git, base_commit = recorder.workspace.git, recorder.find_base()
    if not git or not base_commit:
        raise _BaseUnmeasurable(
            "there is no base commit to measure; name one with --base, or fetch more history"
        )
    logger.info(f"Measuring the base, {short_commit(base_commit)}, and this change in turns.")
    with checkout_tree(git, harness) as head, ExitStack() as stack:
        with _as_base_failure(base_commit):
            try:
                base = stack.enter_context(commit_tree(git, base_commit, harness))
            except SharedBuild:
                harness.build()  # or the runs that follow, and the user, would have the base's program
                raise
        unrecorded = []
        for number in count(1):
            logger.info(f"Round {number}")
            # Whichever side goes second may find the machine warmer, so they swap.
            early_base = _measure_base(base, base_commit) if number % 2 else None
            measurement = head.measure()
            if not measurement.outputs:
                return measurement, recorder.record(measurement)
            unrecorded.append((early_base or _measure_base(base, base_commit), measurement))
            is_last = number >= most_rounds or _has_failed(measurement)
            if is_last or number >= _FIRST_ROUNDS:
                report, unrecorded = recorder.record_pairs(base_commit, unrecorded), []
                if is_last or not report or not is_unsettled(report):
                    break
    return measurement, report


def _measure_base(base: Tree, commit: str) -> Measurement:
    """Measures the base, which may partly fail: the change may be the one that mends it."""
    with _as_base_failure(commit):
        measurement = base.measure()
        if not any(result.error is None for output in measurement.outputs for result in output.results):
            raise InvalidInput(measurement.failure or "every benchmark failed")
    return measurement


def _has_failed(measurement: Measurement) -> bool:
    return bool(measurement.failure) or any(
        output.failure or any(result.error is not None and not result.skipped for result in output.results)
        for output in measurement.outputs
    )


@contextmanager
def _as_base_failure(commit: str) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, OSError) as error:
        raise _BaseUnmeasurable(f"cannot measure the base, {short_commit(commit)}: {error}") from error
