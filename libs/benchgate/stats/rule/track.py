"""What a series' own history says about it: its level, its noise, and how it has strayed."""

from dataclasses import dataclass, replace

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.stats import columns
from benchgate.stats.rule.axis import HAIR
from benchgate.stats.rule.order import at_rank, smallest

# Enough commits to know the noise, and few enough to follow a move to other machines.
WINDOW = 50
# The level is the median of this many commits: two outliers do not move it, and a step soon does.
LEVEL_COMMITS = 5
RECENT_COMMITS = 10
# Below this many commits, a calm record may be luck.
LONG_HISTORY = 20
# The largest moves are clipped to this quantile, so that a step or an outlier does not pass for noise.
CLIPPED_AT = 0.9
# With many outliers or few commits that quantile is itself an outlier, so it stops at this many median moves.
MOST_CLIP = 6
# For normal noise of width 1: the root mean square of the clipped moves, and their lower quartile.
CLIPPED_MOVE = 1.28
QUARTILE_MOVE = 0.45


@dataclass(frozen=True, slots=True)
class Track:
    """One entry per series, as places and distances on the axis."""

    commits: Ints
    level: Floats
    noise: Floats
    calm_noise: Floats  # from the smallest moves: the noise within one mode of a two-valued series
    smallest_move: Floats
    offsets: Floats  # [commits, series], distances from the level since it was last accepted
    by_run: Floats  # [runs, series], the same with the holes left open, so that a line is one run
    spikes: Floats  # [commits, series], distances from the neighbouring commits; a step leaves none

    @classmethod
    def learn(cls, history: Floats, level_start: Ints) -> "Track":
        values = accepted = window_of(history)
        if level_start.any():
            history = np.where(np.arange(len(history))[:, None] < level_start, np.nan, history)
            accepted = window_of(history)
            accepted[-1] = values[-1]
        level = columns.median(accepted[-LEVEL_COMMITS:])
        moves = np.abs(np.diff(values, axis=0))
        quartile, middle, clip = columns.quantiles(moves, 0.25, 0.5, CLIPPED_AT)
        clip = np.minimum(clip, MOST_CLIP * middle)
        return cls(
            commits=columns.count(values),
            level=level,
            noise=np.sqrt(columns.mean(np.minimum(moves, clip) ** 2)) / CLIPPED_MOVE,
            calm_noise=quartile / QUARTILE_MOVE,
            smallest_move=smallest(np.where(moves > HAIR, moves, np.nan)),
            offsets=accepted - level,
            by_run=history[-WINDOW:] - level,
            spikes=spikes_of(values),
        )

    @property
    def newest(self) -> Floats:
        return np.asarray(self.offsets[-1])

    @property
    def recent(self) -> Floats:
        return self.offsets[-RECENT_COMMITS:]

    def mirrored(self) -> "Track":
        """With better and worse swapped."""
        return replace(
            self, level=-self.level, offsets=-self.offsets, by_run=-self.by_run, spikes=-self.spikes
        )


def window_of(history: Floats) -> Floats:
    """Each series' newest values, with NaN only before the first."""
    recent = history[-WINDOW:]
    return columns.close_holes(history)[-WINDOW:] if np.isnan(recent).any() else recent


def spikes_of(values: Floats) -> Floats:
    """Distances from a running median of five. The first and last values may be steps, so they get zero."""
    padded = np.pad(values, ((2, 2), (0, 0)), mode="edge")
    padded = np.where(np.isnan(padded), at_rank(values, len(values) - columns.count(values)), padded)
    a, b, c, d, e = (padded[start : start + len(values)] for start in range(5))
    low = np.maximum(np.minimum(a, b), np.minimum(d, e))
    high = np.minimum(np.maximum(a, b), np.maximum(d, e))
    spikes = c - np.clip(c, np.minimum(low, high), np.maximum(low, high))
    return np.where(np.abs(spikes) > HAIR, spikes, 0)
