"""Decides when to scan. One process leads, so that a change gets one identity."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from benchgate.errors import InvalidInput, Unavailable
from benchgate.history.journal import Journal
from benchgate.history.watch import WatchPlan, plan_watch, watched_branches
from benchgate.parts import in_parts
from benchgate.runtime.backlog import Backlog
from benchgate.runtime.host import Host
from benchgate.runtime.rota import Rota
from benchgate.store.alert_rules import AlertRules
from benchgate.store.findings import FindingTable
from benchgate.store.scans import ScanTables
from benchgate.telemetry import tracer
from benchgate.v1.events_pb2 import ChangeFound, DecisionStored, RunStored, ScanFinished, ScanRequested
from benchgate.v1.trend_pb2 import Finding, Scan, Watch

_ROLE = "watcher"
_REPOSITORIES_AT_ONCE = 2  # a scan uses every core, but a long one should not stop other repositories'
# Between scans that nobody waits for, so that a burst of uploads shares a few and keeps the processors.
_REST_SECONDS = 3.0
# Only the whole history shows the slowest drifts.
_FULL_SCAN_SECONDS = 24 * 3600


def install(host: Host) -> None:
    watcher = Watcher(host)
    host.bus.listen(RunStored, watcher.on_run)
    host.bus.listen(DecisionStored, watcher.on_decision)
    host.bus.listen(ScanRequested, watcher.on_request)
    host.lead_periodically(_ROLE, watcher.sweep)
    host.on_stop(watcher.backlog.close)


@dataclass(slots=True)
class _Reasons:
    """Why a repository has been woken since it was last attended to."""

    requests: set[bytes] = field(default_factory=set)
    submission_ids: set[int] = field(default_factory=set)
    is_decided: bool = False
    is_scheduled: bool = False

    def concern(self, journal: Journal, branch: str) -> bool:
        """Most runs are of pull requests, and cost the watcher nothing."""
        runs = map(journal.submissions.get, self.submission_ids)
        return (
            self.is_decided
            or self.is_scheduled
            or any(each is None or journal.has_reached(branch, each.run.revision.commit) for each in runs)
        )


class Watcher:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._scans = ScanTables(host.store.database)
        self._findings = FindingTable(host.store.database)
        self._rules = AlertRules(host.store.database)
        self.backlog = Backlog(_ROLE, self._attend, _REPOSITORIES_AT_ONCE)
        self._rota = Rota()
        self._reasons: dict[str, _Reasons] = defaultdict(_Reasons)
        self._rested_at: dict[str, float] = {}
        self._lock = Lock()
        # By repository and branch: the last scan's fingerprint and times, which spare the sweep a large read.
        self._last: dict[tuple[str, str], Scan] = {}

    def on_run(self, event: RunStored) -> None:
        with self._waking(event.repository) as reasons:
            reasons.submission_ids.add(event.submission_id)

    def on_decision(self, event: DecisionStored) -> None:
        with self._waking(event.repository) as reasons:
            reasons.is_decided = True

    def on_request(self, event: ScanRequested) -> None:
        with self._waking(event.watch.repository) as reasons:
            reasons.requests.add(event.watch.SerializeToString(deterministic=True))

    def sweep(self) -> None:
        for repository in self._rota.next(self._store.journals.repositories()):
            with self._waking(repository) as reasons:
                reasons.is_scheduled = True

    @contextmanager
    def _waking(self, repository: str) -> Iterator[_Reasons]:
        with self._lock:
            yield self._reasons[repository]
        self.backlog.wake(repository)

    def _attend(self, repository: str) -> None:
        with self._lock:
            reasons = self._reasons[repository]
            rest = self._rested_at.get(repository, 0.0) - time.monotonic()
            if rest > 0 and not reasons.requests:
                self.backlog.wake_later(repository, rest)
                return
            del self._reasons[repository]
        if not self._host.bus.leads(_ROLE):
            return
        for request in reasons.requests:
            self._watch(Watch.FromString(request), is_asked=True, may_be_long=True)
        with self._store.journals.current(repository) as journal:
            branches = [each for each in watched_branches(journal) if reasons.concern(journal, each)]
        # A command with nobody to alert leaves the scan, and the loading of its detector, to the next reader.
        if branches and (self._host.sweep_seconds or self._rules.subscriptions(repository)):
            for branch in branches:
                watch = Watch(repository=repository, branch=branch)
                self._watch(watch, is_asked=False, may_be_long=reasons.is_scheduled)
            if self._host.sweep_seconds:  # a command would exit before the rest was over
                self._rested_at[repository] = time.monotonic() + min(_REST_SECONDS, self._host.sweep_seconds)

    def _watch(self, watch: Watch, *, is_asked: bool, may_be_long: bool) -> None:
        try:
            with self._store.journals.current(watch.repository) as journal:
                plan = plan_watch(journal, watch)
        except InvalidInput:
            return  # the gate has told its caller

        def wants_all(scan: Scan) -> bool:
            has_grown = scan.full_scan_time != scan.summary.scan_time
            return (
                may_be_long and has_grown and scan.full_scan_time.seconds < time.time() - _FULL_SCAN_SECONDS
            )

        key = (plan.repository, plan.branch)
        if (
            not is_asked
            and (last := self._last.get(key))
            and plan.is_answered_by(last)
            and not wants_all(last)
        ):
            return
        finished = ScanFinished(repository=plan.repository, fingerprint=plan.fingerprint)
        try:
            scan = self._scans.latest(plan) or Scan()
            if not plan.is_answered_by(scan) or wants_all(scan):
                with tracer.start_as_current_span("scan"):
                    scan = self._scan(plan, scan, wants_all(scan))
        except Unavailable:
            raise
        except Exception as error:
            finished.failure = type(error).__name__
            raise
        finally:
            self._host.bus.publish(finished)
        if not plan.is_trial:
            scan.ClearField("series")
            scan.ClearField("findings")
            self._last[key] = Scan.FromString(scan.SerializeToString())  # a cleared message keeps its memory

    def _scan(self, plan: WatchPlan, previous: Scan, wants_all: bool) -> Scan:
        from benchgate_analysis.watcher.scanning import scan_branch  # most embedded commands never scan

        stored = {each.id: each for each in self._findings.current(plan.repository) if _is_own(plan, each)}
        scan, findings = scan_branch(self._store, plan, previous, list(stored.values()), wants_all)
        changed = [] if plan.is_trial else [each for each in findings if each != stored.get(each.id)]
        self._findings.put(changed, plan.journal_version)
        self._scans.put(plan, scan)
        news = [each.id for each in changed if _gist(each) != _gist(stored.get(each.id, Finding()))]
        for ids in in_parts(news, len):
            self._host.bus.publish(ChangeFound(repository=plan.repository, finding_ids=ids))
        return scan


def _is_own(plan: WatchPlan, finding: Finding) -> bool:
    """No scan would close the alerts of a branch that is no longer watched, so the default branch takes them.

    Under a new name it carries them on, and otherwise it withdraws them, since their commits are not on it.
    """
    is_abandoned = finding.branch not in plan.watched_branches and not finding.quiet
    return finding.branch == plan.branch or (is_abandoned and plan.branch == plan.watched_branches[0])


def _gist(finding: Finding) -> tuple[object, ...]:
    return (finding.state, finding.earliest.commit, finding.latest.commit, finding.bisected, finding.quiet)
