"""Runs a detector over a suite, in blocks on all cores, and has its changes judged."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

import numpy as np

from benchgate.model.arrays import Bools, Ints
from benchgate.model.policy_settings import Detector
from benchgate.stats.trend.blessings import apply_blessing
from benchgate.stats.trend.judging import STANDARDS, Floors, judge
from benchgate.stats.trend.model import Detection, SeriesTrend, Suite, Unjudged

MIN_POINTS = 10  # fewer cannot show both the noise and a change
# Series in a block cancel each other's noise. More add little, and the work grows with the square.
_BLOCK_SERIES = 64


def scan(suite: Suite, detector: Detector = "default", threads: int | None = None) -> list[SeriesTrend]:
    """Returns each series' trend. It is the same for any number of threads; the default is one per core.

    The suite is judged without its blessings, so that one series' blessing changes nothing in another.
    """
    usable = np.isfinite(suite.values)
    detections = _detect(suite, usable, detector, threads)
    trends, threshold = judge(suite, detections, STANDARDS[detector])
    blessed = [series for series in np.flatnonzero(suite.level_start).tolist() if series in trends]
    for series in blessed:
        floors = Floors.of(suite, series, detections[series].usual_floor)
        row = int(suite.level_start[series])
        trends[series] = apply_blessing(trends[series], suite.values[:, series], row, floors)
    if blessed and detector != "default":  # the others start afresh at a blessing
        usable &= (np.arange(len(usable))[:, None] >= suite.level_start) & (suite.level_start > 0)
        since, _ = judge(
            suite, _detect(suite, usable, detector, threads, len(trends)), STANDARDS[detector], threshold
        )
        for series in blessed:
            whole = trends[series]
            waiting = SeriesTrend(
                (), (), (), whole.level, whole.noise, Unjudged.TOO_FEW_POINTS_SINCE_BLESSING
            )
            trends[series] = replace(since.get(series, waiting), blessed=whole.blessed)
    too_few = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS)
    return [trends.get(series, too_few) for series in range(usable.shape[1])]


def _detect(
    suite: Suite, usable: Bools, detector: Detector, threads: int | None, family: int = 0
) -> dict[int, Detection]:
    """Runs the detector on the usable values of each series that has enough of them."""
    judged = np.flatnonzero(np.count_nonzero(usable, axis=0) >= MIN_POINTS)
    if not len(judged):
        return {}
    # Imported on use, because numba and ruptures each take a second or two to load.
    module = import_module(f"benchgate.stats.trend.detectors.{detector}")
    detect: Callable[[Suite, int], list[Detection]] = module.detect

    def detect_block(series: Ints) -> list[Detection]:
        block = suite.take(series)
        values = np.where(usable[:, series], block.values, np.nan)
        return detect(replace(block, values=values), family or len(judged))

    blocks = np.array_split(judged, -(-len(judged) // _BLOCK_SERIES))
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        each = pool.map if len(blocks) > 1 and threads != 1 else map
        detections = [detection for block in each(detect_block, blocks) for detection in block]
    return dict(zip(judged.tolist(), detections, strict=True))
