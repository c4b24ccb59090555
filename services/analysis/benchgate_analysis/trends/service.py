"""Decides when to scan, and in which process.

The repositories are shared out among the analysis processes. A process also holds a lease on a repository while it
scans, since two scanners at once would give one change two findings.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Lock

from benchgate.errors import InvalidInput, Unavailable
from benchgate.history.journal import Journal
from benchgate.history.watch import WatchPlan, has_expired, plan_watch, watched_branches
from benchgate.model.identity import hash64
from benchgate.model.paging import in_parts
from benchgate.runtime.background import Backlog, Scheduler
from benchgate.runtime.host import Host
from benchgate.runtime.requests import replying
from benchgate.store.alerts import AlertRules
from benchgate.store.scans import FindingTable, ScanTables
from benchgate.telemetry import tracer
from benchgate.v1.events_pb2 import ChangeFound, DecisionStored, RunStored, ScanFinished, ScanRequested
from benchgate.v1.trend_pb2 import Finding, Scan, Watch

_GROUP = "watcher"
_LEASE_RETRY_SECONDS = 1.0
_REPOSITORIES_AT_ONCE = 2  # a scan uses every core, but a long one should not stop other repositories'
# The pause between a repository's background scans, so that a burst of uploads causes only a few.
_REST_SECONDS = 3.0


def install(host: Host) -> None:
    watcher = Watcher(host)
    host.bus.listen(RunStored, watcher.on_run)
    host.bus.listen(DecisionStored, watcher.on_decision)
    host.bus.listen(ScanRequested, watcher.on_request)
    host.periodically(_GROUP, watcher.sweep)
    host.on_stop(watcher.backlog.close)


@dataclass(slots=True)
class _Reasons:
    """Why a repository has been woken since it was last attended to."""

    requests: dict[str, Watch] = field(default_factory=dict)  # by id
    submission_ids: set[int] = field(default_factory=set)
    is_general: bool = False  # a decision or the sweep, which concern every branch

    def concern(self, journal: Journal, branch: str) -> bool:
        """Whether the branch may have changed. Most runs are of pull requests, and leave it as it was."""
        runs = map(journal.submissions.get, self.submission_ids)
        return self.is_general or any(
            each is None or journal.has_reached(branch, each.run.revision.commit) for each in runs
        )


class Watcher:
    """Scans a repository's watched branches when they change or a reader asks, and stores what it finds."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._scans = ScanTables(host.store.database)
        self._findings = FindingTable(host.store.database)
        self._rules = AlertRules(host.store.database)
        self.backlog = Backlog(_GROUP, self._attend, _REPOSITORIES_AT_ONCE)
        self._is_assigned = host.bus.join(_GROUP)
        self._scheduler = Scheduler()
        self._reasons: dict[str, _Reasons] = defaultdict(_Reasons)
        self._rested_at: dict[str, float] = {}
        self._lock = Lock()
        # By repository and branch: the last scan's fingerprint and expiry, which spare the sweep a large read.
        self._last: dict[str, dict[str, Scan]] = defaultdict(dict)
        self._attended: dict[str, int] = {}  # each journal's version when all its branches were last seen to

    def on_run(self, event: RunStored) -> None:
        with self._waking(event.repository) as reasons:
            reasons.submission_ids.add(event.submission_id)

    def on_decision(self, event: DecisionStored) -> None:
        with self._waking(event.repository) as reasons:
            reasons.is_general = True

    def on_request(self, event: ScanRequested) -> None:
        with self._waking(event.watch.repository) as reasons:
            reasons.requests[event.id] = event.watch

    def sweep(self) -> None:
        sizes = self._store.journals.repositories()
        for repository in self._scheduler.next(
            {each: sizes[each] for each in filter(self._is_assigned, sizes)}
        ):
            if not self._is_settled(repository, sizes[repository]):
                with self._waking(repository) as reasons:
                    reasons.is_general = True

    def _is_settled(self, repository: str, size: int) -> bool:
        """Whether its scans still hold, as far as that shows without reading its journal."""
        scans = list(self._last.get(repository, {}).values())
        return self._attended.get(repository) == size and not any(map(has_expired, scans))

    @contextmanager
    def _waking(self, repository: str) -> Iterator[_Reasons]:
        with self._lock:
            yield self._reasons[repository]
        self.backlog.wake(repository)

    def _attend(self, repository: str) -> None:
        """Scans a repository that was woken, if it is this process's and no other is still scanning it."""
        if not self._is_assigned(repository):
            self._take_reasons(repository)  # every process hears the same news
            self._last.pop(repository, None)  # another will replace those scans
            self._attended.pop(repository, None)
            return
        with self._lock:
            rest = self._rested_at.get(repository, 0.0) - time.monotonic()
            if rest > 0 and not self._reasons[repository].requests:
                self.backlog.wake_later(repository, rest)
                return
        try:
            if self._host.bus.leads(_role(repository)):
                self._watch_branches(repository, self._take_reasons(repository))
            else:
                self.backlog.wake_later(repository, _LEASE_RETRY_SECONDS)
        finally:
            self._host.bus.resign(_role(repository))

    def _take_reasons(self, repository: str) -> _Reasons:
        with self._lock:
            return self._reasons.pop(repository, _Reasons())

    def _watch_branches(self, repository: str, reasons: _Reasons) -> None:
        for request_id, watch in reasons.requests.items():
            with replying(self._host, repository, request_id) as reply:
                reply.key = self._watch(watch, is_asked=True)
        with self._store.journals.current(repository) as journal:
            branches = [each for each in watched_branches(journal) if reasons.concern(journal, each)]
            version = journal.version
        # An embedded command has no sweep. Unless it has subscribers to alert, it leaves the scan to the next reader.
        if branches and (self._host.sweep_seconds or self._rules.subscriptions(repository)):
            for branch in branches:
                with suppress(InvalidInput):  # as when all of a branch's runs are excluded
                    self._watch(Watch(repository=repository, branch=branch), is_asked=False)
            if reasons.is_general:
                self._attended[repository] = version
            if self._host.sweep_seconds:  # a command would exit before the rest was over
                self._rested_at[repository] = time.monotonic() + min(_REST_SECONDS, self._host.sweep_seconds)

    def _watch(self, watch: Watch, *, is_asked: bool) -> str:
        """Scans the branch, unless its stored scan still holds. Returns that scan's key, for the reply."""
        with self._store.journals.current(watch.repository) as journal:
            plan = plan_watch(journal, watch)
        key, known = f"{plan.variant} {plan.fingerprint}", self._last[plan.repository]
        if not is_asked and (last := known.get(plan.branch)) and plan.is_answered_by(last):
            return key
        scan = self._scans.latest(plan.repository, plan.branch, plan.variant) or Scan()
        if not plan.is_answered_by(scan):
            with tracer.start_as_current_span("scan"):
                scan = self._scan(plan, scan)
        self._host.bus.publish(ScanFinished(repository=plan.repository, fingerprint=plan.fingerprint))
        if not plan.is_trial:
            expiry = scan.expire_time if scan.HasField("expire_time") else None
            known[plan.branch] = Scan(fingerprint=scan.fingerprint, expire_time=expiry)
        return key

    def _scan(self, plan: WatchPlan, previous: Scan) -> Scan:
        from benchgate_analysis.trends.scanning import scan_branch  # most embedded commands never scan

        stored = {each.id: each for each in self._findings.current(plan.repository) if _is_own(plan, each)}
        scan, findings = scan_branch(self._store, plan, previous.past, list(stored.values()))
        changed = [] if plan.is_trial else [each for each in findings if each != stored.get(each.id)]
        self._require_sole_scanner(plan, previous)
        self._findings.put(changed, plan.journal_version)
        self._scans.put(plan, scan, previous)
        news = [each.id for each in changed if _gist(each) != _gist(stored.get(each.id, Finding()))]
        for ids in in_parts(news, len):
            self._host.bus.publish(ChangeFound(repository=plan.repository, finding_ids=ids))
        return scan

    def _require_sole_scanner(self, plan: WatchPlan, previous: Scan) -> None:
        """Raises unless the lease has held. One that lapsed is free again once another process has scanned."""
        if self._host.bus.leads(_role(plan.repository)):
            latest = self._scans.latest(plan.repository, plan.branch, plan.variant) or Scan()
            if latest.summary.scan_time == previous.summary.scan_time:
                return
        raise Unavailable(
            "NATS was out of reach during the scan, so another process may be scanning; try again"
        )


def _role(repository: str) -> str:
    return f"{_GROUP}-{hash64(repository):016x}"  # NATS allows few characters in a key


def _is_own(plan: WatchPlan, finding: Finding) -> bool:
    """Whether this scan looks after the stored finding.

    The default branch also takes those of unwatched branches, whose alerts no scan would close. It carries
    them on if it is that branch under a new name, and otherwise withdraws them.
    """
    is_abandoned = finding.branch not in plan.watched_branches and not finding.quiet
    return finding.branch == plan.branch or (is_abandoned and plan.branch == plan.watched_branches[0])


def _gist(finding: Finding) -> tuple[object, ...]:
    """Returns the fields whose change is news to alerts."""
    return (
        finding.state,
        finding.earliest.commit,
        finding.latest.commit,
        finding.bisected,
        finding.quiet,
        finding.holds_alert,
    )
