"""Gives readers a branch's line and its scan, and waits for the watcher when the stored scan is out of date."""

import time
from dataclasses import dataclass
from threading import Lock

from cachetools import LRUCache, TTLCache

from benchgate.errors import BenchgateError, Unavailable
from benchgate.history.watch import WatchPlan, plan_watch
from benchgate.model.identity import repository_name
from benchgate.runtime.host import Host
from benchgate.runtime.news import LOOK_AGAIN_SECONDS
from benchgate.runtime.requests import Requests
from benchgate.store.scans import ScanTables
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.events_pb2 import ScanFinished, ScanRequested
from benchgate_gate.query.points import LineIndex
from benchgate_gate.query.scan_index import ScanIndex

_BRANCHES_IN_MEMORY = 32
_ROWS_IN_MEMORY = 3_000_000


@dataclass(frozen=True, slots=True)
class _Read:
    """A scan as it was last read from the store."""

    index: ScanIndex
    mark: int  # how much news had come by then, since a scan can be redone for one and the same journal
    time: float


class Views:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._table = ScanTables(host.store.database)
        self._requests = Requests(host)
        self._lines: LRUCache[bytes, tuple[object, LineIndex]] = LRUCache(_ROWS_IN_MEMORY, _size)
        self._scans: TTLCache[tuple[str, ...], _Read] = TTLCache(_BRANCHES_IN_MEMORY, 600)
        self._lock = Lock()
        host.bus.listen(ScanFinished, lambda event: self._requests.news.announce(event.repository))

    def line(self, watch: pb.Watch) -> LineIndex:
        watch.repository = repository_name(watch.repository)
        key = watch.SerializeToString(deterministic=True)
        with self._host.store.journals.current(watch.repository) as journal:
            with self._lock:
                known = self._lines.get(key)
            if not (known and known[0] is journal.state):
                known = (journal.state, LineIndex(plan_watch(journal, watch), dict(journal.tags)))
                with self._lock:
                    self._lines[key] = known
        return known[1]

    def scanned(self, watch: pb.Watch, allow_stale: bool, wait_seconds: float) -> tuple[LineIndex, ScanIndex]:
        """Returns the line and its scan. A busy journal never stands still, so any scan begun later will do."""
        asked_for, awaited = 0, ""
        for mark in self._requests.news.rounds(repository_name(watch.repository), wait_seconds):
            self._requests.raise_if_failed(awaited)
            line = self.line(watch)
            plan = line.plan
            asked_for = asked_for or plan.journal_version
            awaited = f"{plan.repository} {plan.branch} {plan.fingerprint}"
            variant, _, answer = (self._requests.key_from_other_release(awaited) or plan.variant).partition(
                " "
            )
            index = self._stored(plan, variant, mark)
            if index and (
                plan.is_answered_by(index.scan)
                or index.scan.fingerprint == answer
                or index.scan.journal_version > asked_for
            ):
                return line, index
            self._requests.send(ScanRequested(watch=watch, id=awaited))
            if index and allow_stale:
                return line, index
        if self._host.stopping.is_set():
            raise Unavailable("the server is stopping")
        raise BenchgateError("the scan did not finish in time; check that the analysis service runs")

    def _stored(self, plan: WatchPlan, variant: str, mark: int) -> ScanIndex | None:
        key = (plan.repository, plan.branch, variant)
        with self._lock:
            known = self._scans.get(key)
        now = time.monotonic()
        # A large scan is slow to read, and pages keep asking while the next one is made.
        if (
            known
            and known.mark == mark
            and (plan.is_answered_by(known.index.scan) or now - known.time < LOOK_AGAIN_SECONDS)
        ):
            return known.index
        if not (scan := self._table.latest(*key)):
            return None
        is_same = known and known.index.scan.summary.scan_time == scan.summary.scan_time
        index = known.index if known and is_same else ScanIndex(scan)
        with self._lock:
            self._scans[key] = _Read(index, mark, now)
        return index


def _size(known: tuple[object, LineIndex]) -> int:
    """Returns a line's share of the cache. It holds on to the columns of its whole journal."""
    rows = known[1].plan.journal_version
    return min(max(rows, _ROWS_IN_MEMORY // _BRANCHES_IN_MEMORY), _ROWS_IN_MEMORY // 2)
