"""Stores an upload: series, raw results and points, and last the markers that make them visible."""

from collections import defaultdict

from benchgate.model.identity import hash64
from benchgate.model.results import Results, run_key
from benchgate.store import Store
from benchgate.store.journals import entry_id
from benchgate.v1.ingest_pb2 import Receipt
from benchgate.v1.records_pb2 import JournalEntry, Run, Submission
from benchgate_ingest.ancestry import commit_entries
from benchgate_ingest.collisions import results_to_store
from benchgate_ingest.upload import Upload, UploadedRun, content_hash
from benchgate_ingest.validation import check_lengths


def store_upload(store: Store, upload: Upload) -> tuple[list[Receipt], list[Submission]]:
    """A receipt for each run, and the submissions that are new."""
    runs: dict[tuple[object, ...], list[Submission]] = defaultdict(list)
    with store.journals.current(upload.repository) as journal:
        entries = commit_entries(journal, upload.commits, [each.header.run.revision for each in upload.runs])
        now = journal.next_time()
        known = {*journal.settings_texts, *journal.decisions.versions}
        for run_id in {each.header.run.run_id for each in upload.runs}:
            for submission in journal.of_run(run_id):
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
        submission = Submission(run=uploaded.header.run, environments=uploaded.environments)
        if uploaded.header.HasField("settings"):
            submission.settings_id = store_once(JournalEntry(settings=uploaded.header.settings))
        if uploaded.header.versions.by_function:
            check_lengths("a benchmark with a version", uploaded.header.versions.by_function)
            submission.versions_id = store_once(JournalEntry(versions=uploaded.header.versions))
        earlier = runs[run_key(submission)]
        results, submission.overwrites = results_to_store(uploaded, earlier, stored, upload.series)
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
    store.journals.append(upload.repository, entries + [JournalEntry(submission=each) for each in added])
    return receipts, added


def _description(submission: Submission) -> bytes:
    """What the run says of itself, without what differs between two tries at one upload."""
    run = Run()
    run.CopyFrom(submission.run)
    run.ClearField("measure_time")
    run.ClearField("provenance")
    records = [submission.settings_id, *filter(None, [submission.versions_id])]
    return run.SerializeToString(deterministic=True) + b"".join(key.to_bytes(8, "little") for key in records)


def _receipt(uploaded: UploadedRun, stored: Results) -> Receipt:
    results = uploaded.results
    return Receipt(
        run_id=uploaded.header.run.run_id,
        stored_count=len(stored),
        existing_count=len(results) - len(stored),
        errored_count=len(results.errors) - len(results.skipped),
        machine_keys=sorted({environment.machine_key for environment in uploaded.environments}),
    )
