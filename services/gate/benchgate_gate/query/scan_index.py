"""A scan, arranged for readers: by benchmark, by how pressing each is, and by machine."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from benchgate.errors import InvalidInput
from benchgate.history.levels import carried
from benchgate.model.conditions import in_environments, most_pressing_first
from benchgate.model.families import family_of, natural_order
from benchgate.model.reports import is_stop, largest_first, set_levels
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.history_pb2 import FindingGroup
from benchgate.v1.records_pb2 import Environment
from benchgate.v1.verdict_pb2 import (
    STATUS_IMPROVED,
    STATUS_INSUFFICIENT,
    STATUS_REGRESSED,
    STATUS_STABLE,
    Status,
)

_WORST_FIRST = (STATUS_REGRESSED, STATUS_IMPROVED, STATUS_STABLE, STATUS_INSUFFICIENT)
_NOISIEST = 5


class Entry(NamedTuple):
    """What a list filters and counts a benchmark by."""

    name: str
    status: Status.ValueType
    condition: pb.Condition.ValueType
    is_long_gone: bool


@dataclass(frozen=True)
class ScanIndex:
    """It is shared between callers, who must not change it."""

    scan: pb.Scan
    _on_machine: dict[str, "ScanIndex"] = field(default_factory=dict)

    def on_machine(self, key: str) -> "ScanIndex":
        """Returns the part that was measured on one kind of machine, or for no key the whole."""
        if not key:
            return self
        if key not in self._on_machine:
            environments = {each.id: each for each in self.scan.summary.environments}
            ids = environments_on(key, list(environments.values()))
            series = list(filter(None, (in_environments(state, ids) for state in self.scan.series)))
            owners = {
                series_id: environments[track.environment_id]
                for state in series
                for track in state.tracks
                for series_id in track.series_ids
            }
            findings = (_as_seen_by(each, owners) for each in self.scan.findings)
            part = pb.Scan(
                summary=self.scan.summary,
                fingerprint=self.scan.fingerprint,
                journal_version=self.scan.journal_version,
                series=series,
                findings=sorted(filter(None, findings), key=largest_first),
                trends=[each for each in self.scan.trends if each.environment_id in ids],
            )
            self._on_machine[key] = ScanIndex(part)
        return self._on_machine[key]

    @cached_property
    def series(self) -> dict[str, list[pb.SeriesState]]:
        """Each benchmark's series, the worst first."""
        series = defaultdict(list)
        for state in self.scan.series:
            series[state.name].append(state)
        for own in series.values():
            if len(own) > 1:
                own.sort(key=lambda state: (*most_pressing_first(state), state.metric != "time"))
        return dict(series)

    @cached_property
    def findings(self) -> dict[str, list[pb.Finding]]:
        findings = defaultdict(list)
        for finding in self.scan.findings:
            findings[finding.name].append(finding)
        return dict(findings)

    @cached_property
    def entries(self) -> list[Entry]:
        """The benchmarks: the most pressing first, then by size, then by name."""
        ranked = []
        for name, own in self.series.items():
            condition, size = most_pressing_first(own[0])
            status, is_long_gone = own[0].status, own[0].long_gone
            for each in own[1:]:
                status = min(status, each.status, key=_WORST_FIRST.index)
                is_long_gone &= each.long_gone
            ranked.append(
                (condition, size, natural_order(name), Entry(name, status, condition, is_long_gone))
            )
        return [each[-1] for each in sorted(ranked)]

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """The names that differ only in their parameters."""
        families = defaultdict(list)
        for name in self.series:
            if family := family_of(name):
                families[family].append(name)
        return dict(families)

    @cached_property
    def undecided(self) -> list[FindingGroup]:
        """The open regressions, then the stops that are news. Each joins a larger one that may have the same cause."""
        groups: list[list[pb.Finding]] = []
        by_commit: dict[tuple[int, int], list[pb.Finding]] = {}
        for each in self.scan.findings:
            is_pressing = not each.quiet if is_stop(each) else each.status == STATUS_REGRESSED
            if each.state == pb.FINDING_STATE_OPEN and is_pressing:
                keys = [(each.kind, at) for at in range(each.earliest.position, each.latest.position + 1)]
                if not (group := next(filter(None, map(by_commit.get, keys)), [])):
                    groups.append(group)
                    by_commit |= dict.fromkeys(keys, group)
                group.append(each)
        return [
            FindingGroup(largest=own[0], benchmark_count=len({each.name for each in own}))
            for own in sorted(groups, key=lambda own: is_stop(own[0]))
        ]

    @cached_property
    def noisiest(self) -> list[pb.SeriesState]:
        """A few benchmarks' noisiest series, each with only its noisiest track."""
        shares = [
            (track.noise / abs(track.level), state, track.environment_id)
            for state in self.scan.series
            if not state.unjudged
            for track in state.tracks
            if track.level and track.noise and not track.retired
        ]
        chosen: dict[str, pb.SeriesState] = {}
        for _, state, environment_id in sorted(shares, key=lambda entry: -entry[0]):
            if len(chosen) == _NOISIEST:
                break
            chosen.setdefault(state.name, in_environments(state, [environment_id]) or state)
        return list(chosen.values())


def _as_seen_by(finding: pb.Finding, owners: Mapping[int, Environment]) -> pb.Finding | None:
    """Returns the finding with the levels of one of these series, if any of them saw it."""
    move = next((each for each in finding.moves if each.series_id in owners), None)
    if move is None or move == finding.moves[0]:
        return None if move is None else finding
    own = pb.Finding()
    own.CopyFrom(finding)
    own.environment.CopyFrom(owners[move.series_id])
    own.ClearField("standing")
    del own.moves[:]
    own.moves.append(move)
    set_levels(own, own.lower_is_better, move.before, move.after)
    if finding.HasField("undone_to"):
        own.undone_to = carried(move.before, finding.before, finding.undone_to)
    return own


def environments_on(machine_key: str, environments: list[Environment]) -> set[int]:
    """Returns the ids of a machine's environments. Raises if it has none."""
    if ids := {each.id for each in environments if each.machine_key == machine_key}:
        return ids
    known = ", ".join(sorted({each.machine_key for each in environments})[:10]) or "none"
    raise InvalidInput(
        f"nothing here was measured on a machine {machine_key[:80]!r}; the machines are: {known}"
    )
