"""Gathers the messages of one Submit call into validated runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.formats.profiles.packing import check_amount, check_profile
from benchgate.model.identity import hash64, hash64_with_long_text, is_turns
from benchgate.model.limits import (
    MAX_BATCHES_PER_UPLOAD,
    MAX_COMMITS_PER_UPLOAD,
    MAX_RESULTS_PER_RUN,
    MAX_RUNS_PER_UPLOAD,
    MAX_UPLOAD_BYTES,
)
from benchgate.model.results import Results
from benchgate.model.settings import parse_settings
from benchgate.v1.ingest_pb2 import RunHeader, RunPart, SubmitRequest
from benchgate.v1.profiles_pb2 import BenchmarkProfile, ProfileReference
from benchgate.v1.records_pb2 import Commit, Environment
from benchgate_ingest.batches import RunColumns
from benchgate_ingest.layouts import UploadedSeries, layout_of
from benchgate_ingest.validation import tidy_commit, tidy_run


@dataclass(slots=True)
class UploadedRun:
    header: RunHeader
    environments: list[Environment]
    results: Results  # sorted by series
    content: int  # their hash
    profiles: list[ProfileReference]


@dataclass(slots=True)
class Upload:
    """All that one Submit call sent. Each of its runs becomes one submission."""

    repository: str = ""
    runs: list[UploadedRun] = field(default_factory=list)
    series: UploadedSeries = field(default_factory=UploadedSeries)
    commits: list[Commit] = field(default_factory=list)
    profiles: dict[int, bytes] = field(default_factory=dict)  # serialised, by id


def read_upload(requests: Iterable[SubmitRequest]) -> Upload:
    """Returns the call's runs and commits, validated. Nothing is stored yet."""
    upload = Upload()
    header: RunHeader | None = None
    columns, environments = RunColumns(), dict[int, Environment]()
    profiles: list[ProfileReference] = []
    for part in _run_parts(requests, upload.commits):
        if part.HasField("header"):
            if header is not None:
                _add_run(upload, header, columns.finish(), environments, profiles)
            header = deepcopy(part.header)  # the original would keep its whole request in memory
            columns, environments, profiles = RunColumns(), {}, []
            _check_header(upload, header)
        elif header is None:
            raise InvalidInput("the upload's first run has no header")
        for batch in part.results[:]:  # a slice of a message's field is quicker to go through
            if columns.result_count + len(batch.names) > MAX_RESULTS_PER_RUN:
                raise InvalidInput(f"the run has over {MAX_RESULTS_PER_RUN:,} results; split it with --suite")
            layout = layout_of(upload.repository, batch)
            columns.add_batch(batch, layout)
            upload.series.add(upload.repository, layout)
            environments[layout.environment.id] = layout.environment
        if part.more_samples:
            columns.add_samples(part.more_samples)
        if part.profiles:
            profiles += (_add_profile(upload, each) for each in part.profiles)
    if header is None:
        raise InvalidInput("the upload has no run")
    _add_run(upload, header, columns.finish(), environments, profiles)
    for commit in upload.commits:
        tidy_commit(commit)
    return upload


def _run_parts(requests: Iterable[SubmitRequest], commits: list[Commit]) -> Iterator[RunPart]:
    """Yields the parts of the runs, within the limits of an upload. It adds the commits between them to `commits`."""
    size = runs = batches = profiles = profile_bytes = 0
    for request in requests:
        size += request.ByteSize()
        if size > MAX_UPLOAD_BYTES:
            raise InvalidInput(f"the upload is over {MAX_UPLOAD_BYTES >> 20} MiB; send it in several calls")
        parts = request.runs[:]
        runs += sum(part.HasField("header") for part in parts)
        batches += sum(len(part.results) for part in parts)
        for count, most, what in (
            (runs, MAX_RUNS_PER_UPLOAD, "runs"),
            (batches, MAX_BATCHES_PER_UPLOAD, "batches"),
            (len(commits) + len(request.commits), MAX_COMMITS_PER_UPLOAD, "commits"),
        ):
            if count > most:
                raise InvalidInput(f"the upload has over {most:,} {what}; send it in several calls")
        for profile in (each for part in parts for each in part.profiles or ()):
            profiles, profile_bytes = profiles + 1, profile_bytes + profile.ByteSize()
            check_amount(profiles, profile_bytes)
        commits += map(deepcopy, request.commits)  # originals would keep the whole request in memory
        yield from parts


def content_hash(results: Results) -> int:
    columns = (
        results.series,
        results.values,
        results.intervals,
        results.samples.offsets,
        results.samples.values,
    )
    sparse: tuple[Sequence[object], ...] = (
        sorted(results.errors.items()),
        sorted(results.skipped),
        sorted(results.sketches.items()),
    )

    def sparse_repr() -> Iterator[str]:
        """Yields `repr(sparse)` in pieces. Stored ids depend on this exact text."""
        for opening, items in zip(("([", "], [", "], ["), sparse, strict=True):
            yield opening
            for index, item in enumerate(items):
                yield f"{', ' if index else ''}{item!r}"
        yield "])"

    return hash64_with_long_text([each.ravel().view(np.uint8).data for each in columns], sparse_repr)


def _check_header(upload: Upload, header: RunHeader) -> None:
    tidy_run(header.run)
    parse_settings(header.settings.text)
    if upload.repository not in ("", header.run.revision.repository):
        raise InvalidInput("an upload holds runs of several repositories; send each in its own call")
    upload.repository = header.run.revision.repository


def _add_profile(upload: Upload, sent: BenchmarkProfile) -> ProfileReference:
    check_profile(sent)
    data = sent.profile.SerializeToString(deterministic=True)
    upload.profiles[key := hash64(data)] = data
    return ProfileReference(name=sent.name, cost=sent.profile.cost, id=key)


def _add_run(
    upload: Upload,
    header: RunHeader,
    results: Results,
    environments: dict[int, Environment],
    profiles: list[ProfileReference],
) -> None:
    run = header.run
    # Any other run counts as a measurement, so profiles alone could pass a check or clear a failure.
    if not len(results) and not (run.harness_failure or run.empty or (profiles and is_turns(run))):
        raise InvalidInput("the run has no results; if there was nothing to measure, use `submit --empty`")
    if len(results) and run.empty:
        raise InvalidInput("the run is declared empty, but has results; leave out one or the other")
    if len(twice := results.series[1:][results.series[1:] == results.series[:-1]]):
        first = upload.series[int(twice[0])]
        raise InvalidInput(f"{first.name} ({first.metric}) comes twice in the run; send repeats as samples")
    if len({(each.name, each.cost) for each in profiles}) < len(profiles):
        [((name, _), count)] = Counter((each.name, each.cost) for each in profiles).most_common(1)
        raise InvalidInput(f"{name[:80]!r} has {count} profiles of the same cost in the run; send one")
    content = content_hash(results)
    if not run.run_id:
        run.run_id = f"{hash64(run.revision.commit, run.revision.diff_hash, str(content)):016x}"
    upload.runs.append(
        UploadedRun(header, [environments[key] for key in sorted(environments)], results, content, profiles)
    )
