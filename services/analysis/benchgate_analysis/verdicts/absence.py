"""Explains why a series has no baseline, or only an old one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from benchgate.model.identity import comparable, same_context
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment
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
