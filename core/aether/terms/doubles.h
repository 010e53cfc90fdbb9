// Vectors of doubles, for *.simd.c files.
#pragma once

#include "core/kernels/vector.h"

enum { DOUBLES = LANES / 2 };
typedef double Doubles __attribute__((vector_size(8 * DOUBLES), aligned(8)));

VEC_INLINE Doubles doubles_load(const double *from) {
    return *(const Doubles *)from;
}

VEC_INLINE double doubles_sum(Doubles x) {
    VEC_UNROLL
    for (int half = DOUBLES / 2; half > 0; half /= 2) {
        VEC_UNROLL
        for (int lane = 0; lane < half; lane++)
            x[lane] += x[lane + half];
    }
    return x[0];
}
