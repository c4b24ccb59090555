"""Divides a series' changes into those that its blessing accepts and those that came after it."""

from dataclasses import replace

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.stats.trend.judging import Floors
from benchgate.stats.trend.model import DISTINCT_WIDTHS, Drift, HeldBack, SeriesTrend, Step, Suspect


def apply_blessing(trend: SeriesTrend, values: Floats, row: int, floors: Floors) -> SeriesTrend:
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
    if not 0 < place < len(rows) - 2 or step.index not in rows[place : place + 2]:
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
