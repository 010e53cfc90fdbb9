// Vectors as wide as the instruction set that the including *.simd.c file is compiled for. They take C's arithmetic
// operators, with scalars too; comparisons give a VecMask of -1 and 0.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16 };
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t VecMask __attribute__((vector_size(4 * LANES)));
typedef uint32_t VecBits __attribute__((vector_size(4 * LANES)));
typedef float UnalignedVec __attribute__((vector_size(4 * LANES), aligned(4)));

#define VEC_INLINE static inline __attribute__((always_inline))

// Before a loop of LANES turns or fewer over an array that must stay in registers.
#define VEC_UNROLL _Pragma("GCC unroll 16")

// Runs `body(..., at, lanes)` over `count` items: on whole vectors, then once on what is left.
#define VEC_EACH(count, body, ...)                                                                                     \
    do {                                                                                                               \
        size_t at_ = 0, count_ = (count);                                                                              \
        for (; at_ + LANES <= count_; at_ += LANES)                                                                    \
            body(__VA_ARGS__, at_, LANES);                                                                             \
        if (at_ < count_)                                                                                              \
            body(__VA_ARGS__, at_, (int)(count_ - at_));                                                               \
    } while (0)

VEC_INLINE Vec vec_splat(float x) {
    return x - (Vec){0};
}

VEC_INLINE Vec vec_load(const float *from) {
    return *(const UnalignedVec *)from;
}

VEC_INLINE void vec_store(float *to, Vec x) {
    *(UnalignedVec *)to = x;
}

#if defined(__AVX2__) && !defined(__AVX512F__)
VEC_INLINE __m256i vec_first_lanes(int lanes) {
    return (__m256i)((VecMask){0, 1, 2, 3, 4, 5, 6, 7} < lanes);
}
#endif

// The first 1 to LANES floats, then zeros. Touches nothing beyond them.
VEC_INLINE Vec vec_load_part(const float *from, int lanes) {
    if (__builtin_constant_p(lanes) && lanes == LANES)
        return vec_load(from);
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps((__mmask16)((1U << lanes) - 1), from);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(from, vec_first_lanes(lanes));
#else
    return (Vec){from[0], lanes > 1 ? from[1] : 0, lanes > 2 ? from[2] : 0, lanes > 3 ? from[3] : 0};
#endif
}

VEC_INLINE void vec_store_part(float *to, Vec x, int lanes) {
    if (__builtin_constant_p(lanes) && lanes == LANES) {
        vec_store(to, x);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << lanes) - 1), x);
#elif defined(__AVX2__)
    // In pieces of 4, 2 and 1, since AMD's CPUs without AVX-512 run a masked store as microcode.
    __m128 rest = _mm256_castps256_ps128(x);
    if (lanes == LANES)
        vec_store(to, x);
    if (lanes & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
    }
    if (lanes & 2) {
        _mm_storel_pi((__m64 *)(to + (lanes & 4)), rest);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (lanes & 1)
        to[lanes - 1] = rest[0];
#else
    for (int lane = 0; lane < LANES; lane++)
        if (lane < lanes)
            to[lane] = x[lane];
#endif
}

VEC_INLINE Vec vec_select(VecMask mask, Vec yes, Vec no) {
    return (Vec)((mask & (VecMask)yes) | (~mask & (VecMask)no));
}

// Both give `b` when either is NaN.
VEC_INLINE Vec vec_min(Vec a, Vec b) {
#if defined(__AVX512F__)
    return _mm512_min_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_min_ps(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

VEC_INLINE Vec vec_max(Vec a, Vec b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

VEC_INLINE Vec vec_abs(Vec x) {
    return (Vec)((VecBits)x & 0x7fffffffU);
}

// x, negated where the top bit of `sign` is set.
VEC_INLINE Vec vec_flip(Vec x, VecBits sign) {
    return (Vec)((VecBits)x ^ (sign & 0x80000000U));
}

VEC_INLINE Vec vec_sqrt(Vec x) {
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(x);
#elif defined(__AVX2__)
    return _mm256_sqrt_ps(x);
#else
    return (Vec){__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
#endif
}

// 1 / √x, for positive and finite x.
VEC_INLINE Vec vec_rsqrt(Vec x) {
#if defined(__AVX512F__)
    Vec estimate = _mm512_rsqrt14_ps(x);
    return estimate * (1.5f - 0.5f * x * estimate * estimate);
#else
    return 1 / vec_sqrt(x);
#endif
}

VEC_INLINE float vec_sum(Vec x) {
#if defined(__AVX512F__)
    return _mm512_reduce_add_ps(x);
#elif defined(__AVX2__)
    return ((x[0] + x[4]) + (x[1] + x[5])) + ((x[2] + x[6]) + (x[3] + x[7]));
#else
    return (x[0] + x[2]) + (x[1] + x[3]);
#endif
}

// Interleaves the first halves of a and b into `low`, and their second halves into `high`.
VEC_INLINE void vec_zip(Vec a, Vec b, Vec *low, Vec *high) {
#if defined(__AVX512F__)
    *low = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    *high = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
#elif defined(__AVX2__)
    *low = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    *high = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
#else
    *low = (Vec){a[0], b[0], a[1], b[1]};
    *high = (Vec){a[2], b[2], a[3], b[3]};
#endif
}

// log2(LANES) rounds of zipping transpose a square block.
VEC_INLINE void vec_transpose(Vec rows[LANES]) {
    VEC_UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        Vec zipped[LANES];
        VEC_UNROLL
        for (int i = 0; i < LANES / 2; i++)
            vec_zip(rows[i], rows[i + LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        VEC_UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
}

// Lane i of the result is the sum of the lanes of rows[i], which are used up.
VEC_INLINE Vec vec_sums(Vec rows[LANES]) {
    VEC_UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        const int half = LANES / 2 / round;
        VEC_UNROLL
        for (int i = 0; i < LANES / 2; i++) {
            Vec low, high;
            if (i >= half)
                break;
            vec_zip(rows[i], rows[i + half], &low, &high);
            rows[i] = low + high;
        }
    }
    return rows[0];
}
