"""benchgate's detector: fit levels, cancel the noise that series share, and fit again."""

from collections import defaultdict

import numpy as np

from benchgate.stats.evidence import Floats
from benchgate.stats.trend.detectors.close_steps import add_short_level, drop_reverted
from benchgate.stats.trend.kernels.fit import DRIFT, SHORT_LEVEL, fit_block
from benchgate.stats.trend.model import USUAL_FLOOR, Detection, Drift, Step, Suite
from benchgate.stats.trend.scale import Scaled
from benchgate.stats.trend.shared_noise import shared_noise

# A move under the usual floor is reported only where it stands far out of the noise.
_FLOOR_WIDTHS, _LOWEST_FLOOR = 10, 0.005


def detect(suite: Suite, family: int) -> list[Detection]:
    scaled = Scaled.of(suite.values)
    points, measured = scaled.points, ~np.isnan(scaled.points)
    residuals, unwanted = np.zeros(points.shape), np.empty((0, 0))
    summary, changes = np.empty((len(points), 2)), np.empty((2 * points.size, 8))
    fit_block(points, np.zeros(points.shape), True, residuals, unwanted, unwanted)
    # Changes that one fit missed blur the shared noise, so it is worth estimating twice.
    fit_block(points, shared_noise(residuals, measured), False, residuals, unwanted, unwanted)
    count = fit_block(points, shared_noise(residuals, measured), False, residuals, summary, changes)
    return _describe(suite, scaled, summary, changes[:count])


def _describe(suite: Suite, scaled: Scaled, summary: Floats, changes: Floats) -> list[Detection]:
    level, width = scaled.restore(summary[:, 0], np.arange(len(summary))), summary[:, 1]
    floor = np.clip(_FLOOR_WIDTHS * width, _LOWEST_FLOOR, USUAL_FLOOR)
    figures = np.column_stack([level, scaled.in_units(width, level), floor])
    detections = [Detection([], *row) for row in figures.tolist()]
    places = changes[:, :5].astype(np.int64)
    changes[:, 5:7] = scaled.restore(changes[:, 5:7], places[:, :1])
    edges: dict[int, list[Step]] = defaultdict(list)
    for (series, kind, first, likeliest, last), (before, after, p_value) in zip(
        places.tolist(), changes[:, 5:].tolist(), strict=True
    ):
        if kind == DRIFT:
            detections[series].changes.append(Drift(before, after, p_value, first, last))
        elif kind == SHORT_LEVEL:
            edges[series].append(Step(before, after, p_value, likeliest, first, last))
        else:
            detections[series].changes.append(Step(before, after, p_value, likeliest, first, last))
    for series, detection in enumerate(detections):
        if series in edges or len(detection.changes) > 2:
            measured, lower_is_better = ~np.isnan(suite.values[:, series]), suite.lower_is_better[series]
            for start, end in zip(edges[series][::2], edges[series][1::2], strict=True):
                add_short_level(detection.changes, start, end, measured, lower_is_better, width[series])
            drop_reverted(detection.changes, measured, lower_is_better)
    return detections
