"""Answers "why was this not reported?" for one series."""

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats.rank_split import adjusted_p, best_split
from benchgate.stats.trend.judging import Floors
from benchgate.stats.trend.model import USUAL_FLOOR, HeldBack, SeriesTrend, Step, Suite, Suspect

_UNUSUAL_WIDTHS = 4
_RECENT_POINTS = 5


def strongest_suspect(suite: Suite, series: int, trend: SeriesTrend) -> Suspect | None:
    """Returns the largest change that is not reported. `trend` is the scan's entry for this series."""
    if trend.unjudged:
        return None
    since = max([suite.level_start[series], *(s.index for s in trend.steps), *(d.end for d in trend.drifts)])
    commits = since + np.flatnonzero(np.isfinite(suite.values[since:, series]))
    values = suite.values[commits, series]
    floors = Floors.of(suite, series, USUAL_FLOOR)
    suspects = list(trend.suspects)

    # The detector offers only what nearly passed, so also look at what a person would point to.
    recent = _unusual_newest(values, trend)
    if 0 < recent < len(values):
        step = _step_at(values, commits, len(values) - recent, p_value=1.0)
        suspects.append(
            Suspect(step, HeldBack.TOO_RECENT if floors.passed_by(step) else HeldBack.BELOW_FLOOR)
        )
    if not suspects and len(values) > 1 and (split := best_split(values)):
        step = _step_at(values, commits, split, adjusted_p(values, split, cutoff=1.0, good_enough=0.0))
        suspects.append(
            Suspect(step, HeldBack.WITHIN_NOISE if floors.passed_by(step) else HeldBack.BELOW_FLOOR)
        )
    moved = (suspect for suspect in suspects if suspect.change.size)
    return max(moved, key=lambda suspect: abs(suspect.change.size), default=None)


def _unusual_newest(values: Floats, trend: SeriesTrend) -> int:
    """How many of the newest values in a row lie far to one side of the level."""
    misses = values[: -_RECENT_POINTS - 1 : -1] - trend.level
    unusual = misses * np.sign(misses[:1]) > _UNUSUAL_WIDTHS * trend.noise
    return int(np.cumprod(unusual).sum())


def _step_at(values: Floats, commits: Ints, split: int, p_value: float) -> Step:
    return Step.at(
        commits, split, float(np.median(values[:split])), float(np.median(values[split:])), p_value
    )
