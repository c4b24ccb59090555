"""Groups stored series by measure and context, and within those by kind of machine."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.model.identity import comparable, same_context
from benchgate.model.policy_settings import AnyPolicy
from benchgate.stats.trend import SeriesTrend, Unjudged
from benchgate.v1.records_pb2 import Environment
from benchgate.v1.trend_pb2 import Finding, Move
from benchgate_analysis.runs import Measure, RunReader, floors_of

SuiteShard = tuple[str, int]

_NOT_SCANNED = SeriesTrend(unjudged=Unjudged.TOO_FEW_POINTS)


@dataclass(eq=False, slots=True)
class MachineSeries:
    """The values of one measure on one kind of machine, within the commits that were read."""

    environment: Environment
    environment_ids: list[int]  # also those of imports that it continues
    series_ids: list[int]
    # The positions of the rows that it shares with the machine's other series, and its values there or NaN.
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    cells: Floats = field(default_factory=lambda: np.empty(0))
    last: int = -1  # the position of its newest value
    count: int = 0  # of its values
    earlier_count: int = 0  # of its values before the commits that were read
    trend: SeriesTrend = _NOT_SCANNED

    def points(self) -> tuple[Ints, Floats]:
        """Returns the positions that have a value, and the values."""
        known = ~np.isnan(self.cells)
        return self.rows[known], self.cells[known]


@dataclass(eq=False)
class PoolSeries:
    """One measure in one context, on all of a pool's machines. A finding belongs to one of these."""

    measure: Measure
    environment: Environment  # the one that states most of the context
    machines: list[MachineSeries]  # the most recently measured first
    job: SuiteShard
    policy: AnyPolicy
    is_ignored: bool
    blessed: int  # the position of its newest blessing, or -1
    failed: int  # the position at which its benchmark last failed, or -1
    regrouped: list[int] = field(
        default_factory=list
    )  # the positions from which its name may be another case's
    is_left_alone: bool = False  # it has lost its namesakes, and goes on under the bare name

    @cached_property
    def floors(self) -> tuple[float, float]:
        """The smallest absolute and relative moves that are reported. It needs the values read."""
        floors = floors_of(self.policy, self.measure, self.environment)
        for_fractions = floors_of(self.policy, self.measure, self.environment, whole=False)
        # The median of two whole counts can be a half.
        if floors[0] != for_fractions[0] and any((each.cells % 0.5 > 0).any() for each in self.machines):
            return for_fractions
        return floors

    @property
    def series_ids(self) -> list[int]:
        return [key for machine in self.machines for key in machine.series_ids]

    def level_start(self, machine: MachineSeries) -> int:
        """Returns the machine's first row at or after the newest blessing."""
        return int(np.searchsorted(machine.rows, self.blessed)) if self.blessed > 0 else 0

    def measured_positions(self) -> Ints:
        return np.unique(np.concatenate([machine.points()[0] for machine in self.machines]))


def moves_by_machine(finding: Finding, pool: PoolSeries) -> Iterator[tuple[MachineSeries, Move]]:
    """Yields each machine that saw the finding, with its levels before and after."""
    for move in finding.moves:
        yield from ((machine, move) for machine in pool.machines if move.series_id in machine.series_ids)


def group_series(
    reader: RunReader, environments: Mapping[int, Environment]
) -> list[tuple[Measure, Environment, list[MachineSeries]]]:
    """Returns the measure, the environment and the machines of each pool series, as yet without values."""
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
        for kinds in partitions[own]:
            machines = [
                MachineSeries(
                    alike[0],
                    [each.id for each in alike],
                    sorted(key for each in alike for key in ids[each.id]),
                )
                for alike in kinds
            ]
            pools.append((measure, kinds[0][0], machines))
    return pools


def _partition(
    environments: Sequence[Environment], continues: Callable[[Environment, Environment], bool]
) -> list[list[Environment]]:
    """Groups environments. An import without a harness or platform joins the group that it fits, if just one."""
    groups: list[list[Environment]] = []
    for environment in sorted(environments, key=lambda each: (-len(each.context), not each.harness, each.id)):
        fitting = [group for group in groups if continues(environment, group[0])]
        exact = [group for group in fitting if continues(group[0], environment)]
        if exact or len(fitting) == 1:
            (exact or fitting)[0].append(environment)
        else:
            groups.append([environment])
    return groups
