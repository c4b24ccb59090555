"""What keeps a check from passing, apart from regressions. Each message says what to do."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from benchgate.history.plan import Plan
from benchgate.history.suites import pools_of, usual_suites
from benchgate.model.identity import pool_of
from benchgate.model.reports import awaits_base
from benchgate.report.words import count_of, short_commit
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1.gate_pb2 import Coverage, Problem
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.verdict_pb2 import REASON_NO_MEASURED_ANCESTOR, STATUS_ERRORED, Row, Vanished, Verdict

PENDING_KINDS = (
    pb.PROBLEM_KIND_ANALYSIS_OUTSTANDING,
    pb.PROBLEM_KIND_MISSING_SHARDS,
    pb.PROBLEM_KIND_MISSING_SUITE,
)

ANALYSIS_OUTSTANDING = Problem(
    kind=pb.PROBLEM_KIND_ANALYSIS_OUTSTANDING,
    message="The analysis did not finish in time. Check again, or allow longer with --wait.",
)

_AFTER_VANISHING = (
    "If they were left out on purpose, submit with --partial; if another job runs them, give each "
    "job a --suite; if they were removed, `benchgate ack --removed` them."
)
_AFTER_DROPPING = (
    "This change takes the suite out of benchgate.toml. "
    "If that is intended: `benchgate ack '*' --removed --reason \"...\"`."
)


def missing_shards(plan: Plan) -> dict[tuple[str, int], set[int]]:
    """Returns the shards that have not arrived, by suite and shard count. A re-run completes the first attempt."""
    arrived: dict[tuple[str, tuple[str, ...], int], set[int]] = defaultdict(set)
    for submission in plan.candidate:
        run = submission.run
        for pool in pools_of(submission, plan.candidate)[:1] if run.shard.count else ():
            arrived[run.suite, pool, run.shard.count].add(run.shard.index)
    missing: dict[tuple[str, int], set[int]] = defaultdict(set)
    for (suite, _, count), indexes in arrived.items():
        if absent := set(range(1, count + 1)) - indexes:
            missing[suite, count] |= absent
    return missing


def outstanding_uploads(plan: Plan, verdict: Verdict | None) -> Iterator[Problem]:
    for (suite, count), absent in missing_shards(plan).items():
        shards = ", ".join(f"{index}/{count}" for index in sorted(absent))
        yield Problem(
            kind=pb.PROBLEM_KIND_MISSING_SHARDS,
            message=f"Shard {shards}{_of_suite(suite)} has not arrived. Wait for that job, or run it again. "
            "A shard with nothing to measure says so with `benchgate submit --empty`.",
        )
    arrived = {submission.run.suite for submission in plan.candidate}
    arrived |= {*plan.dropped_suites} - {*plan.settings.required_suites}  # no job is left to run those
    if verdict and not arrived.issuperset(plan.expected_suites):
        # A suite whose benchmarks have all reported under other suites was renamed.
        lacking = {each.suite for each in verdict.not_run} | {each.suite for each in verdict.vanished}
        arrived |= usual_suites(plan.window) - lacking - {*plan.settings.required_suites}
    for suite in plan.expected_suites:
        if suite not in arrived:
            yield Problem(
                kind=pb.PROBLEM_KIND_MISSING_SUITE,
                message=f"{_suite(suite)} has not arrived. Wait for its job or, if it has nothing to measure, "
                f"run `benchgate submit --empty{f' --suite {shlex.quote(suite)}' if suite else ''}`.",
            )


def no_results(plan: Plan) -> Problem:
    revision = plan.revision
    where = f"commit {short_commit(revision.commit)} of {revision.repository}"
    if revision.diff_hash:
        where = f"the uncommitted changes on {where}"
    return Problem(
        kind=pb.PROBLEM_KIND_NO_RESULTS,
        message=f"There are no results for {where}. Measure it with `benchgate run` or `benchgate submit`.",
    )


def verdict_problems(
    plan: Plan, verdict: Verdict, rows: Sequence[Row], vanished: Sequence[Vanished], coverage: Coverage
) -> Iterator[Problem]:
    for failure in _standing_failures(plan):
        yield Problem(
            kind=pb.PROBLEM_KIND_HARNESS_FAILED,
            message=f"The harness failed: {failure.rstrip('.')}. Fix it and measure again.",
        )
    if coverage.errored and (
        errored := sum(row.status == STATUS_ERRORED and not row.report_only for row in verdict.rows)
    ):
        yield Problem(
            kind=pb.PROBLEM_KIND_ERRORED_ROWS,
            message=f"{count_of(errored, 'result')} failed. A later run that succeeds clears that.",
        )
    unexplained = [each for each in vanished if not each.HasField("approval")]
    for suite, count in Counter(each.suite for each in unexplained if not each.metric).items():
        if 2 * count > verdict.suite_sizes.get(suite, 2 * count):
            cure = _AFTER_DROPPING if suite in plan.dropped_suites else _AFTER_VANISHING
            yield Problem(
                kind=pb.PROBLEM_KIND_SUITE_VANISHED,
                message=f"{count} of {verdict.suite_sizes[suite]} benchmarks{_of_suite(suite)} have vanished. {cure}",
            )
    if unsure := sum(map(awaits_base, rows[: coverage.regressed + coverage.errored + coverage.insufficient])):
        queued = " A runner has been asked to measure it too; check again when it has." * verdict.base_queued
        yield Problem(
            kind=pb.PROBLEM_KIND_BASE_UNMEASURED,
            message=f"The base, {short_commit(plan.revision.base_commit)}, is unmeasured, so the target branch may "
            f"be the cause of {count_of(unsure, 'slowdown')}. `benchgate run --paired -- CMD` settles it.{queued}",
        )
    yield from _too_shallow(plan, verdict)
    counts = {
        "unconfirmed": coverage.suspects + coverage.laggards,
        "new": coverage.missing_baseline,
        "vanished": len(unexplained),
        "unjudged": coverage.insufficient + coverage.not_comparable,
    }
    for blocker in plan.blockers:
        if counts[blocker]:
            yield Problem(
                kind=pb.PROBLEM_KIND_BLOCKED_BY_SETTINGS,
                message=f"The settings block on {blocker} benchmarks, and this check has {counts[blocker]}.",
                blocker=blocker,
            )


def _too_shallow(plan: Plan, verdict: Verdict) -> Iterator[Problem]:
    # More ancestry helps only if the store holds something to find there.
    if plan.store_empty or not (plan.base_is_unknown or plan.line_is_cut):
        return
    if not any(row.reason == REASON_NO_MEASURED_ANCESTOR for row in verdict.rows):
        return
    target = plan.policy_branch
    refspec = shlex.quote(f"+refs/heads/{target}:refs/remotes/origin/{target}")
    yield Problem(
        kind=pb.PROBLEM_KIND_ANCESTRY_TOO_SHALLOW,
        message="The known ancestry ends before any measured commit. In the clone, run "
        f"`git fetch --unshallow origin {refspec}`, then check again. Without git, say what to compare with: "
        "--base COMMIT, or --baseline latest_default.",
    )


def _suite(suite: str) -> str:
    return f"The suite {suite!r}" if suite else "The suite without a name"


def _of_suite(suite: str) -> str:
    return f" of suite {suite!r}" if suite else ""


def _standing_failures(plan: Plan) -> list[str]:
    """Returns the failures of a whole harness that no later attempt at the same job has cleared."""
    return list(
        dict.fromkeys(
            failed.run.harness_failure
            for place, failed in enumerate(plan.candidate)
            if failed.run.harness_failure and not _is_cleared(plan, place)
        )
    )


def _is_cleared(plan: Plan, place: int) -> bool:
    failed = plan.candidate[place]
    retries = [later for later in plan.candidate[place + 1 :] if _retries(later, failed)]
    if not retries:
        return False
    if failed.environments:
        return _harnesses(retries) >= _harnesses([failed])
    # Nobody knows which harness it was, so every one that this job runs on the target must have succeeded.
    succeeded = [each for each in plan.candidate if _same_job(each, failed) and not each.run.harness_failure]
    for measured in plan.window:
        if usual := [
            each for each in measured.submissions if _same_job(each, failed) and not each.run.partial
        ]:
            return failed.run.partial or _harnesses(succeeded) >= _harnesses(usual)
    return True


def _retries(later: Submission, failed: Submission) -> bool:
    # Submitting the file that a failed attempt left behind is not another attempt.
    is_new = later.run.run_id != failed.run.run_id or later.run.attempt_id not in ("", failed.run.attempt_id)
    is_as_wide = failed.run.partial or not later.run.partial
    return is_new and is_as_wide and not later.run.harness_failure and _same_job(later, failed)


def _same_job(one: Submission, other: Submission) -> bool:
    keys = {one.run.job_key, other.run.job_key} - {""}
    return (one.run.suite, one.run.shard.index) == (other.run.suite, other.run.shard.index) and len(keys) <= 1


def _harnesses(submissions: Iterable[Submission]) -> set[tuple[str, ...]]:
    return {(each.harness, *pool_of(each)) for submission in submissions for each in submission.environments}
