"""What has been decided about a history: blessings, benchmarks' versions, excluded runs and named culprits."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.formats.model import function_of
from benchgate.history.columns import Keys, among, changes, combined, firsts
from benchgate.history.markers import Uploads
from benchgate.history.summaries import keys_of
from benchgate.model.identity import group_into_runs, in_order_of_precedence
from benchgate.model.patterns import matches_any
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import (
    Blessing,
    Culprit,
    Exclusion,
    JournalEntry,
    Signature,
    Submission,
    Withdrawal,
)

VersionRecords = Mapping[int, Mapping[str, int]]  # each `BenchmarkVersions` by its id


class Versions:
    """The versions that one commit's runs state."""

    def __init__(self, records: VersionRecords, submissions: Sequence[Submission]) -> None:
        self.of_function: dict[str, set[int]] = defaultdict(set)
        for run in group_into_runs([each for each in submissions if each.versions_id]):
            stated: dict[str, int] = {}
            for submission in reversed(in_order_of_precedence(run)):
                stated.update(records[submission.versions_id])
            for function, version in stated.items():
                self.of_function[function].add(version)

    def differs_from(self, other: "Versions", name: str) -> bool:
        """Returns whether the benchmark has another version there. As in asv, no version compares with any."""
        ours, theirs = (each.of_function.get(function_of(name)) for each in (self, other))
        return bool(ours and theirs) and ours != theirs


def edits_along(
    records: VersionRecords, commits: Iterable[tuple[int, Sequence[Submission]]]
) -> Iterator[tuple[int, Submission, list[str]]]:
    """Yields a place, a run there, and the names and patterns of what has another version than it last had.

    `commits` are places with their runs, oldest first.
    """
    last: dict[str, set[int]] = {}
    last_ids: set[int] = set()
    for place, submissions in commits:
        stating = [each for each in submissions if each.versions_id]
        ids = {each.versions_id for each in stating}
        if not ids or ids == last_ids:
            continue
        versions = Versions(records, stating).of_function
        edited = sorted(function for function, own in versions.items() if last.get(function, own) != own)
        last, last_ids = last | versions, ids
        if edited:
            yield place, stating[0], [name for function in edited for name in (function, f"{function}(*")]


def decision_time(entry: JournalEntry) -> Timestamp | None:
    """Returns the field that says when the entry was decided, or None if it is no decision."""
    if entry.HasField("acknowledgement"):
        return entry.acknowledgement.create_time
    record = getattr(entry, entry.WhichOneof("record") or "settings")
    return record.signature.time if isinstance(record, Blessing | Exclusion | Culprit | Withdrawal) else None


def _order(decision: Blessing | Exclusion | Culprit) -> tuple[int, bytes]:
    return decision.signature.time.ToNanoseconds(), decision.SerializeToString(deterministic=True)


class Decisions:
    """A repository's blessings, exclusions, culprits and versions, which may be added in any order."""

    def __init__(self) -> None:
        self.blessings: dict[str, list[Blessing]] = defaultdict(list)  # by commit, oldest first
        self.versions: dict[int, Mapping[str, int]] = {}  # each `BenchmarkVersions` by its id
        self.exclusions: dict[tuple[str, str], Exclusion] = {}  # the newest, by run and commit
        self.all_exclusions: list[Exclusion] = []
        self.culprits: dict[str, Culprit] = {}  # by finding

    def add_blessing(self, blessing: Blessing) -> None:
        insort(self.blessings[blessing.commit], blessing, key=_order)

    def add_exclusion(self, exclusion: Exclusion) -> None:
        self.all_exclusions.append(exclusion)
        key = (exclusion.run_id, exclusion.commit)
        self.exclusions[key] = max(exclusion, self.exclusions.get(key, exclusion), key=_order)

    def add_culprit(self, culprit: Culprit) -> None:
        key = culprit.finding_id
        self.culprits[key] = max(culprit, self.culprits.get(key, culprit), key=_order)

    def excludes(self, submission: Submission) -> bool:
        return self.excludes_run(submission.run.run_id, submission.run.revision.commit)

    def excludes_run(self, run_id: str, commit: str) -> bool:
        exclusion = self.exclusions.get((run_id, commit))
        return exclusion is not None and not exclusion.restored

    def without_excluded(self, submissions: list[Submission]) -> list[Submission]:
        return [each for each in submissions if not self.excludes(each)] if self.exclusions else submissions


@dataclass(frozen=True)
class PlacedBlessing:
    """A blessing whose commit is at `place` in a line, with what has been taken back of it since."""

    place: int
    blessing: Blessing
    withdrawals: tuple["PlacedBlessing", ...] = ()

    def covers(self, name: str, metric: str, testbed: str) -> bool:
        return (
            (name in self._names or _all_cases(name) in self._names or matches_any(self._patterns, name))
            and self.blessing.metric in ("", metric)
            and self.blessing.testbed in ("", testbed)
            and not any(each.covers(name, metric, testbed) for each in self.withdrawals)
        )

    @property
    def identity(self) -> tuple[object, ...]:
        own = self.blessing.SerializeToString(deterministic=True)
        return (self.place, own, *(each.identity for each in self.withdrawals))

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.blessing.names)

    @cached_property
    def _patterns(self) -> list[str]:
        if self.blessing.literal:
            return []
        # An edit can name a thousand functions, so their patterns are looked up and not tried one by one.
        return [name for name in self._names if "*" in name and name != _all_cases(name.replace("*", ""))]


def _all_cases(name: str) -> str:
    """Returns the pattern for a benchmark with any parameters, or its name if it has none."""
    function, bracket, _ = name.partition("(")
    return f"{function}(*" if bracket else name


def blessings_on(
    decisions: Decisions,
    line: Sequence[str],
    keys: Keys,
    history: Uploads,
    settings: Settings,
    *,
    newest_first: bool = False,
) -> list[PlacedBlessing]:
    """Returns the blessings of these commits, and the new levels that their runs declare or their edits begin.

    `keys` are the commits' own, and `history` their runs.
    """
    stating = list(_with_other_versions(history, newest_first).by_place())[:: -1 if newest_first else 1]
    declared: dict[int, list[Blessing]] = defaultdict(list)
    for place, run, names in edits_along(decisions.versions, stating):
        declared[place].append(_declared(run, names, "the benchmark was edited"))
    for place, runs in history.which("has_new_levels").by_place():
        declared[place] += [
            _declared(each, each.run.new_levels, "its results begin a new level") for each in runs
        ]
    blessed = np.flatnonzero(among(keys, keys_of(decisions.blessings))).tolist()
    placed = []
    for place in sorted({*declared, *blessed}):
        given = sorted([*declared[place], *decisions.blessings.get(line[place], ())], key=_order)
        given = [_renamed(each, settings) for each in given] if settings.renames else given
        for index, blessing in enumerate(given):
            if not blessing.withdrawn:
                later = tuple(PlacedBlessing(place, each) for each in given[index:] if each.withdrawn)
                placed.append(PlacedBlessing(place, blessing, later))
    return placed


def _with_other_versions(history: Uploads, newest_first: bool) -> Uploads:
    """Returns the runs that state versions, at the commits where those are not the ones that were stated before."""
    stating = history[np.flatnonzero(history["versions_id"])]
    distinct = stating[firsts(combined(stating.places, stating["versions_id"]))]
    starts, step = np.flatnonzero(changes(distinct.places)), -1 if newest_first else 1
    # Ids are hashes, so their sum stands for the set.
    stated = np.add.reduceat(distinct["versions_id"], starts)
    return stating.at_any(distinct.places[starts][changes(stated[::step])[::step]])


def blessed_places(blessings: Sequence[PlacedBlessing], name: str, metric: str, testbed: str) -> list[int]:
    return [each.place for each in blessings if each.covers(name, metric, testbed)]


def _renamed(blessing: Blessing, settings: Settings) -> Blessing:
    renamed = Blessing(names=[settings.current_name(name) for name in blessing.names])
    renamed.MergeFrom(blessing)
    return renamed


def _declared(submission: Submission, names: Sequence[str], reason: str) -> Blessing:
    run = submission.run
    signature = Signature(author=f"run {run.run_id}", reason=reason, time=submission.store_time)
    return Blessing(commit=run.revision.commit, names=names, signature=signature)
