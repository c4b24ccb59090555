// Profiles batches of one benchmark with V8's sampler, and leads the functions back to the user's own sources.

import { Session } from "node:inspector";
import { SourceMap } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";

const SAMPLE_MICROSECONDS = 100;

export class Profiler {
  #session = new Session();
  #maps = new Map(); // by script, and null for one without a source map

  constructor() {
    this.#session.connect();
  }

  /** Returns the fields of a reply, whose profile is a .cpuprofile. */
  async batch(timer, iterations) {
    await this.#post("Profiler.enable");
    await this.#post("Profiler.setSamplingInterval", { interval: SAMPLE_MICROSECONDS });
    await this.#post("Profiler.start");
    const stop = () => this.#post("Profiler.stop");
    const { calls } = await timer.batch(iterations).catch(async (error) => {
      await stop();
      throw error;
    });
    const { profile } = await stop();
    const frames = profile.nodes.map((node) => node.callFrame).filter((frame) => frame.url);
    if (frames.some((frame) => !this.#maps.has(frame.scriptId))) await this.#readMaps(frames);
    for (const frame of frames) leadBack(frame, this.#maps.get(frame.scriptId));
    return { profile, calls };
  }

  async #readMaps(frames) {
    const addresses = new Map();
    const note = ({ params }) => addresses.set(params.scriptId, params.sourceMapURL);
    this.#session.on("Debugger.scriptParsed", note);
    await this.#post("Debugger.enable"); // which announces every script that is loaded
    await this.#post("Debugger.disable");
    this.#session.off("Debugger.scriptParsed", note);
    for (const { scriptId } of frames) addresses.set(scriptId, addresses.get(scriptId));
    for (const [script, address] of addresses) {
      const inline = address?.match(/^data:[^,]*;base64,(.*)/)?.[1];
      this.#maps.set(script, inline ? new SourceMap(JSON.parse(Buffer.from(inline, "base64").toString())) : null);
    }
  }

  #post(method, parameters) {
    return new Promise((resolve, reject) =>
      this.#session.post(method, parameters, (error, result) => (error ? reject(error) : resolve(result))),
    );
  }
}

function leadBack(frame, map) {
  const entry = map?.findEntry(frame.lineNumber, frame.columnNumber);
  if (!entry?.originalSource) return;
  const script = frame.url.startsWith("file:") ? fileURLToPath(frame.url) : frame.url;
  frame.url = new URL(entry.originalSource, pathToFileURL(script)).href;
  frame.lineNumber = entry.originalLine;
}
