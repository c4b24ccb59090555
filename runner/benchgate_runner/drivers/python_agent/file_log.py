"""Writes down what this process and its forks learn from outside, as lines of JSON:

["used", PATH]      it imported, opened or stat'ed this path, which need not exist
["listed", PATH]    it listed this folder
["unseen", EVENT]   it started a process or connected to one, whose files are unknown
"""

from __future__ import annotations

import _posixsubprocess
import json
import os
import pathlib
import posix
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

# pathlib would stat paths, and so come back here.
# ruff: noqa: PTH109, PTH115, PTH118, PTH120

_STANDARD_LIBRARY = re.compile(rf"<frozen |{re.escape(os.path.dirname(os.__file__))}/(?!\w+-packages/)")
_USES = {"open", "ctypes.dlopen", "sqlite3.connect"}
_LISTS = {"os.listdir", "os.scandir"}
_LEAVES = {
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "os.fork",
    "os.forkpty",
    "socket.connect",
}
# These look at every file in search of tests and modules. One that they find is then imported, which is noted.
_HARNESS = re.compile(
    r"(_pytest(?!\.(assertion\.rewrite|_py|pytester)\b)|pytest_benchmark|pytest_codspeed|sitecustomize"
    rf"|{__package__}\.(pytest_plugin|pytest_harnesses|asv_turns))\b"
)
_IMPORTER = re.compile(r"_frozen_importlib|importlib\._bootstrap|importlib[._]metadata|zipimport")
_ASKS_ABOUT_THE_MACHINE = {"platform", "ctypes.util", "uuid"}


class FileLog:
    def __init__(self, file: str) -> None:
        self._file = os.open(file, os.O_WRONLY | os.O_APPEND)
        self._noted: set[tuple[str, str]] = set()

    def start(self) -> None:
        for module in list(sys.modules.values()):
            if isinstance(module, type(sys)):
                self._note_path("used", object.__getattribute__(module, "__dict__").get("__file__"))
        # These raise no audit event. An import stats its source even where it reads only the bytecode cache.
        for name in ("stat", "lstat", "access", "readlink"):
            original = getattr(os, name)
            watched = _Watched(original, self._on_stat)
            for owner in (os, posix, getattr(pathlib, "_NormalAccessor", None)):  # the last up to Python 3.10
                if getattr(owner, name, None) is original:
                    setattr(owner, name, watched)
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                if original in able:
                    able.add(watched)
        # multiprocessing starts its processes with this.
        _posixsubprocess.fork_exec = _Watched(_posixsubprocess.fork_exec, self._on_spawn)
        sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _USES:
            self._note_path("used", arguments[0])
        elif event in _LISTS:
            callers, folder = _callers(), arguments[0]
            if not (_IMPORTER.match(callers[0]) or _HARNESS.match(callers[-1])):
                is_open = isinstance(folder, int)
                self._note_path(
                    "listed", os.readlink(f"/proc/self/fd/{folder}") if is_open else folder or "."
                )
        elif event in _LEAVES:
            self._on_spawn(event=event)

    def _on_stat(self, path: object = None, *_: object, **__: object) -> None:
        callers = _callers()
        if _IMPORTER.match(callers[0]) or not _HARNESS.match(callers[-1]):
            self._note_path("used", path)

    def _on_spawn(self, *_: object, event: str = "fork_exec") -> None:
        callers = _callers()
        if callers[-1] == "pytest_benchmark.utils":
            # It only wants a name for a file that is not written here, and `git describe` may open changed files.
            raise OSError("benchgate is watching which files are opened")
        if _ASKS_ABOUT_THE_MACHINE.isdisjoint(callers) and not _HARNESS.match(callers[-1]):
            self._note("unseen", event)

    def _note_path(self, kind: str, path: Any) -> None:
        with suppress(TypeError, OSError):  # it is no path, or the current folder is gone
            name = os.path.join(os.getcwd(), os.fsdecode(path))
            if not _STANDARD_LIBRARY.match(name):
                self._note(kind, name)

    def _note(self, *entry: str) -> None:
        if entry not in self._noted:
            self._noted.add((entry[0], entry[1]))
            os.write(self._file, json.dumps(entry).encode() + b"\n")


class _Watched:
    """A built-in function whose calls are announced. Like it, and unlike a plain function, it never binds."""

    def __init__(self, function: Callable[..., Any], announce: Callable[..., None]) -> None:
        self._function, self._announce, self.__name__ = function, announce, function.__name__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._announce(*arguments, **options)
        return self._function(*arguments, **options)


def _callers() -> list[str]:
    """Returns the modules on the stack, from the innermost to the first that is outside the standard library."""
    modules = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            space = frame.f_globals
            modules.append(getattr(space.get("__spec__"), "name", None) or str(space.get("__name__")))
            if not _STANDARD_LIBRARY.match(frame.f_code.co_filename):
                break
        frame = frame.f_back
    return modules or [""]
