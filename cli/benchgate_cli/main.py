"""The `benchgate` command. It imports next to nothing, so that `--help` is instant."""

import atexit
import gc
import io
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any

import click

from benchgate import __version__
from benchgate.errors import BenchgateError
from benchgate_cli.exits import BY_SIGNAL, NO_VERDICT, BriefFormatter, fail, leave
from benchgate_cli.streams import guard_streams

COMMANDS = {
    "demo": "Build a small history and show a blocked pull request.",
    "init": "Write the CI set-up for this repository, on GitHub or GitLab.",
    "run": "Run a harness, store its results and check them.",
    "submit": "Store results from files.",
    "check": "Say whether this change may merge.",
    "ack": "Accept regressions that are intended.",
    "unack": "Take an acknowledgement back.",
    "compare": "Compare two tags, branches, commits or result files.",
    "backtest": "Replay history to see how often each rule blocks wrongly or misses.",
    "scan": "Find steps and drifts on main.",
    "history": "List how each benchmark stands, or chart one.",
    "bless": "Accept a new level from a commit on.",
    "unbless": "Take a blessing back.",
    "exclude": "Leave a bad run out of history.",
    "restore": "Bring an excluded run back.",
    "alerts": "List alerts, and manage subscriptions and silences.",
    "bisect": "Find the commit that changed a benchmark.",
    "backfill": "Measure commits that have no results.",
    "jobs": "Queue a commit for a runner, and see the queue.",
    "runner": "Take jobs from the server and measure them here.",
    "import": "Load a history that another tool kept.",
    "export": "Write the history as CSV.",
    "archive": "Write, load or thin an archive of the history.",
    "site": "Write the pages as a static site.",
    "serve": "Serve the gRPC API and the pages.",
    "token": "Create, list and revoke access tokens.",
    "allow": "Let the public read a repository, or its CI jobs in without a secret.",
    "migrate": "Bring a store's tables up to date.",
    "backup": "Write the whole store to a file, or load it back.",
}
# A command is `command` in the module of its name, or else the function of its name in one of these.
_SHARED_MODULES = {
    "check": ("check", "ack"),
    "history": ("scan", "history", "export"),
    "decisions": ("bless", "unbless", "exclude", "restore", "unack"),
    "store": ("migrate", "backup"),
}
_HOMES = {name: f"{module}:{name}" for module, names in _SHARED_MODULES.items() for name in names}
_HOMES["import"] = "import_history:command"


@contextmanager
def _expected_failures() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # its reader has seen enough, as `head` does
        raise click.exceptions.Exit(BY_SIGNAL + signal.SIGPIPE) from None
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"this needs {error.name}, which the light benchgate-client package leaves out; install benchgate itself"
        ) from error
    except UnicodeError as error:
        raise click.ClickException(
            "an argument, path or branch name is not valid UTF-8; rename it"
        ) from error
    except (BenchgateError, OSError) as error:
        raise click.ClickException(str(error)) from error


class LazyGroup(click.Group):
    def main(self, *arguments: Any, standalone_mode: bool = True, **settings: Any) -> Any:
        """Runs a command and ends the process. The status is 1 only if the command raises `Exit(1)`."""
        run = partial(super().main, *arguments, standalone_mode=False, **settings)
        if not standalone_mode:
            return run()
        try:
            guard_streams()
            status: int | None = run()
            with _expected_failures():
                click.echo(nl=False)  # flushes, so that output which is lost is no success
        except click.exceptions.Exit as ending:
            leave(ending.exit_code)
        except click.ClickException as error:
            error.show(shown := io.StringIO())
            leave(NO_VERDICT, shown.getvalue().rstrip())
        except click.Abort as error:
            fail(error.__cause__ or KeyboardInterrupt())
        except BaseException as error:
            if isinstance(error, SystemExit) and not error.code:  # as shell completion ends
                raise
            fail(error)
        return leave(status or 0)

    def make_context(self, *arguments: Any, **settings: Any) -> click.Context:
        with _expected_failures():  # of printing the help
            return super().make_context(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        home = _HOMES.get(cmd_name, f"{cmd_name}:command")
        command: click.Command = resolve_name(f"benchgate_cli.commands.{home}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # gRPC reads this when it is imported. It would otherwise log whenever git or a harness starts.
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
        # Files become many objects and few cycles. By default, looking for cycles takes longer than reading.
        gc.set_threshold(50_000, 20, 20)
        atexit.register(gc.freeze)  # the last search for them, as Python ends, is a tenth of a check
        with _expected_failures():
            return super().invoke(ctx)


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="benchgate")
@click.pass_context
def main(context: click.Context) -> None:
    """Keeps benchmark results, and tells a pull request whether it made something slower.

    Exit status: 0 when a check passes, 1 when it does not, 2 for any error, and 128 plus the number of a signal.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(BriefFormatter("%(levelname)s: %(message)s"))
    logging.basicConfig(handlers=[handler])
    is_service = context.invoked_subcommand == "serve"
    is_exporting = bool(os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"))
    if not (is_service or is_exporting):
        return
    from benchgate import telemetry

    if is_service:
        telemetry.log_as_a_service()
    if is_exporting:
        context.with_resource(telemetry.exporting())
    if not is_service and context.invoked_subcommand != "runner":
        # A check that does not pass ends in an exception, and is no fault.
        name = f"benchgate {context.invoked_subcommand}"
        span = telemetry.tracer.start_as_current_span(
            name, record_exception=False, set_status_on_exception=False
        )
        context.with_resource(span)
