"""Reads a stretch of history into series, and runs the detector on them as one suite."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.decisions import blessed_places
from benchgate.history.watch import WatchPlan
from benchgate.model.arrays import Floats, Ints
from benchgate.model.identity import same_context
from benchgate.stats import columns as column_statistics
from benchgate.stats.defaults import with_own_floors
from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.figures import with_own_figures
from benchgate_analysis.runs import Columns, MeasuredRun, RunReader
from benchgate_analysis.trends.namesakes import note_namesakes
from benchgate_analysis.trends.series import MachineSeries, PoolSeries, SuiteShard, group_series
from benchgate_analysis.trends.turns import MovesByPosition, at_rows, read_moves

_COMMITS_PER_READ = 100  # bounds the memory that a read takes on the way


def read_trends(reader: RunReader, plan: WatchPlan, commits: Sequence[MeasuredCommit]) -> list[PoolSeries]:
    """Returns every series that the reader knows of, with its values and its trend over these commits."""
    runs = [
        run
        for start in reversed(range(0, len(commits), _COMMITS_PER_READ))
        for run in reader.read(commits[start : start + _COMMITS_PER_READ], samples=False)
    ]
    pools = _pools(reader, plan, runs)
    # Series that ran together cancel each other's noise, so they are neighbours.
    columns = sorted(
        ((pool, machine) for pool in pools for machine in pool.machines),
        key=lambda column: (column[0].is_ignored, column[1].environment.id, column[0].job),
    )
    moves = read_moves(reader.apart(), plan.line, commits, pools)
    values = _fill_values([machine for _, machine in columns], runs, len(plan.line) - 1, moves)
    for pool in pools:
        pool.machines.sort(key=lambda machine: -machine.last)
    note_namesakes(pools)
    if columns := [(pool, machine) for pool, machine in columns if not pool.is_ignored]:
        absolute, relative = np.array([pool.floors for pool, _ in columns]).T
        directions = np.array([pool.measure.lower_is_better for pool, _ in columns])
        starts = np.array([pool.level_start(machine) for pool, machine in columns])
        turns = {
            column: own
            for column, (_, machine) in enumerate(columns)
            if machine in moves and (own := at_rows(machine, moves[machine]))
        }
        suite = Suite(values[:, : len(columns)], directions, absolute, relative, starts, turns)
        trends = with_own_figures(suite.values, scan(suite, plan.detector))
        for (_, machine), trend in zip(columns, trends, strict=True):
            machine.trend = trend
    return pools


def _pools(reader: RunReader, plan: WatchPlan, runs: Sequence[MeasuredRun]) -> list[PoolSeries]:
    jobs, failures = _jobs(runs, reader), _failures(runs, reader, len(plan.line) - 1)
    settings, pools = plan.settings, []
    for measure, environment, machines in group_series(reader, plan.line.environments):
        selectors = (measure.name, measure.metric, environment.testbed)
        policy = settings.policy_for(*selectors, plan.branch)
        failed = failures.get(measure.name, {}).items()
        pools.append(
            PoolSeries(
                measure,
                environment,
                machines,
                job=max(jobs.get(key, ("", 0)) for machine in machines for key in machine.series_ids),
                policy=with_own_floors(policy, environment.harness, measure.unit),
                is_ignored=settings.ignores(measure.name, measure.metric),
                blessed=max(blessed_places(plan.blessings, *selectors), default=-1),
                failed=max(
                    (at for key, at in failed if same_context(reader.environments[key], environment)),
                    default=-1,
                ),
            )
        )
    return pools


def _jobs(runs: Sequence[MeasuredRun], reader: RunReader) -> dict[int, SuiteShard]:
    """Returns the job that last held each series."""
    jobs: dict[int, SuiteShard] = {}
    seen = set()
    for run in reversed(runs):
        if (content := hash(run.results.series.tobytes())) not in seen:
            seen.add(content)
            for each in run.submissions:
                own = reader.series_of(each) if len(run.submissions) > 1 else run.results.series.tolist()
                jobs |= dict.fromkeys(set(own).difference(jobs), (each.run.suite, each.run.shard.index))
    return jobs


def _failures(runs: Sequence[MeasuredRun], reader: RunReader, tip: int) -> dict[str, dict[int, int]]:
    """Returns where each benchmark last failed, by environment. A failed one may not know its metrics."""
    failures: dict[str, dict[int, int]] = defaultdict(dict)
    for run in runs:
        for key in run.results.errors.keys() - run.results.skipped:
            failures[reader.measures[key].name][reader.series[key].environment_id] = tip - run.distance
    return failures


def _fill_values(
    series: Sequence[MachineSeries],
    runs: Sequence[MeasuredRun],
    tip: int,
    moves: Mapping[MachineSeries, MovesByPosition],
) -> Floats:
    """Returns a matrix with a column for each series, whose `cells` become a view of it.

    Each machine numbers its rows by the commits that it measured, so a large pool wastes none. The parent of a
    commit that took turns has a row too, which stands for the unmeasured commits that those say nothing of.
    """
    places = Columns(
        {key: column for column, each in enumerate(series) for key in each.series_ids}, len(series)
    )
    machines, machine_of = np.unique(
        np.array([each.environment.id for each in series], np.uint64), return_inverse=True
    )
    at_commit: dict[int, list[tuple[Ints, Floats]]] = defaultdict(list)
    for run in runs:
        at_commit[tip - run.distance].append((places.of(run.results.series), run.results.values))
    parents = [(at - 1, column) for column, each in enumerate(series) for at in moves.get(each, ())]
    positions = np.array(sorted({*at_commit, *(at for at, _ in parents)}), np.int64)
    indexes = positions.searchsorted(list(at_commit)).tolist()
    has_row = np.zeros((len(positions), len(machines)), np.bool_)
    for index, parts in zip(indexes, at_commit.values(), strict=True):
        for columns, _ in parts:
            has_row[index, machine_of[columns]] = True
    for position, column in parents:
        has_row[positions.searchsorted(position), machine_of[column]] = True

    row_of = np.cumsum(has_row, axis=0) - 1
    values = np.full((row_of.max(initial=0) + 1, len(series)), np.nan)
    for index, parts in zip(indexes, at_commit.values(), strict=True):
        columns, points = parts[0] if len(parts) == 1 else _medians(parts)
        values[row_of[index, machine_of[columns]], columns] = points

    rows = [positions[has_row[:, machine]] for machine in range(len(machines))]
    known = ~np.isnan(values)
    newest = len(values) - 1 - known[::-1].argmax(axis=0)
    for column, (each, count) in enumerate(zip(series, known.sum(axis=0).tolist(), strict=True)):
        each.rows, each.count = rows[machine_of[column]], count
        each.cells = values[: len(each.rows), column]
        each.last = int(each.rows[newest[column]]) if count else -1
    return values


def _medians(parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Returns one point for each series from the runs of one commit."""
    columns = np.unique(np.concatenate([own for own, _ in parts]))
    stacked = np.full((len(parts), len(columns)), np.nan)
    for row, (own, values) in enumerate(parts):
        stacked[row, np.searchsorted(columns, own)] = values
    return columns, column_statistics.median(stacked)
