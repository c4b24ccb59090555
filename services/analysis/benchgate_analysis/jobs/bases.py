"""Queues a change's base commit for a runner, where only measuring it can settle the check."""

from benchgate.history.plan import Plan
from benchgate.model.identity import hash64, is_full_hash
from benchgate.model.jobs import is_allowed
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Verdict
from benchgate_analysis.jobs.queue import Queue


def queue_base(queue: Queue, plan: Plan, verdict: Verdict) -> bool:
    """Returns whether a runner has been asked. A job's id follows from its commit, so none is queued twice."""
    testbeds = {plan.environments[row.environment_id].testbed for row in verdict.rows if row.base_unmeasured}
    repository = plan.revision.repository
    base = Revision(repository=repository, commit=plan.revision.base_commit, branch=plan.policy_branch)
    runners = queue.runners(repository) if testbeds and is_full_hash(base.commit) else []
    served = testbeds & {each.testbed for each in runners if is_allowed(each, base)}
    for testbed in served:
        job_id = f"{hash64('base', base.commit, base.branch, testbed):016x}"
        if not queue.tables.one(repository, job_id):
            queue.record(repository, job_id, pb.JobEvent(enqueued=pb.Task(revision=base, testbed=testbed)))
    return bool(served)
