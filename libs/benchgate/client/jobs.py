"""Calls about the job queue, and those that `backfill` and `bisect` make."""

from collections.abc import Sequence

from benchgate.client.connection import CALL_SECONDS, Client, ServiceClient, retried
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.gaps_pb2 import AttachCulpritRequest, ListCommitRunsRequest
from benchgate.v1.gaps_pb2_grpc import GapServiceStub
from benchgate.v1.jobs_pb2_grpc import JobServiceStub
from benchgate.v1.records_pb2 import Cause, Submission


class JobClient(ServiceClient[JobServiceStub]):
    """Queues and lists jobs, and lets a runner lease one and report on it."""

    _host, _stub_class = "analysis", JobServiceStub
    _seconds = 30.0

    def enqueue(self, request: pb.EnqueueJobRequest) -> pb.EnqueueJobResponse:
        return self._call(self._stub.EnqueueJob, request)

    def get(self, repository: str, job_id: str) -> pb.Job:
        return self._call(self._stub.GetJob, pb.GetJobRequest(repository=repository, job_id=job_id)).job

    def newest(self, repository: str, limit: int = 0) -> list[pb.Job]:
        request = pb.ListJobsRequest(repository=repository, limit=limit)
        return list(self._call(self._stub.ListJobs, request).jobs)

    def cancel(self, repository: str, job_id: str, author: str) -> pb.Job:
        request = pb.CancelJobRequest(repository=repository, job_id=job_id, author=author)
        return self._call(self._stub.CancelJob, request).job

    def lease(self, request: pb.LeaseJobRequest) -> pb.LeaseJobResponse:
        return self._call(self._stub.LeaseJob, request, request.wait_seconds)

    def report(self, job: pb.Job, report: pb.AttemptReport) -> bool:
        """Reports an attempt's progress or outcome. Returns False if the lease is lost."""
        request = pb.ReportAttemptRequest(
            repository=job.task.revision.repository, job_id=job.id, report=report
        )
        return self._call(self._stub.ReportAttempt, request).accepted


@retried
def commit_runs(client: Client, repository: str, commits: Sequence[str]) -> list[Submission]:
    """Returns the stored uploads of these commits."""
    with client.calling("analysis") as channel:
        request = ListCommitRunsRequest(repository=repository, commits=commits)
        parts = GapServiceStub(channel).ListCommitRuns(request, timeout=CALL_SECONDS)
        return [each for part in parts for each in part.submissions]


@retried
def attach_culprit(
    client: Client, repository: str, finding_id: str, commit: str, author: str, causes: Sequence[Cause] = ()
) -> None:
    """Records the commit that a bisection blamed for a finding."""
    with client.calling("analysis") as channel:
        request = AttachCulpritRequest(
            repository=repository, finding_id=finding_id, commit=commit, author=author, causes=causes
        )
        GapServiceStub(channel).AttachCulprit(request, timeout=CALL_SECONDS)
