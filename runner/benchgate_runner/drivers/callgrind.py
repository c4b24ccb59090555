"""Counts a program's instructions under Valgrind's Callgrind, and reads the dumps."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from benchgate_runner.drivers.driver import DriverError

VARIABLES = {"DEBUGINFOD_URLS": ""}  # or Valgrind would download the symbols of every library

_PROGRAM = "valgrind"
_TRIGGER = re.compile(r"^desc: Trigger:.*", re.MULTILINE)
_TOTALS = re.compile(r"\ntotals: ?(\d*).*\n\s*\Z")
_TAIL = 500


@dataclass(frozen=True)
class Dump:
    """What Callgrind counted since the dump before."""

    text: str

    @classmethod
    def of(cls, file: Path) -> "Dump":
        return cls(file.read_text(errors="replace"))

    @property
    def trigger(self) -> str:
        found = _TRIGGER.search(self.text)
        return found[0] if found else ""

    @property
    def total(self) -> int | None:
        """Its instructions, or None if it is not written to its end."""
        found = _TOTALS.search(self.text[-_TAIL:])
        return int(found[1] or 0) if found else None


def has_callgrind() -> bool:
    return bool(shutil.which(_PROGRAM))


def require_callgrind() -> str:
    """Returns Valgrind's path."""
    if not (path := shutil.which(_PROGRAM)):
        raise DriverError("counting needs Valgrind; install the package valgrind")
    return path


def callgrind(folder: Path, *options: str) -> list[str]:
    """Returns the words that go before a program, so that its dumps land in this empty folder. It needs `VARIABLES`."""
    # The user's own options for Valgrind are meant for another tool.
    alone = [require_callgrind(), "-q", "--command-line-only=yes", "--vgdb=no", "--tool=callgrind"]
    plain = ["--demangle=no", "--separate-recs=1", "--skip-plt=no"]
    return [*alone, f"--callgrind-out-file={folder}/dump", *plain, *options]
