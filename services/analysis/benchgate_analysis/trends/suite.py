"""Sums up the whole suite: the geometric mean of each common metric, on each kind of machine."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from benchgate.stats.trend.index import chained_index, first_level
from benchgate.v1.trend_pb2 import SuiteTrend
from benchgate_analysis.trends.series import MachineSeries, PoolSeries

_METRICS, _MACHINES = 3, 12

_Kind = tuple[str, str, bool]  # a metric, its unit and its direction


def suite_trends(pools: Sequence[PoolSeries]) -> Iterator[SuiteTrend]:
    """Yields the trends of the metrics that most series have. Of a metric's, the most recently measured is first."""
    kinds: dict[_Kind, dict[int, list[MachineSeries]]] = defaultdict(lambda: defaultdict(list))
    sizes: Counter[_Kind] = Counter()
    for pool in pools:
        for machine in pool.machines:
            if machine.count > 1 and not pool.is_ignored:
                kinds[pool.measure[1:]][machine.environment.id].append(machine)
                sizes[pool.measure[1:]] += 1
    for kind in sorted(sizes, key=lambda kind: (-sizes[kind], kind[0] != "time", kind))[:_METRICS]:
        for group in sorted(kinds[kind].values(), key=lambda group: -group[0].rows[-1])[:_MACHINES]:
            index, count = chained_index(np.array([each.cells for each in group]).T)
            known = ~np.isnan(index)
            if count:
                yield SuiteTrend(
                    environment_id=group[0].environment.id,
                    metric=kind[0],
                    unit=kind[1],
                    lower_is_better=kind[2],
                    series_count=count,
                    positions=group[0].rows[known].tolist(),
                    values=index[known].tolist(),
                    level=first_level(index[known][::-1]),
                )
