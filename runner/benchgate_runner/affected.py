"""Tells which benchmarks a change cannot affect, and runs the others for `--affected`."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from benchgate.client.git import Git
from benchgate.formats.model import Output
from benchgate.formats.results import skipped
from benchgate.report.words import count_of
from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.drivers.installed import own_files
from benchgate_runner.drivers.patterns import is_prose
from benchgate_runner.drivers.python_effects import acts_on_import
from benchgate_runner.harness import Measurement
from benchgate_runner.parts import run_part
from benchgate_runner.results import names_in
from benchgate_runner.sides import Sides
from benchgate_runner.trees.packages import edited_pins
from benchgate_runner.trees.worktree import ignored_paths

logger = logging.getLogger(__name__)

_BYTECODE = "__pycache__"


def run_affected(sides: Sides) -> Measurement | None:
    """Returns a run in which the unaffected benchmarks are skipped, or None if the whole suite must run."""
    if not (unaffected := unaffected_benchmarks(sides)) or _drops_a_benchmark(sides):
        logger.info("This change may affect every benchmark.")
        return None
    rest = [name for name in sides.head.names() if name not in unaffected]
    logger.info(f"This change cannot affect {count_of(len(unaffected), 'benchmark')}; running {len(rest):,}.")
    outputs = run_part(sides.harness, sides.head, rest) if rest else [Output("", [])]
    if not outputs:
        return None
    ran = set(names_in(outputs))
    left_out = [name for name in unaffected if name not in ran]
    first = replace(
        outputs[0], results=[*outputs[0].results, *(skipped(name, "unaffected") for name in left_out)]
    )
    return Measurement([first, *outputs[1:]], "", left_out)


def unaffected_benchmarks(sides: Sides) -> list[str]:
    """Returns those that depend on nothing in which the checkout differs from the base."""
    git, head = sides.git, sides.head
    changed = [git.root / name for name in sides.differing_paths]
    # No list of files says what is behind a submodule or a link.
    if any(path.is_dir() or path.is_symlink() for path in changed):
        return []
    if head.shares_packages and edited_pins(git, sides.base_commit, sides.harness, sides.differing_paths):
        return []
    if head.builds_itself and sides.harness.build_command and not _is_only_prose(sides):
        return []
    if not head.is_compiled:
        if any(map(acts_on_import, _python_versions(sides, changed))):
            return []
        if sides.harness.build_command or not _is_only_prose(sides):
            changed += _built_files(git)
    try:
        return head.unaffected(changed, lambda: sides.base)
    except (OSError, DriverError) as error:
        logger.info(f"Cannot tell which benchmarks this change affects: {error}.")
        return []


def _drops_a_benchmark(sides: Sides) -> bool:
    """Only the whole suite's turns tell a check without history what has vanished."""
    if _is_only_prose(sides):
        return False
    names = set(map(sides.settings.current_name, sides.head.names()))
    return not names.issuperset(sides.base_names or ())


def _is_only_prose(sides: Sides) -> bool:
    return all(map(is_prose, sides.differing_paths))


def _python_versions(sides: Sides, files: Iterable[Path]) -> Iterator[str]:
    for file in (each for each in files if each.suffix == ".py"):
        yield sides.git.file_at(sides.base_commit, file.relative_to(sides.git.root).as_posix())
        if file.is_file():
            yield file.read_text("utf-8-sig", errors="replace")


def _built_files(git: Git) -> Iterator[Path]:
    """Yields the ignored files, which a build may have made from changed ones. Installed packages are no such files."""
    for path in (git.root / name for name in ignored_paths(git)):
        if _BYTECODE not in path.parts[-2:]:
            yield from own_files(path, _BYTECODE.__eq__)
