#include <string.h>

#include "core/aether/forecast/physical.h"
#include "core/base/numbers.h"

enum { FORCES_LAYOUT, FORCES_WEIGHTS, FORCES_POSTERIOR, CORRECTION, BLEND, REGRESSION, ARRAY_COUNT };

// The correction's sizes and few numbers, as they are stored.
typedef struct {
    double steps, lags, velocities_given, centres;
    CorrectionWeights weights;
    KernelRidgeMetric metric;
    NetworkUnits network_units;
} StoredCorrection;

enum { STORED_COUNT = sizeof(StoredCorrection) / sizeof(double) };

typedef struct {
    Workspace base;
    ForceScene *scene;
    uint64_t version; // of the forces that it was made for
} PhysicalWorkspace;

bool physical_make_room(PhysicalModel *model, CaseShape shape, size_t centres) {
    Arena *arena = &model->base.arena;
    model->blend = ARENA_NEW(arena, double, (size_t)shape.steps *BLEND_TERMS);
    model->regression = (KernelRidge){.numbers = ARENA_NEW(arena, float, kernel_ridge_size(&shape, centres))};
    model->shape = shape;
    return !arena->failed;
}

bool physical_copy_correction(PhysicalModel *model, const PhysicalModel *from) {
    Arena *arena = &model->base.arena;
    const size_t numbers = kernel_ridge_size(&from->shape, from->regression.count);
    model->shape = from->shape;
    model->blend = arena_copy(arena, from->blend, (size_t)from->shape.steps * BLEND_TERMS, sizeof(double));
    model->regression = from->regression;
    model->regression.numbers = arena_copy(arena, from->regression.numbers, numbers, sizeof(float));
    model->network.units = from->network.units;
    model->weights = from->weights;
    return !arena->failed;
}

Forces *physical_copy_forces(const Model *model, const FormulaSource *formulas, Error *error) {
    Arena arena = {0};
    ForcesArrays arrays;
    Forces *copy = NULL;
    if (forces_export(model->forces, &arena, &arrays))
        copy = forces_import(&arrays, formulas, error);
    else
        (void)FAIL_NO_MEMORY(error);
    arena_free(&arena);
    return copy;
}

static bool read_correction(PhysicalModel *model, const NamedArray *arrays, Error *error) {
    StoredCorrection stored = {0};
    bool valid = arrays[CORRECTION].count == STORED_COUNT;
    for (size_t i = 0; valid && i < STORED_COUNT; i++)
        valid = isfinite(((const double *)arrays[CORRECTION].values)[i]);
    if (valid)
        memcpy(&stored, arrays[CORRECTION].values, sizeof stored);
    valid = valid && stored.steps * BLEND_TERMS == (double)arrays[BLEND].count && stored.steps == floor(stored.steps) &&
            (stored.weights.network_share == 0 || model->base.settings.layers > 0) && stored.lags >= 0 &&
            stored.lags <= MAX_LAGS && stored.centres >= 0 && stored.centres <= REGRESSION_MAX_CENTRES;
    if (!valid)
        return FAIL(error, ERROR_INVALID, "the model's correction is damaged");
    const CaseShape shape = {.dims = (int)model->base.scales.dims,
                             .steps = (int)stored.steps,
                             .lags = (int)stored.lags,
                             .velocities_given = stored.velocities_given != 0};
    if (kernel_ridge_size(&shape, (size_t)stored.centres) != arrays[REGRESSION].count)
        return FAIL(error, ERROR_INVALID, "the model's correction is damaged");
    Arena *arena = &model->base.arena;
    model->shape = shape;
    model->blend = arena_copy(arena, arrays[BLEND].values, arrays[BLEND].count, sizeof(double));
    model->regression =
        (KernelRidge){.metric = stored.metric,
                      .count = (size_t)stored.centres,
                      .numbers = arena_copy(arena, arrays[REGRESSION].values, arrays[REGRESSION].count, sizeof(float))};
    model->network.units = stored.network_units;
    model->weights = stored.weights;
    return true;
}

static bool physical_open(Model *base, const NamedArrays *arrays, Error *error) {
    PhysicalModel *model = (PhysicalModel *)base;
    model->weights.spread = 1;
    if (base->settings.layers > 0)
        network_declare(&model->network, &base->settings, &base->scales, &base->parameters);
    if (!arrays)
        return true;
    const NamedArray *items = arrays->items;
    const ForcesArrays forces = {.layout = items[FORCES_LAYOUT].values,
                                 .weights = items[FORCES_WEIGHTS].values,
                                 .posterior = items[FORCES_POSTERIOR].values,
                                 .layout_count = items[FORCES_LAYOUT].count,
                                 .weight_count = items[FORCES_WEIGHTS].count,
                                 .posterior_count = items[FORCES_POSTERIOR].count};
    base->forces = forces_import(&forces, base->settings.formulas, error);
    return base->forces && read_correction(model, items, error);
}

static void set_array(NamedArray *array, const void *values, size_t count) {
    array->values = (void *)values;
    array->count = count;
}

static bool physical_export(const Model *base, Arena *arena, NamedArrays *arrays) {
    const PhysicalModel *model = (const PhysicalModel *)base;
    const StoredCorrection stored = {.steps = model->shape.steps,
                                     .lags = model->shape.lags,
                                     .velocities_given = model->shape.velocities_given,
                                     .centres = (double)model->regression.count,
                                     .weights = model->weights,
                                     .metric = model->regression.metric,
                                     .network_units = model->network.units};
    ForcesArrays forces;
    if (!forces_export(base->forces, arena, &forces))
        return false;
    NamedArray *items = arrays->items;
    set_array(&items[FORCES_LAYOUT], forces.layout, forces.layout_count);
    set_array(&items[FORCES_WEIGHTS], forces.weights, forces.weight_count);
    set_array(&items[FORCES_POSTERIOR], forces.posterior, forces.posterior_count);
    set_array(&items[CORRECTION], arena_copy(arena, &stored, 1, sizeof stored), STORED_COUNT);
    set_array(&items[BLEND], model->blend, (size_t)model->shape.steps * BLEND_TERMS);
    set_array(&items[REGRESSION], model->regression.numbers, kernel_ridge_size(&model->shape, model->regression.count));
    return !arena->failed;
}

static void physical_release_workspace(Workspace *base) {
    PhysicalWorkspace *workspace = (PhysicalWorkspace *)base;
    if (workspace->scene)
        force_scene_destroy(workspace->scene);
}

// NULL without memory.
static ForceScene *scene_of(Workspace *base) {
    PhysicalWorkspace *workspace = (PhysicalWorkspace *)base;
    const uint64_t version = ((const PhysicalModel *)base->model)->version;
    if (!workspace->scene || workspace->version != version) {
        physical_release_workspace(base);
        workspace->scene = force_scene_create(base->model->forces);
        workspace->version = version;
    }
    return workspace->scene;
}

static bool physical_observe(Workspace *workspace) {
    ForceScene *scene = scene_of(workspace);
    return scene && force_scene_observe(scene, workspace->tracks, workspace->origin, workspace->observe);
}

// The correction holds for frames as far apart as those that it learned from, with velocities if those had them.
static bool is_corrected(const PhysicalModel *model, const Tracks *tracks) {
    return model->shape.steps > 0 && same_frame_step(tracks->dt, model->base.scales.dt) &&
           (tracks->velocities_given || !model->shape.velocities_given);
}

// Sets `changes` [steps][objects][dims] to what the correction adds to the forces' forecast `mean`, which has at least
// the corrected steps.
static bool correct(Workspace *workspace, const double *mean, int steps, double *changes) {
    const PhysicalModel *model = (const PhysicalModel *)workspace->model;
    const CaseShape *shape = &model->shape;
    const size_t objects = (size_t)observed_frame(workspace)->row_count;
    Arena *arena = &workspace->arena;
    const Cases cases = cases_create(*shape, objects, 1, arena);
    const NetworkTape tape = model->weights.network_share != 0
                                 ? network_tape(&model->network, shape, objects, false, arena)
                                 : (NetworkTape){0};
    if (arena->failed)
        return false;
    cases.first[1] = objects;
    cases_describe(&cases, 0, workspace->tracks, workspace->origin, workspace->observe, mean);
    blend_apply(model->blend, &cases);
    double *paths = memcpy(cases.truth, cases.blended, objects * path_size(shape) * sizeof *paths);
    if (model->weights.regression_share != 0)
        kernel_ridge_apply(&model->regression, model->base.parameters.kernels, &cases, model->weights.regression_share,
                           paths);
    if (model->weights.network_share != 0)
        network_apply(&model->network, &tape, &cases, &(int32_t){0}, 1, model->weights.network_share, paths);
    for (int step = 0; step < steps; step++)
        for (size_t i = 0; i < objects; i++)
            for (int axis = 0; axis < shape->dims; axis++) {
                const size_t at = path_at(shape, i, MIN(step, shape->steps - 1)) + axis;
                *changes++ = paths[at] - cases.forces[at];
            }
    return true;
}

// Positions and velocities [steps][size].
typedef struct {
    double *positions, *velocities;
} Future;

// Moves the positions by `changes`, and the velocities as that implies. `size` numbers make a step.
static void add_changes(const Workspace *workspace, const double *changes, int steps, size_t size,
                        const Future *future) {
    const Tracks *tracks = workspace->tracks;
    const double *start = tracks->positions + (size_t)observed_frame(workspace)->first_row * tracks->dims;
    for (size_t at = 0, end = (size_t)steps * size; at < end; at++) {
        future->positions[at] += changes[at];
        if (tracks->velocities_given)
            future->velocities[at] += (changes[at + size] - (at < size ? 0 : changes[at - size])) / (2 * tracks->dt);
        else
            future->velocities[at] =
                (future->positions[at] - (at < size ? start[at] : future->positions[at - size])) / tracks->dt;
    }
}

static bool physical_forecast(Workspace *workspace, int steps, Random *random, double *positions, double *velocities) {
    const PhysicalModel *model = (const PhysicalModel *)workspace->model;
    const bool corrected = is_corrected(model, workspace->tracks);
    const size_t size = (size_t)observed_frame(workspace)->row_count * (size_t)workspace->tracks->dims;
    const int longest = corrected ? MAX(steps, model->shape.steps) : steps;
    ForceScene *scene = scene_of(workspace);
    Arena *arena = &workspace->arena;
    arena_free(arena);
    const Future mean = {.positions = ARENA_NEW(arena, double, longest *size),
                         .velocities = ARENA_NEW(arena, double, longest *size)};
    double *changes = ARENA_NEW(arena, double, (steps + 1) * size);
    if (!scene || arena->failed || !force_scene_forecast(scene, longest, NULL, mean.positions, mean.velocities) ||
        (corrected && !correct(workspace, mean.positions, steps + 1, changes)) ||
        (random && !force_scene_forecast(scene, steps, random, positions, velocities)))
        return false;
    // Past its last step the correction stands still, but its last velocity is that with which it arrives there.
    for (size_t at = steps * size; corrected && steps == model->shape.steps && at < (steps + 1) * size; at++)
        changes[at] = 2 * changes[at - size] - (steps > 1 ? changes[at - 2 * size] : 0);
    const double spread = corrected ? model->weights.spread : 1;
    for (size_t at = 0; at < steps * size; at++) {
        positions[at] = mean.positions[at] + (random ? spread * (positions[at] - mean.positions[at]) : 0);
        velocities[at] = mean.velocities[at] + (random ? spread * (velocities[at] - mean.velocities[at]) : 0);
    }
    add_changes(workspace, changes, steps, size, &(Future){positions, velocities});
    return true;
}

static ObjectTraits physical_traits(const Workspace *workspace, size_t index) {
    return (ObjectTraits){.class_index = observed_class(workspace, index),
                          .response = force_scene_response(((const PhysicalWorkspace *)workspace)->scene, index)};
}

static bool physical_field(Workspace *workspace, const FieldPoints *points, double *field, double *errors) {
    ForceScene *scene = scene_of(workspace);
    return scene && force_scene_field(scene, points, field, errors);
}

static bool physical_pair(Workspace *workspace, const PairPoints *points, double *values, double *errors) {
    ForceScene *scene = scene_of(workspace);
    return scene && force_scene_pair(scene, points->kind, points->receiver, points->sender, points->count,
                                     points->distances, values, errors);
}

const ModelOperations PHYSICAL_MODEL = {
    .model_size = sizeof(PhysicalModel),
    .workspace_size = sizeof(PhysicalWorkspace),
    .arrays = {.count = ARRAY_COUNT,
               .items = {[FORCES_LAYOUT] = {"forces.layout", ARRAY_DOUBLE},
                         [FORCES_WEIGHTS] = {"forces.weights", ARRAY_DOUBLE},
                         [FORCES_POSTERIOR] = {"forces.posterior", ARRAY_FLOAT},
                         [CORRECTION] = {"correction.layout", ARRAY_DOUBLE},
                         [BLEND] = {"correction.blend", ARRAY_DOUBLE},
                         [REGRESSION] = {"correction.regression", ARRAY_FLOAT}}},
    .open = physical_open,
    .export = physical_export,
    .release_workspace = physical_release_workspace,
    .observe = physical_observe,
    .forecast = physical_forecast,
    .traits = physical_traits,
    .field = physical_field,
    .pair = physical_pair,
};
