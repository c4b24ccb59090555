"""A scan's plan: everything that the scan depends on.

Gate and analysis each derive the plan, and meet at its fingerprint.
"""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import cast, get_args

from benchgate.errors import InvalidInput
from benchgate.history.columns import among
from benchgate.history.decisions import PlacedBlessing, blessings_on
from benchgate.history.journal import Journal
from benchgate.history.line import Line
from benchgate.model.identity import hash64, pool_of
from benchgate.model.policy_settings import Detector
from benchgate.model.settings import Settings, parse_settings
from benchgate.v1.records_pb2 import Culprit
from benchgate.v1.trend_pb2 import Finding, Scan, Watch

# Raise this when the detectors or the watcher would answer differently, so that every history is scanned anew.
WATCHER_VERSION = 6


@dataclass(frozen=True)
class WatchPlan:
    """The inputs of one scan of one branch."""

    repository: str
    branch: str
    line: Line
    settings: Settings
    detector: Detector
    is_trial: bool
    watched_branches: list[str]  # the default one first
    inherited: int  # how many commits a release branch shares with the default branch
    blessings: list[PlacedBlessing]  # placed by position
    culprits: dict[str, Culprit]  # by finding
    acknowledgement_count: int
    journal_version: int

    @cached_property
    def rules_digest(self) -> str:
        rules = (WATCHER_VERSION, self.settings, self.detector, [each.identity for each in self.blessings])
        return f"{hash64(repr(rules)):016x}"

    @property
    def fingerprint(self) -> str:
        culprits = sorted(
            (key, each.commit, each.signature.time.ToNanoseconds()) for key, each in self.culprits.items()
        )
        inputs = (self.is_trial, self.inherited, culprits, self.acknowledgement_count)
        return f"{hash64(self.rules_digest, repr(inputs), self.line.digest(len(self.line))):016x}"

    def fingerprint_before(self, end: int) -> str:
        """Returns a hash of all that the changes before position `end` depend on."""
        return f"{hash64(self.rules_digest, str(min(self.inherited, end)), self.line.digest(end)):016x}"

    @property
    def variant(self) -> str:
        """The key under which the scan is stored, which keeps trials apart from the watcher's own."""
        return self.rules_digest if self.is_trial else "watcher"

    def culprit_of(self, finding: Finding) -> Culprit | None:
        """Returns the finding's own culprit, or else the newest in its range that another store named for it."""
        if not self.culprits or finding.id in self.culprits:
            return self.culprits.get(finding.id)
        move, inside = move_id(finding), range(finding.earliest.position, finding.latest.position + 1)
        fitting = (
            e
            for e in self.culprits.values()
            if e.move_id == move and self.line.positions.get(e.commit, -1) in inside
        )
        return max(fitting, key=lambda each: each.signature.time.ToNanoseconds(), default=None)

    def is_answered_by(self, scan: Scan) -> bool:
        return scan.fingerprint == self.fingerprint and not has_expired(scan)


def has_expired(scan: Scan) -> bool:
    return scan.HasField("expire_time") and scan.expire_time.ToNanoseconds() <= time.time_ns()


def move_id(finding: Finding) -> int:
    """Returns what findings of one series in one direction share, in any store."""
    return hash64(finding.name, finding.metric, str(finding.status), *pool_of(finding.environment))


def watched_branches(journal: Journal) -> list[str]:
    settings, default = parse_settings(journal.default_settings()[0]), journal.default_branch
    branches = journal.branches() if settings.release_branches else []
    return [default, *(each for each in branches if each != default and settings.is_release_branch(each))]


def plan_watch(journal: Journal, watch: Watch) -> WatchPlan:
    own = parse_settings(journal.default_settings()[0])
    settings = parse_settings(watch.settings.text) if watch.HasField("settings") else own
    detector = watch.detector or settings.trend.detector
    if detector not in get_args(Detector):
        raise InvalidInput(f"there is no detector {detector!r}; use one of {', '.join(get_args(Detector))}")
    branch = watch.branch or journal.default_branch
    line = Line(journal, branch)
    is_default = branch == journal.default_branch
    if not line and not is_default:
        raise InvalidInput(
            f"{journal.repository} has no runs of a branch {branch!r}; its default branch is {journal.default_branch}"
        )
    trunk = journal.graph.chain("" if is_default else journal.tip(journal.default_branch))
    watched = watched_branches(journal)
    return WatchPlan(
        repository=journal.repository,
        branch=branch,
        line=line,
        settings=settings,
        detector=cast(Detector, detector),
        is_trial=settings != own or detector != own.trend.detector or branch not in watched,
        watched_branches=watched,
        inherited=int(among(line.chain.keys, trunk.keys).sum()),
        blessings=blessings_on(journal.decisions, line.commits, line.chain.keys, line.history, settings),
        culprits=dict(journal.decisions.culprits),
        acknowledgement_count=len(journal.acknowledged),
        journal_version=journal.version,
    )
