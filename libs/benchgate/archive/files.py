"""Encodes and decodes an archive's files, as `proto/benchgate/v1/archive.proto` describes them."""

import hashlib
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from google.protobuf.message import DecodeError

from benchgate.errors import InvalidInput
from benchgate.model.arrays import Repeats
from benchgate.model.identity import entry_id, hash64, series_id
from benchgate.model.results import Results, Series, SeriesIds
from benchgate.v1.archive_pb2 import ArchivedResults, ArchivedSeries, ArchiveFile
from benchgate.v1.records_pb2 import JournalEntry, Submission

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT = 1
# What a harness printed as it failed may hold a secret, which only the job's log would mask.
NO_REASON = "the archive keeps no reason, so see the job's log"
_DOUBLE, _COUNT = np.dtype("<f8"), np.dtype("<u4")
_LAYOUTS_IN_MEMORY = 32


@dataclass(slots=True)
class Contents:
    """Journal entries, with the series, results and profiles of the uploads among them."""

    repository: str
    entries: list[JournalEntry] = field(default_factory=list)
    series: dict[int, Series] = field(default_factory=dict)
    results: dict[int, Results] = field(default_factory=dict)  # by submission
    profiles: dict[int, bytes] = field(default_factory=dict)

    @property
    def submissions(self) -> list[Submission]:
        return [each.submission for each in self.entries if each.HasField("submission")]


def encode(contents: Contents) -> tuple[str, bytes]:
    """Returns a file's name and bytes."""
    file = ArchiveFile(
        format=FORMAT,
        repository=contents.repository,
        entries=contents.entries,
        results=[_columns(key, results, contents.series) for key, results in contents.results.items()],
        profiles=contents.profiles.values(),
    )
    for entry in file.entries:
        if entry.submission.run.harness_failure:
            entry.submission.run.harness_failure = NO_REASON
    data = zstd.compress(file.SerializeToString(deterministic=True))
    times = [each.store_time.ToDatetime(UTC) for each in contents.submissions]
    return f"{max(times, default=datetime.now(UTC)):%Y-%m-%d}/{_base_name(data)}", data


def decode(name: str, data: bytes, repository: str = "") -> Contents:
    """Returns what a file holds, as that repository's if one is given. So a history outlives its name."""
    try:
        if name.rpartition("/")[2] != _base_name(data):
            raise ValueError("it does not match the checksum in its name")
        file = ArchiveFile.FromString(zstd.decompress(data))
        if file.format > FORMAT:
            raise InvalidInput(f"the archive's file {name} has format {file.format}; upgrade benchgate")
        return _contents(file, repository or file.repository)
    except (DecodeError, zstd.ZstdError, ValueError, LookupError) as error:
        raise InvalidInput(
            f"the archive's file {name} is damaged ({error}); put back a good copy, or delete it and run "
            "`benchgate archive write` beside a store that had it"
        ) from error


def _base_name(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()[:32]}.pb.zst"


def _columns(key: int, results: Results, catalog: dict[int, Series]) -> ArchivedResults:
    ids = results.series.tolist()
    places = dict(zip(ids, range(len(ids)), strict=True)) if results.errors or results.sketches else {}
    fields = ArchivedSeries.DESCRIPTOR.fields_by_name  # in the order of `Series`
    return ArchivedResults(
        submission_id=key,
        series=ArchivedSeries(
            **dict(zip(fields, zip(*map(catalog.__getitem__, ids), strict=True), strict=False))
        ),
        values=results.values.astype(_DOUBLE).tobytes(),
        intervals=results.intervals.astype(_DOUBLE).tobytes(),
        sample_counts=results.samples.counts.astype(_COUNT).tobytes(),
        samples=results.samples.values.astype(_DOUBLE).tobytes(),
        failed=sorted(places[each] for each in results.errors.keys() - results.skipped),
        skipped=sorted(places[each] for each in results.skipped),
        sketches={places[each]: sketch for each, sketch in results.sketches.items()},
    )


def _contents(file: ArchiveFile, repository: str) -> Contents:
    contents = Contents(
        repository, list(file.entries), profiles={hash64(each): each for each in file.profiles}
    )
    columns = {each.submission_id: each for each in file.results}
    shared = {0, *(entry_id(each) for each in contents.entries if not each.HasField("submission"))}
    for submission in contents.submissions:
        own = columns[submission.id]
        ids, series = _layout(repository, own.series.SerializeToString())
        if (
            not {submission.settings_id, submission.versions_id} <= shared
            or len(ids) != submission.result_count
        ):
            raise ValueError("an upload is not whole")
        if file.repository != repository:
            submission.run.revision.repository = repository
            submission.id = hash64(repository, str(submission.id))  # a store may hold both
        contents.series |= series
        contents.results[submission.id] = _results(own, ids)
    for entry in contents.entries:
        if entry.HasField("acknowledgement"):
            entry.acknowledgement.revision.repository = repository
    return contents


@lru_cache(_LAYOUTS_IN_MEMORY)  # most uploads have the series of the one before
def _layout(repository: str, packed: bytes) -> tuple[SeriesIds, dict[int, Series]]:
    columns = ArchivedSeries.FromString(packed)
    rows = zip(*(getattr(columns, name) for name in columns.DESCRIPTOR.fields_by_name), strict=True)
    series = {
        series_id(
            repository, each.environment_id, each.name, each.metric, each.unit, each.lower_is_better
        ): each
        for each in map(Series._make, rows)
    }
    return np.fromiter(series, np.uint64, len(series)), series


def _results(columns: ArchivedResults, ids: SeriesIds) -> Results:
    counts, samples = np.frombuffer(columns.sample_counts, _COUNT), np.frombuffer(columns.samples, _DOUBLE)
    offsets = np.concatenate([[0], np.cumsum(counts.reshape(len(ids)), dtype=np.int64)])
    results = Results(
        ids,
        np.frombuffer(columns.values, _DOUBLE).reshape(len(ids)),
        np.frombuffer(columns.intervals, _DOUBLE).reshape(2, len(ids)),
        Repeats(samples.reshape(offsets[-1]), offsets),
        {int(ids[place]): NO_REASON for place in (*columns.failed, *columns.skipped)},
        frozenset(int(ids[place]) for place in columns.skipped),
        {int(ids[place]): sketch for place, sketch in columns.sketches.items()},
    )
    return results if (ids[1:] > ids[:-1]).all() else results.take(np.argsort(ids))
