// The code under test. Each function takes time in proportion to its constant.
import { pbkdf2 } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

const CHECKSUM_WORK = 2000;
const PARSE_WORK = 40;
const ALLOCATE_WORK = 2000;
const DERIVE_WORK = 20000;
const POLL_WORK = 10;
const LOOKUP_WORK = 20000;
const SORT_WORK = 20;
const COPY_WORK = 100;
const SIMULATE_WORK = 600000000;
const MULTIPLY_WORK = 20;
const FORMAT_WORK = 200;
const RECURSE_WORK = 20;

// Each step needs the one before, so no processor overlaps them.
function mix(state, steps) {
  for (let i = 0; i < steps; i++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
  return state;
}

export function checksum(state) {
  return mix(state, CHECKSUM_WORK);
}

export function parse(line) {
  let total = 0;
  for (let i = 0; i < PARSE_WORK; i++) total += JSON.parse(line).length;
  return total;
}

export function allocate(chains) {
  for (let i = 0; i < ALLOCATE_WORK; i++) {
    let chain = null;
    for (let number = 0; number < 8; number++) chain = { number, next: [chain] };
    chains[i % 8] = chain;
  }
}

// Node's own pool of threads runs both at once.
export function derive() {
  return Promise.all(["a", "b"].map((key) => promisify(pbkdf2)(key, "salt", DERIVE_WORK, 32, "sha256")));
}

export async function poll() {
  for (let i = 0; i < POLL_WORK; i++) await setTimeout(1);
}

// Returns one cycle through all its places.
export function buildIndex() {
  const index = new Int32Array(4096);
  for (let i = 1, state = 1; i < index.length; i++) {
    state = mix(state, 20000);
    const other = (state >>> 0) % i;
    index[i] = index[other];
    index[other] = i;
  }
  return index;
}

export function lookup(index, key) {
  for (let i = 0; i < LOOKUP_WORK; i++) key = index[key];
  return key;
}

export function sort(numbers) {
  let total = 0;
  for (let i = 0; i < SORT_WORK; i++) total += numbers.slice().sort((left, right) => left - right)[1];
  return total;
}

export function copy(source, target) {
  for (let i = 0; i < COPY_WORK; i++) target.set(source);
}

export function simulate(state) {
  return mix(state, SIMULATE_WORK);
}

export function multiply(matrix, product) {
  for (let i = 0; i < MULTIPLY_WORK; i++) {
    for (let place = 0; place < 256; place++) {
      let sum = 0;
      for (let k = 0; k < 16; k++) sum += matrix[(place & 240) + k] * matrix[16 * k + (place & 15)];
      product[place] = sum;
    }
  }
}

export function format(price) {
  let length = 0;
  for (let i = 0; i < FORMAT_WORK; i++) length += (price + i).toFixed(2).padStart(12).toUpperCase().length;
  return length;
}

export function recurse(stairs) {
  let total = 0;
  for (let i = 0; i < RECURSE_WORK; i++) total += paths(stairs);
  return total;
}

function paths(stairs) {
  return stairs < 2 ? 1 : paths(stairs - 1) + paths(stairs - 2);
}
