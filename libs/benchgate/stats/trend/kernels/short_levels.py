"""Finds levels whose points are too few to pay for a jump, but unlike anything before them.

`ordinary` is false at the points of such a level. For a while they do not count as noise, so that a reverted
regression is found at once when it lands again. After that they do, since slow runners come in bursts too.
"""

import math

from benchgate.model.arrays import Bools, Floats
from benchgate.stats.trend.kernels.levels import OUTLIER_WIDTHS
from benchgate.stats.trend.model import RELANDING_POINTS

_LONGEST = 16  # by now a jump has paid for itself, even in a series that wanders
_MARGIN = 1.5
_DISTINCT_WIDTHS = _MARGIN * OUTLIER_WIDTHS


def find_short_levels(points: Floats, curve: Floats, ordinary: Bools, found: Floats) -> int:
    """Lists the short levels that have ended, as rows of (start, end, level, evidence). Returns the count."""
    ordinary[:] = True
    count, start = 0, 1
    while start < len(points):
        if abs(points[start] - curve[start]) < _DISTINCT_WIDTHS:
            start += 1
            continue
        end, total = start, 0.0
        while end < len(points) and abs(points[end] - curve[end]) >= _DISTINCT_WIDTHS:
            if end > start and abs(points[end] - total / (end - start)) >= _DISTINCT_WIDTHS:
                break
            end, total = end + 1, total + points[end]
        level = total / (end - start)
        goes_on = end + 1 < len(points) and abs(points[end + 1] - level) < _DISTINCT_WIDTHS  # after one spike
        if start + 2 <= end < len(points) and not goes_on:
            nearest = math.inf
            for index in range(start, end):
                nearest = min(nearest, abs(points[index] - curve[start - 1]), abs(points[index] - curve[end]))
            weight = _evidence(points, curve, ordinary, start, end - start, nearest)
            if weight:
                ordinary[start:end] = False
                found[count, 0], found[count, 1] = start, end
                found[count, 2], found[count, 3] = level, weight
                count += 1
        start = end
    return count


def newest_length(points: Floats, curve: Floats, ordinary: Bools, longest: int) -> int:
    """Returns how many of the newest points, at most `longest`, have left the curve's last level for good."""
    for length in range(min(_LONGEST, longest), 1, -1):
        if newest_evidence(points, curve, ordinary, length) > 0:
            return length
    return 0


def newest_evidence(points: Floats, curve: Floats, ordinary: Bools, length: int) -> float:
    """Returns the log-likelihood ratio that the newest `length` points are a level of their own, or zero."""
    if length > _LONGEST:
        return 0.0
    start = len(points) - length
    level = curve[start - 1]
    side, nearest = 1.0 if points[-1] > level else -1.0, math.inf
    for point in points[start:]:
        nearest = min(nearest, side * (point - level))
        if nearest < _DISTINCT_WIDTHS:
            return 0.0
    return _evidence(points, curve, ordinary, start, length, nearest)


def _evidence(points: Floats, curve: Floats, ordinary: Bools, start: int, length: int, miss: float) -> float:
    """Returns a short level's log-likelihood ratio, or zero if earlier noise has stayed about as far out."""
    if miss < _DISTINCT_WIDTHS or not 2 <= length <= min(_LONGEST, start // 2):
        return 0.0
    kept_up = 0
    for index in range(start):
        is_noise = ordinary[index] or index < start - RELANDING_POINTS
        is_as_far = is_noise and _MARGIN * abs(points[index] - curve[index]) >= miss
        kept_up = kept_up + 1 if is_as_far else 0
        if kept_up == length - 1:
            return 0.0
    return length * 2.5 * math.log(1 + miss * miss / 4)  # Student's t with 4 degrees of freedom
