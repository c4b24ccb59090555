"""The two sides of a comparison: their trees and drivers, and which base runs each benchmark."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import BENCHMARK_EDIT_CARRIED, BENCHMARK_EDIT_ONE_SIDED, BenchmarkEdit
from benchgate_runner.clock import Clock
from benchgate_runner.drivers.driver import Driver, DriverError
from benchgate_runner.drivers.patterns import is_in_folder_of_tests
from benchgate_runner.drivers.timed import TimedDriver
from benchgate_runner.harness import Harness
from benchgate_runner.trees.guards import SharedBuild
from benchgate_runner.trees.tree import Tree, checkout_tree, commit_tree, kept_tree, twin_tree
from benchgate_runner.trees.worktree import files_at

logger = logging.getLogger(__name__)

# Measures benchmarks on a base, and returns those that ran there. It gets the base's name for each, by the head's.
OnBase = Callable[[Tree, Driver, Mapping[str, str]], Collection[str]]


class Sides(ExitStack):
    """Each tree is built when it is first needed, and stays until this is closed."""

    def __init__(
        self, git: Git, harness: Harness, base_commit: str, settings: Settings, head: Tree | None = None
    ) -> None:
        """The head is the checkout, unless it is given."""
        super().__init__()
        self.git, self.harness, self.base_commit, self.settings = git, harness, base_commit, settings
        self.clock, self.keeps_base = Clock(), True
        self.edits: dict[str, BenchmarkEdit.ValueType] = {}  # of the benchmarks whose own file differs
        self._given_head = head
        self._carrying: dict[frozenset[Path], tuple[Tree, Driver] | None] = {}

    @cached_property
    def head_tree(self) -> Tree:
        return self._given_head or self.enter_context(checkout_tree(self.git, self.harness))

    @cached_property
    def base_tree(self) -> Tree:
        tree = kept_tree if self.keeps_base else commit_tree
        return self.enter_context(tree(self.git, self.base_commit, self.harness))

    @cached_property
    def head(self) -> Driver:
        return self.head_tree.driver(self._watch)

    @cached_property
    def base(self) -> Driver:
        return self.base_tree.driver(self._watch)

    @cached_property
    def base_names(self) -> dict[str, str] | None:
        """The base's benchmarks by their present names, unless it cannot list them."""
        try:
            listed = self.base.names()
        except DriverError as error:
            logger.info(f"The base cannot list its benchmarks, so none shows as vanished: {error}")
            return None
        return {
            self.settings.current_name(_moved(name, self.base_tree, self.head_tree)): name for name in listed
        }

    @cached_property
    def differing_paths(self) -> list[str]:
        """What the head has edited, added or deleted since the base."""
        return Git(self.head_tree.root).differing_paths(self.base_commit)

    def even_out(self) -> None:
        """Moves the head to a worktree too, if Python's start may be timed: it takes longer in one."""
        may_run_python = isinstance(self.head, TimedDriver) and not self.head.is_all_compiled
        if may_run_python and self.head_tree.hook.folder.exists() and not self.head_tree.way_back:
            self.head_tree = self.enter_context(twin_tree(self.git, self.harness))
            self.head = self.head_tree.driver(self._watch)

    def on_base(self, names: Sequence[str], measure: OnBase, *, only_listed: bool = False) -> None:
        """Measures benchmarks on the base. An edited one is other work, so the base gets its new files if it can."""
        edited = self._edited_files(names)
        carried = self._with_new_versions(edited, measure) if edited else ()
        listed = self.base_names if only_listed or self.settings.renames else None
        rest = {name: own for name in names if name not in carried and (own := self._on_base(name, listed))}
        self.edits |= dict.fromkeys(carried, BENCHMARK_EDIT_CARRIED)
        self.edits |= dict.fromkeys(edited.keys() & rest.keys(), BENCHMARK_EDIT_ONE_SIDED)
        if rest:
            measure(self.base_tree, self.base, rest)
            self.base_tree.hook.require_no_strays()
        self.head_tree.hook.require_no_strays()

    def _on_base(self, name: str, listed: Mapping[str, str] | None) -> str | None:
        """Returns the base's name for a benchmark. The head's harness may still give it a former name."""
        if listed is None:
            return _moved(name, self.head_tree, self.base_tree)
        return listed.get(name) or listed.get(self.settings.current_name(name))

    def _watch(self) -> None:
        self.clock.watch()

    @cached_property
    def _changed_files(self) -> list[Path]:
        return files_at(self.head_tree.root, self.differing_paths)

    def _edited_files(self, names: Sequence[str]) -> dict[str, list[Path]]:
        """Returns the files that hold each benchmark's own code and differ from the base's."""
        found = {
            name: [file for file in self._changed_files if self.head.defines(file, name)] for name in names
        }
        return {name: own for name, own in found.items() if own}

    def _helpers_of(self, files: Collection[Path]) -> set[Path]:
        """Returns the changed files beside or below these, in folders that are named for tests or their data."""
        folders = {file.parent for file in files}
        return {
            file
            for file in self._changed_files
            if not folders.isdisjoint(file.parents)
            and is_in_folder_of_tests(file.relative_to(self.head_tree.root))
        }

    def _with_new_versions(self, edited: Mapping[str, Sequence[Path]], measure: OnBase) -> Collection[str]:
        files = frozenset(file for own in edited.values() for file in own)
        files |= self._helpers_of(files)
        files = next((each for each in self._carrying if files <= each), files)
        try:
            if files not in self._carrying:
                self._carrying[files] = None  # so that a build which fails is not tried again
                places = {file.relative_to(self.head_tree.root): file for file in files}
                tree = self.enter_context(commit_tree(self.git, self.base_commit, self.harness, places))
                self._carrying[files] = tree, tree.driver(self._watch)
            if not (base := self._carrying[files]):
                return ()
            ran = measure(*base, {name: _moved(name, self.head_tree, base[0]) for name in edited})
            base[0].hook.require_no_strays()
        except SharedBuild:
            raise
        except InvalidInput as error:
            logger.info(f"The edited benchmarks do not run on the base: {error}")
            return ()
        return ran


def _moved(name: str, source: Tree, target: Tree) -> str:
    """Returns a benchmark's name in another tree. A parameter may be a file's path."""
    return name.replace(str(source.root), str(target.root))
