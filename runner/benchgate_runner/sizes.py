"""The sizes of files, folders and globs (`--size`)."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.formats.results import BYTES, failed, measured

_METRIC = "bytes"


@dataclass(frozen=True, slots=True)
class Sized:
    """A file, folder or glob to measure."""

    path: str
    name: str = ""  # of the total; without one, each match is a benchmark under its own path

    def matches(self, folder: Path) -> list[Path]:
        """Returns the files and folders that it names now. A link that leads nowhere is neither."""
        is_literal = os.path.lexists(folder / self.path)
        found = [self.path] if is_literal else glob.glob(self.path, root_dir=folder, recursive=True)  # noqa: PTH207
        return sorted(folder / each for each in found if os.path.exists(folder / each))  # noqa: PTH110

    def files(self, folder: Path) -> set[Path]:
        return {file for each in self.matches(folder) for file in _files_of(each)}


def measure_sizes(wanted: Sequence[Sized], folder: Path) -> list[Result]:
    """Returns each size in bytes. What holds no file has an error, since a build that made nothing is no gain."""
    folder = folder.resolve()
    root = git.root if (git := Git.discover(folder)) else folder
    files: dict[str, set[Path]] = {}
    for each in wanted:
        if each.name:
            files.setdefault(each.name, set()).update(each.files(folder))
            continue
        # A glob such as `dist/**` also finds folders, of which some may be empty.
        found = {match: own for match in each.matches(folder) if (own := set(_files_of(match)))}
        for path, own in (found or {folder / each.path: set()}).items():
            files[_name_of(path, folder, root)] = own
    return [_result(name, own) for name, own in files.items()]


def _result(name: str, files: set[Path]) -> Result:
    if not files:
        return failed(name, "no such file; check the path, and that the build makes it", _METRIC, BYTES)
    total = sum(file.lstat().st_size for file in files)
    return measured(name, _METRIC, BYTES, samples=[total], interval=(total, total))


def _name_of(path: Path, folder: Path, root: Path) -> str:
    """Returns a name that every checkout and worktree has for the path."""
    plain = Path(os.path.normpath(path))
    return os.path.relpath(plain, folder) if plain.is_relative_to(root) else str(plain)


def _files_of(path: Path) -> Iterator[Path]:
    """Yields the file that a path leads to, or those in its folder. A link among those counts as itself."""
    if not (real := path.resolve()).is_dir():
        yield real
        return
    for parent, folders, names in os.walk(real, onerror=_refuse):
        folders[:] = [each for each in folders if each != ".git"]
        yield from (Path(parent, name) for name in names if name != ".git")


def _refuse(error: OSError) -> None:
    raise InvalidInput(f"{error.filename}: {error.strerror}, so its size is unknown") from error
