"""A few values as the points of an SVG line, in a box of 100 by 20."""

from collections.abc import Sequence

# Filling the box with a wobble of 1% would make every stable series look wild.
_SMALLEST_SPAN = 0.2


def sparkline(values: Sequence[float]) -> str:
    if not values:
        return ""
    values = list(values) if len(values) > 1 else [values[0]] * 2
    low, high = min(values), max(values)
    middle = low / 2 + high / 2
    span = max(high - low, _SMALLEST_SPAN * abs(middle)) or 1.0
    step = 100 / (len(values) - 1)
    return " ".join(
        f"{index * step:.0f},{10 - 20 * (value - middle) / span:.1f}" for index, value in enumerate(values)
    )
