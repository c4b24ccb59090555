"""Tells whether changed files can reach a Go package's benchmarks, with the log of what a run of them opened."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from benchgate_runner.drivers.compiled.binary import Binary
from benchgate_runner.drivers.compiled.reach import can_reach, is_named_in

_STARTS_OTHER_CODE = rb"syscall\.(forkExec|Exec)\0|plugin\.open\0"


def can_reach_package(
    changed: Collection[Path],
    binary: Binary,
    folder: Path,
    log: Path,
    command: Sequence[str],
    is_same_on_base: Callable[[], bool],
) -> bool:
    """`log` is the `-test.testlogfile` of a run in the package's folder."""
    if not log.exists():
        return True
    opened, examined = _read_log(log, folder)
    for file in map(Path.resolve, changed):
        if file in examined or not opened.isdisjoint((file, *file.parents)):
            return True

    def is_unread(file: Path) -> bool:
        # The log lacks what `init` and `TestMain` read, which is near the package or has its name in the program.
        is_near = folder in file.parents or file.parent in folder.parents
        parts = set(Path(os.path.relpath(file, folder)).parts) - {".."}
        return not (is_near or any(is_named_in(binary, part) for part in parts))

    return can_reach(changed, binary, command, is_same_on_base, binary.holds(_STARTS_OTHER_CODE), is_unread)


def _read_log(log: Path, folder: Path) -> tuple[set[Path], set[Path]]:
    """Returns the files and folders that were opened, and those that were only looked at."""
    paths: dict[str, set[Path]] = {"open": set(), "stat": set()}
    for line in os.fsdecode(log.read_bytes()).splitlines():
        verb, _, name = line.partition(" ")
        if verb == "chdir":
            folder /= name
        elif verb in paths:
            paths[verb].add((folder / name).resolve())
    return paths["open"], paths["stat"]
