"""Stores an upload: series, raw results, points and profiles, and last the markers that make them visible."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from benchgate.errors import Conflict
from benchgate.model.identity import entry_id, hash64, run_key
from benchgate.model.results import Results, Series, SeriesIds, results_of_run
from benchgate.store import Store
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE, ON_COLLISION_SKIP_EXISTING, Receipt
from benchgate.v1.records_pb2 import JournalEntry, Run, Submission
from benchgate_ingest.ancestry import commit_entries
from benchgate_ingest.upload import Upload, UploadedRun, content_hash
from benchgate_ingest.validation import check_lengths


def store_upload(store: Store, upload: Upload) -> tuple[list[Receipt], list[Submission]]:
    """Stores what is new. Returns a receipt for each run, and the submissions that were added."""
    runs: dict[tuple[object, ...], list[Submission]] = defaultdict(list)
    with store.journals.current(upload.repository) as journal:
        entries = commit_entries(journal, upload.commits, [each.header.run.revision for each in upload.runs])
        now = journal.next_time()
        known = {*journal.settings_texts, *journal.decisions.versions}
        for submission in journal.of_runs({each.header.run.run_id for each in upload.runs}):
            runs[run_key(submission)].append(submission)
    earlier_ids = [submission.id for run in runs.values() for submission in run]
    stored = store.results.read(upload.repository, earlier_ids, samples=True)

    def store_once(record: JournalEntry) -> int:
        """Returns the id of a record that many runs share."""
        if (key := entry_id(record)) not in known:
            known.add(key)
            entries.append(record)
        return key

    receipts = []
    added: list[Submission] = []
    for uploaded in upload.runs:
        submission = Submission(
            run=uploaded.header.run, environments=uploaded.environments, profiles=uploaded.profiles
        )
        if uploaded.header.HasField("settings"):
            submission.settings_id = store_once(JournalEntry(settings=uploaded.header.settings))
        if uploaded.header.versions.by_function:
            check_lengths("a benchmark with a version", uploaded.header.versions.by_function)
            submission.versions_id = store_once(JournalEntry(versions=uploaded.header.versions))
        earlier = runs[run_key(submission)]
        results, submission.overwrites = _results_to_store(uploaded, earlier, stored, upload.series)
        receipts.append(_receipt(uploaded, results))
        # With no new result it may still be news, as when a pull request's commit lands on main.
        if len(results) or _description(submission) not in map(_description, earlier):
            replaced = [str(each.id) for each in earlier if submission.overwrites]
            content = uploaded.content if results is uploaded.results else content_hash(results)
            submission.id = hash64(_description(submission), str(content), *replaced)
            submission.result_count = len(results)
            submission.store_time.FromNanoseconds(now + len(added))  # keeps the order within the call
            stored[submission.id] = results
            earlier.append(submission)
            added.append(submission)

    store.series.add(upload.repository, upload.series.in_parts())
    store.results.write(upload.repository, {each.id: stored[each.id] for each in added})
    store.profiles.write(upload.repository, upload.profiles)
    store.journals.append(upload.repository, entries + [JournalEntry(submission=each) for each in added])
    return receipts, added


def _description(submission: Submission) -> bytes:
    """Returns what the run says of itself, without what differs between two tries at one upload."""
    run = Run()
    run.CopyFrom(submission.run)
    run.ClearField("measure_time")
    run.ClearField("provenance")
    records = [submission.settings_id, *filter(None, [submission.versions_id])]
    records += [hash64(each.name, str(each.id)) for each in submission.profiles or ()]
    return run.SerializeToString(deterministic=True) + b"".join(key.to_bytes(8, "little") for key in records)


def _receipt(uploaded: UploadedRun, stored: Results) -> Receipt:
    results = uploaded.results
    return Receipt(
        run_id=uploaded.header.run.run_id,
        stored_count=len(stored),
        existing_count=len(results) - len(stored),
        errored_count=len(results.errors) - len(results.skipped),
        machine_keys=sorted({environment.machine_key for environment in uploaded.environments}),
        profile_count=len(uploaded.profiles),
    )


def _results_to_store(
    uploaded: UploadedRun,
    earlier: Sequence[Submission],
    stored: Mapping[int, Results],
    catalog: Mapping[int, Series],
) -> tuple[Results, bool]:
    """Returns what an upload adds to its run, and whether that replaces anything. A result's key is (run, series)."""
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
    """Returns the series whose results differ. Both sides hold the same series."""

    def unequal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))

    differs = unequal(old.values, new.values) | unequal(old.intervals, new.intervals).any(axis=0)
    has_samples = old.samples.counts > 0  # retention may have dropped them
    differs |= has_samples & (old.samples.counts != new.samples.counts)
    alike = np.flatnonzero(has_samples & ~differs)
    old_samples, new_samples = old.samples.take(alike), new.samples.take(alike)
    changed = np.flatnonzero(unequal(old_samples.values, new_samples.values))
    differs[alike[np.searchsorted(old_samples.offsets, changed, "right") - 1]] = True
    # Not why a result failed, which an archive does not keep.
    sparse = (old.errors.keys() ^ new.errors.keys()) | (old.skipped ^ new.skipped)
    sparse |= {key for key, _ in old.sketches.items() ^ new.sketches.items()}
    return np.union1d(new.series[differs], np.array(list(sparse), np.uint64))
