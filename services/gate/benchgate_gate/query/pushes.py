"""A repository's pushes, each with the answers that its check was given."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from benchgate.history.columns import Keys, Lazy, among, combined, first_alike, firsts
from benchgate.history.journal import Journal
from benchgate.history.markers import Uploads
from benchgate.history.summaries import key_of, keys_of, number_key
from benchgate.model.arrays import Bools
from benchgate.model.paging import in_parts
from benchgate.model.reports import PASSING
from benchgate.store import Store
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.records_pb2 import Revision, Submission
from benchgate.v1.review_pb2 import Answer, ListPushesRequest, Push

# Nothing says that a pull request was closed, so the list of what blocks looks at the newest changes only.
_CHANGES_THAT_MAY_BLOCK = 200
_PUSHES_SEARCHED_AT_ONCE = 500


class Found(NamedTuple):
    first: Submission  # its first upload
    is_superseded: bool


def find_pushes(store: Store, request: ListPushesRequest) -> Sequence[Found]:
    """Returns the pushes that the request selects, newest first."""
    # The default branch's commits are often only submitted, and would bury the changes.
    is_general = not (request.commit or request.pull_request or request.search)
    checked = keys_of(GivenAnswerTable(store.database).commits(request.repository)) if is_general else None
    with store.journals.current(request.repository) as journal:
        pushes, is_superseded = _all_pushes(journal)
        is_selected = _are_selected(pushes, key_of(journal.default_branch), request, checked)
    if request.blocking or request.search:
        is_selected &= ~is_superseded
    places, uploads = np.flatnonzero(is_selected), pushes.submissions
    found: Sequence[Found] = Lazy(places, lambda place: Found(uploads[place], bool(is_superseded[place])))
    if request.search:
        found = _with_text(store, request, found)
    if not request.blocking:
        return found
    found = found[:_CHANGES_THAT_MAY_BLOCK]
    return [
        each
        for each, push in zip(found, described(store, request.repository, found), strict=True)
        if push.HasField("answer") and push.answer.status not in PASSING
    ]


def described(store: Store, repository: str, found: Sequence[Found]) -> list[Push]:
    answers = GivenAnswerTable(store.database).of_commits(
        repository, [each.first.run.revision.commit for each in found]
    )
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


def _all_pushes(journal: Journal) -> tuple[Uploads, Bools]:
    """Returns each push's first upload, newest first, and whether its change has a newer commit."""
    uploads = journal.submissions.since(0).which("is_revision")
    pushes = uploads[firsts(combined(uploads["commit"], uploads["branch"], uploads["pull_request"]))][::-1]
    commits, branches, numbers = pushes["commit"], pushes["branch"], pushes["pull_request"]
    unnumbered = combined(np.where(branches, branches, commits), pushes["from_fork"])
    change = combined(np.where(numbers, numbers, unnumbered), pushes["merge_queue"])
    return pushes, commits[first_alike(change)] != commits


def _are_selected(
    pushes: Uploads, default_branch: int, request: ListPushesRequest, checked: Keys | None
) -> Bools:
    """`checked` are the commits of the default branch to select, or None for all."""
    # A branch's own commit has no target, and is no test merge.
    is_change = (pushes["pull_request"] != 0) | (pushes["branch"] != default_branch)
    selected: Bools = is_change.copy() if request.search else np.ones(len(pushes), np.bool_)
    if checked is not None:
        selected &= is_change | among(pushes["commit"], checked)
    if request.pull_request:
        selected &= pushes["pull_request"] == number_key(request.pull_request)
    if commit := key_of(request.commit):
        selected &= (pushes["commit"] == commit) | (is_change & (pushes["head_commit"] == commit))
    if branch := key_of(request.branch):
        targets = np.where(pushes["target_branch"], pushes["target_branch"], np.uint64(default_branch))
        selected &= (pushes["branch"] == branch) | (is_change & (targets == branch))
    return selected


def _with_text(store: Store, request: ListPushesRequest, found: Sequence[Found]) -> list[Found]:
    """Returns those that the search matches. It reads them all, so it lets uploads and checks in between."""
    matching: list[Found] = []
    for part in in_parts(found, lambda _: 1, _PUSHES_SEARCHED_AT_ONCE):
        with store.journals.current(request.repository) as journal:
            matching += [each for each in part if _has_text(_push(journal, each), request.search)]
    return matching


def _has_text(push: Push, text: str) -> bool:
    number = push.revision.pull_request
    return (bool(number) and text.lstrip("#!") == str(number)) or any(
        text.casefold() in each.casefold() for each in (push.revision.branch, push.title, push.subject)
    )


def subject_of(journal: Journal, revision: Revision) -> str:
    """Returns the commit's subject, or for a test merge that of the commit which was pushed."""
    graph = journal.graph.seen_from(revision)
    commit = graph.get(revision.head_commit) or graph.get(revision.commit)
    return commit.subject if commit else ""


def _push(journal: Journal, found: Found) -> Push:
    upload = found.first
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
