"""The events of jobs, and the runners that have asked for work."""

from dataclasses import dataclass, field

from benchgate.store.database import Database
from benchgate.v1.jobs_pb2 import JobEvent, Runner


@dataclass(frozen=True, slots=True)
class JobRows:
    """One job's stored events, from which its state is worked out."""

    job_id: str
    now: int  # the store's clock when they were read, in microseconds like each event's
    events: list[tuple[int, JobEvent]] = field(default_factory=list)  # oldest first


class JobTables:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, repository: str, job_id: str, event: JobEvent) -> None:
        row = {"repository": repository, "job": job_id, "event": event.SerializeToString()}
        self._database.insert_rows("job_events", [row])

    def mark_ended(self, repository: str, job_ids: list[str]) -> None:
        self._database.insert_rows(
            "ended_jobs", [{"repository": repository, "job": each} for each in job_ids]
        )

    def one(self, repository: str, job_id: str) -> list[JobRows]:
        return self._read("job = {job:String}", repository=repository, job=job_id)

    def not_ended(self, repository: str) -> list[JobRows]:
        condition = "job NOT IN (SELECT job FROM ended_jobs WHERE repository = {repository:String})"
        return self._read(condition, repository=repository)

    def newest(self, repository: str, limit: int) -> list[JobRows]:
        condition = """job IN (SELECT job FROM job_events WHERE repository = {repository:String}
            GROUP BY job ORDER BY min(recorded_at) DESC LIMIT {limit:UInt32})"""
        return self._read(condition, repository=repository, limit=limit)[::-1]

    def ids(self, repository: str) -> set[str]:
        rows = self._database.rows(
            "SELECT DISTINCT job FROM job_events WHERE repository = {repository:String}",
            repository=repository,
        )
        return {job.decode() for (job,) in rows}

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
