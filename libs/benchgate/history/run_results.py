"""What a run's uploads add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchgate.model.results import Results, Series, results_of_run
from benchgate.v1.records_pb2 import Submission


def final_results(
    run: Sequence[Submission], stored: Mapping[int, Results], catalog: Mapping[int, Series]
) -> Results:
    results = results_of_run(run, stored)
    return (
        with_merged_sketches(results, sketches_of_run(run, stored), catalog) if results.sketches else results
    )


def sketches_of_run(run: Sequence[Submission], stored: Mapping[int, Results]) -> dict[int, list[bytes]]:
    """Each series' sketches, one from every shard that measured a part of its distribution."""
    sketches: dict[int, list[bytes]] = {}
    for shard in sorted({submission.run.shard.index for submission in run}):
        part = results_of_run([each for each in run if each.run.shard.index == shard], stored)
        for series, sketch in part.sketches.items():
            sketches.setdefault(series, []).append(sketch)
    return sketches


def with_merged_sketches(
    results: Results, sketches: Mapping[int, Sequence[bytes]], catalog: Mapping[int, Series]
) -> Results:
    """Percentiles do not average, so a series that several shards measured is read from their merged sketch."""
    split = {series: parts for series, parts in sketches.items() if len(parts) > 1}
    if not split:
        return results
    from benchgate.formats.distribution import merged_quantile

    values = results.values.copy()
    for position, series in enumerate(results.series.tolist()):
        if series in split and series not in results.errors:
            values[position] = merged_quantile(split[series], catalog[series].quantile)
    return replace(results, values=values)
