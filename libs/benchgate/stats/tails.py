"""Tail probabilities in plain Python, for the light client, which takes turns and has no SciPy."""

import math
from functools import cache

_HALVINGS = 60


def student_tail(freedom: int, t: float) -> float:
    """Returns the chance that Student's t is above this."""
    return _tail_at_angle(freedom, math.atan(t / math.sqrt(freedom)))


@cache
def student_quantile(freedom: int, chance: float) -> float:
    """Returns the value that Student's t is above with this chance."""
    low, high = -math.pi / 2, math.pi / 2
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _tail_at_angle(freedom, middle) > chance else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def sign_tail(heads: int, tosses: int) -> float:
    """Returns the chance of at least so many heads from a fair coin."""
    return sum(math.comb(tosses, count) for count in range(heads, tosses + 1)) / (1 << tosses)


def _tail_at_angle(freedom: int, angle: float) -> float:
    """The finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    return (1 - ((angle + inside) * 2 / math.pi if is_odd else inside)) / 2
