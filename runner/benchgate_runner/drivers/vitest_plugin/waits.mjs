// Finds what an asynchronous benchmark waits for. V8's sampler sees no stack while the event loop is idle.

import { createHook } from "node:async_hooks";
import { performance } from "node:perf_hooks";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";

const DEEPEST_STACK = 50;

/** Returns the loop's idle seconds, each with the stack that started the timer or request which ended them. */
export async function waitsDuring(work) {
  const stacks = new Map();
  const waits = [];
  let idleSoFar = performance.nodeTiming.idleTime;
  const hook = createHook({
    init: function init(id, type) {
      if (type !== "PROMISE") stacks.set(id, callersOf(init));
    },
    before(id) {
      const idle = performance.nodeTiming.idleTime - idleSoFar;
      idleSoFar += idle;
      if (idle > 0 && stacks.has(id)) waits.push({ stack: stacks.get(id).map(asFrame), seconds: idle / 1e3 });
    },
  }).enable();
  await work().finally(() => hook.disable());
  return waits;
}

/** Returns the calls that led to a function, the outermost first. */
function callersOf(callee) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, calls) => calls, stackTraceLimit: DEEPEST_STACK });
  const holder = {};
  Error.captureStackTrace(holder, callee);
  const calls = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return calls.filter((each) => each.getFileName() !== "node:internal/async_hooks").reverse();
}

/** Returns a call as the sampler would name its function. */
function asFrame(call) {
  const file = call.getFileName() ?? "";
  return {
    functionName: call.getFunctionName() ?? "",
    url: isAbsolute(file) ? pathToFileURL(file).href : file,
    lineNumber: (call.getEnclosingLineNumber() ?? 0) - 1,
    columnNumber: (call.getEnclosingColumnNumber() ?? 0) - 1,
  };
}
