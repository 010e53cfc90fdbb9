// A learned limit on the total acceleration, which starts well above any seen. Motors, muscles and simulators all have
// one, and it keeps a forecast that leaves the data from blowing up.
#pragma once

#include <math.h>

#include "core/aether/model/model_parts.h"

void ceiling_declare(Model *model);

float ceiling_of(const Model *model);

// What the ceiling does to a force: it multiplies it by (1 + x¹⁶)^(-1/16), with x = |force| / ceiling.
typedef struct {
    float factor;
    float grip; // from 0 far below the ceiling to 1 far above: the factor's elasticity to it
} Clipping;

static inline Clipping ceiling_clipping(Quad force, float ceiling) {
    const float square = quad_dot(force, force) / (ceiling * ceiling);
    // Beyond these bounds the formula and its limits agree in float32.
    if (square < 0.125f)
        return (Clipping){1, 0};
    if (square > 8)
        return (Clipping){1 / sqrtf(square), 1};
    const float fourth = square * square, eighth = fourth * fourth, power = eighth * eighth;
    return (Clipping){1 / sqrtf(sqrtf(sqrtf(sqrtf(1 + power)))), power / (1 + power)};
}

static inline Quad ceiling_apply(Quad force, float ceiling) {
    return force * ceiling_clipping(force, ceiling).factor;
}

// Turns `d_forces` from the gradient after ceiling_apply into that before it, and adds to `gradient`.
void ceiling_backward(const Model *model, float ceiling, int count, const Quad *forces, Quad *d_forces,
                      float *gradient);
