"""Profiles come with uploads, and give a check's regressed rows their causes."""

import math
from dataclasses import replace

import grpc
import pytest

from benchgate.client.history import RunClient
from benchgate.errors import InvalidInput
from benchgate.formats.profiles.packing import pack, unpack
from benchgate.model.limits import MAX_CAUSES, MAX_PROFILE_BYTES, MAX_PROFILES_PER_UPLOAD
from benchgate.model.profiles import Cost, Profiled
from benchgate.runtime.decisions import attach_culprit
from benchgate.v1.ingest_pb2 import RunPart, SubmitRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Cause
from benchgate.v1.runs_pb2 import GetProfileRequest
from tests.support.profiled import attach, measure_slowdown, profile, profiles_in_turns
from tests.support.runs import comparison, new_repository, upload

USUAL = {"parse": 0.5, "sort": 0.5}
BASE, SLOW_PARSE, SLOW_SORT = (profile(USUAL | each) for each in ({}, {"parse": 2.5}, {"sort": 2.5}))


@pytest.fixture
def repository():
    return new_repository()


def row_of(client, repository):
    (row,) = client.check(comparison(repository, "b")).rows
    return row


def causes(client, repository):
    return [each.function for each in row_of(client, repository).causes]


def test_a_regression_has_causes_and_only_its_repository_has_the_profiles(client, repository):
    measure_slowdown(client, repository, [BASE], [SLOW_SORT])
    row = row_of(client, repository)
    assert [(each.function, each.file, each.share) for each in row.causes] == [("sort", "work.py", 1)]
    own, other = (
        RunClient(client).profile(GetProfileRequest(repository=name, id=row.profiles.head_id))
        for name in (repository, new_repository())
    )
    assert (unpack(own.profile), other.HasField("profile")) == (SLOW_SORT, False)


def test_a_profile_can_follow_its_results_and_is_stored_once(client, repository, host):
    measure_slowdown(client, repository, head=[SLOW_SORT])
    assert not row_of(client, repository).HasField("profiles")
    for _ in range(2):
        measure_slowdown(client, repository, [BASE], [SLOW_SORT])
    assert causes(client, repository) == ["sort"]
    count = "SELECT count() FROM {} WHERE repository = {{name:String}} {}"
    for table, more, rows in (("profiles FINAL", "", 2), ("journal", "AND kind = 'submission'", 3)):
        assert host.store.database.rows(count.format(table, more), name=repository) == [(rows,)]


def test_the_first_cost_that_explains_a_row_is_kept(client, repository):
    work = [profile(each, Cost.WORK) for each in (USUAL, USUAL | {"parse": 3})]
    measure_slowdown(client, repository, [BASE], [BASE])
    unexplained = row_of(client, repository)
    assert (list(unexplained.causes), unexplained.HasField("profiles")) == ([], True)
    measure_slowdown(client, repository, [BASE, work[0]], [BASE, work[1]])
    assert causes(client, repository) == ["parse"]


def test_turns_of_profiles_change_nothing_but_the_causes(client, repository):
    measure_slowdown(client, repository)
    before = client.check(comparison(repository, "b"))
    client.submit(profiles_in_turns(repository, "first", [BASE], [SLOW_SORT]))
    after = client.check(comparison(repository, "b"))
    assert causes(client, repository) == ["sort"]
    for field in ("causes", "profiles"):
        after.rows[0].ClearField(field)
    assert after == before


def test_the_newest_whole_attempt_of_the_rows_own_job_counts(client, repository):
    measure_slowdown(client, repository, [BASE], [SLOW_SORT])
    client.submit(profiles_in_turns(repository, "first", [BASE], [SLOW_SORT]))
    client.submit(profiles_in_turns(repository, "second", [BASE], [SLOW_PARSE]))
    client.submit(profiles_in_turns(repository, "third", [BASE], [SLOW_SORT])[1:])
    client.submit(profiles_in_turns(repository, "fourth", [BASE], [SLOW_SORT], job_key="another leg"))
    assert causes(client, repository) == ["parse"]


def test_another_machines_profile_is_not_compared(client, repository):
    measure_slowdown(client, repository, head=[SLOW_SORT])
    run = attach(upload(repository, "a", {"work": 1.0}, run_id="elsewhere"), BASE)
    client.submit([replace(run, placement=replace(run.placement, machine_key="other"))])
    assert not row_of(client, repository).HasField("profiles")


def test_profiles_are_no_measurement_and_come_once(client, repository):
    with pytest.raises(InvalidInput, match="has no results"):
        client.submit([attach(upload(repository, "a", []), BASE)])
    with pytest.raises(InvalidInput, match="2 profiles of the same cost"):
        client.submit([attach(upload(repository, "a", {"work": 1.0}), BASE, SLOW_SORT)])


@pytest.mark.parametrize(
    ("more", "copies", "words"),
    [
        ({"functions": ["x" * MAX_PROFILE_BYTES]}, 1, "prune"),
        ({"functions": ["no file"]}, 1, "do not fit"),
        ({"depths": [1], "stack_frames": [9], "costs": [1]}, 1, "do not fit"),
        ({"depths": [0], "costs": [1]}, 1, "no frames"),
        ({"depths": [1], "stack_frames": [0], "costs": [math.nan]}, 1, "a cost or a count"),
        ({"cost": 9}, 1, "kind of cost"),
        ({}, MAX_PROFILES_PER_UPLOAD + 1, "attach fewer"),
    ],
)
def test_ingest_refuses_a_bad_profile(client, repository, more, copies, words):
    sent = pack(Profiled("work", BASE))
    sent.profile.MergeFrom(type(sent.profile)(**more))
    part = RunPart(header=upload(repository, "a", []).header, profiles=[sent] * copies)
    with client.calling("ingest") as channel, pytest.raises(grpc.RpcError, match=words) as refusal:
        IngestServiceStub(channel).Submit(iter([SubmitRequest(runs=[part])]))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        *(({"instructions": {"work": count}}, "give a count") for count in (-1, math.nan, math.inf, 1e-300)),
        ({"instructions": {"x" * 5000: 1}}, "the limit is 4,096"),
        ({"unaffected": ["x" * 5000]}, "the limit is 4,096"),
    ],
)
def test_ingest_refuses_bad_counts_and_names(client, repository, fields, words):
    with pytest.raises(InvalidInput, match=words):
        client.submit([upload(repository, "a", {"work": 1.0}, **fields)])


@pytest.mark.parametrize(
    "sent",
    [
        [Cause()] * (MAX_CAUSES + 1),
        [Cause(callee="x" * 5000)],
        [Cause(share=math.nan)],
        [Cause(calls_before=-1)],
        [Cause(calls_after=math.inf)],
        [Cause(how=99)],
    ],
)
def test_a_culprits_causes_are_bounded(host, repository, sent):
    with pytest.raises(InvalidInput, match="cause"):
        attach_culprit(host, repository, "finding", "a", "ada", sent)
