import os
import subprocess

import pytest

from benchgate_runner.drivers.driver import DriverError
from benchgate_runner.harness import Harness
from tests.support.driven import assert_turns_match_the_suite, driver_for, results_of

SOURCE = r"""#include <benchmark/benchmark.h>
#include <cstdio>
using benchmark::State;

static void Sum(State& state) {
  long total = 0;
  for (auto _ : state) for (int i = 0; i < 100; i++) benchmark::DoNotOptimize(total += i);
  state.SetBytesProcessed(state.iterations() * 8);
  state.counters["turns"] = state.iterations();
}
template <class T, int N> void Fill(State& state) { Sum(state); state.SetComplexityN(state.range(0)); }
static void Manual(State& state) {
  for (auto _ : state) state.SetIterationTime(0.001);
  state.counters["turns"] = state.iterations();
}
static void Odd(State& state) { Sum(state); }
static void Broken(State& state) { state.SkipWithError("no input"); }
struct Cart : benchmark::Fixture {};

BENCHMARK(Sum)->Arg(1)->Arg(10);
BENCHMARK(Sum)->Threads(2)->UseRealTime();
BENCHMARK(Sum)->MeasureProcessCPUTime();
BENCHMARK(Sum)->Iterations(7);
BENCHMARK(Sum)->MinTime(0.002);
BENCHMARK(Sum)->Name("a+b (x|y) [1]{2}.$");
BENCHMARK_TEMPLATE(Fill, char*, 2)->Arg(1)->Arg(2)->Complexity(benchmark::oLogN);
BENCHMARK(Manual)->UseManualTime();
BENCHMARK_F(Cart, Add)(State& state) { Sum(state); }
BENCHMARK(Odd)->Repetitions(2)->ReportAggregatesOnly();
BENCHMARK(Broken);

int main(int argc, char** argv) {
  std::puts("Loading the catalogue");
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
}
"""
SHORT = ["--benchmark_min_time=0.001", "--benchmark_filter=-Odd|Broken"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "bench"
    subprocess.run(["c++", "-xc++", "-", "-o", path, "-lbenchmark"], input=SOURCE, text=True, check=True)
    return str(path)


@pytest.fixture
def prepared(tmp_path, program):
    driver = driver_for(tmp_path, [program, "--benchmark_format=json"], {"bench/sum.cc": SOURCE})
    driver.prepare()
    return driver


@pytest.mark.parametrize(
    "flags",
    [[], ["--benchmark_format=json"], ["--benchmark_repetitions=2", "--benchmark_report_aggregates_only"]],
)
def test_turns_give_the_series_that_the_suite_prints(tmp_path, program, flags):
    driver = driver_for(tmp_path, [program, *SHORT, *flags], {"README": ""})
    assert len(assert_turns_match_the_suite(driver)) == 11


def test_a_results_file_gives_counters_and_is_left_alone(tmp_path, program):
    harness = Harness([program, *SHORT, "--benchmark_out=out.json"], output_paths=["out.json"])
    (tmp_path / "scratch").mkdir()
    driver = harness.driver(harness.site(tmp_path, os.environ, tmp_path / "scratch"))
    (suite,) = harness.run(tmp_path).outputs
    written = (tmp_path / "out.json").read_bytes()
    series = {(each.name, each.metric) for each in suite.results if each.name == "Sum/1"}
    driver.prepare()
    assert "Sum/1" in driver.names()
    assert ("Sum/1", "throughput") in series
    assert {(each.name, each.metric) for each in driver.turn("Sum/1", 5, 1).results} == series
    assert results_of(driver, *driver.part_of_suite(["Sum/1"])) == series
    assert (tmp_path / "out.json").read_bytes() == written


@pytest.mark.parametrize("iterations", [1, 30, 5000])
def test_a_batch_has_about_the_iterations_asked_for(prepared, iterations):
    figures = {each.metric: each.value for each in prepared.turn("Manual/manual_time", iterations, 2).results}
    assert iterations / 1.5 <= figures["turns"] <= iterations * 1.1


def test_cpu_time_stands_in_only_if_it_is_that_of_all_threads(prepared):
    assert len(prepared.turn("Sum/process_time", 50, 3).cpu_seconds) == 3
    assert not prepared.turn("Sum/1", 50, 3).cpu_seconds
    assert not prepared.turn("Sum/real_time/threads:2", 50, 1).cpu_seconds
    assert not prepared.turn("Manual/manual_time", 50, 1).cpu_seconds


def test_a_benchmark_that_reports_only_aggregates_gives_their_median(prepared):
    time = prepared.turn("Odd/repeats:2", 50, 3).results[0]
    assert (time.metric, time.samples) == ("time", [time.value])


@pytest.mark.parametrize(("name", "reason"), [("Broken", "no input"), ("Sum/100", "no such benchmark")])
def test_a_turn_without_a_result_says_why(prepared, name, reason):
    with pytest.raises(DriverError, match=reason):
        prepared.turn(name, 5, 1)


def test_a_script_that_drops_the_flags_cannot_take_turns(tmp_path, program):
    script = {"run.sh": f"{program} --benchmark_filter=Sum/1$ --benchmark_min_time=0.001"}
    with pytest.raises(DriverError, match="does not pass"):
        driver_for(tmp_path, ["sh", "run.sh", *SHORT], script).turn("Sum/1", 1, 1)


def test_only_a_benchmarks_source_that_registers_it_defines_it(tmp_path, program):
    files = {
        "bench/sum.cc": SOURCE,
        "src/sum.cc": SOURCE,
        "bench/other.cc": "BENCHMARK(SumAll); // Cart, Add",
    }
    driver = driver_for(tmp_path, [program], files)
    for name in driver.names():
        defining = [
            each for each in [*files, "bench/gone.cc"] if driver.defines(driver.site.folder / each, name)
        ]
        assert defining == ["bench/sum.cc"], name
    assert not driver.defines(driver.site.folder / "bench/sum.cc", "Cart/Remove")


def test_the_program_is_known_by_its_contents_behind_launchers_only(tmp_path, program):
    assert driver_for(tmp_path, ["sh", "-c", f"LANG=C nice -n 1 {program}"], {})
    for command in (["cat", program], ["build/absent"], ["make", "bench"], ["ls", "--benchmark-only"]):
        assert driver_for(tmp_path, command, {}) is None
