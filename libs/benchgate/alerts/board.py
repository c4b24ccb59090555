"""A repository's alerts as they stand: findings, with what people have said about them."""

from collections.abc import Sequence
from dataclasses import replace

from benchgate.alerts.grouping import Cause, Group, common_cause, group_findings
from benchgate.errors import InvalidInput
from benchgate.model.addresses import page_url
from benchgate.model.patterns import matches_any
from benchgate.model.reports import is_stop, largest_first
from benchgate.model.settings import DEFAULT_TEAM, SETTINGS_FILE, parse_settings
from benchgate.store import Database, Store
from benchgate.store.alerts import AlertRules, AlertTable
from benchgate.store.scans import FindingTable
from benchgate.v1 import alert_pb2 as pb
from benchgate.v1.records_pb2 import Signature
from benchgate.v1.trend_pb2 import FINDING_KIND_DRIFT, FINDING_STATE_OPEN, Finding
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED

_FINDINGS_SHOWN = 200  # keeps an event within any receiver's limit


class Board:
    """A repository's alerts at one moment. A method answers for its `team`, or without one for every owner."""

    def __init__(self, database: Database, repository: str, now: float) -> None:
        rules = AlertRules(database)
        self.now = now
        self.stored = AlertTable(database).current(repository)
        self.groups = group_findings(self.stored, FindingTable(database).current(repository))
        self._acknowledgements = rules.acknowledgements(repository)
        self.silences = [each for each in rules.silences(repository).values() if is_active(each, now)]

    def is_silenced(self, group: Group, finding: Finding, team: str = "") -> bool:
        matching = [
            each
            for each in self.silences
            if each.alert_id in ("", group.id)
            and (not each.benchmarks or matches_any(each.benchmarks, finding.name))
        ]
        return bool(matching) and all(
            any(not each.teams or owner in each.teams for each in matching)
            for owner in concerned_teams([finding], team)
        )

    def acknowledgement(self, group: Group, findings: Sequence[Finding], team: str = "") -> Signature | None:
        """Returns the newest acknowledgement, once every team that is concerned has given one."""
        given = [self._given_by(group, each) for each in concerned_teams(findings, team)]
        if None in given:
            return None
        return max(filter(None, given), key=lambda each: each.time.ToMicroseconds())

    def _given_by(self, group: Group, team: str) -> Signature | None:
        if own := self._acknowledgements.get((group.id, team)):
            return own
        whole = self._acknowledgements.get((group.id, ""))
        had_joined = whole and any(
            team in each.teams and each.find_time.ToMicroseconds() <= whole.time.ToMicroseconds()
            for each in group.findings
        )
        return whole if had_joined else None

    def _state(self, group: Group, findings: Sequence[Finding], team: str) -> pb.AlertState.ValueType:
        standing = [each for each in findings if is_open(each)]
        if not standing:
            return pb.ALERT_STATE_RESOLVED
        if self.acknowledgement(group, standing, team):
            return pb.ALERT_STATE_ACKNOWLEDGED
        is_silenced = all(self.is_silenced(group, each, team) for each in standing)
        return pb.ALERT_STATE_SILENCED if is_silenced else pb.ALERT_STATE_OPEN

    def alert(self, group: Group, findings: Sequence[Finding], team: str = "") -> pb.Alert:
        """Returns the alert with only these of its findings."""
        cause = _cause(group, findings)
        shown = sorted(findings, key=lambda each: (not is_open(each), largest_first(each)))[:_FINDINGS_SHOWN]
        founder = group.findings[0]
        alert = pb.Alert(
            id=group.id,
            repository=founder.repository,
            branch=founder.branch,
            kind=alert_kind(founder),
            state=self._state(group, findings, team),
            earliest=cause.earliest,
            likeliest=cause.likeliest,
            latest=cause.latest,
            bisected=cause.bisected,
            findings=shown,
            finding_count=len(findings),
            teams=sorted({owner for each in findings for owner in each.teams}),
            acknowledgement=self.acknowledgement(group, findings, team),
            acknowledgements={
                owner: given
                for owner in concerned_teams(findings, team)
                if (given := self._given_by(group, owner))
            },
            chart_url=page_url(
                "benchmark",
                {"repository": founder.repository, "branch": founder.branch, "name": shown[0].name},
            ),
        )
        alert.open_time.FromMilliseconds(round(1000 * group.open_seconds))
        return alert


def _cause(group: Group, findings: Sequence[Finding]) -> Cause:
    """Returns the findings' cause. Other teams' findings narrow it, unless they were bisected to elsewhere."""
    culprits = {each.likeliest.commit for each in group.findings if each.bisected}
    if not culprits:
        return common_cause(group.findings)
    own = common_cause(findings)
    return replace(own, bisected=own.earliest == own.latest and own.latest.commit in culprits)


def concerned_teams(findings: Sequence[Finding], team: str = "") -> list[str]:
    """Returns the given team, or else the owners of the open findings, or of all if none is open."""
    if team:
        return [team]
    standing = [each for each in findings if is_open(each)] or findings
    return sorted({owner for each in standing for owner in each.teams}) or [DEFAULT_TEAM]


def is_open(finding: Finding) -> bool:
    """Returns whether the finding keeps its alert open."""
    return finding.state == FINDING_STATE_OPEN or finding.holds_alert


def is_active(silence: pb.Silence, now: float) -> bool:
    return silence.expire_time.ToMilliseconds() > 1000 * now


def alert_kind(finding: Finding) -> pb.AlertKind.ValueType:
    if is_stop(finding):
        return pb.ALERT_KIND_STOPPED
    if finding.status == STATUS_IMPROVED:
        return pb.ALERT_KIND_IMPROVEMENT
    return pb.ALERT_KIND_DRIFT if finding.kind == FINDING_KIND_DRIFT else pb.ALERT_KIND_STEP


def check_team(store: Store, repository: str, team: str) -> None:
    """Raises unless the repository's settings know the team."""
    if team in ("", DEFAULT_TEAM):
        return
    with store.journals.current(repository) as journal:
        owners = parse_settings(journal.default_settings()[0]).owners
    if team not in owners:
        raise InvalidInput(
            f"team {team[:80]!r} is not under [owners] in the {SETTINGS_FILE} of the default branch's newest run; "
            f"add it there and submit a run of that branch, or choose from: {', '.join([*owners, DEFAULT_TEAM])}"
        )
