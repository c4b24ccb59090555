"""Decides a check from its verdict, its acknowledgements and whatever else stands in its way."""

from collections import Counter
from collections.abc import Sequence

from benchgate.history.plan import Plan
from benchgate.model.addresses import page_url
from benchgate.model.reports import Report, blocks, is_worse, may_block, notable_rows
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1 import verdict_pb2
from benchgate.v1.verdict_pb2 import Comparison, Row, Vanished, Verdict
from benchgate_gate.checks import problems
from benchgate_gate.checks.answer_log import check_query
from benchgate_gate.checks.approvals import Approvals


def decide(
    comparison: Comparison, plan: Plan, verdict: Verdict | None, default_branch: str, approvals: Approvals
) -> Report:
    """Returns the check's answer. `verdict` is None while it is outstanding, and if there are no results."""
    summary = pb.CheckSummary(
        revision=plan.revision,
        problems=problems.outstanding_uploads(plan, verdict),
        environments=plan.environments.values(),
        run_ids=dict.fromkeys(submission.run.run_id for submission in plan.candidate),
        settings_source=plan.settings_source,
        proposes_settings=plan.proposed_settings_text is not None,
        dropped_suites=plan.dropped_suites,
        store_empty=plan.store_empty,
        paired=bool(plan.paired_base or plan.turns),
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
        rows, vanished = approvals.applied_to(verdict)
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


def _coverage(rows: Sequence[Row], vanished: int, verdict: Verdict) -> pb.Coverage:
    counts = Counter(row.status for row in rows)
    notable = notable_rows(rows)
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
