#include <benchmark/benchmark.h>

#include "work.h"

static void BM_simulate(benchmark::State& state) {
  for (auto _ : state) simulate(1);
}
BENCHMARK(BM_simulate);

static void BM_multiply(benchmark::State& state) {
  double matrix[16][16], product[16][16];
  for (int i = 0; i < 256; i++) matrix[i / 16][i % 16] = i / 7.0;
  for (auto _ : state) multiply(matrix, product);
}
BENCHMARK(BM_multiply);

static void BM_format(benchmark::State& state) {
  char text[64];
  for (auto _ : state) format(text, sizeof text, 12345.678);
}
BENCHMARK(BM_format);

static void BM_recurse(benchmark::State& state) {
  for (auto _ : state) recurse(14);
}
BENCHMARK(BM_recurse);
