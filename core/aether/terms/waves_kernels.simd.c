#include "core/aether/terms/waves.h"
#include "core/kernels/vector_math.h"

typedef struct {
    Vec wave_vector[AXES], cosine, sine;
} Phases;

VEC_INLINE Phases phases_at(const Waves *waves, int dims, const Body *body, size_t at) {
    Phases phases;
    Vec phase = {0}, decay = {0};
    for (int axis = 0; axis < dims; axis++) {
        const Vec k = phases.wave_vector[axis] = vec_load(waves->wave_vector[axis] + at);
        phase += k * (float)body->position[axis];
        decay -= k * k * (float)(body->position_blur[axis] / 2);
    }
    vec_sincos(phase, &phases.sine, &phases.cosine);
    const Vec damping = vec_exp(decay);
    phases.cosine *= damping;
    phases.sine *= damping;
    return phases;
}

VEC_INLINE void sum_in(const Waves *waves, int dims, const Body *body, double *sum, double (*slope)[AXES],
                       bool slopes) {
    Vec sums[AXES] = {0}, derivatives[AXES][AXES] = {0};
    for (size_t at = 0; at < waves->count; at += LANES) {
        const Phases phases = phases_at(waves, dims, body, at);
        const Vec a = vec_load(waves->cosine + at), b = vec_load(waves->sine + at);
        const Vec value = a * phases.cosine + b * phases.sine, change = b * phases.cosine - a * phases.sine;
        for (int axis = 0; axis < dims; axis++) {
            const Vec direction = vec_load(waves->direction[axis] + at);
            sums[axis] += direction * value;
            for (int by = 0; slopes && by < dims; by++)
                derivatives[axis][by] += direction * change * phases.wave_vector[by];
        }
    }
    for (int axis = 0; axis < dims; axis++) {
        sum[axis] = vec_sum(sums[axis]);
        for (int by = 0; slopes && by < dims; by++)
            slope[axis][by] = vec_sum(derivatives[axis][by]);
    }
}

VEC_INLINE void sum_with(const Waves *waves, int dims, const Body *body, double *sum, double (*slope)[AXES]) {
    if (slope)
        sum_in(waves, dims, body, sum, slope, true);
    else
        sum_in(waves, dims, body, sum, slope, false);
}

static void sum(const Waves *waves, int dims, const Body *body, double *sum, double (*slope)[AXES]) {
    if (dims == 1)
        sum_with(waves, 1, body, sum, slope);
    else if (dims == 2)
        sum_with(waves, 2, body, sum, slope);
    else
        sum_with(waves, 3, body, sum, slope);
}

static void basis(const Waves *waves, const Body *body, float *cosines, float *sines) {
    for (size_t at = 0; at < waves->count; at += LANES) {
        const Phases phases = phases_at(waves, AXES, body, at);
        vec_store(cosines + at, phases.cosine);
        vec_store(sines + at, phases.sine);
    }
}

static void scale(size_t count, double factor, const float *restrict direction, const float *restrict basis,
                  double *restrict out) {
    for (size_t j = 0; j < count; j++)
        out[j] = factor * (double)(direction[j] * basis[j]);
}

const WaveKernels ISA_NAME(wave_kernels) = {.sum = sum, .basis = basis, .scale = scale};
