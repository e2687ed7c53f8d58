/* Each .c file here is a program that exercises one kernel and prints its results with `show`.
   test_kernel_builds.py runs it for every CPU and compares what it prints. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

/* Exactly as large as asked, so that ASan sees any overrun, and NaN until written. Free it. */
static inline void *buffer(size_t count, size_t size) {
    return memset(malloc(count * size), 0xff, count * size);
}

/* Evenly spread over [-1, 1), and the same on every CPU and in test_kernel_builds.py. Free it. */
static inline float *noise(size_t count, uint32_t seed) {
    float *values = buffer(count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u;
        values[i] = (float)(seed >> 8) / (1 << 23) - 1;
    }
    return values;
}

static inline void show(double value) {
    printf("%.9g\n", value);
}

static inline void show_all(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        show(values[i]);
}
