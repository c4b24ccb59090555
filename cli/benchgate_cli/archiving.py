"""Keeps the embedded store and its archive in step around a command's work."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Event, Thread

from benchgate.client import Client
from benchgate.client.archive.syncing import Archive, is_folder, open_place, request_from_now
from benchgate.client.workspace import Workspace
from benchgate.errors import BenchgateError, Forbidden, InvalidInput
from benchgate.model.identity import is_proposal
from benchgate.report.words import count_of
from benchgate.v1 import archive_pb2 as pb
from benchgate_cli.embedded import DataFolder
from benchgate_cli.output import say

logger = logging.getLogger(__name__)

# The action sets this unless its workflow names an archive. Its value is a file in which to note a refusal.
_MAY_BE_REFUSED = "BENCHGATE_ARCHIVE_REFUSED"
_FOLLOW_SECONDS = 60.0
_FILES_SHOWN = 5


class Archiving:
    """A command's dealings with the archive at `address`. It reads that once, and writes after each piece of work."""

    def __init__(self, address: str, workspace: Workspace, data: Path) -> None:
        self._address, self._workspace, self._folder = address, workspace, DataFolder(data)
        self.is_loaded = False
        self.imports = False  # the command loads another tool's history

    @cached_property
    def archive(self) -> Archive:
        return self.listed()

    def listed(self) -> Archive:
        """Returns the archive as it is now."""
        self._folder.make()
        place = open_place(self._address, self._workspace, self._folder.archive_mirror)
        return Archive(place, self._workspace.repository)

    @contextmanager
    def around(self, client: Client) -> Iterator[None]:
        """Loads what the store lacks before the first block, and writes what each block has stored."""
        if is_first := not self.is_loaded:
            self.archive.load_into(client)
            self.is_loaded = True
        request = self._request()
        try:
            yield
        finally:  # what was stored before a failure is history too
            self._write(client, request)
        if not self.archive.names:
            self.archive.place.require_started()
            if is_first and not self._workspace.job:
                logger.warning(
                    "the archive %s has no history of %s. If CI keeps one, name that: add #NAME if the action has "
                    "a `name`, and use git:upstream in a fork's clone",
                    self.archive.place.title,
                    self._workspace.repository,
                )

    @contextmanager
    def following(self, served_at: str) -> Iterator[None]:
        """Keeps a served store in step with the archive during the block, and writes the decisions made on it."""
        stopping, request = Event(), request_from_now(pb.ARCHIVE_SCOPE_DECISIONS)

        def follow() -> None:
            is_last = False
            while not is_last:
                is_last = stopping.wait(_FOLLOW_SECONDS)
                try:
                    self.listed().exchange(client, request)
                except (BenchgateError, OSError) as error:  # such as a full disk; the next turn catches up
                    logger.error("%s", error)

        with Client(served_at) as client:
            (thread := Thread(target=follow, name="archive")).start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()

    def _request(self) -> pb.MakeFilesRequest:
        request, job = request_from_now(self._scope()), self._workspace.job
        if job and job.provider != "unknown":
            request.job_branch = job.branch
        return request

    def _scope(self) -> "pb.ArchiveScope.ValueType":
        """Returns what this command may write. A developer can push too, so being allowed to is not enough."""
        job = self._workspace.job
        if self._workspace.overrides.pull_request or (job and is_proposal(job)):
            return pb.ARCHIVE_SCOPE_UNSPECIFIED
        if job or is_folder(self._address):
            return pb.ARCHIVE_SCOPE_HISTORY
        return pb.ARCHIVE_SCOPE_IMPORTS if self.imports else pb.ARCHIVE_SCOPE_DECISIONS

    def _write(self, client: Client, request: pb.MakeFilesRequest) -> None:
        note = os.environ.get(_MAY_BE_REFUSED)
        if note and Path(note).exists():
            return
        try:
            if note and request.scope and not self.archive.names:
                self.archive.place.require_writable()  # before a whole history is encoded in vain
            outcome = self.archive.write_from(client, request)
        except Forbidden as refusal:
            if not note:
                raise
            logger.warning("%s", refusal)
            Path(note).touch()
            return
        git, job = self._workspace.git, self._workspace.job
        if outcome.had_edits and job and git:  # or main would stay green, and never gain a history
            edited = ", ".join(git.text("diff", "--name-only", "HEAD", "--").splitlines()[:_FILES_SHOWN])
            raise InvalidInput(
                f"this run is no history, because the job has edited {edited or 'tracked files'}; "
                "leave those as they are, or pass `--commit HEAD` if they do not change what is measured"
            )
        if (withheld := outcome.withheld_count) and not job:
            say(
                f"The archive does not get {count_of(withheld, 'upload')} from outside CI. "
                "If this machine measures for the team, set CI=true, or run `benchgate archive write`."
            )
