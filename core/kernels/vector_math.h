// Elementary functions of vectors, good to a few float32 roundings. NaN stays NaN. Polynomials are minimax fits.
#pragma once

#include <math.h>

#include "core/kernels/kernels.h"
#include "core/kernels/vector.h"

// Adding this to a float below 2²² rounds it to an integer, and leaves that integer in the sum's low bits.
#define VEC_ROUNDER 12582912.0f
enum { FLOAT_MANTISSA_BITS = 23 };

// 2ˣ on [0, 1].
VEC_INLINE Vec vec_exp2_fraction(Vec x) {
    return 1 + x * (0.693151312f + x * (0.240164453f + x * (0.0557999018f + x * (0.0090170466f + x * 0.00186712225f))));
}

VEC_INLINE Vec vec_exp2(Vec x) {
#if defined(__AVX512F__)
    return _mm512_scalef_ps(vec_exp2_fraction(_mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)), x);
#else
    // At the two limits the power's exponent bits read as zero and infinity.
    x = vec_min(vec_splat(128.5f), vec_max(vec_splat(-126.5f), x));
    Vec rounded = (x - 0.5f) + VEC_ROUNDER;
    Vec power = (Vec)(((VecBits)rounded + 127) << FLOAT_MANTISSA_BITS);
    return vec_exp2_fraction(x - (rounded - VEC_ROUNDER)) * power;
#endif
}

VEC_INLINE Vec vec_exp(Vec x) {
    return vec_exp2(x * (float)M_LOG2E);
}

// For positive, normal x = 2ⁿ m, with m within √2 of 1: ln m = 2 artanh((m - 1) / (m + 1)).
VEC_INLINE Vec vec_log(Vec x) {
    VecMask n = (VecMask)((VecBits)x - (VecBits)vec_splat((float)M_SQRT1_2)) >> FLOAT_MANTISSA_BITS;
    Vec m = (Vec)((VecBits)x - ((VecBits)n << FLOAT_MANTISSA_BITS));
    Vec s = (m - 1) / (m + 1), s2 = s * s;
    Vec series = s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
    return __builtin_convertvector(n, Vec) * (float)M_LN2 + (series + x * 0); // x × 0 carries a NaN over
}

typedef struct {
    Vec above, below;
} VecRatio;

// An activation's exponent is held within this, so that the ratio below stays a normal number.
#define VEC_LARGEST_EXPONENT 80.0f

// exp(rate × x) = 2ⁿ exp(r), with r = f ln 2, |f| ≤ 1/2, and exp(r) = (even + odd) / (even - odd) by Padé's
// approximant: even = 120 + 12 r² and odd = 60 r + r³. An activation divides anyway, so this is cheaper than a
// polynomial.
VEC_INLINE VecRatio vec_exp_ratio(float rate, Vec x) {
    const float to_base_two = (float)(rate * M_LOG2E);
    Vec rounded = x * to_base_two + VEC_ROUNDER, f = x * to_base_two - (rounded - VEC_ROUNDER), square = f * f;
    Vec even = (float)(120 * M_LOG2E * M_LOG2E * M_LOG2E) + (float)(12 * M_LOG2E) * square;
    Vec odd_over_f = (float)(60 * M_LOG2E * M_LOG2E) + square;
    return (VecRatio){.above = (Vec)((VecBits)(even + odd_over_f * f) + ((VecBits)rounded << FLOAT_MANTISSA_BITS)),
                      .below = even - odd_over_f * f};
}

VEC_INLINE Vec vec_silu(Vec x, Vec *slope) {
    x = vec_max(vec_splat(-VEC_LARGEST_EXPONENT), x);
    VecRatio decay = vec_exp_ratio(-1, vec_min(vec_splat(VEC_LARGEST_EXPONENT), x));
    Vec sigmoid = decay.below / (decay.below + decay.above), y = x * sigmoid;
    *slope = sigmoid + y * (1 - sigmoid);
    return y;
}

// The error is absolute, about 2e-7, even near zero.
VEC_INLINE Vec vec_tanh(Vec x) {
    const Vec limit = vec_splat(VEC_LARGEST_EXPONENT / 2);
    VecRatio growth = vec_exp_ratio(2, vec_min(limit, vec_max(-limit, x)));
    return (growth.above - growth.below) / (growth.above + growth.below);
}

// Accurate up to |x| of about 1e5. Beyond 1e7, where floats are radians apart, the results are merely within ±1.
VEC_INLINE void vec_sincos(Vec x, Vec *sine, Vec *cosine) {
    Vec rounded = x * (float)M_1_PI + VEC_ROUNDER, half_turns = rounded - VEC_ROUNDER;
    // π in three parts, the first two short enough for their products to be exact.
    Vec r = x - half_turns * 3.140625f - half_turns * 9.67025756835938e-4f - half_turns * 6.27832957e-7f;
    r = vec_min(vec_splat(2), vec_max(vec_splat(-2), r));
    Vec r2 = r * r;
    Vec s = r + r * r2 * (-0.166666571f + r2 * (0.00833301731f + r2 * (-0.000198066166f + r2 * 2.60005791e-06f)));
    Vec c = 1 + r2 * (-0.499999323f + r2 * (0.0416639897f + r2 * (-0.00138559288f + r2 * 2.31944246e-05f)));
    VecBits odd = (VecBits)rounded << 31;
    *sine = vec_flip(s, odd);
    *cosine = vec_flip(c, odd);
}

// A zero of either sign counts as positive, so the angle of (0, 0) is 0.
VEC_INLINE Vec vec_atan2(Vec y, Vec x) {
    VecMask steep = vec_abs(y) > vec_abs(x);
    Vec larger = vec_max(vec_splat(1e-30f), vec_abs(vec_select(steep, y, x)));
    Vec t = vec_abs(vec_select(steep, x, y)) / larger, t2 = t * t;
    Vec high = 0.0979426097f + t2 * (-0.0577740089f + t2 * (0.0230404637f + t2 * -0.00435550597f));
    Vec angle = t + t * t2 * (-0.333316591f + t2 * (0.199627052f + t2 * (-0.139765906f + t2 * high)));
    angle = vec_select(steep, (float)M_PI_2 - angle, angle);
    angle = vec_select(x < 0, (float)M_PI - angle, angle);
    return vec_flip(angle, (VecBits)(y < 0));
}

// Returns the activation of x, and sets its derivative.
VEC_INLINE Vec vec_activate(Activation activation, Vec x, Vec *slope) {
    Vec y = x;
    *slope = vec_splat(1);
    if (activation == ACTIVATION_SILU) {
        y = vec_silu(x, slope);
    } else if (activation == ACTIVATION_TANH) {
        y = vec_tanh(x);
        *slope = 1 - y * y;
    } else if (activation == ACTIVATION_SIN) {
        vec_sincos(x, &y, slope);
    }
    return y;
}
