import { bench } from "vitest";
import { length } from "./length.js";
import { format, multiply, recurse, simulate } from "./work.js";

const matrix = Float64Array.from({ length: 256 }, (_, i) => i / 7);
const product = new Float64Array(256);
// Results are kept, or the compiler might drop the work.
const kept = new Int32Array([1, 0]);

bench("simulate", () => void (kept[0] = simulate(kept[0])), length);
bench("multiply", () => multiply(matrix, product), length);
bench("format", () => void (kept[1] = format(12345.678)), length);
bench("recurse", () => void (kept[1] = recurse(14)), length);
