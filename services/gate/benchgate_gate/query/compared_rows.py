"""Judges each series at the new commit of a comparison. A row is made only once it is asked for."""

import math
from collections import Counter, defaultdict
from functools import cache
from typing import Any

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.conditions import factor_of
from benchgate.model.families import natural_order
from benchgate.model.reports import CHANGES
from benchgate.model.units import is_timed
from benchgate.report.restating import mark_restated, rank_of_metric
from benchgate.report.rows import JUDGED, overall_of
from benchgate.stats import columns
from benchgate.stats.defaults import absolute_floor, with_own_floors
from benchgate.stats.neighbours import judge_moves
from benchgate.v1 import verdict_pb2 as pb
from benchgate_gate.query.compared_values import ComparedValues


class ComparedRows:
    """The rows of a comparison, by column of its values. It is shared between callers."""

    def __init__(self, tables: ComparedValues, least_percent: float | None) -> None:
        self.keys, self._series_ids, self._errors = tables.keys, tables.series_ids, tables.errors
        self._before, self._after = tables.old.own.copy(), tables.new.own.copy()  # the matrices can go
        self._lower_is_better = np.array([key[3] for key in self.keys], np.bool_)
        self.has_baseline = ~(np.isnan(self._before) | np.isnan(self._after))
        moves = judge_moves(tables.old, tables.new, *_floors(tables, least_percent))
        self._noise = moves.noise
        is_better = np.where(self._lower_is_better, self._after < self._before, self._after > self._before)
        has_unit, has_other_unit = _otherwise_at_old(tables)
        lacks_noise = np.isnan(moves.noise)
        lacks_noise[lacks_noise] = [is_timed(self.keys[at][2]) for at in np.flatnonzero(lacks_noise).tolist()]
        ran_earlier = columns.count(tables.old.values[: tables.old.row]) > 0
        is_new = np.isnan(self._before)
        conditions, statuses, reasons = zip(  # the first that holds decides
            (np.isnan(self._after), pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR),
            (is_new & tables.is_at_old, pb.STATUS_NOT_COMPARABLE, pb.REASON_BASELINE_FAILED),
            (has_unit, pb.STATUS_NOT_COMPARABLE, pb.REASON_OTHER_MACHINE),
            (has_other_unit, pb.STATUS_NOT_COMPARABLE, pb.REASON_OTHER_UNIT),
            (is_new & ran_earlier, pb.STATUS_NOT_COMPARABLE, pb.REASON_NO_MEASURED_ANCESTOR),
            (is_new, pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK),
            (~(moves.is_suspect | moves.is_change), pb.STATUS_STABLE, pb.REASON_WITHIN_NOISE),
            (lacks_noise, pb.STATUS_INSUFFICIENT, pb.REASON_TOO_LITTLE_HISTORY),
            (~moves.is_change, pb.STATUS_INSUFFICIENT, pb.REASON_UNSETTLED),
            (is_better, pb.STATUS_IMPROVED, pb.REASON_BEYOND_NOISE),
            (~is_better, pb.STATUS_REGRESSED, pb.REASON_BEYOND_NOISE),
            strict=True,
        )
        self._statuses, self.reasons = np.select(conditions, statuses), np.select(conditions, reasons)
        self._restates: dict[int, str] = {}
        self._restates = self._find_restated()

    def row(self, column: int) -> pb.Row:
        name, metric, unit, lower_is_better, environment_id = self.keys[column]
        before, after, noise = (each.item(column) for each in (self._before, self._after, self._noise))
        row = pb.Row(
            series_id=self._series_ids[column],
            name=name,
            metric=metric,
            unit=unit,
            lower_is_better=lower_is_better,
            environment_id=environment_id,
            status=self._statuses[column].item(),
            reason=self.reasons[column].item(),
            restates=self._restates.get(column, ""),
        )
        if math.isnan(after):
            row.error = self._errors.get(row.series_id, "")
            return row
        row.value = after
        if not math.isnan(before):
            row.baseline, better = before, before - after if lower_is_better else after - before
            if before or not better:
                row.change_percent = 100 * better / abs(before) if better else 0.0
            if not math.isnan(noise):
                row.noise_percent = 100 * noise
        return row

    def worst_first(self) -> list[int]:
        """Returns the columns by status, then by the size of their move, then by name."""
        ranks = np.where(self._statuses == pb.STATUS_IMPROVED, pb.STATUS_INSUFFICIENT - 0.5, self._statuses)
        sizes = np.array(list(map(factor_of, self._before.tolist(), self._after.tolist())))
        sizes[~self.has_baseline] = 1

        def by_name(column: int) -> tuple[object, ...]:
            name, metric = self.keys[column][:2]
            return (True, natural_order(name), metric) if sizes[column] == 1 else (False, name, metric)

        _, alike, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        tied = sorted(np.flatnonzero(counts[alike] > 1).tolist(), key=by_name)
        places = np.zeros(len(sizes), np.int64)
        places[tied] = np.arange(len(tied))
        return list(np.lexsort((places, -sizes, ranks)).tolist())

    def counts(self) -> Counter[pb.Status.ValueType]:
        return Counter(np.delete(self._statuses, list(self._restates)).tolist())

    def overall(self) -> pb.Overall:
        is_judged = np.isin(self._statuses, JUDGED)
        is_judged[list(self._restates)] = False
        rank = cache(rank_of_metric)
        ranks = np.array([rank(metric, unit, lower) for _, metric, unit, lower, _ in self.keys], float)
        benchmarks = np.array([hash((key[0], key[4])) for key in self.keys])
        figures: list[Any] = [
            self._statuses,
            self._before,
            self._after,
            self._lower_is_better,
            ranks,
            benchmarks,
        ]
        return overall_of(*(each[is_judged] for each in figures))

    def _find_restated(self) -> dict[int, str]:
        changed = np.flatnonzero(np.isin(self._statuses, CHANGES)).tolist()
        counts = Counter(self.keys[column][0] for column in changed)
        rows = {column: self.row(column) for column in changed if counts[self.keys[column][0]] > 1}
        mark_restated(rows.values())
        return {column: row.restates for column, row in rows.items() if row.restates}


def _otherwise_at_old(tables: ComparedValues) -> tuple[Bools, Bools]:
    """Returns which series the old commit lacks, though it has their metric: in their unit, and in any."""
    has_unit, has_any = np.zeros((2, len(tables.keys)), np.bool_)
    lacking = np.flatnonzero(~tables.is_at_old & np.isnan(tables.old.own)).tolist()
    units = defaultdict(set)
    for name, metric, unit, _, _ in tables.old_keys if lacking else ():
        units[name, metric].add(unit)
    for column in lacking:
        name, metric, unit, _, _ = tables.keys[column]
        has_unit[column], has_any[column] = unit in units[name, metric], bool(units[name, metric])
    return has_unit, has_any


def _floors(tables: ComparedValues, least_percent: float | None) -> Floats:
    """Returns the absolute floors, and the relative ones or NaN."""
    settings, branch = tables.plan.settings, tables.plan.branch
    doubled = 2 * np.vstack([tables.old.values, tables.new.values])  # the median of two counts can be a half
    is_whole = np.asarray(~(np.floor(doubled) < doubled).any(axis=0))
    places = {key: (each.testbed, each.harness) for key, each in tables.environments.items()}

    def floors(name: str, metric: str, unit: str, environment_id: int, whole: bool) -> tuple[float, float]:
        testbed, harness = places[environment_id]
        policy = with_own_floors(settings.policy_for(name, metric, testbed, branch), harness, unit)
        percent = policy.min_change_percent if least_percent is None else least_percent
        absolute = (
            absolute_floor(unit, metric, whole=whole) if policy.min_change is None else policy.min_change
        )
        return absolute, math.nan if percent is None else percent / 100

    kinds: dict[tuple[str, str, str, int, bool], int] = {}
    has_policies = bool(settings.policy)  # nothing else goes by a name
    numbers = [
        kinds.setdefault((name if has_policies else "", metric, unit, environment_id, whole), len(kinds))
        for (name, metric, unit, _, environment_id), whole in zip(tables.keys, is_whole.tolist(), strict=True)
    ]
    return np.array([floors(*each) for each in kinds]).reshape(-1, 2)[numbers].T
