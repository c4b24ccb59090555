"""Measures a series' noise from its residuals: its size, where it is larger, and its autocorrelation."""

import math

from benchgate.model.arrays import Floats
from benchgate.stats.trend.scale import LEAST_NOISE, MEDIAN_MISS

# At most this share of misses may exceed so many widths, or a series that flips between two values
# would pass as quiet.
_WIDE_SHARE, _WIDE_WIDTHS = 0.3, 2.0
_CLIMB_POINTS = 3
# A long climb is so many moves one way, each over so many points. Close steps make fewer.
_MOVES, _LAG = 5, 4
_SAVING_PER_PASSAGE = 9.6  # what a level saves on points that pass it by one width at a time
_STRETCH_POINTS = 32
_NOISIER = 1.75  # stretches of equal noise differ by up to this much by chance
_LEAST_SHARPNESS = 0.02  # the work on a point grows with the inverse
_WANDER_CLIP_WIDTHS = 2.0
_WANDER_WEIGHT = 2.0


def fill_spread(points: Floats, misses: Floats, first_fit: bool, spread: Floats) -> None:
    """Fills `spread` with how far each point should be expected to lie from a flat level."""
    for start in range(len(points) - 3):
        oldest, older, old, new = points[start], points[start + 1], points[start + 2], points[start + 3]
        # With no levels yet, compare points two apart: neighbours often share a runner's mood.
        miss = (new - older) * 0.5**0.5 if first_fit else misses[start + 3]
        # A clean climb has next to no noise, but flat levels must be wide enough to follow it.
        climb = max(min(older - oldest, old - older, new - old), min(oldest - older, older - old, old - new))
        spread[start + 3] = max(abs(miss), _CLIMB_POINTS * climb)
    spread[0], spread[1], spread[2] = spread[3], spread[4], spread[5]


def noise_width(misses: Floats) -> float:
    """Returns a robust standard deviation, to within 3%. Bisection by counting is far quicker than sorting."""
    width, factor = LEAST_NOISE * 256, 16.0
    for _ in range(8):
        too_narrow = (
            _share_beyond(misses, width * MEDIAN_MISS) > 0.5
            or _share_beyond(misses, width * _WIDE_WIDTHS) > _WIDE_SHARE
        )
        width, factor = width * factor if too_narrow else width / factor, factor**0.5
    return width


def fill_sharpness(misses: Floats, width: float, sharpness: Floats) -> None:
    """Fills `sharpness` with 1, or with less in stretches that are noisier than `width`."""
    stretches = max(1, len(misses) // _STRETCH_POINTS)
    for stretch in range(stretches):
        part = slice(stretch * len(misses) // stretches, (stretch + 1) * len(misses) // stretches)
        sharp = 1.0
        while (
            sharp > _LEAST_SHARPNESS
            and _share_beyond(misses[part], _NOISIER * MEDIAN_MISS * width / sharp) > 0.5
        ):
            sharp *= 0.85
        sharpness[part] = sharp


def blur_climbs(points: Floats, penalty: float, sharpness: Floats) -> None:
    """Lowers `sharpness` along a steep climb, where no flat level would hold enough points to pay for its jump."""
    steepest = _SAVING_PER_PASSAGE / (2 * penalty)  # widths a point, at which a level pays twice over
    for start in range(len(points) - _MOVES * _LAG):
        least, most = math.inf, -math.inf
        for move in range(_MOVES):
            rise = points[start + (move + 1) * _LAG] - points[start + move * _LAG]
            least, most = min(least, rise), max(most, rise)
        climb = max(least, -most) / _LAG
        if climb > steepest:
            for index in range(start, start + _MOVES * _LAG + 1):
                sharpness[index] = min(sharpness[index], max(steepest / climb, _LEAST_SHARPNESS))


def wander(misses: Floats, width: float, sharpness: Floats) -> float:
    """Returns how many points are worth one independent point, from the lag-one autocorrelation."""
    total = squares = products = 0.0
    for index in range(1, len(misses)):
        earlier, later = (
            _clip(misses[index - 1] * sharpness[index] / width),
            _clip(misses[index] * sharpness[index] / width),
        )
        total, squares, products = total + later, squares + later * later, products + earlier * later
    offset = total * total / (len(misses) - 1)
    # Misses far inside the width, such as a constant's rounding errors, are alike but harmless.
    return 1 + _WANDER_WEIGHT * max(0.0, (products - offset) / max(squares - offset, len(misses) / 2))


def _clip(miss: float) -> float:
    return min(max(miss, -_WANDER_CLIP_WIDTHS), _WANDER_CLIP_WIDTHS)


def _share_beyond(misses: Floats, distance: float) -> float:
    count = 0
    for index in range(len(misses)):
        count += abs(misses[index]) > distance
    return count / len(misses)
