"""Reads back the acknowledgements that a team with no server keeps in its pull requests' comments."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from github.PullRequest import PullRequest

from benchgate.client.connection import Client, retried
from benchgate.client.github.api import GitHub, trying_to
from benchgate.client.github.comment import own_comments
from benchgate.v1.gate_pb2 import RecordAcknowledgementsRequest
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.records_pb2 import Acknowledgement

# These reach pull requests further down a stack or the merge queue, and ones whose run on main was lost.
_RECENT_COMMENTS = 200


def kept_acknowledgements(github: GitHub, pull_request: int, commit: str) -> list[Acknowledgement]:
    """Those that may bear on a pull request, or on a commit of a branch. The gate decides which do."""
    repository = github.repository
    with trying_to("read earlier acknowledgements", "pull-requests: read"):
        if pull_request:
            return _acknowledgements(github, [repository.get_pull(pull_request)])
        own = {pull.number: pull for pull in repository.get_commit(commit).get_pulls()}
        kept = []
        for acknowledgement in _acknowledgements(github, own.values()):
            revision = acknowledgement.revision
            pull = own.get(revision.pull_request) or repository.get_pull(revision.pull_request)
            if pull.merged_at:
                # After a squash or a rebase, only GitHub knows for sure which commit a pull request became.
                revision.commit = pull.merge_commit_sha or revision.commit
            # Main's store is saved, so one that it took in early could never be withdrawn.
            if pull.merged_at or revision.pull_request in own:
                kept.append(acknowledgement)
        return kept


def _acknowledgements(github: GitHub, pulls: Iterable[PullRequest]) -> list[Acknowledgement]:
    recent = islice(github.repository.get_issues_comments(sort="updated", direction="desc"), _RECENT_COMMENTS)
    comments = {each.id: each for each in chain(recent, *(pull.get_issue_comments() for pull in pulls))}
    return [one for each in own_comments(github, comments.values()) for one in each.notes.acknowledgements()]


@retried
def record_acknowledgements(
    client: Client, repository: str, acknowledgements: Sequence[Acknowledgement]
) -> None:
    with client.calling("gate") as channel:
        request = RecordAcknowledgementsRequest(repository=repository, acknowledgements=acknowledgements)
        GateServiceStub(channel).RecordAcknowledgements(request)
