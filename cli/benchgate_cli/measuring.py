"""What `run`, `bisect`, `backfill` and `runner` share: the harness's options, progress and interrupts."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import click

from benchgate_cli import options
from benchgate_cli.help import option_group, section
from benchgate_cli.output import say
from benchgate_runner.harness import Harness

# Whatever follows the harness's name is the harness's own.
TAKES_A_COMMAND = {"allow_interspersed_args": False}

_option = section("Harness")
harness_options = option_group(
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
    options.read_options,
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
