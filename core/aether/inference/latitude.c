#include "core/aether/inference/latitude.h"

#include "core/aether/terms/formulas.h"
#include "core/base/numbers.h"

static const double MOST_ANISOTROPY = 20; // of the diffusion
static const double NOISE_STEP = 12;      // a variance changes by at most this factor in a step
static const double SHUTTER = 0.38;       // an open shutter acts as a tracker variance of -D/3; beyond -D/2 nothing can

static double least_noise(const ForceModel *model, size_t weight) {
    const double floor = square(NOISE_FLOOR * model->space.force);
    if (weight >= WEIGHT_TRACKER && weight < WEIGHT_VELOCIMETER && model->space.order == 1)
        return -SHUTTER * model->weights[weight - WEIGHT_TRACKER + WEIGHT_DIFFUSION];
    // Beside one axis whose diffusion stands for a missing force, exact ones would rule out any smooth field.
    double widest = 0;
    for (int axis = 0; weight < WEIGHT_OWN_ERROR && axis < model->space.dims; axis++)
        widest = fmax(widest, model->weights[WEIGHT_DIFFUSION + axis]);
    return weight < WEIGHT_TRACKER ? fmax(floor, widest / MOST_ANISOTROPY) : floor / 300;
}

void noise_raise_to_floor(ForceModel *model) {
    for (size_t weight = 0; weight < NOISE_WEIGHTS; weight++)
        model->weights[weight] = fmax(model->weights[weight], least_noise(model, weight));
}

static Latitude noise_latitude(const ForceModel *model, size_t weight) {
    const double value = model->weights[weight], least = least_noise(model, weight);
    const bool diffusion = weight < WEIGHT_TRACKER;
    const size_t axis = (weight - (diffusion ? WEIGHT_DIFFUSION : WEIGHT_TRACKER)) % AXES;
    // Each noise may grow to matter beside the others in one step, however small it has become.
    const double others = model->weights[(weight < WEIGHT_OWN_ERROR ? WEIGHT_TRACKER : WEIGHT_DIFFUSION) + axis];
    const double room = (NOISE_STEP - 1) * fabs(value) +
                        fabs(others) / (model->space.order == 1 || weight == WEIGHT_OWN_ERROR ? 2 : 100);
    const bool is_signed = !diffusion && model->space.order == 1;
    const double low = is_signed ? (value > others ? value / NOISE_STEP : least) : fmax(least, value / NOISE_STEP);
    return (Latitude){.low = fmin(low, value), .high = value + room, .deviation = 3 * (fabs(value) + room)};
}

Latitude free_weight_latitude(const ForceModel *model, const Formulas *formulas, FreeWeight one, double damping) {
    const size_t weight = one.weight;
    const double value = model->weights[weight];
    if (weight < NOISE_WEIGHTS)
        return noise_latitude(model, weight);
    if (weight == WEIGHT_LAG)
        return (Latitude){.low = -1, .high = 1, .deviation = 0.3 * damping};
    if (weight == WEIGHT_LIMIT)
        return (Latitude){.low = value - 0.05, .high = value + 0.05, .deviation = 0.05 * damping};
    if (weight < WEIGHT_UNKNOWNS + model->unknown_count) {
        const FormulaSymbol *unknown = &formulas->unknowns[weight - WEIGHT_UNKNOWNS];
        const double deviation = 10 * fabs(value) + (one.information > 0 ? 100 / sqrt(one.information) : 0);
        return (Latitude){.low = unknown->min, .high = unknown->max, .deviation = deviation * square(damping)};
    }
    // A step's error is of second order in its length, and has to stay below the noise.
    const double deviation =
        exp(one.log_variance / 2) * damping * fmin(sqrt(force_model_noise(model) / model->space.force), 1);
    return (Latitude){.low = value - 2 * deviation, .high = value + 2 * deviation, .deviation = deviation};
}
