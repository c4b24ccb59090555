"""Chooses the commit at which the search for baselines begins, and the runs around it that count."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from benchgate.history.columns import first_alike, firsts
from benchgate.history.journal import Journal
from benchgate.history.summaries import Lane, keys_of, lane_of
from benchgate.model.identity import comparable, is_branch_push
from benchgate.model.policy_settings import Default, Policy, history_needed
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import Revision, Submission
from benchgate.v1.verdict_pb2 import (
    BASELINE_SELECTOR_LATEST_DEFAULT,
    BASELINE_SELECTOR_PARENT,
    BaselineSelector,
)

# Other machines and contexts only explain a missing baseline or witness a change on the branch.
WITNESS_COMMITS = 10
WITNESS_LANES = 32
_WINDOWS_IN_MEMORY = 8


@dataclass(frozen=True, slots=True)
class MeasuredCommit:
    commit: str
    distance: int  # commits behind the base; negative for one that the target branch gained since
    submissions: list[Submission]


def is_on_history_branch(revision: Revision, settings: Settings) -> bool:
    return is_branch_push(revision) and (
        revision.branch == revision.default_branch or settings.is_release_branch(revision.branch)
    )


def choose_base(
    journal: Journal, revision: Revision, selector: BaselineSelector.ValueType, settings: Settings
) -> str | None:
    """Returns the base commit; empty if there is none, and None if the ancestry is too shallow to tell."""
    commit, graph = revision.commit, journal.graph.seen_from(revision)
    parent = graph.first_parent(commit) if graph.knows(commit) else None
    if selector == BASELINE_SELECTOR_LATEST_DEFAULT:
        tip = journal.tip(revision.default_branch)
        return parent if tip == commit and not revision.diff_hash else tip
    if revision.diff_hash:
        # Without clean runs of HEAD, an earlier push of the same branch would hide what the branch did.
        if selector == BASELINE_SELECTOR_PARENT or (
            journal.history_at(commit) and not revision.target_branch
        ):
            return commit
    elif selector == BASELINE_SELECTOR_PARENT or (
        is_on_history_branch(revision, settings) and not revision.target_branch
    ):
        return parent
    # A client without git can only name the target branch.
    fork_point = journal.tip(revision.base_commit) or revision.base_commit or _fork_point(journal, revision)
    return parent if fork_point == commit and not revision.diff_hash else fork_point


def _fork_point(journal: Journal, revision: Revision) -> str | None:
    line = journal.graph.line(journal.tip(revision.target_branch or revision.default_branch))
    distances = {commit: distance for distance, commit in enumerate(line)}
    side = journal.graph.seen_from(revision).side_branch(revision.commit, distances)
    return min(side.joins, key=distances.__getitem__, default="") if side.complete else None


def measured_ancestors(
    journal: Journal, line: Sequence[str], candidate: Sequence[Submission], policies: Sequence[Policy]
) -> list[MeasuredCommit]:
    """Returns each lane's newest measured commits, so that a nightly suite reaches as far back as it needs."""
    depth = max(history_needed(policy) for policy in (Default(), *policies))
    own = {environment.id: environment for each in candidate for environment in each.environments}
    comparable_ids = frozenset(
        earlier.id
        for earlier in journal.environments.values()
        if any(comparable(earlier, later) for later in own.values())
    )
    return _window(journal, tuple(line), comparable_ids, depth).copy()


# Gate and analysis plan one check several times, and this searches the whole line.
@cached(LRUCache(_WINDOWS_IN_MEMORY), lambda journal, *others: (journal.state, *others), Lock())
def _window(
    journal: Journal, line: Sequence[str], comparable_ids: frozenset[int], depth: int
) -> list[MeasuredCommit]:
    history, witness_lanes = journal.history_along(keys_of(line)), 0
    wanted = np.zeros(len(history), np.int64)  # how many commits a lane takes, at its first upload
    for first in firsts(lanes := history["lane"]).tolist():
        if not comparable_ids.isdisjoint(journal.lanes[int(lanes[first])][0]):
            wanted[first] = depth
        elif (witness_lanes := witness_lanes + 1) <= WITNESS_LANES:
            wanted[first] = WITNESS_COMMITS
    taken = history[history.depths() < wanted[first_alike(lanes)]]
    return [MeasuredCommit(line[distance], distance, runs) for distance, runs in taken.by_place()]


def measured_descendants(journal: Journal, revision: Revision, base: str) -> list[MeasuredCommit]:
    """Returns each lane's first measurement of the target branch after the base, newest first."""
    line = journal.graph.line(journal.tip(revision.target_branch or revision.default_branch))
    if base not in line or revision.commit in line[: line.index(base)]:
        return []
    seen: set[Lane] = {lane_of(each) for each in journal.history_at(base)}
    since = line[: line.index(base)][::-1]
    history, measured = journal.history_along(keys_of(since)), []
    for place, runs in history[history.depths() == 0].by_place():
        taken = [each for each in runs if lane_of(each) not in seen]
        if taken and len(seen) <= WITNESS_LANES:
            seen.update(map(lane_of, taken))
            measured.append(MeasuredCommit(since[place], -1 - place, taken))
    return measured[::-1]
