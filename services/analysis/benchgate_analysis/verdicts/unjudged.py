"""Why a series is not judged: it has no baseline, it failed, or its name may stand for another benchmark."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from benchgate.history.decisions import Versions
from benchgate.history.plan import Plan
from benchgate.model.identity import comparable, machine_key, same_context
from benchgate.report.rows import clear_baseline
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment, Submission
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader, series_in
from benchgate_analysis.succession import NUMBERED, stems_of


class Absences:
    """Explains why a series has no baseline, or only an old one."""

    def __init__(self, reader: RunReader, ancestors: Sequence[MeasuredRun]) -> None:
        self._reader = reader
        self._ancestors = ancestors

    def explain(self, measure: Measure, environment: Environment) -> pb.Reason.ValueType:
        """Returns why a series has no baseline, given that no ancestor's run of it failed."""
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
        """Returns the distance of the newest ancestor that ran in this context on another machine."""
        others = {
            key
            for key, other in self._reader.environments.items()
            if same_context(other, environment) and not comparable(other, environment)
        }
        for run in reversed(self._ancestors) if others else ():
            if any(each.id in others for submission in run.submissions for each in submission.environments):
                return run.distance
        return float("inf")

    def set_aside_regrouped(self, environment: Environment, rows: Sequence[pb.Row]) -> None:
        """Marks the rows whose name may be another case's, since they ran beside other namesakes than the base did.

        A case that runs alone loses what told it apart, and numbered ones move up when one of them goes.
        """
        reader, names = self._reader, {row.name for row in rows}
        here = {key for key, other in reader.environments.items() if comparable(other, environment)}
        stems = {
            key: stem
            for key, measure in reader.measures.items()
            for stem, is_numbered in [_nearest_stem(measure.name)]
            if stem is not None and (is_numbered or stem in names)
        }
        if not (shared := set(stems.values())):
            return
        stems |= {key: measure.name for key, measure in reader.measures.items() if measure.name in shared}
        seen: defaultdict[str, defaultdict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for run in self._ancestors:
            for key in stems.keys() & run.results.series.tolist():
                if reader.series[key].environment_id in here:
                    seen[stems[key]][run.distance].add(reader.measures[key].name)
        own: defaultdict[str, set[str]] = defaultdict(set)
        for key, stem in stems.items():
            own[stem] |= names & {reader.measures[key].name}
        for row in rows:
            if row.rule == "static" or (stem := stems.get(row.series_id, "")) not in seen:
                continue
            theirs = seen[stem][min(seen[stem])]
            is_lone = own[stem] == {stem} and stem not in theirs
            if is_lone or (NUMBERED.search(row.name) and row.name in theirs and own[stem] != theirs):
                row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_OTHER_NAMESAKES
                clear_baseline(row)

    @cached_property
    def _by_metric(self) -> dict[tuple[str, str], list[tuple[Measure, Environment]]]:
        reader = self._reader
        by_metric = defaultdict(list)
        for key in series_in(self._ancestors):
            measure = reader.measures[key]
            where = reader.environments[reader.series[key].environment_id]
            by_metric[measure.name, measure.metric].append((measure, where))
        return by_metric


@lru_cache(maxsize=1 << 16)  # run after run has the same names
def _nearest_stem(name: str) -> tuple[str | None, bool]:
    """Returns what a case would be called if it had no namesake, and whether only its place tells it from them."""
    stems = stems_of(name)
    return (stems[-1], bool(NUMBERED.search(name))) if stems else (None, False)


def standing_errors(reader: RunReader, runs: Sequence[MeasuredRun]) -> dict[int, str]:
    """Returns the candidate's failures by series, less those that a later usable result has cleared."""
    if not any(run.results.errors for run in runs):
        return {}
    pools = {key: _job_of(environment) for key, environment in reader.environments.items()}

    # A re-run may land on another machine, and a failed benchmark may not know its metrics.
    def benchmark(series: int) -> tuple[str, tuple[str, ...]]:
        return reader.measures[series].name, pools[reader.series[series].environment_id]

    standing: dict[int, str] = {}
    for run in runs:
        errors, skipped = run.results.errors, run.results.skipped
        ran = {benchmark(series) for series in run.results.series.tolist() if series not in errors}
        standing = {series: text for series, text in standing.items() if benchmark(series) not in ran}
        standing |= {series: text for series, text in errors.items() if series not in skipped}
    return standing


def _job_of(environment: Environment) -> tuple[str, ...]:
    """Returns what tells CI jobs apart. A machine that was given its key counts, unlike one that a pool handed out."""
    is_named = environment.machine_key != machine_key(environment.machine)
    context = repr(sorted(environment.context.items()))
    return (environment.testbed, context, environment.machine_key if is_named else "")


def set_aside_edited(plan: Plan, environment: Environment, rows: Sequence[pb.Row]) -> None:
    """Marks as not comparable the rows whose benchmark has another version than at its baseline."""
    if not any(each.versions_id for each in plan.candidate):
        return

    def versions(submissions: Sequence[Submission]) -> Versions:
        here = [
            each for each in submissions if any(comparable(one, environment) for one in each.environments)
        ]
        return Versions(plan.versions, here)

    own, paired = versions(plan.candidate), versions(plan.paired_base)
    by_lag = {each.distance: each.submissions for each in plan.window}
    at_lag = cache(lambda lag: versions(by_lag.get(lag, ())))
    for row in rows:
        is_relative = row.HasField("baseline") and row.rule != "static"
        if is_relative and own.differs_from(paired if row.paired else at_lag(row.baseline_lag), row.name):
            row.status, row.reason = pb.STATUS_NOT_COMPARABLE, pb.REASON_BENCHMARK_EDITED
            clear_baseline(row)
