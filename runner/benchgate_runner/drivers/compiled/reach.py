"""Tells whether changed files can reach a program: through its build, or by being read while it runs."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from benchgate_runner.drivers.compiled.binary import Binary

_SOURCE = re.compile(
    r".*\.(go|rs|c|cc|cpp|cxx|c\+\+|cu|h|hh|hpp|hxx|inl|ipp|s|S|cmake)"
    r"|go\.(mod|sum|work)|Cargo\.(toml|lock)|CMakeLists\.txt|Makefile|meson\.build"
)
_DOCUMENT = re.compile(
    r".*\.(md|markdown|rst|adoc)|(.*/)?docs?/.*\.(png|svg|jpg|gif)"
    r"|(.*/)?(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES)(\.txt)?"
)
_DATA_FOLDER = re.compile(
    r"(?i)(.*/)?([^/]*data|fixtures?|corpus|corpora|samples?|inputs?|assets|resources)/.*"
)
_OPENING_BYTES = 200


def can_reach(
    changed: Collection[Path],
    binary: Binary,
    command: Sequence[str],
    is_same_on_base: Callable[[], bool],
    starts_other_code: bool,
    is_unread: Callable[[Path], bool] = lambda file: False,
) -> bool:
    """Returns False only if the program certainly does the same before and after these files changed.

    `is_unread` may vouch for a file that is neither source nor documentation. The base is built only if need be.
    """
    needs_base = False
    for file in changed:
        path = os.path.relpath(file, binary.site.folder)
        if _DATA_FOLDER.fullmatch(path) or any(file.name in word for word in command):
            return True
        if _DOCUMENT.fullmatch(path):
            if is_named_in(binary, file.name):
                return True
            needs_base = needs_base or _may_be_embedded(file, binary)
        elif starts_other_code or not (_SOURCE.fullmatch(file.name) or is_unread(file)):
            return True
        else:
            needs_base = True
    return needs_base and not is_same_on_base()


def is_named_in(binary: Binary, name: str) -> bool:
    return binary.holds(re.escape(os.fsencode(name)))


def _may_be_embedded(file: Path, binary: Binary) -> bool:
    return not file.is_file() or binary.holds(re.escape(file.read_bytes()[:_OPENING_BYTES]))
