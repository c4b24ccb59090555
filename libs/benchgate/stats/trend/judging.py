"""Decides which detected changes are reported: floors first, then the suite's false discovery rate."""

import math
from itertools import groupby

import numpy as np
from msgspec import Struct

from benchgate.model.arrays import Bools, Floats
from benchgate.model.policy_settings import Detector
from benchgate.stats.ranks import clears_floors
from benchgate.stats.trend.model import Detection, Drift, HeldBack, SeriesTrend, Step, Suite, Suspect

SIGNIFICANT = 0.05
_ROUNDING = 1 - 1e-6  # a move of exactly the floor passes, though its levels went through logarithms
_CREEP_STEPS = 3
_DRIFT_PAUSE_COMMITS = 12


class Standards(Struct, frozen=True):
    """The false discovery rate that a detector is held to, and whether it reports improvements."""

    false_discovery_rate: float
    reports_improvements: bool = True


STANDARDS: dict[Detector, Standards] = {
    "default": Standards(false_discovery_rate=0.05),
    "pelt": Standards(false_discovery_rate=0.05),
    "e_divisive": Standards(false_discovery_rate=0.05),
    "gated": Standards(false_discovery_rate=0.1, reports_improvements=False),  # cargo-bench-history's
}


class Floors(Struct, frozen=True):
    """The smallest move that is reported, in the series' unit and as a fraction."""

    absolute: float
    relative: float

    @classmethod
    def of(cls, suite: Suite, series: int, usual_relative: float) -> "Floors":
        chosen = suite.relative_floor.item(series)
        return cls(suite.absolute_floor.item(series), usual_relative if math.isnan(chosen) else chosen)

    def passed_by(self, change: Step | Drift) -> bool:
        return clears_floors(
            change.before, change.after, self.absolute * _ROUNDING, self.relative * _ROUNDING
        )


def judge(
    suite: Suite, detections: dict[int, Detection], standards: Standards, threshold: float | None = None
) -> tuple[dict[int, SeriesTrend], float]:
    """Returns each detection's trend, and the largest p-value that passes in this suite unless it is given."""
    screened = {
        series: _screen(suite, series, detection, standards)
        for series, detection in detections.items()
        if detection.changes
    }
    if threshold is None:
        p_values = np.array([change.p_value for passed, _ in screened.values() for change in passed])
        family = len(detections) + sum(len(passed) - 1 for passed, _ in screened.values() if passed)
        discoveries = int(benjamini_hochberg(p_values, standards.false_discovery_rate, family).sum())
        threshold = standards.false_discovery_rate * (discoveries + 1) / max(family, 1)

    trends = {}
    for series, detection in detections.items():
        steps, drifts = [], []
        passed, suspects = screened.get(series, ((), []))
        for change in passed:
            if change.p_value > threshold:
                suspects.append(Suspect(change, HeldBack.CHANCE_IN_SUITE))
            elif isinstance(change, Step):
                steps.append(change)
            else:
                drifts.append(change)
        trends[series] = SeriesTrend(
            tuple(steps), tuple(drifts), tuple(suspects), detection.level, detection.noise
        )
    return trends, threshold


def _screen(
    suite: Suite, series: int, detection: Detection, standards: Standards
) -> tuple[list[Step | Drift], list[Suspect]]:
    """Returns the changes that would be reported in a suite of one series, and the rest."""
    floors = Floors.of(suite, series, detection.usual_floor)
    passed, suspects = [], []
    changes = detection.changes
    for change in _join_drifts(_join_creep(changes, floors)) if len(changes) > 1 else changes:
        if not floors.passed_by(change):
            suspects.append(Suspect(change, HeldBack.BELOW_FLOOR))
        elif change.p_value >= SIGNIFICANT:
            suspects.append(Suspect(change, HeldBack.WITHIN_NOISE))
        elif not standards.reports_improvements and not change.is_worse(suite.lower_is_better[series]):
            suspects.append(Suspect(change, HeldBack.IMPROVEMENT))
        else:
            passed.append(change)
    return passed, suspects


def _join_creep(changes: list[Step | Drift], floors: Floors) -> list[Step | Drift]:
    """Joins several moves the same way, each under the floor, into one drift."""
    if len(changes) < _CREEP_STEPS:
        return changes
    joined: list[Step | Drift] = []
    for (large, _), group in groupby(changes, lambda change: (floors.passed_by(change), change.size > 0)):
        run = list(group)
        joined += run if large or len(run) < _CREEP_STEPS else [_as_drift(run)]
    return joined


def _join_drifts(changes: list[Step | Drift]) -> list[Step | Drift]:
    """Joins drifts that follow each other, since a curve is fitted as several straight ramps."""
    joined = changes[:1]
    for change in changes[1:]:
        last = joined[-1]
        if (
            isinstance(last, Drift)
            and isinstance(change, Drift)
            and change.start - last.end <= _DRIFT_PAUSE_COMMITS
            and (last.size > 0) == (change.size > 0)
        ):
            joined[-1] = _as_drift([last, change])
        else:
            joined.append(change)
    return joined


def _as_drift(run: list[Step | Drift]) -> Drift:
    """Returns one drift that spans these changes."""
    first, last = run[0], run[-1]
    start = first.earliest - 1 if isinstance(first, Step) else first.start
    end = last.index if isinstance(last, Step) else last.end
    return Drift(first.before, last.after, min(change.p_value for change in run), start, end)


def benjamini_hochberg(p_values: Floats, rate: float, family: int) -> Bools:
    """Returns which p-values are discoveries, among `family` tests of which the rest found nothing.

    Every scan calls it, and importing scipy.stats takes longer than most scans (benchmarks/scipy_speed.py).
    """
    ordered = np.sort(p_values)
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(family, 1)]
    return np.asarray(p_values <= passing.max(initial=-1.0))
