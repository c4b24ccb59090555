"""Jobs, for people and as JSON."""

from collections.abc import Sequence

from benchgate.report.text import text_table
from benchgate.report.words import enum_word, printable, short_commit
from benchgate.v1.jobs_pb2 import AttemptState, Job, JobState


def job_json(job: Job) -> dict[str, object]:
    task = job.task
    return {
        "id": job.id,
        "kind": _kind(job),
        "status": enum_word(JobState, job.state),
        "commit": task.revision.commit,
        "testbed": task.testbed,
        "finding": task.bisection.finding_id or None,
        "summary": job.summary,
        "created": job.create_time.ToJsonString(),
        "attempts": [
            {
                "runner": each.runner,
                "status": enum_word(AttemptState, each.state),
                "summary": each.summary,
                "started": each.start_time.ToJsonString(),
                "log": each.log,
            }
            for each in job.attempts
        ],
    }


def describe_job(job: Job) -> str:
    commit, state = short_commit(job.task.revision.commit), enum_word(JobState, job.state)
    text = f"Job {job.id} ({_kind(job)} of {commit}): {state}"
    return f"{text}; {job.summary.rstrip('.')}." if job.summary else f"{text}."


def jobs_table(jobs: Sequence[Job]) -> str:
    return text_table(
        [
            {
                "job": job.id,
                "kind": _kind(job),
                "commit": short_commit(job.task.revision.commit),
                "testbed": job.task.testbed,
                "status": enum_word(JobState, job.state),
                "attempts": str(len(job.attempts)),
                "queued (UTC)": f"{job.create_time.ToDatetime():%Y-%m-%d %H:%M}",
                "summary": job.summary,
            }
            for job in jobs
        ]
    )


def log_text(job: Job) -> str:
    lines = [describe_job(job)]
    for number, attempt in enumerate(job.attempts, start=1):
        ending = "; ".join(filter(None, [enum_word(AttemptState, attempt.state), attempt.summary]))
        lines += ["", f"Attempt {number} on {attempt.runner}: {ending}"]
        # The bar keeps a harness's line from being read as a command to the CI system that shows it.
        lines += [f"  | {line}" for line in attempt.log.splitlines()]
    return "\n".join(map(printable, lines))


def _kind(job: Job) -> str:
    return "bisection" if job.task.HasField("bisection") else "benchmark"
