#include "core/aether/forces/integrator.h"

#include <math.h>
#include <string.h>

#include "core/aether/forces/ceiling.h"

// Where the forces are evaluated at a substep. Outside training every substep has the same memory.
typedef struct {
    Quad *positions, *velocities, *forces;
    Objects objects;
} Stage;

static Stage stage_at(const Workspace *workspace, const FrameTape *frame, int substep) {
    const Pack *pack = &workspace->pack;
    const size_t at = workspace->training ? (size_t)substep * pack->count : 0;
    Quad *positions = frame->positions + at, *velocities = frame->velocities + at;
    return (Stage){positions, velocities, frame->forces + at, {pack->count, positions, velocities, pack->classes}};
}

static void forces_forward(const Model *model, Workspace *workspace, const Stage *stage, const Edges *edges) {
    if (model->has_field)
        field_forward(&model->field, &model->parameters, &workspace->field, &stage->objects, stage->forces);
    else
        memset(stage->forces, 0, stage->objects.count * sizeof(Quad));
    model->force_kernels->pairs_forward(&workspace->pairs.table, &stage->objects, edges, stage->forces);
}

static void forces_backward(const Model *model, Workspace *workspace, const Stage *stage, const Edges *edges,
                            Quad *d_forces, const ObjectsGradient *d_stage, float *gradient) {
    ceiling_backward(model, workspace->ceiling, stage->objects.count, stage->forces, d_forces, gradient);
    if (model->has_field)
        field_backward(&model->field, &model->parameters, &workspace->field, &stage->objects, d_forces, d_stage,
                       gradient);
    model->force_kernels->pairs_backward(&workspace->pairs.table, &stage->objects, edges, d_forces, d_stage,
                                         workspace->pairs.gradient);
}

// Brings the starting velocities up to the origin, under the forces where the objects were meanwhile.
static void catch_up(const Model *model, Workspace *workspace, const FrameTape *frame, const Integration *integration) {
    const Stage stage = stage_at(workspace, frame, integration->substeps + 1);
    const Start *starts = workspace->starts;
    Quad *velocities = workspace->motion.velocities;
    for (int i = 0; i < stage.objects.count; i++) {
        stage.positions[i] = workspace->pack.positions[i] - starts[i].reach * velocities[i];
        stage.velocities[i] = velocities[i];
    }
    forces_forward(model, workspace, &stage, &frame->edges);
    for (int i = 0; i < stage.objects.count; i++)
        velocities[i] += starts[i].lag * starts[i].mobility * ceiling_apply(stage.forces[i], workspace->ceiling);
}

static void catch_up_backward(const Model *model, Workspace *workspace, const FrameTape *frame,
                              const Integration *integration) {
    const Stage stage = stage_at(workspace, frame, integration->substeps + 1);
    Start *starts = workspace->starts;
    Quad *d_velocities = workspace->adjoint.velocities, *d_forces = workspace->scratch[0],
         *d_positions = workspace->scratch[1];
    for (int i = 0; i < stage.objects.count; i++) {
        const float along = quad_dot(d_velocities[i], ceiling_apply(stage.forces[i], workspace->ceiling));
        starts[i].d_lag = starts[i].mobility * along;
        starts[i].d_mobility += starts[i].lag * along;
        d_forces[i] = starts[i].lag * starts[i].mobility * d_velocities[i];
        d_positions[i] = (Quad){0};
    }
    forces_backward(model, workspace, &stage, &frame->edges, d_forces, &(ObjectsGradient){d_positions, d_velocities},
                    integration->gradient);
    for (int i = 0; i < stage.objects.count; i++) {
        starts[i].d_reach = -quad_dot(d_positions[i], stage.velocities[i]);
        d_velocities[i] -= starts[i].reach * d_positions[i];
    }
}

// How long a substep's acceleration acts for. Between frames, velocities trail as the tracks' do.
static float kick_length(const Workspace *workspace, const Integration *integration, float h, int substep) {
    if (substep == 0)
        return h / 2 + workspace->trail;
    return substep == integration->substeps ? h / 2 - workspace->trail : h;
}

void integrator_forward(const Model *model, Workspace *workspace, FrameTape *frame, const Integration *integration) {
    const int count = workspace->pack.count;
    const float h = model->units.frame / (float)integration->substeps;
    Quad *shifts = workspace->motion.shifts, *velocities = workspace->motion.velocities;
    Quad *accelerations = workspace->accelerations;
    if (frame->number == 0 && workspace->lagging)
        catch_up(model, workspace, frame, integration);
    for (int substep = 0; substep <= integration->substeps; substep++) {
        const Stage stage = stage_at(workspace, frame, substep);
        for (int i = 0; i < count; i++) {
            // The velocity is half a step behind the position; forces that depend on it get a forecast.
            stage.velocities[i] = substep ? velocities[i] + h / 2 * accelerations[i] : velocities[i];
            if (substep)
                shifts[i] += h * velocities[i];
            stage.positions[i] = workspace->pack.positions[i] + shifts[i];
        }
        forces_forward(model, workspace, &stage, &frame->edges);
        for (int i = 0; i < count; i++) {
            accelerations[i] = workspace->starts[i].mobility * ceiling_apply(stage.forces[i], workspace->ceiling);
            velocities[i] += kick_length(workspace, integration, h, substep) * accelerations[i];
        }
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
    Quad *d_forces = workspace->scratch[0], *d_forecasts = workspace->scratch[1];
    const ObjectsGradient d_stage = {adjoint->shifts, d_forecasts};
    memset(d_forecasts, 0, count * sizeof(Quad));
    for (int substep = integration->substeps; substep >= 0; substep--) {
        const Stage stage = stage_at(workspace, frame, substep);
        for (int i = 0; i < count; i++) {
            Start *start = &workspace->starts[i];
            const Quad d_acceleration =
                kick_length(workspace, integration, h, substep) * adjoint->velocities[i] + h / 2 * d_forecasts[i];
            start->d_mobility += quad_dot(d_acceleration, ceiling_apply(stage.forces[i], workspace->ceiling));
            d_forces[i] = start->mobility * d_acceleration;
            d_forecasts[i] = (Quad){0};
        }
        forces_backward(model, workspace, &stage, &frame->edges, d_forces, &d_stage, integration->gradient);
        for (int i = 0; i < count; i++)
            adjoint->velocities[i] += d_forecasts[i] + (substep ? h : 0) * adjoint->shifts[i];
        limit_adjoint(adjoint, count, integration->adjoint_limit);
    }
    if (frame->number == 0 && workspace->lagging)
        catch_up_backward(model, workspace, frame, integration);
}
