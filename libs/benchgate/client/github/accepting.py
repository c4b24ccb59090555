"""Answers a request to acknowledge for a team with no server, by editing the pull request's comment."""

import re
from collections.abc import Sequence

from benchgate.acks.records import chosen_changes
from benchgate.client.github.ack_request import AckRequest
from benchgate.client.github.api import GitHub, trying_to
from benchgate.client.github.comment import MAX_CHARACTERS, OwnComment
from benchgate.client.github.publishing import set_status
from benchgate.report.markdown import code, heading, plain, whole_lines
from benchgate.report.words import count_of
from benchgate.v1.records_pb2 import AcceptedChange, Acknowledgement

_NAMES_SHOWN = 5
_NAME_CHARACTERS = 100
_HEADING = re.compile(r"\A.*\n")


def keep(
    github: GitHub, request: AckRequest, reports: Sequence[OwnComment], url: str
) -> list[Acknowledgement]:
    """Accepts the levels that the reports show, and turns green those that nothing else holds back."""
    offers = [Acknowledgement.FromString(each.notes.offer) for each in reports]
    offered = [change for offer in offers for change in offer.changes]
    accepted = chosen_changes(request.names, offered, removals_only=request.removals_only)
    chosen = {_key(change) for change in accepted}
    return [
        _accept(github, request, report, offer, chosen, url)
        for report, offer in zip(reports, offers, strict=True)
        if any(_key(change) in chosen for change in offer.changes)
    ]


def _accept(
    github: GitHub,
    request: AckRequest,
    report: OwnComment,
    offer: Acknowledgement,
    chosen: set[tuple[str, bool]],
    url: str,
) -> Acknowledgement:
    notes, changes = report.notes, list(offer.changes)
    given = Acknowledgement(
        revision=offer.revision,
        changes=[change for change in changes if _key(change) in chosen],
        author=request.author,
        reason=request.reason,
    )
    given.create_time.FromDatetime(request.time)
    cleared = sum(_key(change) in chosen for change in changes[: notes.blocking])
    rest = [change for change in changes if _key(change) not in chosen]
    notes.offer = Acknowledgement(
        revision=offer.revision, changes=rest, create_time=offer.create_time
    ).SerializeToString()
    notes.blocking -= cleared
    notes.given.append(given.SerializeToString())

    is_green = cleared and not notes.blocking and not notes.has_problems
    verdict = f"acknowledged by {request.author}"
    line = _describe(given)
    text = _HEADING.sub(
        lambda old: f"{heading('success', verdict) if is_green else old[0].rstrip()}\n\n{line}\n", report.text
    )
    with trying_to("record the acknowledgement", "pull-requests: write"):
        report.comment.edit(whole_lines(notes.first_line() + text + "\n", MAX_CHARACTERS))
    if is_green:
        set_status(github, offer.revision, notes.name, "success", verdict, url)
    return given


def _key(change: AcceptedChange) -> tuple[str, bool]:
    return change.name, change.removal


def _describe(given: Acknowledgement) -> str:
    names = list(dict.fromkeys(change.name for change in given.changes))
    shown = ", ".join(code(name[:_NAME_CHARACTERS]) for name in names[:_NAMES_SHOWN])
    what = shown if len(names) <= _NAMES_SHOWN else count_of(len(names), "benchmark")
    return f"> {plain(given.author)} accepted {what} at the levels below: {plain(given.reason)}"
