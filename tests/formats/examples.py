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

DIVAN = """Timer precision: 41 ns
shop          fastest   │ slowest   │ median    │ mean      │ samples │ iters
├─ skipped    (ignored) │           │           │           │         │
├─ idle       1 ns      │ 3 ns      │ 2 ns      │ 2 ns      │ 100     │ 800
╰─ pack                 │           │           │           │         │
   ╰─ 64      900 ns    │ 9 µs      │ 1 µs      │ 2 µs      │ 100     │ 200
              71 MB/s   │ 7 MB/s    │ 64 MB/s   │ 32 MB/s   │         │
              9 Mitem/s │ 1 Mitem/s │ 8 Mitem/s │ 4 Mitem/s │         │
              alloc:    │           │           │           │         │
                3       │ 9         │ 3         │ 4         │         │
                1.5 KB  │ 4 KB      │ 1.5 KB    │ 2 KB      │         │
              dealloc:  │           │           │           │         │
                1       │ 1         │ 1         │ 1         │         │
                8 B     │ 8 B       │ 8 B       │ 8 B       │         │

"""

TINYBENCH = """┌─────────┬───────────┬──────────────────┬──────────────────┬─────────┐
│ (index) │ Task name │ Latency avg (ns) │ Latency med (ns) │ Samples │
├─────────┼───────────┼──────────────────┼──────────────────┼─────────┤
│ 0       │ 'join'    │ '9100 ± 40.00%'  │ '2500 ± 100.00'  │ 640     │
└─────────┴───────────┴──────────────────┴──────────────────┴─────────┘
"""

MITATA_RULE = "-" * 43 + " " + "-" * 31
MITATA = f"""runtime: node 22.1.0 (x64-linux)

benchmark                   avg (min … max) p75 / p99    (min … top 1%)
{MITATA_RULE}
• lists
{MITATA_RULE}
flatten                        2.50 µs/iter   2.60 µs █
                        (2.10 µs … 9.00 µs)   4.00 µs █▂▁
"""

IPS = """Warming up --------------------------------------
               merge     1.200k i/100ms
Calculating -------------------------------------
               merge     12.500k (± 2.0%) i/s   (80.00 μs/i) -     62.400k in   5.000000s
"""

PHPBENCH = """<?xml version="1.0"?>
<phpbench version="1.4.0">
  <suite>
    <env><uname><value name="os">Linux</value><value name="machine">amd64</value></uname></env>
    <benchmark class="\\App\\RouteBench"><subject name="benchMatch">
      <variant revs="10">
        <parameter-set name="deep"><parameter name="depth" value="9"/></parameter-set>
        <iteration time-net="30" mem-peak="4096"/><iteration time-net="90" mem-peak="4096"/>
        <iteration time-net="40" mem-peak="4096"/>
      </variant>
    </subject></benchmark>
  </suite>
</phpbench>
"""

TRIAL = ["Trial", {"times": [30.0, 10.0, 20.0], "memory": 64, "allocs": 1}]
JULIA = [
    {"Julia": "1.10.0", "BenchmarkTools": "1.5.0"},
    [["BenchmarkGroup", {"data": {"algebra": ["BenchmarkGroup", {"data": {"solve": TRIAL}}]}}]],
]

LIGHTHOUSE = {
    "lighthouseVersion": "12.0.0",
    "requestedUrl": "http://localhost:41233/basket?x=1",
    "configSettings": {"formFactor": "mobile"},
    "audits": {"speed-index": {"numericValue": 1500}, "unused-javascript": {"numericValue": 300}},
    "categories": {"performance": {"score": 0.9}},
}

K6 = {
    "root_group": {},
    "metrics": {
        "http_req_duration": {"avg": 30, "med": 20, "p(95)": 80, "thresholds": {"p(95)<99": False}},
        "http_req_failed": {"passes": 1, "fails": 49, "value": 0.02},
        "checks": {"passes": 49, "fails": 1, "value": 0.98},
        "http_reqs": {"count": 50, "rate": 5},
        "vus": {"value": 2, "min": 1, "max": 2},
    },
}

ANDROIDX = {
    "context": {"build": {"model": "Phone", "version": {"sdk": 34}}, "cpuCoreCount": 8},
    "benchmarks": [
        {
            "name": "scroll",
            "className": "app.Feed",
            "metrics": {
                "timeNs": {"runs": [10, 90, 20]},
                "frameCount": {"runs": [60]},
                "rssKb": {"median": 2},
            },
            "sampledMetrics": {
                "frameDurationCpuMs": {"P50": 4, "runs": [[4]]},
                "frameOverrunMs": {"P50": -9},
            },
        }
    ],
}

DENO_BENCH = {"origin": "file:///ci/7/a/url_bench.ts", "group": "g", "name": "split"}
DENO = {
    "runtime": "Deno/2.0.0 aarch64-apple-darwin",
    "benches": [DENO_BENCH | {"results": [{"ok": {"avg": 50}}]}],
}

TEXTS = {
    "divan": DIVAN,
    "tinybench": TINYBENCH,
    "mitata-text": MITATA,
    "benchmark-ips-text": IPS,
    "phpbench": PHPBENCH,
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
    "androidx": ANDROIDX,
    "deno": DENO,
    "julia": JULIA,
    "k6": K6,
    "lighthouse": LIGHTHOUSE,
    "benchmark-ips": [{"name": "merge", "ips": 12500, "stddev": 250, "cycles": 1200}],
    "codspeed": {
        "instrument": {"type": "walltime"},
        "benchmarks": [
            {"name": "test_pay", "uri": "t.py::test_pay", "stats": {"mean_ns": 90, "median_ns": 40}}
        ],
    },
    "mitata": {
        "layout": [{"name": "lists"}],
        "benchmarks": [
            {"alias": "f", "group": 0, "runs": [{"name": "flatten", "stats": {"avg": 9, "p50": 4}}]}
        ],
    },
    "size-limit": [{"name": "widget", "size": 900, "running": 0.25, "loading": 0.02, "passed": False}],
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
