"""Runs the whole suite on base and head in turns, for a harness that has no driver."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count

from benchgate.client.git import Git
from benchgate.client.sources import Sources
from benchgate.errors import InvalidInput
from benchgate.model.identity import describe_change
from benchgate.model.reports import Report, may_block
from benchgate.report.words import short_commit
from benchgate.v1 import verdict_pb2 as pb
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.recording import Recorder, is_unsettled
from benchgate_runner.results import results_in
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.tree import Tree, checkout_tree, kept_tree

logger = logging.getLogger(__name__)

NO_BASE = "there is no base commit to measure; name one with --base, or fetch more history"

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


class BaseUnmeasurable(InvalidInput):
    """The base cannot be measured, which says nothing against the head."""


def reason_to_pair(report: Report, *, in_ci: bool) -> str | None:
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


def run_paired(recorder: Recorder, harness: Harness, most_rounds: int) -> tuple[Measurement, Report | None]:
    """Measures base and head in turns. Returns the head's last measurement, and the check."""
    git, base_commit = recorder.workspace.git, recorder.look(0).summary.revision.base_commit
    if not git or not base_commit:
        raise BaseUnmeasurable(NO_BASE)
    logger.info(f"Measuring the base, {short_commit(base_commit)}, and this change in turns.")
    with checkout_tree(git, harness) as head, ExitStack() as stack:
        with as_base_failure(base_commit, harness):
            base = stack.enter_context(kept_tree(git, base_commit, harness))
        unrecorded = []
        for number in count(1):
            logger.info(f"Round {number}")
            # Whichever side goes second may find the machine warmer, so they swap.
            early_base = _measure_base(base, base_commit) if number % 2 else None
            measurement = _placed(head.measure(), Sources(git, base_commit))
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
    with as_base_failure(commit, None):
        measurement = base.measure()
        if not any(each.error is None for each in results_in(measurement.outputs)):
            raise InvalidInput(measurement.failure or "every benchmark failed")
    return _placed(measurement, Sources(Git(base.root)))


def _placed(measurement: Measurement, sources: Sources) -> Measurement:
    profiles = [replace(each, profile=sources.place(each.profile)) for each in measurement.profiles]
    return replace(measurement, profiles=profiles)


def _has_failed(measurement: Measurement) -> bool:
    return bool(measurement.failure) or any(
        output.failure or any(result.error is not None and not result.skipped for result in output.results)
        for output in measurement.outputs
    )


@contextmanager
def as_base_failure(commit: str, harness: Harness | None) -> Iterator[None]:
    """Turns a failure into `BaseUnmeasurable`. `harness` is the checkout's, if the block builds the base."""
    try:
        yield
    except (InvalidInput, OSError) as error:
        if harness and isinstance(error, SharedBuild):
            harness.build()  # or the runs that follow, and the user, would have the base's program
        raise BaseUnmeasurable(f"cannot measure the base, {short_commit(commit)}: {error}") from error
