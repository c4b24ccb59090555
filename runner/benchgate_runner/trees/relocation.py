"""Moves a harness to a worktree: rewrites the paths in its command and variables, and copies what it needs."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_runner.harness import Harness
from benchgate_runner.trees.python import VERSION_FILE

_BUILD_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "GOBIN")
# These would lead git or an installer back to what the user has.
_DROPPED_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "UV_SYSTEM_PYTHON", "CONDA_PREFIX")
_SNIFFED_BYTES = 8000  # as many as git reads to call a file binary


@dataclass(slots=True)
class Relocation:
    """Folders to replace in text, from old to new."""

    moves: dict[str, str] = field(default_factory=dict)

    def add(self, old: Path, new: Path) -> None:
        self.moves |= {str(old): str(new), str(old.resolve()): str(new)}

    def apply(self, text: str) -> str:
        """Replaces the folders, also inside a word, as in `--data=PATH`, `-IPATH` or a line of shell.

        `FOLDER/..` leads out of the folder, and stays.
        """
        if not self.moves:
            return text
        paths = "|".join(map(re.escape, sorted(self.moves, key=len, reverse=True)))
        pattern = rf"(?:(?<![\w.-])|(?<=-[A-Z]))(?:{paths})(?![\w.+@-]|/\.\.(?:/|$))"
        return re.sub(pattern, lambda found: self.moves[found[0]], text)

    def reverse(self, command: str) -> "Relocation":
        """Returns the way back. Of several spellings of a folder, it takes the one that the command has."""
        return Relocation({self.moves[old]: old for old in sorted(self.moves, key=command.__contains__)})

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self.apply(text) for name, text in variables.items() if name not in _DROPPED_VARIABLES}


def spellings(checkout: Path) -> list[Path]:
    """Returns the checkout's paths, since the shell may know it through a symbolic link."""
    logical = Path(os.environ.get("PWD") or checkout)
    return [checkout, *(each for each in (logical, *logical.parents) if each.resolve() == checkout)]


def shared_build_folders(checkout: Path) -> dict[str, Path]:
    """Returns the build folders outside the checkout, by the variable that moves each."""
    folders = {name: Path(os.environ[name]) for name in _BUILD_FOLDER_VARIABLES if os.environ.get(name)}
    if shutil.which("cargo") and any((each / "Cargo.toml").exists() for each in (Path(), checkout)):
        # Cargo's own settings can name the folder too.
        asked = ["cargo", "metadata", "--no-deps", "--offline", "--format-version", "1"]
        if answer := subprocess.run(asked, capture_output=True).stdout:
            folders.setdefault("CARGO_TARGET_DIR", Path(json.loads(answer)["target_directory"]))
    return {
        name: folder.absolute()
        for name, folder in folders.items()
        if not folder.resolve().is_relative_to(checkout)
    }


def anchored(word: str, checkout: Path) -> str:
    """Makes a relative path absolute if it leads out of the checkout, so that it holds in any worktree."""
    path = Path(os.path.normpath(Path.cwd() / word))
    return str(path) if word.startswith("../") and not path.is_relative_to(checkout) else word


def possible_paths(*texts: str) -> list[str]:
    """Returns whatever could be a path or a program in these words or lines of shell."""
    pieces = [*texts, *(piece for text in texts for piece in re.split(r"""[\s=;&|<>()'"]+""", text))]
    return list(filter(None, dict.fromkeys(pieces)))


def existing_paths(*texts: str) -> list[Path]:
    return [Path(piece) for piece in possible_paths(*texts) if os.path.lexists(piece)]


def carry_over(git: Git, tree: Path, harness: Harness, untracked: Sequence[Path]) -> None:
    """Copies tools, new scripts and --carry's paths to a worktree, but nothing built from the checkout's code."""
    outputs = {file.resolve() for file in harness.files(Path())}
    outputs |= {file for each in harness.sized for file in each.files(Path())}
    named = {path.resolve() for path in existing_paths(*harness.words, harness.build_command)} - outputs
    new_files = {git.root / name for name in git.files("--others", "--exclude-standard")}
    scripts = [path for path in named & new_files if path.is_file() and is_text(path)]
    tools = [path for path in untracked if path.name in ("node_modules", VERSION_FILE)]
    for path in scripts + tools:
        if not (copy := tree / path.relative_to(git.root)).exists():
            copy_path(path, copy)
            _redirect_links(path.resolve(), copy, git.root, tree)
    for path in harness.carried_paths:
        source = path.parent.resolve() / path.name
        if git.root not in source.parents or path.name == "..":
            raise InvalidInput(f"--carry {path} must be a file or folder inside {git.root}")
        copy_path(source, tree / source.relative_to(git.root))


def _redirect_links(source: Path, copy: Path, checkout: Path, tree: Path) -> None:
    """Leads a copied folder's links to the worktree's own packages, and to the same ones outside as before."""
    entries = (Path(folder, name) for folder, folders, files in os.walk(copy) for name in folders + files)
    for link in filter(Path.is_symlink, entries):
        target = Path(os.path.realpath(source / link.relative_to(copy)))
        if target.is_relative_to(source):
            target = copy / target.relative_to(source)
        elif target.is_relative_to(checkout):
            target = tree / target.relative_to(checkout)
        link.unlink()
        link.symlink_to(target)


def is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(_SNIFFED_BYTES)


def copy_path(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, copy, symlinks=True, dirs_exist_ok=True)
    else:
        copy.unlink(missing_ok=True)  # it may be a link to somewhere else
        shutil.copy2(source, copy)
