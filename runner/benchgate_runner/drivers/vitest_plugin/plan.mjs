// What Vitest's main process and its workers share: the plan from vitest.py, and the pipes of resident.py.

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";

export const plan = JSON.parse(readFileSync(process.env.BENCHGATE_VITEST_PLAN, "utf8"));

const { BENCHGATE_REQUESTS: requests, BENCHGATE_REPLIES: replies } = process.env;
const buffer = Buffer.alloc(1 << 16);
// Opened before any reply: after the last one the pipe has no writer, and opening it would wait for ever.
const pipe = requests && (await open(requests));

/** Returns the next request, or null at their end. Each waits for its reply, so none is ever read ahead. */
export async function nextRequest() {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== "\n".charCodeAt(0)) {
    const { bytesRead } = await pipe.read(buffer);
    if (!bytesRead) return null;
    chunks.push(Buffer.from(buffer.subarray(0, bytesRead)));
  }
  const last = JSON.parse(Buffer.concat(chunks).toString().trimEnd().split("\n").at(-1));
  return "names" in last ? nextRequest() : last;
}

export function reply(fields) {
  appendFileSync(replies, `${JSON.stringify(fields)}\n`);
}

/** Leaves a request that has been read, but not answered, for the process that goes on. */
export function handOver(request) {
  writeFileSync(`${requests}.unanswered`, JSON.stringify(request));
}

export function takeOver() {
  return JSON.parse(readFileSync(`${requests}.unanswered`, "utf8"));
}
