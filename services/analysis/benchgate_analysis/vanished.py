"""Finds the benchmarks and metrics that the baseline has and the candidate lacks."""

from collections import defaultdict
from collections.abc import Sequence

from benchgate.history.plan import Plan
from benchgate.identity import pool_of
from benchgate.results import run_key
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.verdict_pb2 import Verdict
from benchgate_analysis.runs import RunReader

Job = tuple[str, ...]  # a suite in one leg of a matrix
_ANY_METRIC = ""


def find_vanished(plan: Plan, reader: RunReader, verdict: Verdict) -> None:
    """Holds each job that ran in full against the same job at its nearest ancestor."""
    ancestors = [(each.distance, each.submissions) for each in plan.window if each.distance >= 0]
    sizes: dict[str, set[str]] = defaultdict(set)
    gone: dict[tuple[str, str, str], int] = {}
    for job in _full_runs(plan.candidate):
        expected: dict[tuple[str, str], int] = {}
        for distance, submissions in [(0, plan.paired_base), *ancestors]:
            if alike := _full_runs(submissions).get(job):
                expected = dict.fromkeys(_reported(plan, reader, job, alike), distance) | expected
                if _is_whole(alike):
                    break
        # A benchmark that moved to another suite has not vanished.
        present = _reported(plan, reader, job, plan.candidate) if expected else set()
        names = {name for name, _ in present}
        for name, metric in expected.keys() - present:
            if name not in names:
                gone[job[0], name, _ANY_METRIC] = expected[name, metric]
            elif metric != _ANY_METRIC and (name, _ANY_METRIC) not in present:
                gone[job[0], name, metric] = expected[name, metric]
        sizes[job[0]].update(name for name, _ in expected)
    for (suite, name, metric), lag in sorted(gone.items()):
        verdict.vanished.add(name=name, metric=metric, suite=suite, baseline_lag=lag)
    verdict.suite_sizes.update({suite: len(known) for suite, known in sizes.items()})


def _reported(
    plan: Plan, reader: RunReader, job: Job, submissions: Sequence[Submission]
) -> set[tuple[str, str]]:
    """Names and metrics. A benchmark that failed or was skipped does not say which metrics it has."""
    pools = {key for key, environment in reader.environments.items() if pool_of(environment) == job[1:]}
    ignores, reported = plan.settings.ignores, set()
    for results in map(reader.results_of, submissions):
        for key in results.series.tolist():
            name, metric, *_ = reader.measures[key]
            if reader.series[key].environment_id in pools and not ignores(name, metric):
                reported.add((name, _ANY_METRIC if key in results.errors else metric))
    return reported


def _full_runs(submissions: Sequence[Submission]) -> dict[Job, list[Submission]]:
    """Submitting a run's results again with --partial makes that job's part of the run partial."""
    pairs = [
        (job, each)
        for each in submissions
        for job in {(each.run.suite, *pool_of(one)) for one in each.environments}
    ]
    partial = {(job, run_key(each)) for job, each in pairs if each.run.partial}
    jobs = defaultdict(list)
    for job, each in pairs:
        if (job, run_key(each)) not in partial:
            jobs[job].append(each)
    return jobs


def _is_whole(submissions: Sequence[Submission]) -> bool:
    """A run that crashed or lacks a shard does not say what the suite holds."""
    succeeded = [each.run for each in submissions if not each.run.harness_failure]
    return any(
        {run.shard.index for run in succeeded} >= set(range(1, each.shard.count + 1)) for each in succeeded
    )
