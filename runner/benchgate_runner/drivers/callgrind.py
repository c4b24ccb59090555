"""Counts a program's instructions under Valgrind's Callgrind, and reads the dumps."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchgate_runner.drivers.driver import Symbol


@dataclass(frozen=True, slots=True)
class Dump:
    trigger: str
    counts: Counter[Symbol]  # of each function's own instructions


def callgrind(folder: Path, *options: str) -> list[str]:
    """Returns the words that go before a program, so that its dumps land in this empty folder."""
    plain = ["--demangle=no", "--compress-strings=no", "--separate-recs=1", "--skip-plt=no"]
    return ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={folder}/dump", *plain, *options]


def read_dumps(folder: Path) -> list[Dump]:
    """Returns the dumps in the order in which they were made. The one at the program's end has no number."""
    numbered = sorted(folder.glob("dump.*"), key=lambda file: int(file.suffix[1:]))
    return [_read(file.read_text(errors="replace")) for file in (*numbered, folder / "dump")]


def _read(text: str) -> Dump:
    trigger, program, function, lines = "", Path(), "", iter(text.splitlines())
    counts: Counter[Symbol] = Counter()
    for line in lines:
        key, _, value = line.partition("=")
        if key == "ob":
            program = Path(value)
        elif key == "fn":
            function = value
        elif key == "calls":
            next(lines)  # what the callee cost
        elif line.startswith("desc: Trigger:"):
            trigger = line
        elif line[:1] in "0123456789+-*" and len(words := line.split()) == 2:
            counts[program, function] += int(words[1])
    return Dump(trigger, +counts)
