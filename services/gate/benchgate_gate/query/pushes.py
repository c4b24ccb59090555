"""A repository's pushes, each with the answers that its check was given."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchgate.history.journal import Journal
from benchgate.history.summaries import Marker
from benchgate.model.reports import PASSING
from benchgate.store import Store
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer, ListPushesRequest, Push

# Nothing says that a pull request was closed, so the list of what blocks looks at the newest changes only.
_CHANGES_THAT_MAY_BLOCK = 200


class Found(NamedTuple):
    first: Marker  # its first upload
    is_superseded: bool


def find_pushes(store: Store, request: ListPushesRequest) -> list[Found]:
    """Returns the pushes that the request selects, newest first."""
    with store.journals.current(request.repository) as journal:
        found = [each for each in _all_pushes(journal) if _is_selected(journal, each, request)]
        default_branch = journal.default_branch
    if not (request.commit or request.pull_request or request.search):
        # The default branch's commits are often only submitted, and would bury the changes.
        checked = GivenAnswerTable(store.database).commits(request.repository)
        found = [
            each
            for each in found
            if each.first.commit in checked or each.first.pull_request or each.first.branch != default_branch
        ]
    if not request.blocking:
        return found
    found = found[:_CHANGES_THAT_MAY_BLOCK]
    pushes = described(store, request.repository, found)
    return [
        each
        for each, push in zip(found, pushes, strict=True)
        if push.HasField("answer") and push.answer.status not in PASSING
    ]


def described(store: Store, repository: str, found: Sequence[Found]) -> list[Push]:
    answers = GivenAnswerTable(store.database).of_commits(repository, [each.first.commit for each in found])
    with store.journals.current(repository) as journal:
        pushes = [_push(journal, each) for each in found]
    for push in pushes:
        own = [each for each in answers[push.revision.commit] if _is_about(each.revision, push.revision)]
        push.answers.extend(reversed(own))
        if own:
            push.answer.CopyFrom(
                max(standing_answers(own), key=lambda each: (each.status not in PASSING, each.id))
            )
    return pushes


def standing_answers(answers: Iterable[Answer]) -> list[Answer]:
    """Returns the answer that counts for each check that CI has named, or else the one that counts of the rest."""
    by_name = {each.check_name: each for each in sorted(answers, key=lambda each: (each.from_ci, each.id))}
    return [each for name, each in by_name.items() if name or len(by_name) == 1]


def _all_pushes(journal: Journal) -> list[Found]:
    firsts: dict[tuple[str, str, int], Marker] = {}
    for each in journal.markers():
        if not (each.diff_hash or each.is_for_its_check or each.imported):
            firsts.setdefault((each.commit, each.branch, each.pull_request), each)
    found, newest = [], dict[object, str]()
    for each in reversed(firsts.values()):
        change = (each.pull_request or (each.branch or each.commit, each.from_fork), each.merge_queue)
        found.append(Found(each, newest.setdefault(change, each.commit) != each.commit))
    return found


def _is_selected(journal: Journal, found: Found, request: ListPushesRequest) -> bool:
    first = found.first
    if found.is_superseded and (request.blocking or request.search):
        return False
    if request.pull_request not in (0, first.pull_request):
        return False
    # Only a change's upload needs decoding: a branch's own commit has no target, and is no test merge.
    is_change = first.pull_request or first.branch != journal.default_branch
    if request.commit not in ("", first.commit) and not (
        is_change and request.commit == _revision(journal, first).head_commit
    ):
        return False
    if request.branch not in ("", first.branch) and not (
        is_change and request.branch == (_revision(journal, first).target_branch or journal.default_branch)
    ):
        return False
    return not request.search or (bool(is_change) and _has_text(_push(journal, found), request.search))


def _has_text(push: Push, text: str) -> bool:
    number = push.revision.pull_request
    return (bool(number) and text.lstrip("#!") == str(number)) or any(
        text.casefold() in each.casefold() for each in (push.revision.branch, push.title, push.subject)
    )


def _revision(journal: Journal, marker: Marker) -> Revision:
    return journal.submissions[marker.id].run.revision


def subject_of(journal: Journal, revision: Revision) -> str:
    """Returns the commit's subject, or for a test merge that of the commit which was pushed."""
    graph = journal.graph.seen_from(revision)
    commit = graph.get(revision.head_commit) or graph.get(revision.commit)
    return commit.subject if commit else ""


def _push(journal: Journal, found: Found) -> Push:
    upload = journal.submissions[found.first.id]
    return Push(
        revision=upload.run.revision,
        subject=subject_of(journal, upload.run.revision),
        title=upload.run.provenance.get("title", ""),
        time=upload.store_time,
        superseded=found.is_superseded,
    )


def _is_about(asked: Revision, push: Revision) -> bool:
    """Returns whether a check of the push's commit was for its change. An asker may know more than its runs did."""
    return push.pull_request in (0, asked.pull_request) and push.branch in ("", asked.branch)
