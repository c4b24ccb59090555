"""Keeps the latest built trees in the user's cache folder, each at the path where it was built.

A kept tree stands in for a fresh worktree only if it has the same files, and was built with the same variables and
programs. It is no worktree of git's while it waits.
"""

import filecmp
import glob
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_runner.harness import Harness
from benchgate_runner.trees.guards import named_paths
from benchgate_runner.trees.python import PythonEnvironment
from benchgate_runner.trees.worktree import LOCK, PREFIX

# PATH has thousands of programs, and pathlib would take three times as long over them.
# ruff: noqa: PTH111, PTH116, PTH207

COUNT_VARIABLE = "BENCHGATE_KEPT_TREES"
_USUAL_COUNT = 3
_BUILT, _SEAL = "built", "inputs.sha256"
# These differ between shells or between CI jobs, and choose no compiler or flag.
_PASSING_VARIABLES = re.compile(
    r"_|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|GPG_TTY|INVOCATION_ID|JOURNAL_STREAM|BUILD_(ID|NUMBER|TAG|URL)"
    r"|(BENCHGATE|TERM|TMUX|SSH|XDG_SESSION|GITHUB|ACTIONS|RUNNER|CI|GITLAB|BUILDKITE|JENKINS)(_.*)?"
)
# Each build of the checkout may install its scripts anew, so small files are known by their content.
_SMALL_BYTES = 4096


class Shelf:
    """A locked folder for one tree, which may hold an earlier build of it."""

    def __init__(self, folder: Path, git: Git, harness: Harness) -> None:
        self.folder, self._git, self._harness = folder, git, harness
        self.is_reused = False
        self.seal = ""  # the digest of the inputs, once the tree is put away
        self._inputs = self._earlier = ""
        with suppress(FileNotFoundError):
            self._earlier = (folder / _SEAL).read_text()
            (folder / _SEAL).unlink()  # so that nothing is trusted after an interruption

    def restore(self, fresh: Path, pythons: Sequence[PythonEnvironment]) -> None:
        """Puts the earlier build in the place of these unbuilt files, if it was made of the same."""
        built, names = self.folder / _BUILT, _files(fresh)
        self._inputs = _digest(names, _surroundings(self._git, self._harness, pythons))
        links = [name for name in names if Path(name).name == ".git"]
        self.is_reused = self._inputs == self._earlier and all(
            (built / name).parent.is_dir() if name in links else _is_same(fresh / name, built / name)
            for name in names
        )
        if not self.is_reused:
            for each in set(self.folder.iterdir()) - {fresh}:
                shutil.rmtree(each, ignore_errors=True)
            return
        for name in links:
            (fresh / name).replace(built / name)
        shutil.rmtree(fresh)
        built.rename(fresh)
        for name in links:  # git has noted the times of the fresh files
            Git((fresh / name).parent).run("update-index", "-q", "--refresh")

    def put_away(self, tree: Path) -> None:
        """Takes the built files out of their worktree, before git removes it."""
        with suppress(OSError):
            tree.rename(self.folder / _BUILT)
            self.seal = self._inputs


@contextmanager
def shelf_for(git: Git, commit: str, harness: Harness) -> Iterator[Shelf | None]:
    """Yields a shelf that no other command uses, or None if nothing can be kept. It stays if its tree is put away."""
    count, cache = _count(), _cache_folder(git)
    key = _digest(Path.cwd().resolve(), commit, harness.build_command, harness.words, harness.one_command)
    with ExitStack() as stack:
        folder = None
        if cache and count:
            with suppress(OSError):  # a home folder may be read-only
                folder = _claim(cache, f"{PREFIX}{key[:16]}-", count, stack)
        if not folder:
            yield None
            return
        shelf = Shelf(folder, git, harness)
        try:
            yield shelf
        finally:
            if shelf.seal:
                (folder / _SEAL).write_text(shelf.seal)
            else:
                shutil.rmtree(folder, ignore_errors=True)


def _count() -> int:
    text = os.environ.get(COUNT_VARIABLE) or str(_USUAL_COUNT)
    if not text.isdecimal():
        raise InvalidInput(f"{COUNT_VARIABLE} is {text!r}; give the number of built trees to keep, or 0")
    return int(text)


def _cache_folder(git: Git) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # which never raises
    folder = Path(home, "benchgate", "trees").resolve()
    # The path goes into lines of shell, and tools look for settings in parent folders.
    is_fit = shlex.quote(str(folder)) == str(folder) and not folder.is_relative_to(git.root)
    return folder if is_fit and Path(home).is_absolute() else None


def _claim(cache: Path, prefix: str, count: int, held: ExitStack) -> Path:
    """Locks a sealed folder with this prefix, or a new one. Of the idle others, only the latest sealed ones stay."""
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(cache / LOCK), ExitStack() as looking:
        locks = {}
        for folder in cache.glob(f"{PREFIX}*"):
            with suppress(Timeout):
                lock = looking.enter_context(ExitStack())
                lock.enter_context(FileLock(folder / LOCK, timeout=0))
                locks[folder] = lock
        sealed = [each for each in locks if (each / _SEAL).exists()]
        sealed.sort(key=lambda each: (each / _SEAL).stat().st_mtime_ns, reverse=True)
        if own := next((each for each in sealed if each.name.startswith(prefix)), None):
            sealed.remove(own)
            held.push(locks.pop(own).pop_all())
        else:
            # A new name, since the compilers of a killed command may still write under the old one.
            own = Path(mkdtemp(prefix=prefix, dir=cache))
            held.enter_context(FileLock(own / LOCK))
        for folder in locks.keys() - sealed[: count - 1]:
            (folder / _SEAL).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
    return own


def _surroundings(git: Git, harness: Harness, pythons: Sequence[PythonEnvironment]) -> list[object]:
    """Returns what a build depends on outside its tree, and a build tool may not notice a change of."""
    variables = {name: text for name, text in os.environ.items() if not _PASSING_VARIABLES.fullmatch(name)}
    folders = set(map(os.path.realpath, os.get_exec_path()))
    programs = [each for folder in folders for each in glob.glob(f"{glob.escape(folder)}/*")]
    programs += map(str, named_paths([*harness.words, *variables.values()], Path(), os.environ))
    programs += [str(each.executable) for each in pythons]
    files = [each for each in programs if os.access(each, os.X_OK)]
    files += map(str, named_paths([harness.build_command], Path(), os.environ))
    packages = [
        each
        for python in pythons
        for folder in python.site_folders
        for each in Path(folder).glob("*.dist-info")
        if not (each / "direct_url.json").exists()  # the project's own version can change with each commit
    ]
    # The tree has its own copy of whatever else it needs from the checkout.
    installed = tuple(f"{python.prefix.resolve()}/" for python in pythons)
    stamps = {
        file: (real, _stamp(real))
        for file in filter(os.path.isfile, files)
        if not (real := os.path.realpath(file)).startswith(f"{git.root}/") or real.startswith(installed)
    }
    return [sorted(variables.items()), sorted(stamps.items()), sorted(packages)]


def _stamp(file: str) -> object:
    status = os.stat(file)
    is_small = status.st_size <= _SMALL_BYTES and os.access(file, os.R_OK)
    return Path(file).read_bytes() if is_small else (status.st_size, status.st_mtime_ns)


def _files(folder: Path) -> list[str]:
    found = (each for each in folder.rglob("*") if each.is_symlink() or not each.is_dir())
    return sorted(str(each.relative_to(folder)) for each in found)


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        if one.lstat().st_mode == other.lstat().st_mode:
            return one.readlink() == other.readlink() if one.is_symlink() else filecmp.cmp(one, other, False)
    return False


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
