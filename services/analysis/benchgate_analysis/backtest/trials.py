"""Turns measured commits of a branch into pull requests, each seeing only the commits before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.history.baseline import MeasuredCommit
from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.history.summaries import keys_of
from benchgate.model.arrays import Bools, Floats
from benchgate.model.identity import comparable
from benchgate.model.policy_settings import AnyPolicy
from benchgate.report.words import count_of
from benchgate.stats.call import Call
from benchgate.stats.columns import close_holes
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.planting import lasted
from benchgate.store import Store
from benchgate.v1.backtest_pb2 import BacktestRequest
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import BASELINE_SELECTOR_PARENT, Comparison
from benchgate_analysis.runs import Measure, RunReader, columns_of
from benchgate_analysis.verdicts.sides import read_sides, split_into_groups

# Later commits say whether a block was right. With fewer than the least, nobody can tell.
_LATER_COMMITS = 10
_LEAST_LATER_COMMITS = 3
# Older commits say little about today's machines, and the first few only about the first days.
_NEWEST_COMMITS = 500
_WARM_UP_COMMITS = 30


@dataclass(frozen=True, slots=True)
class Replay:
    """A commit that is to be judged as a pull request, and the commits that followed it."""

    plan: Plan
    later: list[MeasuredCommit]  # newest first


@dataclass(frozen=True, slots=True)
class Trial:
    """The series of one replayed commit that are judged together, and what later commits say of them."""

    measures: list[Measure]
    units: list[str]  # theirs
    policy: AnyPolicy  # as the settings choose
    evidence: Evidence
    may_block: Bools
    innocent: Bools  # the following commits do not bear out a move
    next_run: Floats  # the next measurement of each series, which stands in for a confirming run

    def wrongly_blocked(self, judgement: Judgement) -> Bools:
        return np.asarray((judgement.call == Call.REGRESSED) & self.may_block & self.innocent)


def choose_replays(journal: Journal, request: BacktestRequest, branch: str, count: int) -> list[Replay]:
    """Returns up to `count` commits, evenly spread over those with enough commits before and after."""
    line = journal.graph.line(journal.tip(branch))
    history = journal.history_along(keys_of(line))
    measured = [MeasuredCommit(line[distance], distance, runs) for distance, runs in history.by_place()]
    if len(measured) < _LEAST_LATER_COMMITS + 2:
        raise InvalidInput(
            f"{branch} of {journal.repository} has {count_of(len(measured), 'measured commit')}, and a backtest needs "
            f"{_LEAST_LATER_COMMITS + 2}; measure more with `benchgate backfill`, or `benchgate import` a history"
        )
    newest = min(_LATER_COMMITS, max(_LEAST_LATER_COMMITS, len(measured) // 4))
    oldest = min(_NEWEST_COMMITS, len(measured) - 1 - min(_WARM_UP_COMMITS, len(measured) // 4))
    replays = []
    for place in np.unique(np.linspace(newest, oldest, count).round().astype(int)).tolist():
        comparison = Comparison(
            revision=Revision(commit=measured[place].commit, branch=branch, target_branch=branch),
            baseline=BASELINE_SELECTOR_PARENT,
            settings=request.settings if request.HasField("settings") else None,
        )
        # Several times as many, since a pool's other machines take their turns.
        later = measured[max(0, place - 3 * _LATER_COMMITS) : place]
        replays.append(Replay(make_plan(journal, comparison), later))
    return replays


def read_ahead(store: Store, replays: Sequence[Replay]) -> None:
    """Fills the store's cache for these replays, since a query costs far more than the few runs that each adds."""
    repository, plans = replays[0].plan.revision.repository, [each.plan for each in replays]
    sides = [
        side for plan in plans for side in (plan.candidate, *(each.submissions for each in plan.window[:1]))
    ]
    store.results.read(repository, {each.id for side in sides for each in side}, samples=True)
    around = [measured for each in replays for measured in (*each.plan.window, *each.later)]
    store.results.read(repository, {each.id for one in around for each in one.submissions}, samples=False)


def read_trials(store: Store, replay: Replay) -> Iterator[Trial]:
    plan, settings = replay.plan, replay.plan.settings
    reader = RunReader(store, plan.revision.repository, settings)
    candidate = reader.read([MeasuredCommit(plan.revision.commit, 0, plan.candidate)], samples=True)[:1]
    by_environment = defaultdict(list)
    for key in (
        candidate[0].results.series[~np.isnan(candidate[0].results.values)].tolist() if candidate else ()
    ):
        if not settings.ignores(*reader.measures[key][:2]):
            by_environment[reader.series[key].environment_id].append(key)
    ancestors = reader.read([each for each in plan.window if each.distance >= 0], samples=False)
    later_runs = reader.read(replay.later, samples=False)
    total = sum(map(len, by_environment.values()))
    for key, series in by_environment.items():
        environment, measures = reader.environments[key], [reader.measures[each] for each in series]
        sides = read_sides(reader, environment, measures, candidate, ancestors, blessings=plan.blessings)
        later = (
            columns_of(reader, measures, partial(comparable, later=environment)).timeline(later_runs).values
        )
        for group in split_into_groups(plan, reader, environment, series):
            following = _first_values(later[:, group.columns], _LATER_COMMITS)
            keep = np.flatnonzero(np.isfinite(sides.lags[group.columns]) & ~np.isnan(following[0]))
            if len(keep):
                evidence = sides.evidence(group, keep, len(group.columns) / total)
                own = [measures[column] for column in group.columns[keep].tolist()]
                yield Trial(
                    measures=own,
                    units=[each.unit for each in own],
                    policy=group.policy,
                    evidence=evidence,
                    may_block=np.array([not settings.only_reports(each.name, each.metric) for each in own]),
                    innocent=~lasted(evidence, following[:, keep]),
                    next_run=following[0, keep],
                )


def _first_values(values: Floats, count: int) -> Floats:
    """Returns each column's first `count` values, moved up to the top."""
    padded = np.vstack([values, np.full((1, values.shape[1]), np.nan)])
    return close_holes(padded[::-1])[::-1][:count]
