"""Which pushes are one change. A pull request's number says so; a branch's name may have been used before."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from benchgate.history.edits import holds_any, holds_most
from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.v1.records_pb2 import Acknowledgement, Commit, Revision, Submission

LONGEST_BRANCH_COMMITS = 100
# A name such as `dev` lasts for ever. Pushes beyond these are still known by their ancestry or their edits.
_PUSHES_FOLLOWED = 30


def pushes_since(journal: Journal, acknowledgement: Acknowledgement) -> list[Revision]:
    """The revision that was acknowledged, and what was measured of the same change afterwards."""
    given, since = acknowledgement.revision, acknowledgement.create_time.ToNanoseconds()
    numbered = journal.of_pull_request(given.pull_request)
    pushes = [given, *_distinct(each for each in numbered if each.store_time.ToNanoseconds() > since)]
    namesakes = _distinct(journal.of_branch_since(given.branch, since)) if owns_branch(given) else ()
    for push in islice(namesakes, _PUSHES_FOLLOWED):
        is_numbered = given.pull_request and push.pull_request
        if owns_branch(push) and not is_numbered and _continues(journal.graph, push, pushes):
            pushes.append(push)
    return pushes


def own_commits(graph: CommitGraph, push: Revision) -> Iterator[Commit]:
    """Newest first. Where the base is no first-parent ancestor, it runs on into the target branch."""
    graph = graph.seen_from(push)
    commit = graph.get(push.head_commit or push.commit)
    for _ in range(LONGEST_BRANCH_COMMITS):
        if commit is None or commit.id == push.base_commit:
            return
        yield commit
        commit = graph.get(graph.first_parent(commit.id))


def owns_branch(revision: Revision) -> bool:
    """A history branch is nobody's change, and a fork's branch names are not ours."""
    return bool(revision.branch) and revision.branch != revision.default_branch and not revision.from_fork


def describe_change(revision: Revision) -> str:
    if revision.pull_request:
        return f"#{revision.pull_request}"
    return revision.branch if owns_branch(revision) else revision.commit[:10]


def _distinct(submissions: Iterable[Submission]) -> Iterator[Revision]:
    seen = set()
    # A pull-request token can state any number, and so lend an acknowledgement to other code or use it up.
    for revision in (each.run.revision for each in submissions if not each.run.revision.unverified):
        if (key := (revision.commit, revision.diff_hash, revision.pull_request)) not in seen:
            seen.add(key)
            yield revision


def _continues(graph: CommitGraph, push: Revision, earlier: Sequence[Revision]) -> bool:
    commits = list(own_commits(graph, push))
    tips = (next(own_commits(graph, each), None) for each in reversed(earlier))
    return any(_may_be_rewrite_of(push, each) for each in earlier) or any(
        _is_version_of(commit, tip) for tip in filter(None, tips) for commit in commits
    )


def _may_be_rewrite_of(push: Revision, other: Revision) -> bool:
    """A name that is used again shows in another fork point and other edits. Without git, nothing shows it."""
    return (
        push.base_commit == other.base_commit
        or not (push.edit_sample or other.edit_sample)
        or holds_most(push.edit_sample, other.edit_sample)
    )


def _is_version_of(commit: Commit, other: Commit) -> bool:
    """Amending and rebasing keep the subject, and some of the edits."""
    return commit.id == other.id or (
        commit.subject == other.subject and holds_any(commit.edit_sample, other.edit_sample)
    )
