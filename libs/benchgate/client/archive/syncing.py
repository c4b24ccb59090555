"""Brings a store up to date with an archive, and the archive with the store."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchgate.client.archive.git_ref import GitRef
from benchgate.client.archive.place import Place
from benchgate.client.connection import Client, retried
from benchgate.client.git import Git
from benchgate.client.secrets import known_secrets
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.model.file_parts import File, in_file_parts, whole_files
from benchgate.model.identity import repository_name
from benchgate.model.paging import in_parts
from benchgate.v1 import archive_pb2 as pb
from benchgate.v1.archive_pb2_grpc import ArchiveServiceStub

_GIT = re.compile(r"git(?::(?!//)(.+))?")
_BYTES_PER_CALL = 32 << 20
_BYTES_PER_WRITE = 256 << 20  # GitHub takes 2 GB in one push
_CALL_SECONDS = 3600.0


def is_folder(address: str) -> bool:
    return "://" not in address and not _GIT.fullmatch(address.partition("#")[0])


def open_place(address: str, workspace: Workspace, mirror: Path) -> Place:
    """Returns the place that `--archive` names. A git ref is fetched into `mirror`."""
    address, _, name = address.partition("#")
    if in_git := _GIT.fullmatch(address):
        return GitRef(*_remote(workspace, in_git[1]), name, mirror)
    from benchgate.client.archive.bucket import Bucket, Folder  # the light package lacks its library

    if is_folder(address):
        return Folder(Path(address).expanduser().resolve(), workspace.repository, name)
    return Bucket.at_url(address, workspace.repository, name)


def _remote(workspace: Workspace, named: str | None) -> tuple[Git, str]:
    git, job = workspace.git, workspace.job
    if not git or (remote := named or git.remote()) not in git.text("remote").split():
        raise InvalidInput(
            f"--archive git needs a clone with the remote {named or 'origin'}; add it, or name a bucket or folder"
        )
    # On GitLab a fork's job clones the fork, which has no archive.
    if job and job.from_fork and job.provider == "gitlab" and not named:
        cloned = repository_name(git.text("config", f"remote.{remote}.url"))
        return git, remote if cloned == repository_name(job.repository) else f"{job.repository}.git"
    return git, remote


def request_from_now(scope: "pb.ArchiveScope.ValueType", *, of_server: bool = False) -> pb.MakeFilesRequest:
    """Returns a request for files, to which all that is stored from now on is the command's own.

    It names this process's secrets, which the files must not hold, unless it goes to a server.
    """
    request = pb.MakeFilesRequest(scope=scope, secrets={} if of_server else known_secrets())
    request.start_time.GetCurrentTime()
    return request


class Archive:
    """One repository's archive, as it was when it was last listed, with what has been written to it since."""

    def __init__(self, place: Place, repository: str) -> None:
        self.place, self._repository = place, repository
        self.names = place.names()

    def load_into(self, client: Client) -> int:
        """Gives the store the files that it lacks, and returns how many uploads were new to it."""
        files = self.place.read(self._missing(client))
        return sum(self._load(client, some) for some in _grouped(files, _BYTES_PER_CALL))

    def write_from(self, client: Client, request: pb.MakeFilesRequest) -> pb.MakeFilesResponse:
        """Writes what the request's scope allows, and returns the store's last word on it."""
        request.repository, request.names[:] = self._repository, self.names
        last = pb.MakeFilesResponse()

        def parts() -> Iterator[pb.FilePart]:
            with client.calling("ingest") as channel:
                for response in ArchiveServiceStub(channel).MakeFiles(request, timeout=_CALL_SECONDS):
                    if response.HasField("part"):
                        yield response.part
                    else:
                        last.CopyFrom(response)

        for files in _grouped(whole_files(parts()), _BYTES_PER_WRITE):
            self.place.write(files)
            self.names += [name for name, _ in files]
        if last.found_secrets:
            raise InvalidInput(
                f"the value of {', '.join(last.found_secrets)} is in a tag, a name or a reason, so that run or "
                "decision was kept out of the archive; take it out, and run this again"
            )
        return last

    def exchange(self, client: Client, request: pb.MakeFilesRequest) -> int:
        """Loads, or the store could not tell what the files hold, and then writes. Returns how many files it wrote."""
        self.load_into(client)
        before = len(self.names)
        self.write_from(client, request)
        return len(self.names) - before

    @retried
    def _missing(self, client: Client) -> list[str]:
        with client.calling("ingest") as channel:
            find = ArchiveServiceStub(channel).FindMissingFiles
            requests = (
                pb.FindMissingFilesRequest(repository=self._repository, names=some)
                for some in in_parts(self.names, len)
            )
            return [name for each in requests for name in find(each, timeout=_CALL_SECONDS).names]

    @retried
    def _load(self, client: Client, files: Sequence[File]) -> int:
        requests = (
            pb.LoadFilesRequest(repository=self._repository, part=part)
            for file in files
            for part in in_file_parts(*file)
        )
        with client.calling("ingest") as channel:
            return ArchiveServiceStub(channel).LoadFiles(requests, timeout=_CALL_SECONDS).upload_count


def _grouped(files: Iterable[File], size: int) -> Iterator[list[File]]:
    return in_parts(files, lambda file: len(file[1]), size)
