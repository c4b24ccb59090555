"""The GapService RPCs, with which a bisection reads a range's runs and names its culprit."""

from collections.abc import Iterator

import grpc

from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.model.paging import in_parts
from benchgate.runtime.decisions import attach_culprit
from benchgate.runtime.host import Host
from benchgate.store.scans import FindingTable
from benchgate.v1 import gaps_pb2 as pb
from benchgate.v1.gaps_pb2_grpc import GapServiceServicer, add_GapServiceServicer_to_server


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_GapServiceServicer_to_server, Gaps(host))


class Gaps(GapServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host

    def ListCommitRuns(
        self, request: pb.ListCommitRunsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ListCommitRunsResponse]:
        with self._host.store.journals.current(repository_name(request.repository)) as journal:
            submissions = [each for commit in request.commits for each in journal.history_at(commit)]
        for part in in_parts(submissions):
            yield pb.ListCommitRunsResponse(submissions=part)

    def AttachCulprit(
        self, request: pb.AttachCulpritRequest, context: grpc.ServicerContext
    ) -> pb.AttachCulpritResponse:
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
        attach_culprit(self._host, repository, finding.id, request.commit, request.author)
        return pb.AttachCulpritResponse()
