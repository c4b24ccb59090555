"""Keeps what was found in a line's older commits, so that a new run does not have them read again.

The past ends at a boundary that moves once in `_STRIDE` commits. The recent stretch begins well before it.
Both follow from the line alone, so a kept past is just what reading it again would give.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.line import Line
from benchgate.history.markers import Uploads
from benchgate.history.watch import WatchPlan
from benchgate.model.limits import LOOKBACK_COMMITS
from benchgate.model.reports import set_levels
from benchgate.store import Store
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.runs import RunReader
from benchgate_analysis.trends.findings import change_findings, is_same_change
from benchgate_analysis.trends.reading import read_trends
from benchgate_analysis.trends.series import PoolSeries

# All of these count measured commits.
_STRIDE = 100
_LAG = 50  # the least after the boundary, so that runs which arrive out of order leave the past alone
_OVERLAP = 150  # of each CI job, before the boundary: room for a drift of 100 and the level before it
_RUN_UP = 50  # a change among the recent stretch's oldest commits has too little before it to be placed
RECENT_COMMITS = _OVERLAP + _LAG + _STRIDE  # the recent stretch stays under this for each job


def divide_line(store: Store, plan: WatchPlan, kept: pb.Past) -> tuple[pb.Past, list[MeasuredCommit]]:
    """Returns the past, which is `kept` if that still holds, and the recent commits, newest first."""
    line = plan.line
    measured = line.measured
    older = max(len(measured) - _LAG, 0) // _STRIDE * _STRIDE
    end = int(measured[older - 1]) + 1 if older else 0
    overlap, is_cut = _newest_before(line, end, _OVERLAP)
    newer = _newest_first(line, line.history[line.history.places >= end])
    if not is_cut:
        return pb.Past(), newer + overlap
    fingerprint = plan.fingerprint_before(end)
    if kept.fingerprint == fingerprint:
        return kept, newer + overlap
    past, reader = pb.Past(fingerprint=fingerprint, end=end), RunReader(store, plan.repository, plan.settings)
    for pool in read_trends(reader, plan, _newest_before(line, end, LOOKBACK_COMMITS)[0]):
        past.findings.extend(change_findings(plan, pool))
        for machine in pool.machines:
            if machine.count:
                past.series.add(series_ids=machine.series_ids, point_count=machine.count, last=machine.last)
    return past, newer + overlap


def recall_series(past: pb.Past, pools: Sequence[PoolSeries]) -> None:
    """Tells the series of the recent stretch about their points before it."""
    known = {key: each for each in past.series for key in each.series_ids}
    for pool in pools if known else ():
        for machine in pool.machines:
            if before := next((known[key] for key in machine.series_ids if key in known), None):
                overlap = machine.cells[: machine.rows.searchsorted(past.end)]
                machine.earlier_count = max(before.point_count - int(np.isfinite(overlap).sum()), 0)
                machine.last = max(machine.last, before.last)
        pool.machines.sort(key=lambda machine: -machine.last)


def join_findings(
    older: Sequence[pb.Finding], recent: Sequence[pb.Finding], pool: PoolSeries, end: int
) -> list[pb.Finding]:
    """Returns one series' findings from the past and the recent stretch, with each change once."""
    cut = [machine.points()[0] for machine in pool.machines if machine.earlier_count]
    if not cut:
        return list(recent)
    seam = min(end, max(int(each[_RUN_UP]) if len(each) > _RUN_UP else end for each in cut))
    # The two may place a change on different sides of the seam, so the past reaches a little beyond it.
    kept = [copy(each) for each in older if each.earliest.position - each.slack <= seam]
    added = []
    for new in recent:
        twins = [old for old in kept if is_same_change(old, new) and (old.kind == new.kind or _is_drift(old))]
        if not twins and new.latest.position >= seam:
            added.append(new)
        elif twins and _is_drift(new) and new.latest.position > twins[-1].latest.position:
            _extend(twins[-1], new)
    return sorted(kept + added, key=lambda each: each.likeliest.position)


def _extend(drift: pb.Finding, rest: pb.Finding) -> None:
    """Carries a drift of the past on to where the recent stretch sees it end."""
    if drift.moves[0].series_id == rest.moves[0].series_id:
        drift.latest.CopyFrom(rest.latest)
        drift.moves[0].after = rest.after
        drift.quiet &= rest.quiet
        set_levels(drift, drift.lower_is_better, drift.before, rest.after)


def _is_drift(finding: pb.Finding) -> bool:
    return finding.kind == pb.FINDING_KIND_DRIFT


def _newest_first(line: Line, uploads: Uploads) -> list[MeasuredCommit]:
    commits = (MeasuredCommit(line.commits[at], len(line) - 1 - at, runs) for at, runs in uploads.by_place())
    return list(commits)[::-1]


def _newest_before(line: Line, end: int, depth: int) -> tuple[list[MeasuredCommit], bool]:
    """Returns each CI job's newest `depth` commits before position `end`, and whether any job has more."""
    before = line.history[line.history.places < end]
    is_taken = before[::-1].depths()[::-1] < depth
    return _newest_first(line, before[is_taken]), not is_taken.all()
