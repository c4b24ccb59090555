"""One scan of one branch."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

from benchgate.history.watch import WatchPlan
from benchgate.report.scan_model import largest_first
from benchgate.store import Store
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.runs import RunReader
from benchgate_analysis.watcher.acceptance import Acceptances
from benchgate_analysis.watcher.describing import describe_change, describe_stop
from benchgate_analysis.watcher.detection import detect
from benchgate_analysis.watcher.layout import Watched
from benchgate_analysis.watcher.ledger import Ledger, withdrawn
from benchgate_analysis.watcher.pooling import pooled_changes
from benchgate_analysis.watcher.presence import Roll
from benchgate_analysis.watcher.reading import read_window
from benchgate_analysis.watcher.stairs import split_stairs
from benchgate_analysis.watcher.states import apply_lookback, fill_state, take_census
from benchgate_analysis.watcher.undone import undone_hidden
from benchgate_analysis.watcher.window import Window, choose_window, past_length


def scan_branch(
    store: Store, plan: WatchPlan, previous: pb.Scan, stored: Sequence[pb.Finding], wants_all: bool
) -> tuple[pb.Scan, list[pb.Finding]]:
    """The scan, and the branch's findings in every state. `previous` is empty the first time."""
    line, window = plan.line, choose_window(plan, previous, wants_all)
    scan = _empty_scan(plan, previous, window)
    reader = RunReader(store, plan.repository, plan.settings)
    earlier = _out_of_sight(plan, previous) if window.is_recent else {}
    reader.learn(earlier)
    reading = read_window(reader, plan, window)
    watched = reading.watched
    known, findings = _by_owner(watched, stored)
    with undone_hidden(known, line):
        detect(reading, plan.detector)
    with store.journals.current(plan.repository) as journal:
        acceptances = Acceptances(journal, plan)
    ledger = Ledger(plan, acceptances, previous.rules_digest != plan.rules_digest, scan.summary.scan_time)

    roll, now, expiry = Roll(plan), time.time(), math.inf
    for each in watched:
        state, last = scan.series.add(), each.tracks[0].last
        if last < 0 and (before := earlier.get(each.tracks[0].series_ids[0])):
            last = before.last.position
            state.last.CopyFrom(before.last)
        presence = roll.presence(each, last)
        # A failure is a sign of life: the benchmark is neither out of scope nor retired.
        alive = roll.presence(each, each.failed) if each.failed > last else presence
        is_ghost = alive.is_ghost or alive.overdue_at <= now
        own = []
        if not each.is_ignored:
            split_stairs(each, known.get(each, ()))
            seen = [describe_change(plan, each, change) for change in pooled_changes(each)]
            if presence.has_vanished or presence.overdue_at <= now:
                seen.append(describe_stop(plan, each, last))
            else:
                expiry = min(expiry, presence.overdue_at)
            if seen or each in known:
                own = ledger.carry(
                    each,
                    known[each],
                    seen,
                    horizon=_horizon(each, window),
                    has_vanished=alive.has_vanished,
                )
        fill_state(state, line, each, own, is_ghost)
        findings += own

    apply_lookback(watched, scan.series)
    standing = (each for each in findings if each.state != pb.FINDING_STATE_WITHDRAWN)
    scan.findings.extend(sorted(standing, key=largest_first))
    if expiry < math.inf:
        scan.expire_time.FromMilliseconds(math.ceil(1000 * expiry))
    take_census(scan)
    return scan, findings


def _empty_scan(plan: WatchPlan, previous: pb.Scan, window: Window) -> pb.Scan:
    line = plan.line
    summary = pb.ScanSummary(
        repository=plan.repository,
        branch=plan.branch,
        tip=line.place(len(line) - 1) if line else None,
        measured_commits=sum(map(bool, line.submissions)),
        detector=plan.detector,
        trial=plan.is_trial,
        environments=line.environments.values(),
    )
    summary.scan_time.GetCurrentTime()
    return pb.Scan(
        fingerprint=plan.fingerprint,
        summary=summary,
        journal_version=plan.journal_version,
        rules_digest=plan.rules_digest,
        past_length=(length := past_length(line)),
        past_digest=line.digest(length),
        full_scan_time=previous.full_scan_time if window.is_recent else summary.scan_time,
    )


def _out_of_sight(plan: WatchPlan, previous: pb.Scan) -> dict[int, pb.SeriesState]:
    """The series that old history holds, which a recent scan may not meet but must still count."""
    environments = plan.line.environments
    return {
        key: state
        for state in previous.series
        if state.HasField("last") and plan.line.positions.get(state.last.commit) == state.last.position
        for track in state.tracks
        if track.environment_id in environments
        for key in track.series_ids
    }


def _by_owner(
    watched: Sequence[Watched], stored: Sequence[pb.Finding]
) -> tuple[dict[Watched, list[pb.Finding]], list[pb.Finding]]:
    """The stored findings by series, and those whose series is no longer watched, withdrawn."""
    owners = {
        key: each
        for each in watched
        if not each.is_ignored
        for track in each.tracks
        for key in track.series_ids
    }
    known, orphans = defaultdict(list), []
    for finding in stored:
        if owner := next(
            (owners[each.series_id] for each in finding.moves if each.series_id in owners), None
        ):
            known[owner].append(finding)
        else:
            orphans.append(withdrawn(finding))
    return known, orphans


def _horizon(watched: Watched, window: Window) -> int:
    return max(window.horizons.get(key, 0) for track in watched.tracks for key in track.environment_ids)
