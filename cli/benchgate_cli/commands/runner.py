"""`benchgate runner`."""

import re
import socket
from contextlib import suppress
from dataclasses import replace

import click

from benchgate.client import Client, Placement
from benchgate.client.jobs import JobClient
from benchgate.client.workspace import Overrides, Workspace
from benchgate.model.jobs import LONGEST_LEASE_SECONDS
from benchgate.v1 import jobs_pb2 as pb
from benchgate_cli import options
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.measuring.commit_line import require_git
from benchgate_cli.measuring.harness import TAKES_A_COMMAND, Harness, harness_options
from benchgate_cli.measuring.processes import ending_tidily
from benchgate_cli.output import say
from benchgate_cli.runner.host_noise import pin
from benchgate_cli.runner.lease import Lease
from benchgate_cli.runner.loop import take_jobs
from benchgate_cli.runner.vetting import vet
from benchgate_cli.runner.work import Work
from benchgate_cli.session import data_folder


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
@option("--once", is_flag=True, help="Exit when no job is waiting.")
@options.suite_option
@options.placement_options
@options.repository_options
@options.store_options
def command(
    harness: Harness,
    name: str,
    branches: tuple[str, ...],
    allow_pull_requests: bool,
    cpus: set[int],
    timeout: float,
    lease_seconds: int,
    once: bool,
    suite: str | None,
    placement: Placement,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Take this testbed's jobs from the server, one at a time. Start it in a clone of the repository.

    It runs only the command given here, and only the default branch's commits unless you allow more.

    \b
    benchgate runner --server bench:7420 --testbed lab --cpus 2-3 -- go test -run - -bench .
    """
    if not store.server:
        raise click.UsageError("a runner needs --server or BENCHGATE_SERVER; `benchgate serve` starts one")
    workspace = Workspace.here(overrides)
    git = require_git(workspace)
    runner = pb.Runner(
        repository=workspace.repository,
        testbed=placement.testbed,
        name=name,
        branches=[workspace.default_branch(""), *branches],
        takes_pull_requests=allow_pull_requests,
    )
    if cpus:
        pin(cpus)

    def work(job: pb.Job, lease: Lease) -> str:
        vet(git, runner, job.task)
        watched, data = replace(harness, watch=lease.watch), data_folder(store, workspace)
        return Work(client, workspace, data, watched, placement, suite or "", job, lease).do()

    testbed = f" on testbed {runner.testbed}" if runner.testbed else ""
    say(f"Taking jobs of {runner.repository}{testbed} as {name}.")
    with suppress(KeyboardInterrupt), ending_tidily(), Client(store.server) as client:
        take_jobs(JobClient(client), runner, work, lease_seconds=lease_seconds, timeout=timeout, once=once)
