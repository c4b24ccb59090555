"""What a worktree takes over from the checkout: tools and scripts, but nothing that was built from its code."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_cli.measuring.harness import Harness
from benchgate_cli.trees.python_imports import VERSION_FILE
from benchgate_cli.trees.relocation import paths_in
from benchgate_cli.trees.worktree import listed

_SNIFFED_BYTES = 8000  # as many as git reads to call a file binary


def untracked_entries(git: Git) -> list[Path]:
    """Ignored ones too. A folder with no tracked file is one entry."""
    return [git.root / name for name in listed(git, "--others", "--directory")]


def carry_over(git: Git, tree: Path, harness: Harness, untracked: Sequence[Path]) -> None:
    outputs = {file.resolve() for file in harness.files(Path())}
    named = {path.resolve() for path in paths_in(*harness.command, harness.build_command)} - outputs
    new_files = {git.root / name for name in listed(git, "--others", "--exclude-standard")}
    scripts = [path for path in named & new_files if path.is_file() and is_text(path)]
    # Links are copied as they are, so those to a workspace's own packages lead into the worktree.
    tools = [path for path in untracked if path.name in ("node_modules", VERSION_FILE)]
    for path in scripts + tools:
        if not (copy := tree / path.relative_to(git.root)).exists():
            _copy(path, copy)
    for path in harness.carried_paths:
        source = path.parent.resolve() / path.name
        if git.root not in source.parents or path.name == "..":
            raise InvalidInput(f"--carry {path} must be a file or folder inside {git.root}")
        _copy(source, tree / source.relative_to(git.root))


def require_no_extensions(tree: Path, git: Git, untracked: Sequence[Path]) -> None:
    """Without its compiled part, a package may fall back on slower code and say nothing."""
    for path in untracked:
        is_extension = path.suffix == ".so" and (path.parent / "__init__.py").exists()
        if is_extension and not (tree / path.relative_to(git.root)).exists():
            raise InvalidInput(
                f"{path} was built from the checkout; give --build to build it in the worktree"
            )


def is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(_SNIFFED_BYTES)


def _copy(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, copy, symlinks=True, dirs_exist_ok=True)
    else:
        copy.unlink(missing_ok=True)  # it may be a link to somewhere else
        shutil.copy2(source, copy)
