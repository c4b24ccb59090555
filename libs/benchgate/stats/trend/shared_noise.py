"""Predicts each series' noise from what the other series did in the same run."""

import numpy as np
from threadpoolctl import threadpool_limits

from benchgate.model.arrays import Bools, Floats

# A residual beyond this many times the series' mean is its own news, not the machine's.
_ORDINARY_MULTIPLE = 6
_RIDGE, _RIDGE_PER_SERIES = 0.1, 1.0

# Blocks already run on all cores, and BLAS threads on top of that made a scan nine times slower on a
# busy machine. The limit is process-wide, so it stays: lifting it would race with another scan.
threadpool_limits(1, user_api="blas")


def shared_noise(residuals: Floats, measured: Bools) -> Floats:
    """[series, commits]: a ridge regression of each series' residuals on those of all the others.

    Each commit is predicted by weights fitted without it. Otherwise a suite with more series than
    commits would explain all of its own noise, and every wobble would look certain.
    Residuals are zero where nothing was measured.
    """
    series, commits = residuals.shape
    unit, present = residuals.astype(np.float32), measured.astype(np.float32)  # twice as quick
    counts = present.sum(axis=1, keepdims=True)
    reach = _ORDINARY_MULTIPLE * np.abs(unit).sum(axis=1, keepdims=True) / counts
    np.maximum(np.minimum(unit, reach, out=unit), -reach, out=unit)
    unit -= present * (unit.sum(axis=1, keepdims=True) / counts)
    size = np.sqrt(np.vecdot(unit, unit))[:, None] + 1e-6  # so that rounding errors stay small
    unit /= size

    # One inverse holds every series' regression on the others, and each commit's pull on it.
    ridge = np.eye(series, dtype=np.float32) * (_RIDGE + _RIDGE_PER_SERIES * series / commits)
    inverse = np.linalg.inv(unit @ unit.T + ridge)
    weighted = inverse @ unit
    unexplained = weighted / inverse.diagonal()[:, None]
    kept = weighted * unexplained + (1 - np.einsum("sc,sc->c", unit, weighted))
    predicted = (unit - unexplained / kept) * present

    # A prediction is used as far as it proved right, which for independent series is not at all.
    trust = np.vecdot(predicted, unit) / (np.vecdot(predicted, predicted) + 1e-6)
    return np.asarray(predicted * (np.clip(trust, 0, 1)[:, None] * size), np.float64)
