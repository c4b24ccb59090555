"""Predicts each series' noise from the other series', by ridge regression. BLAS does the two products between.

Each commit is predicted by weights fitted without it. Otherwise a suite with more series than commits would explain
all of its own noise, and every wobble would look certain. Single precision is twice as quick, and enough.
"""

import math

import numpy as np

from benchgate.stats.trend.kernels.block import Block

# A residual beyond this many times the series' mean is its own news, not the machine's.
_ORDINARY_MULTIPLE = 6
_RIDGE, _RIDGE_PER_SERIES = 0.1, 1.0
_ZERO, _ONE = np.float32(0), np.float32(1)


def standardize(block: Block) -> None:
    """Fills `unit` with the residuals, clipped, centred and divided by their length, which goes in `length`."""
    for series in range(len(block.points)):
        residuals, measured, unit = block.residuals[series], block.measured[series], block.unit[series]
        count = magnitude = total = squares = _ZERO
        for commit in range(len(unit)):
            unit[commit] = residuals[commit]
            count, magnitude = count + np.float32(measured[commit]), magnitude + abs(unit[commit])
        largest = np.float32(_ORDINARY_MULTIPLE * magnitude / count)
        for commit in range(len(unit)):
            unit[commit] = min(max(unit[commit], -largest), largest)
            total += unit[commit]
        for commit in range(len(unit)):
            unit[commit] -= np.float32(measured[commit]) * (total / count)
            squares += unit[commit] * unit[commit]
        block.length[series] = length = np.float32(math.sqrt(squares) + 1e-6)  # rounding errors stay small
        for commit in range(len(unit)):
            unit[commit] /= length


def invert(block: Block) -> None:
    """Adds the ridge to `inverse`, which holds the series' correlations, and inverts it by Gauss-Jordan.

    That one matrix holds every series' regression on the others. It is positive definite, so any pivot will do.
    """
    matrix, (size, commits) = block.inverse, block.unit.shape
    for pivot in range(size):
        matrix[pivot, pivot] += _RIDGE + _RIDGE_PER_SERIES * size / commits
    source = block.pivot_row  # a copy, since a loop over two rows of one matrix is not vectorised
    for pivot in range(size):
        scale = _ONE / matrix[pivot, pivot]
        for column in range(len(source)):
            source[column] = matrix[pivot, column] * scale
        source[pivot] = _ONE + scale  # which leaves -factor * scale in the pivot's column
        for row in range(size):
            factor = matrix[row, pivot]
            for column in range(len(source)):
                matrix[row, column] -= factor * source[column]
        source[pivot] = scale
        for column in range(len(source)):
            matrix[pivot, column] = source[column]


def predict(block: Block) -> None:
    """Fills `shared`, given `weighted`: the product of `inverse` and `unit`."""
    slack = block.slack
    slack[:] = _ONE
    for series in range(len(block.points)):
        for commit in range(len(slack)):
            slack[commit] -= block.unit[series, commit] * block.weighted[series, commit]
    for series in range(len(block.points)):
        unit, weighted, own = block.unit[series], block.weighted[series], block.inverse[series, series]
        agreement = squares = _ZERO
        for commit in range(len(unit)):
            unexplained = weighted[commit] / own
            left_out = unexplained / (weighted[commit] * unexplained + slack[commit])
            weighted[commit] = guess = (unit[commit] - left_out) * np.float32(block.measured[series, commit])
            agreement, squares = agreement + guess * unit[commit], squares + guess * guess
        # A prediction is used as far as it proved right, which for independent series is not at all.
        trust = min(max(float(agreement) / (float(squares) + 1e-6), 0.0), 1.0) * block.length[series]
        for commit in range(len(unit)):
            block.shared[series, commit] = weighted[commit] * trust
