"""Predicts each series' noise from what the other series did in the same run."""

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Floats

# A residual beyond this many times the series' 90th percentile is its own news, not the machine's.
_ORDINARY_QUANTILE, _ORDINARY_MULTIPLE = 0.9, 3
_RIDGE, _RIDGE_PER_SERIES = 0.1, 1.0


def shared_noise(residuals: Floats) -> Floats:
    """[series, commits]: a ridge regression of each series' residuals on those of all the others.

    Each commit is predicted by weights fitted without it. Otherwise a suite with more series than
    commits would explain all of its own noise, and every wobble would look certain.
    """
    series, commits = residuals.shape
    missing = np.isnan(residuals)
    reach = _ORDINARY_MULTIPLE * columns.quantiles(np.abs(residuals).T, _ORDINARY_QUANTILE).T
    ordinary = np.clip(residuals, -reach, reach)
    ordinary -= columns.mean(ordinary.T)[:, None]
    ordinary[missing] = 0
    size = np.sqrt(_row_products(ordinary, ordinary))
    unit = ordinary / np.where(size > 0, size, 1)

    # One inverse holds every series' regression on the others, and each commit's pull on it.
    inverse = np.linalg.inv(unit @ unit.T + np.eye(series) * (_RIDGE + _RIDGE_PER_SERIES * series / commits))
    weighted = inverse @ unit
    unexplained = weighted / inverse.diagonal()[:, None]
    leverage = np.einsum("sc,sc->c", unit, weighted) - weighted * unexplained
    predicted = unit - unexplained / (1 - leverage)
    predicted[missing] = 0

    # A prediction is used as far as it proved right, which for independent series is not at all.
    trust = _row_products(predicted, unit) / (_row_products(predicted, predicted) + 1e-9)
    return np.asarray(predicted * (np.clip(trust, 0, 1) * size))


def _row_products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("sc,sc->s", first, second)[:, None])
