"""Numbers that look exact and are not, and exact ones that must still block, from a file to the verdict."""

import json

import pytest


def go(nanoseconds, *others, iterations=1_000_000):
    return f"goos: linux\nBenchmarkWalk-4\t{iterations}\t{nanoseconds} ns/op\t{'  '.join(others)}\nPASS\n"


def google(milliseconds):
    rows = [("BM_Peek", milliseconds), ("BM_Fill", "31.4")]
    lines = [f"{name}    {time} ms    {time} ms    900" for name, time in rows]
    return "\n".join(["Benchmark    Time    CPU    Iterations", *lines, ""])


def libtest(nanoseconds):
    return (
        f"test peek ... bench:    {nanoseconds} ns/iter (+/- 0)\ntest fill ... bench:  314 ns/iter (+/- 2)\n"
    )


def labelled(label, value):
    return json.dumps({"shop": {label: {"value": value}}})


def dotnet(collections):
    metric = {"Descriptor": {"Id": "Gen0Collects", "Unit": "Count"}, "Value": 1000 * collections / 65536}
    case = {"FullName": "Shop.Walk", "Statistics": {"Median": 412.3}, "Memory": {"TotalOperations": 65536}}
    return json.dumps({"Benchmarks": [case | {"Metrics": [metric]}]})


UNCHANGED = {
    "amortised bytes": (go(512.3, "0 B/op", "0 allocs/op"), go(512.3, "1 B/op", "0 allocs/op")),
    "a larger set-up": (go(512.3, "410 B/op", "0 allocs/op"), go(512.3, "655 B/op", "0 allocs/op")),
    "set-up beside an allocation": (go(512.3, "18 B/op", "1 allocs/op"), go(512.3, "20 B/op", "1 allocs/op")),
    "one more collection": (labelled("gc-count", 1), labelled("gc-count", 2)),
    "Go's collections": (go(512.3, "0.0000010 gc/op"), go(512.3, "0.0000030 gc/op")),
    "the first collection": (dotnet(0), dotnet(1)),
    ".NET's collections": (dotnet(1), dotnet(2)),
    "a latency": (labelled("tail-latency", 730), labelled("tail-latency", 745)),
    "a ratio": (labelled("fan-out", 73.25), labelled("fan-out", 74.5)),
    "from zero to a last digit": (google("0.000"), google("0.001")),
    "a single digit": (google("0.001"), google("0.002")),
    "two digits": (google("0.012"), google("0.013")),
    "three digits": (google("12.3"), google("12.5")),
    "whole nanoseconds": (libtest(1), libtest(2)),
    "a slow throughput": (go(512.3, "0.02 MB/s"), go(512.3, "0.01 MB/s")),
}
WORSE = {
    "one more allocation": (go(512.3, "2 allocs/op"), go(512.3, "3 allocs/op")),
    "one more word": (go(512.3, "16 B/op", "1 allocs/op"), go(512.3, "24 B/op", "1 allocs/op")),
    "a slice that grows": (go(512.3, "0 B/op", "0 allocs/op"), go(512.3, "41 B/op", "0 allocs/op")),
    "instructions": (labelled("instructions", 81234.5), labelled("instructions", 82050.25)),
    "a fraction": (labelled("retries", 0.2), labelled("retries", 0.9)),
    "a fraction of an event": (go(512.3, "0.2000 cache-misses/op"), go(512.3, "0.9000 cache-misses/op")),
    "many more collections": (dotnet(10), dotnet(40)),
    "a latency": (labelled("tail-latency", 730), labelled("tail-latency", 1500)),
    "many last digits": (google("0.000"), google("0.010")),
    "a round doubling": (google("1.00"), google("2.00")),
}


def checked(project, base, head, commits, runs):
    for _ in range(commits):
        project.commit()
        project.ok("submit", "-", stdin=base)
    project.switch("change", "main")
    project.commit()
    for run in range(runs):
        project.ok("submit", "-", "--run-id", f"run-{run}", stdin=head)
    return project.check()


@pytest.mark.parametrize("case", UNCHANGED)
def test_rounding_and_chance_do_not_block(project, case):
    assert checked(project, *UNCHANGED[case], commits=1, runs=1).named("regressed") == []


@pytest.mark.parametrize("case", ["amortised bytes", ".NET's collections", "a single digit", "three digits"])
def test_nor_do_they_after_a_constant_history_and_a_second_run(project, case):
    assert checked(project, *UNCHANGED[case], commits=5, runs=2).named("regressed") == []


@pytest.mark.parametrize(("case", "commits"), [*((case, 1) for case in WORSE), ("a fraction", 5)])
def test_a_real_change_blocks_on_one_run(project, case, commits):
    assert checked(project, *WORSE[case], commits, runs=1).code == 1
