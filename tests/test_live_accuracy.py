"""How the live trial plans its pull requests and scores benchgate's answers."""

from collections import Counter
from itertools import islice

import pytest

from benchmarks.live import plan
from benchmarks.live.projects import BENCHMARKS, PROJECTS
from benchmarks.live.scoring import pull_request_table, score, search_outcome


def row(name, status="stable", interval=None, metric="time"):
    return {"name": name, "metric": metric, "status": status, "change_interval_percent": interval}


def record(exit_status, *rows, slowed=None):
    kind, percent = ("small", 5) if slowed else ("docs", 0)
    return {
        "plan": {"language": "go", "history": 0, "kind": kind, "benchmark": slowed, "percent": percent},
        "exit_status": exit_status,
        "answer": {"rows": rows} if rows else {},
        "seconds": 25,
        "build_seconds": 5,
        "suite_seconds": 10,
    }


@pytest.mark.parametrize(
    ("answer", "words", "is_false_alarm"),
    [
        (record(0, row("BM_sort")), "passed", False),
        (record(1, row("BM_sort", "errored")), "BLOCKED", True),
        (record(2), "ERROR", True),
        (record(1, row("BM_sort", "regressed"), slowed="sort"), "caught", False),
        (record(0, row("BM_sort", "insufficient"), slowed="sort"), "MISSED", False),
        (record(1, row("BM_sort"), row("BM_copy", "regressed"), slowed="sort"), "MISSED, BLAMED copy", True),
    ],
)
def test_only_a_block_on_the_slowed_benchmark_is_right(answer, words, is_false_alarm):
    assert (score(answer).words, score(answer).is_false_alarm) == (words, is_false_alarm)


def test_the_table_counts_stated_intervals_of_times_and_sets_builds_aside():
    others = (
        row("BM_copy", interval=[-1, 1]),
        row("BM_poll"),
        row("BM_sort", interval=[1, 2], metric="cpu_time"),
    )
    records = [
        record(1, row("BM_sort", "regressed", interval), *others, slowed="sort")
        for interval in ([-6, -4], [-4.5, -3.5])
    ]
    lines = [line.split("|") for line in pull_request_table(records).splitlines()]
    figures = {cells[1].split(" (")[0].strip(): cells[3].strip() for cells in lines[2:]}
    assert figures["5% caught; JavaScript 10%"] == figures["Interval holds no change"] == "2/2 100%"
    assert figures["Interval holds a slowdown"] == "1/2 50%"
    assert figures["Median cost in suites"] == "2.0"
    assert figures["Unchanged, blocked"] == "-"


@pytest.mark.parametrize(
    ("outcome", "commits", "expected"),
    [
        ("found", ["b"], "right"),
        ("found", ["a"], "wrong"),
        ("range", ["a", "b"], "undecided"),
        ("range", ["c", "d"], "wrong"),
        ("not_reproduced", [], "undecided"),
    ],
)
def test_a_search_is_right_only_if_it_names_the_culprit(outcome, commits, expected):
    answer = {"outcome": outcome, "range": commits, "commit": commits[0] if outcome == "found" else None}
    assert search_outcome({"exit_status": 0, "answer": answer, "culprit": "b"}) == expected


def test_pull_requests_cover_languages_kinds_histories_and_benchmarks_evenly():
    changes = list(islice(plan.pull_requests(list(PROJECTS), [0, 8], "quick", seed=0), 128))
    assert {each.kind for each in changes[:4]} == set(plan.KINDS)
    assert len({(each.language, each.kind, each.history) for each in changes[:32]}) == 32
    slowed = Counter((each.language, each.benchmark) for each in changes if each.benchmark)
    assert slowed == {(language, name): 2 for language in PROJECTS for name in BENCHMARKS["quick"]}
