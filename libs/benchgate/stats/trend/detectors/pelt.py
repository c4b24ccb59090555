"""PELT with a squared-error cost, through ruptures."""

import math

import ruptures

from benchgate.model.arrays import Floats
from benchgate.stats.trend.detectors.segments import MIN_SEGMENT, detect_with
from benchgate.stats.trend.model import Detection, Suite

_PENALTY_PER_LOG_POINTS = 8  # the textbook 2 assumes independent normal noise, which runners do not give


def detect(suite: Suite, family: int) -> list[Detection]:
    return detect_with(_splits, suite)


def _splits(points: Floats) -> list[int]:
    search = ruptures.KernelCPD(kernel="linear", min_size=MIN_SEGMENT)
    ends = search.fit_predict(points, pen=_PENALTY_PER_LOG_POINTS * math.log(len(points)))
    return [int(end) for end in ends[:-1]]
