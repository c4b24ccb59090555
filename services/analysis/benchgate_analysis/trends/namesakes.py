"""Finds where a name may have passed from one case to another, as its namesakes came and went."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from benchgate.model.identity import pool_of
from benchgate_analysis.succession import NUMBERED, left_alone, stems_of
from benchgate_analysis.trends.series import PoolSeries


def note_namesakes(pools: Sequence[PoolSeries]) -> None:
    """Sets `regrouped` and `is_left_alone`. The series' values must have been read."""
    for stem, group in _groups(pools):
        positions = {pool: pool.measured_positions().tolist() for pool in group}
        names: defaultdict[int, set[str]] = defaultdict(set)
        for pool, own in positions.items():
            for position in own:
                names[position].add(pool.measure.name)
        if names and names[max(names)] == {stem}:
            for pool in group:
                # Whichever went on did so before the commits that were read, and a stop is old news by now.
                pool.is_left_alone = pool.measure.name != stem and not positions[pool]
        for last, at in pairwise(sorted(names)):
            if names[last] == names[at]:
                continue
            is_lone = names[at] == {stem} and stem not in names[last]
            for pool in group:
                name = pool.measure.name
                if name in names[at] and (is_lone or NUMBERED.search(name)):
                    pool.regrouped.append(at)
            if is_lone:
                ended = [pool for pool, own in positions.items() if own[-1:] == [last]]
                going_on = left_alone(
                    {pool.measure: _value_at(pool, last) for pool in ended},
                    {pool.measure: _value_at(pool, at) for pool in group if at in positions[pool]},
                )
                for pool in ended:
                    pool.is_left_alone = pool.measure.name in going_on


def _groups(pools: Sequence[PoolSeries]) -> Iterator[tuple[str, list[PoolSeries]]]:
    """Yields each bare name that has numbered cases, or cases and a series of its own, with all of those."""
    names = {pool.measure.name for pool in pools}
    stems = {
        name: found[-1]
        for name in names
        if (found := stems_of(name)) and (found[-1] in names or NUMBERED.search(name))
    }
    stems |= {stem: stem for stem in stems.values()}
    groups = defaultdict(list)
    for pool in pools:
        if stem := stems.get(pool.measure.name):
            groups[stem, pool_of(pool.environment)].append(pool)
    return ((stem, group) for (stem, _), group in groups.items())


def _value_at(pool: PoolSeries, position: int) -> float:
    points = (machine.points() for machine in pool.machines)
    return next(float(value) for positions, values in points for value in values[positions == position])
