"""Cuts an archive's files into messages, and joins those again."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from benchgate.model.limits import PART_BYTES
from benchgate.v1.archive_pb2 import FilePart

File = tuple[str, bytes]  # its name and content


def in_file_parts(name: str, data: bytes) -> Iterator[FilePart]:
    for start in range(0, len(data) or 1, PART_BYTES):
        yield FilePart(name=name, data=data[start : start + PART_BYTES])


def whole_files(parts: Iterable[FilePart]) -> Iterator[File]:
    for name, own in groupby(parts, lambda part: part.name):
        yield name, b"".join(part.data for part in own)
