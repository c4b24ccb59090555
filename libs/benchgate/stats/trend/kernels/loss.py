"""What it costs for a level to miss a point, in units of log-likelihood."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

from benchgate.model.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., object])

# However wild a point is, it costs no more than this: about the log-odds against an outlier in CI.
OUTLIER_COST = 3.0
OUTLIER_WIDTHS = 3.5


def kernel(function: Function) -> Function:
    """Compiles a function. Sums may be reordered to vectorise; NaN and infinity keep their meaning."""
    arithmetic = {"reassoc", "contract", "arcp", "nsz"}
    return cast(
        Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=arithmetic)(function)
    )


@kernel
def closeness(miss: float) -> float:
    """1 at the level, falling to 0 for an outlier."""
    return max(0.0, 1 - miss * miss * (1 / OUTLIER_WIDTHS**2))


@kernel
def loss(miss: float) -> float:
    """Tukey's biweight: like normal noise near the level, and flat far from it."""
    near = closeness(miss)
    return OUTLIER_COST * (1 - near * near * near)


@kernel
def flat_cost(points: Floats, sharpness: Floats, level: float) -> float:
    total = 0.0
    for index in range(len(points)):
        total += loss((points[index] - level) * sharpness[index])
    return total


@kernel
def curve_cost(points: Floats, sharpness: Floats, curve: Floats) -> float:
    total = 0.0
    for index in range(len(points)):
        total += loss((points[index] - curve[index]) * sharpness[index])
    return total


@kernel
def settle(points: Floats, sharpness: Floats, level: float) -> float:
    """Moves a rough level to the centre of the points near it."""
    for _ in range(3):
        pull = weights = 0.0
        for index in range(len(points)):
            miss = points[index] - level
            weight = (closeness(miss * sharpness[index]) * sharpness[index]) ** 2
            pull += weight * miss
            weights += weight
        if weights > 0:
            level += pull / weights
    return level
