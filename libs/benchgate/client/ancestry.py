"""Finds a revision's base in git, fetching what a shallow clone lacks, and the commits to tell the server of."""

import logging
from collections.abc import Sequence

from benchgate.client.connection import Client
from benchgate.client.git import Git
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.model.identity import is_full_hash
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.v1.records_pb2 import Commit, Revision

logger = logging.getLogger(__name__)

FETCH_DEPTH = 500
# Side branches matter only for following acknowledgements and finding fork points, so only recent ones go.
_RECENT_COMMITS = 300
# A patch id costs a diff. An acknowledged change needs one only until main has been measured after it.
_PATCH_IDS = 50


def locate(workspace: Workspace, client: Client, diff_hash: str) -> tuple[Revision, list[Commit]]:
    """Returns the complete revision, and those of its ancestors that the server lacks."""
    git, job = workspace.git, workspace.job
    own = workspace.described_commit
    parents = own.parents if own else []
    known = client.find_missing_commits(workspace.repository, parents[:1])
    revision = workspace.revision(known.default_branch)
    revision.diff_hash = diff_hash
    if not git or not own:
        revision.base_commit = workspace.overrides.base or revision.base_commit
        return revision, []

    is_on_default = revision.branch == revision.default_branch and not revision.target_branch
    is_proposal = revision.pull_request or revision.from_fork
    needs_fork_point = not revision.base_commit and not (is_on_default and not is_proposal)
    if job and workspace.overrides.fetch and git.remote():
        _fetch(git, revision, parents, needs_fork_point, server_lacks_parent=bool(known.commits))
    if needs_fork_point:
        revision.base_commit = _fork_point(git, revision, in_ci=bool(job))
    elif diff_hash and not revision.base_commit:
        revision.base_commit = revision.commit
    if workspace.overrides.base and not revision.base_commit and not git.is_shallow():
        raise InvalidInput(
            f"--base {workspace.overrides.base} shares no commit with this one; fetch it, or check its name"
        )
    revision.target_branch = revision.target_branch.removeprefix(f"{git.remote()}/")
    if revision.base_commit:
        changed = None if diff_hash else revision.commit
        revision.patch_id, revision.edit_sample = git.patch(revision.base_commit, changed)

    starts = list(git.resolve_all([revision.commit, revision.base_commit or revision.commit]).values())
    recent = git.text("rev-list", f"--max-count={_RECENT_COMMITS}", *starts, "--").split()
    return revision, missing_commits(
        git, client, revision.repository, git.first_parents(starts, LOOKBACK_COMMITS) + recent
    )


def missing_commits(git: Git, client: Client, repository: str, commits: Sequence[str]) -> list[Commit]:
    missing = client.find_missing_commits(repository, list(dict.fromkeys(commits))).commits
    return git.describe(missing, _PATCH_IDS) if missing else []


def default_branch_tip(git: Git, revision: Revision, *, may_fetch: bool) -> str:
    """Returns the default branch's tip in a CI job: the remote's, as the job may have merged into its own."""
    branch = revision.default_branch
    if not git.remote():
        return git.resolve(f"refs/heads/{branch}")
    # A shallow checkout of a test merge has no branches, but its first parent was the target's tip.
    is_merged_onto = revision.head_commit and revision.target_branch == branch and not revision.merge_queue
    if is_merged_onto and git.resolve(revision.base_commit):
        return revision.base_commit
    if may_fetch and not git.branch_tips(branch):
        git.fetch(git.branch_refspec(branch), depth=FETCH_DEPTH)
    return git.remote_tip(branch)


def _fork_point(git: Git, revision: Revision, *, in_ci: bool) -> str:
    target = revision.target_branch or revision.default_branch
    # With several tips, git gives the newest commit shared with any, so a stale local copy does no harm.
    # In CI only the first counts, since the job may have put the proposal on the local branch.
    tips = git.branch_tips(target)[: 1 if in_ci else None] or list(git.resolve_all([target]).values())
    return git.text("merge-base", revision.commit, *tips) if tips else ""


def _fetch(
    git: Git, revision: Revision, parents: Sequence[str], needs_fork_point: bool, server_lacks_parent: bool
) -> None:
    is_shallow, target = git.is_shallow(), revision.target_branch or revision.default_branch
    fetched = []
    # The parent gives the change its patch id, and a test merge the target's settings.
    if is_shallow and parents and (server_lacks_parent or needs_fork_point or not git.resolve(parents[0])):
        is_near = not (server_lacks_parent or needs_fork_point) and revision.base_commit in ("", parents[0])
        depth = 2 if is_near else FETCH_DEPTH
        # The remote lacks a merge that the job made itself.
        fetched.append(git.fetch(revision.commit, depth=depth) or git.fetch(*parents, depth=depth))
    # `--base` may name a commit, or a branch by its remote-tracking name.
    branch = target.removeprefix(f"{git.remote()}/")
    # An agent that keeps its clone fetches only what it builds, so its copy of the target may be months old.
    if needs_fork_point and (
        is_shallow or git.remote_tip(branch) or not (git.branch_tips(target) or git.resolve(target))
    ):
        wanted = target if is_full_hash(target) else git.branch_refspec(branch)
        fetched.append(git.fetch(wanted, depth=FETCH_DEPTH))
        if not _fork_point(git, revision, in_ci=True) and git.is_shallow():
            fetched.append(git.fetch(wanted, depth=0))
    if not all(fetched):
        # Git's own message can hold the remote's address, with a token in it.
        logger.warning("could not fetch more ancestry from %s; going on with what is here", git.remote())
