"""Reads a profile's file in whatever format it has."""

import re
from collections.abc import Callable
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.document import decode, naming, unpacked
from benchgate.formats.profiles.callgrind import read_callgrind
from benchgate.formats.profiles.collapsed import read_collapsed
from benchgate.formats.profiles.cpuprofile import read_cpuprofile
from benchgate.formats.profiles.pprof import read_pprof
from benchgate.formats.profiles.pstats import read_pstats
from benchgate.model.limits import MAX_PROFILE_FILE_BYTES
from benchgate.model.profiles import Profile

_OPENING_BYTES = 1 << 16
_PSTATS = re.compile(rb"[{\xfb][()\xa8\xa9]")  # marshal's dictionary, and the tuple that is its first key
_BINARY = re.compile(r"[\x00-\x08]")
_JSON = re.compile(r'\s*\{\s*"')
_CALLGRIND = re.compile(r"^(# callgrind format|events:)", re.MULTILINE)
_COLLAPSED = re.compile(r"^[^#\n].* [0-9][0-9.]*\s*$", re.MULTILINE)


def read_profile_file(path: Path) -> list[Profile]:
    """Returns a profile for each cost in the file, which may be gzipped. Errors name it."""
    with naming(str(path)), path.open("rb") as file:
        if len(data := file.read(MAX_PROFILE_FILE_BYTES + 1)) > MAX_PROFILE_FILE_BYTES:
            raise InvalidInput(f"it is over {MAX_PROFILE_FILE_BYTES >> 20} MiB; profile a shorter run")
        data = unpacked(data, MAX_PROFILE_FILE_BYTES)
        return _reader(data[:_OPENING_BYTES])(data)


def _reader(opening: bytes) -> Callable[[bytes], list[Profile]]:
    if _PSTATS.match(opening):
        return read_pstats
    text = (
        decode(opening)
        if opening.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb"))
        else opening.decode("latin-1")
    )
    if _BINARY.search(text):
        return read_pprof
    if _JSON.match(text):
        return read_cpuprofile
    if _CALLGRIND.search(text):
        return read_callgrind
    if _COLLAPSED.search(text):
        return read_collapsed
    raise InvalidInput(
        f"it is {'in no known format' if opening else 'empty'}; "
        "give pprof, collapsed stacks, Callgrind's output, pstats or a .cpuprofile"
    )
