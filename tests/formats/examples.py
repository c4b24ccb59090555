"""A small input of each format, for the tests that hold for all of them."""

import json

RULE = "-" * 79

GO = """goos: linux
goarch: amd64
pkg: example.com/shop/cart
cpu: Example CPU @ 2.00GHz
BenchmarkTotal/items=10-8   \t  500000\t      2100 ns/op\t  48.50 MB/s\t      64 B/op\t       2 allocs/op
BenchmarkTotal/items=10-8   \t  500000\t      2300 ns/op\t  44.50 MB/s\t      64 B/op\t       2 allocs/op
PASS
ok  \texample.com/shop/cart\t2.1s
"""

CRITERION = """Benchmarking scan: Warming up for 3.0000 s
scan                    time:   [990.00 ns 1.0100 µs 1.0300 µs]
                        thrpt:  [1.0000 GiB/s 2.0000 GiB/s 3.0000 GiB/s]
                 change:
                        time:   [-1.5000% +0.5000% +2.5000%] (p = 0.40 > 0.05)
                        thrpt:  [-2.4000% -0.5000% +1.5000%]
index/rebuild from a cold start
                        time:   [310.00 ps 320.00 ps 330.00 ps]
"""

LIBTEST = """running 3 tests
test unit::adds ... ignored
test codec::pack   ... bench:       1,250.50 ns/iter (+/- 12.25) = 800 MB/s
test codec::unpack ... bench:          75 ns/iter (+/- 3)

test result: ok. 0 passed; 0 failed; 1 ignored; 2 measured
"""

GUNGRAUN = """maps::lookups::find small:8
  Instructions:                 912|900             (+1.33333%) [+1.01333x]
  LL Hits:                       25|N/A             (*********)
"""

BENCHMARKJS = """copy x 2 x 1,250,000 ops/sec ±2.00% (90 runs sampled)
slow x 0.50 ops/sec ±0.00% (1 run sampled)
Fastest is copy x 2
"""

VITEST = """ ✓ list.bench.ts > sorting 512ms
     name              hz     min     max    mean     p75     p99    p995    p999     rme  samples
   · top 10  8,000,000.00  0.0001  0.0100  0.0001  0.0001  0.0002  0.0002  0.0003  ±1.00%   400000   fastest
   · all           0.4000  2,400.0  2,600.0  2,501.0  2,550.0  2,600.0  2,600.0  2,600.0  ±4.00%       10

"""

GOOGLE_TEXT = """Run on (4 X 2000 MHz CPU s)
Benchmark                    Time             CPU   Iterations UserCounters...
BM_Map<int, int>/8        12.5 ns         12.0 ns     50000000 items_per_second=1.2M/s
BM_Disk            ERROR OCCURRED: 'no disk'
"""


def catch2_table(*title, analysed=True):
    header = [
        "benchmark name                       samples       iterations    est run time",
        " " * 37 + "mean          low mean      high mean",
        " " * 37 + "std dev       low std dev   high std dev",
    ]
    if not analysed:
        header = ["benchmark name                            samples    iterations          mean"]
    return "\n".join([RULE, *title, RULE, "bench.cpp:5", "." * 79, "", *header, RULE, ""])


def catch2_row(name, *cells):
    return f"{name:<37}" + "".join(f"{cell:>13} " for cell in (*cells, "", "", "")[:3]) + "\n"


def catch2_benchmark(*name_lines, mean="1.5 us"):
    wrapped = "".join(catch2_row(line) for line in name_lines[:-1])
    first = catch2_row(name_lines[-1], "100", "20", "3.1 ms")
    statistics = catch2_row("", mean, "990 ns", "2 us") + catch2_row("", "30 ns", "20 ns", "45 ns")
    return wrapped + first + statistics + catch2_row("")


CATCH2 = catch2_table("queue", "  when full") + catch2_benchmark("push 100") + "\n" + "=" * 79 + "\n"

CATCH2_XML = """<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="bench">
  <TestCase name="queue">
    <Section name="when full">
      <BenchmarkResults name="push 100">
        <mean value="1500" lowerBound="990" upperBound="2000" ci="0.95"/>
      </BenchmarkResults>
    </Section>
  </TestCase>
  <OverallResults successes="1" failures="0"/>
</Catch2TestRun>
"""

CALLGRIND = """# callgrind format
version: 1
creator: callgrind-3.22.0
cmd:  /build/7f3/render --frames 3
part: 1
events: Ir Bc Bi
fn=main
1 1200 300
totals: 1200 300
"""

PYTEST = {
    "machine_info": {
        "node": "runner-17",
        "system": "Darwin",
        "machine": "arm64",
        "python_version": "3.12.1",
        "cpu": {"brand_raw": "Apple M2", "count": 8},
    },
    "benchmarks": [
        {
            "name": "test_load[2]",
            "fullname": "test_io.py::test_load[2]",
            "params": {"copies": 2},
            "stats": {
                "mean": 0.4,
                "median": 0.2,
                "q1": 0.15,
                "q3": 0.5,
                "rounds": 3,
                "data": [0.1, 0.9, 0.2],
            },
        }
    ],
}

CONBENCH = {
    "run_id": "run-1",
    "timestamp": "2024-03-01T00:00:00Z",
    "tags": {"name": "scan", "rows": 2.0, "cold": True, "note": None},
    "context": {"compiler": "gcc"},
    "github": {
        "repository": "https://example.com/o/r",
        "commit": "abc123",
        "branch": "o:main",
        "pr_number": "7",
    },
    "machine_info": {
        "name": "runner-17",
        "os_name": "macOS",
        "cpu_model_name": "M2",
        "cpu_thread_count": "8",
    },
    "stats": {"data": ["30", 10, 20], "unit": "ns"},
}

GOOGLE = {
    "context": {"num_cpus": 4, "host_name": "runner-17"},
    "benchmarks": [
        {
            "name": "BM_Fill/n:8",
            "run_type": "iteration",
            "real_time": time,
            "cpu_time": 1.0,
            "time_unit": "us",
        }
        for time in (2.0, 4.0, 9.0)
    ],
}

JMH = [
    {
        "benchmark": "shop.Cart.total",
        "mode": "avgt",
        "params": {"size": "10", "kind": "list"},
        "primaryMetric": {
            "score": 3.0,
            "scoreConfidence": ["NaN", "NaN"],
            "scoreUnit": "ms/op",
            "rawData": [[1.0, 2.0], [6.0]],
        },
    }
]

DOTNET = {
    "HostEnvironmentInfo": {
        "OsVersion": "Ubuntu 22.04",
        "Architecture": "X64",
        "ProcessorName": "Unknown processor",
    },
    "Benchmarks": [
        {
            "FullName": "Shop.Cart.Total(N: 5)",
            "DisplayInfo": "Cart.Total: DefaultJob [N=5]",
            "Parameters": "N=5",
            "Statistics": {"OriginalValues": [10, 30, 20], "Mean": 20, "Q1": "", "Q3": ""},
            "Memory": {"BytesAllocatedPerOperation": 48, "TotalOperations": 1024},
        }
    ],
}

HYPERFINE = {
    "results": [
        {"command": "make", "times": [1.0, 5.0, 2.0], "user": 0.5, "system": 0.25, "exit_codes": [0] * 3}
    ]
}

ASV = {
    "commit_hash": "abc123",
    "date": 1700000000000,
    "params": {
        "os": "Linux 6.1",
        "arch": "x86_64",
        "cpu": "Example CPU",
        "num_cpu": "4",
        "machine": "runner-17",
    },
    "result_columns": ["result", "params", "version", "stats_q_25", "stats_q_75", "samples"],
    "results": {"io.Suite.time_read": [[2.0, 4.0], [["'csv'", "'json'"]], "v", [1.5, 3.5], [2.5, 4.5]]},
}

PYPERF = {
    "metadata": {"name": "boot", "platform": "macOS-14.1-arm64-arm-64bit", "cpu_count": 8},
    "benchmarks": [{"runs": [{"warmups": [[1, 9.0]]}, {"values": [0.1, 0.3]}, {"values": [0.2]}]}],
}

CARGO_CRITERION = {
    "reason": "benchmark-complete",
    "id": "scan",
    "iteration_count": [10, 20, 30],
    "measured_values": [100.0, 400.0, 1200.0],
    "throughput": [{"per_iteration": 40, "unit": "bytes"}],
    "typical": {"estimate": 30.0, "lower_bound": 10.0, "upper_bound": 40.0, "unit": "ns"},
}

GUNGRAUN_JSON = {
    "kind": "LibraryBenchmark",
    "function_name": "find",
    "module_path": "maps::lookups::find",
    "id": "small",
    "profiles": [
        {"tool": "Callgrind", "data": {"total": {"metrics": {"Ir": {"values": {"new": 912, "old": 900}}}}}}
    ],
}

TEXTS = {
    "go": GO,
    "criterion": CRITERION,
    "libtest": LIBTEST,
    "gungraun": GUNGRAUN,
    "benchmarkjs": BENCHMARKJS,
    "vitest-text": VITEST,
    "google-benchmark-text": GOOGLE_TEXT,
    "catch2": CATCH2,
    "catch2-xml": CATCH2_XML,
}
JSON = {
    "pytest-benchmark": PYTEST,
    "conbench": CONBENCH,
    "google-benchmark": GOOGLE,
    "jmh": JMH,
    "benchmarkdotnet": DOTNET,
    "hyperfine": HYPERFINE,
    "asv": ASV,
    "pyperf": PYPERF,
    "cargo-criterion": CARGO_CRITERION,
    "gungraun-json": GUNGRAUN_JSON,
    "vitest": {
        "files": [{"groups": [{"fullName": "a.ts", "benchmarks": [{"name": "add", "mean": 2, "moe": 0.5}]}]}]
    },
    "bencher": {"save": {"latency": {"value": 50, "lower_value": 40, "upper_value": 70}}},
    "custom-json": [{"name": "bundle", "value": 2, "unit": "MiB", "range": "± 0.5"}],
    "alloc-tracker": {
        "operation": "grow",
        "slope_bytes_per_iteration": 96,
        "slope_allocations_per_iteration": 3,
    },
    "all-the-time": {
        "operation": "grow",
        "total_processor_time_nanos": 900,
        "slope_processor_time_nanos": 45,
    },
}
# What can be part of a longer log, and what is always a file of its own.
IN_LOGS = TEXTS | {name: json.dumps(value, indent=2) + "\n" for name, value in JSON.items()}
EVERY = IN_LOGS | {"callgrind": CALLGRIND, "csv": "name,value,unit\nboot,1.5,ms\n"}
