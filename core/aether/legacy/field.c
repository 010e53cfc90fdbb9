// The field network reads sine waves of position, and the class's embedding multiplies its last hidden layer.
#include <math.h>

#include "core/aether/legacy/legacy.h"
#include "core/base/numbers.h"

// The acceleration one unit of length away from a source of strength 1, as a share of the typical one.
#define SOURCE_SCALE 0.1f
#define SCENE_SOURCE_SCALE 1.0f

static void tile_forward(const LegacyModel *model, LegacyWorkspace *workspace, const Objects *objects, int first,
                         Quad *field) {
    const Parameters *parameters = &model->base.parameters;
    const int rows = MIN(FIELD_TILE, objects->count - first), dims = model->units.dims, states = model->field.states;
    FieldTape *tape = &workspace->field;
    float *places = tape->outputs; // which are not yet in use
    for (int i = 0; i < rows; i++) {
        float *state = tape->states + i * states;
        const Quad place = objects->positions[first + i] - workspace->centre;
        quad_store(state, objects->positions[first + i], dims);
        quad_store(state + dims, objects->velocities[first + i], dims);
        if (model->field.dynamic)
            quad_store(state + 2 * dims, place, dims);
        quad_store(places + i * dims, place, dims);
    }
    dense_forward(parameters, &model->waves, rows, places, ACTIVATION_SIN, tape->extras, NULL);
    float *hidden = field_hidden_forward(&model->field, parameters, tape, rows, false);
    for (int i = 0; i < rows; i++)
        for (int k = 0; k < FIELD_WIDTH; k++)
            *hidden++ *= parameters->values[model->embedding + (size_t)objects->classes[first + i] * FIELD_WIDTH + k];
    field_output_forward(&model->field, parameters, tape, rows);
    for (int i = 0; i < rows; i++) {
        const Quad *columns =
            (const Quad *)(parameters->values + model->linear) + objects->classes[first + i] * (states + 1);
        Quad linear = columns[states];
        for (int k = 0; k < states; k++)
            linear += columns[k] * tape->states[i * states + k];
        field[first + i] = model->acceleration * (quad_load(tape->outputs + i * dims, dims) + linear);
    }
}

void legacy_field_forward(const LegacyModel *model, LegacyWorkspace *workspace, const Objects *objects, Quad *field) {
    for (int first = 0; first < objects->count; first += FIELD_TILE)
        tile_forward(model, workspace, objects, first, field);
    const PointSources sources = {.count = model->source_count,
                                  .scale =
                                      model->acceleration * (model->field.dynamic ? SCENE_SOURCE_SCALE : SOURCE_SCALE),
                                  .origin = workspace->centre,
                                  .table = model->base.parameters.values + model->sources};
    if (sources.count > 0)
        model->force_kernels->sources_forward(&sources, objects, field);
}

// Multiplies it by (1 + x¹⁶)^(-1/16), with x = |force| / limit.
Quad legacy_limit(Quad force, float limit) {
    const float square = quad_dot(force, force) / (limit * limit);
    // Beyond these bounds the formula and its limits agree in float32.
    if (square < 0.125f)
        return force;
    if (square > 8)
        return force * (1 / sqrtf(square));
    const float fourth = square * square, eighth = fourth * fourth;
    return force * (1 / sqrtf(sqrtf(sqrtf(sqrtf(1 + eighth * eighth)))));
}
