"""A repository whose CI jobs come in by OIDC tokens, with the claims that the forges document."""

import itertools
from dataclasses import dataclass, replace

from benchgate.client import Client, Credentials
from benchgate.client.tokens import TokenClient
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.records_pb2 import Revision
from tests.support.issuer import AUDIENCE
from tests.support.project import Project
from tests.support.runs import edge, upload

ADMIN = "the admin's secret"
MAIN, PROPOSE, READ, ACKNOWLEDGE = (
    [pb.ROLE_SUBMIT_MAIN],
    [pb.ROLE_SUBMIT_PULL_REQUESTS],
    [pb.ROLE_READ],
    [pb.ROLE_ACKNOWLEDGE],
)
QUEUED = "gh-readonly-queue/main/pr-7-0abc"
WORKFLOWS = ("--ack-workflow", "ack.yml", "--fork-workflow", ".github/workflows/forks.yml")
WORKFLOWS += ("--ack-workflow", "both.yml", "--fork-workflow", "both.yml")
numbers = itertools.count(100)


@dataclass
class Allowed:
    """A repository whose jobs have been allowed, on GitHub or on GitLab."""

    project: Project
    issuer: object
    id: str = ""

    @property
    def path(self):
        return self.project.repository.partition("/")[2]

    def admin(self, *arguments):
        return replace(self.project, env={"BENCHGATE_TOKEN": ADMIN}).benchgate("allow", *arguments)

    def allow(self, provider, *options):
        self.id = self.id or str(next(numbers))
        terms = ("--id", self.id, "--issuer", f"{self.issuer.url}/{provider}", "--audience", AUDIENCE)
        branches = ("--default-branch", "main", "--release-branch", "release/*")
        return self.admin(provider, *terms, *branches, "--json", *options).json

    def github(self, event="push", ref="refs/heads/main", workflow="bench.yml", **claims):
        return {
            "iss": f"{self.issuer.url}/github",
            "repository": self.path,
            "repository_id": self.id,
            "event_name": event,
            "ref": ref,
            "ref_protected": "false",
            "head_ref": "",
            "workflow_ref": f"{self.path}/.github/workflows/{workflow}@{ref}",
            "run_id": "41",
            "actor": "ada",
        } | claims

    def gitlab(self, source="push", ref="main", **claims):
        return {
            "iss": f"{self.issuer.url}/gitlab",
            "project_id": self.id,
            "project_path": self.path,
            "job_project_id": self.id,
            "job_project_path": self.path,
            "pipeline_id": "41",
            "pipeline_source": source,
            "ref": ref,
            "ref_type": "branch",
            "ref_protected": "false",
            "sha": "own",
            "user_login": "ada",
        } | claims

    def client(self, claims, **signing):
        return Client(self.project.server, Credentials(self.issuer.sign(claims, **signing)))

    def caller(self, claims, **signing):
        with self.client(claims, **signing) as client:
            return TokenClient(client).caller().token

    def submit(self, claims, commit="own", **stated):
        run = upload(self.project.repository, commit, {"parse": 1}, run_id=str(next(numbers)))
        run.header.run.revision.MergeFrom(Revision(default_branch="main", pipeline="another"))
        for name, value in stated.items():
            setattr(run.header.run.revision, name, value)
        with self.client(claims) as client:
            client.submit([run], [edge(commit)])
