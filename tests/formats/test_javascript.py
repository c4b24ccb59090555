from tests.formats.examples import BENCHMARKJS, JSON, VITEST
from tests.formats.reading_text import near, results_of, values_of


def test_benchmarkjs_is_a_rate():
    results = results_of(BENCHMARKJS)
    assert {name: result.value for (name, _), result in results.items()} == {
        "copy x 2": 1_250_000,
        "slow": 0.5,
    }
    copy = results["copy x 2", "throughput"]
    assert (copy.lower_is_better, copy.interval) == (False, (1_225_000, 1_275_000))


def test_benchmarkjs_throw_is_an_error_but_a_heading_is_not():
    results = results_of("Results:\nbroken: \n" + BENCHMARKJS)
    assert [name for (name, _), result in results.items() if result.error] == ["broken"]


def test_vitest_table_uses_the_more_precise_column():
    group = "list.bench.ts > sorting"
    assert values_of(VITEST) == near(
        {(f"{group} > top 10", "time"): 125e-9, (f"{group} > all", "time"): 2.501}
    )


def test_vitest_tables_printed_twice_and_baselines_are_no_repeats():
    baseline = "     all   9.0  1.0  1.0  1.0  1.0  1.0  1.0  1.0  ±1.00%   10  (baseline)\n\n"
    assert results_of(VITEST[:-1] + baseline + VITEST) == results_of(VITEST)


def test_vitest_tree_gives_the_same_names():
    tree = VITEST.replace(
        " ✓ list.bench.ts > sorting", " ✓ |web| list.bench.ts (2 tests) 9ms\n   ✓ other\n   ✓ sorting"
    )
    assert results_of(tree) == results_of(VITEST)


def test_vitest_summary_shows_a_benchmark_that_threw():
    summary = " BENCH  Summary\n\n  a - x.ts > g\n    2.00x faster than b\n    NaNx faster than c\n"
    assert results_of(VITEST + summary)["x.ts > g > c", "time"].error


def test_vitest_json_is_in_milliseconds():
    result = results_of(JSON["vitest"])["a.ts > add", "time"]
    assert (result.value, *result.interval) == near((0.002, 0.0015, 0.0025))
    threw = {"files": [{"groups": [{"fullName": "a.ts", "benchmarks": [{"name": "add", "samples": []}]}]}]}
    assert values_of(threw) == {("a.ts > add", "time"): None}


def test_vitest_reporter_names_hold_no_absolute_path():
    tests = [
        {
            "title": "sum",
            "ancestorTitles": ["g"],
            "status": "passed",
            "benchmarks": [{"tasks": [{"name": "loop", "latency": {"mean": 3}}]}],
        },
        {"title": "bad", "status": "failed", "failureMessages": ["Error: no\n  at x"]},
    ]
    report = {"numTotalTestSuites": 1, "testResults": [{"name": "/ci/17/a.ts", "assertionResults": tests}]}
    assert values_of(report) == near({("a.ts > g > sum > loop", "time"): 0.003, ("a.ts > bad", "time"): None})
