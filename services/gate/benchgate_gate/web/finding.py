"""The one search, and a commit's page."""

from contextlib import suppress

from flask import Blueprint, g
from werkzeug.exceptions import NotFound

from benchgate.errors import InvalidInput
from benchgate.v1.history_pb2 import ListBenchmarksRequest
from benchgate.v1.review_pb2 import ListPushesRequest
from benchgate.v1.runs_pb2 import ListRunsRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.exchange import (
    argument,
    from_query,
    history_client,
    may_wait,
    page,
    review_client,
    run_client,
)

finding = Blueprint("finding", __name__)

_FOUND_OF_A_KIND = 20


@finding.get("/search")
def search() -> str:
    watch, text = from_query(Watch()), " ".join(argument("q").split())
    if not text:
        return page("search", text="")
    asked = ListBenchmarksRequest(
        watch=watch,
        machine=g.machine,
        search=text,
        page_size=_FOUND_OF_A_KIND,
        allow_stale=True,
        no_wait=not may_wait(),
    )
    pushes = ListPushesRequest(repository=watch.repository, search=text, page_size=_FOUND_OF_A_KIND)
    benchmarks, refs, folded = None, history_client().refs(watch.repository), text.casefold()
    with suppress(InvalidInput):  # a pull request's branch has no history
        benchmarks = history_client().benchmarks(asked)
    return page(
        "search",
        text=text,
        benchmarks=benchmarks,
        pushes=review_client().pushes(pushes),
        branches=[name for name in refs.branches if folded in name.casefold()][:_FOUND_OF_A_KIND],
        tags=[tag for tag in refs.tags if folded in tag.name.casefold()][:_FOUND_OF_A_KIND],
        commits=review_client().commits(watch.repository, text)[:_FOUND_OF_A_KIND],
    )


@finding.get("/commit")
def commit() -> str:
    asked = from_query(ListPushesRequest())
    asked.branch, g.switches = "", frozenset()
    if not (wanted := asked.commit):
        raise InvalidInput("say which commit is meant, such as commit=1a2b3c4d")
    if not (found := review_client().commit(asked.repository, wanted)):
        raise NotFound(f"{asked.repository} has no commit {wanted[:80]!r}.")
    asked.commit = found.id
    runs = run_client().runs(ListRunsRequest(repository=asked.repository, commit=asked.commit))
    return page("commit", commit=found, pushes=review_client().pushes(asked).pushes, runs=runs)
