#include <math.h>
#include <string.h>

#include "core/aether/legacy/legacy.h"
#include "core/base/numbers.h"

#define SPEED_DECAY 0.3f // of a velocity's part in the recent speed, with each frame of age
#define MOST_STANDING_SPEED 0.4f
#define STANDING_RATE 4.0f
#define VECTOR_LIMIT 3.0f // on the graph network's inputs, in typical changes of velocity

static float bounded_exp(float x) {
    return expf(CLAMP(x, -30, 30));
}

static void recall(const LegacyModel *model, const Workspace *base, int32_t row, Start *start) {
    const Tracks *tracks = base->tracks;
    const int most = CLAMP(base->observe - !tracks->velocities_given, 1, MAX_MEMORY);
    *start = (Start){.mobility = 1};
    for (; start->known < most && row != NO_ROW && tracks_velocity_known(tracks, row); row = tracks->previous[row])
        start->past[start->known++] = units_row_velocity(&model->units, tracks, (size_t)row);
    for (int age = 0; age < start->known; age++)
        start->usual += start->past[age] / (float)start->known;
}

// On noisy tracks, forces act less on objects slower than a learned speed.
static float mobility(const LegacyModel *model, const Start *start) {
    if (model->memory == 1 || start->known == 0)
        return 1;
    const float logit = model->base.parameters.values[model->standing];
    const float standing = 1 / (1 + bounded_exp(-STANDING_RATE * logit)) * MOST_STANDING_SPEED;
    float square = 0, weight = 1, total = 0;
    for (int age = 0; age < start->known; age++) {
        square += weight * quad_dot(start->past[age], start->past[age]);
        total += weight;
        weight *= SPEED_DECAY;
    }
    return square / (square + total * standing * standing);
}

// Returns the velocity to start from: on noisy tracks, a learned blend of the latest.
static Quad set_out(const LegacyModel *model, bool velocities_given, Start *start) {
    const int count = MIN(start->known, model->memory);
    float shares[MAX_MEMORY], sum = 0, lag = 0, square = 0;
    for (int age = 0; age < count; age++) {
        shares[age] = count == 1 ? 1 : bounded_exp(model->base.parameters.values[model->blend + age]);
        sum += shares[age];
    }
    Quad velocity = {0};
    for (int age = 0; age < count; age++) {
        // A backward difference is the mean over a whole frame.
        const float share = shares[age] / sum, mean_age = (float)age + (velocities_given ? 0 : 0.5f);
        velocity += share * start->past[age];
        lag += share * mean_age;
        square += share * (mean_age * mean_age + (velocities_given ? 0 : 1.0f / 12));
    }
    start->lag = lag * model->units.frame;
    start->reach = lag > 0 ? square / (2 * lag) * model->units.frame : 0;
    start->mobility = mobility(model, start);
    return velocity;
}

// At the workspace's positions and velocities, under the limit.
static void find_forces(const LegacyModel *model, LegacyWorkspace *workspace, Quad *forces) {
    const GraphBatch *batch = &workspace->batch;
    const Objects objects = {batch->count, workspace->positions, workspace->velocities, batch->classes};
    if (model->has_field)
        legacy_field_forward(model, workspace, &objects, forces);
    else
        memset(forces, 0, objects.count * sizeof(Quad));
    model->force_kernels->pairs_forward(&workspace->pairs, &objects, &workspace->edges, forces);
    for (int i = 0; i < objects.count; i++)
        forces[i] = legacy_limit(forces[i], workspace->limit);
}

// Brings the starting velocities up to the origin, under the forces where the objects were meanwhile.
static void catch_up(const LegacyModel *model, LegacyWorkspace *workspace) {
    const Start *starts = workspace->starts;
    Quad *velocities = workspace->motion.velocities;
    for (int i = 0; i < workspace->batch.count; i++) {
        workspace->positions[i] = workspace->batch.positions[i] - starts[i].reach * velocities[i];
        workspace->velocities[i] = velocities[i];
    }
    find_forces(model, workspace, workspace->accelerations);
    for (int i = 0; i < workspace->batch.count; i++)
        velocities[i] += starts[i].lag * starts[i].mobility * workspace->accelerations[i];
}

// Leapfrog. Between frames, velocities trail the positions as the tracks' do.
static void integrate(const LegacyModel *model, LegacyWorkspace *workspace) {
    const int count = workspace->batch.count, substeps = model->base.settings.substeps;
    const float frame = model->units.frame, h = frame / (float)substeps;
    const float trail = workspace->base.tracks->velocities_given ? (float)model->base.scales.velocity_lag * frame : 0;
    Quad *shifts = workspace->motion.shifts, *velocities = workspace->motion.velocities;
    Quad *accelerations = workspace->accelerations;
    for (int substep = 0; substep <= substeps; substep++) {
        for (int i = 0; i < count; i++) {
            // The velocity is half a step behind the position; forces that depend on it get a forecast.
            workspace->velocities[i] = substep ? velocities[i] + h / 2 * accelerations[i] : velocities[i];
            if (substep)
                shifts[i] += h * velocities[i];
            workspace->positions[i] = workspace->batch.positions[i] + shifts[i];
        }
        find_forces(model, workspace, accelerations);
        const float kick = substep == 0 ? h / 2 + trail : substep == substeps ? h / 2 - trail : h;
        for (int i = 0; i < count; i++) {
            accelerations[i] *= workspace->starts[i].mobility;
            velocities[i] += kick * accelerations[i];
        }
    }
}

static void describe_object(const LegacyModel *model, const LegacyWorkspace *workspace, int i) {
    const GraphConfig *config = &model->graph.config;
    const GraphArrays *arrays = &workspace->graph;
    const GraphBatch *batch = &workspace->batch;
    const int dims = config->dims;
    const Quad velocity = workspace->before.velocities[i], shift = workspace->before.shifts[i];
    quad_store(arrays->positions + i * dims, (batch->positions[i] + shift) / model->spacing, dims);
    quad_store(arrays->velocities + i * dims, velocity, dims);
    quad_store(arrays->headings + i * dims, batch->headings[i], dims);
    for (int k = 0; k < config->codes; k++)
        arrays->codes[i * config->codes + k] =
            config->codes == 1 ? model->class_numbers[batch->classes[i]] : (float)(batch->classes[i] == k);
    const Quad others[GRAPH_VECTORS] = {workspace->motion.velocities[i],
                                        (workspace->motion.shifts[i] - shift) / model->units.frame,
                                        workspace->starts[i].past[0], workspace->starts[i].usual};
    for (int k = 0; k < config->vectors; k++) {
        const Quad change = (others[k] - velocity) / (model->acceleration * model->units.frame);
        quad_store(arrays->vectors + (i * config->vectors + k) * dims, quad_squash(change, VECTOR_LIMIT), dims);
    }
}

// The first frames of a noisy forecast also move by a learned mix of how the latest velocities differed from their
// mean.
static void correct(const LegacyModel *model, LegacyWorkspace *workspace, int step) {
    const GraphArrays *arrays = &workspace->graph;
    const int count = workspace->batch.count, dims = model->units.dims;
    const float frame = model->units.frame, kick = model->acceleration * frame;
    for (int i = 0; i < count; i++)
        describe_object(model, workspace, i);
    const GraphInput input = graph_arrays_input(arrays, count, &workspace->edges, workspace->batch.headings_given);
    graph_forward(&model->graph, &model->base.parameters, &input, arrays->tape, arrays->output);
    for (int i = 0; i < count; i++) {
        const Start *start = &workspace->starts[i];
        workspace->motion.shifts[i] += kick * frame * quad_load(arrays->output + i * 2 * dims, dims);
        workspace->motion.velocities[i] += kick * quad_load(arrays->output + i * 2 * dims + dims, dims);
        for (int age = 0; model->memory > 1 && step < ECHO_FRAMES && age < start->known; age++)
            workspace->motion.shifts[i] +=
                model->base.parameters.values[model->echo + (size_t)step * MAX_MEMORY + age] *
                (frame * (start->past[age] - start->usual));
    }
}

static void advance(const LegacyModel *model, LegacyWorkspace *workspace, int step) {
    const GraphBatch *batch = &workspace->batch;
    motion_copy(&workspace->before, &workspace->motion, batch->count);
    for (int i = 0; i < batch->count; i++)
        workspace->positions[i] = batch->positions[i] + workspace->motion.shifts[i];
    edges_link(&workspace->edges, workspace->positions, 0, batch->count, model->units.dims,
               model->base.settings.neighbours, batch->neighbour_scratch);
    if (step == 0 && (model->memory > 1 || !workspace->base.tracks->velocities_given))
        catch_up(model, workspace);
    integrate(model, workspace);
    if (model->base.settings.layers > 0)
        correct(model, workspace, step);
}

bool legacy_forecast(Workspace *base, int steps, Random *random, double *positions, double *velocities) {
    (void)random;
    LegacyWorkspace *workspace = (LegacyWorkspace *)base;
    const LegacyModel *model = (const LegacyModel *)base->model;
    const GraphBatch *batch = &workspace->batch;
    const bool given = base->tracks->velocities_given;
    const size_t size = (size_t)batch->count * model->units.dims;
    for (int i = 0; i < batch->count; i++) {
        recall(model, base, batch->rows[i], &workspace->starts[i]);
        workspace->motion.shifts[i] = (Quad){0};
        workspace->motion.velocities[i] = set_out(model, given, &workspace->starts[i]);
    }
    const Motion reported = {workspace->motion.shifts, given ? workspace->motion.velocities : workspace->velocities};
    for (int step = 0; step < steps; step++) {
        advance(model, workspace, step);
        for (int i = 0; !given && i < batch->count; i++)
            reported.velocities[i] = (workspace->motion.shifts[i] - workspace->before.shifts[i]) / model->units.frame;
        graph_batch_report(batch, &model->units, base->tracks, &reported, positions + step * size,
                           velocities + step * size);
    }
    return true;
}
