import os
import shlex
import subprocess

import pytest

from benchgate.model.profiles import Cost
from benchgate_runner.drivers import find_driver, hardware
from benchgate_runner.drivers.command import CommandDriver, command_name
from benchgate_runner.drivers.driver import DriverError, Site
from benchgate_runner.drivers.template import TemplateDriver
from tests.support.compared import instructions

PAGE_FAULTS = 1, 2  # a software event, which every kernel counts
SOURCE = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <valgrind/callgrind.h>

__attribute__((noinline)) void spin(long steps) { while (steps--) asm volatile(""); }

// What CodSpeed's plugins do around a benchmark.
void marked(const char* name, long steps) {
  spin(50000);
  CALLGRIND_ZERO_STATS;
  CALLGRIND_START_INSTRUMENTATION;
  spin(steps);
  CALLGRIND_STOP_INSTRUMENTATION;
  CALLGRIND_DUMP_STATS_AT(name);
}

int main(int argc, char** argv) {
  long count = atol(argv[2]);
  if (!strcmp(argv[1], "marked")) {
    CALLGRIND_DUMP_STATS_AT("Metadata: codspeed-cpp 1.2.0");
    marked("cart.cc::Add", count);
    marked("cart.cc::Sum[8]", 2 * count);
    return 0;
  }
  spin(300000);
  for (long i = 0; i < count; i++) {
    if (!strcmp(argv[1], "spin")) spin(10000);
    else *(char*)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
  }
  printf("Benchmark%s 1 5 ns/op\n", argv[1]);
}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "main.c").write_text(SOURCE)
    subprocess.run(["cc", "-O1", "-g", "-o", "work", "main.c"], cwd=folder, check=True)
    return Site(folder, os.environ, tmp_path_factory.mktemp("scratch"))


def counts_of(line, site, count=CommandDriver.count):
    return {name: work.instructions for name, work in count(CommandDriver(shlex.split(line), 0, site), {})}


def test_a_command_is_counted_with_the_processes_that_it_starts(site):
    (few,), (many,) = (counts_of(f"sh -c './work spin {count}; :'", site).values() for count in (100, 200))
    assert few == pytest.approx([few[0]] * 2, rel=0.002)
    each = instructions(TemplateDriver(["./work"], site, "./work {name} {iterations}"), "spin")
    assert 20_000 <= each <= 50_000
    assert many[0] - few[0] == pytest.approx(100 * each, rel=0.002)


def test_a_failing_command_has_no_count(site):
    with pytest.raises(DriverError, match="status 1"):
        counts_of("false", site)


def test_benchmarks_that_are_marked_for_codspeed_are_counted_singly(site):
    driver = CommandDriver(["./work", "marked", "1000"], 0, site)
    counts = {name: work.instructions for name, work in driver.count({})}
    assert list(counts) == ["cart.cc::Add", "cart.cc::Sum[8]"]
    assert len(set(counts["cart.cc::Add"])) == 1
    assert list(counts["cart.cc::Sum[8]"]) == pytest.approx([2 * counts["cart.cc::Add"][0]] * 2, rel=0.02)
    with driver.profiler("cart.cc::Add", 0, Cost.WORK) as batch:
        stacks = batch().stacks
    assert max(stacks, key=stacks.get)[-1].function == "spin"


def test_codspeeds_copy_of_google_benchmark_is_a_plain_command(site, tmp_path):
    (program := tmp_path / "bench").write_bytes(b"--benchmark_list_tests")
    program.chmod(0o755)
    assert find_driver([str(program)], site)
    program.write_bytes(b"--benchmark_list_tests _ZNK9benchmark8internal17BenchmarkInstance11RunAnalysisE")
    assert find_driver([str(program), "--benchmark_filter=Sum"], site) is None


def test_a_commands_name_has_its_files_but_no_other_argument(site):
    name = command_name(["./work", "main.c", "--token=hunter2"], site.folder, site.root)
    assert name.startswith("work main.c #")
    assert "hunter2" not in name
    assert name != command_name(["./work", "main.c", "--token=other"], site.folder, site.root)


def test_the_kernels_counter_counts_one_iteration_or_says_that_there_is_none(site):
    driver = TemplateDriver(["./work"], site, "./work $(echo {name} | cut -c10-) {iterations}")
    ((_, work),) = hardware.count_by_hardware(driver, {"BenchmarkTouch": 5e-6}, PAGE_FAULTS)
    if hardware.is_available(PAGE_FAULTS):
        assert list(work.instructions) == pytest.approx([1, 1], rel=0.02)
    else:  # a container may forbid all counters
        assert "install valgrind" in str(work)
    assert not hardware.is_available((1, 999))
