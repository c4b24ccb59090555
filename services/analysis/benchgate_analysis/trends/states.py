"""Decides each finding's state: accepted, recovered, retired or open."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from benchgate.history.watch import WatchPlan
from benchgate.model.reports import is_stop
from benchgate.stats.ranks import clears_floors
from benchgate.v1 import trend_pb2 as pb
from benchgate_analysis.trends.acceptances import Acceptances
from benchgate_analysis.trends.findings import GONE, is_same_change, on_line, set_range
from benchgate_analysis.trends.recovery import fix_of, has_come_back, only_repairs
from benchgate_analysis.trends.series import PoolSeries

_YOUNG_COMMITS = 50


def decide_states(
    findings: Sequence[pb.Finding],
    pool: PoolSeries,
    plan: WatchPlan,
    acceptances: Acceptances,
    has_vanished: bool,
) -> None:
    """Narrows one series' findings to their culprits, and sets their states. They are oldest first."""
    for finding in findings:
        culprit = plan.culprit_of(finding)
        if culprit and (position := plan.line.positions.get(culprit.commit)) is not None:
            set_range(finding, plan.line, position, position, position)
            del finding.causes[:]
            finding.causes.extend(culprit.causes)
            finding.bisected, finding.slack, finding.unmeasured_count = True, 0, 0
        if signature := acceptances.blessing(finding, pool):
            finding.state = pb.FINDING_STATE_BLESSED
        elif signature := acceptances.acknowledgement(finding, pool):
            finding.state = pb.FINDING_STATE_ACKNOWLEDGED
        elif is_stop(finding):
            finding.state = pb.FINDING_STATE_OPEN
        elif has_come_back(finding, findings, pool):
            finding.state = pb.FINDING_STATE_RECOVERED
            if fix := fix_of(finding, findings, pool, plan.line):
                finding.fix.CopyFrom(fix)
        elif only_repairs(finding, findings, pool):
            finding.state = pb.FINDING_STATE_RECOVERED
        else:
            finding.state = pb.FINDING_STATE_RETIRED if has_vanished else pb.FINDING_STATE_OPEN
        if signature:
            finding.acceptance.CopyFrom(signature)


def closed(
    stored: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries | None, plan: WatchPlan
) -> pb.Finding:
    """Returns a stored finding that is not among the scan's, in the state that tells its alert why."""
    if stored.state in GONE and not stored.holds_alert:
        return stored
    finding = copy(stored)
    finding.state, finding.holds_alert = pb.FINDING_STATE_WITHDRAWN, False
    finding.ClearField("standing")
    finding.ClearField("undone_to")
    if pool is None or (placed := on_line(stored, plan.line)) is None:
        return finding
    finding.branch = plan.branch
    if is_stop(stored):
        finding.state = pb.FINDING_STATE_RECOVERED
    elif stored.state == pb.FINDING_STATE_RECOVERED or has_come_back(placed, findings, pool):
        finding.state = pb.FINDING_STATE_TRANSIENT
        if not stored.HasField("fix") and (fix := fix_of(placed, findings, pool, plan.line)):
            finding.fix.CopyFrom(fix)
    elif stored.state == pb.FINDING_STATE_OPEN or stored.holds_alert:
        finding.holds_alert = _may_return(placed, findings, pool)
    return finding


def _may_return(lost: pb.Finding, findings: Sequence[pb.Finding], pool: PoolSeries) -> bool:
    """Whether a finding may only have slipped under the edge of significance, where young ones come and go."""
    since = int((pool.measured_positions() > lost.latest.position).sum())
    absolute, relative = np.nan_to_num(pool.floors)
    return (
        0 < since <= _YOUNG_COMMITS
        and pool.blessed < lost.earliest.position
        and clears_floors(lost.before, lost.after, absolute, relative)
        and not any(is_same_change(lost, each) for each in findings)
    )
