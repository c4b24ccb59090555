"""Applies acknowledgements to a verdict, and decides the check."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import takewhile

from benchgate.acks.held import OWN, Held, HeldChanges
from benchgate.acks.rule import Move, accepted_move, accepted_removal
from benchgate.history.journal import Journal
from benchgate.history.levels import carried, reference
from benchgate.history.plan import Plan
from benchgate.model.addresses import page_url
from benchgate.model.identity import describe_change, same_context
from benchgate.model.reports import Report, blocks, is_worse, may_block
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement, Environment, Revision
from benchgate.v1.verdict_pb2 import Approval, Comparison, Row, Vanished, Verdict
from benchgate_gate.checks import problems
from benchgate_gate.checks.answer_log import check_query

# A benchmark's measured rows in the verdict on another push.
RowsOf = Callable[[Revision, str], Iterable[tuple[Row, Environment]]]
Accepted = Mapping[str, list[tuple[Held, AcceptedChange]]]  # by benchmark


def decide(
    comparison: Comparison, plan: Plan, verdict: Verdict | None, default_branch: str, approvals: "Approvals"
) -> Report:
    """Returns the check's answer. `verdict` is None while it is outstanding, and if there are no results."""
    summary = pb.CheckSummary(
        revision=plan.revision,
        problems=problems.outstanding_uploads(plan),
        environments=plan.environments.values(),
        run_ids=dict.fromkeys(submission.run.run_id for submission in plan.candidate),
        settings_source=plan.settings_source,
        proposes_settings=plan.proposed_settings_text is not None,
        store_empty=plan.store_empty,
        paired=bool(plan.paired_base),
        url=page_url("check", check_query(comparison, plan)),
        history_branch=plan.policy_branch
        if plan.settings.is_release_branch(plan.policy_branch)
        else default_branch,
    )
    rows: list[Row] = []
    vanished: list[Vanished] = []
    if verdict is None:
        summary.problems.append(
            problems.ANALYSIS_OUTSTANDING if plan.candidate else problems.no_results(plan)
        )
    else:
        rows, vanished = _with_approvals(verdict, approvals)
        # What a late shard holds has not vanished.
        incomplete = {suite for suite, _ in problems.missing_shards(plan)}
        vanished = [each for each in vanished if each.suite not in incomplete]
        summary.overall.CopyFrom(verdict.overall)
        summary.coverage.CopyFrom(_coverage(rows, len(vanished), verdict))
        summary.not_run.extend(verdict.not_run)
        summary.unmatched_settings.extend(verdict.unmatched_settings)
        summary.problems.extend(problems.verdict_problems(plan, verdict, rows, vanished, summary.coverage))
    summary.status = _status(summary, rows)
    return Report(summary, rows, vanished)


def needs_approval(verdict: Verdict) -> bool:
    return bool(verdict.vanished or _worse_rows(verdict))


def find_accepted(journal: Journal, plan: Plan, verdict: Verdict) -> Accepted:
    """Returns what is accepted of the benchmarks that are worse or gone: all that a decision needs of the journal."""
    worse = _worse_rows(verdict).values()
    changed: list[Row | Vanished] = [*worse, *verdict.vanished]
    lag = max((each.baseline_lag for each in changed), default=0)
    is_merged = plan.is_on_history_branch or plan.revision.merge_queue
    held = HeldChanges(journal, plan.settings, plan.revision, lag, is_merged=is_merged)
    return {
        name: held.of(name) for name in {each.name for each in changed} | {row.former_name for row in worse}
    }


def _worse_rows(verdict: Verdict) -> dict[int, Row]:
    return {
        index: row for index, row in enumerate(takewhile(_may_need_approval, verdict.rows)) if is_worse(row)
    }


def _with_approvals(verdict: Verdict, approvals: "Approvals") -> tuple[list[Row], list[Vanished]]:
    rows = list(verdict.rows)
    for index, row in _worse_rows(verdict).items():
        if approval := approvals.of_row(row):
            rows[index] = copy(row)  # the verdict is shared between checks
            rows[index].approval.CopyFrom(approval)
    vanished = [
        Vanished(name=each.name, metric=each.metric, suite=each.suite, approval=approvals.of_removal(each))
        for each in verdict.vanished
    ]
    return rows, vanished


def _may_need_approval(row: Row) -> bool:
    return row.status <= verdict_pb2.STATUS_INSUFFICIENT  # rows are sorted by status


def _coverage(rows: Sequence[Row], vanished: int, verdict: Verdict) -> pb.Coverage:
    counts = Counter(row.status for row in rows)
    notable = list(takewhile(_may_need_approval, rows))
    worse = [row for row in notable if is_worse(row)]
    open_rows = [row for row in worse if may_block(row)]
    blocking = sum(map(blocks, open_rows))
    coverage = pb.Coverage(
        total=len(rows) + verdict.absent_row_count,
        blocking=blocking,
        suspects=len(open_rows) - blocking,
        acknowledged=sum(row.HasField("approval") and not row.restates for row in worse),
        outdated=sum(
            row.reason == verdict_pb2.REASON_BASELINE_OUTDATED and not row.report_only for row in notable
        ),
        laggards=sum(row.reason == verdict_pb2.REASON_UNLIKE_HISTORY and may_block(row) for row in notable),
        vanished=vanished,
        ignored=verdict.ignored_count,
        not_run=sum(each.benchmark_count for each in verdict.not_run),
    )
    for status, count in counts.items():
        setattr(coverage, verdict_pb2.Status.Name(status).removeprefix("STATUS_").lower(), count)
    coverage.judged = coverage.regressed + coverage.improved + coverage.stable
    return coverage


def _status(summary: pb.CheckSummary, rows: Sequence[Row]) -> pb.CheckStatus.ValueType:
    if any(problem.kind in problems.PENDING_KINDS for problem in summary.problems):
        return pb.CHECK_STATUS_PENDING
    if any(blocks(row) and not row.base_unmeasured for row in rows[: summary.coverage.regressed]):
        return pb.CHECK_STATUS_FAILURE
    if summary.problems:
        return pb.CHECK_STATUS_ACTION_REQUIRED
    return pb.CHECK_STATUS_SUCCESS if summary.coverage.judged else pb.CHECK_STATUS_SKIPPED


class Approvals:
    """Finds the acknowledgement, if any, that accepts each of a verdict's regressions and removals."""

    def __init__(self, plan: Plan, accepted: Accepted, rows_of: RowsOf) -> None:
        self._plan, self._accepted, self._rows_of = plan, accepted, rows_of

    def of_row(self, row: Row) -> Approval | None:
        accepted = [
            (held, self._still_shown(held, change, row))
            for name in (row.former_name, row.name)
            for held, change in self._accepted.get(name, ())
            if change.metric == row.metric and not change.removal
        ]
        # A slowdown that was accepted within a budget does not excuse breaking it.
        if row.HasField("budget") and all(
            (each.value > row.budget) != (row.value > row.budget) for _, each in accepted
        ):
            return None
        move = Move(
            row.metric,
            self._plan.environments[row.environment_id],
            row.lower_is_better,
            before=reference(row),
            after=row.value,
            noise=abs(row.value) * row.noise_percent / 100,
            newest=OWN,
            oldest=row.baseline_lag - 1,
        )
        return _approval(accepted_move(move, accepted))

    def of_removal(self, gone: Vanished) -> Approval | None:
        accepted = self._accepted.get(gone.name, [])
        return _approval(accepted_removal(gone.metric, OWN, gone.baseline_lag - 1, accepted))

    def _still_shown(self, held: Held, change: AcceptedChange, row: Row) -> AcceptedChange:
        """Returns the accepted move, cut to what its change went on to show if a later push repaired it."""
        if not held.later_push or held.landing.newest >= row.baseline_lag:
            return change
        shown = [
            carried(change.baseline, each.baseline, each.value)
            for each, environment in self._rows_of(held.later_push, row.former_name or row.name)
            if each.metric == row.metric and each.HasField("baseline")
            if same_context(environment, change.environment)
        ]
        best, worst = (min, max) if row.lower_is_better else (max, min)
        cut = copy(change)
        cut.value = best(change.value, worst(shown, default=change.value))
        return cut


def _approval(given: Acknowledgement | None) -> Approval | None:
    if given is None:
        return None
    return Approval(
        author=given.author,
        reason=given.reason,
        time=given.create_time,
        change=describe_change(given.revision),
    )
