// Arrays of floats for numerical tests.
#pragma once

#include "core/base/arena.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"

// Runs the statement that follows with `kernels` set to each table this CPU has.
#define EACH_ISA(kernels)                                                                                              \
    for (Isa isa_ = ISA_BASELINE; isa_ < ISA_COUNT; isa_++)                                                            \
        for (const Kernels *(kernels) = kernels_for(isa_); (kernels); (kernels) = NULL)

// The best float32 kernels, which kernels_select also gives from now on. Finite differences need them.
const Kernels *use_float32(void);

// Standard normal.
float *random_floats(Arena *arena, Random *random, size_t count);

// Fails unless each difference is within `tolerance` times the largest expected magnitude.
void assert_floats_match(const char *what, const float *actual, const float *expected, size_t count, double tolerance);

// Σ a × b.
double floats_dot(const float *a, const float *b, size_t count);

// Checks `gradient` against central differences of `loss`, along one random direction through `values`.
void assert_gradient(const char *what, double (*loss)(void *context), void *context, float *values,
                     const float *gradient, size_t count);
