import json

import pytest

from benchgate.formats.reading import read_results
from tests.formats.examples import (
    CALLGRIND,
    CARGO_CRITERION,
    CRITERION,
    GUNGRAUN,
    GUNGRAUN_JSON,
    JSON,
    LIBTEST,
)
from tests.formats.reading_text import by_key, near, outputs_of, refusal, results_of, values_of, write

PANIC = "thread 'main' panicked at benches/a.rs:4:9:\nout of range\n"


def test_criterion_text():
    assert values_of(CRITERION) == near(
        {
            ("scan", "time"): 1.01e-6,
            ("scan", "throughput"): 2 * 2**30,
            ("index/rebuild from a cold start", "time"): 3.2e-10,
        }
    )
    assert results_of(CRITERION)["scan", "time"].interval == near((990e-9, 1030e-9))


def test_criterion_with_another_measurement():
    log = "hash   time:   [1.0 cycles 2.0 cycles 3.0 cycles]\n       thrpt:  [0.3 cpb 0.2 cpb 0.1 cpb]\n"
    assert values_of(log) == {("hash", "cycles"): 2}


def test_a_panic_fails_the_run_and_the_benchmark_that_was_running():
    [output] = outputs_of(CRITERION + "Benchmarking load: Warming up for 3.0000 s\n" + PANIC)
    assert "out of range" in output.failure
    assert [result.name for result in output.results if result.error] == ["load"]


def test_a_panic_that_a_benchmark_caught_fails_nothing():
    assert outputs_of(PANIC + CRITERION)[0].failure is None


def test_a_name_that_two_targets_share_is_two_cases():
    def target(name, benchmark):
        running = f"     Running benches/{name}.rs (target/release/deps/{name}-0123456789abcdef)\n"
        return running + f"test {benchmark} ... bench: 5 ns/iter (+/- 1)\n"

    log = target("json", "parse") + target("yaml", "parse") + target("toml", "print")
    assert [name for name, _ in values_of(log)] == ["json::parse", "yaml::parse", "print"]


def test_cargo_criterion_divides_by_iterations_and_ignores_its_own_text():
    results = results_of(CRITERION + json.dumps(CARGO_CRITERION) + "\n")
    assert results["scan", "time"].samples == near([10e-9, 20e-9, 40e-9])
    assert results["scan", "throughput"].value == near(2e9)


@pytest.mark.parametrize("old", [False, True])
def test_criterion_folder_reads_only_the_new_run(tmp_path, old):
    estimate = {"point_estimate": 30, "confidence_interval": {"lower_bound": 25, "upper_bound": 35}}
    for run, total in [("new", 200), ("base", 9000)]:
        folder = tmp_path / "scan" / "8" / run
        keys = ("Mean", "MedianAbsDev") if old else ("mean", "median_abs_dev")
        write(folder / "estimates.json", dict.fromkeys(keys, estimate) | {"slope": None})
        write(
            folder / "benchmark.json", {"group_id": "scan", "value_str": "8", "throughput": {"Elements": 2}}
        )
        write(folder / "sample.json", [[10], [total]] if old else {"iters": [10], "times": [total]})
    values = {key: result.value for key, result in by_key(read_results([str(tmp_path)])).items()}
    assert values == near({("scan/8", "time"): 20e-9, ("scan/8", "items_per_second"): 1e8})
    (tmp_path / "scan/8/new/sample.json").unlink()
    assert read_results([str(tmp_path)])[0].results[0].value == near(30e-9)


def test_libtest_text():
    assert values_of(LIBTEST) == near(
        {
            ("codec::pack", "time"): 1250.5e-9,
            ("codec::pack", "throughput"): 8e8,
            ("codec::unpack", "time"): 75e-9,
        }
    )


def test_libtest_interval_covers_its_rounding():
    assert results_of("test a ... bench: 2 ns/iter (+/- 0)\n")["a", "time"].interval == near((1e-9, 3e-9))


def test_libtest_numbers_after_other_output():
    log = "test cold start ... warning: slow\nmore\nbench:  12 cycles/iter (+/- 1)\n"
    assert values_of(log) == {("cold start", "cycles"): 12}


def test_libtest_numbers_without_a_name_are_refused():
    assert "no name" in refusal("bench:  12 ns/iter (+/- 1)\n")


def test_libtest_failure_has_its_reason():
    results = results_of(f"{LIBTEST}test codec::seek ... FAILED\n\n---- codec::seek stdout ----\n{PANIC}")
    assert results["codec::seek", "time"].error.endswith("out of range")


def test_libtest_json():
    log = '{ "type": "bench", "name": "a", "median": 4, "deviation": 1 }\n'
    log += '{ "type": "test", "name": "b", "event": "failed" }\n'
    assert values_of(log) == near({("a", "time"): 4e-9, ("b", "time"): None})


def test_gungraun_takes_the_new_column():
    name = "maps::lookups::find small"
    assert values_of(GUNGRAUN) == {(name, "instructions"): 912, (name, "ll_hits"): 25}


def test_gungraun_tools_threads_and_comparisons():
    log = """a::b first:two
lines
  ======= CALLGRIND =====
  ## pid: 1 thread: 1 part: 1
  Instructions:        10|N/A   (*********)
  ## Total
  Instructions:        30|N/A   (*********)
  L1 Hit Rate:    99.5000|N/A   (*********)
  ======= CACHEGRIND ====
  Instructions:        50|N/A   (*********)
  ======= DHAT ==========
  Total bytes:         64|N/A   (*********)
  Reads bytes:        N/A|5     (*********)
  ======= PERF ==========
  task-clock [ms]:    2.5|N/A   (*********)
  Comparison with other first:1
  Instructions:        77|30    (+156.667%)

Gungraun result: Regressed. 1 regressed
error: bench failed
"""
    [output] = outputs_of(log)
    assert {(result.name, result.metric, result.value, result.unit) for result in output.results} == {
        ("a::b first", "instructions", 30, "count"),
        ("a::b first", "cachegrind_instructions", 50, "count"),
        ("a::b first", "allocated_bytes", 64, "B"),
        ("a::b first", "perf_task_clock", 0.0025, "s"),
    }
    assert output.failure is None


def test_iai_has_one_column():
    log = "find\n  Instructions:  120 (+1.5%)\n  L1 Accesses:  150 (No change)\n"
    assert values_of(log) == {("find", "instructions"): 120, ("find", "l1_hits"): 150}


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {
            "profiles": [
                {
                    "summaries": {
                        "total": {
                            "summary": {
                                "Callgrind": {"Ir": {"metrics": {"Both": [{"Int": 912}, {"Int": 1}]}}}
                            }
                        }
                    }
                }
            ]
        },
        {
            "profiles": [],
            "callgrind_summary": {
                "callgrind_run": {"total": {"summary": {"Ir": {"metrics": {"Left": 912}}}}}
            },
        },
        {"profiles": [], "callgrind_summary": {"summaries": [{"events": {"Ir": {"new": 912, "old": 1}}}]}},
    ],
    ids=["7", "6", "3", "2"],
)
def test_gungraun_json_has_the_texts_names(schema):
    assert values_of(GUNGRAUN_JSON | schema) == {("maps::lookups::find small", "instructions"): 912}


def test_gungraun_json_never_takes_the_old_run():
    text = json.dumps(GUNGRAUN_JSON).replace('"new": 912, ', "")
    assert list(values_of(text).values()) == [None]


def test_callgrind_names_the_command_without_its_folder():
    counts = {"instructions": 1200, "conditional_branches": 300, "indirect_branches": 0}
    assert values_of(CALLGRIND) == {("render --frames 3", metric): count for metric, count in counts.items()}
    assert "truncated" in refusal(CALLGRIND.partition("totals")[0])


def test_cachegrind():
    assert values_of("desc: I1 cache: 32768 B\ncmd: ./a\nevents: Ir\n1 7\nsummary: 7\n") == {
        ("a", "instructions"): 7
    }


def test_trackers_give_amounts_per_iteration():
    assert values_of(JSON["alloc-tracker"]) == {("grow", "allocated_bytes"): 96, ("grow", "allocations"): 3}
    assert values_of(JSON["all-the-time"]) == near({("grow", "cpu_time"): 45e-9})
    assert values_of({"operation": "grow", "mean_processor_time_nanos": 7}) == near(
        {("grow", "cpu_time"): 7e-9}
    )
    assert results_of({"operation": "grow", "slope_processor_time_nanos": None})["grow", "cpu_time"].skipped
