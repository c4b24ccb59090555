"""The pushes that belong to an acknowledged change.

A pull request's number settles that. A branch's name does not, since it may have been used for other work before.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from benchgate.acks.edits import holds_any, holds_most
from benchgate.history.graph import CommitGraph
from benchgate.history.journal import Journal
from benchgate.model.identity import has_own_branch
from benchgate.v1.records_pb2 import Acknowledgement, Commit, Revision, Submission

LONGEST_BRANCH_COMMITS = 100
# A name such as `dev` lasts for ever. Pushes beyond these are still known by their ancestry or their edits.
_PUSHES_FOLLOWED = 30


def pushes_of(journal: Journal, acknowledgement: Acknowledgement) -> list[Revision]:
    """Returns the revision that was acknowledged, and the later ones of the same change that were measured."""
    given, since = acknowledgement.revision, acknowledgement.create_time.ToNanoseconds()
    pushes = [given, *_distinct(journal.pushes_to_pull_request(given.pull_request, since))]
    namesakes = _distinct(journal.pushes_to_branch(given.branch, since)) if has_own_branch(given) else ()
    for push in islice(namesakes, _PUSHES_FOLLOWED):
        is_numbered = given.pull_request and push.pull_request
        if has_own_branch(push) and not is_numbered and _continues(journal.graph, push, pushes):
            pushes.append(push)
    return pushes


def own_commits(graph: CommitGraph, push: Revision) -> Iterator[Commit]:
    """Yields the push's commits, newest first. It runs on into the target if the base is no first-parent ancestor."""
    graph = graph.seen_from(push)
    commit = graph.get(push.head_commit or push.commit)
    for _ in range(LONGEST_BRANCH_COMMITS):
        if commit is None or commit.id == push.base_commit:
            return
        yield commit
        commit = graph.get(graph.first_parent(commit.id))


def tips_of(push: Revision) -> tuple[str, ...]:
    """Returns the commits that are the push itself. Uncommitted work has none: others may share its HEAD."""
    return () if push.diff_hash else (push.commit, push.head_commit)


def _distinct(submissions: Iterable[Submission]) -> Iterator[Revision]:
    seen = set()
    # A pull-request token can state any number, and so lend an acknowledgement to other code or use it up.
    for revision in (each.run.revision for each in submissions if not each.run.revision.unverified):
        if (key := (revision.commit, revision.diff_hash, revision.pull_request)) not in seen:
            seen.add(key)
            yield revision


def _continues(graph: CommitGraph, push: Revision, earlier: Sequence[Revision]) -> bool:
    """Returns whether a push of the same branch name is the same change: rewritten, amended or added to."""
    if any(
        push.base_commit == each.base_commit
        or holds_most(push.edit_sample, each.edit_sample)
        or not (push.edit_sample or each.edit_sample)  # without git, nothing shows a name that is used again
        for each in earlier
    ):
        return True
    commits = list(own_commits(graph, push))
    tips = filter(None, (next(own_commits(graph, each), None) for each in reversed(earlier)))
    # Amending and rebasing keep a commit's subject, and some of its edits.
    return any(
        commit.id == tip.id
        or (commit.subject == tip.subject and holds_any(commit.edit_sample, tip.edit_sample))
        for tip in tips
        for commit in commits
    )
