"""The jobs that nobody asks for: bisections of findings, and measurements of a change's base."""

import time

from benchgate.history.plan import Plan
from benchgate.model.identity import hash64, is_full_hash
from benchgate.model.jobs import is_allowed
from benchgate.runtime.host import Host
from benchgate.store.scans import FindingTable
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.trend_pb2 import FINDING_KIND_STEP, FINDING_STATE_OPEN, Finding
from benchgate.v1.verdict_pb2 import STATUS_REGRESSED, Verdict
from benchgate_analysis.jobs.queue import Queue

_NEW_SECONDS = 7 * 24 * 3600  # so that a first runner does not spend its first month on old findings


class Bisections:
    def __init__(self, host: Host, queue: Queue) -> None:
        self._findings = FindingTable(host.store.database)
        self._queue = queue

    def enqueue(self, repository: str) -> None:
        """Queues a bisection of each new finding that a runner could narrow. Its id follows from the finding's."""
        runners = self._queue.runners(repository)
        if not runners:
            return
        for finding in sorted(self._wide_findings(repository), key=_largest_first):
            job_id, task = f"{hash64('bisection', finding.id):016x}", _task_for(finding)
            is_served = any(
                each.testbed == task.testbed and is_allowed(each, task.revision) for each in runners
            )
            is_new = finding.find_time.seconds > time.time() - _NEW_SECONDS
            if is_served and is_new and not self._queue.tables.one(repository, job_id):
                self._queue.record(repository, job_id, pb.JobEvent(enqueued=task))

    def is_needed(self, task: pb.Task) -> bool:
        """Whether the finding still needs it. Another bisection's runs, a blessing or a fix may have come first."""
        return any(
            each.id == task.bisection.finding_id for each in self._wide_findings(task.revision.repository)
        )

    def _wide_findings(self, repository: str) -> list[Finding]:
        return [
            each
            for each in self._findings.current(repository)
            if (each.kind, each.status, each.state)
            == (FINDING_KIND_STEP, STATUS_REGRESSED, FINDING_STATE_OPEN)
            if each.unmeasured_count and not each.quiet and is_full_hash(each.good_commit)
        ]


def _largest_first(finding: Finding) -> float:
    return finding.change_percent if finding.HasField("change_percent") else -float("inf")


def _task_for(finding: Finding) -> pb.Task:
    return pb.Task(
        revision=Revision(repository=finding.repository, commit=finding.latest.commit, branch=finding.branch),
        testbed=finding.environment.testbed,
        bisection=pb.BisectionTask(
            finding_id=finding.id,
            good_commit=finding.good_commit,
            name=finding.name,
            metric=finding.metric,
            machine_key=finding.environment.machine_key,
        ),
    )


def queue_base(queue: Queue, plan: Plan, verdict: Verdict) -> bool:
    """Queues the base commit, once, if only measuring it can settle the check. Returns whether a runner has it."""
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
