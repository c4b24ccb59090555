"""Runs a detector over a suite, in blocks on all cores, and has its changes judged."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

import numpy as np

from benchgate.policy_settings import Detector
from benchgate.stats.evidence import Ints
from benchgate.stats.trend.judging import STANDARDS, judge
from benchgate.stats.trend.model import Detection, SeriesTrend, Suite, Unjudged

MIN_POINTS = 10  # fewer cannot show both the noise and a change
# Series in a block cancel each other's noise. More add little, and the work grows with the square.
_BLOCK_SERIES = 64


def scan(suite: Suite, detector: Detector = "default", threads: int | None = None) -> list[SeriesTrend]:
    """One entry per series. The answer is the same for any number of threads; the default is one per core."""
    # Imported on use, because numba and ruptures each take a second or two to load.
    module = import_module(f"benchgate.stats.trend.detectors.{detector}")
    detect: Callable[[Suite, int], list[Detection]] = module.detect
    usable = np.isfinite(suite.values)
    measured = np.count_nonzero(usable, axis=0)
    if detector != "default":  # only the default learns the noise from before a blessing
        usable &= np.arange(len(usable))[:, None] >= suite.level_start
    judged = np.flatnonzero(np.count_nonzero(usable, axis=0) >= MIN_POINTS)

    def detect_block(series: Ints) -> list[Detection]:
        block = suite.take(series)
        return detect(replace(block, values=np.where(usable[:, series], block.values, np.nan)), len(judged))

    blocks = np.array_split(judged, -(-len(judged) // _BLOCK_SERIES)) if len(judged) else []
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        each = pool.map if len(blocks) > 1 and threads != 1 else map
        detections = [detection for block in each(detect_block, blocks) for detection in block]
    trends = judge(suite, dict(zip(judged.tolist(), detections, strict=True)), STANDARDS[detector])
    too_few = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS)
    too_few_since = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS_SINCE_BLESSING)
    return [
        trends.get(series, too_few if points < MIN_POINTS else too_few_since)
        for series, points in enumerate(measured.tolist())
    ]
