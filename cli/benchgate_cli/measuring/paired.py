"""Measures base and head in turns, so that whatever the machine does, it does to both."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

from benchgate.acks.pushes import describe_change
from benchgate.errors import InvalidInput
from benchgate.model.reports import Report, may_block
from benchgate.report.words import short_commit
from benchgate.v1 import verdict_pb2 as pb
from benchgate_cli.measuring.harness import Attempt, Harness
from benchgate_cli.measuring.recording import Recorder, is_unsettled
from benchgate_cli.output import say
from benchgate_cli.trees.preparation import checkout_tree, commit_tree
from benchgate_cli.trees.tree import Tree

FIRST_ROUNDS = 3  # the fewest that show how much runs differ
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
    """Nothing is known against the head."""


def reason_to_pair(report: Report, *, in_ci: bool) -> str | None:
    """Why only measuring the base on this machine can judge the change, if that is so."""
    if report.summary.coverage.errored:
        return None
    revision = report.summary.revision
    if any(row.base_unmeasured and may_block(row) for row in report.rows):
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
    is_own = row.approval.change == describe_change(report.summary.revision)
    return row.base_unmeasured and row.HasField("approval") and not is_own


def _lacks_baseline(report: Report) -> bool:
    rows = [row for row in report.rows if row.reason not in (pb.REASON_NEW_BENCHMARK, pb.REASON_SKIPPED)]
    lacking = sum(row.reason in _CURED_BY_PAIRING or row.baseline_lag > _RECENT_COMMITS for row in rows)
    # What a merged change's acknowledgement excuses may have been repaired since.
    in_doubt = (
        row.reason == pb.REASON_BASELINE_OUTDATED or _is_excused_by_another(row, report) for row in rows
    )
    return 2 * lacking > len(rows) or any(in_doubt)


def run_paired(recorder: Recorder, harness: Harness, most_rounds: int) -> tuple[Attempt, Report | None]:
    """The head's last attempt, and the check. The checkout is already built."""
    git, base_commit = recorder.workspace.git, recorder.find_base()
    if not git or not base_commit:
        raise BaseUnmeasurable(
            "there is no base commit to measure; name one with --base, or fetch more history"
        )
    say(f"Measuring the base, {short_commit(base_commit)}, and this change in turns.")
    with checkout_tree(git, harness) as head, ExitStack() as stack:
        with _blaming_base(base_commit):
            base = stack.enter_context(commit_tree(git, base_commit, harness))
        unrecorded = []
        for number in count(1):
            say(f"Round {number}")
            # Whichever side goes second may find the machine warmer, so they swap.
            base_attempt = _measure_base(base, base_commit) if number % 2 else None
            attempt = head.measure()
            if not attempt.outputs:
                return attempt, recorder.record(attempt)
            unrecorded.append((base_attempt or _measure_base(base, base_commit), attempt))
            is_last = number >= most_rounds or _has_failed(attempt)
            if is_last or number >= FIRST_ROUNDS:
                report, unrecorded = recorder.record_pairs(base_commit, unrecorded), []
                if is_last or not report or not is_unsettled(report):
                    break
    return attempt, report


def _measure_base(base: Tree, commit: str) -> Attempt:
    """What a partly failed base did measure still counts: the change may be the one that mends it."""
    with _blaming_base(commit):
        attempt = base.measure()
        if not any(result.error is None for output in attempt.outputs for result in output.results):
            raise InvalidInput(attempt.failure or "every benchmark failed")
    return attempt


def _has_failed(attempt: Attempt) -> bool:
    return bool(attempt.failure) or any(
        output.failure or any(result.error is not None and not result.skipped for result in output.results)
        for output in attempt.outputs
    )


@contextmanager
def _blaming_base(commit: str) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, OSError) as error:
        raise BaseUnmeasurable(f"cannot measure the base, {short_commit(commit)}: {error}") from error
