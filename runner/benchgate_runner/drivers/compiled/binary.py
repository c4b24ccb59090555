"""A built program with its shared libraries."""

import filecmp
import hashlib
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate.errors import InvalidInput
from benchgate_runner.drivers.driver import Site

_SYSTEM = re.compile(r"/(lib(32|64)?|bin|usr/(local/)?(lib(32|64|exec)?|bin))/")
_LINKED = re.compile(r"^\s*(?:\S+ => )?(.*/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)
# As compilers sign the section `.comment`
_COMPILER = re.compile(rb"(?<=\0)(?:GCC: \(|(?:\w+ )?clang version \d|rustc version \d)[ -~]{1,200}(?=\0)")
_NOT_LOADED = ("--strip-all", "--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink")


def is_system(path: str) -> bool:
    return bool(_SYSTEM.match(path))


def find_executable(word: str, site: Site) -> Path | None:
    path = shutil.which(site.folder / word if os.sep in word else word, path=site.environment.get("PATH"))
    return Path(path) if path else None


@dataclass(frozen=True)
class Binary:
    path: Path
    site: Site
    launch: Sequence[str] = ()  # what stands before it in a command, and may say where its libraries are

    @cached_property
    def libraries(self) -> list[Path] | None:
        """Those that it is linked with, or None if the system cannot tell."""
        if b"/ld-" not in self._contents(self.path):
            return [] if self._contents(self.path).startswith(b"\x7fELF") else None
        with suppress(InvalidInput):
            listed = self.site.run([*self.launch, "ldd", str(self.path)]).stdout
            return [self.site.folder / each for each in _LINKED.findall(os.fsdecode(listed))]
        return None

    def holds(self, text: bytes) -> bool:
        """Returns whether the text is in the program, or in a library of it that is not the system's."""
        return any(text in self._contents(file) for file in self._own_files())

    def imports(self) -> set[str]:
        """Returns the functions that it, or a library of its own, takes from shared libraries."""
        listed = self.site.run(["nm", "--dynamic", "--undefined-only", *map(str, self._own_files())]).stdout
        return set(re.findall(r" U (\w+)", os.fsdecode(listed)))

    def toolchain(self) -> dict[str, str]:
        """Returns the compilers that made it, and a digest of what it takes from the system."""
        signed = {each for file in self._own_files() for each in _COMPILER.findall(self._contents(file))}
        digest = hashlib.sha256()
        for file in (self.path, *(self.libraries or ())):
            if is_system(str(file.resolve())):
                digest.update(file.read_bytes())
        return {"compiler": b"; ".join(sorted(signed)).decode(), "libraries": digest.hexdigest()[:12]}

    def is_same_as(self, other: "Binary") -> bool:
        """Returns whether both load the same bytes. Debug information is not loaded, and has the tree's paths."""
        if self.libraries is None or other.libraries is None or len(self.libraries) != len(other.libraries):
            return False
        pairs = zip((self.path, *self.libraries), (other.path, *other.libraries), strict=True)
        return all(
            one == another or filecmp.cmp(one, another, shallow=False) or self._load_alike(one, another)
            for one, another in pairs
        )

    def _load_alike(self, *files: Path) -> bool:
        with TemporaryDirectory(dir=self.site.scratch) as folder, suppress(InvalidInput):
            copies = [Path(folder, str(number)) for number in range(len(files))]
            for file, copy in zip(files, copies, strict=True):
                self.site.run(["objcopy", *_NOT_LOADED, str(file), str(copy)])
            return len({copy.read_bytes() for copy in copies}) == 1
        return False

    def _own_files(self) -> list[Path]:
        return [self.path, *(each for each in self.libraries or () if not is_system(str(each)))]

    @cached_property
    def _read(self) -> dict[Path, bytes]:
        return {}

    def _contents(self, file: Path) -> bytes:
        if file not in self._read:
            self._read[file] = file.read_bytes()
        return self._read[file]
