"""Lays a window's values out as one suite, and runs the detector over it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchgate.history.decisions import blessed_places
from benchgate.history.watch import WatchPlan
from benchgate.stats import columns as column_statistics
from benchgate.stats.evidence import Floats, Ints
from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.scanning import MIN_POINTS
from benchgate_analysis.runs import Columns, MeasuredRun, RunReader
from benchgate_analysis.watcher.layout import Job, Track, Watched, pools_of
from benchgate_analysis.watcher.window import Window

_COMMITS_PER_READ = 100  # bounds the memory that a read takes on the way


def detect(reader: RunReader, plan: WatchPlan, window: Window) -> list[Watched]:
    """Every series that the reader knows of afterwards, with the trend of each of its tracks."""
    runs = [
        run
        for start in reversed(range(0, len(window.commits), _COMMITS_PER_READ))
        for run in reader.read(window.commits[start : start + _COMMITS_PER_READ], samples=False)
    ]
    watched = _watched(reader, plan, _jobs(runs, reader))
    # Series that ran together cancel each other's noise, so they are neighbours.
    columns = sorted(
        ((each, track) for each in watched for track in each.tracks),
        key=lambda column: (column[0].is_ignored, column[1].environment.id, column[0].job),
    )
    values = _fill([track for _, track in columns], runs, len(plan.line) - 1)
    columns = [(each, track) for each, track in columns if not each.is_ignored]
    if any(track.count >= MIN_POINTS for _, track in columns):  # else the detector is not even loaded
        absolute, relative = np.array([each.floors for each, _ in columns]).T
        suite = Suite(
            values[:, : len(columns)],
            np.array([each.measure.lower_is_better for each, _ in columns]),
            absolute,
            relative,
            np.array([level_start(each, track) for each, track in columns]),
        )
        for (_, track), trend in zip(columns, scan(suite, plan.detector), strict=True):
            track.trend = trend
    for each in watched:
        each.tracks.sort(key=lambda track: -track.last)
    return watched


def level_start(watched: Watched, track: Track) -> int:
    return int(np.searchsorted(track.rows, watched.blessed)) if watched.blessed > 0 else 0


def _watched(reader: RunReader, plan: WatchPlan, jobs: dict[int, Job]) -> list[Watched]:
    settings, watched = plan.settings, []
    for measure, environment, tracks in pools_of(reader, plan.line.environments):
        selectors = (measure.name, measure.metric, environment.testbed)
        watched.append(
            Watched(
                measure,
                environment,
                tracks,
                job=max(jobs.get(key, ("", 0)) for track in tracks for key in track.series_ids),
                policy=settings.policy_for(*selectors, plan.branch),
                is_ignored=settings.ignores(measure.name, measure.metric),
                blessed=max(blessed_places(plan.blessings, *selectors), default=-1),
            )
        )
    return watched


def _jobs(runs: Sequence[MeasuredRun], reader: RunReader) -> dict[int, Job]:
    """The job that last held each series."""
    jobs: dict[int, Job] = {}
    seen = set()
    for run in reversed(runs):
        if (content := hash(run.results.series.tobytes())) not in seen:
            seen.add(content)
            for each in run.submissions:
                own = reader.series_of(each) if len(run.submissions) > 1 else run.results.series.tolist()
                jobs |= dict.fromkeys(set(own).difference(jobs), (each.run.suite, each.run.shard.index))
    return jobs


def _fill(tracks: Sequence[Track], runs: Sequence[MeasuredRun], tip: int) -> Floats:
    """Each machine has rows of its own, one for each commit that it measured, so a large pool wastes none."""
    places = Columns(
        {key: column for column, track in enumerate(tracks) for key in track.series_ids}, len(tracks)
    )
    machines, machine_of = np.unique(
        np.array([track.environment.id for track in tracks], np.uint64), return_inverse=True
    )
    at_commit: dict[int, list[tuple[Ints, Floats]]] = defaultdict(list)
    for run in runs:
        at_commit[tip - run.distance].append((places.of(run.results.series), run.results.values))
    measured = np.zeros((len(at_commit), len(machines)), np.bool_)
    for index, parts in enumerate(at_commit.values()):
        for columns, _ in parts:
            measured[index, machine_of[columns]] = True

    row_of = np.cumsum(measured, axis=0) - 1
    values = np.full((row_of.max(initial=-1) + 1, len(tracks)), np.nan)
    for index, parts in enumerate(at_commit.values()):
        columns, points = parts[0] if len(parts) == 1 else _medians(parts)
        values[row_of[index, machine_of[columns]], columns] = points

    positions = np.fromiter(at_commit, np.int64)
    rows = [positions[measured[:, machine]] for machine in range(len(machines))]
    known = ~np.isnan(values)
    newest = (
        (len(values) - 1 - known[::-1].argmax(axis=0)) if len(values) else np.zeros(len(tracks), np.int64)
    )
    for column, (track, count) in enumerate(zip(tracks, known.sum(axis=0).tolist(), strict=True)):
        track.rows, track.count = rows[machine_of[column]], count
        track.cells = values[: len(track.rows), column]
        track.last = int(track.rows[newest[column]]) if count else -1
    return values


def _medians(parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Several runs of one commit are one point."""
    columns = np.unique(np.concatenate([own for own, _ in parts]))
    stacked = np.full((len(parts), len(columns)), np.nan)
    for row, (own, values) in enumerate(parts):
        stacked[row, np.searchsorted(columns, own)] = values
    return columns, column_statistics.median(stacked)
