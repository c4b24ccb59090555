"""`benchgate run` settles doubt in turns. The harness is the real `go test`, whose benchmarks state their own times."""

import os
import subprocess
from dataclasses import replace

import pytest

from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.project import Check

GO = ("--", "go", "test", "-bench", ".", "-benchtime", "1x")
ONLY_TIME = ("--no-count", "--no-explain")  # a stated time has nothing to count or profile
# With more processors, Go's collector spins before each batch, and a turn costs eight times as much.
QUICK_GO = {"GOMAXPROCS": "1", "GOGC": "400", "GOFLAGS": "-vet=off -ldflags=-w"}
LEVELS = {"Parse": 1000, "Render": 2000, "Sort": 3000}

_BENCHMARKS = """package shop

import ("fmt"; "math/rand"; "os"; "testing"; "time")

func report(b *testing.B, level float64) {
    log, _ := os.OpenFile(os.Getenv("RUN_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
    fmt.Fprintln(log, b.Name())
    written, _ := log.Seek(0, 1)
    log.Close()
    time.Sleep(time.Millisecond) // so that CPU time does not stand for the stated time
    noise := rand.New(rand.NewSource(written)).NormFloat64()
    b.ReportMetric(level*(1+0.002*noise), "ns/op")
}
"""


def code(body="", **changed):
    functions = "".join(
        f"func {name}(n int) float64 {{ return {level} }}\n" for name, level in (LEVELS | changed).items()
    )
    return {"shop.go": f"package shop\n{body}\n{functions}"}


def benchmarks(**changed):
    calls = {name: f"{name}(b.N)" for name in LEVELS} | changed
    lines = [
        f"func Benchmark{name}(b *testing.B) {{ report(b, {call}) }}\n"
        for name, call in calls.items()
        if call
    ]
    return {"shop_test.go": _BENCHMARKS + "".join(lines)}


def add_shop(project, files=None):
    project.env |= {"RUN_LOG": str(project.folder.parent / "runs.log"), **QUICK_GO}
    return project.commit(
        files={"go.mod": "module shop\ngo 1.19\n", **code(), **benchmarks(), **(files or {})}
    )


@pytest.fixture
def shop(project):
    add_shop(project)
    return project


def change(project, files):
    project.switch("change", "main")
    project.commit(files=files)


def run(project, *options, effort=ONLY_TIME):
    outcome = project.benchgate("run", "--json", *effort, *options, *GO)
    assert outcome.code in (0, 1), outcome.err
    check = Check(outcome.json)
    check.code, check.log = outcome.code, outcome.err
    return check


def measure_main(project, commits):
    """Gives main a history. Its code stays the same, so the suite is linked only once."""
    program = project.folder.parent / "suite"
    here = {"cwd": project.folder, "env": os.environ | project.env, "text": True}
    subprocess.run(["go", "test", "-c", "-o", program], check=True, **here)
    for _ in range(commits):
        project.commit()
        printed = subprocess.check_output([program, "-test.bench=.", "-test.benchtime=1x"], **here)
        project.ok("submit", "-", stdin=printed)
    (project.folder.parent / "runs.log").unlink()


def ran(project):
    return (project.folder.parent / "runs.log").read_text().split()


def test_a_slowdown_of_five_percent_blocks_with_no_history(shop):
    change(shop, code(Sort=3150))
    check = run(shop)
    assert (check.code, check.named("regressed"), check.named("stable")) == (
        1,
        ["shop.BenchmarkSort"],
        ["shop.BenchmarkParse", "shop.BenchmarkRender"],
    )
    row = check.row("Sort")
    assert (row["rests_on"], row["rounds"], check.row("Parse")["rounds"]) == ("turns", 8, 4)
    worst, best = row["change_interval_percent"]
    assert -7 < worst < -5 < best < -3
    assert shop.check()["rows"] == check["rows"]
    assert len(shop.git("worktree", "list").splitlines()) == 1


def test_only_rows_that_history_leaves_in_doubt_take_turns(shop):
    measure_main(shop, 8)
    change(shop, code(Sort=3300))
    check = run(shop)
    assert [check.row(name)["rests_on"] for name in LEVELS] == ["history", "history", "turns"]
    assert (check.code, ran(shop).count("BenchmarkParse")) == (1, 1)


def test_a_machine_that_is_slow_at_one_benchmark_does_not_block(shop):
    shop.commit(files=code('import "os"', Sort='3000 + 900*float64(len(os.Getenv("SLOW")))'))
    measure_main(shop, 8)
    change(shop, {"README": "words"})
    shop.env["SLOW"] = "1"
    check = run(shop)
    assert (check.code, check.row("Sort")["status"], check.row("Sort")["rests_on"]) == (0, "stable", "turns")


def test_turns_stay_out_of_the_history(shop):
    shop.ok("run", *GO)
    shop.commit(files=code(Sort=6000))
    assert run(shop).row("Sort")["rests_on"] == "turns"
    [series] = shop.ok("history", "BenchmarkSort", "--json").json["series"]
    assert [each["runs"] for track in series["tracks"] for each in track["points"]] == [1, 1]


def test_a_forks_turns_reach_the_trusted_check(shop, tmp_path):
    with GitHubApi(shop.repository.removeprefix("github.com/")) as api:
        forge = Forge(shop, api)
        forge.push(source=FORK, files=code(Sort=3300) | benchmarks(Parse="2 * Parse(b.N)"))
        job = forge.pull_request_job()
        job.server, job.env = None, job.env | shop.env
        run(job, "--data", tmp_path / "own", "--bundle", tmp_path / "bundles")
        check = forge.job_after().check("--from-bundle", tmp_path / "bundles")
    assert (check.named("regressed"), check.row("Sort")["rounds"]) == (["shop.BenchmarkSort"], 8)
    assert check.row("Parse")["edit"] == "carried"


def test_a_cost_that_only_long_batches_meet_is_seen(shop):
    flushing = "func flush(n int) float64 { if n > 10000 { return 600 }; return 0 }"
    change(shop, code(flushing, Sort="3000 + flush(n)"))
    row = run(shop).row("Sort")
    assert (row["status"], round(row["change_percent"])) == ("regressed", -20)


def test_a_benchmark_that_now_does_more_work_runs_so_on_both_sides(shop):
    change(shop, benchmarks(Sort="2 * Sort(b.N)", Parse="2 * Parse(b.N)") | code(Parse=1200))
    check = run(shop)
    assert check.named("regressed") == ["shop.BenchmarkParse"]
    assert (check.row("Sort")["edit"], round(check.row("Parse")["change_percent"])) == ("carried", -20)


def test_a_benchmark_of_new_code_is_new_and_its_neighbours_are_still_judged(shop):
    change(shop, benchmarks(Hash="Hash(b.N)") | code(Hash=500, Sort=3600))
    check = run(shop)
    assert (check.row("Hash")["reason"], check.named("regressed")) == (
        "new_benchmark",
        ["shop.BenchmarkSort"],
    )
    assert check.row("Sort")["edit"] == "one_sided"


def test_a_benchmark_that_the_change_drops_has_vanished_with_no_history(shop):
    change(shop, benchmarks(Sort=None))
    assert [each["name"] for each in run(shop)["vanished"]] == ["shop.BenchmarkSort"]


def test_what_the_budget_leaves_is_judged_by_history_and_listed(shop):
    measure_main(shop, 8)
    change(shop, code(Sort=6000))
    check = run(shop, "--time-budget", "0.001")
    row = check.row("Sort")
    assert (check.code, row["status"], row["rests_on"], row["unsettled"]) == (1, "regressed", "history", True)


def test_a_budget_too_short_to_judge_anything_is_not_green(shop):
    change(shop, code(Sort=6000))
    check = run(shop, "--time-budget", "0.001")
    assert check["status"] == "skipped"
    assert {row["reason"] for row in check["rows"]} == {"unsettled"}


@pytest.mark.parametrize("is_allowed", [False, True])
def test_without_a_base_only_the_suspects_and_some_others_run_again(shop, is_allowed):
    many = {f"Other{number}": 1000 for number in range(12)}
    files = benchmarks(**{name: f"{name}(b.N)" for name in many}) | code(**many)
    shop.commit(files=files)
    measure_main(shop, 8)
    if is_allowed:
        shop.commit(files={"shop.go": "does not build"})
    change(shop, code(**many, Sort=4500))
    check = run(shop, *([] if is_allowed else ["--no-paired"]))
    assert (check.code, check.named("regressed"), check["vanished"]) == (1, ["shop.BenchmarkSort"], [])
    assert (ran(shop).count("BenchmarkSort"), len(ran(shop))) == (2, 15 + 7)


def test_benchmarks_that_fail_on_the_base_do_not_end_the_turns_of_the_others(shop):
    load = 'func() float64 { if _, e := os.Stat("data"); e != nil { b.Fatal(e) }; return 9000 }()'
    first = "".join(
        f"func BenchmarkData{number}(b *testing.B) {{ report(b, {load}) }}\n" for number in range(6)
    )
    text = benchmarks()["shop_test.go"].replace("func BenchmarkParse", first + "func BenchmarkParse")
    shop.commit(files={"shop_test.go": text, ".gitignore": "data"})
    (shop.folder / "data").write_text("")
    change(shop, code(Sort=3600))
    assert run(shop).named("regressed") == ["shop.BenchmarkSort"]


def test_what_history_passes_and_the_change_cannot_affect_takes_no_turns(shop):
    noise = '(0.002 + 0.028*float64(len(os.Getenv("NOISY"))))'
    shop.commit(files={"shop_test.go": benchmarks()["shop_test.go"].replace("0.002", noise)})
    measure_main(replace(shop, env=shop.env | {"NOISY": "1"}), 8)
    change(shop, {"README": "words"})
    assert {row["rests_on"] for row in run(shop)["rows"]} == {"history"}
    shop.commit(files=code(Sort=3001))
    assert {row["rests_on"] for row in run(shop)["rows"]} == {"turns"}


def test_neither_a_distribution_elsewhere_nor_a_rename_that_is_not_made_hides_a_slowdown(project):
    waits = (
        'package queue\nimport "testing"\nfunc BenchmarkWait(b *testing.B) { b.ReportMetric(9, "ns/op") }\n'
    )
    renames = '[renames]\n"shop.BenchmarkSort" = "shop.BenchmarkOrder"\n'
    add_shop(project, {"queue/queue_test.go": waits, "benchgate.toml": renames})
    change(project, code(Sort=4500))
    outcome = project.benchgate("run", "--json", *ONLY_TIME, "--distribution", "*Wait", *GO, "./...")
    assert Check(outcome.json).named("regressed") == ["shop.BenchmarkSort"], outcome.err
