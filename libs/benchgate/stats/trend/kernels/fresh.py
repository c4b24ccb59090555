"""Finds a step whose points are still too few to pay for a jump, but unlike anything before them."""

import math

from benchgate.stats.evidence import Floats
from benchgate.stats.trend.kernels.loss import OUTLIER_WIDTHS, kernel

_LONGEST = 16  # by now a jump has paid for itself, even in a series that wanders
_MARGIN = 1.5


@kernel
def fresh_length(points: Floats, curve: Floats, room: int) -> int:
    """How many of the newest points, at most `room`, have left the curve's last level for good."""
    for newest in range(min(_LONGEST, room), 1, -1):
        if fresh_evidence(points, curve, newest) > 0:
            return newest
    return 0


@kernel
def fresh_evidence(points: Floats, curve: Floats, newest: int) -> float:
    """Zero, unless these k points are well beyond any miss that the series ever kept up for k - 1."""
    older = len(points) - newest
    if not 2 <= newest <= min(_LONGEST, older // 2):
        return 0.0
    level = curve[older - 1]
    side, nearest = 1.0 if points[-1] > level else -1.0, math.inf
    for index in range(older, len(points)):
        nearest = min(nearest, side * (points[index] - level))
    if nearest < _MARGIN * OUTLIER_WIDTHS:
        return 0.0
    kept_up = 0
    for index in range(older):
        kept_up = kept_up + 1 if _MARGIN * abs(points[index] - curve[index]) >= nearest else 0
        if kept_up == newest - 1:
            return 0.0
    return newest * 2.5 * math.log(1 + nearest * nearest / 4)  # Student's t with 4 degrees of freedom
