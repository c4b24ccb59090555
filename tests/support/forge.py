"""A repository on a forge: pull requests, and jobs on checkouts of depth 1 as actions/checkout makes them."""

import itertools
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.support.github_api import GitHubApi
from tests.support.project import Project

FORK = "stranger/fork"
_serial = itertools.count()


def checkout(origin, ref, branch=None):
    """Only `ref` is fetched. A branch gets its local and remote-tracking names; anything else is detached."""
    folder = origin.folder.parent / f"checkout{next(_serial)}"
    folder.mkdir()
    job = Project(folder, origin.server, origin.repository, {}, origin.rng)
    tracking = f"refs/remotes/origin/{branch}" if branch else "refs/remotes/pull/merge"
    job.git("init", "--initial-branch=master")
    job.git("remote", "add", "origin", origin.folder.as_uri())
    job.git("fetch", "--no-tags", "--depth=1", "origin", f"+{ref}:{tracking}")
    job.git("checkout", *(["-B", branch] if branch else ["--detach"]), tracking)
    return job


def push_proposal(origin, number, branch="feature", files=None):
    """Adds a commit to the branch, and makes its test merge onto main. Returns the commit."""
    origin.switch(branch, None if origin.git("branch", "--list", branch) else "main")
    head = origin.commit(files=files)
    origin.git("switch", "--detach", "main")
    origin.git("merge", "--no-ff", "--message", "Test merge", head)
    origin.git("update-ref", f"refs/pull/{number}/merge", "HEAD")
    origin.switch("main")
    return head


@dataclass
class Forge:
    origin: Project
    api: GitHubApi

    def push(self, number=1, branch="feature", source=None, files=None):
        head = push_proposal(self.origin, number, branch, files)
        self.api.set_pull(number, head, branch, source)
        return head

    def job(self, event_name="push", event=None, ref="refs/heads/main", token="write", **variables):
        branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
        job = checkout(self.origin, ref, branch)
        job.summary = job.folder.with_suffix(".md")
        variables |= {"TOKEN": token, "API_URL": self.api.url, "STEP_SUMMARY": str(job.summary)}
        job.as_github_job(event_name, ref, event, **variables)
        return job

    def pull_request_job(self, number=1):
        pull = self.api.pulls[number]
        return self.job(
            "pull_request",
            {"action": "synchronize", "pull_request": pull},
            f"refs/pull/{number}/merge",
            token="read" if pull["head"]["repo"]["full_name"] == FORK else "write",
            HEAD_REF=pull["head"]["ref"],
            BASE_REF="main",
        )

    def merge_group_job(self, number=1):
        base = self.origin.git("rev-parse", "main")
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        self.origin.git("update-ref", ref, f"refs/pull/{number}/merge")
        return self.job(
            "merge_group", {"merge_group": {"base_ref": "refs/heads/main", "base_sha": base}}, ref
        )

    def job_after(self, number=1):
        """The workflow_run job that follows the pull request's own."""
        head = self.api.pulls[number]["head"]
        run = {
            "id": 77,
            "event": "pull_request",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "head_repository": head["repo"],
            "pull_requests": [],
        }
        return self.job("workflow_run", {"action": "completed", "workflow_run": run})

    def comment_job(self, text, login="maintainer", number=1, time=None):
        event = {
            "action": "created",
            "issue": {"number": number, "pull_request": {}},
            "comment": {"body": text, "created_at": time or _now()},
            "sender": {"login": login},
        }
        return self.job("issue_comment", event)

    def label_job(self, label="benchgate-ack", login="maintainer", number=1):
        pull = self.api.pulls[number] | {"updated_at": _now()}
        event = {
            "action": "labeled",
            "label": {"name": label},
            "pull_request": pull,
            "sender": {"login": login},
        }
        return self.job("pull_request_target", event)


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
