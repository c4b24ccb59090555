"""Makes a detector of a function that only says where one series splits."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import stdtr

from benchgate.model.arrays import Floats
from benchgate.stats.trend.model import USUAL_FLOOR, Detection, Drift, Step, Suite
from benchgate.stats.trend.scale import LEAST_NOISE, Scaled, typical_miss

MIN_SEGMENT = 3
# Neighbours in normal noise differ by this much. A high quantile counts frequent outliers as noise.
_MOVE_QUANTILE, _MOVE_WIDTHS = 0.9, 2.33
_SPIKE_WINDOW, _SPIKE_WIDTHS = 5, 3


def detect_with(find_splits: Callable[[Floats], list[int]], suite: Suite) -> list[Detection]:
    """Returns the steps at which `find_splits` cuts. It gets points in noise widths, without holes or spikes."""
    detections = []
    for column, scaled in zip(suite.values.T, Scaled.of(suite.values).points, strict=True):
        commits = np.flatnonzero(~np.isnan(column))
        points = _prepare(scaled[commits])
        splits = find_splits(points)
        parts = np.split(column[commits], splits)
        levels = [float(np.median(part)) for part in parts]
        # The split was the best of as many as there are points.
        p_values = [min(1.0, len(points) * t_test_p(*pair)) for pair in pairwise(np.split(points, splits))]
        steps: list[Step | Drift] = [
            Step.at(commits, split, before, after, p_value)
            for split, (before, after), p_value in zip(splits, pairwise(levels), p_values, strict=True)
        ]
        noise = typical_miss(parts[-1] - levels[-1])
        detections.append(Detection(steps, levels[-1], noise, USUAL_FLOOR))
    return detections


def t_test_p(before: Floats, after: Floats) -> float:
    """Returns the two-sided p-value of Student's test, for points whose noise is at least one width."""
    freedom = len(before) + len(after) - 2
    variance = max(1.0, (before.var() * len(before) + after.var() * len(after)) / freedom)
    error = np.sqrt(variance * (1 / len(before) + 1 / len(after)))
    return float(2 * stdtr(freedom, -abs(after.mean() - before.mean()) / error))


def _prepare(points: Floats) -> Floats:
    """Returns the points in noise widths with spikes clipped, since one spike would carry off a mean."""
    width = max(LEAST_NOISE, np.quantile(np.abs(np.diff(points)), _MOVE_QUANTILE) / _MOVE_WIDTHS)
    points = (points - points[0]) / width
    usual = median_filter(points, _SPIKE_WINDOW, mode="mirror")
    return np.asarray(np.clip(points, usual - _SPIKE_WIDTHS, usual + _SPIKE_WIDTHS))
