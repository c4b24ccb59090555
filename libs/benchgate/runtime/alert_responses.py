"""Checks and records what people say about alerts, for the alert service and for the gate's pages."""

import secrets
import time
from collections.abc import Sequence

from benchgate.alerts.board import Board, check_team, concerned_teams, is_active
from benchgate.alerts.grouping import Group
from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.model.limits import MAX_NAME_CHARACTERS
from benchgate.runtime.decisions import sign
from benchgate.runtime.host import Host
from benchgate.store.alerts import AlertRules
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.events_pb2 import RoutingChanged
from benchgate.v1.records_pb2 import Signature
from benchgate.v1.review_pb2 import DECISION_KIND_ALERT_ACKNOWLEDGEMENT, DECISION_KIND_SILENCE, Decision

_MAX_PATTERNS = 256
_LONGEST_SILENCE_DAYS = 366  # one without an end is an `ignore` that nobody reviewed


def acknowledge_alert(host: Host, request: pb.AcknowledgeAlertRequest) -> list[str]:
    """Records an acknowledgement or takes it back, and returns the teams that it is for."""
    repository, rules = repository_name(request.repository), AlertRules(host.store.database)
    sign(request.signature, needs_reason=False)
    board, group = _find(host, repository, request.alert_id)
    # Release 0.1.0 kept one acknowledgement for all teams, under no name.
    is_for_all = request.withdrawn and list(request.teams) == [""]
    teams = [""] if is_for_all else _speaking_teams(group, request.teams)
    if request.withdrawn:
        given = {
            team: each for (key, team), each in rules.acknowledgements(repository).items() if key == group.id
        }
        given |= {} if is_for_all else board.alert(group, group.findings).acknowledgements
        if given.keys().isdisjoint(teams):
            raise InvalidInput(
                f"alert {group.id} has no acknowledgement of team {', '.join(teams)} to take back"
            )
        for team, signature in given.items():  # the other teams keep their part of the one for all
            rules.acknowledge(repository, group.id, team, Signature() if team in ("", *teams) else signature)
    else:
        for team in teams:
            rules.acknowledge(repository, group.id, team, request.signature)
    decision = Decision(
        kind=DECISION_KIND_ALERT_ACKNOWLEDGEMENT,
        signature=request.signature,
        undoes=request.withdrawn,
        alert_id=group.id,
        teams=teams,
    )
    _announce(host, repository, decision)
    return teams


def put_silence(host: Host, silence: pb.Silence) -> None:
    """Completes a silence and stores it. One that has expired ends the one with its id."""
    repository = silence.repository = repository_name(silence.repository)
    rules = AlertRules(host.store.database)
    earlier = rules.silences(repository).get(silence.id)
    if silence.id and not earlier:
        raise InvalidInput(f"there is no silence {silence.id[:40]!r}; `benchgate alerts` lists them")
    _complete_silence(silence, now := time.time())
    ends = not is_active(silence, now)
    if silence.alert_id:
        _, group = _find(host, repository, silence.alert_id)
        if not ends and (silence.teams or not silence.benchmarks):
            silence.teams[:] = _speaking_teams(group, silence.teams)
    for team in () if silence.alert_id else silence.teams:
        check_team(host.store, repository, team)
    rules.put(repository, silence.id, silence)
    decision = silence_decision(earlier if ends and earlier else silence)
    decision.undoes = ends
    decision.signature.CopyFrom(silence.signature)
    _announce(host, repository, decision)


def silence_decision(silence: pb.Silence) -> Decision:
    return Decision(
        kind=DECISION_KIND_SILENCE,
        signature=silence.signature,
        silence_id=silence.id,
        alert_id=silence.alert_id,
        names=silence.benchmarks,
        teams=silence.teams,
        expire_time=silence.expire_time,
    )


def _find(host: Host, repository: str, alert_id: str) -> tuple[Board, Group]:
    board = Board(host.store.database, repository, time.time())
    for group in board.groups:
        if group.id == alert_id:
            return board, group
    raise InvalidInput(f"{repository} has no alert {alert_id[:40]!r}; `benchgate alerts` lists them")


def _announce(host: Host, repository: str, decision: Decision) -> None:
    AlertRules(host.store.database).put(repository, secrets.token_hex(8), decision)
    host.bus.publish(RoutingChanged(repository=repository))


def _complete_silence(silence: pb.Silence, now: float) -> None:
    ends = silence.expire_time.seconds <= now and bool(silence.id)
    sign(silence.signature, needs_reason=not ends)
    check_patterns(silence.benchmarks)
    if not (ends or silence.alert_id or silence.benchmarks):
        raise InvalidInput("name an alert or benchmarks to silence; the pattern '*' is all of them")
    if not ends and not 0 < silence.expire_time.ToMilliseconds() / 1e3 - now <= _LONGEST_SILENCE_DAYS * 86400:
        raise InvalidInput(f"a silence must expire in the future, within {_LONGEST_SILENCE_DAYS} days")
    silence.id = silence.id or secrets.token_hex(4)


def _speaking_teams(group: Group, named: Sequence[str]) -> list[str]:
    """Returns the teams for which an alert is acknowledged or silenced. No team does that for another unawares."""
    concerned = concerned_teams(group.findings)
    owners = {*concerned, *(team for each in group.findings for team in each.teams)}
    if strangers := sorted(set(named) - owners):
        raise InvalidInput(
            f"team {strangers[0][:80]!r} has no finding in alert {group.id}; choose from: {', '.join(sorted(owners))}"
        )
    if not named and len(owners) > 1:
        raise InvalidInput(
            f"alert {group.id} concerns several teams; name yours with --team, from: {', '.join(sorted(owners))}"
        )
    return sorted(set(named)) or concerned


def check_patterns(patterns: Sequence[str]) -> None:
    if len(patterns) > _MAX_PATTERNS or not all(0 < len(each) <= MAX_NAME_CHARACTERS for each in patterns):
        raise InvalidInput(
            f"give at most {_MAX_PATTERNS} patterns, of 1 to {MAX_NAME_CHARACTERS:,} characters"
        )
