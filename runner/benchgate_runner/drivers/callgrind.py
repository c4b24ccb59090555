"""Counts a program's instructions under Valgrind's Callgrind, and reads the dumps."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchgate.formats.profiles.callgrind import read_costs
from benchgate_runner.drivers.driver import Symbol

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

    @cached_property
    def counts(self) -> Counter[Symbol]:
        """Each function's own instructions."""
        counts: Counter[tuple[str, str]] = Counter()
        for (function, _), cost in read_costs(self.text).own.items() if self.text else ():
            counts[function] += cost
        return Counter({(Path(program), name): cost for (program, name), cost in (+counts).items()})


def callgrind(folder: Path, *options: str) -> list[str]:
    """Returns the words that go before a program, so that its dumps land in this empty folder."""
    # The user's own options for Valgrind are meant for another tool.
    alone = ["valgrind", "-q", "--command-line-only=yes", "--vgdb=no", "--tool=callgrind"]
    plain = ["--demangle=no", "--separate-recs=1", "--skip-plt=no"]
    return [*alone, f"--callgrind-out-file={folder}/dump", *plain, *options]


def read_dumps(folder: Path) -> list[Dump]:
    """Returns the dumps in the order in which they were made. The one at the program's end has no number."""
    numbered = sorted(folder.glob("dump.*"), key=lambda file: int(file.suffix[1:]))
    return [Dump.of(file) for file in (*numbered, folder / "dump")]
