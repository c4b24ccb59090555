"""Reads a window of history into the series that are watched."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from benchgate.history.decisions import blessed_places
from benchgate.history.watch import WatchPlan
from benchgate.identity import same_context
from benchgate.stats.evidence import Floats
from benchgate_analysis.runs import MeasuredRun, RunReader
from benchgate_analysis.watcher.layout import Job, Track, Watched, pools_of
from benchgate_analysis.watcher.matrix import fill_matrix
from benchgate_analysis.watcher.window import Window

_COMMITS_PER_READ = 100  # bounds the memory that a read takes on the way


@dataclass(frozen=True, slots=True)
class Reading:
    watched: list[Watched]  # every series that the reader knows of
    columns: list[tuple[Watched, Track]]  # those that the settings do not ignore
    values: Floats  # [rows, columns]; the tracks' cells are views of it


def read_window(reader: RunReader, plan: WatchPlan, window: Window) -> Reading:
    runs = [
        run
        for start in reversed(range(0, len(window.commits), _COMMITS_PER_READ))
        for run in reader.read(window.commits[start : start + _COMMITS_PER_READ], samples=False)
    ]
    watched = _watched(reader, plan, runs)
    # Series that ran together cancel each other's noise, so they are neighbours.
    columns = sorted(
        ((each, track) for each in watched for track in each.tracks),
        key=lambda column: (column[0].is_ignored, column[1].environment.id, column[0].job),
    )
    values = fill_matrix([track for _, track in columns], runs, len(plan.line) - 1)
    for each in watched:
        each.tracks.sort(key=lambda track: -track.last)
    columns = [(each, track) for each, track in columns if not each.is_ignored]
    return Reading(watched, columns, values[:, : len(columns)])


def _watched(reader: RunReader, plan: WatchPlan, runs: Sequence[MeasuredRun]) -> list[Watched]:
    jobs, failures = _jobs(runs, reader), _failures(runs, reader, len(plan.line) - 1)
    settings, watched = plan.settings, []
    for measure, environment, tracks in pools_of(reader, plan.line.environments):
        selectors = (measure.name, measure.metric, environment.testbed)
        failed = failures.get(measure.name, {}).items()
        watched.append(
            Watched(
                measure,
                environment,
                tracks,
                job=max(jobs.get(key, ("", 0)) for track in tracks for key in track.series_ids),
                policy=settings.policy_for(*selectors, plan.branch),
                is_ignored=settings.ignores(measure.name, measure.metric),
                blessed=max(blessed_places(plan.blessings, *selectors), default=-1),
                failed=max(
                    (at for key, at in failed if same_context(reader.environments[key], environment)),
                    default=-1,
                ),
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


def _failures(runs: Sequence[MeasuredRun], reader: RunReader, tip: int) -> dict[str, dict[int, int]]:
    """Where each benchmark last failed, by environment. A failed benchmark may not know its metrics."""
    failures: dict[str, dict[int, int]] = defaultdict(dict)
    for run in runs:
        for key in run.results.errors.keys() - run.results.skipped:
            failures[reader.measures[key].name][reader.series[key].environment_id] = tip - run.distance
    return failures
