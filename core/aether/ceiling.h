// A learned limit on the total acceleration, which starts well above any seen. Motors, muscles and simulators all have
// one, and it keeps a forecast that leaves the data from blowing up.
#pragma once

#include "core/aether/model_parts.h"

void ceiling_declare(Model *model);

float ceiling_of(const Model *model);

// (|force| / ceiling)¹⁶, so the corner is sharp; 0 where that is too small to matter.
static inline float ceiling_excess(Quad force, float ceiling) {
    float power = quad_dot(force, force) / (ceiling * ceiling);
    if (!(power > 0.125f))
        return 0;
    power = power < 1e4f ? power : 1e4f;
    power *= power;
    power *= power;
    return power * power;
}

static inline float ceiling_factor(float excess) {
    return 1 / __builtin_sqrtf(__builtin_sqrtf(__builtin_sqrtf(__builtin_sqrtf(1 + excess))));
}

static inline Quad ceiling_apply(Quad force, float ceiling) {
    const float excess = ceiling_excess(force, ceiling);
    return excess > 0 ? force * ceiling_factor(excess) : force;
}

// Turns `d_forces` from the gradient after ceiling_apply into that before it, and adds to `gradient`.
void ceiling_backward(const Model *model, float ceiling, int count, const Quad *forces, Quad *d_forces,
                      float *gradient);
