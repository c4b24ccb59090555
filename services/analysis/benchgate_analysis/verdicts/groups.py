"""Splits a candidate into the groups that rules judge: series that ran together, under one policy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.history.plan import Plan
from benchgate.model.arrays import Floats, Ints
from benchgate.model.policy_settings import AnyPolicy, Default
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.floors import chosen_floors
from benchgate_analysis.runs import RunReader


@dataclass(frozen=True, slots=True)
class Group:
    columns: Ints
    suite: str
    policy: AnyPolicy
    absolute_floor: Floats
    relative_floor: Floats


def split_into_groups(
    plan: Plan, reader: RunReader, environment: Environment, series: Sequence[int]
) -> list[Group]:
    jobs: dict[int, tuple[str, int]] = {}
    for submission in plan.candidate:
        jobs |= dict.fromkeys(
            reader.series_of(submission), (submission.run.suite, submission.run.shard.index)
        )
    settings, branch, testbed, default = plan.settings, plan.policy_branch, environment.testbed, Default()
    members = defaultdict(list)
    for column, key in enumerate(series):
        measure = reader.measures[key]
        policy = settings.policy_for(measure.name, measure.metric, testbed, branch)
        # Rows of the default rule are each other's controls, whatever their floors.
        members[jobs[key], None if isinstance(policy, Default) else policy].append(
            (column, *chosen_floors(policy))
        )
    groups = []
    for ((suite, _), chosen), rows in members.items():
        columns, absolutes, relatives = map(np.array, zip(*rows, strict=True))
        groups.append(Group(columns, suite, chosen or default, absolutes, relatives))
    return groups
