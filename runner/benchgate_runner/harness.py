"""Builds and runs a harness, and reads what it wrote."""

import dataclasses
import logging
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from benchgate.client.attaching import ProfileOptions
from benchgate.client.submitting import ReadOptions
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.formats.reading import result_files
from benchgate.model.identity import SIZES, TIMED
from benchgate.model.profiles import Profiled
from benchgate_runner.drivers import find_driver
from benchgate_runner.drivers.command import CommandDriver
from benchgate_runner.drivers.driver import Driver, Invocation, Site
from benchgate_runner.drivers.template import TemplateDriver, shell_line
from benchgate_runner.drivers.timed import Timed, TimedDriver
from benchgate_runner.outputs import OutputReader
from benchgate_runner.processes import Watchdog, describe_exit, execute
from benchgate_runner.results import results_in
from benchgate_runner.sizes import Sized, measure_sizes

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Measurement:
    """What one run of a harness gave."""

    outputs: list[Output]  # empty only when the harness failed
    failure: str  # empty when it exited with 0
    unaffected: Sequence[str] = ()  # the benchmarks that were skipped for that
    profiles: Sequence[Profiled] = ()  # those that it wrote itself

    @property
    def benchmarks(self) -> list[Output]:
        """The outputs but for the sizes, which no driver knows."""
        return [each for each in self.outputs if each.harness != SIZES]

    @property
    def sizes(self) -> list[Result]:
        return results_in(each for each in self.outputs if each.harness == SIZES)


@dataclass(frozen=True, slots=True)
class Harness:
    """The user's benchmark command, with how to build it and read its results."""

    command: Sequence[str] = ()  # none, if there are only commands to time or sizes
    reading: ReadOptions = field(default_factory=ReadOptions)
    output_paths: Sequence[str] = ()  # files, folders or globs; with none, standard output is read
    build_command: str = ""  # for the shell
    carried_paths: Sequence[Path] = ()  # copied from the checkout into each worktree
    best_of: int = 1
    watchdog: Watchdog | None = None
    one_command: str = ""  # a template for the shell, which runs one benchmark
    counts_whole: bool = False  # no driver knows the command, so all that it does is counted as one benchmark
    attaching: ProfileOptions = field(default_factory=ProfileOptions)
    timed: Sequence[Timed] = ()  # in place of a command that gives its own results
    sized: Sequence[Sized] = ()

    def __post_init__(self) -> None:
        if self.one_command:
            shell_line(self.one_command)  # so that a mistake shows before the suite runs
        if self.timed and (self.output_paths or self.one_command or self.reading != ReadOptions()):
            raise InvalidInput(
                "a timed command's output is not read, so leave out --output, --one and the like"
            )

    @property
    def words(self) -> list[str]:
        """The words and lines of all that a run executes."""
        return [*self.command, *(word for each in self.timed for word in (*each.command, each.setup) if word)]

    def files(self, folder: Path) -> list[Path]:
        return result_files([str(folder / path) for path in self.output_paths]) + self.attaching.files(folder)

    def build(self, folder: Path = Path(), environment: Mapping[str, str] = os.environ) -> str:
        """Runs the build command, and returns why it failed, or nothing."""
        if not self.build_command:
            return ""
        status = execute(["/bin/sh", "-c", self.build_command], folder, environment, self.watchdog).status
        return f"the build {describe_exit(status)}" if status else ""

    def site(self, folder: Path, environment: Mapping[str, str], scratch: Path) -> Site:
        return Site(folder.resolve(), environment, scratch, self.reading, self.watchdog, self.output_paths)

    def driver(self, site: Site) -> Driver | None:
        if self.timed:
            return TimedDriver(self.timed, site)
        if not self.command:
            return None
        if self.one_command:
            return TemplateDriver(self.command, site, self.one_command)
        return CommandDriver(self.command, 0, site) if self.counts_whole else find_driver(self.command, site)

    def has_driver(self, folder: Path = Path(), environment: Mapping[str, str] = os.environ) -> bool:
        with TemporaryDirectory(prefix="benchgate-") as scratch:
            return self.driver(self.site(folder, environment, Path(scratch))) is not None

    def run(
        self,
        folder: Path = Path(),
        environment: Mapping[str, str] = os.environ,
        *,
        may_be_silent: bool = False,
    ) -> Measurement:
        """Runs the suite as it is written."""
        return self.with_sizes(self.run_command(folder, environment, may_be_silent=may_be_silent), folder)

    def run_command(
        self, folder: Path, environment: Mapping[str, str], *, may_be_silent: bool = False
    ) -> Measurement:
        """A command that is only to be counted, or to make the files to measure, need not give results."""
        before = _write_times(self.attaching.files(folder))
        with TemporaryDirectory(prefix="benchgate-", ignore_cleanup_errors=True) as scratch:
            driver = None if self.output_paths else self.driver(self.site(folder, environment, Path(scratch)))
            if isinstance(driver, TimedDriver):
                with closing(driver):
                    measurement = self._best(lambda: _joined(Measurement([], ""), TIMED, driver.time_all()))
            elif not self.command:
                measurement = Measurement([], "")
            else:
                has_driver = driver and not self.counts_whole
                is_harness = has_driver or self.output_paths or self.reading.format_name
                measurement = self.invoke(
                    driver.suite() if driver else Invocation(self.command, self.output_paths),
                    folder,
                    environment,
                    may_be_silent=(may_be_silent or bool(self.sized)) and not is_harness,
                )
        if measurement.failure:
            return measurement
        for path, _ in before & _write_times(self.attaching.files(folder)):
            raise InvalidInput(f"{path}: the harness did not write this profile; correct --profile")
        return dataclasses.replace(measurement, profiles=self.attaching.read(measurement.outputs, folder))

    def with_sizes(self, measurement: Measurement, folder: Path = Path()) -> Measurement:
        """Adds the sizes, unless the command failed: the files may then be those of an earlier run."""
        if measurement.failure or not self.sized:
            return measurement
        return _joined(measurement, SIZES, measure_sizes(self.sized, folder))

    def invoke(
        self,
        invocation: Invocation,
        folder: Path,
        environment: Mapping[str, str],
        *,
        may_be_silent: bool = False,
    ) -> Measurement:
        harness = dataclasses.replace(self, command=invocation.command, output_paths=invocation.output_paths)
        environment = {**environment, **invocation.variables}
        return self._best(partial(harness._run_once, folder, environment, may_be_silent))

    def _best(self, run_once: Callable[[], Measurement]) -> Measurement:
        best = run_once()
        for _ in range(1, self.best_of):
            if best.failure:
                break
            again = run_once()
            best = again if again.failure else Measurement(keep_best(best.outputs, again.outputs), "")
        return best

    def _run_once(self, folder: Path, environment: Mapping[str, str], may_be_silent: bool) -> Measurement:
        reader = OutputReader(folder, self.output_paths, self.reading)
        status, printed, *_ = execute(self.command, folder, environment, self.watchdog)
        # Only the program's name is stored: its arguments may hold a secret.
        program = Path(self.command[0]).name
        failure = f"{program} {describe_exit(status)}" if status else ""
        try:
            return Measurement(reader.read(program, printed, is_complete=not failure), failure)
        except InvalidInput:
            if not (failure or may_be_silent):
                raise
            if not failure:
                logger.info(f"{program} printed no benchmark results.")
            return Measurement([], failure)


def _joined(measurement: Measurement, harness: str, results: Sequence[Result]) -> Measurement:
    """Adds results that benchgate measured itself. Any error among them fails the run."""
    failure = "; ".join(f"{each.name}: {each.error}" for each in results if each.error)
    own = [Output(harness, results)] if any(each.error is None for each in results) else []
    return dataclasses.replace(measurement, outputs=measurement.outputs + own, failure=failure)


def _write_times(paths: Sequence[Path]) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in paths if path.is_file()}


def keep_best(first: Sequence[Output], second: Sequence[Output]) -> list[Output]:
    """Returns each result from the run in which it was better, since interference only makes it worse."""
    earlier, later = _by_series(first), _by_series(second)
    if odd := sorted(f"{name} ({metric})" for _, name, metric in earlier.keys() ^ later.keys()):
        raise InvalidInput(f"--best-of needs the same benchmarks in every run, and only some have {odd[0]}")
    return [
        replace(
            output,
            results=[min(each, later[_series(output, each)], key=_rank) for each in output.results],
            failure=output.failure or next((each.failure for each in second if each.failure), None),
        )
        for output in first
    ]


def _series(output: Output, result: Result) -> tuple[Hashable, str, str]:
    return (output.harness, frozenset(output.context.items()), result.unit), result.name, result.metric


def _by_series(outputs: Sequence[Output]) -> dict[tuple[Hashable, str, str], Result]:
    return {_series(output, result): result for output in outputs for result in output.results}


def _rank(result: Result) -> tuple[int, float]:
    """Orders results best first, but with failures before all, so that a good run does not hide one."""
    if result.value is None:
        return (2 if result.skipped else 0), 0.0
    return 1, result.value if result.lower_is_better else -result.value
