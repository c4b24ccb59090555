"""Turns that are not those of the real suite, or of the real base, must not decide. The harness states its times."""

import pytest

from benchgate_runner import clock
from tests.cli.test_turns import ONLY_TIME
from tests.support.project import Check

# `cost.sh` sets $time from the benchmark's $name, the batch's $iterations, and whether it runs $alone.
HARNESS = """
state() {
  name=$1 iterations=$2 alone=$3 time=1000; . ./cost.sh; echo "$name $iterations $((time + $$ % 3)) ns/op $extra"
}
if [ $# = 0 ]; then sleep 0.5; state BenchmarkLoad 500000; state BenchmarkScan 500000; else state "$1" "$2" yes; fi
"""
COMMAND = (*ONLY_TIME, "--one", "sh harness.sh {name} {iterations}", "--", "sh", "harness.sh")


def run(project, before, after, ignored=None):
    project.commit(files={"harness.sh": HARNESS, "cost.sh": before, ".gitignore": "/data\n"})
    project.switch("change", "main")
    project.commit(files={"cost.sh": after, "README": "words"})
    if ignored:
        (project.folder / "data").write_text(ignored)
    outcome = project.benchgate("run", "--json", *COMMAND)
    assert outcome.code in (0, 1), outcome.err
    return Check(outcome.json), outcome.err


def test_a_cost_that_begins_after_many_iterations_blocks(project):
    check, _ = run(project, "", "[ $name = BenchmarkScan ] && [ $iterations -gt 100000 ] && time=2000")
    assert (check.named("regressed"), round(check.row("Scan")["change_percent"], -1)) == (
        ["Scan"],
        -100,
    )


def test_a_dearer_set_up_that_the_suite_dilutes_does_not_block(project):
    check, _ = run(project, "time=$((1000 + 1000000 / iterations))", "time=$((1000 + 5000000 / iterations))")
    assert check.named("stable") == ["Load", "Scan"]


def test_a_benchmark_that_needs_an_earlier_one_is_judged_in_whole_runs(project):
    cost = '[ $name = BenchmarkScan ] && time=%d && [ "$alone" ] && time=100'
    check, log = run(project, cost % 4000, cost % 6000)
    assert (check.named("regressed"), check.row("Scan")["rounds"]) == (["Scan"], None)
    assert "BenchmarkScan, which runs at another speed alone" in log


def test_a_file_that_only_the_checkout_has_is_not_the_changes_fault(project):
    cost = "[ $name = BenchmarkScan ] && [ -e data ] && time=3000"
    check, log = run(project, cost, cost, ignored="rows")
    assert (check["status"], check.row("Scan")["reason"]) == ("success", "unsettled")
    assert "such as data. Make those with --build, or copy them with --carry" in log


def test_a_file_that_does_not_matter_excuses_nothing(project):
    check, _ = run(project, "", "[ $name = BenchmarkScan ] && time=3000", ignored="rows")
    assert check.named("regressed") == ["Scan"]


def test_a_benchmark_that_hangs_on_the_base_leaves_time_for_the_others(project, monkeypatch):
    monkeypatch.setattr(clock, "_LEAST_TURN", 1)
    check, log = run(project, '[ "$alone$name" = yesBenchmarkLoad ] && sleep 100', "time=2000")
    assert check.named("regressed") == ["Scan"]
    assert "BenchmarkLoad cannot take turns on the base: a turn took over" in log


@pytest.mark.parametrize(("sizes", "status"), [("300 310", "regressed"), ("300 300 300 150", "insufficient")])
def test_a_count_that_varies_blocks_only_if_its_rounds_agree(project, sizes, status):
    in_order = (
        'extra="200 B/op 6 allocs/op"; if [ $name = BenchmarkScan ] && [ $iterations -gt 10000 ]; then '
        'echo >> .calls; set -- %s; shift $(($(wc -l < .calls) %% $#)); extra="$1 B/op 6 allocs/op"; fi'
    )
    check, _ = run(project, in_order % "200", in_order % sizes)
    [row] = [
        each
        for each in check["rows"]
        if (each["name"], each["metric"]) == ("BenchmarkScan", "allocated_bytes")
    ]
    assert row["status"] == status


def test_a_large_gain_does_not_make_the_base_hang(project):
    # At the head's speed a long batch has 50,000 iterations, which the base refuses.
    before = "[ $name = BenchmarkLoad ] && time=10000000 && [ $alone ] && [ $iterations -gt 100 ] && exit 1"
    check, _ = run(project, before, "[ $name = BenchmarkScan ] && time=2000")
    assert (check.named("improved"), check.named("regressed")) == (["Load"], ["Scan"])


def test_a_hidden_file_that_only_the_checkout_has_is_not_the_changes_fault(project):
    cost = "[ $name = BenchmarkScan ] && [ -e .env ] && time=3000"
    (project.folder / ".git/info/exclude").write_text(".env\n")
    (project.folder / ".env").write_text("ROWS=9")
    check, log = run(project, cost, cost)
    assert (check["status"], "such as .env" in log) == ("success", True)


def test_a_file_that_the_working_tree_deletes_is_the_changes_fault(project):
    cost = "[ $name = BenchmarkScan ] && [ ! -e fast ] && time=3000"
    project.commit(files={"harness.sh": HARNESS, "cost.sh": cost, ".gitignore": "/data\n", "fast": ""})
    project.switch("change", "main")
    (project.folder / "data").write_text("rows")
    (project.folder / "fast").unlink()
    outcome = project.benchgate("run", *COMMAND)
    assert outcome.code == 1, outcome.err


def test_a_varying_count_that_history_holds_worse_passes_if_its_rounds_are_alike(project):
    cost = 'extra="200 B/op 6 allocs/op"; [ "$alone" ] || extra="$BYTES B/op 6 allocs/op"'
    project.commit(files={"harness.sh": HARNESS.replace("sleep 0.5; ", ""), "cost.sh": cost})
    for size in (200, 210, 195, 205, 190, 200):
        project.env["BYTES"] = str(size)
        project.commit()
        project.ok("run", "--no-paired", "--no-check", *COMMAND)
    project.switch("change", "main")
    project.commit()
    project.env["BYTES"] = "400"
    assert project.benchgate("run", *COMMAND).code == 0
    project.commit()
    assert project.benchgate("run", "--no-paired", *COMMAND).code == 1


def test_a_deep_checkout_is_not_the_changes_fault(project):
    deep = project.folder.parent.joinpath(*"abcdefgh")
    deep.parent.mkdir(parents=True)
    project.folder = project.folder.rename(deep)
    cost = "[ $name = BenchmarkScan ] && time=$((1000 + 100 * $(pwd -P | tr -cd / | wc -c)))"
    check, log = run(project, cost, cost)
    assert (check["status"], "the depth of the checkout's path" in log) == ("success", True)
