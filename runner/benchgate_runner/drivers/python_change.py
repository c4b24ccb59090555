"""Decides whether a change can reach a Python process, from the entries of `python_agent/file_log.py`."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from benchgate.client.git import Git
from benchgate_runner.drivers.installed import is_environment
from benchgate_runner.drivers.patterns import is_prose

# A harness, a launcher or an import finds these by looking, and leaves no trace when one is gone.
_SOUGHT = re.compile(r"\..*|.*\.(py|pyc|pth|so|ini|cfg|toml|env)")
_COMPILED = re.compile(r".*\.(so|dylib)(\.\d+)*")
# Caches, and what an install writes about itself.
_NO_CODE = re.compile(r"/(\.git|__pycache__|\.hypothesis|[^/]+\.(egg|dist)-info)/|/_version\.py$")
_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/([^/.]+)")


class PythonChange:
    def __init__(self, git: Git, changed: Collection[Path]) -> None:
        self._git, self._root = git, git.root.resolve()
        self._changed = {file.parent.resolve() / file.name for file in changed}
        self.files = [file for file in self._changed if file.exists()]
        self._is_prose = all(is_prose(os.path.relpath(file, self._root)) for file in self._changed)
        self._local_installs: dict[str, set[Path]] = {}  # their files, by the folder of packages
        self._verdicts: dict[tuple[str, str], bool] = {}

    @property
    def can_be_followed(self) -> bool:
        """Whether a process that depends on the change must show it. A changed folder is a link or a submodule."""
        gone = self._changed.difference(self.files)
        return not any(map(Path.is_dir, self.files)) and not any(
            _SOUGHT.fullmatch(each.name) for each in gone
        )

    def reaches(self, kind: str, path: str) -> bool:
        """Returns whether a process that "used" or "listed" this path might do otherwise on the base."""
        if (kind, path) not in self._verdicts:
            real = Path(os.path.realpath(path))
            if kind == "listed":
                verdict = real in self._folders
            else:
                is_changed = not self._paths.isdisjoint([real, Path(os.path.normpath(path))])
                verdict = is_changed or (not self._is_prose and self._is_built(real))
            self._verdicts[kind, path] = verdict
        return self._verdicts[kind, path]

    @cached_property
    def _paths(self) -> set[Path]:
        """The changed files, and the folders that may have come or gone with them."""
        lasting = {file.parent for file in self._tracked - self._changed}
        lasting |= {above for folder in lasting for above in folder.parents}
        lasting |= {self._root, *self._root.parents}
        return self._changed | {folder for file in self._changed for folder in file.parents} - lasting

    @cached_property
    def _folders(self) -> set[Path]:
        return {each.parent for each in self._paths}

    @cached_property
    def _tracked(self) -> set[Path]:
        return {self._root / name for name in self._git.files("--recurse-submodules")}

    @cached_property
    def _packages(self) -> set[str]:
        return {file.parent.name for file in self._tracked if self._starts_package(file)}

    def _starts_package(self, file: Path) -> bool:
        return file.name == "__init__.py" and file.parent.parent / file.name not in self._tracked

    def _is_built(self, file: Path) -> bool:
        """Returns whether a build of the project may have made this file, from sources that are unknown."""
        if file in self._tracked or _NO_CODE.search(str(file)) or not os.path.isfile(file):  # noqa: PTH113
            return False
        if installed := _INSTALLED.match(str(file)):
            folder, package = installed.groups()
            if folder not in self._local_installs:
                self._local_installs[folder] = _local_installs(Path(folder))
            return package in self._packages or file in self._local_installs[folder]
        if any(map(is_environment, file.parents)):
            return False
        # Elsewhere, only a library that is newer than a changed file can have been built from one.
        is_new_library = _COMPILED.fullmatch(file.name) and file.stat().st_mtime >= self._first_change
        return self._root in file.parents or bool(is_new_library)

    @cached_property
    def _first_change(self) -> float:
        are_all_there = len(self.files) == len(self._changed)
        return min((file.stat().st_mtime for file in self.files), default=0) if are_all_there else 0


def _local_installs(folder: Path) -> set[Path]:
    """Returns the files of the packages that were installed from a local path, and are no mere links to it."""
    files = set()
    for origin in folder.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError):
            source = json.loads(origin.read_bytes())
            if source.get("url", "").startswith("file:"):
                is_editable = source.get("dir_info", {}).get("editable")
                lines = origin.with_name("RECORD").read_text(encoding="utf-8").splitlines()
                names = [line.rsplit(",", 2)[0] for line in lines]
                files |= {folder / name for name in names if not is_editable or _COMPILED.fullmatch(name)}
    return files
