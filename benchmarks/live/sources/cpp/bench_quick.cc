#include <benchmark/benchmark.h>
#include <string.h>

#include "work.h"

static void BM_checksum(benchmark::State& state) {
  uint64_t sum = 1;
  for (auto _ : state) sum = checksum(sum);
}
BENCHMARK(BM_checksum);

static void BM_parse(benchmark::State& state) {
  char line[400] = "";
  for (int i = 0; i < 20; i++) strcat(line, "7,1024,33,918273,");
  for (auto _ : state) parse(line);
}
BENCHMARK(BM_parse);

static void BM_allocate(benchmark::State& state) {
  for (auto _ : state) allocate();
}
BENCHMARK(BM_allocate);

static void BM_derive(benchmark::State& state) {
  for (auto _ : state) derive(1);
}
BENCHMARK(BM_derive)->MeasureProcessCPUTime()->UseRealTime();

static void BM_poll(benchmark::State& state) {
  for (auto _ : state) poll_device();
}
BENCHMARK(BM_poll)->UseRealTime();

static void BM_lookup(benchmark::State& state) {
  static const uint32_t* index = build_index();
  uint32_t key = 0;
  for (auto _ : state) key = lookup(index, key);
}
BENCHMARK(BM_lookup);

static void BM_sort(benchmark::State& state) {
  int numbers[200], scratch[200];
  for (int i = 0; i < 200; i++) numbers[i] = i * 7919 % 257;
  for (auto _ : state) sort(numbers, scratch, 200);
}
BENCHMARK(BM_sort);

static void BM_copy(benchmark::State& state) {
  static char source[131072], target[131072];
  memset(source, 'x', sizeof source);
  for (auto _ : state) copy(source, target, sizeof source);
}
BENCHMARK(BM_copy);
