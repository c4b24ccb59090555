"""The embedded store's folder, and the four services that run on it inside a command."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from benchgate.errors import Damaged
from benchgate_cli.output import say

_TRY_SECONDS = 0.1
_TRIES_IN_SILENCE = 30
_PRIVATE = 0o700  # the store holds secrets, in files that anybody could read


@contextmanager
def embedded_services(path: Path, *, is_cache: bool = False) -> Iterator[str]:
    """Yields the address of the folder's services, and starts them unless `serve` has.

    A store that is the cache of an archive is read through first, and begins anew if it is damaged.
    """
    folder = DataFolder(path)
    with folder.turn() as served_at:
        if served_at:
            yield served_at
            return
        # Loading the engine takes half a second, which a command that found a server is spared.
        from benchgate.bus.local import LocalBus
        from benchgate.runtime.host import Host
        from benchgate.store import Database, Store
        from benchgate_cli.services import install_services

        try:
            store = Store(Database.embedded(folder.database), is_audited=is_cache)
        except Damaged:
            if not is_cache:
                raise
            say(
                f"The store is damaged, and is rebuilt from the archive. The old one is in {folder.set_aside()}."
            )
            store = Store(Database.embedded(folder.database))
        host = Host(store, LocalBus(), sweep_seconds=0)
        try:
            install_services(host)
            host.start()
            yield host.local_address
        finally:
            host.stop()


class DataFolder:
    """The embedded store's folder, which one process holds at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "clickhouse"
        self.archive_mirror = path / "archive.git"
        self._address = path / "address"

    def make(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if not any(self.path.iterdir()):
            (self.path / ".gitignore").write_text("*\n")

    def set_aside(self) -> Path:
        """Moves the store into a new folder, since it may hold runs that no archive has, and returns that."""
        aside = Path(mkdtemp(prefix="damaged-", dir=self.path))
        for each in list(self.path.glob(f"{self.database.name}*")):  # with its list of parts
            each.rename(aside / each.name)
        self.database.mkdir(_PRIVATE)
        return aside

    @contextmanager
    def turn(self) -> Iterator[str]:
        """Waits to hold the folder, and gives "". While `serve` holds it, gives its address instead."""
        self.make()
        lock = FileLock(self.path / "lock")
        for attempt in count():
            try:
                lock.acquire(_TRY_SECONDS)
                break
            except Timeout:
                if address := self._served_at():
                    yield address
                    return
                if attempt == _TRIES_IN_SILENCE:
                    say(f"Waiting for another benchgate command to finish with {self.path}")
        try:
            self._address.unlink(missing_ok=True)  # left by a server that was killed
            self.database.mkdir(_PRIVATE, exist_ok=True)
            yield ""
        finally:
            self._address.unlink(missing_ok=True)
            lock.release()

    def announce(self, address: str) -> None:
        self._address.write_text(f"{address}\n")

    def _served_at(self) -> str:
        with suppress(FileNotFoundError):
            return self._address.read_text().strip()
        return ""
