"""What a job may do, from the claims that GitHub or GitLab signed.

A job's code can fetch its token, so a role must suit whoever can put code into such a job. The ref alone does not
say that: several events carry the default branch's ref while they handle a stranger's pull request.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from benchgate.errors import Unauthenticated
from benchgate.model.identity import QUEUE_BRANCH
from benchgate.model.patterns import matches_any
from benchgate.v1.tokens_pb2 import (
    PROVIDER_GITHUB,
    ROLE_ACKNOWLEDGE,
    ROLE_READ,
    ROLE_SUBMIT_MAIN,
    ROLE_SUBMIT_PULL_REQUESTS,
    AllowedJobs,
    JobScope,
    Role,
)

_PULL_REF = re.compile(r"refs/pull/([0-9]{1,18})/merge")
# These run a branch's own code, and only somebody who may write to the repository can start them.
_GITHUB_BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch")
_GITLAB_BRANCH_SOURCES = ("push", "schedule", "web", "api", "trigger", "pipeline")
# Their ref is the source branch, which in a fork may be called main. A child does not say what started its parent.
_GITLAB_PROPOSAL_SOURCES = ("merge_request_event", "external_pull_request_event", "parent_pipeline")


class Grant(NamedTuple):
    role: Role.ValueType
    scope: JobScope


class GitHubClaims(msgspec.Struct, frozen=True):
    repository_id: str
    path: str = msgspec.field(name="repository")
    pipeline: str = msgspec.field(name="run_id")
    event_name: str
    ref: str = ""
    ref_protected: str = ""
    head_ref: str = ""
    workflow_ref: str = ""
    actor: str = ""

    @property
    def holder(self) -> str:
        return f"{self.actor} via GitHub Actions"

    @property
    def description(self) -> str:
        return f"{self.event_name} on {self.ref}"

    def grant(self, allowed: AllowedJobs) -> Grant:
        branch = self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else ""
        if self.event_name == "pull_request" and (pull := _PULL_REF.fullmatch(self.ref)):
            return _proposal(
                JobScope(pipeline=self.pipeline, pull_request=int(pull[1]), branches=[self.head_ref])
            )
        # Anyone who may push can give a branch such a name, but not this event.
        if self.event_name == "merge_group" and (queued := QUEUE_BRANCH.fullmatch(branch)):
            return _proposal(JobScope(pipeline=self.pipeline, pull_request=int(queued[2]), branches=[branch]))
        if self.event_name in _GITHUB_BRANCH_EVENTS and branch:
            return _of_branch(allowed, branch, self.ref_protected, self.pipeline)
        # One file may answer both events. The job that handles a stranger's results must not accept them too.
        role, workflows = (
            (ROLE_SUBMIT_PULL_REQUESTS, allowed.fork_workflows)
            if self.event_name == "workflow_run"
            else (ROLE_ACKNOWLEDGE, allowed.acknowledging_workflows)
        )
        named = (f"{self.path}/.github/workflows/{each}@{self.ref}" for each in workflows)
        is_named = branch == allowed.default_branch and self.workflow_ref in named
        return Grant(role if is_named else ROLE_READ, JobScope())


class GitLabClaims(msgspec.Struct, frozen=True):
    # From GitLab 18.4, `project_` names a merge request's source, and `job_project_` where the job runs.
    project_id: str
    project_path: str
    pipeline: str = msgspec.field(name="pipeline_id")
    pipeline_source: str
    ref: str
    ref_type: str
    sha: str
    ref_protected: str = ""
    job_project_id: str = ""
    job_project_path: str = ""
    user_login: str | None = None

    @property
    def repository_id(self) -> str:
        return self.job_project_id or self.project_id

    @property
    def path(self) -> str:
        return self.job_project_path or self.project_path

    @property
    def holder(self) -> str:
        return f"{self.user_login or 'nobody'} via GitLab CI"

    @property
    def description(self) -> str:
        return f"{self.pipeline_source} on {self.ref_type} {self.ref}"

    def grant(self, allowed: AllowedJobs) -> Grant:
        if self.ref_type == "branch" and self.pipeline_source in _GITLAB_PROPOSAL_SOURCES:
            # GitLab does not sign the merge request's number, so the commit stands in for it.
            return _proposal(JobScope(pipeline=self.pipeline, branches=[self.ref], commit=self.sha))
        is_own_branch = self.ref_type == "branch" and self.project_id == self.repository_id
        if is_own_branch and self.pipeline_source in _GITLAB_BRANCH_SOURCES:
            return _of_branch(allowed, self.ref, self.ref_protected, self.pipeline)
        return Grant(ROLE_READ, JobScope())


def read_claims(claims: Mapping[str, Any], allowed: AllowedJobs) -> GitHubClaims | GitLabClaims:
    try:
        if allowed.provider == PROVIDER_GITHUB:
            return msgspec.convert(claims, GitHubClaims)
        return msgspec.convert(claims, GitLabClaims)
    except msgspec.ValidationError as error:
        raise Unauthenticated(
            f"the OIDC token is not a CI job's ({error}); ask an admin to check the issuer in `benchgate allow list`"
        ) from error


def _proposal(scope: JobScope) -> Grant:
    return Grant(ROLE_SUBMIT_PULL_REQUESTS, scope)


def _of_branch(allowed: AllowedJobs, branch: str, protected: str, pipeline: str) -> Grant:
    scope = JobScope(pipeline=pipeline, pull_request=0, branches=[branch])
    if branch == allowed.default_branch:
        scope.branches.extend(allowed.release_branches)  # on GitHub, only its jobs can run on a schedule
    elif protected == "true" and matches_any(allowed.release_branches, branch):
        scope.default_branch = allowed.default_branch
    else:
        return _proposal(scope)
    scope.branches.append("")  # a backfill or a bisection may not know a commit's branch
    return Grant(ROLE_SUBMIT_MAIN, scope)
