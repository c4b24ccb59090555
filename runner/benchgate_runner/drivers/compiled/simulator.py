"""Runs a benchmark's processes under Callgrind."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgate_runner.drivers.callgrind import VARIABLES, Dump, callgrind
from benchgate_runner.drivers.compiled.laps import DUMP_OPTIONS, AddressBook, Lap
from benchgate_runner.drivers.compiled.tally import Place
from benchgate_runner.drivers.driver import DriverError, Site, failure_of
from benchgate_runner.processes import started

Wrapped = Callable[[Sequence[str]], Sequence[str]]  # returns a command with these words before its program

CLOCK = ("clock_gettime*", "__clock_gettime*")

_MOST_LAPS = 20_000
_POLL_SECONDS = 0.01
_SHIFT_BYTES = 24


class Simulator:
    def __init__(
        self, site: Site, variables: Mapping[str, str] | None = None, folder: Path | None = None
    ) -> None:
        self._site, self._folder, self._variables = (
            site,
            folder or site.folder,
            {**VARIABLES, **(variables or {})},
        )
        self._processes = 0

    def laps(
        self, command: Wrapped, *marks: str, symbols: Iterable[Place] = ()
    ) -> Generator[Lap, None, None]:
        """Yields what a program does between calls of these functions, as it runs. Closing this ends the program."""
        book, site = AddressBook(symbols), self._site
        with self._next() as (folder, variables), (folder / "log").open("wb") as log:
            words = command(_callgrind(folder, *(f"--dump-before={each}" for each in marks)))
            with started(words, self._folder, {**site.environment, **variables}, log) as process:
                for number in range(1, _MOST_LAPS):
                    if not (dump := self._wait_for(folder / f"dump.{number}", process.poll)):
                        break
                    yield Lap(dump, book)
                else:
                    raise DriverError("it reads the clock too often for its timed part to be told")
            if process.returncode:
                raise failure_of(words, process.returncode, (folder / "log").read_bytes())
            if not (last := _finished(folder / "dump")):
                raise DriverError("it starts another program in its place")
            yield Lap(last, book)

    def processes(self, command: Sequence[str], *options: str, **variables: str) -> list[list[Dump]]:
        """Runs a command to its end, and returns the dumps of each process that it made."""
        with self._next() as (folder, own):
            # A forked process starts with its parent's counts, which a dump clears.
            children = ["--trace-children=yes", f"--callgrind-out-file={folder}/%p", "--dump-before=fork"]
            self._site.run(
                [*_callgrind(folder, *children, *options), *command], self._folder, **own, **variables
            )
            by_process: dict[str, list[Dump]] = {}
            for file in sorted(
                folder.iterdir(), key=lambda each: (not each.suffix, int(each.suffix[1:] or 0))
            ):
                if dump := _finished(file):
                    by_process.setdefault(file.stem, []).append(dump)
            return list(by_process.values())

    @contextmanager
    def _next(self) -> Iterator[tuple[Path, dict[str, str]]]:
        """Yields a folder for a process's dumps, and its variables."""
        # This moves the stack, as another tree's paths do. A count that depends on that then shows a spread.
        shift = {"BENCHGATE_SHIFT": "x" * (_SHIFT_BYTES * self._processes)}
        self._processes += 1
        with TemporaryDirectory(dir=self._site.scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder), self._variables | shift

    def _wait_for(self, file: Path, status: Callable[[], int | None]) -> Dump | None:
        while True:
            if self._site.watchdog:
                self._site.watchdog()
            has_ended = status() is not None
            if (dump := _finished(file)) or has_ended:
                return dump
            time.sleep(_POLL_SECONDS)


def _callgrind(folder: Path, *options: str) -> list[str]:
    # Without fair turns, a thread that spins can keep the one that it waits for from running.
    return callgrind(folder, *DUMP_OPTIONS, "--fair-sched=try", *options)


def _finished(file: Path) -> Dump | None:
    with suppress(FileNotFoundError):
        if (dump := Dump.of(file)).total is not None:
            return dump
    return None
