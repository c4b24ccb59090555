"""The arrays that the kernels read, write and work in."""

from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints

FIRST_FIT, REFIT, LAST_FIT = range(3)  # only the last fills `summary` and `changes`
STEP, DRIFT, SHORT_LEVEL = range(3)  # the kinds of row in `changes`
# The quietest series can move by a factor of 10^15 within this many. One that moves further is taken as noisier.
GRID_LEVELS = 1 << 17


class Scratch(NamedTuple):
    """Room for the fit of one series."""

    commit_of: Ints  # each point's
    points: Floats
    misses: Floats
    sharpness: Floats
    curve: Floats
    ordinary: Bools
    spans: Ints
    short_levels: Floats
    score: Floats  # by level of the grid
    since: Ints
    best_since: Ints
    jumps: Ints
    ramp: Floats
    sums: Floats

    @classmethod
    def of(cls, commits: int) -> "Scratch":
        return cls(
            commit_of=np.empty(commits, np.int64),
            points=np.empty(commits),
            misses=np.empty(commits),
            sharpness=np.empty(commits),
            curve=np.empty(commits),
            ordinary=np.empty(commits, np.bool_),
            spans=np.empty((commits, 4), np.int64),
            short_levels=np.empty((commits, 4)),
            score=np.empty(GRID_LEVELS),
            since=np.empty(GRID_LEVELS, np.int64),
            best_since=np.empty(commits, np.int64),
            jumps=np.empty(commits, np.int64),
            ramp=np.empty(commits),
            sums=np.empty((commits + 1, 5)),
        )


class Block(NamedTuple):
    """Series that are fitted together. The first three arrays are [series, commits]."""

    points: Floats  # NaN at a hole
    shared: Floats  # the noise that a fit takes off them first
    residuals: Floats  # the points less the latest fit, and zero at a hole
    summary: Floats  # each series' newest level and its noise, `shared` included
    # Rows of (series, kind, first, likeliest, last, before, after, p). A short level takes two: the step to it,
    # and the step back to the curve.
    changes: Floats
    scratch: Scratch

    @classmethod
    def of(cls, points: Floats) -> "Block":
        return cls(
            points=np.ascontiguousarray(points, np.float64),
            shared=np.zeros(points.shape),
            residuals=np.zeros(points.shape),
            summary=np.empty((len(points), 2)),
            changes=np.empty((2 * points.size, 8)),
            scratch=Scratch.of(points.shape[1]),
        )
