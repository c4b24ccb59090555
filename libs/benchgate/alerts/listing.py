"""The answer to ListAlerts."""

import time

from benchgate.alerts.board import Board, alert_kind, is_open
from benchgate.errors import InvalidInput
from benchgate.identity import repository_name
from benchgate.paging import page_of
from benchgate.settings import DEFAULT_TEAM, SETTINGS_FILE, parse_settings
from benchgate.store import Store
from benchgate.v1 import alert_pb2 as pb


def list_alerts(store: Store, request: pb.ListAlertsRequest) -> pb.ListAlertsResponse:
    repository = repository_name(request.repository)
    check_team(store, repository, request.team)
    board = Board(store.database, repository, time.time())
    listed = [
        (group, own)
        for group in sorted(board.groups, key=lambda each: (-each.open_seconds, each.id))
        if (own := [each for each in group.findings if not request.team or request.team in each.teams])
        if request.all or (any(map(is_open, own)) and alert_kind(own[0]) != pb.ALERT_KIND_IMPROVEMENT)
    ]
    page, token = page_of(listed, request, lambda entry: board.alert(*entry))
    return pb.ListAlertsResponse(alerts=page, next_page_token=token, total_size=len(listed))


def check_team(store: Store, repository: str, team: str) -> None:
    if team in ("", DEFAULT_TEAM):
        return
    with store.journals.current(repository) as journal:
        owners = parse_settings(journal.default_settings()[0]).owners
    if team not in owners:
        raise InvalidInput(
            f"team {team[:80]!r} is not under [owners] in the {SETTINGS_FILE} of the default branch's newest run; "
            f"add it there and submit a run of that branch, or choose from: {', '.join([*owners, DEFAULT_TEAM])}"
        )
