// Times batches of one Tinybench task. Each call is timed by itself, as in the suite, so that both give one figure.

import { performance } from "node:perf_hooks";

const WARM_UP_MILLISECONDS = 100; // Tinybench's default
const MOST_WARM_UP_MILLISECONDS = 200;
const KEPT_CALLS = 1 << 16; // the newest of a batch
const durations = new Float64Array(KEPT_CALLS);
const realNow = performance.now.bind(performance); // a suite may fake the timers

export class Timer {
  #task;
  #isAsync = false;
  #mode; // of the set-up that is in force
  #callsLeft = 0;

  constructor(task) {
    this.#task = task;
  }

  /** Warms up as the suite does, but briefly and a slow benchmark with one call, since every round pays for this. */
  async enter() {
    const task = this.#task;
    const { warmupTime, warmupIterations } = task.bench;
    await this.#setUp("warmup");
    const end = realNow() + Math.min(warmupTime || WARM_UP_MILLISECONDS, MOST_WARM_UP_MILLISECONDS);
    await task.opts.beforeEach?.call(task);
    const first = task.fn();
    this.#isAsync = typeof first?.then === "function";
    await first;
    await task.opts.afterEach?.call(task);
    const most = warmupTime ? Infinity : warmupIterations;
    for (let done = 1; done < most && realNow() < end; ) {
      const calls = Math.min(Math.ceil(done / 8), most - done);
      await milliseconds(task, calls, this.#isAsync);
      done += calls;
    }
    await this.#setUp("run");
  }

  /** Returns how many calls it made, and the mean seconds of one: those that passed, and the processor's in all threads. */
  async batch(iterations) {
    if (iterations > this.#callsLeft && this.#callsLeft < this.#callsOfSetUp) await this.#setUp("run");
    const calls = Math.min(iterations, this.#callsLeft);
    this.#callsLeft -= calls;
    const before = process.cpuUsage();
    const elapsed = await milliseconds(this.#task, calls, this.#isAsync);
    const { user, system } = process.cpuUsage(before);
    return { calls, elapsed: elapsed / calls / 1e3, cpu: (user + system) / calls / 1e6 };
  }

  async leave() {
    const mode = this.#mode;
    this.#mode = undefined;
    if (mode) await this.#task.bench.teardown(this.#task, mode);
  }

  /** With `time: 0` the suite makes a fixed number of calls, and a set-up may provide for no more. */
  get #callsOfSetUp() {
    const { time, iterations } = this.#task.bench;
    return time ? Infinity : iterations;
  }

  async #setUp(mode) {
    await this.leave();
    await this.#task.bench.setup(this.#task, mode);
    this.#mode = mode;
    this.#callsLeft = this.#callsOfSetUp;
  }
}

async function milliseconds(task, calls, isAsync) {
  const { bench, opts } = task;
  let total = 0;
  for (let call = 0; call < calls; call++) {
    if (opts.beforeEach) await untimed(opts.beforeEach, task);
    const start = bench.now();
    if (isAsync) await task.fn();
    else task.fn();
    const duration = bench.now() - start;
    total += duration;
    durations[call % KEPT_CALLS] = duration;
    if (opts.afterEach) await untimed(opts.afterEach, task);
  }
  return total;
}

/** Returns the median seconds of the last batch's calls. Among quick calls that tie, it lies between the clock's ticks. */
export function medianSeconds(calls) {
  const nanoseconds = durations.slice(0, calls).map((each) => Math.round(each * 1e6)).sort();
  const middle = nanoseconds.length / 2;
  const rankOf = (value) => (nanoseconds.indexOf(value) + nanoseconds.lastIndexOf(value) + 1) / 2;
  const near = nanoseconds[Math.floor(middle)];
  const beyond = rankOf(near) > middle ? nanoseconds.indexOf(near) - 1 : nanoseconds.lastIndexOf(near) + 1;
  const far = nanoseconds[beyond] ?? near;
  const share = far === near ? 0 : (middle - rankOf(near)) / (rankOf(far) - rankOf(near));
  return (near + share * (far - near)) / 1e9;
}

/** Calls a hook. In a profile, this frame tells it from the benchmark. */
function untimed(hook, task) {
  return hook.call(task);
}

// V8 inlines a call that has had only one target, and may then drop work whose result is unused.
for (const fn of [() => 0, () => 1]) await milliseconds({ bench: { now: realNow }, opts: {}, fn }, 200, false);
