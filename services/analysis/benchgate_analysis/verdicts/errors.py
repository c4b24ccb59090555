"""Which of a candidate's failures stand. Only a later usable result clears one."""

from collections.abc import Sequence

from benchgate.model.identity import machine_key
from benchgate.v1.records_pb2 import Environment
from benchgate_analysis.runs import MeasuredRun, RunReader


def standing_errors(reader: RunReader, runs: Sequence[MeasuredRun]) -> dict[int, str]:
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
    """A machine that was given its key is a job of its own, not one that a pool happened to hand out."""
    is_named = environment.machine_key != machine_key(environment.machine)
    context = repr(sorted(environment.context.items()))
    return (environment.testbed, context, environment.machine_key if is_named else "")
