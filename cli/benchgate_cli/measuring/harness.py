"""Builds and runs a harness, and reads what it wrote."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.formats.reading import read_captured, read_results, result_files
from benchgate_cli import options
from benchgate_cli.help import section
from benchgate_cli.measuring.best_of import keep_best
from benchgate_cli.measuring.processes import Watch, ending, execute
from benchgate_cli.submitting import with_distributions


@dataclass(frozen=True, slots=True)
class Attempt:
    outputs: list[Output]  # empty only when the harness failed
    failure: str  # empty when it exited with 0


@dataclass(frozen=True, slots=True)
class Harness:
    command: Sequence[str]
    reading: options.ReadOptions = field(default_factory=options.ReadOptions)
    output_paths: Sequence[str] = ()  # files, folders or globs; with none, standard output is read
    build_command: str = ""  # for the shell
    carried_paths: Sequence[Path] = ()  # copied from the checkout into each worktree
    best_of: int = 1
    watch: Watch | None = None

    def files(self, folder: Path) -> list[Path]:
        return result_files([str(folder / path) for path in self.output_paths])

    def build(self, folder: Path = Path(), environment: Mapping[str, str] = os.environ) -> str:
        """Why the build failed, or nothing."""
        if not self.build_command:
            return ""
        status, _ = execute(["/bin/sh", "-c", self.build_command], folder, environment, self.watch)
        return f"the build {ending(status)}" if status else ""

    def run(self, folder: Path = Path(), environment: Mapping[str, str] = os.environ) -> Attempt:
        best = self._run_once(folder, environment)
        for _ in range(1, self.best_of):
            if best.failure:
                break
            again = self._run_once(folder, environment)
            best = again if again.failure else Attempt(keep_best(best.outputs, again.outputs), "")
        return best

    def _run_once(self, folder: Path, environment: Mapping[str, str]) -> Attempt:
        before = stamps(self.files(folder))
        status, printed = execute(self.command, folder, environment, self.watch)
        # Only the program's name is stored: its arguments may hold a secret.
        failure = f"{Path(self.command[0]).name} {ending(status)}" if status else ""
        try:
            outputs = self._read(folder, before, printed, is_complete=not failure)
            return Attempt(with_distributions(outputs, self.reading), failure)
        except InvalidInput:
            if failure:
                return Attempt([], failure)
            raise

    def _read(
        self, folder: Path, before: dict[Path, tuple[int, int]], printed: bytes, is_complete: bool
    ) -> list[Output]:
        reading = self.reading
        if not self.output_paths:
            label = f"the output of {Path(self.command[0]).name} (name a results file with --output)"
            return read_captured(
                printed, label, format_name=reading.format_name, higher_is_better=reading.higher_is_better
            )
        written = {}
        for path in self.output_paths:
            now = stamps(result_files([str(folder / path)]))
            if changed := [file for file, stamp in now.items() if before.get(file) != stamp]:
                written[str(folder / path)] = min(file.stat().st_mtime for file in changed)
            elif is_complete:
                raise InvalidInput(
                    f"{path}: this run did not write it; check where the harness puts its results"
                )
        return read_results(
            list(written),
            format_name=reading.format_name,
            higher_is_better=reading.higher_is_better,
            written_since=min(written.values(), default=None),
        )


def stamps(files: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    return {file: (file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files if file.exists()}


# Whatever follows the harness's name is the harness's own.
TAKES_A_COMMAND = {"allow_interspersed_args": False}

_option = section("Harness")
harness_options = options.option_group(
    "harness",
    Harness,
    click.argument("command", metavar="-- CMD...", nargs=-1, required=True, type=click.UNPROCESSED),
    _option(
        "--output",
        "output_paths",
        metavar="FILE",
        multiple=True,
        help="The file, folder or glob that the harness writes. Repeatable.  [default: what it prints]",
    ),
    _option("--build", "build_command", metavar="CMD", help="A shell command, run once for each commit."),
    _option(
        "--carry",
        "carried_paths",
        type=click.Path(exists=True, path_type=Path),
        multiple=True,
        help="Copy this from the checkout into each worktree: data, a tool, a newer benchmark. Repeatable.",
    ),
    _option(
        "--best-of",
        type=click.IntRange(1, 100),
        metavar="N",
        help="Each run is N runs of the harness, of which each result's best is kept.  [default: 1]",
    ),
    options.read_options,
)
