"""The ArchiveService RPCs."""

from collections.abc import Iterator, Mapping, Sequence

import grpc

from benchgate.archive.files import Contents, decode, encode
from benchgate.archive.selection import ancestry_of, select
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
        known = self._archived.files(repository_name(request.repository))
        return pb.FindMissingFilesResponse(names=[each for each in request.names if each not in known])

    def LoadFiles(
        self, request_iterator: Iterator[pb.LoadFilesRequest], context: grpc.ServicerContext
    ) -> pb.LoadFilesResponse:
        if not (requests := list(request_iterator)):
            return pb.LoadFilesResponse()
        store, new = self._store, Contents(repository := repository_name(requests[0].repository))
        known, files = store.journals.ids(repository), {}
        for name, data in whole_files(each.part for each in requests):
            contents = decode(name, data, repository)
            files[name] = entries = {entry_id(each): each for each in contents.entries}
            new.entries += [each for key, each in entries.items() if key not in known]
            new.results |= {key: each for key, each in contents.results.items() if key not in known}
            new.series |= contents.series
            new.profiles |= contents.profiles
            known.update(entries)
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
        repository, journals = repository_name(request.repository), self._store.journals
        files, stored = self._archived.files(repository), journals.entries(repository)
        # What was in a file that the archive has lost is written again.
        archived = {key for name in request.names for key in files.get(name, ())}
        unarchived = {
            key: JournalEntry.FromString(each) for key, each in stored.items() if key not in archived
        }
        own = journals.ids(repository, request.start_time.ToMicroseconds())
        with journals.current(repository) as journal:
            selection = select(journal, request, unarchived, own, files.get(WITHHELD, ()))
            measured = (unarchived[key].submission.run.revision.commit for key in selection.chosen)
            ancestry = ancestry_of(journal, filter(None, measured))
        self._archived.add(repository, {WITHHELD: selection.refused})

        commits = [key for key, each in unarchived.items() if each.commit.id in ancestry]
        found: set[str] = set()
        for entries in in_parts(
            map(unarchived.__getitem__, commits + selection.chosen), _weight, _RESULTS_PER_FILE
        ):
            contents = self._contents(repository, entries, stored)
            if leaks := _leaks(contents, request.secrets):
                found.update(*leaks.values())
                self._archived.add(repository, {WITHHELD: leaks})
                contents = self._contents(
                    repository, [e for e in entries if entry_id(e) not in leaks], stored
                )
            if contents.entries:
                name, data = encode(contents)
                self._archived.add(repository, {name: list(map(entry_id, contents.entries))})
                yield from (pb.MakeFilesResponse(part=each) for each in in_file_parts(name, data))
        yield pb.MakeFilesResponse(
            found_secrets=sorted(found),
            withheld_count=selection.refused_history,
            had_edits=selection.had_edits,
        )

    def _contents(
        self, repository: str, entries: Sequence[JournalEntry], stored: Mapping[int, bytes]
    ) -> Contents:
        """Returns the entries with all that their uploads refer to."""
        store, contents = self._store, Contents(repository, list(entries))
        submissions = contents.submissions
        shared = {key for each in submissions for key in (each.settings_id, each.versions_id) if key}
        contents.entries += [JournalEntry.FromString(stored[key]) for key in sorted(shared)]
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
