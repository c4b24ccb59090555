"""A backup: a zip file with a manifest, and each table in ClickHouse's Native format under Zstandard."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import msgspec
import pyarrow as pa

from benchgate.errors import InvalidInput

_MANIFEST = "benchgate.json"
_CHUNK_BYTES = 1 << 20


class Manifest(msgspec.Struct):
    release: str
    migrations: list[int]
    columns: dict[str, list[str]]  # by table, in the order in which the tables were read


def _member(table: str) -> str:
    return f"{table}.native.zst"


@contextmanager
def writing_table(archive: ZipFile, table: str) -> Iterator[BinaryIO]:
    with (
        archive.open(_member(table), "w", force_zip64=True) as member,
        pa.CompressedOutputStream(member, "zstd") as sink,
    ):
        yield sink


def write_manifest(archive: ZipFile, manifest: Manifest) -> None:
    """This comes last: a backup without it is not whole."""
    archive.writestr(_MANIFEST, msgspec.json.encode(manifest))


def read_manifest(path: Path) -> Manifest:
    """Also reads every table through, to compare it with its checksum."""
    try:
        with ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
            for table in manifest.columns:
                with archive.open(_member(table)) as member:
                    while member.read(_CHUNK_BYTES):
                        pass
    except (BadZipFile, EOFError, KeyError, zlib.error, msgspec.DecodeError) as error:
        raise InvalidInput(f"{path} is not a whole benchgate backup ({error}); use another copy") from error
    return manifest


@dataclass(frozen=True, slots=True)
class TableChunks:
    """A table's bytes, from the start each time that it is iterated."""

    path: Path
    table: str

    def __iter__(self) -> Iterator[bytes]:
        with (
            ZipFile(self.path) as archive,
            archive.open(_member(self.table)) as member,
            pa.CompressedInputStream(member, "zstd") as source,
        ):
            while chunk := source.read(_CHUNK_BYTES):
                yield chunk
