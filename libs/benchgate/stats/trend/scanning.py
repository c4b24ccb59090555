"""Scans a suite with a detector, sets blessed changes apart, and explains what was not reported."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
from msgspec.structs import replace

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.policy_settings import Detector
from benchgate.stats.ranks import adjusted_p, best_split
from benchgate.stats.trend.judging import STANDARDS, Floors, judge
from benchgate.stats.trend.model import (
    DISTINCT_WIDTHS,
    USUAL_FLOOR,
    Detection,
    Drift,
    HeldBack,
    SeriesTrend,
    Step,
    Suite,
    Suspect,
    Unjudged,
)
from benchgate.stats.trend.turns import with_turns, without_confirmed

MIN_POINTS = 10  # fewer cannot show both the noise and a change
# Series in a block cancel each other's noise. More add little, and the work grows with the square.
_BLOCK_SERIES = 64

_UNUSUAL_WIDTHS = 4
_RECENT_POINTS = 5


def scan(suite: Suite, detector: Detector = "default", threads: int | None = None) -> list[SeriesTrend]:
    """Returns each series' trend. It is the same for any number of threads; the default is one per core.

    The suite is judged without its blessings, so that one series' blessing changes nothing in another.
    """
    usable, rest = np.isfinite(suite.values), without_confirmed(suite)
    detections = _detect(rest, usable, detector, threads)
    trends, threshold = judge(rest, detections, STANDARDS[detector])
    too_few = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS)
    for series, moves in suite.turns.items():
        trends[series] = with_turns(trends.get(series, too_few), rest.values[:, series], moves)
    blessed = [series for series in np.flatnonzero(suite.level_start).tolist() if series in detections]
    for series in blessed:
        floors = Floors.of(suite, series, detections[series].usual_floor)
        row = int(suite.level_start[series])
        trends[series] = _apply_blessing(trends[series], suite.values[:, series], row, floors)
    if blessed and detector != "default":  # the others start afresh at a blessing
        usable &= (np.arange(len(usable))[:, None] >= suite.level_start) & (suite.level_start > 0)
        since, _ = judge(
            rest, _detect(rest, usable, detector, threads, len(detections)), STANDARDS[detector], threshold
        )
        for series in blessed:
            whole = detections[series]
            waiting = SeriesTrend(
                (), (), (), whole.level, whole.noise, Unjudged.TOO_FEW_POINTS_SINCE_BLESSING
            )
            fresh = with_turns(
                since.get(series, waiting), rest.values[:, series], suite.turns.get(series, ())
            )
            steps = tuple(each for each in fresh.steps if each.index > suite.level_start[series])
            trends[series] = replace(fresh, steps=steps, blessed=trends[series].blessed)
    return [trends.get(series, too_few) for series in range(usable.shape[1])]


def strongest_suspect(suite: Suite, series: int, trend: SeriesTrend) -> Suspect | None:
    """Returns the largest change that is not reported. `trend` is the scan's entry for this series."""
    if trend.unjudged:
        return None
    since = max([suite.level_start[series], *(s.index for s in trend.steps), *(d.end for d in trend.drifts)])
    commits = since + np.flatnonzero(np.isfinite(suite.values[since:, series]))
    values = suite.values[commits, series]
    floors = Floors.of(suite, series, USUAL_FLOOR)
    suspects = list(trend.suspects)

    # The detector offers only what nearly passed, so also look at what a person would point to.
    recent = _unusual_newest(values, trend)
    if 0 < recent < len(values):
        step = _step_at(values, commits, len(values) - recent, p_value=1.0)
        suspects.append(
            Suspect(step, HeldBack.TOO_RECENT if floors.passed_by(step) else HeldBack.BELOW_FLOOR)
        )
    if not suspects and len(values) > 1 and (split := best_split(values)):
        step = _step_at(values, commits, split, adjusted_p(values, split, cutoff=1.0, good_enough=0.0))
        suspects.append(
            Suspect(step, HeldBack.WITHIN_NOISE if floors.passed_by(step) else HeldBack.BELOW_FLOOR)
        )
    moved = (suspect for suspect in suspects if suspect.change.size)
    return max(moved, key=lambda suspect: abs(suspect.change.size), default=None)


def _detect(
    suite: Suite, usable: Bools, detector: Detector, threads: int | None, family: int = 0
) -> dict[int, Detection]:
    """Runs the detector on the usable values of each series that has enough of them."""
    judged = np.flatnonzero(np.count_nonzero(usable, axis=0) >= MIN_POINTS)
    if not len(judged):
        return {}
    # Imported on use, because only a scan needs the kernels or ruptures, which are slow to load.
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


def _apply_blessing(trend: SeriesTrend, values: Floats, row: int, floors: Floors) -> SeriesTrend:
    """Returns the trend with the changes up to and including `row` set apart as blessed."""
    steps = [part for step in trend.steps for part in _divide_step(step, trend, values, row, floors)]
    drifts = [part for drift in trend.drifts for part in _divide_drift(drift, row)]
    changes: list[Step | Drift] = [*steps, *drifts]
    blessed = tuple(change for change in changes if _end(change) <= row)
    suspects = [each for each in trend.suspects if _end(each.change) > row]
    suspects += [Suspect(change, HeldBack.BLESSED) for change in blessed]
    small = [drift for drift in drifts if drift.end > row and not floors.passed_by(drift)]
    return replace(
        trend,
        steps=tuple(step for step in steps if step.index > row),
        drifts=tuple(drift for drift in drifts if drift.end > row and drift not in small),
        suspects=(*suspects, *(Suspect(drift, HeldBack.BELOW_FLOOR) for drift in small)),
        blessed=blessed,
    )


def _end(change: Step | Drift) -> int:
    return change.index if isinstance(change, Step) else change.end


def _divide_drift(drift: Drift, row: int) -> tuple[Drift, ...]:
    if not drift.start < row < drift.end:
        return (drift,)
    level = drift.before + (drift.after - drift.before) * (row - drift.start) / (drift.end - drift.start)
    return replace(drift, end=row, after=level), replace(drift, start=row, before=level)


def _divide_step(
    step: Step, trend: SeriesTrend, values: Floats, row: int, floors: Floors
) -> tuple[Step, ...]:
    """Returns two steps if the blessed result lies halfway up this one: it is a level, and not a spike."""
    rows = np.flatnonzero(np.isfinite(values))
    place = int(rows.searchsorted(row))
    if step.in_turns or not 0 < place < len(rows) - 2 or step.index not in rows[place : place + 2]:
        return (step,)
    level = float(values[rows[place]])
    noise = trend.noise * abs(level / trend.level) if trend.level else trend.noise
    parts = (
        Step.at(rows, place, step.before, level, step.p_value),
        Step.at(rows, place + 1, level, step.after, step.p_value),
    )
    are_distinct = all(
        part.size * step.size > 0
        and floors.passed_by(part)
        and abs(part.after - part.before) > DISTINCT_WIDTHS * noise
        for part in parts
    )
    return parts if are_distinct else (step,)


def _unusual_newest(values: Floats, trend: SeriesTrend) -> int:
    """Returns how many of the newest values in a row lie far to one side of the level."""
    misses = values[: -_RECENT_POINTS - 1 : -1] - trend.level
    unusual = misses * np.sign(misses[:1]) > _UNUSUAL_WIDTHS * trend.noise
    return int(np.cumprod(unusual).sum())


def _step_at(values: Floats, commits: Ints, split: int, p_value: float) -> Step:
    return Step.at(
        commits, split, float(np.median(values[:split])), float(np.median(values[split:])), p_value
    )
