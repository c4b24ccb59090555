"""Both sides of a comparison in one environment, cut into the evidence that a rule takes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.decisions import PlacedBlessing, blessed_places
from benchgate.history.plan import Plan
from benchgate.model.arrays import Floats, Ints, Repeats
from benchgate.model.identity import comparable
from benchgate.model.policy_settings import AnyPolicy, Default, history_needed
from benchgate.stats.defaults import tick_floor, with_own_floors
from benchgate.stats.evidence import Evidence, with_kinds
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.runs import (
    Measure,
    MeasuredRun,
    RunReader,
    Timeline,
    chosen_floors,
    columns_of,
    unix_time,
)


@dataclass(frozen=True, slots=True)
class Group:
    """Series that ran together under one policy, which a rule judges as one."""

    columns: Ints
    suite: str
    policy: AnyPolicy
    absolute_floor: Floats
    relative_floor: Floats

    def only(self, columns: Sequence[int]) -> "Group | None":
        """Returns the group with just these columns, if it has any of them."""
        kept = np.isin(self.columns, columns)
        floors = self.absolute_floor[kept], self.relative_floor[kept]
        return Group(self.columns[kept], self.suite, self.policy, *floors) if kept.any() else None


def split_into_groups(
    plan: Plan, reader: RunReader, environment: Environment, series: Sequence[int]
) -> list[Group]:
    jobs: dict[int, tuple[str, int]] = {}
    for submission in plan.candidate:
        jobs |= dict.fromkeys(
            reader.series_of(submission), (submission.run.suite, submission.run.shard.index)
        )
    settings, branch, testbed = plan.settings, plan.policy_branch, environment.testbed
    alike, policies = defaultdict(list), {}
    for column, key in enumerate(series):
        name, metric, unit, _ = reader.measures[key]
        policy = settings.policy_for(name, metric, testbed, branch)
        policies[id(policy)] = policy  # its hash would take longer than all the rest
        alike[jobs[key], id(policy), unit].append(column)
    members: dict[tuple[tuple[str, int], AnyPolicy], list[int]] = defaultdict(list)
    floors = np.empty((len(series), 2))
    for (job, chosen, unit), own in alike.items():
        policy = with_own_floors(policies[chosen], environment.harness, unit)
        floors[own] = chosen_floors(policy)
        # Rows of the default rule are each other's controls, whatever their floors.
        members[job, Default() if isinstance(policy, Default) else policy] += own
    return [
        Group(np.sort(own), suite, policy, *floors[np.sort(own)].T)
        for ((suite, _), policy), own in members.items()
    ]


@dataclass(frozen=True, slots=True)
class Side:
    timeline: Timeline
    repeats: Repeats
    interval: Floats


@dataclass(frozen=True, slots=True)
class Sides:
    """The candidate's and the baseline's values in one environment, with a column for each measure."""

    measures: Sequence[Measure]
    candidate: Side
    baseline: Side
    lags: Floats  # how far behind the base each column's baseline is; infinite for none
    blessed: Floats  # how far behind the base each column's newest blessing is; infinite for none
    commits: dict[int, str]  # by distance
    unix_time: float
    paired: bool
    tick_floor: float  # of timings whose policy sets no floor

    def evidence(self, group: Group, keep: Ints, chance_share: float) -> Evidence:
        """Returns the evidence on the group's columns at the positions `keep`."""
        columns = group.columns[keep]
        candidate = self.candidate.timeline.values[:, columns]
        timeline = self.baseline.timeline
        history = timeline.values.take(columns, axis=1)
        rows = np.flatnonzero(~np.isnan(history).all(axis=1))
        # The window is counted from the oldest baseline, so that every column keeps its own.
        oldest_baseline = np.nan_to_num(self.lags[columns], posinf=0).max()
        behind = np.unique(timeline.distances[rows])
        behind = behind[behind >= oldest_baseline][: history_needed(group.policy)]
        rows = rows[timeline.distances[rows] <= behind.max(initial=0)]
        measures = [self.measures[column] for column in columns.tolist()]
        # A level never starts after the baseline, or nothing would be left of it.
        accepted = np.maximum(self.blessed[columns], self.lags[columns])
        floors = group.absolute_floor[keep]
        if self.tick_floor:
            floors[np.isnan(floors) & np.array([each.unit == "s" for each in measures])] = self.tick_floor
        evidence = Evidence(
            history=history if len(rows) == len(history) else history[rows],
            candidate=candidate[~np.isnan(candidate).all(axis=1)],
            lower_is_better=np.array([measure.lower_is_better for measure in measures]),
            history_commit=np.unique(-timeline.distances[rows], return_inverse=True)[1],
            history_age_seconds=np.maximum(self.unix_time - timeline.unix_times[rows], 0),
            level_start=np.searchsorted(-timeline.distances[rows], -accepted),
            absolute_floor=floors,
            relative_floor=group.relative_floor[keep],
            is_count=np.zeros(len(measures), np.bool_),
            baseline_repeats=self.baseline.repeats.take(columns),
            candidate_repeats=self.candidate.repeats.take(columns),
            baseline_interval=self.baseline.interval[:, columns],
            candidate_interval=self.candidate.interval[:, columns],
            paired=self.paired,
            chance_share=chance_share,
        )
        return with_kinds(
            evidence,
            [each.unit for each in measures],
            [each.metric for each in measures],
            [each.name for each in measures],
        )


def read_sides(
    reader: RunReader,
    environment: Environment,
    measures: Sequence[Measure],
    candidate: Sequence[MeasuredRun],
    ancestors: Sequence[MeasuredRun],
    *,
    blessings: Sequence[PlacedBlessing] = (),
    only_base: bool = False,
    paired: bool = False,
) -> Sides:
    own = earlier = columns_of(reader, measures, lambda other: comparable(other, environment))
    tried = {each.id: each for run in candidate for one in run.submissions for each in one.environments}
    if any(each.id != environment.id and comparable(each, environment) for each in tried.values()):
        own = columns_of(reader, measures, lambda other: other.id == environment.id)
    timeline = earlier.timeline(ancestors)
    lags = timeline.newest_distance()
    if only_base:
        lags[lags > 0] = np.inf

    # Samples are the bulk of the data, so they are read for the baseline commits alone.
    baselines: dict[int, MeasuredCommit] = {}
    needed = set(lags.tolist())
    for run in ancestors:
        if run.distance in needed:
            measured = baselines.setdefault(run.distance, MeasuredCommit(run.commit, run.distance, []))
            measured.submissions.extend(run.submissions)
    sampled = reader.read(list(baselines.values())[::-1], samples=True)
    return Sides(
        measures=measures,
        candidate=Side(own.timeline(candidate), *own.pooled(candidate, np.zeros(len(measures)))),
        baseline=Side(timeline, *earlier.pooled(sampled, lags)),
        lags=lags,
        blessed=np.array(
            [
                min(blessed_places(blessings, each.name, each.metric, environment.testbed), default=np.inf)
                for each in measures
            ]
            if blessings
            else np.full(len(measures), np.inf)
        ),
        commits={distance: measured.commit for distance, measured in baselines.items()},
        unix_time=unix_time(candidate[-1].submissions[-1]),
        paired=paired,
        tick_floor=tick_floor(environment.harness, environment.context),
    )
