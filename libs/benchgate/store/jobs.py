"""The events of jobs, and the runners that have asked for work."""

from dataclasses import dataclass, field
from typing import NamedTuple

from benchgate.store.database import Database
from benchgate.v1.jobs_pb2 import JobEvent, Runner

_JOBS_REMEMBERED = 2000  # a server takes 128 KiB in one query parameter


@dataclass(frozen=True, slots=True)
class JobRows:
    """One job's stored events, from which its state is worked out."""

    job_id: str
    now: int  # the store's clock when they were read, in microseconds like each event's
    events: list[tuple[int, JobEvent]] = field(default_factory=list)  # oldest first


class _Open(NamedTuple):
    """A repository's jobs that had not ended at the last look."""

    events: dict[str, int]  # how many each had
    other_events: int  # how many the others had, at least


class JobTables:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: dict[str, _Open] = {}  # by repository

    def append(self, repository: str, job_id: str, event: JobEvent) -> None:
        row = {"repository": repository, "job": job_id, "event": event.SerializeToString()}
        self._database.insert_rows("job_events", [row])

    def mark_ended(self, repository: str, job_ids: list[str]) -> None:
        self._database.insert_rows(
            "ended_jobs", [{"repository": repository, "job": each} for each in job_ids]
        )
        if job_ids and (known := self._open.get(repository)):
            left = {job: count for job, count in known.events.items() if job not in job_ids}
            ended = sum(known.events.values()) - sum(left.values())
            self._open[repository] = _Open(left, known.other_events + ended)

    def one(self, repository: str, job_id: str) -> list[JobRows]:
        return self._read("job = {job:String}", repository=repository, job=job_id)

    def not_ended(self, repository: str) -> list[JobRows]:
        """Runners keep asking, so this searches all jobs only if the count of events shows a new one."""
        if (known := self._open.get(repository)) and len(known.events) <= _JOBS_REMEMBERED:
            jobs = self._read("job IN {jobs:Array(String)}", repository=repository, jobs=list(known.events))
            if self._event_count(repository) == known.other_events + sum(len(each.events) for each in jobs):
                self._open[repository] = _Open(_event_counts(jobs), known.other_events)
                return jobs
        count = self._event_count(repository)
        condition = "job NOT IN (SELECT job FROM ended_jobs WHERE repository = {repository:String})"
        events = _event_counts(jobs := self._read(condition, repository=repository))
        self._open[repository] = _Open(events, count - sum(events.values()))
        return jobs

    def newest(self, repository: str, limit: int) -> list[JobRows]:
        condition = """job IN (SELECT job FROM job_events WHERE repository = {repository:String}
            GROUP BY job ORDER BY min(recorded_at) DESC LIMIT {limit:UInt32})"""
        return self._read(condition, repository=repository, limit=limit)[::-1]

    def note_runner(self, runner: Runner) -> None:
        row = {"repository": runner.repository, "testbed": runner.testbed, "name": runner.name}
        self._database.insert_rows("runners", [row | {"runner": runner.SerializeToString()}])

    def runners(self, repository: str, within_seconds: int) -> list[Runner]:
        rows = self._database.rows(
            """SELECT runner FROM runners FINAL
            WHERE repository = {repository:String} AND seen_at > now64(6) - toIntervalSecond({within:UInt32})""",
            repository=repository,
            within=within_seconds,
        )
        return [Runner.FromString(runner) for (runner,) in rows]

    def _event_count(self, repository: str) -> int:
        query = "SELECT count() FROM job_events WHERE repository = {repository:String}"
        return int(self._database.standing_rows(query, repository=repository)[0][0])

    def _read(self, condition: str, **parameters: object) -> list[JobRows]:
        """Returns jobs, oldest first. Rows of one microsecond are ordered by content, so that all readers agree."""
        rows = self._database.rows(
            f"""SELECT job, toUnixTimestamp64Micro(now64(6)), toUnixTimestamp64Micro(recorded_at), event
            FROM job_events WHERE repository = {{repository:String}} AND {condition} ORDER BY recorded_at, event""",
            **parameters,
        )
        jobs: dict[bytes, JobRows] = {}
        for job, now, time, event in rows:
            jobs.setdefault(job, JobRows(job.decode(), now)).events.append((time, JobEvent.FromString(event)))
        return list(jobs.values())


def _event_counts(jobs: list[JobRows]) -> dict[str, int]:
    return {each.job_id: len(each.events) for each in jobs}
