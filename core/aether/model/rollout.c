#include "core/aether/model/rollout.h"

#include <math.h>
#include <string.h>

#include "core/aether/forces/integrator.h"
#include "core/aether/model/correction.h"
#include "core/aether/model/start.h"
#include "core/base/numbers.h"

#define LOSS_FLOOR 0.01f   // errors below this share of a frame's typical effect count as squares
#define ADJOINT_LIMIT 3.0f // times the adjoint of an object in free flight

// From this width on the weights outgrow the cache, and reusing them for more objects matters most.
enum { WIDE_GRAPH = 128 };

int rollout_pack_limit(const Rollout *rollout, int frame_objects) {
    const int neighbours = MIN(rollout->model->settings.neighbours, frame_objects - 1);
    const bool cached = rollout->corrected && rollout->model->settings.hidden < WIDE_GRAPH;
    return cached && neighbours > 0 ? MIN(PACK_OBJECTS, PACK_GRAPH_EDGES / neighbours) : PACK_OBJECTS;
}

static void motion_copy(const Motion *to, const Motion *from, int count) {
    memcpy(to->shifts, from->shifts, count * sizeof(Quad));
    memcpy(to->velocities, from->velocities, count * sizeof(Quad));
}

static void motion_add(const Motion *to, const Motion *from, int count) {
    for (int i = 0; i < count; i++) {
        to->shifts[i] += from->shifts[i];
        to->velocities[i] += from->velocities[i];
    }
}

static FrameTape *frame_tape(Workspace *workspace, int frame) {
    return &workspace->frames[MIN(frame, workspace->frame_count - 1)];
}

void rollout_start(const Rollout *rollout) {
    start_forward(rollout->model, rollout->workspace, rollout->tracks->velocities_given);
}

void rollout_advance(const Rollout *rollout, int frame) {
    const Model *model = rollout->model;
    Workspace *workspace = rollout->workspace;
    const Pack *pack = &workspace->pack;
    FrameTape *tape = frame_tape(workspace, frame);
    tape->number = frame;
    motion_copy(&tape->start, &workspace->motion, pack->count);
    for (int i = 0; i < pack->count; i++)
        tape->positions[i] = pack->positions[i] + tape->start.shifts[i];
    for (int f = 0; f < pack->frame_count; f++)
        edges_link(&tape->edges, tape->positions, pack->first[f], pack->first[f + 1], model->units.dims,
                   model->settings.neighbours, workspace->neighbour_scratch);
    if (model->physical)
        integrator_forward(model, workspace, tape, &(Integration){rollout->substeps});
    if (rollout->corrected) {
        motion_copy(&tape->integrated, &workspace->motion, pack->count);
        correction_forward(model, workspace, tape);
    }
}

// The error that counts as 1, in position and in velocity. Velocities left out of the loss have an infinite one.
typedef struct {
    LossKind kind;
    float shift, velocity, elements;
} LossScale;

static LossScale loss_scale(const Rollout *rollout, LossKind kind) {
    const Model *model = rollout->model;
    const float kick = model->physical ? model->units.acceleration * model->units.frame : 1;
    // A backward difference is not the velocity that the integrator carries.
    const bool velocities =
        model->settings.target == TARGET_STATE && (rollout->tracks->velocities_given || !model->physical);
    return (LossScale){kind, model->physical ? kick * model->units.frame : 1, velocities ? kick : INFINITY,
                       (float)(model->units.dims * (1 + velocities))};
}

// Scores object i against a row of the tracks, and sets its part of the loss's gradient.
static void score_object(const Rollout *rollout, const LossScale *scale, int i, size_t row, const Motion *gradient,
                         Tally *tally) {
    const Units *units = &rollout->model->units;
    const Workspace *workspace = rollout->workspace;
    const double *from = rollout->tracks->positions + (size_t)workspace->pack.rows[i] * units->dims;
    double shift[TRACKS_MAX_DIMS] = {0};
    for (int d = 0; d < units->dims; d++)
        shift[d] = rollout->tracks->positions[row * units->dims + d] - from[d];
    const Quad miss = workspace->motion.shifts[i] - units_vector(units, shift, units->length);
    const Quad velocity = units_vector(units, rollout->tracks->velocities + row * units->dims, units->speed);
    const Quad e_shift = miss / scale->shift,
               e_velocity = (workspace->motion.velocities[i] - velocity) / scale->velocity;
    const float square = quad_dot(e_shift, e_shift) + quad_dot(e_velocity, e_velocity);
    const float loss = scale->kind == LOSS_MSE ? square / scale->elements : sqrtf(square + LOSS_FLOOR * LOSS_FLOOR);
    const float slope = scale->kind == LOSS_MSE ? 2 / scale->elements : 1 / loss;
    gradient->shifts[i] = slope / scale->shift * e_shift;
    gradient->velocities[i] = slope / scale->velocity * e_velocity;
    tally->count++;
    tally->loss += loss;
    tally->square += quad_dot(miss, miss);
    tally->distance += sqrtf(quad_dot(miss, miss));
}

static void score_frame(const Rollout *rollout, const LossScale *scale, const int *ahead, int frame, Tally *tally) {
    Workspace *workspace = rollout->workspace;
    const Pack *pack = &workspace->pack;
    const Motion *gradient = &frame_tape(workspace, frame)->loss_gradient;
    for (int f = 0; f < pack->frame_count; f++)
        for (int i = pack->first[f]; i < pack->first[f + 1]; i++) {
            int32_t *row = &workspace->target_rows[i];
            if (frame == 0)
                *row = pack->past_count[i] > 0 ? pack->rows[i] : NO_ROW;
            *row = *row != NO_ROW && frame < ahead[f] ? rollout->tracks->next[*row] : NO_ROW;
            if (*row != NO_ROW)
                score_object(rollout, scale, i, *row, gradient, tally);
            else
                gradient->shifts[i] = gradient->velocities[i] = (Quad){0};
        }
}

static void rollout_backward(const Rollout *rollout, const LossScale *scale, int frames, float *gradient) {
    const Model *model = rollout->model;
    Workspace *workspace = rollout->workspace;
    const int count = workspace->pack.count;
    const float free_flight = (float)(frames * (frames + 3)) / 2 * model->units.frame / scale->shift;
    const float limit = scale->kind == LOSS_MSE ? INFINITY : ADJOINT_LIMIT * free_flight;
    motion_copy(&workspace->adjoint, &workspace->frames[frames - 1].loss_gradient, count);
    for (int frame = frames - 1; frame >= 0; frame--) {
        FrameTape *tape = &workspace->frames[frame];
        const Motion *bypass = &tape->loss_gradient; // which has been used by now
        if (frame < frames - 1)
            motion_add(&workspace->adjoint, &tape->loss_gradient, count);
        // There is one graph tape, which holds the last frame; earlier ones are run again.
        if (rollout->corrected && frame < frames - 1)
            correction_forward(model, workspace, tape);
        if (rollout->corrected)
            correction_backward(model, workspace, tape, bypass, gradient);
        if (frame == 0 && rollout->forces_frozen)
            return;
        if (model->physical)
            integrator_backward(model, workspace, tape, &(Integration){rollout->substeps, limit, gradient});
        if (rollout->corrected)
            motion_add(&workspace->adjoint, bypass, count);
    }
    start_backward(model, workspace, rollout->tracks->velocities_given, gradient);
}

void rollout_score(const Rollout *rollout, const int *ahead, LossKind loss, Tally *tally, float *gradient) {
    const LossScale scale = loss_scale(rollout, loss);
    int frames = 1;
    for (int f = 0; f < rollout->workspace->pack.frame_count; f++)
        frames = MAX(frames, ahead[f]);
    rollout_start(rollout);
    for (int frame = 0; frame < frames; frame++) {
        rollout_advance(rollout, frame);
        score_frame(rollout, &scale, ahead, frame, tally);
    }
    if (gradient)
        rollout_backward(rollout, &scale, frames, gradient);
}
