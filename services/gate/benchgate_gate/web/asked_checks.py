"""Finds the check that an address means, and the answer that it was given."""

from dataclasses import dataclass
from urllib.parse import parse_qs

from flask import g, request
from werkzeug.exceptions import NotFound

from benchgate.errors import InvalidInput
from benchgate.model.identity import is_full_hash
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer, AnswerReport, ListPushesRequest, Push
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.web.exchange import argument, from_query, review_client

# These say whose check is meant. Any other parameter of a comparison asks it in another way.
_IDENTITY = {"repository", "commit", "branch", "pull_request"}
_OF_THE_PAGE = {"name", "answer", "machine"}


@dataclass(frozen=True, slots=True)
class Asked:
    """The check that a query means. Without an `answer`, it is to be worked out from what is stored today."""

    comparison: Comparison
    push: Push | None
    answer: Answer | None = None
    kept: AnswerReport | None = None


def asked_check() -> Asked:
    """Returns the check that the query names, with the answer that it was given, unless it says `answer=today`."""
    comparison, wanted = from_query(Comparison()), argument("answer")
    comparison.unrecorded = True  # an address can name any branch, pull request or base
    revision = comparison.revision
    if not (revision.commit or comparison.run_ids):
        raise InvalidInput("say whose check is meant, such as commit=1a2b3c4d")
    if not is_full_hash(revision.commit) and (known := review_client().commit(g.repository, revision.commit)):
        revision.commit = known.id
    pushes = _pushes_of(revision)
    if not (
        pushes
        or comparison.run_ids
        or revision.diff_hash
        or review_client().commit(g.repository, revision.commit)
    ):
        raise NotFound(f"{g.repository} has no commit {revision.commit[:80]!r}.")
    for push in pushes if wanted != "today" else ():
        if answer := _chosen_answer(push, wanted):
            kept = review_client().report_of(answer)
            return Asked(kept.comparison, push, answer, kept)
    if wanted not in ("", "today", "latest"):
        raise NotFound("This check has no such answer, or that is over a year old.")
    if pushes and pushes[0].revision.commit != revision.commit:  # a test merge of it
        revision.commit, revision.pull_request = pushes[0].revision.commit, pushes[0].revision.pull_request
    return Asked(comparison, pushes[0] if pushes else None)


def _pushes_of(revision: Revision) -> list[Push]:
    if revision.diff_hash or not revision.commit:
        return []
    asked = ListPushesRequest(repository=revision.repository, commit=revision.commit)
    found = [
        each
        for each in review_client().pushes(asked).pushes
        if not (revision.pull_request and each.revision.pull_request not in (0, revision.pull_request))
        if not (revision.branch and each.revision.branch not in ("", revision.branch))
    ]
    # CI may have measured one commit both for its branch and for its pull request.
    is_named = revision.branch or revision.pull_request
    return sorted(
        found, key=lambda each: bool(is_named) and each.revision.pull_request != revision.pull_request
    )


def _chosen_answer(push: Push, wanted: str) -> Answer | None:
    if not push.answers:
        return None
    if wanted:
        return (
            push.answer
            if wanted == "latest"
            else next((each for each in push.answers if str(each.id) == wanted), None)
        )
    query = {key: values for key, values in request.args.lists() if key not in _OF_THE_PAGE and any(values)}
    alike = [each for each in (push.answer, *push.answers) if parse_qs(each.query) == query]
    return alike[0] if alike else push.answer if query.keys() <= _IDENTITY else None
