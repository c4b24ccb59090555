import pytest

from benchgate.formats.distribution import merged_quantile
from benchgate.formats.model import Machine
from tests.formats.examples import DOTNET, JMH
from tests.formats.reading_text import near, outputs_of, results_of, values_of

[AVERAGE] = JMH
[TOTAL] = DOTNET["Benchmarks"]


def metric(score, unit, **more):
    return {"score": score, "scoreUnit": unit, **more}


def test_jmh_modes_are_cases_with_their_own_directions():
    results = results_of([AVERAGE, AVERAGE | {"mode": "thrpt", "primaryMetric": metric(4, "ops/ms")}])
    assert {key: (result.value, result.lower_is_better) for key, result in results.items()} == {
        ("shop.Cart.total:avgt[kind=list,size=10]", "time"): (0.002, True),
        ("shop.Cart.total:thrpt[kind=list,size=10]", "throughput"): (4000, False),
    }


def test_jmh_threads_are_named_only_where_they_tell_cases_apart():
    assert values_of([AVERAGE | {"threads": 16}]) == values_of(JMH)
    assert len(values_of([AVERAGE, AVERAGE | {"threads": 16}])) == 2


def test_jmh_infinity_is_an_error():
    assert list(values_of([AVERAGE | {"primaryMetric": metric("+INF", "ops/s")}]).values()) == [None]


def test_jmh_keeps_the_secondary_metrics_that_are_per_operation():
    secondary = {
        "·gc.alloc.rate.norm": metric(0.0004, "B/op", rawData=[[0.0003, 0.0005]]),
        "·gc.alloc.rate": metric(900, "MB/sec"),
        "gc.count": metric(12, "counts"),
        "·p0.99": metric(5, "ms/op"),
        "instructions": metric(70, "#/op"),
        "reader": metric(1, "ms/op"),
    }
    values = values_of([AVERAGE | {"secondaryMetrics": secondary}])
    assert {name: value for (_, name), value in values.items()} == near(
        {"time": 0.002, "allocated_bytes": 0, "instructions": 70, "reader": 0.001}
    )


def test_jmh_sample_mode_gives_percentiles_of_all_forks():
    histogram = [[[[1.0, 60]], [[2.0, 35]]], [[[50.0, 5]]]]
    sampled = AVERAGE | {"mode": "sample", "primaryMetric": metric(3.8, "us/op", rawDataHistogram=histogram)}
    mean, middle, tail = results_of([sampled]).values()
    assert (mean.metric, middle.metric, tail.metric) == ("time", "time_p50", "time_p99")
    assert (mean.value, middle.value, tail.value) == pytest.approx((3.8e-6, 1e-6, 50e-6), rel=0.0011)
    assert merged_quantile([tail.sketch], 0.9) == pytest.approx(2e-6, rel=0.0011)


def test_dotnet_samples_memory_and_facts():
    [output] = outputs_of(DOTNET)
    time, allocated = output.results
    assert (time.name, time.parameters, allocated.value) == ("Shop.Cart.Total(N: 5)", {"N": "5"}, 48)
    assert time.samples == near([10e-9, 30e-9, 20e-9])
    assert (output.context, output.machine) == ({"os": "linux", "arch": "x86_64"}, Machine())


def test_dotnet_jobs_are_cases_without_their_generated_ids():
    jobs = [
        TOTAL | {"DisplayInfo": f"Cart.Total: Job-QWERTY(Server={on}) [N=5]", "Memory": None}
        for on in (True, False)
    ]
    assert [name for name, _ in values_of({"Benchmarks": jobs})] == [
        "Shop.Cart.Total(N: 5) [Job(Server=True)]",
        "Shop.Cart.Total(N: 5) [Job(Server=False)]",
    ]


def test_dotnet_measurements_leave_out_warm_ups():
    rows = [
        {"IterationStage": stage, "Operations": 10, "Nanoseconds": total}
        for stage, total in [("Warmup", 900), ("Result", 70)]
    ]
    old = TOTAL | {"Statistics": {"Mean": 8}, "Measurements": rows, "Memory": None}
    assert list(values_of({"Benchmarks": [old]}).values()) == near([7e-9])


def test_dotnet_failure_has_no_numbers():
    assert list(values_of({"Benchmarks": [TOTAL | {"Statistics": None}]}).values()) == [None]
