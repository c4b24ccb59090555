"""The list of an embedded store's parts, which tells a store that lost one from a store that never had it.

A listed part is safe as long as some part covers its range of blocks. A part is listed after it is on disk and before
its insert is answered, so what a kill or a power cut leaves half written was never listed.
"""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import msgspec

from benchgate.store.faults import damaged
from benchgate.store.parts import Parts, abandoned_definitions, covers, find_tables, has_lost_links, with_rows

_ROOM_BYTES = 1 << 18


class _Listing(msgspec.Struct):
    tables: dict[str, Parts] = {}
    # The parts that the engine has set aside. A merge may close the gap, so only the part itself makes up for one.
    broken: dict[str, Parts] = {}


class Inventory:
    def __init__(self, folder: Path) -> None:
        """Raises `Damaged` if a part is missing. Make it before the engine starts, and can merge any."""
        if has_lost_links(folder):
            raise damaged(
                "its symbolic links are gone or lead nowhere "
                "(if this is a copy, make it again with `cp -a` or tar, which keep them)",
                is_embedded=True,
            )
        for abandoned in abandoned_definitions(folder):
            raise damaged(
                "it was once opened without its symbolic links, and began again beside its earlier history and "
                f"tokens (to go on without those, delete {abandoned})",
                is_embedded=True,
            )
        self._folder = folder
        self._file = folder.with_name(f"{folder.name}.parts.json.gz")  # outside, to outlive the folder
        self._lock = Lock()
        self._tables = find_tables(folder)
        self._at_start = {name: table.parts() for name, table in self._tables.items()}
        self._broken_at_start = {name: table.broken_parts() for name, table in self._tables.items()}
        listing = self._read()
        # Such a store was written by 0.1.0, or has lost its list. It gets one once an audit clears this.
        self.is_unlisted = bool(self._tables) and listing is None
        self._listing = listing or _Listing({name: self._presumed(name) for name in self._tables})
        for name, table in self._tables.items():
            if not table.folder.is_dir():
                raise damaged(f"the folder of the table {name} is gone", is_embedded=True)
            if table.expires:
                listed = self._listing.tables.get(name, {})
                self._listing.tables[name] = {
                    part: listed[part] for part in listed.keys() & self._at_start[name]
                }
        self._require_whole()

    def check_loaded(self) -> None:
        """Raises `Damaged` if the engine, as it started, has set a listed part aside as broken."""
        for name, table in self._tables.items():
            for detached, part in table.broken_parts().items():
                if detached not in self._broken_at_start[name]:
                    self._at_start[name].pop(part, None)
        if (losses := self._losses()) != self._listing.broken:
            self._listing.broken = losses
            self._write()
        self._require_whole()

    def record(self, name: str | None = None) -> None:
        """Lists the parts that this table, or every table, has now."""
        with self._lock:
            if name not in self._tables:
                self._tables = find_tables(self._folder)
            before = dict(self._listing.tables)
            for each in self._tables.keys() & {name} if name else self._tables:
                table, listed = self._tables[each], before.get(each, {})
                present = table.parts(listed)
                # What went missing while the store was open stays listed, for the next start to find.
                lost = {} if table.expires else _lost(listed, present)
                self._listing.tables[each] = with_rows(present) | lost
            if not self.is_unlisted and (self._listing.tables != before or not self._file.exists()):
                self._write()

    def forget(self, name: str) -> None:
        """Takes a table off the list. Call it before the table is emptied or dropped."""
        with self._lock:
            self._tables.pop(name, None)
            self._listing.tables.pop(name, None)
            self._write(must=True)

    def require_room(self) -> None:
        """Raises `OSError` on a full disk, where the engine would store an empty table definition in silence."""
        with TemporaryFile(dir=self._folder) as probe:
            probe.write(bytes(_ROOM_BYTES))

    def _presumed(self, name: str) -> Parts:
        """Returns the parts that a table without a list should have: all of which there is a trace."""
        parts = self._at_start[name]
        broken = [*self._broken_at_start[name].values(), *(part for part in parts if not parts[part])]
        return dict.fromkeys(broken, "") | with_rows(parts)

    def _losses(self) -> dict[str, Parts]:
        """Returns, by table, the listed parts that it lacked at the start."""
        losses = {}
        for name, listed in self._listing.tables.items():
            present = self._at_start.get(name, {})
            still_broken = {
                part: rows
                for part, rows in self._listing.broken.get(name, {}).items()
                if with_rows(present).get(part) != rows
            }
            if lost := _lost(listed, present) | still_broken:
                losses[name] = lost
        return losses

    def _require_whole(self) -> None:
        for name, lost in self._losses().items():
            raise damaged(
                f"the part {min(lost)} of the table {name} is gone or cannot be read", is_embedded=True
            )

    def _read(self) -> _Listing | None:
        try:
            return msgspec.json.decode(gzip.decompress(self._file.read_bytes()), type=_Listing)
        except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError):
            return None

    def _write(self, *, must: bool = False) -> None:
        """Saves the list. An older one only asks for less, so this does not sync, and a full disk fails no insert."""
        with suppress(*(() if must else (OSError,))):
            partial = self._file.with_suffix(".partial")
            partial.write_bytes(gzip.compress(msgspec.json.encode(self._listing), 1))  # for its checksum
            partial.replace(self._file)


def _lost(listed: Parts, present: Parts) -> Parts:
    """Returns the listed parts that are neither present with the same rows nor merged into another."""

    def is_safe(part: str) -> bool:
        if present.get(part):
            return present[part] == listed[part]
        return any(rows and covers(other, part) for other, rows in present.items())

    return {part: rows for part, rows in listed.items() if not is_safe(part)}
