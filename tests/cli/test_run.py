"""`benchgate run`, without pairing."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from benchgate.errors import InvalidInput
from benchgate.formats.model import Output, Result
from benchgate_runner.harness import keep_best
from tests.cli.test_turns import ONLY_TIME
from tests.support.cluster import eventually
from tests.support.harnessed import CLOCK, PYTHON, add_harness, levels, runs, state
from tests.support.project import BENCHGATE, USUAL, Check

BENCH = ("--", *PYTHON, "bench.py")


def run(project, *arguments):
    outcome = project.benchgate("run", "--json", *arguments)
    assert outcome.code in (0, 1), outcome.err
    return Check(outcome.json)


@pytest.fixture
def branch(project):
    add_harness(project)
    project.history(2)
    project.switch("change", "main")
    project.commit()
    return project


def test_an_unchanged_branch_passes_in_one_run(branch):
    assert run(branch, *BENCH)["status"] == "success"
    assert len(runs(branch)) == 1


def test_json_without_a_check_names_the_run(branch):
    assert run(branch, "--no-check", *BENCH)["run_ids"] == branch.check()["run_ids"] != []


@pytest.fixture
def young_branch(project):
    """One base run without repeats, so that one more run cannot settle a slowdown."""
    add_harness(project)
    project.env["REPEATS"] = "1"
    run(project, *BENCH)
    project.switch("change", "main")
    project.commit()
    return project


def test_a_suspect_is_run_again_within_the_bound(young_branch):
    young_branch.commit(files=levels(Sort=420))
    check = run(young_branch, "--max-runs", 1, *BENCH)
    assert (check.row("Sort")["reason"], len(runs(young_branch))) == ("needs_confirmation", 2)
    young_branch.commit()
    check = run(young_branch, *BENCH)
    assert check["coverage"]["suspects"] == 0
    assert len(runs(young_branch)) - 2 in (2, 3)


def test_a_confirming_run_clears_bad_luck(young_branch):
    young_branch.env["SCRIPT"] = json.dumps({1: {"Sort": 1.4}})
    check = run(young_branch, *BENCH)
    assert (check.named("regressed"), check["coverage"]["suspects"]) == ([], 0)
    assert len(runs(young_branch)) - 1 in (2, 3)


def test_a_block_on_one_disturbed_run_is_confirmed_and_cleared(young_branch):
    young_branch.env["SCRIPT"] = json.dumps({1: {"Sort": 1.7}})
    assert run(young_branch, *BENCH).named("regressed") == []
    assert len(runs(young_branch)) - 1 in (2, 3)


def test_repeats_that_one_burst_put_apart_are_confirmed_and_cleared(project):
    add_harness(project)
    run(project, *BENCH)
    project.switch("change", "main")
    project.commit()
    project.env["SCRIPT"] = json.dumps({1: {"Sort": 1.4}})
    assert run(project, *BENCH).named("regressed") == []
    project.commit(files=levels(Sort=600))
    check = run(project, *BENCH)
    assert (check.named("regressed"), len(check["run_ids"])) == (["Sort"], 2)


def test_a_timing_past_its_policy_is_confirmed_too(project):
    policy = '[[policy]]\nrule = "percentage"\nupper_boundary = 0.1\n'
    project.commit(files={"benchgate.toml": policy})
    add_harness(project)
    project.history(3)
    project.switch("change", "main")
    project.commit()
    project.env["SCRIPT"] = json.dumps({0: {"Sort": 2}})
    assert run(project, *BENCH).named("regressed") == []
    assert len(runs(project)) == 3


@pytest.mark.parametrize(("changed", "regressed"), [({"Sort": 600}, ["Sort"]), ({}, [])])
def test_a_row_left_behind_on_a_quicker_machine_is_settled_by_pairing(project, changed, regressed):
    add_harness(project)
    project.history(6, **{name: 3.5 * level for name, level in USUAL.items()})
    project.switch("change", "main")
    project.commit(files=levels(**changed) if changed else None)
    project.env["SCRIPT"] = json.dumps({} if changed else {0: {"Sort": 2}})
    assert run(project, *BENCH).named("regressed") == regressed
    assert len(runs(project)) >= 7


def test_a_failing_harness_without_a_check_is_no_verdict(branch):
    line = f"{sys.executable} bench.py; exit 3"
    assert branch.benchgate("run", "--no-check", "--", "sh", "-c", line).code == 2


def test_a_failing_harness_is_never_green_and_its_results_are_kept(branch):
    check = run(branch, "--", "sh", "-c", f"{sys.executable} bench.py; exit 3")
    assert (check["status"], check.problems) == ("action_required", ["harness_failed"])
    assert len(check.named("stable")) == 4
    assert branch.check().code == 1
    assert run(branch, *BENCH)["status"] == "success"


def test_a_failing_harness_keeps_the_one_file_of_two_that_it_wrote(branch):
    line = f"{sys.executable} bench.py > a.txt; exit 1"
    assert len(run(branch, "--output", "a.txt", "--output", "b.txt", "--", "sh", "-c", line)["rows"]) == 4


@pytest.mark.parametrize("arguments", [("--", "false"), ("--build", "exit 4", *BENCH)])
def test_a_failure_without_results_turns_a_green_check_red(branch, arguments):
    run(branch, *BENCH)
    assert branch.benchgate("run", *arguments).code == 2
    assert branch.check().problems == ["harness_failed"]


def test_a_stale_output_file_is_an_error(branch):
    run(branch, "--output", "out.txt", "--", "sh", "-c", f"{sys.executable} bench.py > out.txt")
    branch.commit()
    outcome = branch.benchgate("run", "--output", "out.txt", "--", "true")
    assert (outcome.code, "out.txt: this run did not write it" in outcome.err) == (2, True)
    assert branch.check().problems == ["no_results"]


def test_a_missing_program_is_named(branch):
    outcome = branch.benchgate("run", "--", "./nothing")
    assert (outcome.code, "cannot run ./nothing" in outcome.err) == (2, True)
    assert "leave out the quotes" in branch.benchgate("run", "--", "make bench").err


def test_a_harness_that_rewrites_a_tracked_file_is_not_dirty(project):
    add_harness(project)
    project.commit(files={"lock.txt": "old\n"})
    stored = project.ok("run", "--", "sh", "-c", f"echo new > lock.txt; {sys.executable} bench.py")
    assert "uncommitted" not in stored.err
    assert len(project.check()["rows"]) == 4


def test_a_server_that_the_build_leaves_running_does_not_hang_it(project):
    add_harness(project)
    project.ok("run", "--build", "sleep 600 & echo $! > ../pid", *BENCH)
    server = psutil.Process(int((project.folder.parent / "pid").read_text()))
    assert server.status() != psutil.STATUS_ZOMBIE
    server.kill()


def test_the_harness_finds_the_store_free_and_no_signal_blocked(embedded_project):
    """The paired run has opened the store before it starts the harness."""
    probe = (
        "import filelock, signal, runpy\n"
        "assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])\n"
        f"with filelock.FileLock({str(embedded_project.folder.parent / 'data/lock')!r}, timeout=0):\n"
        "    runpy.run_path('bench.py')\n"
    )
    add_harness(embedded_project)
    embedded_project.commit()
    embedded_project.ok("run", "--data", "../data", "--paired", "--", sys.executable, "-c", probe)
    assert len(runs(embedded_project)) >= 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(project, tmp_path, number):
    add_harness(project)
    project.commit()
    before, pid_file, scratch = state(project), tmp_path / "pid", tmp_path / "scratch"
    scratch.mkdir()
    line = f"(sleep 600 & echo $! > {pid_file}); sleep 600"
    with subprocess.Popen(
        [*BENCHGATE, "run", "--paired", "--server", project.server, "--", "sh", "-c", line],
        cwd=project.folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        orphan = psutil.Process(int(eventually(lambda: pid_file.exists() and pid_file.read_text())))
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE
    assert (state(project), list(scratch.iterdir())) == (before, [])
    assert project.check().problems == ["no_results"]


def test_real_pytest_benchmark_blocks_until_acknowledged(project):
    test = "import shop\ndef test_wait(benchmark):\n    benchmark.pedantic(shop.wait, rounds=7)\n"
    shop = "import clock\ndef wait():\n    clock.sleep({})\n"
    options = ("--benchmark-json=out.json", "--benchmark-timer=clock.now")
    pytest_run = (*ONLY_TIME, "--output", "out.json", "--", sys.executable, "-m", "pytest", *options)
    project.commit(files={"clock.py": CLOCK, "test_wait.py": test, "shop.py": shop.format(0.002)})
    run(project, *pytest_run)
    project.switch("slow", "main")
    project.commit(files={"shop.py": shop.format(0.06)})
    assert run(project, *pytest_run).row("test_wait")["status"] == "regressed"
    project.ok("ack", "test_wait", "--reason", "it waits for more")
    assert project.check().code == 0


def test_best_of_keeps_each_results_best_run(branch):
    branch.env["SCRIPT"] = json.dumps({0: {"Sort": 2}, 1: {"Hash": 2}, 2: {"Sort": 2, "Hash": 2}})
    check = run(branch, "--best-of", 3, *BENCH)
    assert (len(runs(branch)), len(check.named("stable"))) == (3, 4)


def output(*results):
    return [Output("test", list(results))]


def test_best_of_follows_the_direction_and_keeps_the_interval_and_any_failure():
    low, high = (
        Result("a", "rate", "1/s", False, value, interval=(value - 1, value + 1)) for value in (5, 9)
    )
    failed = Result("a", "rate", "1/s", False, None, error="crashed")
    assert keep_best(output(low), output(high)) == output(high)
    assert keep_best(output(high), output(failed)) == output(failed)
    with pytest.raises(InvalidInput, match=r"only some have b \(rate\)"):
        keep_best(output(low), output(low, Result("b", "rate", "1/s", False, 1)))
