"""Explains what one side of a comparison has and the other lacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from benchgate.history.plan import Plan
from benchgate.identity import comparable, pool_of, same_context
from benchgate.results import group_into_runs
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment, Submission
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader


class Absences:
    def __init__(self, reader: RunReader, ancestors: Sequence[MeasuredRun]) -> None:
        self._reader = reader
        self._ancestors = ancestors

    def explain(self, measure: Measure, environment: Environment) -> pb.Reason.ValueType:
        """Why a series has no baseline, given that no ancestor's run of it failed."""
        if not self._ancestors:
            return pb.REASON_NO_MEASURED_ANCESTOR
        others = self._by_metric.get((measure.name, measure.metric), [])
        if any(other != measure and comparable(where, environment) for other, where in others):
            return pb.REASON_OTHER_UNIT
        elsewhere = [where for _, where in others if not comparable(where, environment)]
        if any(same_context(where, environment) for where in elsewhere):
            return pb.REASON_OTHER_MACHINE
        return pb.REASON_OTHER_CONTEXT if elsewhere else pb.REASON_NEW_BENCHMARK

    def nearest_on_other_machine(self, environment: Environment) -> float:
        """The distance of the newest ancestor that ran in this context on another machine."""
        others = {
            key
            for key, other in self._reader.environments.items()
            if same_context(other, environment) and not comparable(other, environment)
        }
        for run in reversed(self._ancestors) if others else ():
            if any(each.id in others for submission in run.submissions for each in submission.environments):
                return run.distance
        return float("inf")

    @cached_property
    def _by_metric(self) -> dict[tuple[str, str], list[tuple[Measure, Environment]]]:
        reader = self._reader
        distinct = {run.results.series.tobytes(): run.results.series for run in self._ancestors}
        by_metric = defaultdict(list)
        for key in {key for series in distinct.values() for key in series.tolist()}:
            measure = reader.measures[key]
            where = reader.environments[reader.series[key].environment_id]
            by_metric[measure.name, measure.metric].append((measure, where))
        return by_metric


def find_vanished(plan: Plan, reader: RunReader, verdict: pb.Verdict) -> None:
    """Holds each job that ran in full against the same job at its nearest ancestor."""

    def names(submissions: Iterable[Submission]) -> set[str]:
        measures = {reader.measures[key] for each in submissions for key in reader.series_of(each)}
        return {each.name for each in measures if not plan.settings.ignores(each.name, each.metric)}

    jobs = {job for each in _in_full_runs(plan.candidate) for job in _jobs(each)}
    present = names(plan.candidate)
    expected: dict[str, dict[str, int]] = defaultdict(dict)
    ancestors = [
        (measured.distance, measured.submissions) for measured in plan.window if measured.distance >= 0
    ]
    for distance, submissions in [(0, plan.paired_base), *ancestors]:
        if not jobs:
            break
        alike = [each for each in _in_full_runs(submissions) if not jobs.isdisjoint(_jobs(each))]
        for submission in alike:
            expected[submission.run.suite] |= dict.fromkeys(names([submission]), distance)
        jobs -= {job for each in alike for job in _jobs(each)}
    for suite, lags in sorted(expected.items()):
        verdict.suite_sizes[suite] = len(lags)
        for name in sorted(lags.keys() - present):
            verdict.vanished.add(name=name, suite=suite, baseline_lag=lags[name])


def _in_full_runs(submissions: Sequence[Submission]) -> list[Submission]:
    runs = [run for run in group_into_runs(submissions) if not any(each.run.partial for each in run)]
    return [each for run in runs for each in run]


def _jobs(submission: Submission) -> set[tuple[str, ...]]:
    return {(submission.run.suite, each.harness, *pool_of(each)) for each in submission.environments}
