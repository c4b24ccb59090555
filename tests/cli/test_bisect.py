"""`benchgate bisect`, with real harnesses in real repositories."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from benchgate.model.patterns import select
from tests.support import harnessed
from tests.support.harnessed import BENCH, PYTHON, add_harness, add_package, levels, runs, slowing_line, state
from tests.support.project import BENCHGATE

HARNESS = ("--", *PYTHON, "bench.py")


@pytest.fixture(autouse=True)
def _data_outside(tmp_path, monkeypatch, _own_environment):
    monkeypatch.setenv("BENCHGATE_DATA", str(tmp_path / "data"))


@pytest.fixture
def line(project):
    add_harness(project)
    return slowing_line(project, 8, 5)


def bisect(project, good, *arguments, benchmark="BenchmarkSort"):
    return project.ok("bisect", "--json", "--good", good, "--benchmark", benchmark, *arguments).json


def test_it_names_the_commit_builds_each_once_and_leaves_the_checkout(project, line, tmp_path):
    (project.folder / "levels.json").write_text("an edit in progress")
    before = state(project)
    answer = bisect(project, line[0], "--build", f"git rev-parse HEAD >> {tmp_path}/builds", *HARNESS)
    assert (answer["outcome"], answer["commit"], answer["range"]) == ("found", line[5], [line[5]])
    assert answer["change_percent"] == pytest.approx(-50, abs=2)
    assert all((each["status"] == "bad") == (each["commit"] in line[5:]) for each in answer["probes"])
    assert Counter((tmp_path / "builds").read_text().split()) == {
        each["commit"]: 1 for each in answer["probes"]
    }
    assert (answer["runs"], state(project)) == (len(runs(project)), before)


def test_a_pattern_follows_the_benchmark_that_changed_and_says_so(project, line):
    outcome = project.ok("bisect", "--good", line[0], "--benchmark", "*", *HARNESS)
    assert outcome.out.startswith(f"FOUND: {line[5][:10]} (Change 5) changed BenchmarkSort (time)")
    assert "1 commit left" in outcome.err


def test_a_few_pages_of_memory_are_followed_only_if_they_are_asked_for(project):
    def commit(seconds, kibibytes):
        rows = f"name,metric,value,unit\napp,time,{seconds},s\napp,peak_bytes,{kibibytes},KiB\n"
        return project.commit(files={"results.csv": rows})

    good, bigger, quicker = commit(2, 900), commit(2, 1024), commit(1, 1024)
    for options, culprit in ((), quicker), (("--metric", "peak_bytes"), bigger):
        answer = project.ok("bisect", "--json", "--good", good, *options, "cat", "results.csv").json
        assert answer["commit"] == culprit


def test_ends_that_are_alike_are_not_reproduced(project, line):
    answer = bisect(project, line[0], "--bad", line[4], *HARNESS)
    assert (answer["outcome"], answer["commit"], len(answer["probes"])) == ("not_reproduced", None, 2)


@pytest.mark.parametrize(("broken", "expected"), [((2, 3, 6), slice(5, 6)), ((4, 5), slice(4, 7))])
def test_commits_that_do_not_build_are_stepped_round(project, line, broken, expected):
    build = f"! git log -1 --format=%s | grep -q 'Change [{''.join(map(str, broken))}]'"
    answer = bisect(project, line[0], "--build", build, *HARNESS)
    assert answer["range"] == line[expected]
    assert answer["outcome"] == ("found" if len(line[expected]) == 1 else "range")


def test_a_killed_search_resumes(project, line):
    dying = f'[ "$(cat $RUN_LOG | wc -l)" = 10 ] && [ "$DIE" ] && kill -9 $PPID && exit; {sys.executable} -S bench.py'
    arguments = ["--good", line[0], "--benchmark", "BenchmarkSort", "--", "sh", "-c", dying]
    subprocess.run(
        [*BENCHGATE, "bisect", *arguments], cwd=project.folder, env=os.environ | project.env | {"DIE": "1"}
    )
    assert len(runs(project)) == 10
    resumed = project.ok("bisect", "--json", *arguments)
    assert "Resuming after 10 stored runs" in resumed.err
    assert (resumed.json["commit"], resumed.json["runs"]) == (line[5], len(runs(project)))
    assert "Resuming" not in project.ok("bisect", "--restart", "--max-runs", 6, *arguments).err


def test_each_commit_of_an_editable_install_is_imported_from_its_worktree(project):
    add_package(project)
    line = slowing_line(project, 4, 2, harnessed.speed)
    harnessed.install(project, "finder")
    before = state(project)
    assert bisect(project, line[0], "--", ".venv/bin/python", "bench.py")["commit"] == line[2]
    assert state(project) == before


def test_a_carried_benchmark_measures_commits_from_before_it(project):
    add_harness(project, levels())
    line = slowing_line(project, 2, 1)
    project.commit(files={"bench.py": BENCH})
    arguments = ("--good", line[0], "--benchmark", "BenchmarkSort")
    assert "cannot measure the good commit" in project.benchgate("bisect", *arguments, *HARNESS).err
    assert bisect(project, line[0], "--carry", "bench.py", *HARNESS)["commit"] == line[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--good", "HEAD", "--bad", "HEAD~2", "--benchmark", "*"), "not an ancestor"),
        (("--good", "HEAD", "--benchmark", "*"), "same commit"),
        (("--good", "nowhere", "--benchmark", "*"), "no commit 'nowhere'"),
        (("--good", "HEAD~2", "--benchmark", "Nothing"), "there are BenchmarkParse"),
        (("--good", "HEAD~2", "--benchmark", "*", "--metric", "bytes"), "it has time"),
        (("--benchmark", "*"), "give --good or --finding"),
        (("--finding", "123"), "no finding has an id that begins"),
    ],
)
def test_bad_input_is_named(project, line, arguments, message):
    outcome = project.benchgate("bisect", *arguments, *HARNESS)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_a_finding_gives_the_range_and_gets_its_culprit(project):
    line = harnessed.nightly_finding(project)
    (finding,) = project.benchgate("scan", "--json").json["findings"]
    assert project.ok("bisect", "--json", "--finding", finding["id"][:6], *HARNESS).json["commit"] == line[3]
    (narrowed,) = project.benchgate("scan", "--json").json["findings"]
    assert (narrowed["id"], narrowed["commit"]) == (finding["id"], line[3])


def test_the_example_in_the_help_matches_its_own_benchmark(project):
    wanted = project.ok("bisect", "--help").out.split("--benchmark ")[1].split()[0]
    assert select(wanted, ["example.com/cart.BenchmarkParse"])
