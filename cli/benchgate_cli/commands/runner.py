"""`benchgate runner`."""

import re
import socket
from contextlib import suppress
from dataclasses import replace

import click

from benchgate.client import Client, Placement
from benchgate.client.jobs import JobClient
from benchgate.model.jobs import LONGEST_LEASE_SECONDS
from benchgate.v1 import jobs_pb2 as pb
from benchgate_cli import options
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring import TAKES_A_COMMAND, Measured, harness_options, measuring
from benchgate_cli.output import say
from benchgate_cli.session import Session
from benchgate_runner.jobs.host_noise import pin
from benchgate_runner.jobs.loop import Lease, take_jobs
from benchgate_runner.jobs.work import Work
from benchgate_runner.suites import only_suite
from benchgate_runner.trees.worktree import require_git


def _processors(context: click.Context, parameter: click.Parameter, text: str | None) -> set[int]:
    spans = (
        [re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", each) for each in text.split(",")] if text else []
    )
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not all(ranges):
        raise click.BadParameter(f"{text!r} is not a list of processors, such as 2,4-7")
    return {number for each in ranges for number in each}


@click.command(cls=SectionedCommand, context_settings=TAKES_A_COMMAND)
@harness_options
@option(
    "--name",
    metavar="NAME",
    default=socket.gethostname,
    help="What jobs call this runner.  [default: the host's name]",
)
@option(
    "--allow-branch",
    "branches",
    metavar="PATTERN",
    multiple=True,
    help="Also run these branches' commits. Repeatable.",
)
@option("--allow-pull-requests", is_flag=True, help="Also run pull requests, and so any author's code.")
@option("--cpus", metavar="LIST", callback=_processors, help="Pin to these processors, such as 2,4-7.")
@option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=6 * 3600,
    show_default=True,
    metavar="SECONDS",
    help="Fail an attempt that takes longer.",
)
@option(
    "--lease",
    "lease_seconds",
    type=click.IntRange(1, LONGEST_LEASE_SECONDS),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How soon after this runner dies its job returns to the queue.",
)
@option("--count/--no-count", default=True, help="Count what looks slower, to show beside its time.")
@option("--explain/--no-explain", default=True, help="Profile what has regressed, and name the functions.")
@option("--once", is_flag=True, help="Exit when no job is waiting.")
@options.suite_option
@options.placement_options
@options.repository_options
def command(
    measured: Measured,
    name: str,
    branches: tuple[str, ...],
    allow_pull_requests: bool,
    cpus: set[int],
    timeout: float,
    lease_seconds: int,
    count: bool,
    explain: bool,
    once: bool,
    suite: str | None,
    placement: Placement,
    session: Session,
) -> None:
    """Take this testbed's jobs from the server, one at a time. Start it in a clone of the repository.

    It runs only the command given here or in this clone's benchgate.toml, and only the default branch's commits
    unless you allow more.

    \b
    benchgate runner --server bench:7420 --testbed lab --cpus 2-3 -- go test -run - -bench .
    """
    if not session.server:
        raise click.UsageError("a runner needs --server or BENCHGATE_SERVER; `benchgate serve` starts one")
    workspace = session.workspace
    require_git(workspace)
    runner = pb.Runner(
        repository=workspace.repository,
        testbed=placement.testbed,
        name=name,
        branches=[workspace.default_branch(""), *branches],
        takes_pull_requests=allow_pull_requests,
    )
    suites = click.get_current_context().with_resource(measured.suites(session, suite))
    harness = suites[suite := only_suite(suites)]
    if cpus:
        pin(cpus)

    def work(job: pb.Job, lease: Lease) -> str:
        watched = replace(harness, watchdog=lease.watch)
        return Work(
            client,
            workspace,
            session.data_folder,
            watched,
            placement,
            suite or "",
            runner,
            job,
            lease,
            count,
            explain,
        ).do()

    testbed = f" on testbed {runner.testbed}" if runner.testbed else ""
    say(f"Taking jobs of {runner.repository}{testbed} as {name}.")
    with suppress(KeyboardInterrupt), measuring(), Client(session.server) as client:
        take_jobs(JobClient(client), runner, work, lease_seconds=lease_seconds, timeout=timeout, once=once)
