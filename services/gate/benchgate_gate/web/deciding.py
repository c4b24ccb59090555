"""The forms that record a decision or undo one, and the list of all decisions."""

import time
from urllib.parse import parse_qs

from flask import Blueprint, g, request
from werkzeug import Response

from benchgate.client.acknowledgements import AcknowledgementClient
from benchgate.errors import InvalidInput
from benchgate.model.addresses import page_path
from benchgate.report.words import count_of, short_commit
from benchgate.v1 import review_pb2 as pb
from benchgate.v1.alert_pb2 import AcknowledgeAlertRequest, Silence
from benchgate.v1.gate_pb2 import AcknowledgeRequest, StatusUpdate, WithdrawRequest
from benchgate.v1.history_pb2 import ListFindingsRequest
from benchgate.v1.records_pb2 import Blessing, Exclusion, Revision, Signature
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.asked_checks import asked_check
from benchgate_gate.web.exchange import (
    alert_client,
    client,
    from_query,
    go_back,
    history_client,
    may_wait,
    page,
    review_client,
)

deciding = Blueprint("deciding", __name__)

_DECISIONS_PER_PAGE = 50
_DAY_SECONDS = 86_400


@deciding.get("/decisions")
def listing() -> str:
    asked = from_query(pb.ListDecisionsRequest(page_size=_DECISIONS_PER_PAGE))
    return page("decisions", request=asked, answer=review_client().decisions(asked))


@deciding.post("/acknowledge")
def acknowledge() -> Response:
    check, signature = asked_check(), _signature()
    if not (names := request.form.getlist("name")):
        raise InvalidInput("tick the benchmarks to acknowledge")
    check.comparison.unrecorded = True  # or an earlier way of asking would count again
    if check.answer:
        g.back = f"check?{check.answer.query}&answer=today"  # if the answer no longer holds
    asked = AcknowledgeRequest(
        comparison=check.comparison,
        names=names,
        author=signature.author,
        reason=signature.reason,
        shown=[mark % (1 << 64) for mark in request.form.getlist("shown", int) or [0]],
    )
    answer = AcknowledgementClient(client()).acknowledge(asked)
    given = answer.acknowledgement
    count = count_of(len({each.name for each in given.changes}), "benchmark")
    return go_back(
        f"Acknowledged {count}. {_about_status(answer.status_update, given.revision)}", _newest_answer()
    )


@deciding.post("/bless")
def bless() -> Response:
    form, is_withdrawn = request.form, "withdrawn" in request.form
    blessing = Blessing(
        commit=form["commit"],
        names=form.getlist("name"),
        metric=form.get("metric", ""),
        testbed=form.get("testbed", ""),
        signature=_signature(),
        withdrawn=is_withdrawn,
    )
    return go_back(_bless(blessing))


@deciding.post("/exclude")
def exclude() -> Response:
    exclusion = Exclusion(
        run_id=request.form["run_id"], commit=request.form["commit"], signature=_signature()
    )
    return go_back(_exclude(exclusion))


@deciding.post("/respond")
def respond() -> Response:
    """Acknowledges an alert, or silences it for some days."""
    repository, signature = from_query(Watch()).repository, _signature()
    alert_id, teams = request.form["alert"], request.form.getlist("team")
    if not teams:
        raise InvalidInput("tick the teams that you speak for")
    if "days" not in request.form:
        given = AcknowledgeAlertRequest(
            repository=repository, alert_id=alert_id, teams=teams, signature=signature
        )
        alert_client().acknowledge(given)
        return go_back("Acknowledged the alert. It stays open until the level is back, or is blessed.")
    silence = Silence(repository=repository, alert_id=alert_id, teams=teams, signature=signature)
    days = _number("days", most=366)
    silence.expire_time.FromSeconds(int(time.time()) + days * _DAY_SECONDS)
    alert_client().put_silence(silence)
    return go_back(f"Silenced the alert for {count_of(days, 'day')}.")


@deciding.post("/undo")
def undo() -> Response:
    """Takes back the decision that was signed at the form's `time`, whatever its kind."""
    asked, signature = from_query(pb.ListDecisionsRequest(standing=True)), _signature()
    asked.time.FromNanoseconds(_number("time", most=1 << 63))
    if not (found := review_client().decisions(asked).decisions):
        raise InvalidInput("that decision is no longer in force; somebody may have undone it already")
    given, repository = found[0], asked.repository
    commit = given.revision.commit
    match given.kind:
        case pb.DECISION_KIND_ACKNOWLEDGEMENT:
            withdrawal = WithdrawRequest(
                revision=given.revision, names=["*"], given_time=asked.time, signature=signature
            )
            update = AcknowledgementClient(client()).withdraw(withdrawal).status_update
            return go_back(
                f"Took the acknowledgement back. {_about_status(update, given.revision)}", _newest_answer()
            )
        case pb.DECISION_KIND_BLESSING:
            blessing = Blessing(
                commit=commit,
                names=given.names,
                metric=given.metric,
                testbed=given.testbed,
                signature=signature,
                withdrawn=True,
            )
            return go_back(_bless(blessing))
        case pb.DECISION_KIND_EXCLUSION:
            return go_back(
                _exclude(Exclusion(run_id=given.run_id, commit=commit, signature=signature, restored=True))
            )
        case pb.DECISION_KIND_SILENCE:
            ended = Silence(repository=repository, id=given.silence_id, signature=signature)
            alert_client().put_silence(ended)
            return go_back("Ended the silence.")
    teams = [team for each in found for team in each.teams]
    taken = AcknowledgeAlertRequest(
        repository=repository, alert_id=given.alert_id, teams=teams, signature=signature, withdrawn=True
    )
    alert_client().acknowledge(taken)
    return go_back("Took the alert's acknowledgement back.")


def _bless(blessing: Blessing) -> str:
    watch = from_query(Watch())
    answer = history_client().bless(watch, blessing)
    _await_scan(watch)
    verb = "Took back the blessing of" if blessing.withdrawn else "Blessed"
    return f"{verb} {count_of(len(answer.names), 'benchmark')} at {short_commit(answer.blessing.commit)}."


def _exclude(exclusion: Exclusion) -> str:
    watch = from_query(Watch())
    count = count_of(history_client().exclude(watch.repository, exclusion).result_count, "result")
    if exclusion.restored:
        return f"Restored the run. Its {count} count again."
    return f"Excluded the run. Histories and later checks leave out its {count}."


def _await_scan(watch: Watch) -> None:
    """Waits for the scan that knows of a decision, or the page that follows would look as if nothing had happened."""
    if may_wait():
        history_client().findings(ListFindingsRequest(watch=watch, page_size=1))


def _signature() -> Signature:
    """Returns who decides and why. The access layer replaces the author with the token's name, if there is a token."""
    reason = request.form.get("reason", "")
    if not any(map(str.isalnum, reason)):
        raise InvalidInput("give a reason, so that others can see why")
    return Signature(author=request.form.get("author", "").strip() or "somebody", reason=reason)


def _number(field: str, most: int) -> int:
    if not 0 < (number := request.form.get(field, 0, type=int)) <= most:
        raise InvalidInput(f"{field} must be a whole number from 1 to {most:,}")
    return number


def _about_status(update: StatusUpdate, revision: Revision) -> str:
    if update.updated:
        return "The commit's status has been updated."
    if revision.diff_hash:
        return ""
    cause = (
        f"could not be updated ({update.failure[:200]})" if update.failure else "is not set by this server"
    )
    return f"The commit's status {cause}. Run its CI job again, and that will set it."


def _newest_answer() -> str:
    """Returns the form's page, and if that shows one answer of a check, the page of the one that follows it."""
    path, _, query = request.form.get("back", "").partition("?")
    return page_path(path, parse_qs(query) | ({"answer": "latest"} if path == "check" else {}))
