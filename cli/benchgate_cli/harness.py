"""Runs a harness once and reads what it wrote."""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.formats.reading import read_captured, read_results, result_files
from benchgate_cli.options import ReadOptions
from benchgate_cli.submitting import with_distributions


@dataclass(frozen=True, slots=True)
class Attempt:
    outputs: list[Output]  # empty only when the harness failed
    failure: str  # empty when it exited with 0


@dataclass(frozen=True, slots=True)
class Harness:
    command: Sequence[str]
    output_paths: Sequence[str]  # files, folders or globs; with none, standard output is read
    reading: ReadOptions

    def files(self, folder: Path) -> list[Path]:
        return result_files([str(folder / path) for path in self.output_paths])

    def run(self, folder: Path = Path(), environment: Mapping[str, str] | None = None) -> Attempt:
        before = _stamps(self.files(folder))
        status, printed = self._execute(folder, environment)
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        # Only the program's name is stored: its arguments may hold a secret.
        failure = f"{Path(self.command[0]).name} {ending}" if status else ""
        try:
            return Attempt(with_distributions(self._read(folder, before, printed), self.reading), failure)
        except InvalidInput:
            if failure:
                return Attempt([], failure)
            raise

    def _execute(self, folder: Path, environment: Mapping[str, str] | None) -> tuple[int, bytes]:
        """The harness's output goes to standard error, which leaves standard output to the report."""
        try:
            process = subprocess.Popen(
                self.command, cwd=folder, env=environment, stdout=subprocess.PIPE, bufsize=0
            )
        except OSError as error:
            raise InvalidInput(f"cannot run {shlex.quote(self.command[0])}: {error.strerror}") from error
        printed = bytearray()
        with process:
            while process.stdout and (chunk := process.stdout.read(1 << 16)):
                sys.stderr.buffer.write(chunk)
                sys.stderr.buffer.flush()
                if not self.output_paths:
                    printed += chunk
        return process.returncode, bytes(printed)

    def _read(self, folder: Path, before: dict[Path, tuple[int, int]], printed: bytes) -> list[Output]:
        reading = self.reading
        if not self.output_paths:
            label = f"the output of {Path(self.command[0]).name} (name a results file with --output)"
            return read_captured(
                printed, label, format_name=reading.format_name, higher_is_better=reading.higher_is_better
            )
        written = []
        for path in self.output_paths:
            stamps = _stamps(result_files([str(folder / path)]))
            if not (changed := [file for file, stamp in stamps.items() if before.get(file) != stamp]):
                raise InvalidInput(
                    f"{path}: this run did not write it; check where the harness puts its results"
                )
            written += changed
        return read_results(
            [str(folder / path) for path in self.output_paths],
            format_name=reading.format_name,
            higher_is_better=reading.higher_is_better,
            written_since=min(file.stat().st_mtime for file in written),
        )


def _stamps(files: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    return {file: (file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files if file.exists()}
