"""`benchgate backfill`."""

import pytest

from tests.support.harnessed import PYTHON, add_harness, runs, slowing_line, state

HARNESS = ("--", *PYTHON, "bench.py")
FAILS_AT_2 = ("--build", "! git log -1 --format=%s | grep -q 'Change 2'")


@pytest.fixture
def line(project):
    add_harness(project)
    return slowing_line(project, 4, 3)


def backfill(project, line, *options):
    outcome = project.benchgate("backfill", line[0], line[-1], "--json", *options, *HARNESS)
    assert outcome.code in (0, 2), outcome.err
    return outcome


def test_it_measures_the_unmeasured_newest_first(project, line):
    project.measure("--commit", line[1])
    before = state(project)
    assert backfill(project, line).json["measured"] == [line[4], line[3], line[2], line[0]]
    assert project.check("--commit", line[3]).named("regressed") == ["Sort"]
    assert backfill(project, line).json["measured"] == []
    assert (len(runs(project)), state(project)) == (4, before)


@pytest.mark.parametrize("elsewhere", [{"cpu": "Another CPU"}, {"options": ("--testbed", "lab")}])
def test_another_machines_runs_do_not_count(project, line, elsewhere):
    project.measure(
        "--commit", line[4], *elsewhere.get("options", ()), cpu=elsewhere.get("cpu", "Example CPU")
    )
    assert backfill(project, line[4:]).json["measured"] == [line[4]]


def test_a_merged_branchs_commits_are_left_out(project, line):
    project.switch("side", line[2])
    side = project.commit()
    project.switch("main")
    project.git("merge", "--no-ff", "side", "--message", "Merge side")
    assert backfill(project, [line[4], "main"]).json["measured"] == [
        project.git("rev-parse", "main"),
        line[4],
    ]
    assert "first-parent" in project.benchgate("backfill", side, "main", *HARNESS).err


def test_a_failure_stops_it_unless_errors_are_ignored(project, line):
    stopped = backfill(project, line, *FAILS_AT_2)
    assert (stopped.code, stopped.json["remaining"]) == (2, [line[1], line[0]])
    ignored = backfill(project, line, *FAILS_AT_2, "--ignore-errors")
    assert (ignored.code, ignored.json["measured"]) == (0, [line[1], line[0]])
    assert [each["commit"] for each in ignored.json["failed"]] == [line[2]]


def test_overwrite_replaces_a_bad_run(project, line):
    project.measure("--commit", line[0])
    project.measure("--commit", line[1], Hash=4000)
    assert backfill(project, line[1:2], "--overwrite").json["measured"] == [line[1]]
    assert project.check("--commit", line[1]).row("Hash")["value"] == pytest.approx(400e-9, rel=0.02)
