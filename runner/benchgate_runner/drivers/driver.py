"""What a driver does for its harness, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self

from benchgate.client.git import Git
from benchgate.client.submitting import ReadOptions
from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate.model.profiles import Cost, Profile
from benchgate_runner.processes import Finished, Watchdog, describe_exit, execute
from benchgate_runner.results import results_in

_LAST_CHARACTERS = 400

Symbol = tuple[Path, str]  # a program or library, and a function in it


class DriverError(InvalidInput):
    """The harness cannot build, list or run what was asked of it in this tree."""


class NoSuchBenchmark(DriverError):
    def __init__(self) -> None:
        super().__init__("it has no such benchmark")


@dataclass(frozen=True)
class Site:
    """Where a driver works: the checkout, or a commit's worktree."""

    folder: Path  # absolute; the user's command runs here
    environment: Mapping[str, str]
    scratch: Path  # an empty folder of the driver's own, outside the tree
    reading: ReadOptions = field(default_factory=ReadOptions)
    watchdog: Watchdog | None = None
    output_paths: Sequence[str] = ()  # the user's `--output`, from which the suite's results are read

    @cached_property
    def root(self) -> Path:
        """The top of the tree."""
        return git.root if (git := Git.discover(self.folder)) else self.folder

    def turn_reading(self, format_name: str) -> ReadOptions:
        """Returns how to read a turn, which has too few samples for `--distribution`."""
        return replace(self.reading, format_name=format_name, distribution=())

    def run(self, command: Sequence[str], folder: Path | None = None, **variables: str) -> Finished:
        """Runs a command without showing its output, and raises `DriverError` if it fails."""
        done = execute(
            command, folder or self.folder, {**self.environment, **variables}, self.watchdog, quiet=True
        )
        if done.status:
            raise failure_of(command, done.status, done.stdout + done.stderr)
        return done


@dataclass(frozen=True, slots=True)
class Invocation:
    """A command that runs benchmarks at the user's own length, and where it leaves their results."""

    command: Sequence[str]
    output_paths: Sequence[str] = ()  # with none, standard output is read
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Turn:
    """One short measurement of one benchmark."""

    # One for each metric that a run of the suite gives, with a sample for each repeat. The first is the time.
    results: Sequence[Result]
    cpu_seconds: Sequence[float] = ()  # of one iteration, for each sample of the time; empty if unknown
    waited: bool | None = None  # whether it was ever other than one busy thread, if that is known

    @classmethod
    def of_process(cls, results: Sequence[Result], process: Finished) -> "Turn":
        """Returns the turn of a harness that reports only elapsed time.

        A lone sample fills most of its process, so it had about the process's share of a processor.
        """
        seconds = results[0].samples
        return cls(results, [seconds[0] * process.cpu_share] if len(seconds) == 1 else ())


@dataclass(frozen=True, slots=True)
class Work:
    """What a benchmark does, as Callgrind counts it."""

    instructions: Sequence[float]  # of one iteration, in each of two or more separate counts
    # Of compiled code: all that it ran, with its set-up but not the program's start. Else empty.
    symbols: frozenset[Symbol] = frozenset()


Counted = tuple[str, Work | DriverError]  # a benchmark, and its work or why that cannot be counted


class Session(Protocol):
    """Takes turns of benchmarks in fresh processes. Benchmarks come in the order given, and some may be left out."""

    def enter(self, name: str) -> None:
        """Does what one process need do only once for this benchmark, such as its set-up and warm-up."""

    def turn(self, name: str, iterations: int, repeats: int) -> Turn:
        """Times `repeats` batches, each of `iterations` iterations."""

    def leave(self) -> None:
        """Lets its processes end, without waiting for that. No turn follows."""


class Driver(ABC):
    """Runs one harness's benchmarks singly, in one tree. Names are those of the results.

    The user's filters, flags and build options stay in force, and nothing is written to the tree's own files.
    """

    is_resident = False  # one process serves all turns of a session, so a turn costs no start-up
    repeats_in_process = True  # so a long batch may meet a cost that short ones miss
    is_compiled = False  # so the layout of its code matters, and `Work` has symbols
    builds_itself = False  # so whatever `--build` makes is something else, which a benchmark may run
    profilers: tuple[Cost, ...] = ()  # what `profiler` can measure; of time and work, the one to try first
    shares_packages = True  # the code runs on what is installed in the checkout's Python or `node_modules`

    def __init__(self, command: Sequence[str], start: int, site: Site) -> None:
        self.program = list(command[: start + 1])  # up to the harness's own name, such as `uv run pytest`
        self.arguments = list(command[start + 1 :])
        self.site = site

    @classmethod
    def recognise(cls, command: Sequence[str], site: Site) -> Self | None:
        """Returns a driver if the command runs this harness's benchmarks. It starts no program."""
        return None

    def suite(self) -> Invocation:
        """Returns the user's command, with whatever makes it leave its results."""
        return Invocation([*self.program, *self.arguments])

    @abstractmethod
    def part_of_suite(self, names: Sequence[str]) -> list[Invocation]:
        """Returns commands that run these benchmarks as the suite would, and few others. It needs `prepare`."""

    def prepare(self) -> None:  # noqa: B027
        """Builds what the command would build, once."""

    def close(self) -> None:  # noqa: B027
        """Ends any process that it keeps between sessions."""

    @abstractmethod
    def names(self) -> list[str]:
        """Returns the benchmarks that the command selects. It needs `prepare`."""

    def defines(self, file: Path, name: str) -> bool:
        """Returns whether this file of the tree holds the benchmark's own code, and not the code under test."""
        return False

    @abstractmethod
    def session(self, names: Sequence[str], seed: int) -> AbstractContextManager[Session]:
        """Starts a session, and does not wait for it. Both sides of a round get one seed. It needs `prepare`."""

    def prepare_to_count(self, names: Collection[str]) -> None:  # noqa: B027
        """Builds ahead what counting these benchmarks takes, so that no time limit has to cover it."""

    def count(self, wanted: Mapping[str, float]) -> Iterator[Counted]:
        """Counts these benchmarks under Callgrind, and yields each when it is done. It needs `prepare`.

        Each comes with about the seconds of an iteration, on which the count must not depend.
        """
        raise DriverError("the harness's work cannot be counted")

    def has_exact_turns(self, name: str) -> bool:
        """Returns whether this benchmark's turns have just the iterations that are asked for. It needs `prepare`."""
        return True

    def toolchain(self) -> dict[str, str]:
        """Returns what the counts depend on besides the code and the machine, such as the compiler's version."""
        return {}

    def profiler(
        self, name: str, seconds: float, cost: Cost
    ) -> AbstractContextManager[Callable[[], Profile]]:
        """Yields a function that profiles one more batch, as the profile of one iteration. It needs `prepare`.

        `cost` is one of `profilers`. An iteration takes about `seconds`. A batch is as short as the profiler allows.
        """
        raise DriverError("the harness has no profiler")

    def unaffected(self, changed: Collection[Path], base: Callable[[], "Driver"]) -> list[str]:
        """Returns the benchmarks that certainly depend on none of these files. It needs `prepare`.

        The files were edited, added or deleted. `base` builds the base and returns its driver. It raises `OSError` if
        files cannot be watched.
        """
        return []


class ProcessDriver(Driver):
    """A driver whose every turn is a process of its own."""

    @contextmanager
    def session(self, names: Sequence[str], seed: int) -> Iterator[Session]:
        yield self

    def enter(self, name: str) -> None:
        return

    def leave(self) -> None:
        return

    @abstractmethod
    def turn(self, name: str, iterations: int, repeats: int) -> Turn: ...


def results_named(name: str, outputs: Sequence[Output], *aliases: str) -> list[Result]:
    """Returns a benchmark's results, its time first, or raises `DriverError` if it gave none."""
    results = [each for each in results_in(outputs) if each.name in (name, *aliases)]
    usable = [each for each in results if each.value is not None]
    if not usable:
        raise next((DriverError(each.error) for each in results if each.error), NoSuchBenchmark())
    return sorted(usable, key=lambda each: (each.metric != "time", each.unit != "s"))


def failure_of(command: Sequence[str], status: int, printed: bytes) -> DriverError:
    last_words = " ".join(printed.decode(errors="replace").split())[-_LAST_CHARACTERS:]
    return DriverError(f"{Path(command[0]).name} {describe_exit(status)}: {last_words}")
