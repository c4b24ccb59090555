// Runs in Vitest's worker once a file is loaded. It lists the file's benchmarks, runs some, or serves turns or profiles.

import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

import { handOver, nextRequest, plan, reply, takeOver } from "./plan.mjs";
import { medianSeconds, Timer } from "./timer.mjs";

// This file lies outside the user's project, where a bare name would not lead to Vitest.
const { resolve } = createRequire(process.env.BENCHGATE_VITEST_PROGRAM);
const { NodeBenchmarkRunner } = await import(pathToFileURL(resolve("vitest/runners")).href);
const { getBenchFn, getBenchOptions } = await import(pathToFileURL(resolve("vitest/suite")).href);

export default class Runner extends NodeBenchmarkRunner {
  async runSuite(file) {
    const benchmarks = [...selected(file, [])];
    const place = { file: file.filepath, project: this.config.name ?? "" };
    if (plan.listing) {
      for (const [name] of benchmarks) appendFileSync(plan.listing, `${JSON.stringify({ name, ...place })}\n`);
    } else if (plan.results) {
      for (const [name, task] of benchmarks) if (!plan.names.includes(name)) task.mode = "skip";
      await super.runSuite(file);
    } else {
      await this.serve(new Map(benchmarks.filter(([name]) => name in plan.places)));
    }
  }

  async serve(benchmarks) {
    const { Bench, Task } = await this.importTinybench();
    const profiler = plan.profiles && new (await import("./profiler.mjs")).Profiler();
    let request = takeOver();
    let entered, timer;
    if (request.isAwaited) request = await nextRequest();
    for (; benchmarks.has(request?.name); request = await nextRequest()) {
      const benchmark = benchmarks.get(request.name);
      try {
        if (benchmark !== entered) {
          const left = timer;
          entered = timer = undefined;
          await left?.leave();
          timer = new Timer(new Task(new Bench(getBenchOptions(benchmark)), benchmark.name, getBenchFn(benchmark)));
          await timer.enter();
          entered = benchmark;
        }
        if (profiler && request.repeats) {
          reply(await profiler.batch(timer, request.iterations));
          continue;
        }
        const batches = [];
        while (batches.length < request.repeats) {
          const { calls, cpu } = await timer.batch(request.iterations);
          batches.push({ median: medianSeconds(calls), cpu });
        }
        reply({ seconds: batches.map((each) => each.median), cpu_seconds: batches.map((each) => each.cpu) });
      } catch (error) {
        reply({ error: `it threw ${error}` });
      }
    }
    await timer?.leave();
    handOver(request);
  }
}

/** Yields the full name and the task of each benchmark that the filters leave. */
function* selected(suite, outer) {
  const path = [...outer.filter(Boolean), suite.name]; // of suites without a name, only the innermost shows
  for (const task of suite.tasks.filter((each) => ["run", "queued"].includes(each.mode))) {
    if (task.meta?.benchmark) yield [[...path, task.name].join(" > "), task];
    else if (task.type === "suite") yield* selected(task, path);
  }
}
