"""Runs the detector over a reading as one suite, and gives each track its trend."""

import numpy as np

from benchgate.policy_settings import Detector
from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.scanning import MIN_POINTS
from benchgate_analysis.watcher.reading import Reading


def detect(reading: Reading, detector: Detector) -> None:
    columns = reading.columns
    if all(track.count < MIN_POINTS for _, track in columns):
        return  # the detector is not even loaded
    absolute, relative = np.array([each.floors for each, _ in columns]).T
    suite = Suite(
        reading.values,
        np.array([each.measure.lower_is_better for each, _ in columns]),
        absolute,
        relative,
        np.array([each.level_start(track) for each, track in columns]),
    )
    for (_, track), trend in zip(columns, scan(suite, detector), strict=True):
        track.trend = trend
