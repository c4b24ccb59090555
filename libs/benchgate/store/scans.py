"""What the watcher stores: each branch's last scan, its findings, and its line and statuses for SQL readers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from benchgate.history.line import Line
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Ints
from benchgate.model.conditions import condition_of, in_environments
from benchgate.model.identity import group_into_runs, in_order_of_precedence
from benchgate.report.words import enum_word
from benchgate.store import columns
from benchgate.store.columns import Ids
from benchgate.store.database import Database
from benchgate.v1.trend_pb2 import Condition, Finding, FindingKind, FindingState, Scan, Unjudged
from benchgate.v1.verdict_pb2 import Status

_OF_BRANCH = "WHERE repository = {repository:String} AND branch = {branch:String}"
_COMMITS_PER_INSERT = 20_000
_LATEST_TIME = 2**32 - 1  # of a DateTime


class ScanTables:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, repository: str, branch: str, variant: str) -> Scan | None:
        """Returns the branch's last scan, which may be out of date."""
        rows = self._database.standing_rows(
            f"SELECT scan FROM scans FINAL {_OF_BRANCH} AND variant = {{variant:String}}",
            repository=repository,
            branch=branch,
            variant=variant,
        )
        return Scan.FromString(rows[0][0]) if rows else None

    def put(self, plan: WatchPlan, scan: Scan, previous: Scan) -> None:
        """Stores the line, the statuses and last the scan, so that after a kill the next scan writes all."""
        key = {"repository": plan.repository, "branch": plan.branch, "version": plan.journal_version}
        if not plan.is_trial:
            # A past holds while its commits stay the same, so the previous scan has stored those.
            settled = scan.past.end if scan.past.fingerprint == previous.past.fingerprint else 0
            changed = self._changed_positions(plan, settled)
            for start in range(0, len(changed), _COMMITS_PER_INSERT):
                rows = _commits(plan.line, changed[start : start + _COMMITS_PER_INSERT])
                self._database.insert_rows("lines", [key | row for row in rows])
            self._database.insert_rows("statuses", [key | row for row in _statuses(scan)])
        self._database.insert_rows(
            "scans", [key | {"variant": plan.variant, "scan": scan.SerializeToString()}]
        )

    def _changed_positions(self, plan: WatchPlan, start: int) -> Ints:
        """Returns the positions, from `start` on, at which the line differs from the stored one."""
        stored = self._database.select(
            f"SELECT position, digest FROM lines FINAL {_OF_BRANCH} AND position >= {{start:UInt32}}",
            repository=plan.repository,
            branch=plan.branch,
            start=start,
        )
        places = columns.read_numbers(stored["position"], np.uint32).astype(np.int64) - start
        digests = plan.line.described.digests[start:]
        old, new = np.zeros((2, max(len(digests), places.max(initial=-1) + 1)), np.uint64)
        old[places], new[: len(digests)] = columns.read_numbers(stored["digest"], np.uint64), digests
        return np.flatnonzero(old != new) + start


def _commits(line: Line, positions: Ints) -> Iterator[dict[str, object]]:
    """Yields the rows of `lines` for these positions."""
    on_line = positions[positions < len(line)]
    history = line.history.at_any(on_line)
    runs = dict(history.by_place(history.read()))
    described = zip(
        line.described.digests[on_line].tolist(),
        line.chain.commits_at(on_line),
        line.subjects_at(on_line),
        strict=True,
    )
    for position in positions.tolist():
        digest, commit, subject = next(described, (0, "", ""))  # a force-push has cut the rest off
        counted = [
            each for run in group_into_runs(runs.get(position, [])) for each in in_order_of_precedence(run)
        ]
        times = (each.run.measure_time.seconds or each.store_time.seconds for each in counted)
        yield {
            "position": position,
            "digest": digest,
            "commit": commit,
            "subject": subject,
            "measured_at": min(max(min(times, default=0), 0), _LATEST_TIME),
            "submissions": Ids(each.id for each in counted),
            "run_ids": [each.run.run_id for each in counted],
        }


def _statuses(scan: Scan) -> list[dict[str, object]]:
    places = {
        each.id: {
            "testbed": each.testbed,
            "machine": each.machine_key,
            "context": " ".join(f"{key}={value}" for key, value in sorted(each.context.items())),
        }
        for each in scan.summary.environments
    }
    rows = []
    for whole in scan.series:
        for track in whole.tracks:
            state, standing = in_environments(whole, [track.environment_id]) or whole, track.standing
            row = {
                "name": state.name,
                "metric": state.metric,
                "unit": state.unit,
                **places[track.environment_id],
                "status": enum_word(Status, state.status),
                "unjudged": enum_word(Unjudged, state.unjudged),
                "condition": enum_word(Condition, condition_of(state)),
                "level": track.level if track.HasField("level") else math.nan,
                "noise": track.noise if track.HasField("noise") else math.nan,
                "reference": standing.before if standing.status else math.nan,
                "change_percent": standing.change_percent
                if standing.HasField("change_percent")
                else math.nan,
                "since_commit": standing.since.likeliest.commit,
            }
            rows += [row | {"series": key} for key in track.series_ids]
    return rows


class FindingTable:
    """A finding's row is replaced when it changes, and never removed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, repository: str) -> list[Finding]:
        """Returns the findings of every branch and in every state, oldest first."""
        rows = self._database.standing_rows(
            "SELECT finding FROM findings FINAL WHERE repository = {repository:String} ORDER BY found_at, id",
            repository=repository,
        )
        return [Finding.FromString(finding) for (finding,) in rows]

    def put(self, findings: Sequence[Finding], version: int) -> None:
        rows = [
            {
                "repository": each.repository,
                "id": each.id,
                "version": version,
                "branch": each.branch,
                "series": Ids(move.series_id for move in each.moves),
                "name": each.name,
                "metric": each.metric,
                "unit": each.unit,
                "testbed": each.environment.testbed,
                "kind": enum_word(FindingKind, each.kind),
                "status": enum_word(Status, each.status),
                "state": enum_word(FindingState, each.state),
                "position": each.likeliest.position,
                "commit": each.likeliest.commit,
                "earliest_commit": each.earliest.commit,
                "latest_commit": each.latest.commit,
                "before": each.before,
                "after": each.after,
                "change_percent": each.change_percent if each.HasField("change_percent") else math.nan,
                "machine": each.environment.machine_key,
                "undone_to": each.undone_to if each.HasField("undone_to") else math.nan,
                "fix_commit": each.fix.likeliest.commit,
                "confidence": each.confidence,
                "found_at": each.find_time.ToMilliseconds() / 1e3,
                "finding": each.SerializeToString(),
            }
            for each in findings
        ]
        self._database.insert_rows("findings", rows)
