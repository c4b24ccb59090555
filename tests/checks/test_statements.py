"""What a report says must be true of the rows, and its advice must do what it says."""

import random

import pytest

from benchgate.model.patterns import select
from benchgate.model.reports import Report
from benchgate.report.headline import headline, notes
from benchgate.report.rows import worst_first
from benchgate.report.words import percent_rounded_up
from benchgate.stats.defaults import RESIDENT_FLOOR
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.gate_pb2 import CheckSummary


def go(project, *levels, rng=random.Random(0)):  # noqa: B008
    project.commit()
    lines = [
        f"BenchmarkCopy 100 {each:.1f} ns/op {1e6 / each:.2f} MB/s 0 B/op 0 allocs/op\n"
        for level in levels
        for each in [level * rng.gauss(1, 0.002)]
    ]
    project.ok("submit", "-", stdin="".join(lines))


def test_one_slowdown_is_one_regression_with_one_size(project):
    go(project, *[1000] * 5)
    project.switch("feature", "main")
    go(project, *[1900] * 5)
    check, text = project.check(), project.benchgate("check").out
    assert (check["coverage"]["blocking"], check["headline"][:13]) == (1, "1 regression;")
    assert check["geometric_mean_percent"] == pytest.approx(-90, abs=1.5)
    assert text.count("% slower") == 1
    sizes = [
        line.split()[0] for line in project.benchgate("check", "--all").out.splitlines() if "% slower" in line
    ]
    assert len(sizes) == 2
    assert len(set(sizes)) == 1
    project.ok("ack", "BenchmarkCopy", "--metric", "time", "--reason", "it checks bounds")
    assert project.check()["status"] == "success"


def test_interval_holds_its_estimate_when_the_base_commit_was_a_lucky_one(project):
    for level in (1000, 1010, 990, 1000, 1005, 995, 800):
        go(project, *[level] * 5)
    project.switch("feature", "main")
    for _ in range(2):
        go(project, *[2500] * 5)
    go(project, 2500, 2400, 9000, 2450, 2550)
    rows = [row for row in project.check()["rows"] if row["change_interval_percent"]]
    assert rows
    for row in rows:
        low, high = row["change_interval_percent"]
        assert low <= row["change_percent"] <= high


def test_check_that_cannot_see_a_quarter_says_so_in_its_headline(project):
    for level in (1000, 1500, 700, 1300, 800, 1600, 900):
        project.history(1, Parse=level)
    project.switch("feature", "main")
    project.history(1, Parse=1000)
    assert "in which a 25% slowdown would not show" in project.check()["headline"]


def test_check_says_so_too_of_a_count_that_is_better_when_higher(project):
    for place, hits in enumerate((1000, 1500, 700, 1300, 800, 1600, 900, 1000)):
        if place == 7:
            project.switch("feature", "main")
        project.commit()
        project.ok("submit", "-", "--higher-is-better", stdin=f"name,value,unit\ncache,{hits},count\n")
    assert "in which a 25% slowdown would not show" in project.check()["headline"]


def test_fixed_limit_and_the_floor_of_a_small_memory_are_no_size_of_slowdown():
    def report(**other):
        stable = {"status": pb.STATUS_STABLE, "lower_is_better": True}
        rows = [pb.Row(unit="s", baseline=100, limit=104, **stable), pb.Row(**other, **stable)]
        return Report(CheckSummary(), rows, [])

    small = report(unit="B", baseline=2e6, limit=2e6 + RESIDENT_FLOOR, min_change=RESIDENT_FLOOR)
    for each in (small, report(unit="s", baseline=1e-4, limit=1, rule="static")):
        assert "2 stable; a slowdown of 4% would have shown in 1 of them." in notes(each)
    assert "would not show" not in headline(small)
    brief = {"unit": "s", "baseline": 1e-3, "limit": 1.5e-3, "min_change": 5e-4}
    assert "would not show" not in headline(report(metric="cpu_time", **brief))
    assert "would not show" in headline(report(metric="time", **brief))
    assert "would not show" in headline(report(unit="B", baseline=1e8, limit=2e8, min_change=RESIDENT_FLOOR))


@pytest.mark.parametrize(
    ("limit", "stated"), [(3, "3%"), (3.001, "3.1%"), (9.96, "10%"), (24.01, "25%"), (0.1, "0.1%")]
)
def test_stated_limit_is_never_below_the_true_one(limit, stated):
    assert percent_rounded_up(limit) == stated


def test_star_accepts_regressions_and_no_removal(project):
    project.history(1)
    project.switch("feature", "main")
    project.history(1, Parse=300, only=["Parse", "Sort", "Hash"])

    def removal():
        return project.check()["vanished"][0]["acknowledgement"]

    assert project.benchgate("ack", "*", "--reason", "...").code == 2
    for pattern in ("*", "Benchmark*"):
        project.ok("ack", pattern, "--reason", "it validates")
        assert removal() is None
    project.ok("ack", "*", "--removed", "--reason", "it is gone")
    assert removal()["reason"] == "it is gone"


@pytest.mark.parametrize(
    ("wanted", "found"),
    [("test_quot*", 2), ("*_ascii", 1), ("test_quoter_ascii", 1), ("quot*", 0), ("test*asci", 0), ("a*b", 1)],
)
def test_patterns_match_whole_words_as_names_do(wanted, found):
    names = ["tests/test_a.py::test_quoter_ascii", "tests/test_a.py::test_quote[1]", "a*b", "a+b"]
    assert len(select(wanted, names)) == found


def test_a_rate_is_sorted_by_its_time_per_operation():
    def row(name, change_percent, unit):
        own = {"unit": unit, "lower_is_better": unit == "s", "change_percent": change_percent}
        return pb.Row(name=name, status=pb.STATUS_REGRESSED, **own)

    rows = [row("1.8x", -80, "s"), row("2x", -50, "1/s"), row("3x", -200, "s"), row("stopped", -100, "1/s")]
    assert [each.name for each in sorted(rows, key=worst_first)] == ["stopped", "3x", "2x", "1.8x"]
