"""Turns the HTTP request at hand into a gRPC request, and an answer into a page."""

from difflib import get_close_matches
from typing import Any, TypeVar, cast

from flask import flash, g, redirect, request
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message
from werkzeug import Response
from werkzeug.exceptions import NotFound

from benchgate.client import Client
from benchgate.client.alerts import AlertBoardClient
from benchgate.client.history import HistoryClient, RunClient
from benchgate.client.review import ReviewClient
from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.report.html.rendering import render
from benchgate.report.words import printable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import ListChoicesRequest
from benchgate.v1.runs_pb2 import ListRepositoriesRequest, ListRunsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.frames import served_site

Asked = TypeVar("Asked", bound=Message)

_NESTED = ("watch", "revision")
# A trial with another detector scans the whole history, which is too much for a link to start.
_NOT_FROM_A_QUERY = ("detector", "settings_source", "no_wait", "edit_sample")
_SWITCHES = ("repository", "branch", "machine")  # every page passes these on
_NOTICE_CHARACTERS = 400  # it travels in the cookie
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


def review_client() -> ReviewClient:
    return ReviewClient(client())


def alert_client() -> AlertBoardClient:
    return AlertBoardClient(client())


def argument(name: str) -> str:
    """Returns a parameter of the query, and notes that this page knows it."""
    g.setdefault("known", set()).add(name)
    return request.args.get(name, "")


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
    if isinstance(message, Watch) and "watch" in g:  # a static site's, with the settings of its checkout
        message.CopyFrom(g.watch)
    if hasattr(message, "no_wait"):
        message.no_wait = not may_wait()
    if "repository" in message.DESCRIPTOR.fields_by_name:
        _complete_repository(message)
    return message


def page(template: str, **context: Any) -> str:
    """Returns a template's HTML, with links that hold under any prefix that a proxy puts the pages at."""
    if "failure" not in g:
        refuse_unknown_parameters()
    return render(template, g.get("site") or served_site(), **context)


def refuse_unknown_parameters() -> None:
    """Raises for a parameter that nothing has read: a mistyped filter would otherwise show everything."""
    known = {*g.get("known", ()), *_SWITCHES}
    if unknown := sorted(request.args.keys() - known):
        raise InvalidInput(
            f"this address has no parameter {unknown[0][:80]!r}; "
            + (_perhaps(unknown[0], sorted(known)) or f"it takes {', '.join(sorted(known))}")
        )


def go_back(notice: str = "", address: str | None = None) -> Response:
    """Answers a form by leading back to its page, which then shows the notice."""
    if notice:
        flash(notice[:_NOTICE_CHARACTERS])
    # After "./" no text can name another host.
    return redirect("./" + printable(request.form.get("back", "") if address is None else address), 303)


def _set(message: Message, field: Any) -> None:
    argument(field.name)
    if field.name in _SWITCHES and not isinstance(message, Revision):
        g.switches = g.get("switches", frozenset()) | {field.name}
    texts = [text.strip() if field.name == "search" else text for text in request.args.getlist(field.name)]
    texts = list(filter(None, texts))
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
    if "repository" not in g:
        g.repositories = list(run_client().repositories(ListRepositoriesRequest()).repositories)
        name = _known_repository(message.repository) if message.repository else _sole_repository(message)
        g.repository = name
        # A check's `branch` is that of its change, which may have no history.
        branch = "" if isinstance(message, Revision) else request.args.get("branch", "")
        machine = request.args.get("machine", "")
        g.choices = review_client().choices(
            ListChoicesRequest(repository=name, branch=branch, machine=machine)
        )
        g.branch, g.machine = branch, machine
    message.repository = g.repository


def _known_repository(spelling: str) -> str:
    if (name := repository_name(spelling)) in g.repositories:
        return name
    run_client().runs(ListRunsRequest(repository=name))  # refuses a reader who may not know whether it exists
    alike = [each for each in g.repositories if name in each]
    hint = f"perhaps you mean {alike[0]}" if alike else _perhaps(name, g.repositories)
    raise NotFound(f"There is no repository {name[:200]!r}; {hint or 'check its spelling'}.")


def _sole_repository(message: Any) -> str:
    wanted = {name: value for name in ("run_id", "batch_id") if (value := getattr(message, name, ""))}
    names: list[str] = g.repositories
    if wanted:
        names = list(run_client().repositories(ListRepositoriesRequest(**wanted)).repositories)
    if len(names) > 1:
        raise SeveralRepositories(names)
    if not names:
        raise NotFound(
            "No repository that you may read has this run or batch."
            if wanted
            else "There are no results yet. `benchgate submit` or `benchgate import` stores some."
        )
    return names[0]


def _perhaps(given: str, known: list[str]) -> str:
    return "".join(f"perhaps you mean {each}" for each in get_close_matches(given, known, 1))
