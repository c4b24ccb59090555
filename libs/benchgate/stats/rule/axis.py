"""One axis for all series: higher is worse, and a distance of 0.01 is about 1%, whatever the unit."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.stats import columns
from benchgate.stats.evidence import Evidence
from benchgate.stats.rule.order import smallest

# Distances below this come from floating-point arithmetic, not from the measurements.
HAIR = 1e-12


@dataclass(frozen=True, slots=True)
class Axis:
    sign: Floats
    logarithmic: Bools  # series that touch zero or go below it are linear, in units of `size`
    size: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "Axis":
        linear = np.fmin(smallest(evidence.history), smallest(evidence.candidate)) <= 0
        before, now = _usual_size(evidence.history[:, linear]), _usual_size(evidence.candidate[:, linear])
        size = np.ones(len(linear))
        size[linear] = np.where(np.isnan(before), np.nan_to_num(now, nan=1), before)
        return cls(np.where(evidence.lower_is_better, 1.0, -1.0), ~linear, size)

    def place(self, values: Floats) -> Floats:
        places = np.log(np.maximum(values, 0), where=self.logarithmic, out=values / self.size)
        return np.asarray(places * self.sign)

    def read(self, places: Floats) -> Floats:
        signed = places * self.sign
        return np.where(self.logarithmic, np.exp(signed), signed * self.size)


def _usual_size(values: Floats) -> Floats:
    return columns.median(np.where(values == 0, np.nan, np.abs(values)))
