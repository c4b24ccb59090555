"""Compares every benchmark at two commits, from what is stored."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache

from benchgate.errors import InvalidInput
from benchgate.history.watch import WatchPlan
from benchgate.model.conditions import factor_of
from benchgate.model.families import natural_order
from benchgate.model.units import is_timed
from benchgate.report.restating import mark_restated
from benchgate.report.rows import overall
from benchgate.report.words import enum_word
from benchgate.stats.defaults import absolute_floor, with_own_floors
from benchgate.stats.neighbours import judge_moves
from benchgate.store import Store
from benchgate.v1 import history_pb2, trend_pb2
from benchgate.v1 import verdict_pb2 as pb
from benchgate_gate.query.compared_values import ComparedValues
from benchgate_gate.query.refs import measuring_command, resolve_sides, side_of
from benchgate_gate.query.scan_index import ScanIndex

_COMPARISONS_IN_MEMORY = 8
_VANISHED_SHOWN = 100
_CHANGES = (pb.STATUS_REGRESSED, pb.STATUS_IMPROVED)


@dataclass(frozen=True, slots=True)
class Compared:
    """It is shared between callers, who must not change it."""

    summary: history_pb2.CompareResponse  # without results
    rows: list[pb.Row]  # worst first


class Comparer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: LRUCache[tuple[object, ...], Compared] = LRUCache(_COMPARISONS_IN_MEMORY)
        self._lock = Lock()

    def compare(self, request: history_pb2.CompareRequest, plan: WatchPlan) -> Compared:
        names = request.old.strip(), request.new.strip()
        if not all(names):
            raise InvalidInput("a comparison needs an old and a new commit, tag or branch")
        with self._store.journals.current(plan.repository) as journal:
            commits = resolve_sides(journal, {names[0]: request.old_commit, names[1]: request.new_commit})
            sides = [side_of(journal, commits[name]) for name in names]
        least = request.min_change_percent if request.HasField("min_change_percent") else None
        digests = (each.digest for side in sides for each in side.around)
        key = (plan.repository, plan.rules_digest, request.machine, least, *commits.items(), *digests)
        with self._lock:
            compared = self._known.get(key)
        if not compared:
            compared = _compare(ComparedValues(self._store, plan, sides, request.machine), names, least)
            with self._lock:
                self._known[key] = compared
        return compared


def cause_of(row: pb.Row, index: ScanIndex, old: int, new: int) -> trend_pb2.Finding | None:
    """Returns the largest lasting change that moved the row this way between two positions."""
    between = [
        each
        for each in (index.findings.get(row.name, ()) if row.status in _CHANGES else ())
        if each.status == row.status and old < each.likeliest.position <= new
        if any(move.series_id == row.series_id for move in each.moves)
    ]
    return max(
        between,
        key=lambda each: (
            each.state != trend_pb2.FINDING_STATE_RECOVERED,
            factor_of(each.before, each.after),
        ),
        default=None,
    )


def _compare(tables: ComparedValues, names: tuple[str, str], least_percent: float | None) -> Compared:
    rows = list(_rows(tables, least_percent))
    if not any(row.HasField("baseline") for row in rows) and any(
        row.reason == pb.REASON_OTHER_MACHINE for row in rows
    ):
        raise InvalidInput(
            f"{names[0]} and {names[1]} were measured on different machines, or in different contexts. "
            f"To measure both sides on one machine, run {measuring_command(*names)}"
        )
    mark_restated(rows)
    rows.sort(key=_worst_first)
    vanished = sorted({each.name for each in tables.present[0]} - {each.name for each in tables.present[1]})
    old, new = (
        history_pb2.ComparedSide(
            name=name,
            commit=side.commit,
            subject=side.around[side.row].subject,
            unix_time=side.around[side.row].unix_time,
            neighbour_count=len(side.around) - 1,
        )
        for name, side in zip(names, tables.sides, strict=True)
    )
    summary = history_pb2.CompareResponse(
        old=old,
        new=new,
        counts=Counter(enum_word(pb.Status, row.status) for row in rows if not row.restates),
        overall=overall(rows),
        environments=[tables.environments[key] for key in sorted({row.environment_id for row in rows})],
        vanished=vanished[:_VANISHED_SHOWN],
        vanished_count=len(vanished),
    )
    return Compared(summary, rows)


def _rows(tables: ComparedValues, least_percent: float | None) -> Iterator[pb.Row]:
    settings, (at_old, at_new) = tables.plan.settings, tables.present
    is_whole = np.asarray(~(np.vstack([tables.old.values, tables.new.values]) % 0.5 > 0).any(axis=0))
    floors = []
    for key, whole in zip(tables.keys, is_whole.tolist(), strict=True):
        environment = tables.environments[key.environment_id]
        policy = settings.policy_for(key.name, key.metric, environment.testbed, tables.plan.branch)
        policy = with_own_floors(policy, environment.harness, key.unit)
        usual = absolute_floor(key.unit, key.metric, whole=whole)
        percent = policy.min_change_percent if least_percent is None else least_percent
        absolute = usual if policy.min_change is None else policy.min_change
        floors.append((absolute, math.nan if percent is None else percent / 100))
    moves = judge_moves(tables.old, tables.new, *np.array(floors).reshape(-1, 2).T)
    units: dict[tuple[str, str], set[str]] = defaultdict(set)
    for key in at_old:
        units[key.name, key.metric].add(key.unit)
    figures = (tables.old.own, tables.new.own, moves.noise, moves.is_large, moves.is_lasting)
    for key, before, after, noise, is_large, is_lasting in zip(
        tables.keys, *(each.tolist() for each in figures), strict=True
    ):
        if key not in at_new or settings.ignores(key.name, key.metric):
            continue
        row = pb.Row(series_id=at_new[key], value=None if math.isnan(after) else after, **key._asdict())
        if math.isnan(after):
            row.status, row.reason = pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR
            row.error = tables.errors.get(row.series_id, "")
        elif (key.name, key.metric) not in units:
            row.status, row.reason = pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK
        elif math.isnan(before):
            elsewhere = pb.REASON_OTHER_MACHINE if key.unit in units[key[:2]] else pb.REASON_OTHER_UNIT
            row.status = pb.STATUS_NOT_COMPARABLE
            row.reason = pb.REASON_BASELINE_FAILED if key in at_old else elsewhere
        else:
            _judge(row, before, noise, is_large, is_lasting)
        yield row


def _judge(row: pb.Row, before: float, noise: float, is_large: bool, is_lasting: bool) -> None:
    row.baseline, better = before, (before - row.value) * (1 if row.lower_is_better else -1)
    if before or not better:
        row.change_percent = 100 * better / abs(before) if better else 0.0
    if not math.isnan(noise):
        row.noise_percent = 100 * noise
    if not is_large:
        row.status, row.reason = pb.STATUS_STABLE, pb.REASON_WITHIN_NOISE
    elif math.isnan(noise) and is_timed(row.unit):
        row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_TOO_LITTLE_HISTORY
    elif not is_lasting:
        row.status, row.reason = pb.STATUS_INSUFFICIENT, pb.REASON_UNSETTLED
    else:
        row.status, row.reason = _CHANGES[better > 0], pb.REASON_BEYOND_NOISE


def _worst_first(row: pb.Row) -> tuple[object, ...]:
    order = pb.STATUS_INSUFFICIENT - 0.5 if row.status == pb.STATUS_IMPROVED else row.status
    size = factor_of(row.baseline, row.value) if row.HasField("baseline") else 1
    return order, -size, natural_order(row.name) if size == 1 else [row.name], row.metric
