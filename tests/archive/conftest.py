import uuid
from dataclasses import replace

import pytest

from tests.support.project import Project


@pytest.fixture
def team(shared_engine, tmp_path):
    """A clone of a bare remote."""
    return Team(Project.create(tmp_path / "clone", server=""))


class Team:
    def __init__(self, clone):
        self.clone, self.remote, self.archive = clone, clone.folder.with_name("remote.git"), "git"
        clone.git("init", "--bare", "--initial-branch=main", self.remote)
        self.as_new_store()

    def as_new_store(self):
        """Renames the repository, for which the shared engine is as empty as a lost cache."""
        self.clone.repository = f"github.com/example/{uuid.uuid4().hex}"
        url = f"https://{self.clone.repository}.git"
        self.clone.git("remote", "set-url", "origin", url)
        self.clone.git("config", "--replace-all", f"url.{self.remote}.insteadOf", url)

    def developer(self):
        return self._with(replace(self.clone, env={}))

    def job(self, branch="main"):
        (job := replace(self.clone)).as_github_job(ref=f"refs/heads/{branch}")
        return self._with(job)

    def pull_request_job(self, branch="feature"):
        (job := replace(self.clone)).as_pull_request_job(1, branch)
        return self._with(job)

    def history(self, commits, **levels):
        for _ in range(commits):
            self.clone.commit()
            self.clone.git("push", "origin", "main")
            self.job().measure(**levels)

    def files(self):
        git = ("--git-dir", self.remote)
        tips = self.clone.git(*git, "for-each-ref", "--format=%(refname)", "refs/benchgate").split()
        return [
            name for tip in tips for name in self.clone.git(*git, "ls-tree", "-r", "--name-only", tip).split()
        ]

    def _with(self, project):
        project.env["BENCHGATE_ARCHIVE"] = self.archive
        return project
