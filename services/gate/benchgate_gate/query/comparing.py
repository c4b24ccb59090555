"""Compares every benchmark at two commits, from what is stored."""

from dataclasses import dataclass
from threading import Lock

from cachetools import LRUCache

from benchgate.errors import InvalidInput
from benchgate.history.watch import WatchPlan
from benchgate.model.conditions import factor_of
from benchgate.model.reports import CHANGES
from benchgate.report.words import enum_word, short_commit
from benchgate.store import Store
from benchgate.v1 import history_pb2, trend_pb2
from benchgate.v1 import verdict_pb2 as pb
from benchgate_gate.query.compared_rows import ComparedRows
from benchgate_gate.query.compared_values import ComparedValues
from benchgate_gate.query.refs import measuring_command, resolve_sides, side_of
from benchgate_gate.query.scan_index import ScanIndex

_COMPARISONS_IN_MEMORY = 8
_VANISHED_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Compared:
    """It is shared between callers, who must not change it."""

    summary: history_pb2.CompareResponse  # without results
    rows: ComparedRows
    columns: list[int]  # worst first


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
    """Returns the largest change between two positions that moved the row this way, and was not undone there."""
    if row.status not in CHANGES:
        return None
    first, last = sorted((old, new))
    tracks = (track.series_ids for state in index.series.get(row.name, ()) for track in state.tracks)
    ids = next((each for each in tracks if row.series_id in each), ())

    def is_between(each: trend_pb2.Finding) -> bool:
        end = each.latest if each.kind == trend_pb2.FINDING_KIND_DRIFT else each.likeliest
        was_undone = each.HasField("fix") and each.fix.likeliest.position <= last
        return first < end.position and each.likeliest.position <= last and not was_undone

    causes = [
        each
        for each in index.findings.get(row.name, ())
        if each.status in CHANGES and (each.status == row.status) == (old < new) and is_between(each)
        if any(move.series_id in ids for move in each.moves)
    ]
    return max(causes, key=lambda each: factor_of(each.before, each.after), default=None)


def _compare(tables: ComparedValues, names: tuple[str, str], least_percent: float | None) -> Compared:
    rows = ComparedRows(tables, least_percent)
    if (tables.machine_key and not (tables.old_keys and tables.keys)) or (
        not rows.has_baseline.any() and pb.REASON_OTHER_MACHINE in rows.reasons
    ):
        nearest = short_commit(tables.nearest_to_old())
        instead = f"Near {names[0]}, {nearest} was measured like {names[1]}. " if nearest else ""
        raise InvalidInput(
            f"{names[0]} and {names[1]} were measured on different machines, or in different contexts. "
            f"{instead}To measure both sides on one machine, run {measuring_command(*names)}"
        )
    vanished = sorted({key[0] for key in tables.old_keys} - {key[0] for key in tables.keys})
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
        counts={enum_word(pb.Status, status): count for status, count in rows.counts().items()},
        overall=rows.overall(),
        environments=[tables.environments[each] for each in sorted({key[4] for key in tables.keys})],
        vanished=vanished[:_VANISHED_SHOWN],
        vanished_count=len(vanished),
    )
    return Compared(summary, rows, rows.worst_first())
