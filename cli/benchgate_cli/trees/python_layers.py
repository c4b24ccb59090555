"""Private Python environments on top of the user's, so that a worktree's `pip install` changes nothing of theirs."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchgate.errors import InvalidInput

_DESCRIBE = """
import json, site, sys, sysconfig
folders = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
print(json.dumps([sys.executable, sys.prefix, sysconfig.get_path("scripts"), folders]))
"""
_FIRST_LINES_BYTES = 1024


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
    """The one on PATH first, then the active one and the virtual environments that these paths are or lie in."""
    places = [Path(os.environ.get("VIRTUAL_ENV", "")), *paths]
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
    """It sees every package of `below`, and has its programs."""
    done = subprocess.run([below.executable, "-I", "-m", "venv", "--without-pip", layer], capture_output=True)
    if done.returncode:
        raise InvalidInput(
            f"{below.executable} cannot make a virtual environment: {os.fsdecode(done.stderr)}"
        )
    lines = [f"import site; site.addsitedir({folder!a})" for folder in below.site_folders]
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
            elif below.is_virtual:
                copy.symlink_to(program)
