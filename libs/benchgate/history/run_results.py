"""What a run's uploads add up to."""

from collections.abc import Mapping, Sequence

from benchgate.results import Results, Series, results_of_run, sketches_of_run, with_merged_sketches
from benchgate.v1.records_pb2 import Submission


def final_results(
    run: Sequence[Submission], stored: Mapping[int, Results], catalog: Mapping[int, Series]
) -> Results:
    results = results_of_run(run, stored)
    return (
        with_merged_sketches(results, sketches_of_run(run, stored), catalog) if results.sketches else results
    )
