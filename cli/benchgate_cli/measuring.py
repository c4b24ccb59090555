"""What `run`, `bisect`, `backfill` and `runner` share: the harness's options, progress and interrupts."""

import logging
import signal
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NoReturn

import click

from benchgate.client.submitting import ReadOptions, reading_settings
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.model.settings import SETTINGS_FILE, Settings, parse_settings
from benchgate.model.suite_settings import Suite
from benchgate_cli import options
from benchgate_cli.help import option_group, section
from benchgate_cli.output import say
from benchgate_cli.session import Session
from benchgate_runner.drivers.command import command_name
from benchgate_runner.drivers.timed import Timed
from benchgate_runner.harness import Harness
from benchgate_runner.sizes import Sized
from benchgate_runner.suites import chosen_suites, harness_of

# Whatever follows the harness's name is the harness's own.
TAKES_A_COMMAND = {"allow_interspersed_args": False}


@dataclass(frozen=True, slots=True)
class Measured:
    """What the command line says to measure. Without a command or a size, that is benchgate.toml's suites."""

    harness: Harness
    is_timed: bool = False
    setup: str = ""
    command_name: str = ""

    def __post_init__(self) -> None:
        harness = self.harness
        if not self.is_timed and (self.setup or self.command_name):
            raise click.UsageError("--setup and --command-name need --time")
        if self.is_timed and not harness.command:
            raise click.UsageError("--time needs a command after `--`")

    @contextmanager
    def suites(self, session: Session, suite: str | None) -> Iterator[dict[str, Harness]]:
        """Yields the harnesses by their suites' names. The block runs in the folder where their paths start."""
        workspace = session.workspace
        if session.archiving:
            session.archiving.listed()  # so that one out of reach fails before a long suite
        settings = reading_settings(workspace)
        if self.harness.command or self.harness.sized:
            yield {suite or "": _under(settings, self._timed(workspace) if self.is_timed else self.harness)}
            return
        # Only the working tree's file may name commands, whichever copy judges the results.
        listed = chosen_suites(parse_settings(workspace.settings_text()).suite, suite)
        session.data = session.data_folder
        given = replace(self.harness, carried_paths=tuple(map(Path.absolute, self.harness.carried_paths)))
        with chdir(workspace.root):
            harnesses = {each.name: _overlaid(_as_in_force(settings, each), given) for each in listed}
            for path in (path for each in harnesses.values() for path in each.carried_paths):
                if not path.exists():
                    raise InvalidInput(f"{SETTINGS_FILE}: there is no {path} to carry; correct `carry`")
            yield harnesses

    def _timed(self, workspace: Workspace) -> Harness:
        # Other files come and go, and the name must not.
        tracked = {workspace.root / each for each in workspace.git.files()} if workspace.git else set()
        command = self.harness.command
        name = self.command_name or command_name(
            command, workspace.folder, workspace.root, tracked.__contains__
        )
        return replace(self.harness, command=(), timed=[Timed(name, command, self.setup)])


def _overlaid(own: Harness, given: Harness) -> Harness:
    """Returns a suite's harness, in which each option that was given replaces that key."""
    reading = replace(own.reading, **_changed_fields(given.reading))
    return replace(replace(own, **_changed_fields(given)), reading=reading)


def _changed_fields(given: Harness | ReadOptions) -> dict[str, Any]:
    values, usual = {each.name: getattr(given, each.name) for each in fields(given)}, type(given)()
    return {name: value for name, value in values.items() if value != getattr(usual, name)}


def in_order(suites: Mapping[str, Harness]) -> Iterator[tuple[str, Harness]]:
    """Yields the suites, and announces each if there are several."""
    for name, harness in suites.items():
        if len(suites) > 1:
            say(f"Suite {name or 'without a name'}:")
        yield name, harness


def of_suite(failure: str, name: str, suites: Collection[str]) -> str:
    """Returns a failure, with its suite's name if there are several."""
    return f"suite {name}: {failure}" if name and len(suites) > 1 else failure


def _under(settings: Settings, harness: Harness) -> Harness:
    return replace(harness, reading=harness.reading.under(settings))


def _as_in_force(settings: Settings, suite: Suite) -> Harness:
    """Returns a suite's harness. A proposal gets its base's direction, since in its own it would have no baseline."""
    harness, listed = _under(settings, harness_of(suite)), settings.suite
    alike = [each for each in listed if each.name == suite.name] or [
        each for each in listed if each.command == suite.command
    ]
    higher_is_better = (alike[0] if alike else suite).higher_is_better
    return replace(harness, reading=replace(harness.reading, higher_is_better=higher_is_better))


def _sizes(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[Sized, ...]:
    sizes = []
    for text in texts:
        name, has_name, path = text.partition("=")
        sizes.append(Sized(path, name) if has_name and "/" not in name else Sized(text))
        if not sizes[-1].path:
            raise click.BadParameter(f"{text!r} names no file, folder or glob")
    return tuple(sizes)


_option, _plain_option = section("Harness"), section("Without a harness")
_harness_options = option_group(
    "harness",
    Harness,
    click.argument("command", metavar="[-- CMD...]", nargs=-1, type=click.UNPROCESSED),
    _option(
        "--output",
        "output_paths",
        metavar="FILE",
        multiple=True,
        help="The file, folder or glob that the harness writes. Repeatable.  [default: what it prints]",
    ),
    _option("--build", "build_command", metavar="CMD", help="A shell command, run once for each commit."),
    _option(
        "--one",
        "one_command",
        metavar="CMD",
        help="A shell command that runs only the benchmark {name} (as a regular expression, {pattern}), "
        "if it can for {repeats} batches of {iterations}.",
    ),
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
    _plain_option(
        "--size",
        "sized",
        metavar="[NAME=]PATH",
        multiple=True,
        callback=_sizes,
        help="Record the bytes of a file, a folder or each match of a glob; with NAME, their total. Repeatable.",
    ),
    options.read_options,
)
harness_options = option_group(
    "measured",
    Measured,
    _harness_options,
    _plain_option(
        "--time", "is_timed", is_flag=True, help="Measure the command's own time, CPU time and peak memory."
    ),
    _plain_option(
        "--setup", metavar="CMD", help="With --time, a shell command to run untimed before each run."
    ),
    _plain_option(
        "--command-name",
        metavar="NAME",
        help="With --time, the benchmark's name.  [default: from the command]",
    ),
)


@contextmanager
def measuring() -> Iterator[None]:
    """Shows the runner's progress, and lets a cancelled CI job or a closed terminal unwind as Ctrl-C does."""
    logger = logging.getLogger("benchgate_runner")
    logger.handlers, logger.propagate = [_Progress()], False
    logger.setLevel(logging.INFO)
    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _interrupt(number: int, _: object) -> NoReturn:
    raise KeyboardInterrupt(number)
