"""Python in a worktree: the import hook, and private environments that keep `pip install` out of the user's."""

import json
import marshal
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePosixPath

from benchgate.errors import InvalidInput

# setuptools-scm and hatch-vcs write it at install time. It holds no code to measure, so any commit's will do.
VERSION_FILE = "_version.py"

_DESCRIBE = """
import json, site, sys, sysconfig
folders = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
print(json.dumps([sys.executable, sys.prefix, sysconfig.get_path("scripts"), folders]))
"""
_FIRST_LINES_BYTES = 1024
_MARSHAL_VERSION = 2  # which every Python 3 reads, and without importing anything


class ImportHook:
    """The files of import_hook.py for one tree: its settings, and the modules that it could not redirect."""

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "import-hook"
        self._scratch = scratch
        self._strays = self.folder / "strays.txt"

    def install(
        self, checkout: Path, tree: Path, sources: Sequence[str], layers: Mapping[Path, Path]
    ) -> None:
        """Writes the hook. `sources` are the tree's Python files, and `layers` replace the user's environments."""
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
        self.folder.mkdir(exist_ok=True)
        self.forget_strays()
        (self.folder / "settings").write_bytes(marshal.dumps(settings, _MARSHAL_VERSION))
        (self.folder / "sitecustomize.py").write_bytes((files(__package__) / "import_hook.py").read_bytes())

    def added_to(self, variables: Mapping[str, str]) -> dict[str, str]:
        entries = filter(None, [str(self.folder), variables.get("PYTHONPATH")])
        return {**variables, "PYTHONPATH": os.pathsep.join(entries)}

    def forget_strays(self) -> None:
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


@dataclass(frozen=True, slots=True)
class PythonEnvironment:
    executable: Path
    prefix: Path
    scripts: Path
    site_folders: tuple[str, ...]

    @property
    def is_virtual(self) -> bool:
        return (self.prefix / "pyvenv.cfg").exists()


def find_environments(paths: Iterable[Path]) -> list[PythonEnvironment]:
    """Returns the Python on PATH, the active environment, uv's, and those that these paths are or lie in."""
    places = [*(Path(os.environ.get(name, "")) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")), *paths]
    folders = [each for place in places for each in (place, place.parent.parent)]
    programs = [shutil.which("python") or shutil.which("python3")]
    programs += [str(each.absolute() / "bin/python") for each in folders if (each / "pyvenv.cfg").exists()]
    found = [_describe(program) for program in programs if program and Path(program).exists()]
    return list({each.prefix.resolve(): each for each in found if each}.values())


@cache
def _describe(program: str) -> PythonEnvironment | None:
    done = subprocess.run([program, "-E", "-c", _DESCRIBE], capture_output=True, cwd="/")
    if done.returncode:
        return None
    executable, prefix, scripts, folders = json.loads(done.stdout.splitlines()[-1])
    return PythonEnvironment(Path(executable), Path(prefix), Path(scripts), tuple(folders))


def add_layer(below: PythonEnvironment, layer: Path, hook_folder: Path) -> None:
    """Makes a virtual environment that sees every package of `below`, and has its programs."""
    done = subprocess.run([below.executable, "-I", "-m", "venv", "--without-pip", layer], capture_output=True)
    if done.returncode:
        raise InvalidInput(
            f"{below.executable} cannot make a virtual environment: {os.fsdecode(done.stderr)}"
        )
    # pip hides a folder from an isolated build only if it has a plain line, and `addsitedir` reads its path files.
    lines = [f"{folder}\nimport site; site.addsitedir({folder!a})" for folder in below.site_folders]
    # A script that sets PYTHONPATH itself must not lose the hook.
    lines.append(f"import sys; sys.path.insert(0, {str(hook_folder)!a})")
    # These files are read in the order of their names, and what the layer installs must come first.
    (next(layer.glob("lib/*/site-packages")) / "~below.pth").write_text("\n".join(lines) + "\n")
    interpreter = re.compile(re.escape(os.fsencode(below.executable.parent)) + rb"/python[\d.]*")
    for program in below.scripts.glob("*"):
        copy = layer / "bin" / program.name
        if copy.exists() or not program.is_file() or not os.access(program, os.R_OK):
            continue
        with program.open("rb") as file:
            start = file.read(_FIRST_LINES_BYTES)
            if start.startswith(b"#!") and interpreter.search(start):
                copy.write_bytes(interpreter.sub(os.fsencode(layer / "bin/python"), start) + file.read())
                shutil.copymode(program, copy)
            elif below.is_virtual and (program.is_symlink() or b"\0" in start):
                # It may need the files around it, and a build would write through a link.
                copy.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
                shutil.copymode(program, copy)
            elif below.is_virtual:
                shutil.copy(program, copy)
