// vitest has no flag for the length of a benchmark.
const time = Number(process.env.BENCH_MILLISECONDS ?? 500);

export const length = { time, warmupTime: time / 5, iterations: 5, warmupIterations: 1 };
