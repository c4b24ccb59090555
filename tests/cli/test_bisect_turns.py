"""`benchgate bisect` in turns with the good commit. The harness is the real `go test`."""

from collections import Counter

import pytest

from tests.cli.test_turns import GO, ONLY_TIME, add_shop, benchmarks, code, ran
from tests.support.harnessed import state

# The machine slows by a tenth with every twenty turns.
SLOWING = """import "os"
func slowed() float64 {
    log, _ := os.Stat(os.Getenv("RUN_LOG"))
    if log == nil { return 1 }
    return 1 + float64(log.Size())/2800
}
"""


@pytest.fixture(autouse=True)
def _data_outside(tmp_path, monkeypatch, _own_environment):
    monkeypatch.setenv("BENCHGATE_DATA", str(tmp_path / "data"))


def line_of(project, count, changes, first=None):
    """A first commit and `count` more. `changes` holds files by the commit's index."""
    return [
        add_shop(project, first),
        *(project.commit(files=changes.get(index + 1)) for index in range(count)),
    ]


def bisect(project, line, *options, benchmark="BenchmarkSort"):
    return project.benchgate(
        "bisect", "--json", *ONLY_TIME, "--good", line[0], "--benchmark", benchmark, *options, *GO
    )


def test_only_the_benchmark_runs_and_a_slowing_machine_cancels(project, tmp_path):
    line = line_of(
        project, 4, {3: code(SLOWING, Sort="4500 * slowed()")}, code(SLOWING, Sort="3000 * slowed()")
    )
    before = state(project)
    answer = bisect(project, line, "--build", f"git rev-parse HEAD >> {tmp_path}/builds").json
    assert (answer["outcome"], answer["commit"], answer["name"]) == ("found", line[3], "shop.BenchmarkSort")
    assert answer["change_percent"] == pytest.approx(-50, abs=8)
    assert ran(project).count("BenchmarkParse") == 1  # to be listed
    assert ran(project).count("BenchmarkSort") > 200, "the machine must have slowed by more than the step"
    built = Counter((tmp_path / "builds").read_text().split())
    assert (built, state(project)) == ({each["commit"]: 1 for each in answer["probes"]}, before)


def test_a_search_resumes_on_a_machine_of_another_speed(project):
    speed = 'float64(1 + len(os.Getenv("SLOW")))'
    first, slower = (code('import "os"', Sort=f"{level} * {speed}") for level in (3000, 3600))
    line = line_of(project, 3, {2: slower}, first)
    assert bisect(project, line, "--max-runs", 6).json["outcome"] != "found"
    project.env["SLOW"] = "1"
    resumed = bisect(project, line)
    assert ("Resuming after 6 stored runs" in resumed.err, resumed.json["commit"]) == (True, line[2])
    assert [resumed.json["before"], resumed.json["after"]] == pytest.approx([3e-6, 3.6e-6], rel=0.03)


def test_commits_that_do_not_compile_or_lack_the_benchmark_are_skipped(project):
    changes = {1: {"shop.go": "broken"}, 2: code(Sort=6000) | benchmarks(Sort=None), 3: benchmarks()}
    line = line_of(project, 3, changes)
    answer = bisect(project, line).json
    assert (answer["outcome"], answer["range"]) == ("range", line[1:])
    assert [each["status"] for each in answer["probes"]] == ["good", "skipped", "skipped", "bad"]


def test_a_count_is_followed_and_a_benchmark_that_the_good_commit_lacks_is_not(project):
    counting = 'func() float64 { b.ReportMetric(Calls(0), "calls/op"); return 3000 }()'
    changes = {1: benchmarks(Sort=counting), 2: code(Calls=1002)}
    line = line_of(project, 2, changes, code(Calls=1000) | benchmarks(Sort=counting, Parse=None, Render=None))
    answer = bisect(project, line, benchmark="*").json
    assert (answer["commit"], answer["before"], answer["after"]) == (line[2], 1000, 1002)
    refused = bisect(project, line, benchmark="BenchmarkParse")
    assert (refused.code, "cannot measure the good commit" in refused.err) == (2, True)


def test_a_cost_that_only_long_batches_meet_is_found(project):
    flushing = "func flush(n int) float64 { if n > 10000 { return 900 }; return 0 }"
    line = line_of(project, 2, {1: code(flushing, Sort="3000 + flush(n)")})
    assert bisect(project, line).json["commit"] == line[1]


@pytest.mark.parametrize("options", [(), ("--no-paired",)])
def test_whole_runs_take_a_benchmark_that_cannot_run_alone(project, options):
    calls = {"Parse": "func() float64 { ready = true; return 1000 }()"}
    calls["Sort"] = "func() float64 { if !ready { b.FailNow() }; return Sort(b.N) }()"
    first = code("var ready bool") | benchmarks(**calls)
    line = line_of(project, 1, {1: code("var ready bool", Sort=4500)}, first)
    outcome = bisect(project, line, *options)
    assert (outcome.json["commit"], "Going on with whole runs" in outcome.err) == (line[1], not options)
