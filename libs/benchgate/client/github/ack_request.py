"""A maintainer's label or comment that asks to accept a pull request's regressions."""

import os
import re
import shlex
from dataclasses import dataclass
from datetime import UTC, datetime

from benchgate.client.ci.github import read_event
from benchgate.client.github.api import GitHub, trying_to
from benchgate.client.github.comment import OwnComment, own_comments
from benchgate.client.github.publishing import ACK_COMMAND, ACK_LABEL, proposed_commit
from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import Acknowledgement

_COMMAND = re.compile(rf"{ACK_COMMAND}(?!\S)(.*?)(?:\s--reason[ =](.*))?")
_REASON_CHARACTERS = 300
# The API gives the maintain role as write. The triage role, which can add labels, it gives as read.
_MAY_ACKNOWLEDGE = ("admin", "write")


@dataclass(frozen=True, slots=True)
class AckRequest:
    pull_request: int
    author: str
    names: list[str]
    reason: str
    time: datetime
    removals_only: bool = False


def read_request() -> AckRequest | None:
    """None for any other comment or label."""
    event = read_event(os.environ)
    action, author = event.get("action"), (event.get("sender") or {}).get("login", "")
    if action == "labeled" and event["label"]["name"] == ACK_LABEL and (pull := event.get("pull_request")):
        time = datetime.fromisoformat(pull["updated_at"])
        return AckRequest(pull["number"], author, ["*"], f"labelled {ACK_LABEL}", time)
    if action != "created" or "pull_request" not in event.get("issue", {}):
        return None
    comment = event["comment"]
    if not (command := _COMMAND.fullmatch(comment["body"].partition("\n")[0].strip())):
        return None
    reason = (command[2] or "").strip().strip('"')[:_REASON_CHARACTERS]
    if not any(map(str.isalnum, reason)):
        raise InvalidInput(f"say why it is acceptable: {ACK_COMMAND} NAME --reason TEXT")
    try:
        words = shlex.split(command[1])
    except ValueError as error:
        raise InvalidInput(f"the names after {ACK_COMMAND} have an open quote; close it") from error
    time = datetime.fromisoformat(comment["created_at"])
    names = [word for word in words if word != "--removed"] or ["*"]
    return AckRequest(event["issue"]["number"], author, names, reason, time, "--removed" in words)


def reports_in_view(github: GitHub, request: AckRequest) -> list[OwnComment]:
    """The comments that the request answers, once its author has proved to be a maintainer."""
    with trying_to("read the pull request", "pull-requests: write"):
        if github.repository.get_collaborator_permission(request.author) not in _MAY_ACKNOWLEDGE:
            raise InvalidInput(f"{request.author} has no write access to {github.slug}; ask somebody who has")
        pull = github.repository.get_pull(request.pull_request)
        comments, head = own_comments(github, pull.get_issue_comments()), pull.head.sha
    # Otherwise a push made just before or after the request would be accepted unseen.
    seen = [
        each
        for each in comments
        if proposed_commit((offer := Acknowledgement.FromString(each.notes.offer)).revision) == head
        and offer.create_time.ToDatetime(UTC).replace(microsecond=0) <= request.time
    ]
    if not seen:
        raise InvalidInput(
            f"pull request {request.pull_request} had no report on its newest commit when this was asked; "
            "wait for that report, and ask again"
        )
    return seen
