"""`benchgate jobs`."""

import time
import uuid
from collections.abc import Sequence

import click

from benchgate.client.checking import locate_for_check
from benchgate.client.jobs import JobClient
from benchgate.model.jobs import is_open
from benchgate.report.text import text_table
from benchgate.report.words import enum_word, printable, short_commit
from benchgate.v1 import jobs_pb2 as pb
from benchgate_cli import options, reports
from benchgate_cli.exits import NO_VERDICT
from benchgate_cli.help import SectionedCommand, option
from benchgate_cli.output import print_answer, print_json, say
from benchgate_cli.session import Session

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
def enqueue(
    testbed: str, wait: bool, timeout: float, reporting: reports.ReportOptions, session: Session
) -> None:
    """Have a runner measure this commit, which must be pushed. Prints the job's id."""
    workspace = session.workspace
    workspace.require_revision()
    with session.connect() as client:
        revision = locate_for_check(workspace, client, diff_hash="")
        request = pb.EnqueueJobRequest(testbed=testbed, request_id=uuid.uuid4().hex)
        request.header.run.revision.CopyFrom(revision)
        answer = JobClient(client).enqueue(request)
    if not answer.has_runner:
        which = f"of testbed {testbed}" if testbed else "without a testbed"
        say(f"No runner has asked for jobs {which} lately; the job waits for `benchgate runner`.")
    if wait:
        _finish(session, answer.job.id, timeout, reporting)
    else:
        print_answer(reporting.as_json, _job_json(answer.job), answer.job.id)


@command.command("wait", cls=SectionedCommand)
@_job_argument
@_timeout_option
@reports.report_options
@options.repository_option
def wait_for_job(job_id: str, timeout: float, reporting: reports.ReportOptions, session: Session) -> None:
    """Wait for a job, then check its commit. A job that fails or takes too long exits with 2."""
    _finish(session, job_id, timeout, reporting)


@command.command("list")
@option("--limit", type=click.IntRange(1, 1000), metavar="N", help="How many.  [default: 20]")
@options.json_option
@options.repository_option
def list_jobs(limit: int | None, as_json: bool, session: Session) -> None:
    """List the newest jobs."""
    with session.connect() as client:
        jobs = JobClient(client).newest(session.workspace.repository, limit or 0)
    print_answer(
        as_json, {"jobs": list(map(_job_json, jobs))}, _jobs_table(jobs) if jobs else "There are no jobs."
    )


@command.command()
@_job_argument
@options.json_option
@options.repository_option
def log(job_id: str, as_json: bool, session: Session) -> None:
    """Show each attempt at a job, with the end of what it printed."""
    with session.connect() as client:
        job = JobClient(client).get(session.workspace.repository, job_id)
    print_answer(as_json, _job_json(job), _log_text(job))


@command.command()
@_job_argument
@options.json_option
@options.repository_option
def cancel(job_id: str, as_json: bool, session: Session) -> None:
    """Take a job out of the queue. Its runner stops at its next renewal."""
    with session.connect() as client:
        job = JobClient(client).cancel(session.workspace.repository, job_id, session.default_author())
    print_answer(as_json, _job_json(job), printable(_describe_job(job)))


def _finish(session: Session, job_id: str, timeout: float, reporting: reports.ReportOptions) -> None:
    job = _wait(session, job_id, time.monotonic() + timeout)
    if job.state == pb.JOB_STATE_SUCCEEDED:
        comparison = session.comparison(job.task.revision, check_name=reporting.reported_name)
        with session.connect() as client:
            report = client.check(comparison, wait_for_uploads=bool(session.server))
        reports.finish(report, reporting, session)
    if is_open(job):
        say(f"The job did not end within --timeout; `benchgate jobs wait {job.id}` waits again.")
    # Earlier results of the commit must not pass for this job's.
    if reporting.as_json:
        status = "pending" if is_open(job) else "action_required"
        print_json({"status": status, "rows": [], "coverage": {}, "job": _job_json(job)})
    else:
        click.echo(_log_text(job))
    raise click.exceptions.Exit(NO_VERDICT)


def _wait(session: Session, job_id: str, deadline: float) -> pb.Job:
    said, pause = "", _FIRST_PAUSE_SECONDS
    while True:
        with session.connect() as client:
            job = JobClient(client).get(session.workspace.repository, job_id)
        if _describe_job(job) != said:
            say(said := _describe_job(job))
        if not is_open(job) or (left := deadline - time.monotonic()) <= 0:
            return job
        time.sleep(min(pause, left))
        pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)


def _job_json(job: pb.Job) -> dict[str, object]:
    task = job.task
    return {
        "id": job.id,
        "kind": _kind(job),
        "status": enum_word(pb.JobState, job.state),
        "commit": task.revision.commit,
        "testbed": task.testbed,
        "finding": task.bisection.finding_id or None,
        "summary": job.summary,
        "created": job.create_time.ToJsonString(),
        "attempts": [
            {
                "runner": each.runner,
                "status": enum_word(pb.AttemptState, each.state),
                "summary": each.summary,
                "started": each.start_time.ToJsonString(),
                "log": each.log,
            }
            for each in job.attempts
        ],
    }


def _describe_job(job: pb.Job) -> str:
    commit, state = short_commit(job.task.revision.commit), enum_word(pb.JobState, job.state)
    text = f"Job {job.id} ({_kind(job)} of {commit}): {state}"
    return f"{text}; {job.summary.rstrip('.')}." if job.summary else f"{text}."


def _jobs_table(jobs: Sequence[pb.Job]) -> str:
    return text_table(
        [
            {
                "job": job.id,
                "kind": _kind(job),
                "commit": short_commit(job.task.revision.commit),
                "testbed": job.task.testbed,
                "status": enum_word(pb.JobState, job.state),
                "attempts": str(len(job.attempts)),
                "queued (UTC)": f"{job.create_time.ToDatetime():%Y-%m-%d %H:%M}",
                "summary": job.summary,
            }
            for job in jobs
        ]
    )


def _log_text(job: pb.Job) -> str:
    lines = [_describe_job(job)]
    for number, attempt in enumerate(job.attempts, start=1):
        ending = "; ".join(filter(None, [enum_word(pb.AttemptState, attempt.state), attempt.summary]))
        lines += ["", f"Attempt {number} on {attempt.runner}: {ending}"]
        # The bar keeps a harness's line from being read as a command to the CI system that shows it.
        lines += [f"  | {line}" for line in attempt.log.splitlines()]
    return "\n".join(map(printable, lines))


def _kind(job: pb.Job) -> str:
    return "bisection" if job.task.HasField("bisection") else "benchmark"
