#include "core/aether/forecast/forecast.h"

#include <string.h>

#include "core/aether/forecast/subjects.h"
#include "core/base/numbers.h"

// The correction holds for frames as far apart as those that it learned from, with velocities if those had them.
// Differences of positions lag behind those, which does less harm than forces that are not to be trusted.
static bool is_corrected(const PhysicalModel *model, const Tracks *tracks) {
    return model->shape.steps > 0 && same_frame_step(tracks->dt, model->base.scales.dt) &&
           (tracks->velocities_given || !model->shape.velocities_given || model->shape.forceless);
}

static bool correct_paths(const PhysicalModel *model, const Cases *cases, double *paths, Arena *arena) {
    const CorrectionWeights *weights = &model->weights;
    blend_apply(model->blend, cases);
    memcpy(paths, cases->blended, cases->count * path_size(&cases->shape) * sizeof *paths);
    for (size_t i = 0; i < cases->count; i++)
        for (int member = 0; subject_is_corrected(cases, i) && member < REGRESSION_MEMBERS; member++)
            kernel_ridge_apply(&model->regressions[member], model->base.parameters.kernels, cases, i,
                               weights->regression_share / REGRESSION_MEMBERS, paths + path_at(&cases->shape, i, 0));
    if (weights->network_share == 0)
        return true;
    const NetworkTape tape = network_tape(&model->network, &cases->shape, cases->count, false, arena);
    if (!arena->failed)
        network_apply(&model->network, &tape, cases, &(int32_t){0}, 1, weights->network_share, paths);
    return !arena->failed;
}

static bool prepare_correction(Forecast *forecast, Arena *arena) {
    const Workspace *workspace = forecast->workspace;
    const CaseShape *shape = &forecast->model->shape;
    const size_t objects = (size_t)observed_frame(workspace)->row_count;
    forecast->cases = cases_create(*shape, objects, 1, arena);
    forecast->paths = forecast->cases.truth; // which a forecast lacks
    forecast->drawn = ARENA_NEW(arena, double, path_size(shape));
    if (arena->failed)
        return false;
    const Cases *cases = &forecast->cases;
    cases->first[1] = objects;
    cases_take_forecast(cases, 0, workspace->tracks, workspace->origin, forecast->mean.positions);
    return subjects_describe(cases, 0, workspace->tracks, workspace->origin, workspace->observe, arena) &&
           correct_paths(forecast->model, cases, forecast->paths, arena);
}

bool forecast_prepare(Forecast *forecast, Workspace *workspace, ForceScene *scene, int steps) {
    const PhysicalModel *model = (const PhysicalModel *)workspace->model;
    const bool corrected = is_corrected(model, workspace->tracks);
    const size_t size = (size_t)observed_frame(workspace)->row_count * (size_t)workspace->tracks->dims;
    const int mean_steps = corrected ? MAX(steps, model->shape.steps) : steps;
    Arena *arena = &workspace->arena;
    arena_free(arena);
    *forecast = (Forecast){.model = model,
                           .workspace = workspace,
                           .scene = scene,
                           .size = size,
                           .mean = {.positions = ARENA_NEW(arena, double, mean_steps *size),
                                    .velocities = ARENA_NEW(arena, double, mean_steps *size)},
                           .changes = ARENA_NEW(arena, double, (steps + 1) * size)};
    if (arena->failed ||
        !force_scene_forecast(scene, mean_steps, NULL, forecast->mean.positions, forecast->mean.velocities) ||
        (corrected && !prepare_correction(forecast, arena)))
        return false;
    forecast->steps = steps;
    return true;
}

// Whether the object's random futures are the regression's, and not the forces'.
static bool is_drawn(const Forecast *forecast, size_t object) {
    return forecast->model->regressions[REGRESSION_MIDDLING].count > 0 &&
           subject_is_corrected(&forecast->cases, object);
}

static bool forces_stray(const Forecast *forecast) {
    size_t drawn = 0;
    while (drawn < forecast->cases.count && is_drawn(forecast, drawn))
        drawn++;
    return drawn == 0 || drawn < forecast->cases.count || forecast->steps > forecast->cases.shape.steps;
}

// Sets the forces' own future.
static bool run_forces(const Forecast *forecast, Random *random, Future future) {
    const Future *mean = &forecast->mean;
    const size_t count = forecast->steps * forecast->size;
    if (!random || !forces_stray(forecast)) {
        memcpy(future.positions, mean->positions, count * sizeof(double));
        memcpy(future.velocities, mean->velocities, count * sizeof(double));
        return true;
    }
    if (!force_scene_forecast(forecast->scene, forecast->steps, random, future.positions, future.velocities))
        return false;
    const double spread = forecast->cases.count > 0 ? forecast->model->weights.spread : 1;
    for (size_t at = 0; at < count; at++) {
        future.positions[at] = mean->positions[at] + spread * (future.positions[at] - mean->positions[at]);
        future.velocities[at] = mean->velocities[at] + spread * (future.velocities[at] - mean->velocities[at]);
    }
    return true;
}

// What takes the forces' mean to the path, along one axis. Past the path's end an object follows the forces from there
// or, if they are not to be trusted, coasts.
static double change_at(const Forecast *forecast, size_t object, const double *path, int step, size_t axis) {
    const Cases *cases = &forecast->cases;
    const size_t dims = (size_t)cases->shape.dims, held = (size_t)MIN(step, cases->shape.steps - 1);
    const size_t at = held * dims + axis;
    const double change = path[at] - cases->forces[path_at(&cases->shape, object, 0) + at];
    if ((size_t)step == held || !cases->shape.forceless || !subject_is_corrected(cases, object))
        return change;
    const double *mean = forecast->mean.positions + object * dims + axis;
    const double last_move = path[at] - (held > 0 ? path[at - dims] : 0);
    return change + (double)((size_t)step - held) * last_move -
           (mean[step * forecast->size] - mean[held * forecast->size]);
}

// Sets one object's changes. A path that the regression draws takes the place of the forces' own straying.
static void find_changes(const Forecast *forecast, size_t object, Random *random, const double *positions) {
    const PhysicalModel *model = forecast->model;
    const Cases *cases = &forecast->cases;
    const size_t start = path_at(&cases->shape, object, 0), dims = (size_t)cases->shape.dims;
    const bool drawn = random && is_drawn(forecast, object);
    double *path = memcpy(forecast->drawn, forecast->paths + start, path_size(&cases->shape) * sizeof *path);
    if (drawn)
        kernel_ridge_draw(&model->regressions[REGRESSION_MIDDLING], model->base.parameters.kernels, cases, object,
                          random, model->weights.drawn_spread, path);
    for (size_t axis = 0; axis < dims; axis++) {
        const size_t first = object * dims + axis;
        double change = 0, before = 0;
        for (int step = 0; step < forecast->steps; step++) {
            const size_t held = (size_t)MIN(step, cases->shape.steps - 1), at = first + held * forecast->size;
            before = change;
            change = change_at(forecast, object, path, step, axis);
            if (drawn)
                change -= positions[at] - forecast->mean.positions[at];
            forecast->changes[first + step * forecast->size] = change;
        }
        forecast->changes[first + forecast->steps * forecast->size] = 2 * change - before;
    }
}

// Moves the positions by the changes, and the velocities as that implies.
static void add_changes(const Forecast *forecast, Future future) {
    const Tracks *tracks = forecast->workspace->tracks;
    const double *start = tracks->positions + (size_t)observed_frame(forecast->workspace)->first_row * tracks->dims;
    const double *changes = forecast->changes;
    double *positions = future.positions, *velocities = future.velocities;
    for (size_t at = 0, size = forecast->size; at < forecast->steps * size; at++) {
        positions[at] += changes[at];
        if (tracks->velocities_given)
            velocities[at] += (changes[at + size] - (at < size ? 0 : changes[at - size])) / (2 * tracks->dt);
        else
            velocities[at] = (positions[at] - (at < size ? start[at] : positions[at - size])) / tracks->dt;
    }
}

bool forecast_write(const Forecast *forecast, Random *random, Future future) {
    if (!run_forces(forecast, random, future))
        return false;
    for (size_t object = 0; object < forecast->cases.count; object++)
        find_changes(forecast, object, random, future.positions);
    add_changes(forecast, future);
    return true;
}
