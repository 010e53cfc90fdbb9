#include <stdlib.h>

#include "core/aether/model/architecture.h"
#include "core/base/numbers.h"

static const ModelOperations *const OPERATIONS[] = {
    [ARCHITECTURE_PHYSICAL] = &PHYSICAL_MODEL,
    [ARCHITECTURE_PAPER] = &PAPER_MODEL,
    [ARCHITECTURE_LEGACY] = &LEGACY_MODEL,
};

static const ModelOperations *operations(const Model *model) {
    return OPERATIONS[model->settings.architecture];
}

static void numbers_fill(double *numbers, size_t count, double value) {
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = value;
}

NamedArrays model_array_names(Architecture architecture) {
    return OPERATIONS[architecture]->arrays;
}

bool model_export(const Model *model, Arena *arena, NamedArrays *arrays) {
    *arrays = operations(model)->arrays;
    return !operations(model)->export || operations(model)->export(model, arena, arrays);
}

Model *model_import(const ModelSettings *settings, const Scales *scales, const NamedArrays *arrays, Error *error) {
    const Kernels *kernels = kernels_select(error);
    if (!kernels || !settings_check(settings, (int)scales->dims, error))
        return NULL;
    Model *model = calloc(1, OPERATIONS[settings->architecture]->model_size);
    if (!model) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    model->settings = *settings;
    model->scales = *scales;
    model->classes = MAX(1, (int)scales->class_count);
    model->parameters.kernels = kernels;
    if (operations(model)->open(model, arrays, error)) {
        parameters_allocate(&model->parameters, &model->arena);
        if (!model->arena.failed)
            return model;
        (void)FAIL_NO_MEMORY(error);
    }
    model_destroy(model);
    return NULL;
}

void model_destroy(Model *model) {
    if (!model)
        return;
    if (model->forces)
        forces_destroy(model->forces);
    arena_free(&model->arena);
    free(model);
}

Parameters *model_parameters(Model *model) {
    return &model->parameters;
}

const Forces *model_forces(const Model *model) {
    return model->forces;
}

int model_class_count(const Model *model) {
    return model->classes;
}

Workspace *workspace_create(const Model *model) {
    Workspace *workspace = calloc(1, operations(model)->workspace_size);
    if (workspace)
        *workspace = (Workspace){.model = model, .operations = operations(model)};
    return workspace;
}

void workspace_destroy(Workspace *workspace) {
    if (!workspace)
        return;
    if (workspace->operations->release_workspace)
        workspace->operations->release_workspace(workspace);
    arena_free(&workspace->arena);
    free(workspace);
}

bool model_observe(Workspace *workspace, const Tracks *tracks, size_t origin, int observe) {
    workspace->tracks = tracks;
    workspace->origin = origin;
    workspace->observe = observe;
    return workspace->operations->observe(workspace);
}

size_t observed_largest_frame(const Workspace *workspace) {
    const int behind = tracks_frames_behind(workspace->tracks, workspace->origin, workspace->observe - 1);
    int32_t largest = 1;
    for (int age = 0; age <= behind; age++)
        largest = MAX(largest, observed_frame(workspace)[-age].row_count);
    return (size_t)largest;
}

bool model_forecast(Workspace *workspace, int steps, Random *random, double *positions, double *velocities) {
    return workspace->operations->forecast(workspace, steps, random, positions, velocities);
}

ObjectTraits model_observed_traits(const Workspace *workspace, size_t index) {
    if (workspace->operations->traits)
        return workspace->operations->traits(workspace, index);
    return (ObjectTraits){.class_index = observed_class(workspace, index), .response = 1};
}

bool model_field(Workspace *workspace, const FieldPoints *points, double *field, double *errors) {
    const size_t count = points->count * (size_t)workspace->model->scales.dims;
    numbers_fill(field, count, 0);
    numbers_fill(errors, count, NAN);
    return workspace->operations->field(workspace, points, field, errors);
}

bool model_pair(Workspace *workspace, const PairPoints *points, double *values, double *errors) {
    numbers_fill(values, points->count, 0);
    numbers_fill(errors, points->count, NAN);
    return !workspace->operations->pair || workspace->operations->pair(workspace, points, values, errors);
}
