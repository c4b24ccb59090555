"""The arrays that the kernels read, write and work in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints

STEP, DRIFT, SHORT_LEVEL = range(3)  # the kinds of row in `changes`
# The quietest series can move by a factor of 10^15 within this many. One that moves further is taken as noisier.
GRID_LEVELS = 1 << 17

Singles = NDArray[np.float32]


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
    covers: Ints  # the best so far that ends on each level of the grid
    best_covers: Ints  # and at each point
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
            covers=np.empty(GRID_LEVELS, np.int64),
            best_covers=np.empty(commits, np.int64),
            jumps=np.empty(commits, np.int64),
            ramp=np.empty(commits),
            sums=np.empty((commits + 1, 5)),
        )


class Block(NamedTuple):
    """Series that are fitted together. The first four arrays are [series, commits]."""

    points: Floats
    measured: Bools  # false at a hole
    shared: Floats  # the noise that a fit takes off them first
    residuals: Floats  # the points less the latest fit, and zero at a hole
    summary: Floats  # each series' newest level and its noise, `shared` included
    # Rows of (series, kind, first, likeliest, last, before, after, p). A short level takes two: the step to it,
    # and the step back to the curve.
    changes: Floats
    change_count: Ints  # one number
    # The steps from `residuals` to `shared`; see sharing.py.
    unit: Singles
    length: Singles
    inverse: Singles  # with some more columns of zeros
    pivot_row: Singles
    weighted: Singles
    slack: Singles  # by commit: one less its leverage
    scratch: Scratch

    @classmethod
    def of(cls, points: Floats) -> "Block":
        series, commits = points.shape
        padded = -(-series // 8) * 8  # whole vectors
        return cls(
            points=np.ascontiguousarray(points, np.float64),
            measured=~np.isnan(points, order="C"),
            shared=np.zeros(points.shape),
            residuals=np.zeros(points.shape),
            summary=np.empty((series, 2)),
            changes=np.empty((2 * points.size, 8)),
            change_count=np.zeros(1, np.int64),
            unit=np.empty(points.shape, np.float32),
            length=np.empty(series, np.float32),
            inverse=np.zeros((series, padded), np.float32),
            pivot_row=np.empty(padded, np.float32),
            weighted=np.empty(points.shape, np.float32),
            slack=np.empty(commits, np.float32),
            scratch=Scratch.of(commits),
        )
