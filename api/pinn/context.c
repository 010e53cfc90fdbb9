#include "api/pinn/context.h"

#include <stdlib.h>

#include "api/pinn/model.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

static PinnName prefixed_name(const char *prefix, const PinnProblem *problem, int state, int order) {
    PinnName name;
    text_format(name.text, sizeof name.text, "%s%s%.*s", prefix, problem->states[state].name, order, "''");
    return name;
}

PinnName pinn_series_name(const PinnProblem *problem, int state, int order) {
    return prefixed_name("", problem, state, order);
}

size_t pinn_thin(const double *values, size_t count, double *kept) {
    size_t shown = MIN(count, PINN_MOST_SHOWN);
    for (size_t i = 0; i < shown; i++)
        kept[i] = values[shown == count ? i : i * (count - 1) / (shown - 1)];
    return shown;
}

static bool save_series(TensorWriter *writer, const PinnProblem *problem, const PinnSeries *series) {
    double *rows = malloc(2 * MIN(series->count, PINN_MOST_SHOWN) * sizeof *rows);
    if (!rows)
        return false;
    size_t count = pinn_thin(series->times, series->count, rows);
    pinn_thin(series->values, series->count, rows + count);
    PinnName name = prefixed_name("data.", problem, series->state, series->order);
    safetensors_add(writer, name.text, TENSOR_F64, SHAPE(2, count), rows);
    free(rows);
    return true;
}

void pinn_context_save(const PinnProblem *problem, const PinnBand *band, Buffer *out) {
    TensorWriter writer = {0};
    pinn_blob_begin(&writer);
    safetensors_add(&writer, "domain", TENSOR_F64, SHAPE(2), (double[]){problem->start, problem->end});
    for (int i = 0; i < problem->series_count; i++)
        out->failed |= !save_series(&writer, problem, &problem->series[i]);
    if (band && band->count > 0) {
        safetensors_add(&writer, "band.times", TENSOR_F64, SHAPE(band->count), band->times);
        safetensors_add(&writer, "band.widths", TENSOR_F64, SHAPE(band->count, band->states, 2), band->widths);
    }
    safetensors_finish(&writer, out);
}

static bool load_series(const TensorFile *file, PinnProblem *problem, Error *error) {
    for (int i = 0; i < problem->state_count * PINN_ORDERS; i++) {
        int state = i / PINN_ORDERS, order = i % PINN_ORDERS;
        PinnName name = prefixed_name("data.", problem, state, order);
        if (!safetensors_find(file, name.text))
            continue;
        TensorShape shape = SHAPE(2, 0);
        const double *rows = safetensors_load(file, name.text, TENSOR_F64, &shape, &problem->arena, error);
        if (!rows)
            return false;
        size_t count = shape.sizes[1];
        problem->series[problem->series_count++] = (PinnSeries){state, order, count, rows, rows + count};
    }
    return true;
}

static bool load_band(const TensorFile *file, PinnProblem *problem, PinnBand *band, Error *error) {
    *band = (PinnBand){problem->state_count};
    if (!safetensors_find(file, "band.times"))
        return true;
    TensorShape shape = SHAPE(0);
    band->times = safetensors_load(file, "band.times", TENSOR_F64, &shape, &problem->arena, error);
    if (!band->times)
        return false;
    band->count = shape.sizes[0];
    shape = SHAPE(band->count, band->states, 2);
    band->widths = safetensors_load(file, "band.widths", TENSOR_F64, &shape, &problem->arena, error);
    return band->widths;
}

bool pinn_context_load(Bytes bytes, PinnProblem *problem, PinnBand *band, Error *error) {
    TensorFile file = {0};
    double domain[2] = {0};
    bool loaded = pinn_blob_open(bytes, &file, error) &&
                  safetensors_read(&file, "domain", TENSOR_F64, SHAPE(2), domain, error) &&
                  load_series(&file, problem, error) && load_band(&file, problem, band, error);
    safetensors_close(&file);
    problem->start = domain[0];
    problem->end = domain[1];
    return loaded;
}
