"""Adds a run's uploads up to one result for each series."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from benchgate.model.results import Results, Series, results_of_run
from benchgate.v1.records_pb2 import Submission


def final_results(
    run: Sequence[Submission], stored: Mapping[int, Results], catalog: Mapping[int, Series]
) -> Results:
    """Returns the run's results. Percentiles do not average, so those of several shards come from merged sketches."""
    results = results_of_run(run, stored)
    if not results.sketches:
        return results
    from benchgate.formats.distribution import merged_quantile

    sketches = defaultdict(list)
    for shard in sorted({each.run.shard.index for each in run}):
        part = results_of_run([each for each in run if each.run.shard.index == shard], stored)
        for series, sketch in part.sketches.items():
            sketches[series].append(sketch)
    values = results.values.copy()
    for position, series in enumerate(results.series.tolist()):
        if len(sketches[series]) > 1 and series not in results.errors:
            values[position] = merged_quantile(sketches[series], catalog[series].quantile)
    return replace(results, values=values)
