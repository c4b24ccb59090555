"""benchgate's detector: fit levels, cancel the noise that series share, and fit again."""

import numpy as np

from benchgate.stats.evidence import Floats
from benchgate.stats.trend.kernels.fit import fit_block
from benchgate.stats.trend.model import USUAL_FLOOR, Detection, Drift, Step, Suite
from benchgate.stats.trend.scale import Scaled
from benchgate.stats.trend.shared_noise import shared_noise

# A move under the usual floor is reported only where it stands far out of the noise.
_FLOOR_WIDTHS, _LOWEST_FLOOR = 10, 0.005


def detect(suite: Suite, family: int) -> list[Detection]:
    scaled = Scaled.of(suite.values)
    points, measured = scaled.points, ~np.isnan(scaled.points)
    residuals, unwanted = np.zeros(points.shape), np.empty((0, 0))
    summary, changes = np.empty((len(points), 2)), np.empty((points.size, 7))
    fit_block(points, np.zeros(points.shape), True, residuals, unwanted, unwanted)
    # Changes that one fit missed blur the shared noise, so it is worth estimating twice.
    fit_block(points, shared_noise(residuals, measured), False, residuals, unwanted, unwanted)
    count = fit_block(points, shared_noise(residuals, measured), False, residuals, summary, changes)
    return _describe(scaled, summary, changes[:count])


def _describe(scaled: Scaled, summary: Floats, changes: Floats) -> list[Detection]:
    level, width = scaled.restore(summary[:, 0], np.arange(len(summary))), summary[:, 1]
    floor = np.clip(_FLOOR_WIDTHS * width, _LOWEST_FLOOR, USUAL_FLOOR)
    figures = np.column_stack([level, scaled.in_units(width, level), floor])
    detections = [Detection([], *row) for row in figures.tolist()]
    places = changes[:, :4].astype(np.int64)
    changes[:, 4:6] = scaled.restore(changes[:, 4:6], places[:, :1])
    for (series, first, likeliest, last), (before, after, p_value) in zip(
        places.tolist(), changes[:, 4:].tolist(), strict=True
    ):
        detections[series].changes.append(
            Drift(before, after, p_value, first, last)
            if likeliest < 0
            else Step(before, after, p_value, likeliest, first, last)
        )
    return detections
