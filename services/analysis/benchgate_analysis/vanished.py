"""Finds the benchmarks that the baseline has and the candidate lacks."""

from collections import defaultdict
from collections.abc import Sequence

from benchgate.history.plan import Plan
from benchgate.identity import pool_of
from benchgate.results import run_key
from benchgate.v1.records_pb2 import Submission
from benchgate.v1.verdict_pb2 import Verdict
from benchgate_analysis.runs import RunReader

Job = tuple[str, ...]  # a suite in one leg of a matrix


def find_vanished(plan: Plan, reader: RunReader, verdict: Verdict) -> None:
    """Holds each job that ran in full against the same job at its nearest ancestor."""

    def names(job: Job, submissions: Sequence[Submission]) -> set[str]:
        pools = {key for key, environment in reader.environments.items() if pool_of(environment) == job[1:]}
        series = {key for each in submissions for key in reader.series_of(each)}
        measures = [reader.measures[key] for key in series if reader.series[key].environment_id in pools]
        return {each.name for each in measures if not plan.settings.ignores(each.name, each.metric)}

    ancestors = [(each.distance, each.submissions) for each in plan.window if each.distance >= 0]
    sizes: dict[str, set[str]] = {}
    gone: dict[tuple[str, str], int] = {}
    for job in _full_runs(plan.candidate):
        expected: dict[str, int] = {}
        for distance, submissions in [(0, plan.paired_base), *ancestors]:
            if alike := _full_runs(submissions).get(job):
                expected = dict.fromkeys(names(job, alike), distance) | expected
                if _is_whole(alike):
                    break
        # A benchmark that moved to another suite has not vanished.
        missing = expected.keys() - names(job, plan.candidate) if expected else set()
        gone |= {(job[0], name): expected[name] for name in missing}
        sizes.setdefault(job[0], set()).update(expected)
    for (suite, name), lag in sorted(gone.items()):
        verdict.vanished.add(name=name, suite=suite, baseline_lag=lag)
    verdict.suite_sizes.update({suite: len(known) for suite, known in sizes.items()})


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
