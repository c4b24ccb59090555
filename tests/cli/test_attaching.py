"""`benchgate submit --profile`, with cProfile's files of a project's own code."""

import cProfile
import runpy

import pytest

from tests.support.project import USUAL, go_output

WORK = """clock = [0.0]


def parse():
    clock[0] += 1


def sort():
    clock[0] += {}


def main():
    parse()
    sort()
"""


def submit(project, level, *options):
    """Profiles the checkout's code by the clock that it moves itself, and submits that with BenchmarkSort."""
    code, file = runpy.run_path(str(project.folder / "work.py")), project.folder.parent / "n=1.prof"
    profiler = cProfile.Profile(lambda: code["clock"][0])
    profiler.runcall(code["main"])
    profiler.dump_stats(file)
    results = go_output(USUAL | {"Sort": level}, rng=project.rng)
    return project.ok("submit", "-", "--profile", f"BenchmarkSort={file}", *options, stdin=results)


def causes(check):
    return [
        (each["function"], each["file"], each["line"], each["in_diff"])
        for each in check.row("Sort")["causes"]
    ]


@pytest.mark.parametrize("branch", ["feature", "main"])
def test_a_check_names_the_edited_function(project, branch):
    project.commit(files={"work.py": WORK.format(1)})
    assert "Stored 4 results with 1 profile" in submit(project, 300).out
    project.switch(branch, "HEAD")
    project.commit(files={"work.py": WORK.format(5)})
    submit(project, 900)
    assert causes(project.check()) == [("sort", "work.py", 8, True)]


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("Nothing=stacks", "'Nothing' matches no benchmarks; name one, as in --profile BenchmarkHash=stacks"),
        ("Bench*=stacks", "matches 4 benchmarks"),
        ("stacks", "the results have 4 benchmarks"),
        ("BenchmarkSort=absent", "absent: cannot be read"),
    ],
)
def test_a_profile_needs_one_benchmark_and_a_file(project, argument, words):
    project.commit(files={"stacks": "main;sort 5\n"})
    outcome = project.benchgate("submit", "-", "--profile", argument, stdin=go_output(USUAL))
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize("argument", ["n=1.txt", "BenchmarkSort/n=1=n=1.txt"])
def test_names_and_files_may_hold_an_equals_sign(project, argument):
    project.commit(files={"n=1.txt": "main;sort 5\n"})
    stored = project.ok("submit", "-", "--json", "--profile", argument, stdin=go_output({"Sort/n=1": 300}))
    assert stored.json["profiles"] == 1


def test_run_attaches_each_sides_own_profile_and_refuses_a_stale_one(project):
    script = (
        'echo "BenchmarkLoad 9 $((%d + $$ %% 3)) ns/op"; echo "main;read 500\nmain;parse %d" > stacks.txt'
    )
    command = ("--profile", "stacks.txt", "--", "sh", "bench.sh")
    project.commit(files={"bench.sh": script % (1000, 500)})
    project.switch("change", "main")
    project.commit(files={"bench.sh": script % (2000, 1500)})
    answer = project.benchgate("run", "--paired", "--json", *command).json
    assert (answer["dirty"], answer["rows"][0]["causes"][0]["function"]) == (False, "parse")
    project.commit(files={"bench.sh": "echo BenchmarkLoad 9 1000 ns/op"})
    stale = project.benchgate("run", *command)
    assert (stale.code, "stacks.txt: the harness did not write" in stale.err) == (2, True)
