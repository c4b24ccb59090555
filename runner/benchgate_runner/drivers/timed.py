"""Plain commands that benchgate times itself (`--time`). Each is a benchmark, and one run of it an iteration."""

import json
import logging
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from benchgate.formats.model import Result
from benchgate.formats.results import BYTES, SECONDS, failed, measured
from benchgate.model.profiles import Cost, Profile
from benchgate.report.words import amount, count_of, printable
from benchgate_runner.drivers.command import toolchain_of
from benchgate_runner.drivers.compiled import perf
from benchgate_runner.drivers.compiled.binary import find_executable
from benchgate_runner.drivers.compiled.counting import Count, SamplingDriver
from benchgate_runner.drivers.compiled.simulator import Simulator
from benchgate_runner.drivers.compiled.whole_command import count_of_all, steady_variables
from benchgate_runner.drivers.driver import (
    DriverError,
    Invocation,
    NoSuchBenchmark,
    ProcessDriver,
    Site,
    Turn,
    failure_of,
)
from benchgate_runner.drivers.resident import CommandRun, ResidentSession, resident_session
from benchgate_runner.drivers.timed_profiles import CommandProfiler
from benchgate_runner.processes import describe_exit

logger = logging.getLogger(__name__)

_STOPWATCH = (sys.executable, "-I", "-S", str(Path(__file__).with_name("stopwatch.py")))
_USUAL_SECONDS, _MOST_SECONDS = 1.0, 30.0  # of all a command's repeats
_ENOUGH_REPEATS, _MOST_REPEATS = 5, 50
_LONGEST_SIMULATED = 0.2  # seconds of a command whose run under Callgrind is worth the wait for its causes


@dataclass(frozen=True, slots=True)
class Timed:
    """A command to time."""

    name: str
    command: Sequence[str]
    setup: str = ""  # for the shell, before each run


class _Failed(DriverError):
    def __init__(self, timed: Timed, run: CommandRun, printed: str) -> None:
        what = "its set-up" if run.in_setup else Path(timed.command[0]).name
        super().__init__(str(failure_of([what], run.status, printed.encode())).removesuffix(": "))
        self.reason = f"{what} {describe_exit(run.status)}"  # what it printed may hold a secret


class TimedDriver(SamplingDriver, ProcessDriver):
    repeats_in_process = False
    profilers = (Cost.TIME, Cost.WORK)

    def __init__(self, timed: Sequence[Timed], site: Site) -> None:
        super().__init__(timed[0].command, 0, site)
        self._timed = {each.name: each for each in timed}
        self._warm: set[str] = set()
        self._profiler = CommandProfiler(site)
        # One stopwatch serves all sessions, since starting Python takes as long as many a command does.
        self._stopwatch: ResidentSession | None = None
        self._running = ExitStack()

    def prepare(self) -> None:
        self.is_compiled = any(map(self._is_built_here, self._timed))

    def close(self) -> None:
        self._running.close()

    @property
    def is_all_compiled(self) -> bool:
        return all(map(self._is_built_here, self._timed))

    def time_all(self) -> list[Result]:
        """Runs the suite: each command warm, as often as suits its length. One that fails has an error."""
        results = []
        for name in self._timed:
            try:
                self.enter(name)
                runs = self._runs(name, 1)
                runs += self._runs(name, repeats_for(runs[0].seconds) - 1)
            except _Failed as error:
                logger.info(printable(f"{name}: {error}"))
                results.append(failed(name, error.reason))
            else:
                typical = amount(median(each.seconds for each in runs), "s")
                logger.info(printable(f"{name}: {typical} in {count_of(len(runs), 'run')}."))
                if all(each.left_running for each in runs):
                    logger.info(printable(f"{name} leaves processes running, whose work is not measured."))
                results += _results(name, [[each] for each in runs])
        return results

    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        raise DriverError("timed commands print no results")

    def names(self) -> list[str]:
        return list(self._timed)

    def enter(self, name: str) -> None:
        """A first run fills caches, such as the kernel's of files and Python's of bytecode."""
        if name not in self._warm:
            self._runs(name, 1)
            self._warm.add(name)

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        runs = self._runs(name, iterations * repeats)
        results = _results(name, [runs[at : at + iterations] for at in range(0, len(runs), iterations)])
        return Turn(results, results[1].samples)

    def toolchain(self) -> dict[str, str]:
        return {
            key: text
            for each in self._timed.values()
            for key, text in toolchain_of(each.command, self.site).items()
        }

    def set_up(self, name: str) -> Sequence[str]:
        """Makes all ready for one run outside the stopwatch, and returns its command."""
        self.enter(name)
        if setup := self._timed[name].setup:
            self.site.run(["/bin/sh", "-c", setup])
        return self._timed[name].command

    def _counts(self, name: str, seconds: float) -> Iterator[Count]:
        simulator = Simulator(self.site, steady_variables(self.site))
        while True:
            count = count_of_all(simulator.processes(self.set_up(name)))
            yield Count.of(tally := count.tally(), tally.symbols) if self._is_built_here(name) else count

    def _is_built_here(self, name: str) -> bool:
        """Returns whether the command is a compiled program of the tree, whose layout a change can move."""
        program = find_executable(self._timed[name].command[0], self.site)
        if not (program and self.site.root in program.resolve().parents):
            return False
        with program.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    def _profile(self, name: str, seconds: float, cost: Cost) -> Profile:
        if self._is_built_here(name):
            return perf.sampled_whole(self.site, self.set_up(name))
        return self._profiler.profile(name, lambda: self.set_up(name))

    def _one_count(self, name: str, seconds: float) -> Count:
        if self._profiler.is_interpreted(name):
            raise DriverError("its instructions are the interpreter's")
        if seconds > _LONGEST_SIMULATED:
            raise DriverError("it would take too long under Callgrind")
        return super()._one_count(name, seconds)

    def _runs(self, name: str, count: int) -> list[CommandRun]:
        if not (timed := self._timed.get(name)):
            raise NoSuchBenchmark
        stopwatch, self._stopwatch = self._stopwatch, None
        with self._running:  # an error ends the stopwatch and its command, and the next turn starts another
            stopwatch = stopwatch or self._start_stopwatch()
            runs = stopwatch.ask(name, count, 1).runs
            self._stopwatch, self._running = stopwatch, self._running.pop_all()
        if runs and runs[-1].status:
            raise _Failed(timed, runs[-1], stopwatch.printed)
        return runs

    def _start_stopwatch(self) -> ResidentSession:
        listing = self.site.scratch / "commands.json"
        listing.write_text(
            json.dumps({name: (each.setup, each.command) for name, each in self._timed.items()})
        )
        return self._running.enter_context(resident_session(self.site, [*_STOPWATCH, str(listing)], [], 0))


def repeats_for(seconds: float) -> int:
    """Returns how often to time a command of this length."""
    fewest = min(_ENOUGH_REPEATS, math.ceil(_MOST_SECONDS / seconds))
    return max(fewest, min(round(_USUAL_SECONDS / seconds), _MOST_REPEATS))


def _results(name: str, batches: Sequence[Sequence[CommandRun]]) -> list[Result]:
    times = [fmean(each.seconds for each in batch) for batch in batches]
    cpu_times = [fmean(each.cpu_seconds for each in batch) for batch in batches]
    peaks = [median(each.peak_bytes for each in batch) for batch in batches]
    return [
        measured(name, "time", SECONDS, samples=times),
        measured(name, "cpu_time", SECONDS, samples=cpu_times),
        measured(name, "peak_bytes", BYTES, samples=peaks),
    ]
