#include "core/aether/integrator.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

// The softmax of the blend's logits over the `count` latest velocities.
static void blend_shares(const Model *model, int count, float shares[PACK_MEMORY]) {
    float sum = 0;
    for (int age = 0; age < count; age++) {
        const float logit = model->memory > 1 ? model->parameters.values[model->memory_weights + age] : 0;
        sum += shares[age] = expf(CLAMP(logit, -30, 30));
    }
    for (int age = 0; age < count; age++)
        shares[age] /= sum;
}

typedef struct {
    float shares[PACK_MEMORY + 1][PACK_MEMORY]; // by how many velocities are known
} Blend;

static Blend blend_of(const Model *model) {
    Blend blend = {0};
    for (int count = 1; count <= model->memory; count++)
        blend_shares(model, count, blend.shares[count]);
    return blend;
}

void integrator_start(const Model *model, Workspace *workspace, bool velocities_given) {
    const Pack *pack = &workspace->pack;
    const Blend blend = blend_of(model);
    for (int i = 0; i < pack->count; i++) {
        const int count = MIN(pack->past_count[i], model->memory);
        Quad velocity = {0};
        float lag = 0;
        for (int age = 0; age < count; age++) {
            velocity += blend.shares[count][age] * pack->past[i * PACK_MEMORY + age];
            lag += blend.shares[count][age] * ((float)age + (velocities_given ? 0 : 0.5f));
        }
        workspace->motion.shifts[i] = (Quad){0};
        workspace->motion.velocities[i] = velocity;
        workspace->lags[i] = lag * model->units.frame;
    }
}

void integrator_start_backward(const Model *model, Workspace *workspace, float *gradient) {
    const Pack *pack = &workspace->pack;
    const Blend blend = blend_of(model);
    for (int i = 0; model->memory > 1 && i < pack->count; i++) {
        const int count = MIN(pack->past_count[i], model->memory);
        float d_shares[PACK_MEMORY], mean = 0;
        for (int age = 0; age < count; age++) {
            d_shares[age] = quad_dot(workspace->adjoint.velocities[i], pack->past[i * PACK_MEMORY + age]) +
                            workspace->lags[i] * (float)age * model->units.frame;
            mean += blend.shares[count][age] * d_shares[age];
        }
        for (int age = 0; age < count; age++)
            gradient[model->memory_weights + age] += blend.shares[count][age] * (d_shares[age] - mean);
    }
}

// Where the forces are evaluated at a substep. Outside training every substep has the same memory.
typedef struct {
    Quad *positions, *velocities;
    Objects objects;
} Stage;

static Stage stage_at(const Workspace *workspace, const FrameTape *frame, int substep) {
    const Pack *pack = &workspace->pack;
    const size_t at = workspace->training ? (size_t)substep * pack->count : 0;
    Quad *positions = frame->positions + at, *velocities = frame->velocities + at;
    return (Stage){positions, velocities, {pack->count, positions, velocities, pack->classes}};
}

static void forces_forward(const Model *model, Workspace *workspace, const Objects *objects, const Edges *edges) {
    if (model->has_field)
        field_forward(&model->field, &model->parameters, &workspace->field, objects, workspace->accelerations);
    else
        memset(workspace->accelerations, 0, objects->count * sizeof(Quad));
    model->force_kernels->pairs_forward(&workspace->pairs.table, objects, edges, workspace->accelerations);
}

// How long a substep's acceleration acts for.
static float kick_length(const Workspace *workspace, const Integration *integration, float h, int substep, int i) {
    if (substep == 0)
        return h / 2 + (integration->first_frame ? workspace->lags[i] : 0);
    return substep == integration->substeps ? h / 2 : h;
}

void integrator_forward(const Model *model, Workspace *workspace, FrameTape *frame, const Integration *integration) {
    const int count = workspace->pack.count;
    const float h = model->units.frame / (float)integration->substeps;
    Quad *shifts = workspace->motion.shifts, *velocities = workspace->motion.velocities;
    const Quad *accelerations = workspace->accelerations;
    for (int substep = 0; substep <= integration->substeps; substep++) {
        const Stage stage = stage_at(workspace, frame, substep);
        for (int i = 0; i < count; i++) {
            // The velocity is half a step behind the position; forces that depend on it get a forecast.
            stage.velocities[i] = substep ? velocities[i] + h / 2 * accelerations[i] : velocities[i];
            if (substep)
                shifts[i] += h * velocities[i];
            stage.positions[i] = workspace->pack.positions[i] + shifts[i];
        }
        forces_forward(model, workspace, &stage.objects, &frame->edges);
        for (int i = 0; i < count; i++)
            velocities[i] += kick_length(workspace, integration, h, substep, i) * accelerations[i];
        if (substep == 0 && integration->first_frame)
            memcpy(workspace->first_accelerations, accelerations, count * sizeof(Quad));
    }
}

static void limit_adjoint(const Motion *adjoint, int count, float limit) {
    for (int i = 0; i < count; i++) {
        const float square = quad_dot(adjoint->velocities[i], adjoint->velocities[i]);
        if (square > limit * limit) {
            const float factor = limit / sqrtf(square);
            adjoint->velocities[i] *= factor;
            adjoint->shifts[i] *= factor;
        }
    }
}

void integrator_backward(const Model *model, Workspace *workspace, const FrameTape *frame,
                         const Integration *integration) {
    const int count = workspace->pack.count;
    const float h = model->units.frame / (float)integration->substeps;
    const Motion *adjoint = &workspace->adjoint;
    Quad *d_accelerations = workspace->scratch[0], *d_forecasts = workspace->scratch[1];
    const ObjectsGradient d_stage = {adjoint->shifts, d_forecasts};
    memset(d_forecasts, 0, count * sizeof(Quad));
    for (int substep = integration->substeps; substep >= 0; substep--) {
        const Stage stage = stage_at(workspace, frame, substep);
        for (int i = 0; i < count; i++) {
            d_accelerations[i] =
                kick_length(workspace, integration, h, substep, i) * adjoint->velocities[i] + h / 2 * d_forecasts[i];
            d_forecasts[i] = (Quad){0};
        }
        // The lags have now been used, and give way to their gradients.
        for (int i = 0; substep == 0 && integration->first_frame && i < count; i++)
            workspace->lags[i] = quad_dot(adjoint->velocities[i], workspace->first_accelerations[i]);
        if (model->has_field)
            field_backward(&model->field, &model->parameters, &workspace->field, &stage.objects, d_accelerations,
                           &d_stage, integration->gradient);
        model->force_kernels->pairs_backward(&workspace->pairs.table, &stage.objects, &frame->edges, d_accelerations,
                                             &d_stage, workspace->pairs.gradient);
        for (int i = 0; i < count; i++)
            adjoint->velocities[i] += d_forecasts[i] + (substep ? h : 0) * adjoint->shifts[i];
        limit_adjoint(adjoint, count, integration->adjoint_limit);
    }
}
