#include "work.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int CHECKSUM_WORK = 60;
constexpr int PARSE_WORK = 40;
constexpr int ALLOCATE_WORK = 200;
constexpr int DERIVE_WORK = 2000000;
constexpr int POLL_WORK = 20;
constexpr int LOOKUP_WORK = 2000;
constexpr int SORT_WORK = 20;
constexpr int COPY_WORK = 100;
constexpr int SIMULATE_WORK = 1000000000;
constexpr int MULTIPLY_WORK = 20;
constexpr int FORMAT_WORK = 200;
constexpr int RECURSE_WORK = 20;

// The compiler must take it that this reads and writes all memory, so it keeps every repeat.
static void keep(const void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

// Each step needs the one before, so no processor overlaps them.
__attribute__((noinline)) static uint64_t mix(uint64_t state, int steps) {
  for (int i = 0; i < steps; i++) state = (state ^ state >> 29) * 0x9e3779b97f4a7c15;
  return state;
}

uint64_t checksum(uint64_t state) { return mix(state, CHECKSUM_WORK); }

uint64_t parse(const char* line) {
  uint64_t total = 0;
  for (int i = 0; i < PARSE_WORK; i++) {
    keep(line);
    uint64_t field = 0;
    for (const char* letter = line; *letter; letter++) {
      if (*letter == ',') {
        total += field;
        field = 0;
      } else {
        field = 10 * field + (*letter - '0');
      }
    }
  }
  return total;
}

void allocate() {
  for (int i = 0; i < ALLOCATE_WORK; i++) {
    char* blocks[16];
    for (int k = 0; k < 16; k++) blocks[k] = new char[24 + 40 * k];
    keep(blocks);
    for (char* block : blocks) delete[] block;
  }
}

static void* derive_one(void* key) {
  *static_cast<uint64_t*>(key) = mix(*static_cast<uint64_t*>(key), DERIVE_WORK);
  return nullptr;
}

uint64_t derive(uint64_t state) {
  uint64_t keys[2] = {state, state + 1};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) {
    if (pthread_create(&threads[i], nullptr, derive_one, &keys[i])) abort();
  }
  for (pthread_t thread : threads) pthread_join(thread, nullptr);
  return keys[0] ^ keys[1];
}

void poll_device() {
  for (int i = 0; i < POLL_WORK; i++) usleep(200);
}

// Returns one cycle through all its places.
const uint32_t* build_index() {
  static uint32_t index[4096];
  uint64_t state = 1;
  for (uint32_t i = 0; i < 4096; i++) {
    state = mix(state, 20000);
    uint32_t other = i ? state % i : 0;
    index[i] = index[other];
    index[other] = i;
  }
  return index;
}

uint32_t lookup(const uint32_t* index, uint32_t key) {
  for (int i = 0; i < LOOKUP_WORK; i++) key = index[key];
  return key;
}

static int compare(const void* left, const void* right) {
  return *static_cast<const int*>(left) - *static_cast<const int*>(right);
}

void sort(const int* numbers, int* scratch, size_t count) {
  for (int i = 0; i < SORT_WORK; i++) {
    memcpy(scratch, numbers, count * sizeof(int));
    qsort(scratch, count, sizeof(int), compare);
  }
}

void copy(const char* source, char* target, size_t size) {
  for (int i = 0; i < COPY_WORK; i++) {
    memcpy(target, source, size);
    keep(target);
  }
}

uint64_t simulate(uint64_t state) { return mix(state, SIMULATE_WORK); }

void multiply(const double (&matrix)[16][16], double (&product)[16][16]) {
  for (int i = 0; i < MULTIPLY_WORK; i++) {
    for (int row = 0; row < 16; row++) {
      for (int column = 0; column < 16; column++) {
        double sum = 0;
        for (int k = 0; k < 16; k++) sum += matrix[row][k] * matrix[k][column];
        product[row][column] = sum;
      }
    }
    keep(product);
  }
}

void format(char* text, size_t size, double price) {
  for (int i = 0; i < FORMAT_WORK; i++) snprintf(text, size, "%10.2f for %.1f kg", price, price / 7);
}

static uint64_t paths(int stairs) { return stairs < 2 ? 1 : paths(stairs - 1) + paths(stairs - 2); }

uint64_t recurse(int stairs) {
  uint64_t total = 0;
  for (int i = 0; i < RECURSE_WORK; i++) {
    keep(&stairs);
    total += paths(stairs);
  }
  return total;
}
