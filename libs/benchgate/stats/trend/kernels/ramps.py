"""Replaces a staircase with a straight ramp where that describes the points better."""

import math

from benchgate.model.arrays import Floats
from benchgate.stats.trend.kernels.block import Scratch
from benchgate.stats.trend.kernels.levels import OUTLIER_WIDTHS, curve_cost

_SHORTEST_RAMP = 12  # points; anything quicker is a step whose place is unsure
_RAMP_PENALTY = 0.4  # of a jump's: a ramp has one more end to choose
_STAIR_PENALTY = 0.8  # of a jump's, credited for each further jump that the ramp replaces
_LEANING_POINTS = 8
_LEANING_SHARE = 0.15  # of the jump; on a ramp it is over a quarter
_LEANING_NOISE = 0.7  # widths; the jump was put where noise made it look sharpest
_TILTED_SHARE = 0.35  # a third that has wholly left the level scores a half
_SPIKE_WIDTHS = 3 * OUTLIER_WIDTHS  # stairs miss a steep ramp by more than they miss a flat level
_GRID = 8


def fit_ramps(points: Floats, sharpness: Floats, penalty: float, curve: Floats, scratch: Scratch) -> int:
    """Redraws `curve`, and lists its changes in `scratch.spans`. Returns their number.

    A span is the last point at the old level and the first at the new: for a step, two neighbours.
    """
    spans, jumps, ramp, sums = scratch.spans, scratch.jumps, scratch.ramp[: len(points)], scratch.sums
    count = 0
    for index in range(1, len(points)):
        if curve[index] != curve[index - 1]:
            jumps[count] = index
            count += 1
    jumps[count] = len(points)
    if not count and _is_tilted(points, curve[0]):  # too steep or too short for any stairs to pay
        spans[0, 0], spans[0, 1] = _draw_ramp(points, sharpness, curve, ramp, sums)
        if curve_cost(points, sharpness, curve) - curve_cost(points, sharpness, ramp) > penalty:
            _draw_ramp(points, sharpness, curve, curve, sums)
            return 1
    changes = first = 0
    while first < count:
        start = spans[changes - 1, 1] if changes else 0
        rising = curve[jumps[first]] > curve[jumps[first] - 1]
        best_saving, best_last = 0.0, -1
        gradual = _is_gradual(points, curve, start, jumps[first], jumps[first + 1])
        for last in range(first, count if gradual else first):
            if (curve[jumps[last]] > curve[jumps[last] - 1]) != rising or last > max(best_last, first) + 2:
                break
            part = slice(start, jumps[last + 1])
            _draw_ramp(points[part], sharpness[part], curve[part], ramp[part], sums)
            saving = curve_cost(points[part], sharpness[part], curve[part])
            saving -= curve_cost(points[part], sharpness[part], ramp[part])
            saving += penalty * (_STAIR_PENALTY * (last - first) - _RAMP_PENALTY)
            if saving > best_saving:
                best_saving, best_last = saving, last
        if best_last < 0:
            spans[changes, 0], spans[changes, 1] = jumps[first] - 1, jumps[first]
        else:
            part = slice(start, jumps[best_last + 1])
            foot, top = _draw_ramp(points[part], sharpness[part], curve[part], curve[part], sums)
            spans[changes, 0], spans[changes, 1] = start + foot, start + top
        changes, first = changes + 1, max(first, best_last) + 1
    return changes


def _is_tilted(points: Floats, level: float) -> bool:
    """Whether the first and last thirds favour different sides of the level."""
    third, sides = len(points) // 3, 0
    for index in range(third):
        sides += int(points[len(points) - 1 - index] > level) - int(points[index] > level)
    return abs(sides) > _TILTED_SHARE * third


def _is_gradual(points: Floats, curve: Floats, start: int, jump: int, end: int) -> bool:
    """Whether the points beside a jump lean toward the other level. It spares sharp steps the search."""
    radius = max(1, min(_LEANING_POINTS, (jump - start) // 2, (end - jump) // 2))
    rise, lean = float(curve[jump] - curve[jump - 1]), 0.0
    for index in range(jump - radius, jump + radius):
        share = min(max((points[index] - curve[index]) / rise, -1.0), 1.0)
        lean += share if index < jump else -share
    return lean / (2 * radius) > _LEANING_SHARE - _LEANING_NOISE / abs(rise)


def _draw_ramp(
    points: Floats, sharpness: Floats, stairs: Floats, ramp: Floats, room: Floats
) -> tuple[int, int]:
    """Fits flat, slope, flat by least squares, leaving out points far from `stairs`. Returns the ends."""
    size, origin = len(points), stairs[0]
    sums = room[: size + 1]  # running totals of 1, t, t², y and t·y
    count = times = squares = total = products = 0.0
    sums[0] = 0.0
    for index in range(size):
        sharp = sharpness[index]
        kept = sharp * sharp if abs(points[index] - stairs[index]) * sharp < _SPIKE_WIDTHS else 0.0
        height, row = kept * (points[index] - origin), sums[index + 1]
        count, times, squares = count + kept, times + kept * index, squares + kept * index * index
        total, products = total + height, products + height * index
        row[0], row[1], row[2], row[3], row[4] = count, times, squares, total, products

    best, foot, top, base, rise = -1.0, 0, size - 1, 0.0, 0.0
    radius = size
    while radius:  # a grid that closes in on the best pair
        stride = max(1, 2 * radius // _GRID)
        first_foot, last_foot = max(0, foot - radius), min(size - 1, foot + radius)
        first_top, last_top = max(1, top - radius), min(size - 1, top + radius)
        low = first_foot
        while low <= last_foot:
            high = last_top
            while high >= max(first_top, low + _SHORTEST_RAMP):
                explained, new_base, new_rise = _least_squares(sums, low, high)
                if explained > best:
                    best, foot, top, base, rise = explained, low, high, new_base, new_rise
                high -= stride
            low += stride
        radius = 0 if stride == 1 else stride
    for index in range(size):
        share = min(max(index - foot, 0) / max(top - foot, 1), 1.0)
        ramp[index] = origin + base + rise * share if best >= 0 else math.inf
    return foot, top


def _least_squares(sums: Floats, foot: int, top: int) -> tuple[float, float, float]:
    """Returns the variation that this ramp explains, its first level and its rise."""
    count, total, per_point = sums[-1, 0], sums[-1, 3], 1 / (top - foot)
    sloped, times = sums[top, 0] - sums[foot, 0], sums[top, 1] - sums[foot, 1]
    after = count - sums[top, 0]
    shares = (times - foot * sloped) * per_point + after
    squares = (sums[top, 2] - sums[foot, 2] - 2 * foot * times + foot * foot * sloped) * per_point**2 + after
    products = (sums[top, 4] - sums[foot, 4] - foot * (sums[top, 3] - sums[foot, 3])) * per_point
    covariance = products + total - sums[top, 3] - shares * total / count
    rise = covariance / (squares - shares * shares / count + 1e-9)
    return rise * covariance, (total - rise * shares) / count, rise
