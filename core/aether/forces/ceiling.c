#include "core/aether/forces/ceiling.h"

#define HEADROOM 2.0      // over the strongest acceleration seen, which is a mean over a frame
#define CEILING_RATE 3.0f // makes its logarithm learn faster

void ceiling_declare(Model *model) {
    model->ceiling = parameters_declare(&model->parameters, (Parameter){.rows = 1}, "ceiling.log");
}

float ceiling_of(const Model *model) {
    const double start = HEADROOM * model->scales.strongest / units_acceleration(&model->units);
    return (float)start * expf(CEILING_RATE * model->parameters.values[model->ceiling]);
}

void ceiling_backward(const Model *model, float ceiling, int count, const Quad *forces, Quad *d_forces,
                      float *gradient) {
    for (int i = 0; i < count; i++) {
        const Clipping clipping = ceiling_clipping(forces[i], ceiling);
        if (clipping.grip == 0)
            continue;
        const float lost = clipping.factor * clipping.grip * quad_dot(d_forces[i], forces[i]);
        d_forces[i] = clipping.factor * d_forces[i] - lost / quad_dot(forces[i], forces[i]) * forces[i];
        gradient[model->ceiling] += CEILING_RATE * lost;
    }
}
