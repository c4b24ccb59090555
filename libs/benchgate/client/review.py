"""Calls about what checks were answered, and what people decided."""

from benchgate.client.connection import ServiceClient
from benchgate.report.commit_names import commit_meant
from benchgate.v1 import review_pb2 as pb
from benchgate.v1.records_pb2 import Commit
from benchgate.v1.review_pb2_grpc import ReviewServiceStub


class ReviewClient(ServiceClient[ReviewServiceStub]):
    """Lists pushes with their answers, and decisions, and finds commits."""

    _host, _stub_class = "gate", ReviewServiceStub

    def pushes(self, request: pb.ListPushesRequest) -> pb.ListPushesResponse:
        return self._call(self._stub.ListPushes, request)

    def report_of(self, answer: pb.Answer) -> pb.AnswerReport:
        revision = answer.revision
        request = pb.GetAnswerRequest(repository=revision.repository, commit=revision.commit, id=answer.id)
        return self._call(self._stub.GetAnswer, request).report

    def decisions(self, request: pb.ListDecisionsRequest) -> pb.ListDecisionsResponse:
        return self._call(self._stub.ListDecisions, request)

    def commits(self, repository: str, search: str) -> list[Commit]:
        request = pb.FindCommitsRequest(repository=repository, search=search)
        return list(self._call(self._stub.FindCommits, request).commits)

    def commit(self, repository: str, name: str) -> Commit | None:
        """Returns the commit that a hash means, or the part of one that reports show."""
        found = {each.id: each for each in self.commits(repository, name)}
        return found.get(commit_meant(name, found))

    def choices(self, request: pb.ListChoicesRequest) -> pb.ListChoicesResponse:
        return self._call(self._stub.ListChoices, request)
