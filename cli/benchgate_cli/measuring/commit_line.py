"""The commits between two others."""

from benchgate.client.git import Git
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import Commit


def require_git(workspace: Workspace) -> Git:
    if not workspace.git:
        raise InvalidInput(f"{workspace.folder} is not in a git repository; run this in a clone")
    return workspace.git


def commits_between(git: Git, oldest: str, newest: str) -> list[Commit]:
    """Both included, oldest first. It follows first parents as long as they lead to `oldest`."""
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
