"""The place of one step among builds that each have a speed of their own.

An unrelated edit moves compiled code in memory, which can change its speed by several percent. More runs of a build
do not average that out, so here each commit counts once, and the scatter is learned from the commits.
"""

from collections.abc import Mapping

import numpy as np

from benchgate.model.arrays import Floats

_USUAL_STEP = 0.1  # in logarithms
_ODDS_OF_A_STEP = 20.0  # below these, the scatter may be all that there is
_DOUBT = 0.05


class ScatteredBuilds:
    """The posterior distribution of a step, given the `levels` of some positions, which include both ends.

    A level is a logarithm, and its scatter is taken to be normal, and at least `least_scatter` wide.
    """

    def __init__(self, levels: Mapping[int, float], least_scatter: float) -> None:
        self._built = np.array(sorted(levels))
        values = np.array([levels[each] for each in self._built])
        count, sizes = len(values), np.diff(self._built)
        variances = np.geomspace(least_scatter, _USUAL_STEP, 20)[:, None] ** 2
        # With the common level and the step integrated out, a gap's odds depend only on its two sides' means.
        before = np.arange(1, count)
        sums = np.cumsum(values - values.mean())[:-1]
        weight = before * (count - before) / count
        spread = 1 + weight * _USUAL_STEP**2 / variances
        no_step = -0.5 * ((count - 1) * np.log(variances) + count * values.var() / variances)
        step = no_step + 0.5 * (sums**2 / weight / variances * (1 - 1 / spread) - np.log(spread))
        gaps = np.exp(step - step.max()).sum(axis=0) * sizes / sizes.sum()
        self._has_step = gaps.sum() >= _ODDS_OF_A_STEP * np.exp(no_step - step.max()).sum()
        self._bad: Floats = np.cumsum([0, *np.repeat(gaps / gaps.sum() / sizes, sizes)])

    def bracket(self) -> tuple[int, int]:
        """Returns the nearest built commits that are surely good and surely bad, or else the ends."""
        built, bad = self._built, self._bad[self._built]
        if not self._has_step:
            return int(built[0]), int(built[-1])
        return int(built[bad <= _DOUBT / 2][-1]), int(built[bad >= 1 - _DOUBT / 2][0])

    def doubt(self, position: int) -> float:
        """Returns how uncertain the position's side is."""
        return float(self._bad[position] * (1 - self._bad[position]))
