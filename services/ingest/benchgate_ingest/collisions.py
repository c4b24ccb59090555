"""The key of a result is (run, series). This decides what an upload adds to a run that already exists."""

from collections.abc import Mapping, Sequence

import numpy as np

from benchgate.errors import Conflict
from benchgate.model.results import Results, Series, SeriesIds, results_of_run
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE, ON_COLLISION_SKIP_EXISTING
from benchgate.v1.records_pb2 import Submission
from benchgate_ingest.upload import UploadedRun


def results_to_store(
    uploaded: UploadedRun,
    earlier: Sequence[Submission],
    stored: Mapping[int, Results],
    catalog: Mapping[int, Series],
) -> tuple[Results, bool]:
    """What is new, and whether it replaces anything."""
    if not earlier:
        return uploaded.results, False
    run = uploaded.header.run
    held = results_of_run(earlier, stored)
    if held.sketches:
        # Shards each measure a part of one distribution, so only the same shard can collide.
        own = results_of_run([each for each in earlier if each.run.shard.index == run.shard.index], stored)
        elsewhere = held.without(np.array([*held.sketches, *own.series.tolist()], np.uint64))
        held = Results.joined([own, elsewhere])
    shared, old, new = np.intersect1d(held.series, uploaded.results.series, return_indices=True)
    different = _different(held.take(old), uploaded.results.take(new))
    if not len(different) or uploaded.header.on_collision == ON_COLLISION_SKIP_EXISTING:
        return uploaded.results.without(shared), False
    if uploaded.header.on_collision == ON_COLLISION_OVERWRITE:
        return uploaded.results.without(np.setdiff1d(shared, different)), True
    example = min(catalog[series] for series in different.tolist())
    raise Conflict(
        f"run {run.run_id} already has other results for {len(different)} series, such as {example.name} "
        f"({example.metric}). If this is another measurement, give it its own --run-id; if another "
        "configuration, --context KEY=VALUE. Otherwise pass --skip-existing or --overwrite."
    )


def _different(old: Results, new: Results) -> SeriesIds:
    def unequal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))

    differs = unequal(old.values, new.values) | unequal(old.intervals, new.intervals).any(axis=0)
    has_samples = old.samples.counts > 0  # retention may have dropped them
    differs |= has_samples & (old.samples.counts != new.samples.counts)
    alike = np.flatnonzero(has_samples & ~differs)
    old_samples, new_samples = old.samples.take(alike), new.samples.take(alike)
    changed = np.flatnonzero(unequal(old_samples.values, new_samples.values))
    differs[alike[np.searchsorted(old_samples.offsets, changed, "right") - 1]] = True
    sparse = {key for key, _ in old.errors.items() ^ new.errors.items()} | (old.skipped ^ new.skipped)
    sparse |= {key for key, _ in old.sketches.items() ^ new.sketches.items()}
    return np.union1d(new.series[differs], np.array(list(sparse), np.uint64))
