"""Git's part: worktrees outside the checkout, with their submodules, and the commits of a range."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from benchgate.client.git import Git
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.report.words import short_commit
from benchgate.v1.records_pb2 import Commit

PREFIX = "benchgate-tree-"
LOCK = "in-use.lock"
_SUBMODULE_MODE = "160000"


def files_at(root: Path, names: Iterable[str]) -> list[Path]:
    """Returns the files, present or deleted, among these paths of git's. The others are submodules."""
    return [root / name for name in names if not (root / name).is_dir()]


def ignored_paths(git: Git) -> list[str]:
    """Returns the files that git ignores, and in place of its files each folder that it ignores whole."""
    return git.files("--others", "--ignored", "--exclude-standard", "--directory")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder outside the checkout, since tools look for settings in parent folders."""
    with TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, LOCK)):
        yield Path(name).resolve()


@contextmanager
def worktree(git: Git, commit: str, path: Path) -> Iterator[None]:
    _remove_abandoned(git)
    if not git.resolve(commit):
        git.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", git.remote(), commit)
    if not git.resolve(commit):
        raise InvalidInput(f"{git.root} lacks commit {short_commit(commit)}; fetch it")
    with ExitStack() as stack:
        stack.callback(_remove, git, path)
        done = git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--detach", str(path), commit)
        if done.returncode:
            raise InvalidInput(f"cannot check out {short_commit(commit)}: {os.fsdecode(done.stderr).strip()}")
        for entry in Git(path).files("--stage"):
            details, _, name = entry.partition("\t")
            mode, pinned, _ = details.split()
            if mode == _SUBMODULE_MODE and (git.root / name / ".git").exists():
                stack.enter_context(worktree(Git(git.root / name), pinned, path / name))
            elif mode == _SUBMODULE_MODE and not (git.root / name).exists():
                # The checkout has since dropped it. One that the user left empty stays empty.
                Git(path).run("-c", "submodule.active=.", "submodule", "update", "--recursive", "--", name)
        yield


def _remove(git: Git, path: Path) -> None:
    # With the folder gone, git forgets the worktree whatever a build did to it.
    shutil.rmtree(path, ignore_errors=True)
    git.run("worktree", "remove", "--force", "--force", str(path))


def _remove_abandoned(git: Git) -> None:
    """Removes the worktrees of commands that were killed outright."""
    for line in git.text("worktree", "list", "--porcelain").splitlines()[1:]:
        path = Path(line.removeprefix("worktree "))
        scratch = next((each for each in path.parents if each.name.startswith(PREFIX)), None)
        if not scratch or not line.startswith("worktree "):
            continue
        try:
            with FileLock(scratch / LOCK, timeout=0):
                _remove(git, path)
                shutil.rmtree(scratch, ignore_errors=True)
        except (Timeout, PermissionError):
            continue


def require_git(workspace: Workspace) -> Git:
    if not workspace.git:
        raise InvalidInput(f"{workspace.folder} is not in a git repository; run this in a clone")
    return workspace.git


def commits_between(git: Git, oldest: str, newest: str) -> list[Commit]:
    """Returns the commits from `oldest` to `newest`, both included, along first parents where those lead there."""
    cure = "; run `git fetch --unshallow`" if git.is_shallow() else "; check the names and their order"
    for name in (oldest, newest):
        if not git.resolve(name):
            raise InvalidInput(f"this clone has no commit {name!r}{cure}")
    first, line = git.resolve(oldest), [git.resolve(newest)]
    listed = git.text("rev-list", "--ancestry-path", "--parents", f"{first}..{line[0]}", "--").splitlines()
    parents = {commit: rest for commit, *rest in map(str.split, listed)}
    if not parents and first != line[0]:
        raise InvalidInput(f"{oldest} is not an ancestor of {newest}{cure}")
    while line[-1] != first:
        line.append(next(each for each in parents[line[-1]] if each in parents or each == first))
    return git.describe(line[::-1])
