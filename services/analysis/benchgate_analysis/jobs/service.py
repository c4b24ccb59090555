"""The RPCs of runners: JobService, and GapService for their bisections."""

from collections.abc import Iterator

import grpc

from benchgate.errors import InvalidInput
from benchgate.history.watch import move_id
from benchgate.model.identity import hash64, is_full_hash, repository_name
from benchgate.model.jobs import LOG_CHARACTERS, LONGEST_LEASE_SECONDS, is_open
from benchgate.model.limits import MAX_ERROR_CHARACTERS, MAX_NAME_CHARACTERS
from benchgate.model.paging import in_parts
from benchgate.runtime.decisions import attach_culprit
from benchgate.runtime.host import Host
from benchgate.store.scans import FindingTable
from benchgate.v1 import gaps_pb2
from benchgate.v1 import jobs_pb2 as pb
from benchgate.v1.events_pb2 import ChangeFound
from benchgate.v1.gaps_pb2_grpc import GapServiceServicer, add_GapServiceServicer_to_server
from benchgate.v1.jobs_pb2_grpc import JobServiceServicer, add_JobServiceServicer_to_server
from benchgate_analysis.jobs.automatic import Bisections
from benchgate_analysis.jobs.leases import Leases
from benchgate_analysis.jobs.queue import Queue, replay

_LISTED, _MOST_LISTED = 20, 1000
_LONGEST_WAIT_SECONDS = 60
_REPORTABLE = set(pb.AttemptState.values()) - {pb.ATTEMPT_STATE_UNSPECIFIED, pb.ATTEMPT_STATE_EXPIRED}


def install(host: Host) -> None:
    queue = Queue(host)
    bisections = Bisections(host, queue)
    host.bus.consume(ChangeFound, "bisections", lambda event: bisections.enqueue(event.repository))
    host.serve(pb.DESCRIPTOR, add_JobServiceServicer_to_server, Jobs(queue, Leases(host, queue, bisections)))
    host.serve(gaps_pb2.DESCRIPTOR, add_GapServiceServicer_to_server, Gaps(host))


class Jobs(JobServiceServicer):
    def __init__(self, queue: Queue, leases: Leases) -> None:
        self._queue, self._leases = queue, leases

    def EnqueueJob(
        self, request: pb.EnqueueJobRequest, context: grpc.ServicerContext
    ) -> pb.EnqueueJobResponse:
        task = pb.Task(revision=request.header.run.revision, testbed=request.testbed)
        repository = task.revision.repository = repository_name(task.revision.repository)
        if not task.revision.from_fork:
            task.revision.pipeline = ""  # trusted runs count for every pipeline, so those share one job
        if not is_full_hash(task.revision.commit) or task.revision.diff_hash:
            raise InvalidInput("a job is for one pushed commit; name it by its full hash")
        if not request.request_id or task.ByteSize() > MAX_NAME_CHARACTERS:
            raise InvalidInput(
                f"give a request_id, and names of at most {MAX_NAME_CHARACTERS:,} bytes in all"
            )
        job = next(
            (each for each in self._queue.open_jobs(repository, task.testbed) if each.task == task), None
        )
        if job is None:
            job_id = f"{hash64(request.request_id, task.SerializeToString()):016x}"
            job = self._queue.record(repository, job_id, pb.JobEvent(enqueued=task))
        has_runner = any(each.testbed == task.testbed for each in self._queue.runners(repository))
        return pb.EnqueueJobResponse(job=job, has_runner=has_runner)

    def GetJob(self, request: pb.GetJobRequest, context: grpc.ServicerContext) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._queue.get(repository_name(request.repository), request.job_id))

    def ListJobs(self, request: pb.ListJobsRequest, context: grpc.ServicerContext) -> pb.ListJobsResponse:
        limit = min(request.limit or _LISTED, _MOST_LISTED)
        jobs = list(map(replay, self._queue.tables.newest(repository_name(request.repository), limit)))
        for attempt in (each for job in jobs for each in job.attempts):
            attempt.ClearField("log")
        return pb.ListJobsResponse(jobs=jobs)

    def CancelJob(self, request: pb.CancelJobRequest, context: grpc.ServicerContext) -> pb.CancelJobResponse:
        repository = repository_name(request.repository)
        job = self._queue.get(repository, request.job_id)
        if is_open(job):
            event = pb.JobEvent(cancelled=f"cancelled by {request.author[:MAX_NAME_CHARACTERS] or 'a user'}")
            job = self._queue.record(repository, job.id, event)
        return pb.CancelJobResponse(job=job)

    def LeaseJob(self, request: pb.LeaseJobRequest, context: grpc.ServicerContext) -> pb.LeaseJobResponse:
        request.runner.repository = repository_name(request.runner.repository)
        if not request.lease_id or not request.runner.name or request.ByteSize() > MAX_NAME_CHARACTERS:
            raise InvalidInput(
                f"give a lease_id and a runner's name, in at most {MAX_NAME_CHARACTERS:,} bytes"
            )
        if not 1 <= request.lease_seconds <= LONGEST_LEASE_SECONDS:
            raise InvalidInput(f"lease_seconds must be from 1 to {LONGEST_LEASE_SECONDS:,}")
        if not 0 <= request.wait_seconds <= _LONGEST_WAIT_SECONDS:
            raise InvalidInput(f"wait_seconds must be from 0 to {_LONGEST_WAIT_SECONDS}")
        return self._leases.lease(request)

    def ReportAttempt(
        self, request: pb.ReportAttemptRequest, context: grpc.ServicerContext
    ) -> pb.ReportAttemptResponse:
        report = request.report
        if report.state not in _REPORTABLE:
            raise InvalidInput("give the attempt's state: running, succeeded, failed, refused or released")
        report.log, report.summary = report.log[-LOG_CHARACTERS:], report.summary[:MAX_ERROR_CHARACTERS]
        accepted = self._queue.report(repository_name(request.repository), request.job_id, report)
        return pb.ReportAttemptResponse(accepted=accepted)


class Gaps(GapServiceServicer):
    """Lets a bisection read the runs of a finding's range, and name its culprit."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def ListCommitRuns(
        self, request: gaps_pb2.ListCommitRunsRequest, context: grpc.ServicerContext
    ) -> Iterator[gaps_pb2.ListCommitRunsResponse]:
        with self._host.store.journals.current(repository_name(request.repository)) as journal:
            submissions = [each for commit in request.commits for each in journal.history_at(commit)]
        for part in in_parts(submissions):
            yield gaps_pb2.ListCommitRunsResponse(submissions=part)

    def AttachCulprit(
        self, request: gaps_pb2.AttachCulpritRequest, context: grpc.ServicerContext
    ) -> gaps_pb2.AttachCulpritResponse:
        repository = repository_name(request.repository)
        findings = FindingTable(self._host.store.database).current(repository)
        finding = next((each for each in findings if each.id == request.finding_id), None)
        if finding is None:
            raise InvalidInput(
                f"{repository} has no finding {request.finding_id!r}; `benchgate scan` lists them"
            )
        with self._host.store.journals.current(repository) as journal:
            if request.commit not in journal.graph.line(journal.tip(finding.branch)):
                raise InvalidInput(
                    f"commit {request.commit} is not on the first-parent line of {finding.branch}"
                )
        attach_culprit(
            self._host,
            repository,
            finding.id,
            request.commit,
            request.author,
            request.causes,
            move_id(finding),
        )
        return gaps_pb2.AttachCulpritResponse()
