"""Finds the files that sources name, and turns their bytes into text."""

import glob
import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import charset_normalizer

from benchgate.errors import InvalidInput

STANDARD_INPUT = "-"
_MOST_UNPACKED_BYTES = 1 << 30  # ten times the largest real result file, and it still fits in memory
_GZIP_MAGIC = b"\x1f\x8b"
# Folders also hold plots, pages and binaries, which are not worth opening.
_RESULT_SUFFIXES = {".json", ".jsonl", ".ndjson", ".txt", ".log", ".out", ".xml", ".csv", ".tsv", ".gz", ""}


def result_files(sources: Sequence[str]) -> list[Path]:
    """The files that these files, folders and globs name now. A source that names none adds none."""
    return list(dict.fromkeys(path for source in sources for path, _ in find_files(source)))


def find_files(source: str) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was only found inside a folder, where it need not hold results."""
    if source == STANDARD_INPUT:
        return
    matches = [source] if os.path.lexists(source) else sorted(glob.glob(source, recursive=True))  # noqa: PTH207
    for path in map(Path, matches):
        if path.is_dir():
            yield from ((inside, True) for inside in _files_under(path))
        else:
            yield path, False


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(parent, name)
            # Valgrind ends its files' names with a process id.
            wanted = path.suffix.lower() in _RESULT_SUFFIXES or path.suffix[1:].isdigit()
            if wanted and not name.startswith(".") and path.is_file():
                yield path


def decode(data: bytes) -> str:
    if data.startswith(_GZIP_MAGIC):
        data = _unpacked(data)
    # Scoring one character makes this "the first encoding that fits": colour codes would mislead a guess.
    return str(
        charset_normalizer.from_bytes(
            data,
            cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
            steps=1,
            chunk_size=1,
            threshold=10,
            preemptive_behaviour=False,
        ).best()
    )


def _unpacked(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MOST_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(
            f"the gzip data is truncated or damaged ({error}); write the file again"
        ) from error
    if len(unpacked) > _MOST_UNPACKED_BYTES:
        raise InvalidInput(
            f"unpacks to more than {_MOST_UNPACKED_BYTES >> 20} MiB; split it into smaller files"
        )
    return unpacked
