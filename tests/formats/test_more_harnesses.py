"""Harnesses of the web, and of languages that have just one reader."""

import json

from benchgate.formats.histories import read_history
from benchgate.formats.model import Machine
from tests.formats import examples
from tests.formats.examples import (
    DENO,
    DENO_BENCH,
    DIVAN,
    IPS,
    JSON,
    K6,
    LIGHTHOUSE,
    MITATA,
    PHPBENCH,
    TINYBENCH,
)
from tests.formats.reading_text import by_key, near, outputs_of, refusal, results_of, values_of, write


def test_codspeed_and_size_limit():
    assert values_of(JSON["codspeed"]) == near({("t.py::test_pay", "time"): 40e-9})
    assert values_of(JSON["size-limit"]) == {("widget", "bytes"): 900, ("widget", "time"): 0.25}


def test_divan_has_medians_rates_and_allocations_that_may_be_zero():
    assert values_of(DIVAN) == near(
        {
            ("shop::skipped", "time"): None,
            ("shop::idle", "time"): 2e-9,
            ("shop::idle", "allocations"): 0,
            ("shop::idle", "allocated_bytes"): 0,
            ("shop::pack::64", "time"): 1e-6,
            ("shop::pack::64", "throughput"): 64e6,
            ("shop::pack::64", "items_per_second"): 8e6,
            ("shop::pack::64", "allocations"): 3,
            ("shop::pack::64", "allocated_bytes"): 1500,
        }
    )


def test_divan_benchmarks_may_print_and_panic():
    assert values_of(DIVAN.replace("idle       1 ns", "idle       hello\n1 ns")) == values_of(DIVAN)
    panic = DIVAN.partition("900 ns")[0] + "\nthread 'main' panicked at a.rs:1:1:\nno disk\n"
    assert "no disk" in results_of(panic)["shop::pack::64", "time"].error


def test_tinybench_gives_its_median_and_else_a_mean_that_is_kept_apart():
    result = results_of(TINYBENCH)["join", "time"]
    assert (result.value, *result.interval, result.basis) == (near(2.5e-6), near(2.4e-6), near(2.6e-6), "")
    old = "│ (index) │ Task Name │ Average Time (ns) │ Margin │\n├─┤\n│ 0 │ 'a │ b' │ 2000.0 │ '±10.00%' │\n└─┘\n"
    result = results_of(old)["a │ b", "time"]
    assert (result.value, result.interval[1], result.basis) == (near(2e-6), near(2.2e-6), "mean")


def test_mitata_names_alike_on_the_console_and_prefers_its_json():
    assert values_of(MITATA + "broken            error: no disk\nfatal error: unrelated\n") == near(
        {("lists > flatten", "time"): 2.5e-6, ("lists > broken", "time"): None}
    )
    assert values_of(MITATA + json.dumps(JSON["mitata"]) + "\n") == near({("lists > flatten", "time"): 4e-9})


def test_deno_names_hold_only_as_much_path_as_tells_them_apart():
    assert values_of(DENO) == near({("url_bench.ts > g > split", "time"): 50e-9})
    other = DENO_BENCH | {"origin": "file:///ci/7/b/url_bench.ts", "results": [{"failed": {}}]}
    assert values_of(DENO | {"benches": [*DENO["benches"], other]}) == near(
        {
            ("url_bench.ts > g > split[file=a/url_bench.ts]", "time"): 50e-9,
            ("url_bench.ts > g > split[file=b/url_bench.ts]", "time"): None,
        }
    )


def test_benchmark_ips_reads_alike_in_both_forms_and_a_long_label_has_its_own_line():
    assert results_of(IPS) == results_of(JSON["benchmark-ips"])
    wrapped = IPS + "a label of more than twenty letters\n           1.500M (± 1.0%) i/s -  7.500M in 5.0s\n"
    assert values_of(wrapped)["a label of more than twenty letters", "throughput"] == 1.5e6


def test_phpbench_divides_by_revolutions():
    name = "App\\RouteBench::benchMatch[deep]"
    assert values_of(PHPBENCH) == near({(name, "time"): 4e-6, (name, "peak_bytes"): 4096})
    assert outputs_of(PHPBENCH)[0].context == {"os": "linux", "arch": "x86_64"}
    start, end = PHPBENCH.index("<iteration"), PHPBENCH.index("</variant>")
    broken = PHPBENCH[:start] + "<errors><error>no route</error></errors>" + PHPBENCH[end:]
    assert results_of(broken)[name, "time"].error == "no route"


def test_androidx_units_end_the_names_and_the_device_is_the_machine():
    [output] = outputs_of(JSON["androidx"])
    assert {metric: each.value for (_, metric), each in by_key([output]).items()} == near(
        {"time": 20e-9, "rss": 2048, "frame_duration_cpu_p50": 0.004}
    )
    assert output.machine == Machine(("Phone API 34",), 8)
    assert output.left_out == ["metrics: frameCount, frameOverrunMs"]


def test_lighthouse_names_a_page_without_its_port():
    results, name = results_of(LIGHTHOUSE), "/basket?x=1[device=mobile]"
    assert {key: (each.value, each.lower_is_better) for key, each in results.items()} == {
        (name, "speed_index"): (1.5, True),
        (name, "performance_score"): (0.9, False),
    }
    assert results_of({"lighthouseResult": LIGHTHOUSE}) == results
    assert "NO_FCP" in results_of(LIGHTHOUSE | {"runtimeError": {"code": "NO_FCP"}})[name, "time"].error


def test_k6_reads_alike_from_its_export_and_from_handle_summary():
    assert {key: (each.value, each.lower_is_better) for key, each in results_of(K6).items()} == {
        ("http_req_duration", "time"): (0.02, True),
        ("http_req_duration", "time_p95"): (0.08, True),
        ("http_req_failed", "percent"): (2, True),
        ("checks", "percent"): (98, False),
        ("http_reqs", "throughput"): (5, False),
    }
    nested = {
        name: {
            "values": {key.replace("value", "rate"): each for key, each in own.items() if key != "thresholds"}
        }
        for name, own in K6["metrics"].items()
    }
    assert results_of(K6 | {"metrics": nested}) == results_of(K6)


def test_julia_continues_a_history_from_data_js(tmp_path):
    entry = {
        "name": "algebra/solve",
        "value": 20,
        "unit": "ns",
        "extra": "gctime=0\nmemory=64\nallocs=1\nparams={}",
    }
    run = {"commit": {"id": "abc"}, "date": 1e12, "tool": "julia", "benches": [entry]}
    [[imported]] = read_history(write(tmp_path / "data.js", {"entries": {"suite": [run]}}))
    [output] = outputs_of(examples.JULIA)
    assert output.harness == imported.harness
    for one, other in zip(output.results, imported.results, strict=True):
        one.samples = ()
        assert one == other
    assert "BenchmarkGroup" in refusal([examples.JULIA[0], [examples.TRIAL]])
