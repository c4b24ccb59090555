"""The embedded store's folder, and the four services that run on it inside a command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from benchgate.errors import Damaged, InvalidInput
from benchgate_cli.output import say

if TYPE_CHECKING:
    from benchgate.store import Store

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
        if not find_spec("clickhouse_connect"):
            raise InvalidInput(
                "the light benchgate-client package has no embedded store; "
                "use a server (--server or BENCHGATE_SERVER), or install benchgate itself"
            )
        _load()  # a command that found a server is spared this
        from benchgate_cli.services import serving_locally

        with serving_locally(_open_store(folder, is_cache=is_cache)) as address:
            yield address


@cache
def _load() -> None:
    """Imports the services and the engine. What imports make is never garbage, so the collector need not search it."""
    gc.disable()
    try:
        import_module("benchgate_cli.services")
        import_module("benchgate.store.database").load_engine()
    finally:
        gc.freeze()
        gc.enable()


def _open_store(folder: "DataFolder", *, is_cache: bool) -> "Store":
    from benchgate.store import Database, Store

    try:
        return Store(Database.embedded(folder.database), is_audited=is_cache)
    except Damaged:
        if not is_cache:
            raise
        say(f"The store is damaged, and is rebuilt from the archive. The old one is in {folder.set_aside()}.")
        return Store(Database.embedded(folder.database))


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
