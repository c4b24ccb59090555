"""`benchgate run` takes turns with a built Google Benchmark program, directly or through `--one`."""

import pytest

from tests.support.project import Check

FILES = {
    ".gitignore": "/suite\n",
    "benchgate.toml": 'ignore = [{ benchmark = "*", metric = "cpu_time" }]',  # the one figure that is not stated
    "Makefile": "suite: bench.cc shop.h\n\t@c++ -o suite bench.cc -lbenchmark_main -lbenchmark\n"
    "run:\n\t@./suite --benchmark_min_time=0.01\n",
    "shop.h": "const double kSort = 0.003, kParse = 0.001;\n",
    "bench.cc": """#include <benchmark/benchmark.h>
#include "shop.h"
void Stated(benchmark::State& state, double seconds) { for (auto _ : state) state.SetIterationTime(seconds); }
BENCHMARK_CAPTURE(Stated, sort (n+1), kSort)->UseManualTime();
BENCHMARK_CAPTURE(Stated, parse, kParse)->UseManualTime();
""",
}
ONE = "./suite --benchmark_filter={pattern} --benchmark_min_time=0.01 --benchmark_repetitions={repeats}"


@pytest.mark.parametrize("harness", [["--", "./suite"], ["--one", ONE, "--", "make", "run"]])
def test_a_slowdown_blocks_with_no_history(project, harness):
    project.commit(files=FILES)
    project.switch("change", "main")
    project.commit(files={"shop.h": FILES["shop.h"].replace("0.003", "0.0036")})
    outcome = project.benchgate(
        "run", "--json", "--no-count", "--no-explain", "--build", "make suite", *harness
    )
    assert outcome.code == 1, outcome.err
    times = [row for row in Check(outcome.json)["rows"] if row["metric"] == "time"]
    assert {row["name"]: (row["status"], row["rests_on"]) for row in times} == {
        "Stated/sort (n+1)/manual_time": ("regressed", "turns"),
        "Stated/parse/manual_time": ("stable", "turns"),
    }
