"""Puts series on a scale where equal ratios are equal distances, and measures their noise there."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats import columns

# Constant series get this much noise, so that they need no rule of their own.
LEAST_NOISE = 0.0003
MEDIAN_MISS = 0.6745  # of normal noise, in standard deviations
_LARGEST = 1e300


@dataclass(frozen=True, slots=True)
class Scaled:
    """Series as logarithms, or as asinh if they reach zero, which is linear near zero and logarithmic beyond."""

    points: Floats  # [series, commits]
    positive: Bools
    unit: Floats

    @classmethod
    def of(cls, values: Floats) -> "Scaled":
        rows = values.T
        positive = np.asarray(~(rows <= 0).any(axis=1))
        with np.errstate(divide="ignore", invalid="ignore"):  # such rows are written again below
            points = np.log(rows, order="C")
        unit = np.ones(len(rows))
        if not positive.all():
            signed = rows[~positive]
            typical = columns.median(np.where(signed == 0, np.nan, np.abs(signed)).T)
            unit[~positive] = np.nan_to_num(typical, nan=1.0)
            with np.errstate(over="ignore"):  # the kernels take no infinity
                points[~positive] = np.arcsinh((signed / unit[~positive, None]).clip(-_LARGEST, _LARGEST))
        return cls(points, positive, unit)

    def restore(self, points: Floats, series: Ints | slice) -> Floats:
        """Returns points of these series in their own units."""
        # Rounding error must not turn a level of zero into a tiny one, from which any change is astronomical.
        signed = np.where(np.abs(points) < 1e-12, 0.0, np.sinh(points))
        return np.where(self.positive[series], np.exp(points), signed * self.unit[series])

    def in_units(self, distance: Floats, level: Floats) -> Floats:
        """Returns each series' small distance on this scale in its own unit, at the given level."""
        return distance * np.where(self.positive, level, np.hypot(level, self.unit))


def typical_miss(misses: Floats) -> float:
    """Returns a robust standard deviation: the median absolute residual, scaled for normal noise."""
    return float(np.median(np.abs(misses))) / MEDIAN_MISS
