import { bench } from "vitest";
import { length } from "./length.js";
import { allocate, buildIndex, checksum, copy, derive, lookup, parse, poll, sort } from "./work.js";

const line = `[${"7,1024,33,918273,".repeat(20)}0]`;
const numbers = Array.from({ length: 200 }, (_, i) => (i * 7919) % 257);
const source = new Uint8Array(131072).fill(120);
const target = new Uint8Array(131072);
const chains = [];
// Results are kept, or the compiler might drop the work.
const kept = new Int32Array([1, 0, 0]);
let index;

bench("checksum", () => void (kept[0] = checksum(kept[0])), length);
bench("parse", () => void (kept[1] = parse(line)), length);
bench("allocate", () => allocate(chains), length);
bench("derive", async () => void (await derive()), length);
bench("poll", async () => await poll(), length);
bench("lookup", () => void (kept[2] = lookup(index, kept[2])), {
  ...length,
  setup: () => void (index ??= buildIndex()),
});
bench("sort", () => void (kept[1] = sort(numbers)), length);
bench("copy", () => copy(source, target), length);
