"""Asks git for a revision's base and the ancestors that the server lacks, and for an imported file's commits."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from benchgate.client.git import Git
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.formats.model import Origin
from benchgate.model.identity import is_full_hash, is_proposal
from benchgate.model.limits import LOOKBACK_COMMITS, MAX_NAME_CHARACTERS
from benchgate.v1.records_pb2 import Commit, Revision, Tag

if TYPE_CHECKING:
    from benchgate.client import Client

logger = logging.getLogger(__name__)

FETCH_DEPTH = 500
# Side branches matter only for following acknowledgements and finding fork points, so only recent ones go.
_RECENT_COMMITS = 300
# A patch id costs a diff. An acknowledged change needs one only until main has been measured after it.
_PATCH_IDS = 50

# Git would take four digits for a hash, and so mistake a build number for a commit now and then.
_SHORTEST_HASH = 7
_HASH = re.compile(rf"[0-9a-fA-F]{{{_SHORTEST_HASH},64}}")
_WHOLE_LINE = 1 << 30
_LISTED_TAG = re.compile(r"^([0-9a-f]+)\srefs/tags/([^\s^]+)", re.MULTILINE)


def locate(workspace: Workspace, client: "Client", diff_hash: str) -> tuple[Revision, list[Commit]]:
    """Returns the complete revision, and those of its ancestors that the server lacks."""
    git, own = workspace.git, workspace.described_commit
    known = client.find_missing_commits(workspace.repository, own.parents[:1] if own else [])
    revision = workspace.revision(known.default_branch)
    revision.diff_hash = diff_hash
    if not git or not own:
        revision.base_commit = workspace.overrides.base or revision.base_commit
        return revision, []

    _add_base(workspace, git, revision, own.parents, server_lacks_parent=bool(known.commits))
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


def base_of_proposal(workspace: Workspace) -> str:
    """Returns the base commit, if this is a proposal and git has its base."""
    git = workspace.git
    if not git or not (workspace.overrides.pull_request or is_proposal(workspace.job_for_commit)):
        return ""
    revision = workspace.revision("")
    if not git.resolve(revision.base_commit) and (own := workspace.described_commit):
        _add_base(workspace, git, revision, own.parents, server_lacks_parent=False)
    return git.resolve(revision.base_commit)


def _add_base(
    workspace: Workspace, git: Git, revision: Revision, parents: Sequence[str], server_lacks_parent: bool
) -> None:
    is_on_default = revision.branch == revision.default_branch and not revision.target_branch
    needs_fork_point = not revision.base_commit and not (is_on_default and not is_proposal(revision))
    if workspace.job and workspace.overrides.fetch and git.remote():
        _fetch(git, revision, parents, needs_fork_point, server_lacks_parent)
    if needs_fork_point:
        revision.base_commit = fork_point(git, revision, in_ci=bool(workspace.job))
    elif revision.diff_hash and not revision.base_commit:
        revision.base_commit = revision.commit


def missing_commits(git: Git, client: "Client", repository: str, commits: Sequence[str]) -> list[Commit]:
    missing = client.find_missing_commits(repository, list(dict.fromkeys(commits))).commits
    return git.describe(missing, _PATCH_IDS) if missing else []


def send_tags(workspace: Workspace, client: "Client") -> None:
    """Tells the store the clone's tags. A CI job's shallow clone has none, so it asks its remote for them."""
    if not (git := workspace.git):
        return
    listing = git.text("show-ref", "--tags", "--dereference")
    if workspace.job and workspace.overrides.fetch and git.remote() and git.is_shallow():
        listing = git.text("ls-remote", "--tags", git.remote()) or listing
    # An annotated tag is listed twice, and the second line has its commit.
    commits = {
        name: commit for commit, name in _LISTED_TAG.findall(listing) if len(name) <= MAX_NAME_CHARACTERS
    }
    if commits:
        client.record_tags(
            workspace.repository, [Tag(name=name, commit=each) for name, each in commits.items()]
        )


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


def fork_point(git: Git, revision: Revision, *, in_ci: bool) -> str:
    target = revision.target_branch or revision.default_branch
    # With several tips, git gives the newest commit shared with any, so a stale local copy does no harm.
    # In CI only the first counts, since the job may have put the proposal on the local branch.
    tips = git.branch_tips(target)[: 1 if in_ci else None] or list(git.resolve_all([target]).values())
    return git.text("merge-base", revision.commit, *tips) if tips else ""


def _is_here(git: Git, target: str) -> bool:
    return bool(git.branch_tips(target) or git.resolve(target))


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
    if needs_fork_point and (is_shallow or git.remote_tip(branch) or not _is_here(git, target)):
        wanted = target if is_full_hash(target) else git.branch_refspec(branch)
        fetched.append(git.fetch(wanted, depth=FETCH_DEPTH))
        if not fork_point(git, revision, in_ci=True) and git.is_shallow():
            fetched.append(git.fetch(wanted, depth=0))
    if not all(fetched):
        # Git's own message can hold the remote's address, with a token in it.
        logger.warning("could not fetch more ancestry from %s; going on with what is here", git.remote())


@dataclass(frozen=True, slots=True)
class ImportedCommits:
    """Which commits an imported file means, their order, and which of them are the branch's."""

    ids: dict[str, str]  # by the name that the file gives
    in_git: set[str]
    on_branch: set[str]
    guessed_edges: list[Commit]  # for commits that git lacks, from the order of the file


def place_commits(git: Git | None, origins: Sequence[Origin], branch: str) -> ImportedCommits:
    names = list(dict.fromkeys(origin.commit for origin in origins))
    asked = {name if _HASH.fullmatch(name) else f"refs/tags/{name}": name for name in names}
    known = {asked[name]: found for name, found in git.resolve_all(list(asked)).items()} if git else {}
    ids = _longest_spellings(names) | known
    in_git = set(known.values())

    stated = list(dict.fromkeys(ids[origin.commit] for origin in _of_branch(origins, branch)))
    described = {ids[origin.commit]: origin for origin in origins}
    edges = [
        _guessed(commit, parent, described[commit])
        for parent, commit in pairwise(["", *stated])
        if commit not in in_git
    ]
    # Where git can say what is on the branch, it does: files also hold pull requests' commits unmarked.
    tips = git.branch_tips(branch) if git and in_git else []
    on_branch = in_git.intersection(git.first_parents(tips, _WHOLE_LINE)) if git and tips else set(stated)
    return ImportedCommits(ids, in_git, on_branch, edges)


def _guessed(commit: str, parent: str, origin: Origin) -> Commit:
    guess = Commit(id=commit, parents=[parent] if parent else [], subject=origin.subject, inferred=True)
    if origin.commit_unix_time:
        guess.time.seconds = int(origin.commit_unix_time)
    return guess


def _longest_spellings(names: Sequence[str]) -> dict[str, str]:
    """Maps each name to its longest form: a file kept by hand may give one commit both short and in full."""
    hashes = sorted({name.lower() for name in names if _HASH.fullmatch(name)})
    longest = dict(zip(hashes, hashes, strict=True))
    for index in reversed(range(len(hashes) - 1)):
        short = hashes[index]
        longer = [each for each in hashes[index + 1 : index + 3] if each.startswith(short)]
        # Digits alone may be a build number, which is no short form of a higher one.
        if len({longest[each] for each in longer}) == 1 and not short.isdigit():
            longest[short] = longest[longer[0]]
    return {name: longest.get(name.lower(), name) for name in names}


def _of_branch(origins: Sequence[Origin], branch: str) -> list[Origin]:
    """Returns the branch's origins. A file that never names the branch means the one that it names most."""
    pushes = [origin for origin in origins if not origin.pull_request]
    named = Counter(origin.branch for origin in pushes if origin.branch)
    own = branch if branch in named or not named else named.most_common(1)[0][0]
    return [origin for origin in pushes if origin.branch in ("", own)]
