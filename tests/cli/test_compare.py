"""`benchgate compare`."""

import pytest

from benchgate.formats.model import Output, Result
from benchgate.report import comparing
from benchgate.v1 import verdict_pb2 as pb
from tests.support.project import USUAL, go_output


@pytest.fixture
def compare(project):
    def run(old, new, *options):
        (project.folder / "old.txt").write_text(old)
        (project.folder / "new.txt").write_text(new)
        return project.ok("compare", "old.txt", "new.txt", *options)

    return run


def repeats(**levels):
    return "".join(
        f"Benchmark{name}\t1000\t{level + step / 10} ns/op\n"
        for name, level in levels.items()
        for step in range(10)
    )


def test_rank_test_finds_changes_and_the_rest_is_listed(compare):
    old, new = repeats(Slow=100, Fast=100, Same=100, Gone=1), repeats(Slow=110, Fast=50, Same=100.1, New=1)
    document = compare(old, new, "--json").json
    rows = {row["name"].removeprefix("Benchmark"): row for row in document["rows"]}
    statuses = {name: row["status"] for name, row in rows.items()}
    assert statuses == {"Slow": "regressed", "Fast": "improved", "Same": "stable", "New": "missing_baseline"}
    assert (document["direction"], document["vanished"]) == ("mixed", ["BenchmarkGone"])
    low, high = rows["Slow"]["change_interval_percent"]
    assert -11 < low < rows["Slow"]["change_percent"] < high < -9
    assert rows["Slow"]["p_value"] == pytest.approx(2 / 184756)  # two of the C(20, 10) orderings
    assert not rows["Slow"].keys() & {"baseline_commit", "direction_changed"}  # only a check knows them
    assert document["geometric_mean_percent"] == pytest.approx(100 * (1 - (1.1 * 0.5) ** (1 / 3)), abs=0.3)

    text = compare(old, new).out
    assert "10% slower" in text
    assert "~" in next(line for line in text.splitlines() if "Same" in line)


def test_min_change_hides_small_certain_moves(compare):
    rows = compare(repeats(A=100), repeats(A=103), "--json", "--min-change", "5").json["rows"]
    assert (rows[0]["status"], rows[0]["reason"]) == ("stable", "below_floor")


def test_single_counts_are_exact_and_single_timings_are_not(compare):
    line = "BenchmarkA\t1000\t{} ns/op\t{} allocs/op\n"
    rows = compare(line.format(100, 0), line.format(110, 1), "--json").json["rows"]
    assert {row["metric"]: row["status"] for row in rows} == {
        "time": "insufficient",
        "allocations": "regressed",
    }


def test_failures_and_other_machines_are_said(compare, project):
    outcome = compare(
        go_output(USUAL), go_output(USUAL | {"Sort": None}, cpu="Other"), "--markdown", "out.md"
    )
    assert "different kinds of machine" in outcome.out
    assert "`BenchmarkSort`" in (project.folder / "out.md").read_text()
    assert not (project.folder / ".benchgate").exists()


def test_an_edited_benchmark_is_not_compared():
    def side(value, version):
        return [Output("asv", [Result("time_walk", "time", "s", True, value, version=version)])]

    (row,) = comparing.compare(side(1.0, "a"), side(9.0, "b"), 0.05, None).rows
    assert (row.row.status, row.row.reason) == (pb.STATUS_NOT_COMPARABLE, pb.REASON_BENCHMARK_EDITED)
