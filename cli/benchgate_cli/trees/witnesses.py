"""Tells by access times whose code a harness ran. A file system that keeps none lets everything pass."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate_cli.trees.carrying import is_text

# What lies in these was installed, not built from the checkout.
_MARKS_OF_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}


class WorktreeWitness:
    """Something must read a file of the worktree."""

    def __init__(self, files: Sequence[Path], scratch: Path) -> None:
        canary = scratch / "canary"
        canary.write_text("read me")
        self._files = [file for file in files if file.is_file() and not file.is_symlink()]
        for file in (canary, *self._files):
            _mark_unread(file)
        canary.read_text()
        self._is_settled = not _was_read(canary)

    def require_read(self) -> None:
        self._is_settled = self._is_settled or any(
            _was_read(each) or not each.exists() for each in self._files
        )
        if not self._is_settled:
            raise InvalidInput(
                "the harness read no file of the worktree, so it measures code from elsewhere; "
                "run the project's own files, and give --build if they need building"
            )


class CheckoutWitness:
    """Nothing may run a program that was built in the checkout, as a script with a fixed path would."""

    def __init__(self, untracked: Sequence[Path] = (), interpreters: Collection[Path] = ()) -> None:
        self._programs = [each for each in _own_files(untracked, interpreters) if _is_program(each)]
        self._watched: list[Path] = []

    def watch(self) -> None:
        self._watched = []
        for program in self._programs:
            with suppress(OSError):  # gone by now, or another user's
                _mark_unread(program)
                self._watched.append(program)

    def programs_run(self) -> set[Path]:
        return set(filter(_was_read, self._watched))


def _own_files(entries: Sequence[Path], interpreters: Collection[Path]) -> Iterator[Path]:
    for entry in entries:
        if entry.is_symlink():
            continue
        yield entry
        for name, folders, files in os.walk(entry):
            folder = Path(name)
            is_installed = folder.name == "node_modules" or folder in interpreters
            if is_installed or _MARKS_OF_ENVIRONMENTS.intersection(folders + files):
                folders.clear()
            else:
                yield from (folder / each for each in files)


def _is_program(path: Path) -> bool:
    may_run = os.access(path, os.R_OK | os.X_OK) or (path.suffix == ".jar" and os.access(path, os.R_OK))
    return may_run and path.is_file() and not path.is_symlink() and not is_text(path)


def _mark_unread(file: Path) -> None:
    if (status := file.stat()).st_atime_ns:
        os.utime(file, ns=(0, status.st_mtime_ns))


def _was_read(file: Path) -> bool:
    return file.exists() and file.stat().st_atime_ns > 0
