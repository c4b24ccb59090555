"""`--time`, `--size` and the suites of benchgate.toml, as a user has them."""

import subprocess
import sys
from contextlib import chdir

import pytest

from benchgate.client import Client, Placement
from benchgate.client.submitting import RunOptions, submit_outputs
from benchgate.client.workspace import Overrides, Workspace
from benchgate.formats.model import Output
from benchgate.formats.results import BYTES, measured
from benchgate.model.identity import TIMED
from benchgate.v1.records_pb2 import Run
from benchgate_runner.drivers import timed
from tests.jobs.test_runner import drain, enqueue
from tests.support.project import Check

WORK = "def prices():\n    sum(range(%d))\n\n\nprices()\n"
SUITES = """
[[suite]]
name = "app"
command = "mkdir -p out && cp app.txt out/app.1f.js"
size.scripts = "out/*.js"

[[suite]]
name = "data"
size = ["data"]

[[budget]]
benchmark = "data"
max = "1 kB"
"""


@pytest.fixture(autouse=True)
def _few_repeats(monkeypatch):
    monkeypatch.setattr(timed, "_USUAL_SECONDS", 0)


def run(project, *arguments):
    outcome = project.benchgate("run", "--json", *arguments)
    assert outcome.code in (0, 1), outcome.err
    check = Check(outcome.json)
    check.code = outcome.code
    return check


def test_a_slower_command_blocks_with_its_cause_and_no_history(project):
    project.commit(files={"work.py": WORK % 1})
    project.switch("change", "main")
    project.commit(files={"work.py": WORK % 2_000_000})
    check = run(project, "--no-count", "--time", "--", sys.executable, "work.py", "--token=hunter2")
    rows = {row["metric"]: row for row in check["rows"]}
    assert (check.code, set(rows)) == (1, {"time", "cpu_time", "peak_bytes"})
    assert (rows["peak_bytes"]["status"], rows["cpu_time"]["rests_on"]) == ("stable", "turns")
    cause = rows["time"]["causes"][0]
    assert (cause["function"], cause["file"], cause["in_diff"]) == ("prices", "work.py", True)
    assert ("work.py #" in rows["time"]["name"], "hunter2" in str(check)) == (True, False)


def test_python_takes_its_turns_in_a_worktree_on_both_sides(project, tmp_path):
    project.commit(files={"work.py": "", "where.sh": f"pwd >> {tmp_path}/log"})
    project.switch("change", "main")
    project.commit()
    run(project, "--no-count", "--no-explain", "--time-budget", 1, "--time", "--", "sh", "where.sh")
    first, *_ = folders = (tmp_path / "log").read_text().split()
    assert (first, len(set(folders))) == (str(project.folder), 3)


def test_more_memory_blocks_on_its_turns_without_further_runs_of_the_suite(project):
    hold = "dd if=/dev/zero of=/dev/null count=1 bs=%dM"
    project.commit(files={"hold.sh": hold % 1, "benchgate.toml": 'ignore = [{ metric = "*time" }]'})
    project.switch("change", "main")
    project.commit(files={"hold.sh": hold % 9})
    outcome = project.benchgate(
        "run", "--json", "--no-count", "--no-explain", "--time", "--", "sh", "hold.sh"
    )
    rows = {row["metric"]: row["status"] for row in outcome.json["rows"]}
    assert (rows["peak_bytes"], "suite again" in outcome.err) == ("regressed", False)


def test_memory_that_has_grown_on_the_base_too_does_not_block(project):
    steady = [measured("true", "peak_bytes", BYTES, samples=[10_000] * 5)]
    project.commit(
        files={"benchgate.toml": 'ignore = [{ metric = "*time" }]\npolicy = [{ min_change = 1e5 }]'}
    )
    for _ in range(3):
        project.commit()
        with chdir(project.folder), Client(project.server) as client:
            here = Workspace.here(Overrides())
            submit_outputs(client, here, [Output(TIMED, steady)], RunOptions(), Placement(), Run())
    project.switch("change", "main")
    project.commit()
    command = ("--no-count", "--no-explain", "--time", "--", "true")

    def memory(*options):
        return next(row for row in run(project, *options, *command)["rows"] if row["metric"] == "peak_bytes")

    assert memory("--no-paired", "--max-runs", 1)["reason"] == "constant_moved"
    assert memory()["status"] == "stable"


def test_a_command_that_fails_in_a_later_run_has_no_time(project):
    project.commit(files={"once.sh": "[ ! -e done ] || { echo hunter2 >&2; exit 3; }; touch done"})
    outcome = project.benchgate("run", "--time", "--", "sh", "once.sh")
    assert (outcome.code, "sh exited with status 3: hunter2" in outcome.err) == (2, True)
    check = project.check()
    assert (check.code, check["rows"], "hunter2" in str(check)) == (1, [], False)
    assert run(project, "--time", "--setup", "rm -f done", "--", "sh", "once.sh").code == 0


def test_suites_are_measured_from_any_folder_and_checked_together(project, tmp_path):
    files = {"benchgate.toml": SUITES, ".gitignore": "out", "app.txt": "a" * 100, "data/rows": "r" * 900}
    good = project.commit(files=files)
    project.ok("run", "--suite", "data")  # so history has the base of one suite, and not of the other
    project.switch("change", "main")
    culprit = project.commit(files={"app.txt": "a" * 102})
    project.commit(files={"data/more/rows": "r" * 200})
    project.folder /= "data"
    rows = {row["name"]: (row["baseline"], row["value"], row["reason"]) for row in run(project)["rows"]}
    assert rows == {"scripts": (100, 102, "constant_moved"), "data": (900, 1100, "over_budget")}

    bisect = ("bisect", "--json", "--data", tmp_path / "data", "--good", good)
    assert project.ok(*bisect, "--benchmark", "scripts").json["commit"] == culprit
    assert "choose it with --suite, from 'app', 'data'" in project.benchgate(*bisect).err
    assert project.ok("backfill", "--json", "--suite", "data", good, good).json["measured"] == []
    assert project.ok("backfill", "--json", good, good).json["measured"] == [good]
    assert project.ok("backfill", "--json", good, good).json["measured"] == []


def test_a_suite_that_fails_is_not_hidden_by_a_later_one(project):
    project.commit(files={"benchgate.toml": SUITES, "data/rows": "r", "out/stale.js": "old"})
    outcome = project.benchgate("run")
    assert (outcome.code, "sh exited with status 1" in outcome.err) == (2, True)
    check = project.check()
    assert (check.code, [row["name"] for row in check["rows"]]) == (1, ["data"])


def test_a_suite_that_cannot_start_keeps_the_check_red_and_the_later_ones_run(project):
    settings = SUITES.replace("mkdir -p out && cp", "no-such-program")
    project.commit(files={"benchgate.toml": settings, "data/rows": "r"})
    outcome = project.benchgate("run")
    assert (outcome.code, "cannot run no-such-program" in outcome.err) == (2, True)
    assert "suite app: it could not be measured" in outcome.err
    check = project.check()
    assert (check.code, [row["name"] for row in check["rows"]]) == (1, ["data"])


@pytest.mark.parametrize(
    "key",
    [
        'time.it = "false | cat"',
        'build = "false\\ntrue"',
        'time.it = { command = "true", setup = "false; true" }',
    ],
)
def test_a_line_of_a_suite_fails_if_any_step_does(project, key):
    project.commit(files={"benchgate.toml": f'[[suite]]\nsize = "benchgate.toml"\n{key}'})
    outcome = project.benchgate("run")
    assert (outcome.code, "exited with status 1" in outcome.err) == (2, True)


def test_an_option_replaces_only_its_own_key(project):
    suite = '[[suite]]\ncommand = "cat out.csv"\nhigher_is_better = true'
    project.commit(files={"benchgate.toml": suite, "out.csv": "name,value\nit,5\n"})
    assert run(project, "--format", "csv").row("it")["lower_is_better"] is False


def test_a_size_must_grow_by_a_percent_unless_a_policy_says_less(project):
    exact = '[[policy]]\nbenchmark = "exact"\nmin_change_percent = 0'
    project.commit(files=dict.fromkeys(["little", "much", "exact"], "a" * 1000))
    project.switch("change", "main")
    project.commit(
        files={"little": "a" * 1009, "much": "a" * 1011, "exact": "a" * 1001, "benchgate.toml": exact}
    )
    assert set(run(project, "--size", "[lme]*").named("regressed")) == {"much", "exact"}


def test_a_program_that_was_installed_from_the_checkout_is_not_taken_for_the_bases(project, tmp_path):
    project.commit(files={"app.c": "int main() {}"})
    project.switch("change", "main")
    project.commit()
    subprocess.run(["cc", "-g", "app.c", "-o", tmp_path / "app"], cwd=project.folder, check=True)
    outcome = project.benchgate("run", "--paired", "--time", "--", tmp_path / "app")
    assert (outcome.code, "was built from the checkout" in outcome.err) == (2, True)


def test_a_runner_takes_its_commands_from_its_own_clone_and_not_from_the_jobs_commit(project):
    project.commit(files={"benchgate.toml": SUITES, "app.txt": "a" * 100})
    lab = project.clone("main")
    project.switch("change", "main")
    project.commit(files={"benchgate.toml": SUITES.replace("cp app.txt", "echo >"), "app.txt": "a" * 150})
    enqueue(project, "--pull-request", 7)
    drain(lab, "--allow-pull-requests", "--suite", "app")
    row = project.check("--pull-request", 7).row("scripts")
    assert (row["baseline"], row["value"], row["status"]) == (100, 150, "regressed")


def test_a_missing_path_is_an_error_beside_the_other_sizes(project):
    project.commit(files={"a.js": "abc"})
    check = run(project, "--size", "./a.js", "--size", "b.js")
    assert (check.code, check.named("errored"), check.row("a.js")["value"]) == (1, ["b.js"], 3)


def test_a_file_that_no_build_makes_on_the_base_is_not_taken_for_new(project):
    project.commit(files={".gitignore": "a.js"})
    project.switch("change", "main")
    project.commit()
    (project.folder / "a.js").write_text("abc")
    assert run(project, "--size", "a.js").row("a.js")["reason"] == "baseline_failed"


def test_an_archive_out_of_reach_fails_before_anything_runs(project):
    project.commit()
    outcome = project.benchgate(
        "run", "--server", "", "--archive", "git:nowhere", "--time", "--", "touch", "ran"
    )
    assert (outcome.code, "remote nowhere" in outcome.err) == (2, True), outcome.err
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ("", (), "nothing to measure"),
        ("", ("--time",), "--time needs a command"),
        ("", ("--setup", "true", "--", "true"), "need --time"),
        ("", ("--time", "--output", "x", "--", "true"), "leave out --output"),
        ("", ("--size", "name="), "names no file"),
        ("", ("--size", "benchgate.toml", "--", "no-such-program"), "cannot run no-such-program"),
        (SUITES, ("--suite", "ap"), "no suite 'ap'; it has 'app', 'data'"),
        ('[[suite]]\nbuild = "make"', (), "measures nothing"),
        ('[[suite]]\nsize = "a"\n' * 2, (), "2 suites have no name"),
        ('suite = [{ time.a = "b" }, { name = "c", time.a = "d" }]', (), "2 suites have `time.a`"),
        ('[[suite]]\ncommand = "a"\ntime.b = "b"', (), "make two suites"),
        ('[[suite]]\ncommand = "a\\u0000"', (), "NUL"),
        ('[[suite]]\ncommand = "a"\ncarry = "gone"', (), "no gone to carry"),
    ],
)
def test_bad_input_names_its_cure(project, settings, arguments, message):
    project.commit(files={"benchgate.toml": settings})
    outcome = project.benchgate("run", *arguments)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
