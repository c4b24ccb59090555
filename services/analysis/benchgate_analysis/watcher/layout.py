"""Sorts stored series into what is watched: a measure in one context, with a track for each machine."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchgate.identity import comparable, same_context
from benchgate.policy_settings import AnyPolicy
from benchgate.stats.evidence import Floats, Ints
from benchgate.stats.trend import SeriesTrend, Unjudged
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.floors import floors_of
from benchgate_analysis.runs import Measure, RunReader

Job = tuple[str, int]  # a suite and a shard

_NOT_SCANNED = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS)


@dataclass(eq=False, slots=True)
class Track:
    environment: Environment
    environment_ids: list[int]  # also those of imports that it continues
    series_ids: list[int]
    # The positions of the rows that it shares with the machine's other tracks, and its values there or NaN.
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    cells: Floats = field(default_factory=lambda: np.empty(0))
    last: int = -1  # the position of its newest value
    count: int = 0
    trend: SeriesTrend = _NOT_SCANNED

    def points(self) -> tuple[Ints, Floats]:
        known = ~np.isnan(self.cells)
        return self.rows[known], self.cells[known]


@dataclass(eq=False, slots=True)
class Watched:
    measure: Measure
    environment: Environment  # the one that states most of the context
    tracks: list[Track]
    job: Job
    policy: AnyPolicy
    is_ignored: bool
    blessed: int  # the position of its newest blessing, or -1
    failed: int  # the position at which its benchmark last failed, or -1

    @property
    def floors(self) -> tuple[float, float]:
        return floors_of(self.policy, self.measure)

    def level_start(self, track: Track) -> int:
        return int(np.searchsorted(track.rows, self.blessed)) if self.blessed > 0 else 0

    def measured_positions(self) -> Ints:
        return np.unique(np.concatenate([track.points()[0] for track in self.tracks]))


def pools_of(
    reader: RunReader, environments: Mapping[int, Environment]
) -> list[tuple[Measure, Environment, list[Track]]]:
    by_measure: dict[Measure, dict[int, list[int]]] = defaultdict(dict)
    for key, series in reader.series.items():
        by_measure[reader.measures[key]].setdefault(series.environment_id, []).append(key)
    # Thousands of measures share a handful of sets of environments.
    partitions: dict[frozenset[int], list[list[list[Environment]]]] = {}
    pools = []
    for measure, ids in sorted(by_measure.items()):
        if (own := frozenset(ids)) not in partitions:
            contexts = _partition([environments[key] for key in own], same_context)
            partitions[own] = [_partition(context, comparable) for context in contexts]
        for machines in partitions[own]:
            tracks = [
                Track(
                    alike[0],
                    [each.id for each in alike],
                    sorted(key for each in alike for key in ids[each.id]),
                )
                for alike in machines
            ]
            pools.append((measure, machines[0][0], tracks))
    return pools


def _partition(
    environments: Sequence[Environment], continues: Callable[[Environment, Environment], bool]
) -> list[list[Environment]]:
    """An import that leaves out its harness or platform joins the group that it fits, if there is just one."""
    groups: list[list[Environment]] = []
    for environment in sorted(environments, key=lambda each: (-len(each.context), not each.harness, each.id)):
        fitting = [group for group in groups if continues(environment, group[0])]
        exact = [group for group in fitting if continues(group[0], environment)]
        if exact or len(fitting) == 1:
            (exact or fitting)[0].append(environment)
        else:
            groups.append([environment])
    return groups
