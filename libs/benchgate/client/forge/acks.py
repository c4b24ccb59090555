"""Acknowledging on a pull request: the command or label that asks, and the report comment that records it."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

from benchgate.acks.records import chosen_changes
from benchgate.client.ci import read_event
from benchgate.client.forge.forge import Forge
from benchgate.client.forge.publishing import (
    MAX_CHARACTERS,
    OwnComment,
    own_comments,
    proposed_commit,
    set_status,
)
from benchgate.errors import InvalidInput
from benchgate.report.markdown import code, heading, plain, whole_lines
from benchgate.report.sections import ACK_COMMENT
from benchgate.report.words import count_of
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement

_COMMAND = re.compile(rf"{ACK_COMMENT}(?!\S)(.*?)(?:\s--reason[ =](.*))?")
_REASON_CHARACTERS = 300
_LABEL = "benchgate-ack"

_NAMES_SHOWN = 5
_NAME_CHARACTERS = 100
_HEADING = re.compile(r"\A.*\n")


@dataclass(frozen=True, slots=True)
class AckRequest:
    """A label or comment that asks to accept a pull request's regressions."""

    pull_request: int
    author: str
    names: list[str]
    reason: str
    time: datetime
    removals_only: bool = False


def read_request() -> AckRequest | None:
    """Returns the request that started this job, or None for any other comment or label."""
    event = read_event(os.environ)
    action, author = event.get("action"), (event.get("sender") or {}).get("login", "")
    if action == "labeled" and event["label"]["name"] == _LABEL and (pull := event.get("pull_request")):
        time = datetime.fromisoformat(pull["updated_at"])
        return AckRequest(pull["number"], author, ["*"], f"labelled {_LABEL}", time)
    if action != "created" or "pull_request" not in event.get("issue", {}):
        return None
    comment = event["comment"]
    time = datetime.fromisoformat(comment["created_at"])
    return _request_in(comment["body"], event["issue"]["number"], author, time)


def _request_in(body: str, pull_request: int, author: str, time: datetime) -> AckRequest | None:
    if not (command := _COMMAND.fullmatch(body.partition("\n")[0].strip())):
        return None
    reason = (command[2] or "").strip().strip('"')[:_REASON_CHARACTERS]
    if not any(map(str.isalnum, reason)):
        raise InvalidInput(f"say why it is acceptable: {ACK_COMMENT} NAME --reason TEXT")
    try:
        words = shlex.split(command[1])
    except ValueError as error:
        raise InvalidInput(f"the names after {ACK_COMMENT} have an open quote; close it") from error
    names = [word for word in words if word != "--removed"] or ["*"]
    return AckRequest(pull_request, author, names, reason, time, "--removed" in words)


def reports_in_view(forge: Forge, request: AckRequest) -> list[OwnComment]:
    """Returns the report comments that the request answers. Its author must have write access."""
    with forge.trying_to("read the pull request", "pull-requests: write"):
        _require_write_access(forge, request.author)
        comments = own_comments(forge, forge.comments(request.pull_request))
        head = forge.pull(request.pull_request).head
    # Otherwise a push made just before or after the request would be accepted unseen.
    seen = [
        each
        for each in _shown_by(comments, request.time)
        if proposed_commit(each.notes.offered().revision) == head
    ]
    if not seen:
        raise InvalidInput(
            f"pull request {request.pull_request} had no report on its newest commit when this was asked; "
            "wait for that report, and ask again"
        )
    return seen


def answer_comments(forge: Forge, pull_request: int) -> list[str]:
    """Accepts what comments have asked for since the reports were written. Returns why any was refused.

    This is for a forge on which a comment starts no job.
    """
    with forge.trying_to("read the pull request", "pull-requests: write"):
        comments, refusals = list(forge.comments(pull_request)), []
        reports = own_comments(forge, comments)
        given = (one for each in reports for one in each.notes.acknowledgements())
        answered = {(each.author, each.create_time.ToDatetime(UTC)) for each in given}
        for comment in comments:
            if not (seen := _shown_by(reports, comment.time)) or (comment.author, comment.time) in answered:
                continue
            try:
                if request := _request_in(comment.body, pull_request, comment.author, comment.time):
                    _require_write_access(forge, request.author)
                    accept_in_comments(forge, request, seen, url="")
                    reports = own_comments(forge, forge.comments(pull_request))
            except InvalidInput as error:
                refusals.append(f"the comment of {comment.author} accepts nothing: {error}")
        return refusals


def _require_write_access(forge: Forge, user: str) -> None:
    if not forge.has_write_access(user):
        raise InvalidInput(f"{user} has no write access to {forge.slug}; ask somebody who has")


def _shown_by(reports: Iterable[OwnComment], time: datetime) -> list[OwnComment]:
    """Returns the reports that had their present levels by then. GitHub gives times in whole seconds."""
    latest = time if time.microsecond else time.replace(microsecond=999_999)
    return [each for each in reports if each.notes.offered().create_time.ToDatetime(UTC) <= latest]


def accept_in_comments(
    forge: Forge, request: AckRequest, reports: Sequence[OwnComment], url: str
) -> list[Acknowledgement]:
    """Accepts the levels that the reports show, and turns green those that nothing else holds back."""
    offered = [change for each in reports for change in each.notes.offered().changes]
    chosen = set(map(_key, chosen_changes(request.names, offered, removals_only=request.removals_only)))
    return [given for each in reports if (given := _accept(forge, request, each, chosen, url))]


def _accept(
    forge: Forge, request: AckRequest, report: OwnComment, chosen: set[tuple[str, bool]], url: str
) -> Acknowledgement | None:
    """Records the chosen changes in one report's comment. Returns None if it offers none of them."""
    notes, offer = report.notes, report.notes.offered()
    changes = list(offer.changes)
    if not (accepted := [change for change in changes if _key(change) in chosen]):
        return None
    given = Acknowledgement(
        revision=offer.revision, changes=accepted, author=request.author, reason=request.reason
    )
    given.create_time.FromDatetime(request.time)
    cleared = sum(_key(change) in chosen for change in changes[: notes.blocking])
    rest = [change for change in changes if _key(change) not in chosen]
    left = Acknowledgement(revision=offer.revision, changes=rest, create_time=offer.create_time)
    notes.offer = left.SerializeToString()
    notes.blocking -= cleared
    notes.given.append(given.SerializeToString())

    is_green = cleared and not notes.blocking and not notes.has_problems
    verdict = f"acknowledged by {request.author}"
    line = _describe(given)
    text = _HEADING.sub(
        lambda old: f"{heading('success', verdict) if is_green else old[0].rstrip()}\n\n{line}\n", report.text
    )
    with forge.trying_to("record the acknowledgement", "pull-requests: write"):
        forge.edit_comment(report.comment, whole_lines(notes.first_line() + text + "\n", MAX_CHARACTERS))
    if is_green:
        set_status(forge, offer.revision, notes.name, "success", verdict, url)
    return given


def _key(change: AcceptedChange) -> tuple[str, bool]:
    return change.name, change.removal


def _describe(given: Acknowledgement) -> str:
    names = list(dict.fromkeys(change.name for change in given.changes))
    shown = ", ".join(code(name[:_NAME_CHARACTERS]) for name in names[:_NAMES_SHOWN])
    what = shown if len(names) <= _NAMES_SHOWN else count_of(len(names), "benchmark")
    return f"> {plain(given.author)} accepted {what} at the levels below: {plain(given.reason)}"


def kept_acknowledgements(forge: Forge, pull_request: int, commit: str) -> list[Acknowledgement]:
    """Returns those in comments that may bear on a pull request, or on a commit. The gate decides which do."""
    with forge.trying_to("read earlier acknowledgements", "pull-requests: read"):
        if pull_request:
            return _acknowledgements(forge, [pull_request])
        own = {pull.number: pull for pull in forge.pulls_of(commit)}
        kept = []
        for acknowledgement in _acknowledgements(forge, own):
            revision = acknowledgement.revision
            pull = own.get(revision.pull_request) or forge.pull(revision.pull_request)
            # After a squash or a rebase, only the forge knows for sure which commit a pull request became.
            if pull.merged_as:
                # Its own commits lie behind its head. Behind the merge lie also those that the target gained.
                revision.head_commit = revision.head_commit or revision.commit
                revision.commit = pull.merged_as
            # Main's store is saved, so one that it took in early could never be withdrawn.
            if pull.is_merged or revision.pull_request in own:
                kept.append(acknowledgement)
        return kept


def _acknowledgements(forge: Forge, pull_requests: Iterable[int]) -> list[Acknowledgement]:
    # Recent ones reach pull requests further down a stack or the merge queue, and ones whose run on main was lost.
    comments = {each.id: each for each in chain(forge.recent_comments(), *map(forge.comments, pull_requests))}
    return [one for each in own_comments(forge, comments.values()) for one in each.notes.acknowledgements()]
