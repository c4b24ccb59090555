"""The ArchiveService RPCs."""

from collections.abc import Iterator, Mapping, Sequence

import grpc

from benchgate.archive.files import Contents, decode, encode
from benchgate.archive.selection import select
from benchgate.model.file_parts import in_file_parts, whole_files
from benchgate.model.identity import entry_id, repository_name
from benchgate.model.paging import in_parts
from benchgate.model.results import Series
from benchgate.runtime.host import Host
from benchgate.store.archived import WITHHELD, ArchivedTable
from benchgate.v1 import archive_pb2 as pb
from benchgate.v1.archive_pb2_grpc import ArchiveServiceServicer, add_ArchiveServiceServicer_to_server
from benchgate.v1.events_pb2 import DecisionStored
from benchgate.v1.records_pb2 import JournalEntry

# With ten samples each, about 10 MB. GitHub warns of a file over 50 MB.
_RESULTS_PER_FILE = 100_000
_ENTRY_WEIGHT = 10  # an entry takes about as much room as this many results


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_ArchiveServiceServicer_to_server, Archiving(host))


class Archiving(ArchiveServiceServicer):
    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._bus = host.bus
        self._archived = ArchivedTable(host.store.database)

    def FindMissingFiles(
        self, request: pb.FindMissingFilesRequest, context: grpc.ServicerContext
    ) -> pb.FindMissingFilesResponse:
        known = self._archived.names(repository_name(request.repository))
        return pb.FindMissingFilesResponse(names=[each for each in request.names if each not in known])

    def LoadFiles(
        self, request_iterator: Iterator[pb.LoadFilesRequest], context: grpc.ServicerContext
    ) -> pb.LoadFilesResponse:
        if not (requests := list(request_iterator)):
            return pb.LoadFilesResponse()
        store, new = self._store, Contents(repository := repository_name(requests[0].repository))
        files, entries = {}, dict[int, JournalEntry]()
        for name, data in whole_files(each.part for each in requests):
            contents = decode(name, data, repository)
            files[name] = own = {entry_id(each): each for each in contents.entries}
            for key, each in own.items():
                entries.setdefault(key, each)
            for key, results in contents.results.items():
                new.results.setdefault(key, results)
            new.series |= contents.series
            new.profiles |= contents.profiles
        with store.journals.current(repository) as journal:
            known = set(journal.entries.rows["id"][journal.entries.with_ids(entries)].tolist())
        new.entries = [each for key, each in entries.items() if key not in known]
        new.results = {key: each for key, each in new.results.items() if key not in known}
        store.series.add(repository, [new.series])
        store.results.write(repository, new.results)
        store.profiles.write(repository, new.profiles)
        store.journals.append(repository, new.entries)
        # Their checks are past, so the sweep need not judge them.
        store.verdicts.record_outcomes(dict.fromkeys(new.results, ""))
        self._archived.add(repository, files)
        if new.entries:
            self._bus.publish(DecisionStored(repository=repository))
        return pb.LoadFilesResponse(upload_count=len(new.results))

    def MakeFiles(
        self, request: pb.MakeFilesRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.MakeFilesResponse]:
        repository = repository_name(request.repository)
        # What was in a file that the archive has lost is written again.
        archived, withheld = self._archived.entries(repository, set(request.names))
        with self._store.journals.current(repository) as journal:
            selection = select(journal, request, archived, withheld)
        self._archived.add(repository, {WITHHELD: selection.refused})

        found: set[str] = set()
        for entries in in_parts(selection.chosen, _weight, _RESULTS_PER_FILE):
            contents = self._contents(repository, entries)
            if leaks := _leaks(contents, request.secrets):
                found.update(*leaks.values())
                self._archived.add(repository, {WITHHELD: leaks})
                contents = self._contents(repository, [e for e in entries if entry_id(e) not in leaks])
            if contents.entries:
                name, data = encode(contents)
                self._archived.add(repository, {name: list(map(entry_id, contents.entries))})
                yield from (pb.MakeFilesResponse(part=each) for each in in_file_parts(name, data))
        yield pb.MakeFilesResponse(
            found_secrets=sorted(found),
            withheld_count=selection.refused_history,
            had_edits=selection.had_edits,
        )

    def _contents(self, repository: str, entries: Sequence[JournalEntry]) -> Contents:
        """Returns the entries with all that their uploads refer to."""
        store, contents = self._store, Contents(repository, list(entries))
        submissions = contents.submissions
        shared = {key for each in submissions for key in (each.settings_id, each.versions_id) if key}
        with store.journals.current(repository) as journal:
            contents.entries += journal.entries.read(journal.entries.with_ids(sorted(shared)))
        contents.results = store.results.read(repository, [each.id for each in submissions], samples=True)
        ids = {key for each in contents.results.values() for key in each.series.tolist()}
        catalog = store.series.catalog(repository, ids)
        contents.series = {key: catalog[key] for key in ids}
        for key in {profile.id for each in submissions for profile in each.profiles}:
            if profile := store.profiles.get(repository, key):
                contents.profiles[key] = profile.SerializeToString(deterministic=True)
        return contents


def _weight(entry: JournalEntry) -> int:
    return _ENTRY_WEIGHT + entry.submission.result_count


def _leaks(contents: Contents, secrets: Mapping[str, str]) -> dict[int, set[str]]:
    """Returns the names of the secrets in each upload or decision that holds any, as a tag or a name might."""

    def held_by(text: bytes) -> set[str]:
        return {name for name, value in secrets.items() if value.encode() in text}

    def text_of(series: Series) -> bytes:
        return f"{series.name} {series.metric} {series.parameters}".encode()

    in_series = {key: held for key, each in contents.series.items() if (held := held_by(text_of(each)))}
    leaks = {}
    for entry in contents.entries:
        if entry.WhichOneof("record") in ("commit", "settings"):
            continue  # git has published these already
        written = JournalEntry.FromString(entry.SerializeToString())
        if written.HasField("submission"):
            written.submission.run.ClearField("harness_failure")
        held = held_by(written.SerializeToString())
        if in_series and (results := contents.results.get(entry.submission.id)):
            held.update(*(in_series.get(key, ()) for key in results.series.tolist()))
        if held:
            leaks[entry_id(entry)] = held
    return leaks
