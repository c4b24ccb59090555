"""Reads the results of one run of a harness, and none that an earlier run left."""

from collections.abc import Sequence
from pathlib import Path

from benchgate.client.submitting import ReadOptions
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output
from benchgate.formats.reading import result_files


class OutputReader:
    """Made before the run, to note which files are already there. With no `paths`, it reads what was printed."""

    def __init__(self, folder: Path, paths: Sequence[str], reading: ReadOptions) -> None:
        self._folder, self._paths, self._reading = folder, paths, reading
        self._before = _stamps(result_files([str(folder / path) for path in paths]))

    def read(self, program: str, printed: bytes, *, is_complete: bool) -> list[Output]:
        """Returns the results. A run that `is_complete` must have written to every path."""
        if not self._paths:
            return self._reading.parse(
                printed, f"the output of {program} (name a results file with --output)"
            )
        written = {}
        for path in self._paths:
            now = _stamps(result_files([str(self._folder / path)]))
            if changed := [file for file, stamp in now.items() if self._before.get(file) != stamp]:
                written[str(self._folder / path)] = min(file.stat().st_mtime for file in changed)
            elif is_complete:
                raise InvalidInput(
                    f"{path}: this run did not write it; check where the harness puts its results"
                )
        return self._reading.read(list(written), min(written.values(), default=None))


def _stamps(files: Sequence[Path]) -> dict[Path, tuple[int, int]]:
    return {file: (file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files if file.exists()}
