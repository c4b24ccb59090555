import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.model.units import metric_name, parse_unit


@pytest.mark.parametrize(
    ("printed", "name", "scale", "lower_is_better", "metric"),
    [
        ("ps", "s", 1e-12, True, "time"),
        ("ns/op", "s", 1e-9, True, "time"),
        ("µs", "s", 1e-6, True, "time"),
        ("μs/iter", "s", 1e-6, True, "time"),
        ("┬╡s", "s", 1e-6, True, "time"),
        (" Milliseconds ", "s", 1e-3, True, "time"),
        ("MS", "s", 1e-3, True, "time"),
        ("min.", "s", 60, True, "time"),
        ("p99-ns", "s", 1e-9, True, "p99_time"),
        ("kB", "B", 1e3, True, "bytes"),
        ("MiB", "B", 2**20, True, "bytes"),
        ("B/op", "B", 1, True, "allocated_bytes"),
        ("peak-RSS-bytes", "B", 1, True, "peak_rss_bytes"),
        ("allocs/op", "count", 1, True, "allocations"),
        ("cycles/iter", "count", 1, True, "cycles"),
        ("compares/op", "count", 1, True, "compares"),
        ("ops/ms", "1/s", 1e3, False, "throughput"),
        ("iter/sec", "1/s", 1, False, "throughput"),
        ("Melem/s", "1/s", 1e6, False, "items_per_second"),
        ("Messages per second", "1/s", 1, False, "messages_per_second"),
        ("fps", "1/s", 1, False, "frames_per_second"),
        ("GiB/s", "B/s", 2**30, False, "throughput"),
        ("b/s", "B/s", 1, False, "throughput"),
        ("Gb/s", "B/s", 1e9 / 8, False, "throughput"),
        ("MBps", "B/s", 1e6, False, "throughput"),
        ("Mbps", "B/s", 1e6 / 8, False, "throughput"),
        ("#", "count", 1, True, "count"),
        ("K", "count", 1e3, True, "count"),
        ("M allocs", "count", 1e6, True, "allocations"),
        ("# / s", "1/s", 1, False, "throughput"),
        ("K / s", "1/s", 1e3, False, "throughput"),
        ("k events/s", "1/s", 1e3, False, "events_per_second"),
        ("kHz", "1/s", 1e3, False, "throughput"),
        ("GFLOPS", "GFLOPS", 1, False, "gflops"),
        ("MS/s", "MS/s", 1, False, "ms_per_second"),
        ("Percent", "%", 1, True, "percent"),
        ("ns/row", "ns/row", 1, True, "ns_per_row"),
        ("", "value", 1, True, "value"),
    ],
)
def test_printed_unit(printed, name, scale, lower_is_better, metric):
    unit = parse_unit(printed)
    assert (unit.name, unit.lower_is_better, unit.metric) == (name, lower_is_better, metric)
    assert unit.scale == pytest.approx(scale, rel=1e-12, abs=0)


PIECES = [
    "s",
    "ms",
    "µs",
    "B",
    "MB",
    "op",
    "ops",
    "/",
    " per ",
    "-",
    " ",
    ".",
    "x",
    "K",
    "elem",
    "%",
    "hz",
    "1",
]


@settings(derandomize=True, max_examples=1500, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=6))
def test_a_units_name_reads_as_itself(printed):
    unit = parse_unit(printed)
    again = parse_unit(unit.name)
    assert (again.name, again.scale, again.lower_is_better) == (unit.name, 1, unit.lower_is_better)


def test_labels_become_snake_case():
    assert [metric_name(label) for label in ("L1 Hits", "lockCount", "·gc.time")] == [
        "l1_hits",
        "lock_count",
        "gc_time",
    ]
