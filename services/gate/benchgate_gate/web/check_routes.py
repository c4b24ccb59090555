"""The page of a check."""

import re
from dataclasses import replace

from flask import Blueprint, request

from benchgate.client.history import HistoryClient, RunClient
from benchgate.errors import InvalidInput
from benchgate.model.patterns import matches
from benchgate.pages.check import check_context
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.runs_pb2 import ListRunsRequest
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.web.exchange import asked, client, page

routes = Blueprint("check", __name__)

_WAIT_SECONDS = 10.0  # an old verdict has been dropped, and is worked out again
_CHARTS = 4
_ROWS_PER_SECTION = 100
_ROWS_LISTED_IN_FULL = 300
_SHORT_HASH = re.compile(r"[0-9a-f]{7,39}")


@routes.get("/check")
def check() -> str:
    comparison = asked(Comparison())
    comparison.unrecorded = True  # an address can name any branch, pull request or base
    _complete_hash(comparison.revision)
    report = client().check(comparison, wait_seconds=_WAIT_SECONDS)
    shown = report
    if name := request.args.get("name", ""):
        pattern = f"*{name.casefold()}*"
        rows = [row for row in report.rows if row.name == name]
        rows = rows or [row for row in report.rows if matches(pattern, row.name.casefold())]
        shown = replace(report, rows=rows[:_ROWS_LISTED_IN_FULL], vanished=[])
    limit = _ROWS_PER_SECTION if len(shown.rows) > _ROWS_LISTED_IN_FULL else None
    context = check_context(report, shown, HistoryClient(client()), _CHARTS, limit, allow_stale=True)
    return page("check", name=name, found=len(rows) if name else 0, **context)


def _complete_hash(revision: Revision) -> None:
    """People copy the start of a hash, which is all that reports show."""
    if not _SHORT_HASH.fullmatch(revision.commit):
        return
    answer = RunClient(client()).runs(ListRunsRequest(repository=revision.repository, commit=revision.commit))
    commits = {each.run.revision.commit for each in answer.runs}
    if len(commits) == 1:
        revision.commit = commits.pop()
    elif commits and revision.commit not in commits:
        raise InvalidInput(f"several commits start with {revision.commit}; give more of the hash")
