"""What one kind of evidence says about each series, before the floors are applied."""

from dataclasses import dataclass, fields

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.rule.axis import HAIR

# Quiet timings move this much with code layout and the like, which no author can act on.
TIMING_FLOOR = 0.03
# Counts move less than this when a compiler lays the same code out differently.
COUNT_FLOOR = 0.005
# Repeats in one process miss most run-to-run noise, but unchanged runs are seldom this far apart.
APART = float(np.log(1.3)) - HAIR
# Half as slow again. However little is known about the noise, a move of this size is not put down to it.
GROSS = float(np.log(1.5)) - HAIR
# The same where the suite is noisy or the whole run moved: a doubling, less what noise takes off it.
NEARLY_DOUBLE = float(np.log(1.8))


@dataclass(frozen=True, slots=True)
class Finding:
    """Places and distances are on the axis."""

    level: Floats
    noise: Floats
    floor: Floats  # the relative floor, unless the settings give one
    past_worse: Floats  # how far the candidate is past the point of blocking; NaN if nothing would block
    past_better: Floats
    doubtful: Bools  # not past that point, but worth another run
    unproven: Bools  # if it is neither a change nor a suspect, it is not known to be stable either
    basis_if_changed: Ints
    basis_if_stable: Ints

    def overruled(self, rows: Bools, other: "Finding") -> "Finding":
        names = [field.name for field in fields(self)]
        return Finding(*(np.where(rows, getattr(other, name), getattr(self, name)) for name in names))
