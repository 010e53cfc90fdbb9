// A Vec as several Quads side by side, for *.simd.c files that work on that many objects or edges at once.
#pragma once

#include "core/aether/graph/quad.h"
#include "core/kernels/vector.h"

enum { QUADS = LANES / 4 };

// Shuffles each Quad alike: 0 to 3 pick from its part of `a`, and 4 to 7 from its part of `b`.
#define QUADS_LANE(quad, i) (4 * (quad) + (i) % 4 + (i) / 4 * LANES)
#define QUADS_LANES(quad, i, j, k, l) QUADS_LANE(quad, i), QUADS_LANE(quad, j), QUADS_LANE(quad, k), QUADS_LANE(quad, l)
#if defined(__AVX512F__)
#define QUADS_SHUFFLE(a, b, ...)                                                                                       \
    __builtin_shufflevector(a, b, QUADS_LANES(0, __VA_ARGS__), QUADS_LANES(1, __VA_ARGS__),                            \
                            QUADS_LANES(2, __VA_ARGS__), QUADS_LANES(3, __VA_ARGS__))
#elif defined(__AVX2__)
#define QUADS_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, QUADS_LANES(0, __VA_ARGS__), QUADS_LANES(1, __VA_ARGS__))
#else
#define QUADS_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#endif

// Component i of each Quad, in all four of its lanes.
#define QUADS_COMPONENT(a, i) QUADS_SHUFFLE(a, a, i, i, i, i)

VEC_INLINE Vec quads_gather(const Quad *table, const uint32_t index[QUADS]) {
#if defined(__AVX512F__)
    Vec quads = _mm512_broadcast_f32x4(table[index[0]]);
    quads = _mm512_insertf32x4(quads, table[index[1]], 1);
    quads = _mm512_insertf32x4(quads, table[index[2]], 2);
    return _mm512_insertf32x4(quads, table[index[3]], 3);
#elif defined(__AVX2__)
    return _mm256_set_m128(table[index[1]], table[index[0]]);
#else
    return table[index[0]];
#endif
}

VEC_INLINE Vec quads_splat(Quad a) {
#if defined(__AVX512F__)
    return _mm512_broadcast_f32x4(a);
#else
    return quads_gather(&a, (uint32_t[QUADS]){0});
#endif
}

VEC_INLINE void quads_split(Vec a, Quad quads[QUADS]) {
#if defined(__AVX512F__)
    quads[0] = _mm512_castps512_ps128(a);
    quads[1] = _mm512_extractf32x4_ps(a, 1);
    quads[2] = _mm512_extractf32x4_ps(a, 2);
    quads[3] = _mm512_extractf32x4_ps(a, 3);
#else
    memcpy(quads, &a, sizeof a);
#endif
}

VEC_INLINE Quad quads_total(Vec a) {
    Quad quads[QUADS];
    quads_split(a, quads);
    for (int i = 1; i < QUADS; i++)
        quads[0] += quads[i];
    return quads[0];
}

// Each Quad's dot product, in all four of its lanes.
VEC_INLINE Vec quads_dot(Vec a, Vec b) {
    Vec sum = a * b;
    sum += QUADS_SHUFFLE(sum, sum, 2, 3, 0, 1);
    return sum + QUADS_SHUFFLE(sum, sum, 1, 0, 3, 2);
}

// The sums of each Quad of a, b, c and d, as that Quad's four components.
VEC_INLINE Vec quads_sums(Vec a, Vec b, Vec c, Vec d) {
    const Vec front = QUADS_SHUFFLE(a, b, 0, 4, 1, 5) + QUADS_SHUFFLE(a, b, 2, 6, 3, 7);
    const Vec back = QUADS_SHUFFLE(c, d, 0, 4, 1, 5) + QUADS_SHUFFLE(c, d, 2, 6, 3, 7);
    return QUADS_SHUFFLE(front, back, 0, 1, 4, 5) + QUADS_SHUFFLE(front, back, 2, 3, 6, 7);
}
