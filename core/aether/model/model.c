#include <math.h>
#include <stdlib.h>

#include "core/aether/forces/ceiling.h"
#include "core/aether/model/correction.h"
#include "core/aether/model/start.h"
#include "core/base/numbers.h"

static Units units_of(const ModelSettings *settings, const Scales *scales) {
    Units units = {.dims = (int)scales->dims, .length = 1, .speed = 1};
    if (settings->normalize || settings->architecture == ARCHITECTURE_PHYSICAL) {
        for (int d = 0; d < units.dims; d++)
            units.centre[d] = scales->centre[d];
        units.length = scales->length;
        units.speed = scales->speed;
    }
    units.frame = (float)(scales->dt * units.speed / units.length);
    units.acceleration = (float)(scales->acceleration / units_acceleration(&units));
    units.spacing = (float)(scales->spacing / units.length);
    return units;
}

static void number_classes(Model *model) {
    const Scales *scales = &model->scales;
    const int last = model->classes - 1;
    const bool numeric = scales->classes_numeric && scales->class_count > 0;
    const double largest = fmax(fabs(scales->class_values[0]), fabs(scales->class_values[last]));
    for (int c = 0; c <= last; c++) {
        double number = numeric ? scales->class_values[c] : 1;
        if (model->physical)
            number = last == 0 ? 1 : numeric ? number / largest : 2.0 * c / last - 1;
        model->class_numbers[c] = (float)number;
    }
}

void model_lay_out(Model *model, const ModelSettings *settings, const Scales *scales, const Kernels *kernels,
                   Arena *arena) {
    const bool physical = settings->architecture == ARCHITECTURE_PHYSICAL;
    model->settings = *settings;
    model->scales = *scales;
    model->units = units_of(settings, scales);
    model->physical = physical;
    model->has_field = settings->field != FIELD_NONE;
    model->has_graph = settings->layers > 0;
    model->classes_hidden = physical && settings->field == FIELD_STATIC && scales->classes_hidden;
    model->classes = model->classes_hidden ? 2 : MAX(1, (int)scales->class_count);
    model->force_kernels = ISA_PICK(force_kernels, kernels->isa);
    number_classes(model);

    Parameters *parameters = &model->parameters;
    parameters->kernels = kernels;
    if (model->has_field)
        field_declare(&model->field, settings, scales, &model->units, model->classes, parameters);
    if (physical)
        pair_law_declare(&model->pairs, scales, &model->units, model->classes, parameters, arena);
    if (physical)
        ceiling_declare(model);
    start_declare(model);
    model->force_tensors = parameters->count;
    if (model->has_graph)
        correction_declare(model);
    parameters_allocate(parameters, arena);
}

Model *model_create(const ModelSettings *settings, const Scales *scales, Error *error) {
    const Kernels *kernels = kernels_select(error);
    if (!kernels)
        return NULL;
    if (settings->architecture == ARCHITECTURE_PAPER && settings->layers < 1) {
        error_set(error, ERROR_INVALID, "the paper architecture needs at least one layer");
        return NULL;
    }
    Model *model = calloc(1, sizeof *model);
    if (model)
        model_lay_out(model, settings, scales, kernels, &model->arena);
    if (!model || model->arena.failed) {
        model_destroy(model);
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    return model;
}

void model_destroy(Model *model) {
    if (model)
        arena_free(&model->arena);
    free(model);
}

Parameters *model_parameters(Model *model) {
    return &model->parameters;
}

int model_class_count(const Model *model) {
    return model->classes;
}
