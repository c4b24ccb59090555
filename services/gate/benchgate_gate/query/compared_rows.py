"""Gives each series at the new commit of a comparison its row."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.units import is_timed
from benchgate.stats import columns
from benchgate.stats.defaults import absolute_floor, with_own_floors
from benchgate.stats.neighbours import judge_moves
from benchgate.v1 import verdict_pb2 as pb
from benchgate_gate.query.compared_values import ComparedValues

_STABLE = (pb.STATUS_STABLE, pb.REASON_WITHIN_NOISE)
_WORSE, _BETTER = ((each, pb.REASON_BEYOND_NOISE) for each in (pb.STATUS_REGRESSED, pb.STATUS_IMPROVED))
_UNKNOWN_NOISE = (pb.STATUS_INSUFFICIENT, pb.REASON_TOO_LITTLE_HISTORY)
_UNSETTLED = (pb.STATUS_INSUFFICIENT, pb.REASON_UNSETTLED)


def compared_rows(tables: ComparedValues, least_percent: float | None) -> Iterator[pb.Row]:
    moves = judge_moves(tables.old, tables.new, *_floors(tables, least_percent))
    ran_earlier = columns.count(tables.old.values[: tables.old.row]) > 0
    at_old, at_new = tables.present
    old_units = cache(lambda: _units(tables))
    figures = (tables.old.own, tables.new.own, moves.noise, moves.is_suspect, moves.is_change, ran_earlier)
    for key, before, after, noise, is_suspect, is_change, has_run in zip(
        tables.keys, *(each.tolist() for each in figures), strict=True
    ):
        name, metric, unit, lower_is_better, environment_id = key
        row = pb.Row(
            series_id=at_new[key],
            name=name,
            metric=metric,
            unit=unit,
            lower_is_better=lower_is_better,
            environment_id=environment_id,
            value=None if math.isnan(after) else after,
        )
        if math.isnan(after):
            row.status, row.reason = pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR
            row.error = tables.errors.get(row.series_id, "")
        elif not math.isnan(before):
            row.baseline, better = before, before - after if lower_is_better else after - before
            if before or not better:
                row.change_percent = 100 * better / abs(before) if better else 0.0
            if not math.isnan(noise):
                row.noise_percent = 100 * noise
            if not (is_suspect or is_change):
                row.status, row.reason = _STABLE
            elif math.isnan(noise) and is_timed(unit):
                row.status, row.reason = _UNKNOWN_NOISE
            else:
                row.status, row.reason = _UNSETTLED if not is_change else _BETTER if better > 0 else _WORSE
        elif key in at_old:
            row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_BASELINE_FAILED
        elif units := old_units().get((name, metric)):
            row.status = pb.STATUS_NOT_COMPARABLE
            row.reason = pb.REASON_OTHER_MACHINE if unit in units else pb.REASON_OTHER_UNIT
        elif has_run:
            row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_NO_MEASURED_ANCESTOR
        else:
            row.status, row.reason = pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK
        yield row


def _units(tables: ComparedValues) -> dict[tuple[str, str], set[str]]:
    """Returns the old commit's units of each benchmark's metric."""
    units = defaultdict(set)
    for key in tables.present[0]:
        units[key.name, key.metric].add(key.unit)
    return units


def _floors(tables: ComparedValues, least_percent: float | None) -> Floats:
    """Returns the absolute floors, and the relative ones or NaN."""
    plan, usual, floors = tables.plan, cache(absolute_floor), []
    doubled = 2 * np.vstack([tables.old.values, tables.new.values])  # the median of two counts can be a half
    is_whole = np.asarray(~(np.floor(doubled) < doubled).any(axis=0))
    places = {key: (each.testbed, each.harness) for key, each in tables.environments.items()}
    for (name, metric, unit, _, environment_id), whole in zip(tables.keys, is_whole.tolist(), strict=True):
        testbed, harness = places[environment_id]
        policy = with_own_floors(plan.settings.policy_for(name, metric, testbed, plan.branch), harness, unit)
        percent = policy.min_change_percent if least_percent is None else least_percent
        absolute = usual(unit, metric, whole=whole) if policy.min_change is None else policy.min_change
        floors.append((absolute, math.nan if percent is None else percent / 100))
    return np.array(floors).reshape(-1, 2).T
