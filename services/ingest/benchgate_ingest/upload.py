"""Gathers the messages of one Submit call into validated runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.identity import hash64
from benchgate.limits import MAX_RESULTS_PER_RUN, MAX_UPLOAD_BYTES
from benchgate.results import Results, Series
from benchgate.settings import parse_settings
from benchgate.stats.evidence import Floats
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, SubmitRequest
from benchgate.v1.records_pb2 import Commit, Environment
from benchgate_ingest.batches import read_batch
from benchgate_ingest.validation import tidy_commit, tidy_run


@dataclass(slots=True)
class UploadedRun:
    header: RunHeader
    environments: list[Environment]
    results: Results  # sorted by series
    content: int  # their hash


@dataclass(slots=True)
class Upload:
    repository: str = ""
    runs: list[UploadedRun] = field(default_factory=list)
    series: dict[int, Series] = field(default_factory=dict)
    commits: list[Commit] = field(default_factory=list)


def read_upload(requests: Iterable[SubmitRequest]) -> Upload:
    upload = Upload()
    header: RunHeader | None = None
    batches: list[tuple[ResultBatch, list[Floats]]] = []
    size = result_count = 0
    for request in requests:
        size += request.ByteSize()
        result_count += len(request.results.names)
        if size > MAX_UPLOAD_BYTES:
            raise InvalidInput(f"the upload is over {MAX_UPLOAD_BYTES >> 20} MiB; send it in several calls")
        if result_count > MAX_RESULTS_PER_RUN:
            raise InvalidInput(f"the run has over {MAX_RESULTS_PER_RUN:,} results; split it with --suite")
        match request.WhichOneof("part"):
            case "header":
                if header is not None:
                    _add_run(upload, header, batches)
                header, batches, result_count = request.header, [], 0
                _check_header(upload, header)
            case "results" if header is not None:
                batches.append((request.results, []))
            case "more_samples" if batches:
                batches[-1][1].append(np.asarray(request.more_samples.samples, np.float64))
            case "commits":
                upload.commits += request.commits.commits
            case _:
                raise InvalidInput(
                    "an upload is a header, then its results, each followed by its more_samples"
                )
    if header is None:
        raise InvalidInput("the upload has no header, so no run")
    _add_run(upload, header, batches)
    for commit in upload.commits:
        tidy_commit(commit)
    return upload


def content_hash(results: Results) -> int:
    columns = (
        results.series,
        results.values,
        results.intervals,
        results.samples.offsets,
        results.samples.values,
    )
    sparse = (sorted(results.errors.items()), sorted(results.skipped), sorted(results.sketches.items()))
    return hash64(*(column.tobytes() for column in columns), repr(sparse))


def _check_header(upload: Upload, header: RunHeader) -> None:
    tidy_run(header.run)
    parse_settings(header.settings.text)
    if upload.repository not in ("", header.run.revision.repository):
        raise InvalidInput("an upload holds runs of several repositories; send each in its own call")
    upload.repository = header.run.revision.repository


def _add_run(upload: Upload, header: RunHeader, batches: list[tuple[ResultBatch, list[Floats]]]) -> None:
    parts = []
    environments: dict[int, Environment] = {}
    for batch, more_samples in batches:
        results, series = read_batch(upload.repository, batch, more_samples)
        parts.append(results)
        upload.series.update(series)
        environment = environments.setdefault(batch.environment.id, Environment())
        environment.CopyFrom(batch.environment)  # a copy, so that the batch's memory is freed
    results = Results.joined(parts)
    results = results.take(np.argsort(results.series))
    run = header.run
    if not len(results) and not run.harness_failure:
        raise InvalidInput("the run has no results")
    if len(twice := results.series[1:][results.series[1:] == results.series[:-1]]):
        first = upload.series[int(twice[0])]
        raise InvalidInput(f"{first.name} ({first.metric}) comes twice in the run; send repeats as samples")
    content = content_hash(results)
    if not run.run_id:
        run.run_id = f"{hash64(run.revision.commit, run.revision.diff_hash, str(content)):016x}"
    upload.runs.append(
        UploadedRun(header, [environments[key] for key in sorted(environments)], results, content)
    )
