"""benchgate's detector: fit levels, cancel the noise that series share, and fit again."""

from dataclasses import dataclass

import numpy as np

from benchgate.stats import columns
from benchgate.stats.evidence import Floats, Ints
from benchgate.stats.trend.kernels.fit import fit_block
from benchgate.stats.trend.model import Detection, Drift, Step, Suite
from benchgate.stats.trend.scale import Scaled, noise_width, usable_width
from benchgate.stats.trend.shared_noise import shared_noise

# A jump costs the log of the number of places where it could be, and this much more.
_PENALTY = 5.0
_FIRST_PENALTY = 10.0  # the first fit is stricter, as later ones take its levels for the truth
_REFITS = 2
_WANDER_WEIGHT = 2.0
_WANDER_CLIP_WIDTHS = 2.0
# Machines wander by a few percent, so less is reported only where it stands far out of the noise.
_FLOOR_WIDTHS, _FLOOR_RANGE = 10, (0.005, 0.03)


@dataclass(frozen=True, slots=True)
class _Fit:
    curves: Floats
    places: Ints  # see fit_block
    levels: Floats  # [changes, 2]
    evidence: Floats


def detect(suite: Suite) -> list[Detection]:
    scaled = Scaled.of(suite.values)
    points = scaled.points
    search = np.log(columns.count(suite.values))
    closed = columns.close_holes(points.T).T if np.isnan(points).any() else points
    # Two commits apart, because neighbours often share a runner's mood.
    width = noise_width(closed[:, 2:] - closed[:, :-2]) / np.sqrt(2)
    fit = _fit(points, usable_width(width), search + _FIRST_PENALTY)
    for _ in range(_REFITS):
        cleaned = points - shared_noise(points - fit.curves)
        residuals = cleaned - fit.curves
        width = usable_width(noise_width(residuals))
        wander = _wander(residuals / width[:, None])
        fit = _fit(cleaned, width, (search + _PENALTY) * wander)
    series = fit.places[:, 0]
    p_values = np.exp(np.minimum(search[series] - fit.evidence / wander[series], 0))
    return _describe(scaled, fit, p_values)


def _fit(points: Floats, width: Floats, penalties: Floats) -> _Fit:
    block = points / width[:, None]
    curves = np.full(block.shape, np.nan)
    places, figures = np.empty((block.size, 4), np.int64), np.empty((block.size, 3))
    changes = fit_block(block, np.sort(block, axis=1), penalties, curves, places, figures)
    places, figures = places[:changes], figures[:changes]
    return _Fit(curves * width[:, None], places, figures[:, :2] * width[places[:, :1]], figures[:, 2])


def _wander(residuals: Floats) -> Floats:
    """How many points it takes to make one independent point, going by the likeness of neighbours."""
    clipped = np.clip(residuals, -_WANDER_CLIP_WIDTHS, _WANDER_CLIP_WIDTHS)
    clipped -= columns.mean(clipped.T)[:, None]
    clipped[np.isnan(clipped)] = 0
    # The added 1 is for constant series, whose rounding errors are all alike.
    likeness = np.vecdot(clipped[:, 1:], clipped[:, :-1]) / (np.vecdot(clipped, clipped) + 1)
    return np.asarray(1 + _WANDER_WEIGHT * np.maximum(likeness, 0))


def _describe(scaled: Scaled, fit: _Fit, p_values: Floats) -> list[Detection]:
    every = np.arange(len(fit.curves))
    newest = -1 - np.isnan(fit.curves[:, ::-1]).argmin(axis=1)
    level = scaled.restore(fit.curves[every, newest], every)
    width = noise_width(scaled.points - fit.curves)
    floor = np.clip(_FLOOR_WIDTHS * width, *_FLOOR_RANGE)
    detections = [
        Detection([], *figures)
        for figures in zip(
            level.tolist(), scaled.in_units(width, level).tolist(), floor.tolist(), strict=True
        )
    ]
    levels = scaled.restore(fit.levels, fit.places[:, :1])
    for (series, first, likeliest, last), (before, after), p_value in zip(
        fit.places.tolist(), levels.tolist(), p_values.tolist(), strict=True
    ):
        detections[series].changes.append(
            Drift(before, after, p_value, first, last)
            if likeliest < 0
            else Step(before, after, p_value, likeliest, first, last)
        )
    return detections
