"""Runs as `sitecustomize` in the harness's Python, which may be an old one without benchgate.

An install of the project leads to the checkout or to a copy of it. This leads its modules to the tree that is being
measured instead, and writes down any that it cannot.
"""

from __future__ import annotations

import marshal
import os
import sys

# pathlib and typing are slow to import, and every start of the harness pays for this file.
# ruff: noqa: PTH110, PTH112, PTH114, PTH118, PTH119, PTH120, PTH123, PTH208

# A script that named the user's interpreter by its full path starts again, so this comes before other imports.
if __name__ == "sitecustomize":
    with open(os.path.join(os.path.dirname(__file__), "settings"), "rb") as _file:
        _SETTINGS = marshal.loads(_file.read())
    if (_layer := _SETTINGS["layers"].get(os.path.realpath(sys.prefix))) and hasattr(sys, "orig_argv"):
        os.execv(_layer, [_layer, *sys.orig_argv[1:]])

import atexit
import json
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMPILED = tuple(EXTENSION_SUFFIXES)


def _inside(path: str, folders: list[str]) -> str:
    for folder in folders:
        if (path + os.sep).startswith(folder + os.sep):
            return folder
    return ""


def _real(file: str) -> str:
    """Returns a module's real path. Hundreds of modules share a few folders, and each is resolved once."""
    folder, _, name = file.rpartition(os.sep)
    if not folder.startswith(os.sep) or os.path.islink(file):
        return os.path.realpath(file)
    return _real_folder(folder) + name


@lru_cache(maxsize=None)  # noqa: UP033
def _real_folder(folder: str) -> str:
    return os.path.join(os.path.realpath(folder), "")


def _text(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8") as file:
            return file.read()
    except OSError:
        return ""


class Redirector:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.tree: str = settings["tree"]
        self.is_checkout = self.tree == settings["checkout"]
        self.other_trees: list[str] = [] if self.is_checkout else [settings["checkout"]]
        self.script = os.path.realpath(sys.argv[0])
        self.copies: set[str] = set()  # installed files that the tree's sources can stand in for
        self.compiled: set[str] = set()  # files of an install that only a build can replace
        for folder in map(os.path.realpath, sys.path):
            if folder.endswith("-packages") and os.path.isdir(folder) and not self._is_own(folder):
                for name in os.listdir(folder):
                    if name.endswith(".dist-info"):
                        self._learn_install(folder, name)

    def _is_own(self, path: str) -> bool:
        return bool(_inside(path, [self.settings["scratch"]]))

    def _learn_install(self, folder: str, name: str) -> None:
        text = _text(folder, name, "direct_url.json")
        origin = json.loads(text) if text else {}
        source = ""
        if "dir_info" in origin:
            from urllib.parse import unquote

            source = os.path.realpath(unquote(origin["url"][len("file://") :]))
        is_named_so = name.partition("-")[0].lower() in self.settings["project_names"]
        is_project = is_named_so or bool(_inside(source, [self.settings["checkout"]]))
        is_local_archive = "archive_info" in origin and origin["url"].startswith("file:")
        if not is_project and not is_local_archive:
            return
        names = [line.rsplit(",", 2)[0] for line in _text(folder, name, "RECORD").splitlines()]
        if not is_project and not self._has_top_module(names):
            return
        files = {os.path.join(folder, each) for each in names}
        compiled = {file for file in files if file.endswith(_COMPILED)}
        if not origin.get("dir_info", {}).get("editable"):
            (self.compiled if compiled else self.copies).update(files)
            return
        self.compiled |= compiled
        if not _inside(source, [self.settings["checkout"]]):
            self.other_trees.append(source)  # another clone of the project

    def _has_top_module(self, names: list[str]) -> bool:
        """Whether the tree has the topmost module of an install, which tells its wheel from a dependency's."""
        modules = sorted((name.count("/"), name) for name in names if name.endswith(".py"))
        return any(
            os.path.exists(os.path.join(root, name))
            for _, name in modules[:1]
            for root in self.settings["roots"]
        )

    def _other_tree(self, path: str) -> str:
        """Returns the other copy of the project that holds this path. An environment's packages are in none."""
        if "-packages" + os.sep in path + os.sep or not (other := _inside(path, self.other_trees)):
            return ""
        is_apart = self._is_own(path) or (self.is_checkout and bool(_inside(path, [self.tree])))
        return "" if is_apart or _inside(path, self._prefixes()) else other

    def _prefixes(self) -> list[str]:
        prefixes = [sys.prefix, sys.base_prefix, *self.settings["layers"]]
        return [each for each in prefixes if _inside(each, self.other_trees)]

    def _counterpart(self, path: str) -> str:
        other = self._other_tree(path)
        return self.tree + path[len(other) :] if other else ""

    def extend_path(self) -> None:
        moved = [(self._counterpart(os.path.realpath(entry)), entry) for entry in sys.path]
        sys.path[:] = [entry for pair in moved for entry in pair if entry]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = None
        for finder in list(sys.meta_path):
            is_other = finder is not self and hasattr(finder, "find_spec")
            if is_other and (spec := finder.find_spec(name, path, target)):
                break
        if not spec or not spec.has_location or not spec.origin:
            return spec
        file = _real(spec.origin)
        counterpart = self._counterpart(file)
        if counterpart and os.path.exists(counterpart):
            return spec_from_file_location(name, counterpart)
        if not (counterpart or file in self.copies) or file.endswith(_COMPILED):
            return spec
        parents = name.split(".")[:-1]
        own = PathFinder.find_spec(name, [os.path.join(root, *parents) for root in self.settings["roots"]])
        if own and own.has_location:
            if own.submodule_search_locations is not None and file in self.copies:
                own.submodule_search_locations.append(os.path.dirname(file))  # for files that its build made
            return own
        if counterpart:
            raise ModuleNotFoundError(f"No module named {name!r} at this commit", name=name)
        return spec

    def report_strays(self) -> None:
        # Reading `__file__` in the usual way would wake lazy modules.
        spaces = [
            object.__getattribute__(each, "__dict__")
            for each in list(sys.modules.values())
            if isinstance(each, type(sys))
        ]
        _real_folder.cache_clear()  # a link may have been made or moved since
        files = {_real(each["__file__"]) for each in spaces if isinstance(each.get("__file__"), str)}
        files.add(self.script)
        strays = [
            file
            for file in sorted(files)
            if (file in self.copies or file in self.compiled or self._other_tree(file))
            and os.path.basename(file) != self.settings["version_file"]
        ]
        if strays:
            with open(self.settings["strays"], "a", encoding="utf-8") as report:
                report.write("\n".join(strays) + "\n")


def _install(folder: str) -> None:
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    hidden = PathFinder.find_spec("sitecustomize")
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))
    redirector = Redirector(_SETTINGS)
    redirector.extend_path()
    sys.meta_path.insert(0, redirector)
    if not redirector.is_checkout:
        atexit.register(redirector.report_strays)


if __name__ == "sitecustomize":
    _install(os.path.dirname(__file__))
