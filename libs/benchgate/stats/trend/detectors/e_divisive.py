"""E-divisive: split where the energy distance is greatest. A t-test stands in for permutations."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats.trend.detectors.segments import MIN_SEGMENT, detect_with, t_test_p
from benchgate.stats.trend.model import Detection, Suite

_WINDOW = 50  # short windows see a change that was undone later, and keep the work linear
_CANDIDATE_P = 0.01
_KEPT_P = 0.001


def detect(suite: Suite, family: int) -> list[Detection]:
    return detect_with(_splits, suite)


def _splits(points: Floats) -> list[int]:
    starts = range(0, max(1, len(points) - _WINDOW // 2), _WINDOW // 2)
    found = {split for start in starts for split in _divide(points, start, min(start + _WINDOW, len(points)))}
    edges = [0, *sorted(found), len(points)]

    def p_value(edge: int) -> float:
        before, after = points[edges[edge - 1] : edges[edge]], points[edges[edge] : edges[edge + 1]]
        return t_test_p(before, after) if len(before) + len(after) > 2 else 1.0

    # Windows overlap, so they offer some changes twice. The weakest goes until all are clear.
    while len(edges) > 2:
        weakest = max(range(1, len(edges) - 1), key=p_value)
        if p_value(weakest) < _KEPT_P:
            break
        del edges[weakest]
    return edges[1:-1]


def _divide(points: Floats, start: int, end: int) -> list[int]:
    if end - start < 2 * MIN_SEGMENT:
        return []
    split = start + MIN_SEGMENT + int(energy(points[start:end]).argmax())
    if t_test_p(points[start:split], points[split:end]) >= _CANDIDATE_P:
        return []
    return [*_divide(points, start, split), split, *_divide(points, split, end)]


def energy(points: Floats) -> Floats:
    """Returns the weighted energy distance between the two sides of each split that leaves both long enough."""
    totals = np.abs(points - points[:, None]).cumsum(axis=0).cumsum(axis=1)
    left = np.arange(MIN_SEGMENT, len(points) - MIN_SEGMENT + 1)
    right = len(points) - left
    within_left = totals[left - 1, left - 1]
    across = totals[left - 1, -1] - within_left
    within_right = totals[-1, -1] - within_left - 2 * across
    within = within_left / (left * (left - 1)) + within_right / (right * (right - 1))
    return np.asarray((2 * across - left * right * within) / len(points))
