import json

import pytest

from benchgate.formats.model import Machine
from tests.formats.examples import GO
from tests.formats.reading_text import near, outputs_of, refusal, results_of, values_of


def lines(*names):
    return "".join(f"{name}  \t     100\t  5 ns/op\n" for name in names)


def names_in(log):
    return [name for name, _ in results_of(log)]


def test_repeats_metrics_and_facts():
    [output] = outputs_of(GO)
    assert {result.name for result in output.results} == {"example.com/shop/cart.BenchmarkTotal/items=10"}
    assert {result.metric: result.value for result in output.results} == near(
        {"time": 2.2e-6, "throughput": 46.5e6, "allocated_bytes": 64, "allocations": 2}
    )
    assert output.results[0].samples == near([2.1e-6, 2.3e-6])
    assert output.results[0].parameters == {"items": "10"}
    assert output.context == {"os": "linux", "arch": "x86_64"}
    assert output.machine == Machine(("Example CPU @ 2.00GHz",))


def test_any_number_of_repeats_stays_apart_from_a_name_that_begins_alike():
    [output] = outputs_of(lines(*["BenchmarkSort"] * 2500, "BenchmarkSorted", "BenchmarkSort"))
    assert {each.name: len(each.samples) for each in output.results} == {
        "BenchmarkSort": 2501,
        "BenchmarkSorted": 1,
    }


@pytest.mark.parametrize("suffix", ["", "-2", "-10", "-64"])
def test_names_do_not_depend_on_the_processor_count(suffix):
    names = ["BenchmarkSum/n-10", "BenchmarkSum/n-20"]
    assert names_in(lines(*(name + suffix for name in names))) == names


def test_several_cpu_values_are_distinct_cases():
    assert names_in(lines("BenchmarkSum", "BenchmarkSum-4")) == ["BenchmarkSum", "BenchmarkSum-4"]


def test_verbose_output_shows_that_a_number_is_the_authors():
    assert names_in("BenchmarkSum/n-10\n" + lines("BenchmarkSum/n-10")) == ["BenchmarkSum/n-10"]


def test_the_package_is_part_of_the_name():
    log = f"pkg: a\n{lines('BenchmarkSum-2')}pkg: b\n{lines('BenchmarkSum-2')}"
    assert names_in(log) == ["a.BenchmarkSum", "b.BenchmarkSum"]


def test_prints_around_the_name():
    log = "goos: linux\nwarmBenchmarkSum-2  \tloaded 12 rows\nagain     100\t  7.5 ns/op\nPASS\n"
    assert values_of(log) == near({("BenchmarkSum", "time"): 7.5e-9})


def test_custom_metrics_keep_their_own_names_and_directions():
    log = "Unit score better=higher\nBenchmarkSum 1 2 MB/s 3 ops/s 4 p99-ns 5 score NaN ratio\n"
    results = {metric: result for (_, metric), result in results_of(log).items()}
    assert {metric: result.lower_is_better for metric, result in results.items()} == {
        "throughput": False,
        "ops_per_second": False,
        "p99_time": True,
        "score": False,
        "ratio": True,
    }
    assert results["ratio"].skipped


def test_a_unit_may_start_with_a_digit():
    assert values_of("BenchmarkGet-2 \t 10\t 7 99th-ms\n") == near({("BenchmarkGet", "99th_time"): 0.007})


def test_failures_and_skips_are_results():
    [output] = outputs_of(
        "--- FAIL: BenchmarkFirst\n    a_test.go:3: no fixture\npkg: a\n"
        + lines("BenchmarkSub/good-2")
        + "BenchmarkLate-2  \t--- FAIL: BenchmarkLate-2\n    a_test.go:9: late\n"
        + "BenchmarkNone-2  \t       0\t  NaN ns/op\t  0 B/op\n"
        + "--- SKIP: BenchmarkGpu\n--- FAIL: BenchmarkSub/bad\n--- FAIL: BenchmarkSub\nFAIL\nFAIL\ta\t0.1s\n"
    )
    assert {result.name: (result.error, result.skipped) for result in output.results} == {
        "a.BenchmarkSub/good": (None, False),
        "a.BenchmarkFirst": ("a_test.go:3: no fixture", False),
        "a.BenchmarkLate": ("a_test.go:9: late", False),
        "a.BenchmarkNone": ("it ran no iterations", True),
        "a.BenchmarkGpu": ("skipped", True),
        "a.BenchmarkSub/bad": ("the benchmark failed", False),
    }
    assert output.failure is None


def test_a_panic_keeps_earlier_results():
    [output] = outputs_of(lines("BenchmarkA-2") + "BenchmarkB-2  \tpanic: boom\n\nFAIL\ta\t0.1s\n")
    assert output.failure == "panic: boom"
    assert [(result.name, result.error) for result in output.results] == [
        ("BenchmarkA", None),
        ("BenchmarkB", "panic: boom"),
    ]


def test_a_killed_run_keeps_earlier_results():
    assert values_of(lines("BenchmarkA-2") + "BenchmarkB-2  \t") == near(
        {("BenchmarkA", "time"): 5e-9, ("BenchmarkB", "time"): None}
    )


def test_a_cut_unit_is_refused():
    assert "truncated" in refusal(lines("BenchmarkA-2") + "BenchmarkB-2  \t 100\t 12 ns")


def test_json_events_of_interleaved_packages():
    pieces = [
        ("a", "pkg: a\n"),
        ("b", "pkg: b\n"),
        ("a", "BenchmarkSum-2 \t"),
        ("b", lines("BenchmarkSum-2")),
    ]
    pieces.append(("a", "  100\t  9 ns/op\n"))
    log = "".join(
        json.dumps({"Action": "output", "Package": path, "Output": text}) + "\n" for path, text in pieces
    )
    assert values_of(log) == near({("a.BenchmarkSum", "time"): 9e-9, ("b.BenchmarkSum", "time"): 5e-9})
