"""What the queue and its runners agree on."""

from benchgate.model.identity import is_branch_push
from benchgate.model.patterns import matches_any
from benchgate.v1.jobs_pb2 import JOB_STATE_QUEUED, JOB_STATE_RUNNING, Job, Runner
from benchgate.v1.records_pb2 import Revision

LOG_CHARACTERS = 1 << 16  # of each attempt: enough for a compiler's last errors
LONGEST_LEASE_SECONDS = 3600


def is_open(job: Job) -> bool:
    return job.state in (JOB_STATE_QUEUED, JOB_STATE_RUNNING)


def is_allowed(runner: Runner, revision: Revision) -> bool:
    """Returns whether the runner takes this revision, going by what the revision says of itself."""
    return (
        matches_any(runner.branches, revision.branch)
        if is_branch_push(revision)
        else runner.takes_pull_requests
    )
