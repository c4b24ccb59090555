"""What was answered later wins, though the service that answered has a clock that is behind or ahead."""

import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from google.protobuf.timestamp_pb2 import Timestamp

from benchgate.runtime.decisions import attach_culprit
from tests.support.runs import comparison, edge, new_repository, upload


@pytest.fixture(params=[(0, -30), (30, 0)], ids=["second behind", "first ahead"])
def clocks(request):
    """Two services' clocks. The second reads 30 seconds less than the first."""

    @contextmanager
    def clock(seconds):
        real = time.time_ns

        def now():
            return real() + seconds * 10**9

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time_ns", now)
            patch.setattr(
                Timestamp,
                "GetCurrentTime",
                lambda stamp: stamp.FromDatetime(datetime.fromtimestamp(now() / 1e9, UTC)),
            )
            yield

    return map(clock, request.param)


def test_the_later_overwrite_counts(project, clocks):
    project.history(1)
    project.switch("feature", "main")
    project.commit()
    project.measure("--run-id", "one")
    for clock, level in zip(clocks, (101, 900), strict=True):
        with clock:
            project.measure("--run-id", "one", "--overwrite", Parse=level)
    assert project.check().named("regressed") == ["Parse"]


def test_an_earlier_success_does_not_clear_a_failure(project, clocks):
    project.history(1)
    for clock, level in zip(clocks, (100, None), strict=True):
        with clock:
            project.measure("--run-id", f"at-{level}", Parse=level)
    assert project.check().named("errored") == ["Parse"]


def test_the_later_push_is_the_tip_and_brings_the_settings(host, client, clocks):
    repository = new_repository()
    for clock, commit in zip(clocks, ("dropped", "forced"), strict=True):
        run = upload(repository, commit, {"parse": 1})
        run.header.settings.text = f"# {commit}"
        with clock:
            client.submit([run], [edge("root"), edge(commit, "root")])
    report = client.check(comparison(repository, "forced"))
    with host.store.journals.current(repository) as journal:
        assert (journal.tip("main"), report.summary.settings_source) == ("forced", "forced")


def test_a_run_is_restored_after_it_was_excluded(project, clocks):
    project.history(1, "--run-id", "one")
    for clock, command in zip(clocks, ("exclude", "restore"), strict=True):
        with clock:
            project.ok(command, "one", "--reason", "the fan was off")
    assert project.check()["run_ids"] == ["one"]


def test_a_blessing_is_taken_back(project, clocks):
    project.history(2)
    for clock, command in zip(clocks, ("bless", "unbless"), strict=True):
        with clock:
            project.ok(command, "BenchmarkParse", "--reason", "a new parser")
    assert "no such blessing" in project.benchgate("unbless", "BenchmarkParse").err


def test_the_later_culprit_counts(host, clocks):
    repository = new_repository()
    for clock, commit in zip(clocks, ("first", "second"), strict=True):
        with clock:
            attach_culprit(host, repository, "finding", commit, "ada")
    with host.store.journals.current(repository) as journal:
        assert journal.decisions.culprits["finding"].commit == "second"


def test_the_later_acknowledgement_counts(project, clocks):
    project.history(1)
    project.switch("feature", "main")
    for clock, level in zip(clocks, (200, 900), strict=True):
        project.commit()
        project.measure("--pull-request", 7, Parse=level)
        with clock:
            project.ok("ack", "BenchmarkParse", "--pull-request", 7, "--reason", f"{level} ns will do")
    assert project.check("--pull-request", 7)["status"] == "success"
