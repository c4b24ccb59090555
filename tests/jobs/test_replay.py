"""What a job's rows mean, whoever wrote them and however late."""

from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.jobs import LOG_CHARACTERS, is_open
from benchgate.store.jobs import JobRows
from benchgate.v1 import jobs_pb2 as pb
from benchgate_analysis.jobs.queue import replay

RUNNING, SUCCEEDED, FAILED = pb.ATTEMPT_STATE_RUNNING, pb.ATTEMPT_STATE_SUCCEEDED, pb.ATTEMPT_STATE_FAILED
ENQUEUED = pb.JobEvent(enqueued=pb.Task(testbed="lab"))


def grant(lease):
    return pb.JobEvent(granted=pb.JobAttempt(lease_id=lease, runner=lease, lease_seconds=10))


def report(lease, state, log=""):
    return pb.JobEvent(reported=pb.AttemptReport(lease_id=lease, state=state, log=log))


def job_at(now, *events):
    return replay(
        JobRows("job", now * 10**6, [(at * 10**6, event) for at, event in [(0, ENQUEUED), *events]])
    )


def holders(job):
    return [each.lease_id for each in job.attempts]


def test_a_lease_lasts_from_its_last_renewal():
    events = (1, grant("a")), (9, report("a", RUNNING))
    assert [job_at(now, *events).state for now in (19, 20)] == [pb.JOB_STATE_RUNNING, pb.JOB_STATE_QUEUED]


def test_a_replaced_leaders_grant_is_void():
    job = job_at(4, (1, grant("a")), (2, grant("b")), (3, report("b", SUCCEEDED)))
    assert (holders(job), job.state) == (["a"], pb.JOB_STATE_RUNNING)


def test_a_late_answer_counts_only_until_the_job_is_granted_again():
    assert job_at(31, (1, grant("a")), (30, report("a", SUCCEEDED))).state == pb.JOB_STATE_SUCCEEDED
    job = job_at(31, (1, grant("a")), (25, grant("b")), (30, report("a", SUCCEEDED)))
    assert (holders(job), job.state) == (["a", "b"], pb.JOB_STATE_RUNNING)


def test_three_failures_or_deaths_end_a_job_and_a_stopped_runner_is_neither():
    two = (1, grant("a")), (20, grant("b")), (21, report("b", FAILED)), (22, grant("c"))
    assert job_at(24, *two, (23, report("c", pb.ATTEMPT_STATE_RELEASED))).state == pb.JOB_STATE_QUEUED
    assert job_at(40, *two).state == pb.JOB_STATE_FAILED


def test_the_end_of_a_long_log_is_kept():
    job = job_at(
        4, (1, grant("a")), (2, report("a", RUNNING, "x" * LOG_CHARACTERS)), (3, report("a", FAILED, "end"))
    )
    assert job.attempts[0].log == "x" * (LOG_CHARACTERS - 3) + "end"


LEASES = st.sampled_from("abc")
EVENTS = st.one_of(
    st.builds(grant, LEASES),
    st.builds(report, LEASES, st.sampled_from([RUNNING, SUCCEEDED, FAILED, pb.ATTEMPT_STATE_RELEASED])),
    st.sampled_from([ENQUEUED, pb.JobEvent(cancelled="by hand")]),
)


@given(st.lists(st.tuples(st.integers(1, 100), EVENTS), max_size=25))
def test_a_job_has_one_holder_at_most_and_an_ending_is_final(events):
    events.sort(key=lambda each: each[0])
    jobs = [job_at(at, *events[:count]) for count, (at, _) in enumerate(events, start=1)]
    assert all(each.state != RUNNING for job in jobs for each in job.attempts[:-1])
    ended = next((index for index, job in enumerate(jobs) if not is_open(job)), len(jobs))
    assert all(job == jobs[ended] for job in jobs[ended:])
