"""`benchgate jobs`."""

import time
import uuid
from dataclasses import dataclass

import click

from benchgate.client.jobs import JobClient
from benchgate.client.workspace import Overrides, Workspace
from benchgate.model.jobs import is_open
from benchgate.report.words import printable
from benchgate.v1 import jobs_pb2 as pb
from benchgate_cli import checking, options, reports
from benchgate_cli.deciding import default_author
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.output import print_json, say
from benchgate_cli.runner.job_words import describe_job, job_json, jobs_table, log_text
from benchgate_cli.session import connect
from benchgate_cli.watching import repository_option

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0

_job_argument = click.argument("job_id", metavar="ID")
_timeout_option = option(
    "--timeout",
    type=click.FloatRange(0),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the job.",
)


@click.group()
def command() -> None:
    """Queue a commit for a runner, and see the queue."""


@command.command(cls=SectionedCommand)
@option("--testbed", default="", metavar="NAME", help="Whose runners are to measure it.")
@option("--wait", is_flag=True, help="Wait for the job, then answer as `benchgate check` does.")
@_timeout_option
@reports.report_options
@options.revision_options
@options.store_options
def enqueue(
    testbed: str,
    wait: bool,
    timeout: float,
    reporting: reports.ReportOptions,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Have a runner measure this commit, which must be pushed. Prints the job's id."""
    workspace = Workspace.here(overrides)
    workspace.require_revision()
    with connect(store, workspace) as client:
        revision = checking.locate_for_check(workspace, client, diff_hash="")
        request = pb.EnqueueJobRequest(testbed=testbed, request_id=uuid.uuid4().hex)
        request.header.run.revision.CopyFrom(revision)
        answer = JobClient(client).enqueue(request)
    if not answer.has_runner:
        which = f"of testbed {testbed}" if testbed else "without a testbed"
        say(f"No runner has asked for jobs {which} lately; the job waits for `benchgate runner`.")
    if wait:
        _Waiter(workspace, store, reporting).finish(answer.job.id, timeout)
    elif reporting.as_json:
        print_json(job_json(answer.job))
    else:
        click.echo(answer.job.id)


@command.command("wait", cls=SectionedCommand)
@_job_argument
@_timeout_option
@reports.report_options
@repository_option
@options.store_options
def wait_for_job(
    job_id: str,
    timeout: float,
    reporting: reports.ReportOptions,
    overrides: Overrides,
    store: options.StoreOptions,
) -> None:
    """Wait for a job, then check its commit. A job that fails or takes too long exits with 2."""
    _Waiter(Workspace.here(overrides), store, reporting).finish(job_id, timeout)


@command.command("list")
@option("--limit", type=click.IntRange(1, 1000), metavar="N", help="How many.  [default: 20]")
@options.json_option
@repository_option
@options.store_options
def list_jobs(limit: int | None, as_json: bool, overrides: Overrides, store: options.StoreOptions) -> None:
    """List the newest jobs."""
    workspace = Workspace.here(overrides)
    with connect(store, workspace) as client:
        jobs = JobClient(client).newest(workspace.repository, limit or 0)
    if as_json:
        print_json({"jobs": list(map(job_json, jobs))})
    else:
        click.echo(jobs_table(jobs) if jobs else "There are no jobs.")


@command.command()
@_job_argument
@options.json_option
@repository_option
@options.store_options
def log(job_id: str, as_json: bool, overrides: Overrides, store: options.StoreOptions) -> None:
    """Show each attempt at a job, with the end of what it printed."""
    workspace = Workspace.here(overrides)
    with connect(store, workspace) as client:
        job = JobClient(client).get(workspace.repository, job_id)
    if as_json:
        print_json(job_json(job))
    else:
        click.echo(log_text(job))


@command.command()
@_job_argument
@options.json_option
@repository_option
@options.store_options
def cancel(job_id: str, as_json: bool, overrides: Overrides, store: options.StoreOptions) -> None:
    """Take a job out of the queue. Its runner stops at its next renewal."""
    workspace = Workspace.here(overrides)
    with connect(store, workspace) as client:
        job = JobClient(client).cancel(workspace.repository, job_id, default_author(workspace))
    if as_json:
        print_json(job_json(job))
    else:
        click.echo(printable(describe_job(job)))


@dataclass(frozen=True, slots=True)
class _Waiter:
    workspace: Workspace
    store: options.StoreOptions
    reporting: reports.ReportOptions

    def finish(self, job_id: str, timeout: float) -> None:
        job = self._wait(job_id, time.monotonic() + timeout)
        if job.state == pb.JOB_STATE_SUCCEEDED:
            comparison = checking.make_comparison(
                self.workspace, self.store, job.task.revision, checking.BaselineOptions()
            )
            with connect(self.store, self.workspace) as client:
                report = client.check(comparison, wait_for_uploads=bool(self.store.server))
            reports.finish(report, self.reporting, self.workspace, self.store)
        if is_open(job):
            say(f"The job did not end within --timeout; `benchgate jobs wait {job.id}` waits again.")
        # Earlier results of the commit must not pass for this job's.
        if self.reporting.as_json:
            status = "pending" if is_open(job) else "action_required"
            print_json({"status": status, "rows": [], "coverage": {}, "job": job_json(job)})
        else:
            click.echo(log_text(job))
        raise click.exceptions.Exit(NO_VERDICT)

    def _wait(self, job_id: str, deadline: float) -> pb.Job:
        said, pause = "", _FIRST_PAUSE_SECONDS
        while True:
            with connect(self.store, self.workspace) as client:
                job = JobClient(client).get(self.workspace.repository, job_id)
            if describe_job(job) != said:
                say(said := describe_job(job))
            if not is_open(job) or (left := deadline - time.monotonic()) <= 0:
                return job
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
