"""cargo-bench-history's detectors: one step or one drift per series, which must pass several tests."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import theilslopes

from benchgate.model.arrays import Floats, Ints
from benchgate.stats.ranks import SMALLEST_P, Shift, adjusted_p, best_split, mann_kendall_p
from benchgate.stats.trend.judging import SIGNIFICANT, STANDARDS, Floors
from benchgate.stats.trend.model import USUAL_FLOOR, Detection, Drift, Step, Suite
from benchgate.stats.trend.scale import typical_miss

_MOST_POINTS = 1000
_RESIDUALS = 3
_AGREEMENT = 0.85
_DETECTORS = 2  # each p-value is doubled, as both detectors get a try


@dataclass(frozen=True, slots=True)
class _Candidate:
    """A change, and the residuals that it leaves."""

    change: Step | Drift
    misses: Floats

    @property
    def residual(self) -> float:
        return float(np.median(np.abs(self.misses)))

    def passes(self, floors: Floors) -> bool:
        clear = abs(self.change.after - self.change.before) > _RESIDUALS * self.residual
        return clear and floors.passed_by(self.change) and self.change.p_value < SIGNIFICANT


def detect(suite: Suite, family: int) -> list[Detection]:
    detections = []
    for series, column in enumerate(suite.values.T):
        commits = np.flatnonzero(~np.isnan(column))[-_MOST_POINTS:]
        values, floors = column[commits], Floors.of(suite, series, USUAL_FLOOR)
        candidates = _step(values, commits, family), _drift(values, commits)
        passing = [candidate for candidate in candidates if candidate and candidate.passes(floors)]
        best = min(passing, key=lambda candidate: candidate.residual, default=None)  # the step wins a tie
        level = best.change.after if best else float(np.median(values))
        noise = typical_miss(best.misses if best else values - level)
        detections.append(Detection([best.change] if best else [], level, noise, USUAL_FLOOR))
    return detections


def _step(values: Floats, commits: Ints, family: int) -> _Candidate | None:
    split = best_split(values)
    if split is None or (shift := Shift.between(values[:split], values[split:])).agreement < _AGREEMENT:
        return None
    cutoff = SIGNIFICANT / _DETECTORS
    sure_discovery = min(cutoff, STANDARDS["gated"].false_discovery_rate / family / _DETECTORS)
    p_value = min(1.0, _DETECTORS * adjusted_p(values, split, cutoff, sure_discovery))
    levels = np.where(np.arange(len(values)) < split, shift.before, shift.after)
    return _Candidate(Step.at(commits, split, shift.before, shift.after, p_value), values - levels)


def _drift(values: Floats, commits: Ints) -> _Candidate | None:
    p_value = _DETECTORS * max(SMALLEST_P, mann_kendall_p(values))
    if p_value >= SIGNIFICANT:
        return None
    slope, intercept = map(float, theilslopes(values, method="joint")[:2])
    line = intercept + slope * np.arange(len(values))
    drift = Drift(intercept, float(line[-1]), p_value, int(commits[0]), int(commits[-1]))
    return _Candidate(drift, values - line)
