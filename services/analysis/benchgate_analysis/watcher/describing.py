"""Puts a change into the API's finding, as yet without an identity or a state."""

import math

from benchgate.history.line import Line
from benchgate.history.watch import WatchPlan
from benchgate.stats.trend import Drift
from benchgate.stats.trend.scanning import MIN_POINTS
from benchgate.v1 import trend_pb2 as pb
from benchgate.v1.verdict_pb2 import STATUS_IMPROVED, STATUS_INSUFFICIENT, STATUS_REGRESSED
from benchgate_analysis.watcher.layout import Track, Watched
from benchgate_analysis.watcher.pooling import PooledChange


def describe_change(plan: WatchPlan, watched: Watched, pooled: PooledChange) -> pb.Finding:
    lead = pooled.sightings[0]
    change, is_drift = lead.change, isinstance(lead.change, Drift)
    finding = _about(plan, watched, lead.track)
    finding.kind = pb.FINDING_KIND_DRIFT if is_drift else pb.FINDING_KIND_STEP
    finding.status = STATUS_REGRESSED if change.is_worse(finding.lower_is_better) else STATUS_IMPROVED
    finding.confidence, finding.noise, finding.slack = change.confidence, lead.track.trend.noise, lead.slack
    set_levels(finding, change.before, change.after)
    set_range(finding, plan.line, pooled.earliest, pooled.likeliest, pooled.latest)
    measured = watched.measured_positions()
    inside = (measured >= pooled.earliest) & (measured < pooled.latest)
    finding.unmeasured_count = pooled.latest - pooled.earliest - int(inside.sum())
    for each in pooled.sightings:
        finding.moves.append(_move(each.track, each.change.before, each.change.after))
    # A drift that began in old history is news once half of it has happened since.
    where = pooled.likeliest
    if is_drift:
        where = int(measured[measured.searchsorted((pooled.earliest + pooled.latest) // 2)])
    finding.quiet |= _is_old_news(plan, where, [each.track for each in pooled.sightings])
    return finding


def describe_stop(plan: WatchPlan, watched: Watched, last: int) -> pb.Finding:
    finding = _about(plan, watched, watched.tracks[0])
    finding.kind, finding.status, finding.confidence = pb.FINDING_KIND_STOPPED, STATUS_INSUFFICIENT, 1.0
    set_range(finding, plan.line, last, last, last)
    finding.moves.append(_move(watched.tracks[0], 0.0, 0.0))
    was_regular = sum(track.count for track in watched.tracks) >= MIN_POINTS
    finding.quiet |= not was_regular or _is_old_news(plan, last, watched.tracks)
    return finding


def set_levels(finding: pb.Finding, before: float, after: float) -> None:
    finding.before, finding.after = before, after
    finding.ClearField("change_percent")
    if before and math.isfinite(percent := 100 * (after - before) / abs(before)):
        finding.change_percent = -percent if finding.lower_is_better else percent


def set_range(finding: pb.Finding, line: Line, earliest: int, likeliest: int, latest: int) -> None:
    finding.earliest.CopyFrom(line.place(earliest))
    finding.likeliest.CopyFrom(line.place(likeliest))
    finding.latest.CopyFrom(line.place(latest))
    finding.good_commit = line.commits[earliest - 1] if earliest else ""


def _is_old_news(plan: WatchPlan, position: int, tracks: list[Track]) -> bool:
    environments = (key for track in tracks for key in track.environment_ids)
    return position < plan.inherited or plan.line.is_only_imported(position, environments)


def _about(plan: WatchPlan, watched: Watched, track: Track) -> pb.Finding:
    name, metric, unit, lower_is_better = watched.measure
    return pb.Finding(
        repository=plan.repository,
        branch=plan.branch,
        name=name,
        metric=metric,
        unit=unit,
        lower_is_better=lower_is_better,
        environment=track.environment,
        quiet=plan.settings.only_reports(name, metric),
    )


def _move(track: Track, before: float, after: float) -> pb.Move:
    return pb.Move(
        series_id=track.series_ids[0], machine_key=track.environment.machine_key, before=before, after=after
    )
