"""Which failures of a whole harness stand. Only another attempt at the same job clears one."""

from collections.abc import Iterable

from benchgate.history.plan import Plan
from benchgate.model.identity import pool_of
from benchgate.v1.records_pb2 import Submission


def standing_failures(plan: Plan) -> list[str]:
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
