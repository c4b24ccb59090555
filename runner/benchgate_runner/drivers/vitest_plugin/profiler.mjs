// Profiles batches of one benchmark with V8's sampler, and leads the functions back to the user's own sources.

import { readFileSync } from "node:fs";
import { Session, console as inspectorConsole } from "node:inspector";
import { SourceMap } from "node:module";
import { performance } from "node:perf_hooks";
import { fileURLToPath, pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";

import { waitsDuring } from "./waits.mjs";

const SAMPLE_MICROSECONDS = 200;
const LEAST_IDLE_SHARE = 0.05;

export class Profiler {
  #session = new Session();
  #addresses = new Map(); // of the source maps, by script
  #maps = new Map();

  constructor() {
    // The sampler would charge an inlined function to its caller.
    setFlagsFromString("--no-turbo-inlining");
    if (Number(process.versions.v8.split(".")[0]) >= 12) setFlagsFromString("--no-maglev-inlining");
    this.#session.connect();
    this.#session.on("Debugger.scriptParsed", ({ params }) => this.#addresses.set(params.url, params.sourceMapURL));
    this.#session.post("Profiler.enable");
    this.#session.post("Profiler.setSamplingInterval", { interval: SAMPLE_MICROSECONDS });
    // This profile is never read. Without one, V8 loses the names of some code that it compiles between batches.
    inspectorConsole.profile();
  }

  /** Returns the fields of a reply, whose profile `vitest_profiles.py` describes. */
  async batch(timer, iterations) {
    await this.#post("Profiler.start");
    const stop = () => this.#post("Profiler.stop");
    const [before, queuedBefore] = [performance.eventLoopUtilization(), queuedMilliseconds()];
    const { calls, elapsed } = await timer.batch(iterations).catch(async (error) => {
      await stop();
      throw error;
    });
    const queued = queuedMilliseconds() - queuedBefore;
    const { idle, active } = performance.eventLoopUtilization(before);
    const { profile: samples } = await stop();
    // Watching for waits slows every promise down, so it has a batch of its own.
    const waits = idle > LEAST_IDLE_SHARE * active ? await waitsDuring(() => timer.batch(calls)) : [];
    await this.#leadBack([...samples.nodes.map((node) => node.callFrame), ...waits.flatMap((each) => each.stack)]);
    const busy = Math.max(0, calls * elapsed - idle / 1e3) * Math.max(0, 1 - queued / (idle + active));
    return { profile: { samples, waits, busy }, calls };
  }

  async #leadBack(frames) {
    if (frames.some(({ url }) => url && !url.startsWith("node:") && !this.#addresses.has(url))) {
      for (const { url } of frames) this.#addresses.set(url, this.#addresses.get(url));
      await this.#post("Debugger.enable"); // which announces every script that is loaded
      await this.#post("Debugger.disable");
    }
    for (const frame of frames) {
      const entry = this.#mapOf(frame.url)?.findEntry(frame.lineNumber, frame.columnNumber);
      if (!entry?.originalSource) continue;
      const script = frame.url.startsWith("file:") ? fileURLToPath(frame.url) : frame.url;
      frame.url = new URL(entry.originalSource, pathToFileURL(script)).href;
      frame.lineNumber = entry.originalLine;
    }
  }

  #mapOf(script) {
    if (!this.#maps.has(script)) {
      const inline = script && this.#addresses.get(script)?.match(/^data:[^,]*;base64,(.*)/)?.[1];
      this.#maps.set(script, inline ? new SourceMap(JSON.parse(Buffer.from(inline, "base64").toString())) : null);
    }
    return this.#maps.get(script);
  }

  #post(method, parameters) {
    return new Promise((resolve, reject) =>
      this.#session.post(method, parameters, (error, result) => (error ? reject(error) : resolve(result))),
    );
  }
}

/** Returns how long this thread has waited for a processor, where the system says. */
function queuedMilliseconds() {
  try {
    return readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[1] / 1e6;
  } catch {
    return 0;
  }
}
