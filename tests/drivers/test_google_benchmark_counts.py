import pytest

from benchgate.model.profiles import Cost
from benchgate_runner.drivers.driver import DriverError
from tests.support.compared import Compared, checkout, instructions, profile_of, work_of

pytestmark = pytest.mark.slow

WORK = """#include <stdio.h>
static inline __attribute__((always_inline)) long tax(long state) {
  for (int i = 0; i < 100; i++) asm volatile("" : "+r"(state));
  return state;
}
long price(long state) {
  for (int i = 0; i < 100; i++) asm volatile("" : "+r"(state));
  return tax(state);
}
void label(char* text) {
  for (int i = 0; i < 50; i++) snprintf(text, 32, "%d", 1000 + i);
}
"""
BENCH = """#include <benchmark/benchmark.h>
#include <stdio.h>
long price(long);
void label(char*);
static char text[32];
static void Price(benchmark::State& state) {
  for (auto _ : state) price(1);
}
static void Label(benchmark::State& state) {
  for (auto _ : state) label(text);
}
static void Paused(benchmark::State& state) {
  for (int i = 0; i < 20; i++) label(text);
  for (auto _ : state) {
    state.PauseTiming();
    label(text);
    state.ResumeTiming();
    price(1);
  }
}
static void Batch(benchmark::State& state) {
  while (state.KeepRunningBatch(8)) for (int i = 0; i < 8; i++) price(1);
}
static void Manual(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(1);
}
static void Read(benchmark::State& state) {
  char name[32];
  for (const char* end : {"md", "bin"}) snprintf(name, 32, "%s.%s", "words", end), fclose(fopen(name, "r"));
  for (auto _ : state) price(1);
}
BENCHMARK(Price);
BENCHMARK(Label);
BENCHMARK(Paused);
BENCHMARK(Batch);
BENCHMARK(Manual)->UseManualTime();
BENCHMARK(Read);
"""
FILES = {"work.cc": WORK, "bench.cc": BENCH, "words.md": "tea\n", "guide.md": "# How to order\n"}
FILES |= {"words.in": "tea\n", ".gitignore": "/bench\n*.bin\n"}
BUILD = "c++ -O1 -g -o bench *.cc -lbenchmark_main -lbenchmark && cp words.in words.bin"
SLOWER = WORK.replace("i < 100", "i < 110", 1).replace("i < 50", "i < 51") + "int unused() { return 7; }\n"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return checkout(tmp_path_factory.mktemp("base"), ["./bench"], FILES, build=BUILD)


def test_counts_and_causes_are_those_of_the_timed_code(base, tmp_path):
    sides = Compared(base, checkout(tmp_path, ["./bench"], FILES, {"work.cc": SLOWER}, BUILD))
    assert sides.ratio("Price") == pytest.approx(1.05, abs=0.005)
    inlined = sides.first_cause("Price", Cost.WORK)
    assert (inlined.function, inlined.file, inlined.line, inlined.in_diff) == ("tax", "work.cc", 2, True)

    assert sides.ratio("Label") == pytest.approx(1.02, abs=0.001)
    calling = sides.first_cause("Label", Cost.WORK)
    assert (calling.function, calling.line) == ("label", 10)
    assert "snprintf" in calling.callee
    assert sides.unaffected("work.cc") == []

    # `label` takes tens of thousands. Its symbol is kept, since a changed set-up may explain a changed time.
    paused = work_of(base, "Paused")
    assert all(200 < each < 2000 for each in paused.instructions)
    assert any("label" in name for _, name in paused.symbols)
    assert instructions(base, "Batch") == pytest.approx(profile_of(base, "Price", Cost.WORK).total, rel=0.02)
    with pytest.raises(DriverError, match="no such benchmark"):
        instructions(base, "Absent")
    with pytest.raises(DriverError, match="a time of its own"):
        instructions(base, "Manual/manual_time")


def test_only_what_is_neither_built_in_nor_read_is_unaffected(base, tmp_path):
    sides = Compared(base, checkout(tmp_path, ["./bench"], FILES, {"work.cc": WORK + "// More.\n"}, BUILD))
    assert sides.unaffected("work.cc", "guide.md") == base.names()
    assert sides.unaffected("words.md") == []
    assert sides.unaffected("deleted.txt") == []
    (sides.head.site.folder / "words.bin").write_text(
        "coffee\n"
    )  # as the build would, from a changed words.in
    assert sides.unaffected("words.in") == []
