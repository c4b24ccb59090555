"""Calls about the job queue."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchgate.client.connection import Client, retried
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.jobs_pb2_grpc import JobServiceStub

_CALL_SECONDS = 30.0


class JobClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    @retried
    def enqueue(self, request: pb.EnqueueJobRequest) -> pb.EnqueueJobResponse:
        with self._calling() as service:
            return service.EnqueueJob(request, timeout=_CALL_SECONDS)

    @retried
    def get(self, repository: str, job_id: str) -> pb.Job:
        with self._calling() as service:
            return service.GetJob(
                pb.GetJobRequest(repository=repository, job_id=job_id), timeout=_CALL_SECONDS
            ).job

    @retried
    def newest(self, repository: str, limit: int = 0) -> list[pb.Job]:
        with self._calling() as service:
            request = pb.ListJobsRequest(repository=repository, limit=limit)
            return list(service.ListJobs(request, timeout=_CALL_SECONDS).jobs)

    @retried
    def cancel(self, repository: str, job_id: str, author: str) -> pb.Job:
        with self._calling() as service:
            request = pb.CancelJobRequest(repository=repository, job_id=job_id, author=author)
            return service.CancelJob(request, timeout=_CALL_SECONDS).job

    @retried
    def lease(self, request: pb.LeaseJobRequest) -> pb.LeaseJobResponse:
        with self._calling() as service:
            return service.LeaseJob(request, timeout=request.wait_seconds + _CALL_SECONDS)

    @retried
    def report(self, job: pb.Job, report: pb.AttemptReport) -> bool:
        """False when the lease is lost."""
        with self._calling() as service:
            request = pb.ReportAttemptRequest(
                repository=job.task.revision.repository, job_id=job.id, report=report
            )
            return service.ReportAttempt(request, timeout=_CALL_SECONDS).accepted

    @contextmanager
    def _calling(self) -> Iterator[JobServiceStub]:
        with self._client.calling("analysis") as channel:
            yield JobServiceStub(channel)
