"""The pages of checks: their list, a pull request's pushes, and one check with the answer that it was given."""

from dataclasses import replace

from flask import Blueprint, g
from werkzeug.exceptions import NotFound

from benchgate.errors import InvalidInput
from benchgate.model.identity import has_own_branch
from benchgate.model.patterns import searching
from benchgate.model.reports import Report
from benchgate.report.html.reports import check_context
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Decision, ListDecisionsRequest, ListPushesRequest, Push
from benchgate_gate.web.asked_checks import asked_check
from benchgate_gate.web.exchange import (
    argument,
    client,
    from_query,
    may_wait,
    page,
    review_client,
    run_client,
)
from benchgate_gate.web.histories import read_series

checks = Blueprint("checks", __name__)

_CHARTS_PER_REPORT = 4
_PUSHES_PER_PAGE = 50
_ROWS_PER_SECTION = 100
_ROWS_LISTED_IN_FULL = 300
_VERDICT_SECONDS = 10.0  # an old verdict has been dropped, and is worked out again


@checks.get("/checks")
def listing() -> str:
    asked = from_query(ListPushesRequest(page_size=_PUSHES_PER_PAGE))
    return page("checks", request=asked, answer=review_client().pushes(asked))


@checks.get("/pull")
def pull_request() -> str:
    asked = from_query(ListPushesRequest(page_size=_PUSHES_PER_PAGE))
    asked.branch, g.switches = "", frozenset()
    if not asked.pull_request:
        raise InvalidInput("say which pull request is meant, such as pull_request=12")
    answer = review_client().pushes(asked)
    if not answer.pushes:
        raise NotFound(f"{asked.repository} has no runs of a pull request {asked.pull_request}.")
    return page("pull", request=asked, answer=answer, decisions=_decisions(answer.pushes[0].revision))


@checks.get("/check")
def check() -> str:
    asked = asked_check()
    if kept := asked.kept:
        report = Report(kept.summary, kept.rows, kept.vanished)
    else:
        report = client().check(asked.comparison, wait_seconds=_VERDICT_SECONDS if may_wait() else 0)
    summary, shown, found = report.summary, report, 0
    if name := argument("name").strip():
        shown, found = _matching(report, name)
    is_long = len(shown.rows) > _ROWS_LISTED_IN_FULL or len(shown.vanished) > _ROWS_LISTED_IN_FULL
    context = check_context(
        report,
        shown,
        read_series,
        run_client().profile,
        _CHARTS_PER_REPORT,
        _ROWS_PER_SECTION if is_long else None,
    )
    if asked.answer and kept:
        context |= {"headline": asked.answer.headline, "notes": kept.notes, "omitted": kept.omitted_count}
    if summary.history_branch in g.choices.branches[1:]:
        g.branch = summary.history_branch
    return page(
        "check",
        name=name,
        found=found,
        push=asked.push,
        answer=asked.answer,
        newest=_newest_push(asked.push),
        decisions=_decisions(summary.revision),
        **context,
    )


def _matching(report: Report, name: str) -> tuple[Report, int]:
    """Returns the report with the rows of that name, else with those that have the text, and their number."""
    names = {each.name for each in report.rows} | {each.name for each in report.vanished}
    names = names & {name} or set(filter(searching(name), names))
    rows = [each for each in report.rows if each.name in names]
    vanished = [each for each in report.vanished if each.name in names]
    shown = replace(report, rows=rows[:_ROWS_LISTED_IN_FULL], vanished=vanished[:_ROWS_LISTED_IN_FULL])
    return shown, len(rows) + len(vanished)


def _newest_push(push: Push | None) -> Push | None:
    """Returns the newest push of the same change, if that is another one."""
    if not (push and push.superseded and (push.revision.pull_request or has_own_branch(push.revision))):
        return None
    number, branch = push.revision.pull_request, push.revision.branch
    asked = ListPushesRequest(repository=g.repository, pull_request=number, branch="" if number else branch)
    later = (
        each
        for each in review_client().pushes(asked).pushes
        if not each.superseded and each.revision.merge_queue == push.revision.merge_queue
    )
    return next((each for each in later if number or each.revision.branch == branch), None)


def _decisions(change: Revision) -> list[Decision]:
    return list(
        review_client().decisions(ListDecisionsRequest(repository=g.repository, change=change)).decisions
    )
