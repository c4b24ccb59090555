"""Refuses to measure the checkout's code as another commit's, where a path or a changed file shows it.

These checks only read. docs/running.md lists what they cannot see.
"""

import mmap
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import Template

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_runner.drivers.installed import holds_packages
from benchgate_runner.trees.relocation import is_text, possible_paths

# os.path answers False where pathlib raises, as for a word that is too long to be a name.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

_SCRIPT_BYTES = 1 << 16  # a longer text is data
_CHANGE_OF_FOLDER = re.compile(r"""\b(?:cd|pushd)\s+["']?([^\s"';&|)]+)""")


class SharedBuild(InvalidInput):
    """A file that all commits use changed during a worktree's build, so it may hold that commit's code."""


@contextmanager
def unshared_build(named: Sequence[Path], site_folders: Sequence[str]) -> Iterator[None]:
    """Raises `SharedBuild` if the block changes one of these files, or installs a project in `site_folders`."""

    def times() -> set[tuple[Path, int]]:
        installs = [file for folder in site_folders for file in Path(folder).glob("*/direct_url.json")]
        return {(file, file.stat().st_mtime_ns) for file in (*named, *installs) if os.path.isfile(file)}

    before = times()
    yield
    if changed := before ^ times():
        raise SharedBuild(
            f"{min(changed)[0]}, which all commits would share, changed during the worktree's build; "
            "have --build write inside the folder that it runs in, or run this again if the edit was yours"
        )


def require_no_way_back(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    checkout: Path,
    tools: Sequence[Path],
) -> None:
    """Refuses a command that leads from a worktree to a program of the checkout, or changes into the checkout.

    It reads the command, the variables, and the scripts that the command names. `tools` are folders that may
    lie in the checkout and hold none of its code.
    """
    scripts = map(_script, named_paths(command, folder, environment))
    texts = [Template(text).safe_substitute(environment) for text in (*command, *scripts)]
    for path in named_paths([*texts, *environment.values()], folder, environment):
        if os.path.isfile(path) and _is_checkouts(path, checkout, tools) and _is_program(path):
            raise InvalidInput(
                f"the harness names {path.resolve()}, which belongs to the checkout; use a relative path, "
                "with --build to make the program or --carry to copy a tool"
            )
    for path in named_paths(command, folder, environment):
        if _is_installed_copy(path.resolve(), checkout, tools):
            raise InvalidInput(
                f"{path.resolve()} was built from the checkout, and every commit would run it; "
                "have --build make the program inside the folder that it runs in, and name that one"
            )
    for name in _CHANGE_OF_FOLDER.findall("\n".join(texts)):
        if os.path.isdir(path := folder / os.path.expanduser(name)) and _is_checkouts(path, checkout, tools):
            raise InvalidInput(
                f"the harness changes to {name}, which is in the checkout; use a relative path"
            )


def require_no_extensions(tree: Path, git: Git, untracked: Sequence[Path]) -> None:
    """Refuses a package whose compiled part is missing, since it may silently fall back on slower code."""
    for path in untracked:
        is_extension = path.suffix == ".so" and (path.parent / "__init__.py").exists()
        if is_extension and not (tree / path.relative_to(git.root)).exists():
            raise InvalidInput(
                f"{path} was built from the checkout; give --build to build it in the worktree"
            )


def named_paths(texts: Iterable[str], folder: Path, environment: Mapping[str, str]) -> list[Path]:
    """Returns whatever in these texts could be a file, seen from `folder`, or a program on PATH."""
    pieces = possible_paths(*texts)
    programs = [shutil.which(piece, path=environment.get("PATH")) for piece in pieces if "/" not in piece]
    return [folder / os.path.expanduser(each) for each in (*pieces, *programs) if each]


def _script(path: Path) -> str:
    """Returns a text file's lines, less comments, or nothing for any other path."""
    if not os.path.isfile(path) or path.stat().st_size > _SCRIPT_BYTES or not os.access(path, os.R_OK):
        return ""
    content = path.read_bytes()
    return "" if b"\0" in content else re.sub(r"(?m)^\s*#.*", "", os.fsdecode(content))


def _is_checkouts(path: Path, checkout: Path, tools: Sequence[Path]) -> bool:
    """Whether a path leads into the checkout, and to nothing that was merely installed there."""
    real = path.resolve()
    return checkout in (real, *real.parents) and not any(
        each in tools or holds_packages(each) for each in (real, *real.parents) if checkout in each.parents
    )


def _is_installed_copy(path: Path, checkout: Path, tools: Sequence[Path]) -> bool:
    """Whether a program that lies elsewhere names the checkout as its source, as Go and debug information do."""
    if not ({checkout, *tools}.isdisjoint(path.parents) and os.path.isfile(path) and _is_program(path)):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = re.findall(b"\0(" + re.escape(os.fsencode(checkout)) + b"(?:/[^\0]+)?)(?=\0)", content)
    # Any program may hold a path as short as /src.
    return any(each.count(b"/") > 1 and os.path.exists(each) for each in found)


def _is_program(path: Path) -> bool:
    return (
        os.access(path, os.R_OK) and (os.access(path, os.X_OK) or path.suffix == ".jar") and not is_text(path)
    )
