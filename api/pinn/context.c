#include "api/pinn/context.h"

#include <string.h>

#include "api/pinn/model.h"
#include "api/pinn/names.h"
#include "api/spec/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/noise/noise.h"

size_t pinn_thin(const double *values, size_t count, double *kept) {
    size_t shown = MIN(count, PINN_MOST_SHOWN);
    for (size_t i = 0; i < shown; i++)
        kept[i] = values[shown == count ? i : i * (count - 1) / (shown - 1)];
    return shown;
}

typedef struct {
    TensorWriter writer;
    Buffer scratch;
} Saver;

// NULL without memory. Valid until the next call.
static double *room_for(Saver *saver, size_t count) {
    buffer_truncate(&saver->scratch, 0);
    return buffer_extend(&saver->scratch, count * sizeof(double));
}

// A block of a matrix with `stride` numbers in a row.
static void save_block(Saver *saver, const char *name, TensorShape shape, const double *first, size_t columns,
                       size_t stride) {
    double *block = room_for(saver, shape.sizes[0] * columns);
    for (size_t row = 0; block && row < shape.sizes[0]; row++)
        memcpy(block + row * columns, first + row * stride, columns * sizeof *block);
    if (block)
        safetensors_add(&saver->writer, name, TENSOR_F64, shape, block);
}

static void save_series(Saver *saver, const char *name, const PinnSeries *series) {
    double *rows = room_for(saver, 2 * MIN(series->count, PINN_MOST_SHOWN));
    if (!rows)
        return;
    size_t count = pinn_thin(series->times, series->count, rows);
    pinn_thin(series->values, series->count, rows + count);
    safetensors_add(&saver->writer, name, TENSOR_F64, SHAPE(2, count), rows);
}

static void save_input(Saver *saver, const char *name, const PinnInput *input) {
    double *rows = room_for(saver, 2 * input->count);
    if (!rows)
        return;
    memcpy(rows, input->times, input->count * sizeof *rows);
    memcpy(rows + input->count, input->values, input->count * sizeof *rows);
    safetensors_add(&saver->writer, name, TENSOR_F64, SHAPE(2, input->count), rows);
}

static void save_run(Saver *saver, const PinnData *data, int index) {
    const PinnProblem *problem = data->problem;
    const PinnRun *run = &problem->runs[index];
    safetensors_add(&saver->writer, pinn_run_tensor(index, "domain", "").text, TENSOR_F64, SHAPE(2),
                    (double[]){run->start, run->end});
    for (int i = 0; i < run->series_count; i++)
        save_series(saver, pinn_run_tensor(index, "data.", problem->observables[run->series[i].observable].name).text,
                    &run->series[i]);
    for (int i = 0; i < problem->input_count; i++)
        save_input(saver, pinn_run_tensor(index, "input.", problem->source.inputs[i].name).text, &run->inputs[i]);
    buffer_truncate(&saver->scratch, 0);
    json_write(&saver->scratch, json_array_get(data->titles, index));
    if (!saver->scratch.failed)
        safetensors_add_text(&saver->writer, pinn_run_tensor(index, "titles", "").text, saver->scratch.data);
}

static void save_band(Saver *saver, const PinnProblem *problem, int run, const PinnBand *band) {
    size_t states = problem->state_count, definitions = problem->definition_count;
    safetensors_add(&saver->writer, pinn_run_tensor(run, "band.times", "").text, TENSOR_F64, SHAPE(band->count),
                    band->times);
    save_block(saver, pinn_run_tensor(run, "band.widths", "").text, SHAPE(band->count, states, 2), band->widths,
               2 * states, band->width);
    if (definitions > 0)
        save_block(saver, pinn_run_tensor(run, "band.definitions", "").text, SHAPE(band->count, definitions),
                   band->widths + 2 * states, definitions, band->width);
}

static void save_aside(Saver *saver, const PinnProblem *problem, const PinnSeriesNoise *noise) {
    const PinnSeries *series = &problem->runs[noise->run].series[noise->series];
    double *times = noise->aside_count > 0 ? room_for(saver, noise->aside_count) : NULL;
    for (size_t i = 0; times && i < noise->aside_count; i++)
        times[i] = series->times[noise->aside[i]];
    if (times)
        safetensors_add(&saver->writer,
                        pinn_run_tensor(noise->run, "aside.", problem->observables[series->observable].name).text,
                        TENSOR_F64, SHAPE(noise->aside_count), times);
}

static void save_outcome(Saver *saver, const PinnOutcome *outcome) {
    const PinnFit *fit = outcome->fit;
    const PinnProblem *problem = fit->problem;
    for (int run = 0; fit->bands && run < problem->run_count; run++)
        if (fit->bands[run].count > 0)
            save_band(saver, problem, run, &fit->bands[run]);
    for (int i = 0; outcome->noise && i < outcome->noise->series_count; i++)
        save_aside(saver, problem, &outcome->noise->series[i]);
    for (int i = 0; fit->covariance && i < (int)problem->source.function_count; i++) {
        const PinnFunction *function = &problem->source.functions[i];
        size_t count = pinn_function_weight_count(function), stride = problem->shared_count;
        size_t first = pinn_parameter(problem, pinn_problem_first_weight(problem, i), 0);
        save_block(saver, pinn_name("covariance.%s", function->name).text, SHAPE(count, count),
                   fit->covariance + first * stride + first, count, stride);
    }
}

void pinn_context_save(const PinnData *data, const PinnOutcome *outcome, Buffer *out) {
    Saver saver = {0};
    pinn_blob_begin(&saver.writer);
    for (int run = 0; run < data->problem->run_count; run++)
        save_run(&saver, data, run);
    if (outcome)
        save_outcome(&saver, outcome);
    out->failed |= saver.scratch.failed;
    buffer_free(&saver.scratch);
    safetensors_finish(&saver.writer, out);
}

const double *pinn_context_numbers(const PinnContext *context, const char *name, Arena *arena, size_t *count) {
    const StoredTensor *stored = safetensors_find(&context->file, name);
    TensorShape shape = stored ? stored->shape : SHAPE_SCALAR;
    const double *numbers =
        stored ? safetensors_load(&context->file, name, TENSOR_F64, &shape, arena, &(Error){0}) : NULL;
    *count = numbers ? stored->count : 0;
    return numbers;
}

// The tensors are sorted by name, which puts each state before its derivatives.
static bool load_series(const PinnContext *context, PinnProblem *problem, int run, const char *stem, Error *error) {
    PinnName prefix = pinn_run_tensor(run, stem, "");
    for (const StoredTensor *tensor = context->file.tensors; tensor < context->file.tensors + context->file.count;
         tensor++) {
        if (!text_starts_with(tensor->name, prefix.text))
            continue;
        size_t count;
        const double *numbers = pinn_context_numbers(context, tensor->name, &problem->arena, &count);
        if (!numbers)
            return FAIL(error, ERROR_INVALID, "the job's stored %s cannot be read", tensor->name);
        PinnRows rows = {.count = count / 2, .times = numbers, .values = numbers + count / 2};
        if (!pinn_problem_add_series(problem, run, tensor->name + strlen(prefix.text), &rows, error))
            return false;
    }
    return true;
}

static bool load_band(PinnContext *context, PinnProblem *problem, int run, Error *error) {
    size_t times, states = 2 * (size_t)problem->state_count, definitions = problem->definition_count;
    size_t state_numbers, definition_numbers;
    Arena *arena = &problem->arena;
    const double *at = pinn_context_numbers(context, pinn_run_tensor(run, "band.times", "").text, arena, &times);
    const double *of_states =
        pinn_context_numbers(context, pinn_run_tensor(run, "band.widths", "").text, arena, &state_numbers);
    const double *of_definitions =
        pinn_context_numbers(context, pinn_run_tensor(run, "band.definitions", "").text, arena, &definition_numbers);
    double *widths = ARENA_NEW(arena, double, times *(states + definitions));
    if (arena->failed)
        return FAIL_NO_MEMORY(error);
    if (state_numbers != times * states || definition_numbers != times * definitions)
        return FAIL(error, ERROR_INVALID, "the job's stored band is damaged");
    for (size_t i = 0; i < times; i++)
        for (size_t column = 0; column < states + definitions; column++)
            widths[i * (states + definitions) + column] =
                column < states ? of_states[i * states + column] : of_definitions[i * definitions + column - states];
    context->band =
        (PinnBand){.width = (int)(states + definitions), .count = times, .times = (double *)at, .widths = widths};
    return true;
}

bool pinn_context_open(Bytes bytes, PinnProblem *problem, int run, PinnContext *context, Error *error) {
    *context = (PinnContext){0};
    double domain[2];
    if (!pinn_blob_open(bytes, &context->file, error) ||
        !safetensors_read(&context->file, pinn_run_tensor(run, "domain", "").text, TENSOR_F64, SHAPE(2), domain, error))
        return false;
    const char *titles = safetensors_text(&context->file, pinn_run_tensor(run, "titles", "").text);
    context->titles = titles ? json_loads(titles, 0, NULL) : NULL;
    return pinn_problem_set_domain(problem, run, domain[0], domain[1], error) &&
           load_series(context, problem, run, "data.", error) && load_series(context, problem, run, "input.", error) &&
           load_band(context, problem, run, error);
}

void pinn_context_close(PinnContext *context) {
    safetensors_close(&context->file);
    json_decref(context->titles);
}
