"""`benchgate run` and `bisect` count, explain and skip. The harness is the real `go test`, under the real Callgrind."""

import shutil

import pytest

from benchgate_runner import counting, explaining
from tests.support.project import Check

pytestmark = pytest.mark.slow

GO = ("--", "go", "test", "-bench", ".", "-benchtime", "5ms")
SHOP = """package shop

import "time"

var sink uint64

//go:noinline
func mix(rounds int) {
	value := sink
	for at := 0; at < rounds; at++ {
		value = value*6364136223846793005 + uint64(at)
	}
	sink = value
}

//go:noinline
func discount() { mix(%(discount)d) }

//go:noinline
func tax() { mix(%(tax)d) }

func Total() { discount(); tax(); time.Sleep(%(sleep)d * time.Microsecond) }
"""
BENCHMARK = """package shop

import "testing"

func BenchmarkTotal(b *testing.B) {
	mix(%d)
	b.ResetTimer()
	for at := 0; at < b.N; at++ { Total() }
}
"""


def code(**changed):
    return {"shop.go": SHOP % ({"discount": 20_000, "tax": 30_000, "sleep": 0} | changed)}


@pytest.fixture
def shop(project):
    project.commit(files={"go.mod": "module shop\ngo 1.19\n", "shop_test.go": BENCHMARK % 500_000, **code()})
    return project


def run(project, files, *options, harness=GO):
    if files:
        project.switch("change", "main")
        project.commit(files=files)
    outcome = project.benchgate("run", "--json", *options, *harness)
    assert outcome.code in (0, 1), outcome.err
    return {row["metric"]: row for row in Check(outcome.json)["rows"]}, outcome


def test_a_slowdown_is_counted_and_its_function_is_named_everywhere(shop, tmp_path):
    rows, outcome = run(shop, code(discount=70_000))
    row = rows["time"]
    assert (row["status"], row["work_change_percent"]) == ("regressed", pytest.approx(-100, abs=2)), (
        outcome.err
    )
    first = row["causes"][0]
    assert (first["function"], first["file"], first["line"]) == ("shop.discount", "shop.go", 17)
    assert (first["in_diff"], first["share"] > 0.6) == (True, True)
    assert "shop.discount  shop.go:17  yes" in shop.benchgate("check", "--markdown", tmp_path / "md").out
    link = f"https://{shop.repository}/blob/{shop.git('rev-parse', 'HEAD')}/shop.go#L17"
    assert link in (tmp_path / "md").read_text()


def test_a_sleep_blocks_and_no_innocent_function_is_named(shop, monkeypatch):
    monkeypatch.setattr(explaining, "_SECONDS", 1)
    rows, _ = run(shop, code(sleep=300))
    assert rows["time"]["status"] == "regressed"
    assert {each["function"] for each in rows["time"]["causes"]} <= {"shop.Total"}


def test_counts_show_two_percent_against_one_commit_and_a_base_of_another_toolchain_is_counted_here(
    shop, monkeypatch
):
    only_counts = ("--count", "--no-explain", "--no-paired", "--max-runs", 1)
    run(shop, None, *only_counts)
    rows, _ = run(shop, code(tax=31_000), *only_counts)
    assert (rows["instructions"]["status"], rows["instructions"]["reason"]) == ("regressed", "counted")
    assert rows["instructions"]["change_percent"] == pytest.approx(-2, abs=0.1)

    monkeypatch.setattr(counting, "_processor_features", lambda: "others")
    shop.commit(files={"README": "words"})
    rows, outcome = run(shop, None, "--count", "--no-explain", "--time-budget", 20)
    assert "Counting 1 benchmark at" in outcome.err
    assert rows["instructions"]["change_percent"] == pytest.approx(-2, abs=0.1)


def test_a_plain_command_is_counted_whole(project):
    script = "i=0; while [ $i -lt %d ]; do i=$((i + 1)); done"
    project.commit(files={"loop.sh": script % 500})
    rows, _ = run(project, {"loop.sh": script % 520}, "--count", harness=("--", "sh", "loop.sh"))
    row = rows["instructions"]
    assert (row["status"], row["change_percent"]) == ("regressed", pytest.approx(-3.8, abs=0.4))


def test_counting_without_a_counter_names_the_package(shop, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setattr(counting.hardware, "is_available", lambda: False)
    outcome = shop.benchgate("run", "--count", *GO)
    assert (outcome.code, "install the package valgrind" in outcome.err) == (2, True)


def test_a_change_of_docs_skips_the_benchmarks_but_main_and_a_change_of_code_do_not(shop):
    quick = ("--affected", "--no-paired", "--max-runs", 1)
    assert "value" in run(shop, None, *quick)[0]["time"]
    rows, outcome = run(shop, {"README.md": "words"}, "--affected")
    assert (outcome.code, outcome.json["status"], rows["time"]["reason"]) == (0, "success", "unaffected")
    shop.commit(files=code(tax=300_000))
    rows, _ = run(shop, None, "--affected", "--no-count", "--no-explain")
    assert rows["time"]["status"] == "regressed"


def test_a_bisection_ends_with_the_causes(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(explaining, "_SECONDS", 0.1)  # as on a machine so busy that the count outlasts them
    good = shop.git("rev-parse", "HEAD")
    culprit = shop.commit(files=code(tax=130_000))
    options = ("--json", "--data", tmp_path / "data", "--good", good, "--benchmark", "BenchmarkTotal")
    outcome = shop.ok("bisect", *options, *GO)
    named = [each["function"] for each in outcome.json["causes"]]
    assert (outcome.json["commit"], named) == (culprit, ["shop.tax"]), outcome.err
