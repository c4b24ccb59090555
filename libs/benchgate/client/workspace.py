"""Works out which revision a command is about, from its options, git and the CI provider, in that order."""

import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchgate.client.ci import Job, detect_job
from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.model.identity import checkout_pipeline, is_full_hash, is_proposal, repository_name
from benchgate.model.settings import SETTINGS_FILE, parse_settings
from benchgate.v1.records_pb2 import Commit, Revision

_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True, slots=True)
class Overrides:
    """What the command's options say about the revision."""

    repo: str = ""
    commit: str = ""
    branch: str = ""
    default_branch: str = ""
    pull_request: int = 0
    base: str = ""
    fetch: bool = True


@dataclass(frozen=True)
class Workspace:
    folder: Path
    git: Git | None
    job: Job | None  # None outside CI
    overrides: Overrides

    @classmethod
    def here(cls, overrides: Overrides) -> "Workspace":
        return cls(Path.cwd(), Git.discover(Path.cwd()), detect_job(os.environ), overrides)

    @property
    def root(self) -> Path:
        return self.git.root if self.git else self.folder

    @cached_property
    def head(self) -> str:
        return self.git.resolve("HEAD") if self.git else ""

    @cached_property
    def repository(self) -> str:
        git = self.git
        remote = git.text("config", f"remote.{git.remote()}.url") if git and not self.overrides.repo else ""
        # A remote that is a folder is a mirror or a cache, so the provider's name for it is better.
        is_folder = ":" not in remote or remote.startswith("file:")
        # A fork's job may have cloned the fork, while its results belong to the repository that it proposes to.
        stated = self.job.repository if self.job and (is_folder or self.job.from_fork) else ""
        if name := self.overrides.repo or stated or remote:
            return repository_name(name)
        if not git:
            raise InvalidInput(f"{self.folder} is not in a git repository; run this in one, or pass --repo")
        # The first commit names a repository without a remote, wherever its folder moves.
        first = git.text("rev-list", "--first-parent", "--max-parents=0", self._require_head())
        return f"local/{first[:12]}"

    @cached_property
    def commit(self) -> str:
        if asked := self.overrides.commit:
            found = self.git.resolve(asked) if self.git else ""
            # A full hash may be one that this clone has not fetched, and --repo may name another repository.
            if self.git and not (found or self.overrides.repo or is_full_hash(asked)):
                raise InvalidInput(
                    f"--commit {asked} is no commit of this repository; check it, or give the full hash"
                )
            return found or asked
        if self.git:
            return self._require_head()
        if self.job and self.job.commit:
            return self.job.commit
        raise InvalidInput(
            f"{self.folder} is not in a git repository; run this in one, or pass --repo and --commit"
        )

    @cached_property
    def described_commit(self) -> Commit | None:
        """The commit with its parents and subject, or None where git lacks it."""
        git = self.git
        return git.describe([self.commit])[0] if git and git.resolve(self.commit) else None

    def full_name_of(self, commit: str) -> str:
        """Returns a commit's full hash. A name that git lacks stays, since an imported file may have it."""
        return (self.git.resolve(commit) if self.git and commit else "") or commit

    def require_revision(self) -> tuple[str, str]:
        """Returns the commit and the repository, so that their lack is refused before a harness runs."""
        self.settings_text()
        return self.commit, self.repository

    def diff_hash(self, ignored: Iterable[Path] = ()) -> str:
        """Returns a hash of the uncommitted edits. With `--commit`, the tree counts as clean."""
        return self.git.diff_hash(ignored) if self.git and not self.overrides.commit else ""

    def settings_text(self) -> str:
        """Returns the working tree's settings. Wrong ones are refused here, so that they cannot reach main."""
        file = self.root / SETTINGS_FILE
        text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
        parse_settings(text)
        return text

    def revision(self, stored_default_branch: str) -> Revision:
        """Returns the revision without its diff hash, patch and fork point, which `locate` adds."""
        overrides, job = self.overrides, self.job_for_commit
        default_branch = self.default_branch(stored_default_branch)
        revision = Revision(
            repository=self.repository,
            commit=self.commit,
            branch=overrides.branch or job.branch or self._branch_from_git(default_branch),
            default_branch=default_branch,
            pull_request=overrides.pull_request or job.pull_request,
            target_branch=overrides.base or job.target_branch,
            base_commit=job.base_commit if not overrides.base and job.commit == self.commit else "",
            head_commit="" if job.head_commit == self.commit else job.head_commit,
            merge_queue=job.merge_queue,
            from_fork=job.from_fork,
            pipeline=(self.job and self.job.batch_id) or checkout_pipeline(socket.gethostname(), self.root),
        )
        merge = self.described_commit
        if not merge or len(merge.parents) != 2:
            return revision
        first, second = merge.parents
        if (job.is_test_merge and job.commit in ("", self.commit)) or second == job.head_commit:
            revision.head_commit = second
            revision.base_commit = "" if overrides.base else first
        elif job.merges_target_in and merge.subject == f"Merge commit '{second}' into HEAD":
            revision.head_commit = first
        return revision

    def default_branch(self, stored: str) -> str:
        git = self.git
        if stated := self.overrides.default_branch or (self.job.default_branch if self.job else ""):
            return stated
        if not git:
            return stored or "main"
        # A clone's own idea of it is only what the source had checked out, so earlier runs come first.
        if stored and (git.branch_tips(stored) or git.is_shallow()):
            return stored
        tracking = f"refs/remotes/{git.remote()}/"
        pointed = git.text("symbolic-ref", "--quiet", f"{tracking}HEAD").removeprefix(tracking)
        if git.remote_tip(pointed):  # git leaves it pointing at a branch that was renamed and pruned
            return pointed
        usual = next((name for name in _USUAL_DEFAULT_BRANCHES if git.branch_tips(name)), "")
        # A clone of one branch must not take that for the default.
        is_clone = bool(git.text("for-each-ref", "--count=1", "refs/remotes")) or git.is_shallow()
        return usual or ("" if is_clone else git.text("branch", "--show-current")) or stored or "main"

    @cached_property
    def job_for_commit(self) -> Job:
        """The CI job, or a blank one if its variables are about other code than this commit."""
        git, job = self.git, self.job
        if not job:
            return Job("none")
        if self.commit in (job.commit, job.head_commit) or not (git or job.commit):
            return job
        if git and self.commit == self.head and _is_about(job, git, self.commit, self.default_branch("")):
            return job
        return Job(job.provider)

    def _branch_from_git(self, default_branch: str) -> str:
        git, job = self.git, self.job
        if not git or is_proposal(self.job_for_commit):
            return ""
        current = git.text("branch", "--show-current")
        # In CI, a local branch called main may hold whatever the job merged into it.
        is_doubtful = job and (job.commit or is_proposal(job) or git.is_ahead_of_remote(self.commit, current))
        if current and self.commit == self.head and not is_doubtful:
            return current
        for branch in filter(None, (default_branch, current)):
            if git.is_on_line(self.commit, *([git.remote_tip(branch)] if job else git.branch_tips(branch))):
                return branch
        return ""

    def _require_head(self) -> str:
        if not self.head:
            raise InvalidInput(f"the repository at {self.root} has no commits yet; commit something first")
        return self.head


def _is_about(job: Job, git: Git, commit: str, default_branch: str) -> bool:
    """Whether a job's variables describe a checked-out commit that they do not name.

    A job of main that checks out a proposal must not pass it off as main's, nor a proposal's job that
    checks out main turn the proposal green.
    """
    if is_proposal(job):
        # The job may have merged or rebased the proposal itself, so any code but the target's is the proposal's.
        onto = [each.parents[0] for each in git.describe([job.commit]) if job.is_test_merge and each.parents]
        is_target = commit in (*job.target_commits, job.base_commit, *onto)
        return not (is_target or git.is_on_line(commit, git.remote_tip(job.target_branch or default_branch)))
    if job.commit:
        return git.resolve(job.commit) == commit
    return not git.is_ahead_of_remote(commit, job.branch)
