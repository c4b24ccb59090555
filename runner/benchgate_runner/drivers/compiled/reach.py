"""Tells whether changed files can reach a program: through its build, or by being read while it runs."""

import filecmp
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchgate.client.git import Git
from benchgate_runner.drivers.compiled.binary import Binary
from benchgate_runner.drivers.driver import Site
from benchgate_runner.drivers.opens import watching_opens
from benchgate_runner.drivers.patterns import is_prose

_SOURCE = re.compile(r".*\.(go|rs|c|cc|cpp|cxx|c\+\+|cu|h|hh|hpp|hxx|inl|ipp|s|S)")
# One iteration may read only some of the files in these. Cargo's settings give a program variables.
_DATA_FOLDER = re.compile(
    r"(?i)(.*/)?([^/]*data|fixtures?|corpus|corpora|samples?|inputs?|assets|resources|\.cargo)/.*"
)
_OPENING_BYTES = 200


@dataclass(frozen=True, slots=True)
class Change:
    files: Collection[Path]
    root: Path
    command: Sequence[str]
    opened: Callable[[], set[Path]]  # since its last call

    def can_reach(
        self,
        binary: Binary,
        run: Callable[[], object],
        builds: Callable[[], tuple[Binary, Binary] | None],
        runs_other_code: bool = False,
    ) -> bool:
        """Returns False only if the program certainly does the same before and after the change.

        `run` runs each of its benchmarks once. `builds` returns the head's program and the base's, built alike.
        Other code that it runs may have been built from the change, and lie where nothing is watched.
        """
        if any(self._may_be_data(file, binary) for file in self.files):
            return True
        self.opened()
        run()
        opened = self.opened()
        if any(not opened.isdisjoint((file, *file.parents)) for file in self.files):
            return True
        # What git does not have was built, perhaps from a changed file.
        code = {each.resolve() for each in (binary.path, *(binary.libraries or ()))}
        tracked = {self.root / name for name in Git(self.root).files()}
        made = [each for each in opened - code - tracked if not each.is_dir()]
        if not made and all(self._is_only_prose(file, binary) for file in self.files):
            return False
        if runs_other_code or not (pair := builds()):
            return True
        head, base = pair
        names = [str(each.relative_to(self.root)) for each in made]
        alike, _, _ = filecmp.cmpfiles(self.root, base.site.root, names, shallow=False)
        return len(alike) < len(made) or not head.is_same_as(base)

    def _may_be_data(self, file: Path, binary: Binary) -> bool:
        """A run does not show that a program looks for a file, or that a later iteration opens it."""
        if _DATA_FOLDER.fullmatch(self._path(file)) or any(file.name in word for word in self.command):
            return True
        # Programs have the names of their sources, for stack traces.
        return not _SOURCE.fullmatch(file.name) and (
            not file.exists() or binary.holds(os.fsencode(file.name))
        )

    def _is_only_prose(self, file: Path, binary: Binary) -> bool:
        return is_prose(self._path(file)) and not binary.holds(file.read_bytes()[:_OPENING_BYTES])

    def _path(self, file: Path) -> str:
        return os.path.relpath(file, self.root)


@contextmanager
def change_of(files: Collection[Path], site: Site, command: Sequence[str]) -> Iterator[Change]:
    root = site.root
    with watching_opens(_folders(root)) as opened:
        yield Change([each.resolve() for each in files], root, command, opened)


def _folders(root: Path) -> Iterator[Path]:
    for folder, below, _ in os.walk(root):
        below[:] = [each for each in below if each != ".git"]
        yield Path(folder)
