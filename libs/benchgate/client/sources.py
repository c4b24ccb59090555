"""Places a profile's functions in the repository: their files and first lines, and whether a change edits them."""

import operator
import os
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from benchgate.client.definitions import (
    code_of,
    constants_of,
    defines,
    enclosing_definition,
    name_parts,
    without_prose,
)
from benchgate.client.git import Git
from benchgate.model.profiles import Frame, Profile

_COMPREHENSION = re.compile(r"<(listcomp|setcomp|dictcomp|genexpr)>$")
_COMPILED = ("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "rs", "go", "java", "kt", "cs")
_STANDARD_SCOPES = ("std", "core", "alloc", "__gnu_cxx", "benchmark", "criterion", "runtime", "java")


class Sources:
    """A working tree's files. Without a base commit, no function counts as edited."""

    def __init__(self, git: Git, base_commit: str = "") -> None:
        self._git, self._base_commit = git, base_commit
        self._lines = cache(self._read)
        self._code = cache(lambda file, commit: without_prose(self._lines(file, commit), file))
        self._changed_constants = cache(self._constants_that_differ)
        self._files_meant = cache(self._files_at)
        self._by_file = cache(self._in_file)
        self._by_name = cache(self._looked_up)

    def place(self, profile: Profile) -> Profile:
        frames = profile.frames.union(profile.calls)
        found = {frame: self._by_file(frame) for frame in frames}
        if not any(each.in_project for each in found.values()):  # it was built without debug information
            found |= self._by_name(frozenset(each for each in frames if not each.file))
        return profile.with_frames(lambda each: None if _COMPREHENSION.search(each.function) else found[each])

    def _in_file(self, frame: Frame) -> Frame:
        is_exact, files = self._files_meant(frame.file)
        for file in files:
            first = enclosing_definition(self._lines(file), frame.function, frame.line - 1)
            if first is not None or is_exact:
                return self._own(frame.function, file, frame.line - 1 if first is None else first)
        return frame

    def _files_at(self, given: str) -> tuple[bool, list[str]]:
        """Returns whether a profiler's path leads to a file of the project, and those that it may mean."""
        path = Path(os.path.realpath(self._git.root / given))
        inside = path.relative_to(self._git.root).as_posix() if path.is_relative_to(self._git.root) else ""
        namesakes = self._files.get(path.name, [])
        if inside in namesakes:
            return True, [inside]
        # The path may start at a module's name, a build folder or an installed copy. Or it is a library's.
        parts = PurePosixPath(given).parts[::-1]

        def shared(file: str) -> int:
            return sum(takewhile(bool, map(operator.eq, parts, PurePosixPath(file).parts[::-1])))

        alike = (each for each in namesakes if shared(each) > 1 or not os.path.isabs(given))  # noqa: PTH117
        return False, sorted(alike, key=shared, reverse=True)

    def _looked_up(self, frames: frozenset[Frame]) -> dict[Frame, Frame]:
        """Returns those of the functions that have a definition in the sources, each at the likeliest one."""
        parts = {each: name_parts(each.function) for each in frames}
        parts = {each: own for each, own in parts.items() if own and own[0] not in _STANDARD_SCOPES}
        names = {own[-1] for own in parts.values()}
        if not names:
            return {}
        search = ["grep", "-nIzwF", "--no-color", "--untracked", "-f", "-", "--"]
        search += [f"*.{end}" for end in _COMPILED]
        definitions = defaultdict(list)
        for hit in self._git.run(*search, stdin="\n".join(names).encode()).stdout.split(b"\n")[:-1]:
            file, number, text = os.fsdecode(hit).split("\0", 2)
            for name in names.intersection(re.findall(r"\w+", text)):
                if defines(text, name):
                    definitions[name].append((file, int(number) - 1))
        found = {}
        for frame, (*scopes, name) in parts.items():
            candidates = [
                (sum(each in file or each in "\n".join(self._lines(file)) for each in scopes), file, first)
                for file, first in definitions[name]
            ]
            # A Rust path starts with its crate, which its own files do not name.
            likely = [
                (known, self._own(frame.function, file, first))
                for known, file, first in candidates
                if known >= len(scopes) - file.endswith(".rs")
            ]
            if likely:
                found[frame] = max(likely, key=lambda each: (each[0], each[1].in_diff))[1]
        return found

    def _own(self, function: str, file: str, first: int) -> Frame:
        lines = self._lines(file)
        is_edited = file in self._changed and 0 <= first < len(lines) and not self._was_there(file, first)
        return Frame(function, file, max(first + 1, 0), in_project=True, in_diff=is_edited)

    def _was_there(self, file: str, first: int) -> bool:
        lines, former = self._code(file, ""), self._code(file, self._base_commit)
        code, words = code_of(lines, first), self._changed_constants(file)
        if not words.isdisjoint(re.findall(r"\w+", "\n".join(code))):
            return False
        starts = (at for at, line in enumerate(former) if line.strip() == lines[first].strip())
        return any(code_of(former, at) == code for at in starts)

    def _constants_that_differ(self, file: str) -> set[str]:
        now, before = (constants_of(self._code(file, commit), file) for commit in ("", self._base_commit))
        return {name for name in now.keys() & before.keys() if now[name] != before[name]}

    def _read(self, file: str, commit: str = "") -> list[str]:
        if commit:
            return self._git.file_at(commit, file).split("\n")
        path = self._git.root / file
        return path.read_text("utf-8-sig", errors="replace").split("\n") if path.is_file() else []

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The project's files, by their last part."""
        files = defaultdict(list)
        listed = self._git.files("--recurse-submodules") + self._git.files("--others", "--exclude-standard")
        for file in listed:
            files[file.rpartition("/")[2]].append(file)
        return files

    @cached_property
    def _changed(self) -> set[str]:
        return set(self._git.differing_paths(self._base_commit) if self._base_commit else ())
