// The code under test. Each function takes time in proportion to its constant.
#pragma once
#include <stddef.h>
#include <stdint.h>

uint64_t checksum(uint64_t state);
uint64_t parse(const char* line);
void allocate();
uint64_t derive(uint64_t state);
void poll_device();
const uint32_t* build_index();
uint32_t lookup(const uint32_t* index, uint32_t key);
void sort(const int* numbers, int* scratch, size_t count);
void copy(const char* source, char* target, size_t size);
uint64_t simulate(uint64_t state);
void multiply(const double (&matrix)[16][16], double (&product)[16][16]);
void format(char* text, size_t size, double price);
uint64_t recurse(int stairs);
