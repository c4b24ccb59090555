"""Sets up the import hook for one tree, and reads what it found."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path, PurePosixPath

from benchgate.errors import InvalidInput

# setuptools-scm and hatch-vcs write it at install time. It holds no code to measure, so any commit's will do.
VERSION_FILE = "_version.py"


class ImportHook:
    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "import-hook"
        self._scratch = scratch
        self._strays = self.folder / "strays.txt"

    def install(
        self, checkout: Path, tree: Path, sources: Sequence[str], layers: Mapping[Path, Path]
    ) -> None:
        """`sources` are the tree's Python files, and `layers` stand in for the user's environments."""
        # Only folders become paths: one for each file would take as long as checking the files out.
        places = [source.rpartition("/") for source in sources]
        packages = {PurePosixPath(folder) for folder, _, name in places if folder and name == "__init__.py"}
        holders = map(PurePosixPath, {folder for folder, _, _ in places})
        folders = {folder for holder in holders for folder in (holder, *holder.parents)}
        roots = [folder for folder in folders if packages.isdisjoint([folder, *folder.parents])]
        names = [each.name for each in packages if str(each.parent) in (".", "src")]
        names += [_project_name(folder) for folder in (checkout, Path())]
        settings = {
            "checkout": str(checkout),
            "tree": str(tree),
            "scratch": str(self._scratch),
            "roots": [str(tree / root) for root in sorted(roots, key=_likeliest_first)],
            "project_names": [re.sub(r"[-_.]+", "_", name).lower() for name in names if name],
            "layers": {str(prefix.resolve()): str(layer / "bin/python") for prefix, layer in layers.items()},
            "version_file": VERSION_FILE,
            "strays": str(self._strays),
        }
        self.folder.mkdir()
        (self.folder / "settings.json").write_text(json.dumps(settings))
        (self.folder / "sitecustomize.py").write_bytes((files(__package__) / "import_hook.py").read_bytes())

    def added_to(self, variables: Mapping[str, str]) -> dict[str, str]:
        entries = filter(None, [str(self.folder), variables.get("PYTHONPATH")])
        return {**variables, "PYTHONPATH": os.pathsep.join(entries)}

    def forget(self) -> None:
        self._strays.unlink(missing_ok=True)

    def require_no_strays(self) -> None:
        if self._strays.exists():
            stray = self._strays.read_text(encoding="utf-8").partition("\n")[0]
            raise InvalidInput(
                f"the harness loaded {stray}, which is not the worktree's own code; "
                'give a --build that installs the project, such as --build "pip install ."'
            )


def _likeliest_first(root: PurePosixPath) -> tuple[bool, int, PurePosixPath]:
    return root.name != "src", len(root.parts), root


def _project_name(folder: Path) -> str:
    with suppress(OSError, ValueError):
        project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
        return str((project.get("project") or project.get("tool", {}).get("poetry", {})).get("name", ""))
    return ""
