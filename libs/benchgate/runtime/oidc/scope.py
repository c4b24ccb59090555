"""Keeps a CI job to the pull request, branch and pipeline that its forge signed."""

from typing import Any

from benchgate.errors import Forbidden
from benchgate.model.patterns import matches_any
from benchgate.model.tokens import holder_of
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.records_pb2 import Revision, Run
from benchgate.v1.tokens_pb2 import ROLE_READ, JobScope, Token
from benchgate.v1.verdict_pb2 import Comparison


def keep_in_scope(token: Token, message: Any) -> None:
    """Refuses what the job would store for another. It may ask about another, but that answer is not recorded."""
    if not isinstance(message, Run | RecordCommitsRequest | Comparison):
        return
    foreign = _foreign_part(token.job, message.revision)
    if not foreign and ROLE_READ not in token.roles:  # a job that only reads has nothing of its own
        message.revision.pipeline = token.job.pipeline or message.revision.pipeline
    elif isinstance(message, Comparison):
        message.unrecorded = True
    else:
        raise Forbidden(
            f"{holder_of(token)} may not store results for {foreign}; "
            "measure what the job was started for, or set BENCHGATE_TOKEN"
        )


def _foreign_part(scope: JobScope, revision: Revision) -> str:
    """Returns, in words, what the revision names that is not the job's own, or nothing."""
    if scope.HasField("pull_request") and revision.pull_request != scope.pull_request:
        return (
            f"pull request {revision.pull_request}"
            if revision.pull_request
            else "code outside its pull request"
        )
    if scope.branches and not matches_any(scope.branches, revision.branch):
        return f"the branch {revision.branch}" if revision.branch else "code outside its branch"
    if scope.commit and revision.commit != scope.commit:
        return f"the commit {revision.commit}"
    if scope.default_branch and revision.default_branch not in ("", scope.default_branch):
        return f"a repository whose default branch is {revision.default_branch}"
    return ""
