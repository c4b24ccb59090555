"""Several jobs measure one commit. None of them may answer for another."""

import pytest

CSV = "name,value,unit\nload,1,s\n"
LEGS = [("--context", "go=1"), ("--context", "go=2")]


def crash(project, *options):
    assert project.benchgate("run", *options, "--", "false").code == 2


def start_branch(project):
    project.switch("feature", "main")
    project.commit()


@pytest.fixture
def matrix(project):
    project.commit()
    for leg in LEGS:
        project.measure(*leg)
    start_branch(project)
    return project


def test_crash_is_cleared_only_by_a_full_run_of_the_same_leg(matrix):
    crash(matrix, *LEGS[0])
    matrix.measure(*LEGS[1])
    matrix.measure(*LEGS[0], "--partial", only=["Parse"])
    assert matrix.check().problems == ["harness_failed"]
    matrix.measure(*LEGS[0])
    assert matrix.check()["status"] == "success"


def test_crash_is_not_cleared_by_another_harness(project):
    project.history(1)
    project.ok("submit", "-", stdin=CSV)
    start_branch(project)
    crash(project)
    project.measure()
    assert project.check().problems == ["harness_failed"]
    project.ok("submit", "-", stdin=CSV)
    assert project.check()["status"] == "success"


def test_each_leg_needs_its_own_shards(matrix):
    halves = {"1/2": ["Parse", "Render"], "2/2": ["Sort", "Hash"]}
    for shard, names in halves.items():
        matrix.measure(*LEGS[0], "--shard", shard, only=names)
    matrix.measure(*LEGS[1], "--shard", "2/2", only=halves["2/2"])
    assert "missing_shards" in matrix.check("--wait", "0").problems


def test_benchmarks_can_vanish_from_one_leg(matrix):
    matrix.measure(*LEGS[0])
    assert matrix.check()["vanished"] == []  # the other leg is not this job's business
    matrix.measure(*LEGS[1], only=["Parse"])
    assert matrix.check().problems == ["suite_vanished"]


def test_a_whole_harness_can_vanish_from_a_suite(project):
    platform = ("--context", "os=linux", "--context", "arch=x86_64")  # as the Go output says
    project.history(1)
    project.ok("submit", "-", *platform, stdin=CSV)
    start_branch(project)
    project.ok("submit", "-", *platform, stdin=CSV)
    assert project.check().problems == ["suite_vanished"]


def test_one_suite_s_partial_run_does_not_cover_another_s(project):
    project.history(1, "--suite", "go")
    start_branch(project)
    project.measure("--suite", "go", "--run-id", "job", only=["Parse"])
    project.ok("submit", "-", "--suite", "other", "--run-id", "job", "--partial", stdin=CSV)
    assert project.check().problems == ["suite_vanished"]


def test_base_that_lacks_a_shard_does_not_shrink_the_suite(project):
    project.history(1)
    project.history(1, "--shard", "1/4", only=["Parse"])
    start_branch(project)
    project.measure(only=["Parse"])
    assert project.check().problems == ["suite_vanished"]


def test_error_on_one_named_machine_is_not_cleared_by_another(project):
    project.commit()
    project.measure("--machine", "small", Parse=None)
    project.measure("--machine", "big")
    assert project.check().named("errored") == ["Parse"]
