"""What a command works on: a repository, and a server or the embedded store."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from benchgate.client.checking import BaselineOptions, make_comparison
from benchgate.client.forge.forge import has_forge_token
from benchgate.client.secrets import Secrets
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import Revision, Signature
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import Comparison

if TYPE_CHECKING:
    from benchgate.client import Client
    from benchgate_cli.archiving import Archiving


@dataclass
class Session:
    """The repository and the store that a command's options name."""

    overrides: Overrides = field(default_factory=Overrides)
    server: str = ""
    data: Path | None = None
    archive: str = ""

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.here(self.overrides)

    @property
    def data_folder(self) -> Path:
        return (self.data or self.workspace.root / ".benchgate").resolve()

    @cached_property
    def archiving(self) -> "Archiving | None":
        if not self.archive:
            return None
        if self.server:
            raise InvalidInput(
                "--archive is for the embedded store, so it excludes --server; "
                "`benchgate archive load` and `write` move a history between the two"
            )
        from benchgate_cli.archiving import Archiving

        return Archiving(self.archive, self.workspace, self.data_folder)

    @contextmanager
    def connect(self) -> Iterator["Client"]:
        """Yields a client of the server, of a running `serve`, or of all four services inside this process.

        In the last case the block holds the store, so a harness must run outside it.
        """
        from benchgate.client import Client

        archiving = self.archiving
        if self.server:
            with Client(self.server) as client:
                yield client
            return
        from benchgate_cli.embedded import embedded_services  # a job with a server need not load it

        is_cache = bool(archiving and archiving.archive.names and not archiving.is_loaded)
        with (
            embedded_services(self.data_folder, is_cache=is_cache) as address,
            Client(address) as client,
            archiving.around(client) if archiving else nullcontext(),
        ):
            if self.workspace.job and has_forge_token() and self.workspace.head:
                from benchgate_cli.forge.acks import restore_acknowledgements

                restore_acknowledgements(client, self.workspace)
            yield client

    def comparison(
        self, revision: Revision, baseline: BaselineOptions | None = None, check_name: str = ""
    ) -> Comparison:
        """Returns what a check of this revision is to compare, and with which settings."""
        options = baseline or BaselineOptions()
        comparison = make_comparison(self.workspace, revision, options, has_server=bool(self.server))
        comparison.check_name = check_name
        return comparison

    def watch(self, detector: str = "") -> Watch:
        """Names the history that a command is about, with the settings that a check would use here."""
        default_branch = self.workspace.default_branch("") if self.workspace.job else ""
        comparison = self.comparison(Revision(default_branch=default_branch))
        return Watch(
            repository=self.workspace.repository,
            branch=self.overrides.branch,
            settings=comparison.settings if comparison.HasField("settings") else None,
            detector=detector,
        )

    def default_author(self) -> str:
        """Returns who is at work, according to CI, git or the system."""
        job, git = self.workspace.job, self.workspace.git
        if job and job.actor:
            return job.actor
        if git and (identity := git.text("var", "GIT_AUTHOR_IDENT")):
            return identity.rpartition(">")[0] + ">"  # a time follows the address
        return getpass.getuser()

    def signature(self, author: str | None, reason: str) -> Signature:
        return Secrets().masked_message(Signature(author=author or self.default_author(), reason=reason))
