"""Sets up the checkout, or a commit's worktree, to be measured."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate.report.words import short_commit
from benchgate_runner.drivers.driver import Driver
from benchgate_runner.drivers.timed import Timed
from benchgate_runner.harness import Harness, Measurement
from benchgate_runner.processes import Watchdog
from benchgate_runner.results import results_in
from benchgate_runner.trees.guards import (
    named_paths,
    require_no_extensions,
    require_no_way_back,
    unshared_build,
)
from benchgate_runner.trees.kept import Shelf, shelf_for
from benchgate_runner.trees.python import ImportHook, PythonEnvironment, add_layer, find_environments
from benchgate_runner.trees.relocation import (
    Relocation,
    anchored,
    carry_over,
    copy_path,
    existing_paths,
    shared_build_folders,
    spellings,
)
from benchgate_runner.trees.worktree import files_at, scratch_folder, worktree

logger = logging.getLogger(__name__)

_ONLY_TRACKED_FILES = "A worktree has only tracked files: --build makes others, and --carry copies them"


@dataclass(frozen=True, slots=True)
class Tree:
    """A built folder, with the harness and the variables that measure its code."""

    harness: Harness
    folder: Path
    environment: dict[str, str]
    hook: ImportHook
    root: Path
    scratch: Path
    way_back: Relocation | None = None  # from a worktree's paths to the checkout's
    build_failure: str = ""
    _drivers: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        self._drivers.close()

    def has_driver(self) -> bool:
        return self.harness.has_driver(self.folder, self.environment)

    def driver(self, watchdog: Watchdog | None = None) -> Driver:
        """Returns the harness's driver, prepared. `watchdog` is called besides the harness's own."""
        if self.build_failure:
            raise InvalidInput(self.build_failure)
        site = self.harness.site(self.folder, self.environment, Path(mkdtemp(dir=self.scratch)))
        watchdogs = list(filter(None, [site.watchdog, watchdog]))

        def watch() -> None:
            for each in watchdogs:
                each()

        if not (driver := self.harness.driver(replace(site, watchdog=watch))):
            raise InvalidInput(f"it lacks the harness. {_ONLY_TRACKED_FILES}")
        self._drivers.callback(driver.close)
        driver.prepare()
        return driver

    def measure(self) -> Measurement:
        """Runs the harness. No results are a failed measurement, and another tree's code is an error."""
        if self.build_failure:
            return Measurement([], self.build_failure)
        self.hook.forget_strays()
        try:
            measurement = self.harness.run(self.folder, self.environment)
        except InvalidInput as error:
            measurement = Measurement([], str(error))
        self.hook.require_no_strays()
        if not self.way_back:
            return measurement
        if not measurement.outputs and not self.harness.build_command:
            return Measurement([], f"{measurement.failure}. {_ONLY_TRACKED_FILES}")
        # hyperfine names a benchmark after its command line.
        for result in results_in(measurement.outputs):
            result.name = self.way_back.apply(result.name)
        return measurement


@contextmanager
def checkout_tree(git: Git, harness: Harness) -> Iterator[Tree]:
    """Yields the user's own files, already built. They get the import hook too, so that both sides pay for it."""
    with scratch_folder() as scratch:
        hook, environment = ImportHook(scratch), dict(os.environ)
        if sources := _python_sources(git.files("--recurse-submodules")):
            hook.install(git.root, git.root, sources, {})
            environment = hook.added_to(environment)
        with closing(Tree(harness, Path(), environment, hook, git.root, scratch)) as tree:
            yield tree


@contextmanager
def commit_tree(git: Git, commit: str, harness: Harness, files: Mapping[Path, Path] = {}) -> Iterator[Tree]:
    """Yields a commit's built worktree, which is gone after the block. `files` replace those at their places."""
    with scratch_folder() as scratch, worktree(git, commit, root := scratch / "tree" / git.root.name):
        for place, source in files.items():
            if source.exists():
                copy_path(source, root / place)
            else:
                (root / place).unlink(missing_ok=True)
        with closing(_Preparation(git, scratch, root).build(harness)) as tree:
            yield tree


def twin_tree(git: Git, harness: Harness) -> AbstractContextManager[Tree]:
    """Yields a built worktree with the working tree's files, but for those that git ignores."""
    files = {file.relative_to(git.root): file for file in files_at(git.root, git.differing_paths("HEAD"))}
    return commit_tree(git, git.resolve("HEAD"), harness, files)


@contextmanager
def kept_tree(git: Git, commit: str, harness: Harness) -> Iterator[Tree]:
    """Yields a commit's built worktree, and keeps the build for the next time unless the block raises.

    The build command runs on a kept tree too, as it does in the checkout: only the build tool knows all its inputs.
    """
    while True:
        with shelf_for(git, commit, harness) as shelf:
            if not shelf:
                break
            with worktree(git, commit, root := shelf.folder / "tree" / git.root.name):
                tree = _Preparation(git, shelf.folder, root).build(harness, shelf)
                if shelf.is_reused and tree.build_failure:  # as `mkdir build` does the second time
                    logger.info(f"Building {short_commit(commit)} afresh, since {tree.build_failure}.")
                    continue
                with (
                    TemporaryDirectory(dir=shelf.folder, ignore_cleanup_errors=True) as scratch,
                    closing(tree),
                ):
                    yield replace(tree, scratch=Path(scratch))
                if not tree.build_failure:
                    shelf.put_away(root.parent)
                return
    with commit_tree(git, commit, harness) as tree:
        yield tree


class _Preparation:
    def __init__(self, git: Git, scratch: Path, root: Path) -> None:
        self._git, self._scratch, self._root = git, scratch, root
        self._folder = root / Path.cwd().resolve().relative_to(git.root)
        # Ignored ones too
        self._untracked = [git.root / name for name in git.files("--others", "--directory")]
        self._tracked = Git(root).files("--recurse-submodules")
        self._hook = ImportHook(scratch)
        self._relocation = Relocation()
        self._built_beside: set[str] = set()
        for spelling in spellings(git.root):
            self._relocation.add(spelling, root)

    def build(self, harness: Harness, shelf: Shelf | None = None) -> Tree:
        git = self._git
        self._folder.mkdir(parents=True, exist_ok=True)
        carry_over(git, self._root, harness, self._untracked)
        if not harness.build_command:
            require_no_extensions(self._root, git, self._untracked)
        pythons = self._pythons(harness)
        layers = {python: self._layer_place(python, number) for number, python in enumerate(pythons)}
        beside = self._beside(harness.words)
        if shelf:  # only now, since all of the above must see the tree unbuilt
            shelf.restore(self._root.parent, pythons)
        environment = self._environment(layers)
        failure = self._guarded_build(self._relocated(harness), environment, pythons)
        self._built_beside = self._beside(harness.words) - beside
        way_back = self._relocation.reverse(" ".join(harness.words))
        way_back.moves |= {
            self._moved(word): word for word in harness.words if anchored(word, git.root) != word
        }
        harness = self._relocated(harness)
        interpreters = [each.executable.resolve().parent.parent for each in pythons]
        commands = [*harness.words, harness.one_command]
        require_no_way_back(commands, self._folder, environment, git.root, [self._scratch, *interpreters])
        return Tree(
            harness, self._folder, environment, self._hook, self._root, self._scratch, way_back, failure
        )

    def _relocated(self, harness: Harness) -> Harness:
        return replace(
            harness,
            command=list(map(self._moved, harness.command)),
            timed=[
                Timed(each.name, list(map(self._moved, each.command)), self._relocation.apply(each.setup))
                for each in harness.timed
            ],
            sized=[replace(each, path=self._moved(each.path)) for each in harness.sized],
            output_paths=list(map(self._moved, harness.output_paths)),
            build_command=self._relocation.apply(harness.build_command),
            one_command=self._relocation.apply(harness.one_command),
        )

    def _moved(self, word: str) -> str:
        return self._relocation.apply(word if word in self._built_beside else anchored(word, self._git.root))

    def _beside(self, words: Sequence[str]) -> set[str]:
        """Returns the words that lead out of the worktree, to something that is there."""
        return {
            word for word in words if word.startswith("../") and (self._folder / word.split()[0]).exists()
        }

    def _pythons(self, harness: Harness) -> list[PythonEnvironment]:
        if not _python_sources(self._tracked):
            return []
        words = [anchored(word, self._git.root) for word in harness.words]
        return find_environments([*existing_paths(*words, harness.build_command), *self._untracked])

    def _environment(self, layers: Mapping[PythonEnvironment, Path]) -> dict[str, str]:
        own_folders = {}
        for name, shared in shared_build_folders(self._git.root).items():
            self._relocation.add(shared, self._scratch / name)
            own_folders[name] = str(self._scratch / name)
        for python, layer in layers.items():
            add_layer(python, layer, self._hook.folder)
            if python.is_virtual:
                self._relocation.add(python.prefix, layer)
        environment = self._relocation.environment(os.environ) | own_folders | {"PWD": str(self._folder)}
        if sources := _python_sources(self._tracked):
            by_prefix = {python.prefix: layer for python, layer in layers.items()}
            self._hook.install(self._git.root, self._root, sources, by_prefix)
            environment = self._hook.added_to(environment)
        if (first := next(iter(layers), None)) and not first.is_virtual:
            layer = layers[first]
            environment["PATH"] = f"{layer / 'bin'}{os.pathsep}{environment.get('PATH', os.defpath)}"
            environment.setdefault("VIRTUAL_ENV", str(layer))
        return environment

    def _layer_place(self, python: PythonEnvironment, number: int) -> Path:
        """Returns where a private environment goes. One in the checkout gets the same place, for scripts."""
        layer = Path(self._relocation.apply(str(python.prefix)))
        return self._scratch / f"python-{number}" if layer == python.prefix or layer.exists() else layer

    def _guarded_build(
        self, harness: Harness, environment: dict[str, str], pythons: Sequence[PythonEnvironment]
    ) -> str:
        if not harness.build_command:
            return ""
        outputs = {self._folder / path for path in harness.output_paths}
        named = {
            path.resolve() for path in set(named_paths(harness.words, self._folder, environment)) - outputs
        }
        named |= {file for each in harness.sized for file in each.files(self._folder)}
        outside = [path for path in named if {self._scratch, Path("/dev")}.isdisjoint(path.parents)]
        with unshared_build(outside, [folder for python in pythons for folder in python.site_folders]):
            return harness.build(self._folder, environment)


def _python_sources(tracked: Sequence[str]) -> list[str]:
    return [name for name in tracked if name.endswith((".py", "pyproject.toml"))]
