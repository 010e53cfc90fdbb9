#include "core/nn/parameters.h"

#include <assert.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

enum { CACHE_LINE_FLOATS = 16 };

size_t parameters_declare(Parameters *parameters, Parameter shape, const char *name_format, ...) {
    assert(parameters->count < PARAMETERS_MAX_TENSORS);
    va_list arguments;
    va_start(arguments, name_format);
    text_vformat(shape.name, sizeof shape.name, name_format, arguments);
    va_end(arguments);
    shape.offset = parameters->size;
    parameters->size += round_up(parameter_size(&shape), CACHE_LINE_FLOATS);
    parameters->tensors[parameters->count++] = shape;
    return shape.offset;
}

void parameters_allocate(Parameters *parameters, Arena *arena) {
    parameters->values = ARENA_NEW(arena, float, parameters->size);
    parameters->transposed = ARENA_NEW(arena, float, parameters->size);
}

void parameters_initialize(Parameters *parameters, Random *random) {
    for (int t = 0; t < parameters->count; t++) {
        const Parameter *tensor = &parameters->tensors[t];
        float *values = parameters->values + tensor->offset;
        for (size_t i = 0; i < parameter_size(tensor); i++)
            values[i] =
                (float)(tensor->bound * (tensor->normal ? random_normal(random) : random_uniform(random, -1, 1)));
    }
    parameters_refresh(parameters, NULL);
}

void parameters_refresh_tensor(Parameters *parameters, const Parameter *tensor) {
    if (tensor->transposed)
        parameters->kernels->transpose(tensor->rows, tensor->columns, parameters->values + tensor->offset,
                                       parameters->transposed + tensor->offset);
}

static void refresh_task(void *context, size_t task, int member) {
    (void)member;
    Parameters *parameters = context;
    parameters_refresh_tensor(parameters, &parameters->tensors[task]);
}

void parameters_refresh(Parameters *parameters, Team *team) {
    team_run(team, parameters->count, refresh_task, parameters);
}

void parameters_copy(Parameters *parameters, const Parameters *from) {
    memcpy(parameters->values, from->values, parameters->size * sizeof(float));
    parameters_refresh(parameters, NULL);
}
