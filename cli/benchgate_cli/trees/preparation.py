"""Sets up the checkout, or a commit's worktree, to be measured."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchgate.client.git import Git
from benchgate_cli.measuring.harness import Harness
from benchgate_cli.trees.carrying import carry_over, require_no_extensions, untracked_entries
from benchgate_cli.trees.guards import kept_as_they_are, none_created
from benchgate_cli.trees.python_imports import ImportHook
from benchgate_cli.trees.python_layers import PythonEnvironment, add_layer, find_environments
from benchgate_cli.trees.relocation import (
    Relocation,
    anchored,
    paths_in,
    pieces_of,
    shared_build_folders,
    spellings,
)
from benchgate_cli.trees.tree import Tree
from benchgate_cli.trees.witnesses import CheckoutWitness, WorktreeWitness
from benchgate_cli.trees.worktree import listed, scratch_folder, worktree


@contextmanager
def checkout_tree(git: Git, harness: Harness) -> Iterator[Tree]:
    """The user's own files, already built. It has the import hook too, so that both sides pay for it."""
    with scratch_folder() as scratch:
        hook, environment = ImportHook(scratch), dict(os.environ)
        if sources := _python_sources(listed(git, "--recurse-submodules")):
            hook.install(git.root, git.root, sources, {})
            environment = hook.added_to(environment)
        yield Tree(harness, Path(), environment, hook)


@contextmanager
def commit_tree(git: Git, commit: str, harness: Harness) -> Iterator[Tree]:
    """A built worktree, which is gone after the block."""
    with scratch_folder() as scratch, worktree(git, commit, root := scratch / "tree" / git.root.name):
        yield _Preparation(git, scratch, root).build(harness)


class _Preparation:
    def __init__(self, git: Git, scratch: Path, root: Path) -> None:
        self._git, self._scratch, self._root = git, scratch, root
        self._folder = root / Path.cwd().resolve().relative_to(git.root)
        self._untracked = untracked_entries(git)
        self._tracked = listed(Git(root), "--recurse-submodules")
        self._hook = ImportHook(scratch)
        self._relocation = Relocation()
        for spelling in spellings(git.root):
            self._relocation.add(spelling, root)

    def build(self, harness: Harness) -> Tree:
        git = self._git
        self._folder.mkdir(parents=True, exist_ok=True)
        carry_over(git, self._root, harness, self._untracked)
        if not harness.build_command:
            require_no_extensions(self._root, git, self._untracked)
        pythons = self._pythons(harness)
        environment = self._environment(pythons)
        way_back = self._relocation.reverse(" ".join(harness.command))
        way_back.moves |= {
            self._moved(word): word for word in harness.command if anchored(word, git.root) != word
        }
        harness = replace(
            harness,
            command=list(map(self._moved, harness.command)),
            output_paths=list(map(self._moved, harness.output_paths)),
            build_command=self._relocation.apply(harness.build_command),
        )
        own_files = WorktreeWitness([self._root / name for name in (".git", *self._tracked)], self._scratch)
        failure = self._guarded_build(harness, environment, pythons) if harness.build_command else ""
        checkout = CheckoutWitness(
            self._untracked, [each.executable.resolve().parent.parent for each in pythons]
        )
        return Tree(harness, self._folder, environment, self._hook, own_files, checkout, way_back, failure)

    def _moved(self, word: str) -> str:
        return self._relocation.apply(anchored(word, self._git.root))

    def _pythons(self, harness: Harness) -> list[PythonEnvironment]:
        if not _python_sources(self._tracked):
            return []
        words = [anchored(word, self._git.root) for word in harness.command]
        return find_environments([*paths_in(*words, harness.build_command), *self._untracked])

    def _environment(self, pythons: Sequence[PythonEnvironment]) -> dict[str, str]:
        own_folders = {}
        for name, shared in shared_build_folders(self._git.root).items():
            self._relocation.add(shared, self._scratch / name)
            own_folders[name] = str(self._scratch / name)
        layers = {python.prefix: self._layer(python, number) for number, python in enumerate(pythons)}
        environment = self._relocation.environment(os.environ) | own_folders | {"PWD": str(self._folder)}
        if sources := _python_sources(self._tracked):
            self._hook.install(self._git.root, self._root, sources, layers)
            environment = self._hook.added_to(environment)
        if pythons and not pythons[0].is_virtual:
            layer = layers[pythons[0].prefix]
            environment["PATH"] = f"{layer / 'bin'}{os.pathsep}{environment.get('PATH', os.defpath)}"
            environment.setdefault("VIRTUAL_ENV", str(layer))
        return environment

    def _layer(self, python: PythonEnvironment, number: int) -> Path:
        """One that lies in the checkout gets the same place in the worktree, where scripts look for it."""
        layer = Path(self._relocation.apply(str(python.prefix)))
        if layer == python.prefix or layer.exists():
            layer = self._scratch / f"python-{number}"
        add_layer(python, layer, self._hook.folder)
        if python.is_virtual:
            self._relocation.add(python.prefix, layer)
        return layer

    def _guarded_build(
        self, harness: Harness, environment: dict[str, str], pythons: Sequence[PythonEnvironment]
    ) -> str:
        named = [
            Path(shutil.which(piece, path=environment.get("PATH")) or piece)
            for piece in pieces_of(*harness.command)
            if piece not in harness.output_paths
        ]
        outside = [path for path in named if path.is_absolute() and not path.is_relative_to(self._scratch)]
        writable = [path for path in outside if os.access(path, os.W_OK)]
        site_folders = [folder for python in pythons for folder in python.site_folders]
        with kept_as_they_are(writable, site_folders, self._scratch), none_created(outside):
            return harness.build(self._folder, environment)


def _python_sources(tracked: Sequence[str]) -> list[str]:
    return [name for name in tracked if name.endswith((".py", "pyproject.toml"))]
