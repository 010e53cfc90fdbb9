// The networks' one small vector: x, y, z in a register, and zeros in what is left.
#pragma once

#include <stddef.h>

typedef float Quad __attribute__((vector_size(16)));

static inline float quad_sum(Quad a) {
    Quad halves = a + __builtin_shufflevector(a, a, 2, 3, 0, 1);
    return halves[0] + halves[1];
}

static inline float quad_dot(Quad a, Quad b) {
    return quad_sum(a * b);
}

static inline Quad quad_cross(Quad a, Quad b) {
    return (Quad){a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

// `dims` is 2 or 3, here and below.
static inline Quad quad_load(const float *from, int dims) {
    return (Quad){from[0], from[1], dims > 2 ? from[2] : 0};
}

static inline void quad_store(float *to, Quad a, int dims) {
    to[0] = a[0];
    to[1] = a[1];
    if (dims > 2)
        to[2] = a[2];
}

// Leaves short vectors almost as they are, and keeps all below `limit` in length.
static inline Quad quad_squash(Quad a, float limit) {
    return a / __builtin_sqrtf(1 + quad_dot(a, a) / (limit * limit));
}
