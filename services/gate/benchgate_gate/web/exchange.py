"""Turns the HTTP request at hand into a gRPC request, and an answer into a page."""

from typing import Any, TypeVar, cast

from flask import g, request
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message
from werkzeug.exceptions import NotFound

from benchgate.client import Client
from benchgate.client.history import HistoryClient, RunClient
from benchgate.errors import InvalidInput
from benchgate.report.html.rendering import Site, render
from benchgate.v1.runs_pb2 import ListRepositoriesRequest
from benchgate.v1.trend_pb2 import Watch

Asked = TypeVar("Asked", bound=Message)

_NESTED = ("watch", "revision")
# A trial with another detector scans the whole history, which is too much for a link to start.
_NOT_FROM_A_QUERY = ("detector", "settings_source", "no_wait")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class SeveralRepositories(InvalidInput):
    """The query names no repository, and the reader may read more than one."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"say which repository is meant, such as repository={names[0]}")
        self.names = names


def client() -> Client:
    """Returns the client that calls with this request's token."""
    return cast(Client, g.client)


def history_client() -> HistoryClient:
    return HistoryClient(client())


def run_client() -> RunClient:
    return RunClient(client())


def may_wait() -> bool:
    """Returns whether this request may hold its thread until a verdict or a scan is ready."""
    return bool(g.may_wait)


def from_query(message: Asked) -> Asked:
    """Sets each field that the query names, and returns the message. A sole repository needs no name."""
    for field in message.DESCRIPTOR.fields:
        if field.name in _NESTED:
            from_query(getattr(message, field.name))
        elif not field.message_type and field.name not in _NOT_FROM_A_QUERY:
            _set(message, field)
    if hasattr(message, "no_wait"):
        message.no_wait = not may_wait()
    if "repository" in message.DESCRIPTOR.fields_by_name:
        _complete_repository(message)
    return message


def page(template: str, **context: Any) -> str:
    """Returns a template's HTML, with links that hold under any prefix that a proxy puts the pages at."""
    root = "../" * (request.path.count("/") - 1) or "./"
    site = Site(root, g.get("repository", ""), g.get("branch", ""), request.args.to_dict(flat=False))
    return render(template, site, **context)


def _set(message: Message, field: Any) -> None:
    texts = [text for text in request.args.getlist(field.name) if text]
    if not texts:
        return
    values: list[object] = list(texts)
    wanted = "a whole number"
    if field.type == field.TYPE_BOOL:
        values, wanted = [_TRUTH.get(text.lower(), text) for text in texts], "true or false"
    elif field.enum_type:
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        values = [prefix + text.upper().removeprefix(prefix) for text in texts]
        wanted = " or ".join(each.name.removeprefix(prefix).lower() for each in field.enum_type.values[1:])
    try:
        ParseDict({field.name: values if field.is_repeated else values[0]}, message)
    except ParseError as error:
        raise InvalidInput(f"{field.name} cannot be {', '.join(texts)[:80]!r}; give {wanted}") from error


def _complete_repository(message: Any) -> None:
    if not message.repository:
        wanted = {name: value for name in ("run_id", "batch_id") if (value := getattr(message, name, ""))}
        names = list(run_client().repositories(ListRepositoriesRequest(**wanted)).repositories)
        if len(names) > 1:
            raise SeveralRepositories(names)
        if not names:
            raise NotFound(
                "No repository that you may read has this run or batch."
                if wanted
                else "There are no results yet. `benchgate submit` or `benchgate import` stores some."
            )
        message.repository = names[0]
    g.repository = message.repository
    if isinstance(message, Watch):
        g.branch = message.branch
