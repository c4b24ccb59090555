"""Leases with two analysis processes, on a real nats-server and ClickHouse over HTTP."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchgate.client import Client
from benchgate.client.jobs import JobClient
from benchgate.v1 import jobs_pb2 as pb
from tests.support.cluster import Cluster, eventually
from tests.support.runs import new_repository

pytestmark = pytest.mark.slow


def enqueue(jobs, repository, number):
    request = pb.EnqueueJobRequest(request_id=uuid.uuid4().hex)
    revision = request.header.run.revision
    revision.repository, revision.commit, revision.branch = repository, f"{number:040x}", "main"
    return jobs.enqueue(request).job.id


def lease(jobs, repository):
    runner = pb.Runner(repository=repository, name=uuid.uuid4().hex, branches=["main"])
    request = pb.LeaseJobRequest(runner=runner, lease_id=runner.name, lease_seconds=600, wait_seconds=0.2)
    return eventually(lambda: not (answer := jobs.lease(request)).ask_again and [answer.job])[0]


def succeed(jobs, job):
    return jobs.report(
        job, pb.AttemptReport(lease_id=job.attempts[-1].lease_id, state=pb.ATTEMPT_STATE_SUCCEEDED)
    )


def test_each_job_has_one_holder_whichever_process_is_asked_and_after_the_leader_dies(tmp_path):
    repository = new_repository()
    with Cluster(tmp_path) as cluster:
        cluster.start_nats()
        cluster.start_clickhouse()
        cluster.start_services("analysis1", "analysis2")
        with (
            Client(f"127.0.0.1:{cluster.port('analysis1')}") as first,
            Client(f"127.0.0.1:{cluster.port('analysis2')}") as second,
        ):
            leader, follower = JobClient(first), JobClient(second)
            ids = [enqueue(follower, repository, number) for number in range(5)]
            held = [lease(leader, repository)]  # the first to grant takes the role
            with ThreadPoolExecutor(6) as pool:
                held += [job for job in pool.map(lease, [leader, follower] * 3, [repository] * 6) if job.id]
            assert sorted(job.id for job in held) == sorted(ids)

            cluster.kill("analysis1")
            assert all(succeed(follower, job) for job in held)
            last = enqueue(follower, repository, 5)
            assert lease(follower, repository).id == last
            assert [len(job.attempts) for job in follower.newest(repository)] == [1] * 6
