"""Fits each series of a block in turn. This is where holes are closed and put back."""

import numpy as np

from benchgate.stats.evidence import Floats, Ints
from benchgate.stats.trend.kernels.levels import fit_levels
from benchgate.stats.trend.kernels.loss import kernel
from benchgate.stats.trend.kernels.ramps import fit_ramps
from benchgate.stats.trend.kernels.weighing import evidence, fresh_step, place


@kernel
def fit_block(
    block: Floats, ordered: Floats, penalties: Floats, curves: Floats, places: Ints, figures: Floats
) -> int:
    """Fills `curves` where `block` has points, and a row of two tables per change. Returns their number.

    A row of `places` is (series, first, likeliest, last), where likeliest is -1 for a drift.
    A row of `figures` is (before, after, evidence).
    """
    commits = block.shape[1]
    all_points, all_curve = np.empty(commits), np.empty(commits)
    commit_of = np.empty(commits, np.int64)
    spans = np.empty((commits, 2), np.int64)
    row = 0
    for series in range(len(block)):
        size = 0
        for commit in range(commits):
            if not np.isnan(block[series, commit]):
                all_points[size], commit_of[size] = block[series, commit], commit
                size += 1
        points, curve = all_points[:size], all_curve[:size]
        fit_levels(points, ordered[series, :size], penalties[series], curve)
        changes = fit_ramps(points, penalties[series], curve, spans)
        fresh, fresh_level, fresh_evidence = fresh_step(points, curve)
        if fresh:
            spans[changes, 0], spans[changes, 1] = size - fresh - 1, size - fresh
            curve[size - fresh :] = fresh_level
            changes += 1

        for change in range(changes):
            old, new = spans[change, 0], spans[change, 1]
            start = spans[change - 1, 1] if change else 0
            end = spans[change + 1, 0] + 1 if change + 1 < changes else size
            before, after = curve[old], curve[new]
            weight = evidence(points[start:end], curve[start:end], (old + new + 1) // 2 - start)
            if fresh and change == changes - 1:
                weight = fresh_evidence
            first, likeliest, last = commit_of[old], -1, commit_of[new]
            if new == old + 1:
                best, earliest, latest = place(points[start:end], before, after)
                curve[start : start + best] = before
                curve[start + best : end] = after
                spans[change, 1] = start + best
                first, last = commit_of[start + earliest - 1] + 1, commit_of[start + latest]
                likeliest = commit_of[start + best]
            places[row, 0], places[row, 1], places[row, 2], places[row, 3] = series, first, likeliest, last
            figures[row, 0], figures[row, 1], figures[row, 2] = before, after, weight
            row += 1
        for index in range(size):
            curves[series, commit_of[index]] = curve[index]
    return row
