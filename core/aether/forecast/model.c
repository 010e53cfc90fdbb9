#include <limits.h>
#include <string.h>

#include "core/aether/forecast/forecast.h"
#include "core/aether/tracks/neighbours.h"
#include "core/base/numbers.h"

enum { FORCES_LAYOUT, FORCES_WEIGHTS, FORCES_POSTERIOR, CORRECTION, BLEND, REGRESSION, ARRAY_COUNT };

// The correction's sizes and few numbers, as they are stored.
typedef struct {
    double steps, lags, neighbours, velocities_given, centres[REGRESSION_MEMBERS];
    CorrectionWeights weights;
    KernelRidgeMetric metrics[REGRESSION_MEMBERS];
    NetworkUnits network_units;
} StoredCorrection;

enum { STORED_COUNT = sizeof(StoredCorrection) / sizeof(double) };

typedef struct {
    Workspace base;
    ForceScene *scene;
    uint64_t version;  // of the forces that it was made for
    Forecast forecast; // of what was last observed, kept for its random futures
} PhysicalWorkspace;

bool physical_make_room(PhysicalModel *model, CaseShape shape) {
    Arena *arena = &model->base.arena;
    const size_t numbers = kernel_ridge_size(&shape, REGRESSION_MAX_CENTRES);
    model->blend = ARENA_NEW(arena, double, blend_size(&shape));
    for (int member = 0; member < REGRESSION_MEMBERS; member++)
        model->regressions[member] = (KernelRidge){.numbers = ARENA_NEW(arena, float, numbers)};
    model->shape = shape;
    return !arena->failed;
}

static KernelRidge copy_regression(PhysicalModel *model, KernelRidge regression) {
    regression.numbers = arena_copy(&model->base.arena, regression.numbers,
                                    kernel_ridge_size(&model->shape, regression.count), sizeof(float));
    return regression;
}

bool physical_copy_correction(PhysicalModel *model, const PhysicalModel *from) {
    Arena *arena = &model->base.arena;
    model->shape = from->shape;
    model->blend = arena_copy(arena, from->blend, blend_size(&from->shape), sizeof(double));
    for (int member = 0; member < REGRESSION_MEMBERS; member++)
        model->regressions[member] = copy_regression(model, from->regressions[member]);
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

static bool is_count(double value, double most) {
    return value >= 0 && value <= most && value == floor(value);
}

// False when it is damaged.
static bool read_layout(PhysicalModel *model, const NamedArray *arrays, StoredCorrection *stored) {
    bool valid = arrays[CORRECTION].count == STORED_COUNT;
    for (size_t i = 0; valid && i < STORED_COUNT; i++)
        valid = isfinite(((const double *)arrays[CORRECTION].values)[i]);
    if (!valid)
        return false;
    memcpy(stored, arrays[CORRECTION].values, sizeof *stored);
    if (!is_count(stored->steps, INT_MAX) || stored->steps * BLEND_TERMS != (double)arrays[BLEND].count ||
        !is_count(stored->lags, MAX_LAGS) || !is_count(stored->neighbours, NEIGHBOURS_MAX) ||
        (stored->weights.network_share != 0 && model->base.settings.layers == 0))
        return false;
    model->shape = (CaseShape){.dims = (int)model->base.scales.dims,
                               .steps = (int)stored->steps,
                               .lags = (int)stored->lags,
                               .neighbours = (int)stored->neighbours,
                               .velocities_given = stored->velocities_given != 0,
                               .speed = model->base.scales.speed,
                               .spacing = model->base.scales.spacing};
    size_t centres = 0;
    for (int member = 0; member < REGRESSION_MEMBERS; member++) {
        if (!is_count(stored->centres[member], REGRESSION_MAX_CENTRES))
            return false;
        centres += (size_t)stored->centres[member];
    }
    return kernel_ridge_size(&model->shape, centres) == arrays[REGRESSION].count;
}

static bool read_correction(PhysicalModel *model, const NamedArray *arrays, Error *error) {
    StoredCorrection stored;
    if (!read_layout(model, arrays, &stored))
        return FAIL(error, ERROR_INVALID, "the model's correction is damaged");
    model->blend = arena_copy(&model->base.arena, arrays[BLEND].values, arrays[BLEND].count, sizeof(double));
    model->shape.forceless = model->blend && !blend_uses_forces(model->blend, model->shape.steps);
    float *numbers = arrays[REGRESSION].values;
    for (int member = 0; member < REGRESSION_MEMBERS; member++) {
        const size_t count = (size_t)stored.centres[member];
        if (count == 0)
            continue;
        model->regressions[member] =
            copy_regression(model, (KernelRidge){.metric = stored.metrics[member], .count = count, .numbers = numbers});
        numbers += kernel_ridge_size(&model->shape, count);
    }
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

// The members' numbers, one after another.
static void export_regressions(const PhysicalModel *model, StoredCorrection *stored, NamedArray *array, Arena *arena) {
    size_t centres = 0;
    for (int member = 0; member < REGRESSION_MEMBERS; member++) {
        stored->centres[member] = (double)model->regressions[member].count;
        stored->metrics[member] = model->regressions[member].metric;
        centres += model->regressions[member].count;
    }
    float *numbers = ARENA_NEW(arena, float, kernel_ridge_size(&model->shape, centres));
    set_array(array, numbers, kernel_ridge_size(&model->shape, centres));
    for (int member = 0; numbers && member < REGRESSION_MEMBERS; member++)
        for (size_t i = 0; i < kernel_ridge_size(&model->shape, model->regressions[member].count); i++)
            *numbers++ = model->regressions[member].numbers[i];
}

static bool physical_export(const Model *base, Arena *arena, NamedArrays *arrays) {
    const PhysicalModel *model = (const PhysicalModel *)base;
    StoredCorrection stored = {.steps = model->shape.steps,
                               .lags = model->shape.lags,
                               .neighbours = model->shape.neighbours,
                               .velocities_given = model->shape.velocities_given,
                               .weights = model->weights,
                               .network_units = model->network.units};
    ForcesArrays forces;
    if (!forces_export(base->forces, arena, &forces))
        return false;
    NamedArray *items = arrays->items;
    set_array(&items[FORCES_LAYOUT], forces.layout, forces.layout_count);
    set_array(&items[FORCES_WEIGHTS], forces.weights, forces.weight_count);
    set_array(&items[FORCES_POSTERIOR], forces.posterior, forces.posterior_count);
    export_regressions(model, &stored, &items[REGRESSION], arena);
    set_array(&items[CORRECTION], arena_copy(arena, &stored, 1, sizeof stored), STORED_COUNT);
    set_array(&items[BLEND], model->blend, blend_size(&model->shape));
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
    ((PhysicalWorkspace *)workspace)->forecast.steps = 0;
    ForceScene *scene = scene_of(workspace);
    return scene && force_scene_observe(scene, workspace->tracks, workspace->origin, workspace->observe);
}

static bool physical_forecast(Workspace *base, int steps, Random *random, double *positions, double *velocities) {
    PhysicalWorkspace *workspace = (PhysicalWorkspace *)base;
    ForceScene *scene = scene_of(base);
    if (!scene || (workspace->forecast.steps != steps && !forecast_prepare(&workspace->forecast, base, scene, steps)))
        return false;
    return forecast_write(&workspace->forecast, random, (Future){.positions = positions, .velocities = velocities});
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
