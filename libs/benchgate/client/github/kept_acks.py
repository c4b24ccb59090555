"""Acknowledgements for a team with no server, which are kept in the pull request's comment."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from github.PullRequest import PullRequest

from benchgate.client.connection import Client, retried
from benchgate.client.github.ack_request import AckRequest
from benchgate.client.github.api import GitHub, trying_to
from benchgate.client.github.comment import MAX_CHARACTERS, OwnComment, own_comments
from benchgate.client.github.publishing import set_status
from benchgate.errors import InvalidInput
from benchgate.patterns import select
from benchgate.report.markdown import code, heading, plain, whole_lines
from benchgate.report.words import count_of
from benchgate.v1.gate_pb2 import RecordAcknowledgementsRequest
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.records_pb2 import Acknowledgement

# These reach pull requests further down a stack or the merge queue, and ones whose run on main was lost.
_RECENT_COMMENTS = 200
_NAMES_SHOWN = 5
_NAME_CHARACTERS = 100
_HEADING = re.compile(r"\A.*\n")


def keep(
    github: GitHub, request: AckRequest, reports: Sequence[OwnComment], url: str
) -> list[Acknowledgement]:
    """Accepts the levels that the reports show, and turns green those that nothing else holds back."""
    offers = [Acknowledgement.FromString(each.notes.offer) for each in reports]
    known = [change.name for offer in offers for change in offer.changes]
    chosen: set[str] = set()
    for wanted in request.names:
        if not (found := select(wanted, known)):
            raise InvalidInput(
                f"{wanted!r} matches no open regression or removal; copy a name from the report"
            )
        chosen |= found
    return [
        _accept(github, request, report, offer, chosen, url)
        for report, offer in zip(reports, offers, strict=True)
        if any(change.name in chosen for change in offer.changes)
    ]


def _accept(
    github: GitHub,
    request: AckRequest,
    report: OwnComment,
    offer: Acknowledgement,
    chosen: set[str],
    url: str,
) -> Acknowledgement:
    notes, changes = report.notes, list(offer.changes)
    given = Acknowledgement(
        revision=offer.revision,
        changes=[change for change in changes if change.name in chosen],
        author=request.author,
        reason=request.reason,
    )
    given.create_time.FromDatetime(request.time)
    cleared = sum(change.name in chosen for change in changes[: notes.blocking])
    rest = [change for change in changes if change.name not in chosen]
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


def _describe(given: Acknowledgement) -> str:
    names = list(dict.fromkeys(change.name for change in given.changes))
    shown = ", ".join(code(name[:_NAME_CHARACTERS]) for name in names[:_NAMES_SHOWN])
    what = shown if len(names) <= _NAMES_SHOWN else count_of(len(names), "benchmark")
    return f"> {plain(given.author)} accepted {what} at the levels below: {plain(given.reason)}"


def kept_acknowledgements(github: GitHub, pull_request: int, commit: str) -> list[Acknowledgement]:
    """Those that may bear on a pull request, or on a commit of a branch. The gate decides which do."""
    repository = github.repository
    with trying_to("read earlier acknowledgements", "pull-requests: read"):
        if pull_request:
            return _acknowledgements(github, [repository.get_pull(pull_request)])
        own = {pull.number: pull for pull in repository.get_commit(commit).get_pulls()}
        kept = []
        for acknowledgement in _acknowledgements(github, own.values()):
            revision = acknowledgement.revision
            pull = own.get(revision.pull_request) or repository.get_pull(revision.pull_request)
            if pull.merged_at:
                # After a squash or a rebase, only GitHub knows for sure which commit a pull request became.
                revision.commit = pull.merge_commit_sha or revision.commit
            # Main's store is saved, so one that it took in early could never be withdrawn.
            if pull.merged_at or revision.pull_request in own:
                kept.append(acknowledgement)
        return kept


def _acknowledgements(github: GitHub, pulls: Iterable[PullRequest]) -> list[Acknowledgement]:
    recent = islice(github.repository.get_issues_comments(sort="updated", direction="desc"), _RECENT_COMMENTS)
    comments = {each.id: each for each in chain(recent, *(pull.get_issue_comments() for pull in pulls))}
    return [one for each in own_comments(github, comments.values()) for one in each.notes.acknowledgements()]


@retried
def record_acknowledgements(
    client: Client, repository: str, acknowledgements: Sequence[Acknowledgement]
) -> None:
    with client.calling("gate") as channel:
        request = RecordAcknowledgementsRequest(repository=repository, acknowledgements=acknowledgements)
        GateServiceStub(channel).RecordAcknowledgements(request)
