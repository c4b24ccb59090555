"""One scan of one branch: the way from its runs and decisions to its findings and statuses."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from benchgate.history.watch import WatchPlan
from benchgate.model.identity import pool_of
from benchgate.model.reports import largest_first
from benchgate.store import Store
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.runs import RunReader
from benchgate_analysis.succession import Successors
from benchgate_analysis.trends.acceptances import Acceptances
from benchgate_analysis.trends.findings import change_findings, identify, stop_finding
from benchgate_analysis.trends.past import divide_line, join_findings, recall_series
from benchgate_analysis.trends.presence import JobRuns
from benchgate_analysis.trends.reading import read_trends
from benchgate_analysis.trends.series import PoolSeries
from benchgate_analysis.trends.states import closed, decide_states
from benchgate_analysis.trends.statuses import apply_lookback, fill_state, take_census
from benchgate_analysis.trends.suite import suite_trends


def scan_branch(
    store: Store, plan: WatchPlan, kept: pb.Past, stored: Sequence[pb.Finding]
) -> tuple[pb.Scan, list[pb.Finding]]:
    """Returns the scan, and the findings to store: its own, and the stored ones that it did not find, closed.

    `kept` is the last scan's past, which only saves time. `stored` only gives findings their ids.
    """
    past, recent = divide_line(store, plan, kept)
    reader = RunReader(store, plan.repository, plan.settings)
    reader.learn(key for each in past.series for key in each.series_ids)
    pools = read_trends(reader, plan, recent)
    recall_series(past, pools)
    owners = {key: pool for pool in pools if not pool.is_ignored for key in pool.series_ids}
    older, known = _by_owner(past.findings, owners), _by_owner(stored, owners)
    with store.journals.current(plan.repository) as journal:
        acceptances = Acceptances(journal, plan)

    scan, job_runs = _empty_scan(plan, past), JobRuns(plan)
    findings, now, expiry = [], time.time(), math.inf
    successors = cache(lambda: Successors((each.measure, each) for each in pools))
    for pool in pools:
        last = pool.machines[0].last
        presence = job_runs.presence(pool, last)
        # A failure is a sign of life: the benchmark is neither out of scope nor retired.
        alive = job_runs.presence(pool, pool.failed) if pool.failed > last else presence
        own = []
        if not pool.is_ignored:
            own = change_findings(plan, pool)
            if own or pool in older:
                own = join_findings(older.get(pool, ()), own, pool, past.end)
            if not (presence.has_vanished or presence.overdue_at <= now):
                expiry = min(expiry, presence.overdue_at)
            elif not (
                pool.is_left_alone or any(_takes_over(each, pool) for each in successors().of(pool.measure))
            ):
                own.append(stop_finding(plan, pool))
        if own:
            identify(own, known.get(pool, ()), plan.line, scan.summary.scan_time)
            decide_states(own, pool, plan, acceptances, alive.has_vanished or alive.is_long_gone)
        if alive.overdue_at <= now:
            alive = replace(alive, is_stale=True)
        fill_state(scan.series.add(), plan.line, pool, own, alive)
        findings += own

    apply_lookback(pools, scan.series)
    scan.trends.extend(suite_trends(pools))
    scan.findings.extend(sorted(findings, key=largest_first))
    if expiry < math.inf:
        scan.expire_time.FromMilliseconds(math.ceil(1000 * expiry))
    take_census(scan)
    found, current = {each.id for each in findings}, _by_owner(findings, owners)
    for owner, own in known.items():
        findings += [closed(each, current[owner], owner, plan) for each in own if each.id not in found]
    return scan, findings


def _takes_over(new: PoolSeries, old: PoolSeries) -> bool:
    """Whether `new` goes on where `old` ended. Under another name or metric, the two never ran side by side."""
    last = old.machines[0].last
    if new.machines[0].last <= last or pool_of(new.environment) != pool_of(old.environment):
        return False
    return new.measure[:2] == old.measure[:2] or bool((new.measured_positions() > last).all())


def _empty_scan(plan: WatchPlan, past: pb.Past) -> pb.Scan:
    line = plan.line
    summary = pb.ScanSummary(
        repository=plan.repository,
        branch=plan.branch,
        tip=line.place(len(line) - 1) if line else None,
        measured_commits=len(line.measured),
        detector=plan.detector,
        trial=plan.is_trial,
        environments=line.environments.values(),
    )
    summary.scan_time.GetCurrentTime()
    return pb.Scan(
        fingerprint=plan.fingerprint, summary=summary, journal_version=plan.journal_version, past=past
    )


def _by_owner(
    findings: Iterable[pb.Finding], owners: Mapping[int, PoolSeries]
) -> dict[PoolSeries | None, list[pb.Finding]]:
    """Groups findings by their series, or under None if it is not watched."""
    groups = defaultdict(list)
    for finding in findings:
        pools = (owners[move.series_id] for move in finding.moves if move.series_id in owners)
        groups[next(pools, None)].append(finding)
    return groups
