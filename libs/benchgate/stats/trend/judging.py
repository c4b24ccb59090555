"""Decides which detected changes are findings: blessings, floors, then the suite's false discoveries."""

import math
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from benchgate.stats.multiplicity import benjamini_hochberg
from benchgate.stats.rank_split import clears_floors
from benchgate.stats.trend.model import Detection, Drift, HeldBack, SeriesTrend, Step, Suite, Suspect

SIGNIFICANT = 0.05
_ROUNDING = 1 - 1e-6  # a move of exactly the floor passes, though its levels went through logarithms
_CREEP_STEPS = 3


@dataclass(frozen=True, slots=True)
class Standards:
    """What a detector's changes must meet."""

    false_discovery_rate: float
    reports_improvements: bool = True


@dataclass(frozen=True, slots=True)
class Floors:
    absolute: float
    relative: float

    def passed_by(self, change: Step | Drift) -> bool:
        return clears_floors(
            change.before, change.after, self.absolute * _ROUNDING, self.relative * _ROUNDING
        )


def judge(suite: Suite, detections: dict[int, Detection], standards: Standards) -> dict[int, SeriesTrend]:
    """`detections` has an entry for each series that could be judged."""
    floors, screened = {}, {}
    for series, detection in detections.items():
        chosen = float(suite.relative_floor[series])
        relative = detection.usual_floor if math.isnan(chosen) else chosen
        floors[series] = Floors(float(suite.absolute_floor[series]), relative)
        screened[series] = _screen(suite, series, detection.changes, floors[series], standards)

    p_values = np.array([change.p_value for passed, _ in screened.values() for change in passed])
    family = sum(max(1, len(passed)) for passed, _ in screened.values())
    discovered = benjamini_hochberg(p_values, standards.false_discovery_rate, family)
    cutoff = float(p_values[discovered].max(initial=-1.0))

    trends = {}
    for series, (passed, suspects) in screened.items():
        suspects += [
            Suspect(change, HeldBack.CHANCE_IN_SUITE) for change in passed if change.p_value > cutoff
        ]
        found = [change for change in passed if change.p_value <= cutoff]
        trends[series] = SeriesTrend(
            steps=tuple(change for change in found if isinstance(change, Step)),
            drifts=tuple(change for change in found if isinstance(change, Drift)),
            suspects=tuple(suspects),
            level=detections[series].level,
            noise=detections[series].noise,
            relative_floor=floors[series].relative,
        )
    return trends


def _screen(
    suite: Suite, series: int, changes: list[Step | Drift], floors: Floors, standards: Standards
) -> tuple[list[Step | Drift], list[Suspect]]:
    """The changes that would be findings in a suite of one series, and the rest."""
    blessed = int(suite.level_start[series])
    passed, suspects, open_changes = [], [], []
    for change in changes:
        if blessed and (change.earliest if isinstance(change, Step) else change.end) <= blessed:
            suspects.append(Suspect(change, HeldBack.BLESSED))
        else:
            open_changes.append(_since(change, blessed))
    for change in _join_creep(open_changes, floors):
        if not floors.passed_by(change):
            suspects.append(Suspect(change, HeldBack.BELOW_FLOOR))
        elif change.p_value >= SIGNIFICANT:
            suspects.append(Suspect(change, HeldBack.WITHIN_NOISE))
        elif not standards.reports_improvements and not change.is_worse(suite.lower_is_better[series]):
            suspects.append(Suspect(change, HeldBack.IMPROVEMENT))
        else:
            passed.append(change)
    return passed, suspects


def _since(change: Step | Drift, blessed: int) -> Step | Drift:
    """The part of a drift that came after the blessing."""
    if isinstance(change, Step) or change.start >= blessed:
        return change
    accepted = (blessed - change.start) / (change.end - change.start)
    return replace(change, start=blessed, before=change.before + accepted * (change.after - change.before))


def _join_creep(changes: list[Step | Drift], floors: Floors) -> list[Step | Drift]:
    """Several moves the same way, each under the floor, are one drift."""
    joined: list[Step | Drift] = []
    for (large, _), group in groupby(changes, lambda change: (floors.passed_by(change), change.size > 0)):
        run = list(group)
        if large or len(run) < _CREEP_STEPS:
            joined += run
            continue
        first, last = run[0], run[-1]
        start = first.earliest - 1 if isinstance(first, Step) else first.start
        end = last.index if isinstance(last, Step) else last.end
        joined.append(Drift(first.before, last.after, min(change.p_value for change in run), start, end))
    return joined
