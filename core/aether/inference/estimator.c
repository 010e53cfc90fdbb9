#include "core/aether/inference/estimator.h"

#include <string.h>

#include "core/aether/terms/pair.h"
#include "core/aether/terms/waves.h"
#include "core/base/numbers.h"

enum { BATCH = 64, PANEL = 192 }; // states at once; columns of the triangular factor at once

static bool prepare(Estimator *estimator) {
    const size_t count = estimator->forces->model.weight_count;
    if (estimator->design)
        return !estimator->arena.failed;
    estimator->design = ARENA_NEW(&estimator->arena, double, AXES *count);
    estimator->rows = ARENA_NEW(&estimator->arena, float, BATCH *AXES *count);
    estimator->products = ARENA_NEW(&estimator->arena, float, BATCH *AXES *count);
    estimator->factor = ARENA_NEW(&estimator->arena, float, count *count);
    const float *packed = estimator->forces->factor;
    for (size_t i = 0; packed && !estimator->arena.failed && i < count; packed += count - i++)
        memcpy(estimator->factor + i * count + i, packed, (count - i) * sizeof *packed);
    return !estimator->arena.failed;
}

static void gather_rows(const Estimator *estimator, unsigned parts, const Body *body, float *rows) {
    const ForceModel *model = &estimator->forces->model;
    evaluator_isolated_design(estimator->evaluator, parts, body, estimator->design, model->weight_count);
    for (size_t i = 0; i < model->space.dims * model->weight_count; i++)
        rows[i] = (float)estimator->design[i];
}

// Of the design at hand: the variances of the detail that the pair curves are too coarse for.
static void find_curve_variances(const Estimator *estimator, double *variances) {
    const ForceModel *model = &estimator->forces->model;
    memset(variances, 0, AXES * sizeof *variances);
    for (const Term *term = model->terms; term < model->terms + model->term_count; term++)
        for (int a = 0; term->kind == TERM_PAIR_CURVE && a < model->space.dims; a++)
            variances[a] += square(pair_curve_next_level(&model->space, term, model->weights,
                                                         estimator->design + a * model->weight_count));
}

static void multiply(const Estimator *estimator, size_t rows) {
    const size_t count = estimator->forces->model.weight_count;
    for (size_t first = 0; first < count; first += PANEL) {
        const size_t end = MIN(first + PANEL, count);
        Product product = product_of((int)rows, (int)(end - first), (int)end, estimator->rows,
                                     estimator->factor + first, estimator->products + first);
        product.a_row_stride = product.b_stride = product.c_stride = count;
        estimator->kernels->product(&product);
    }
}

// What the posterior leaves out of the field: beyond the data the waves fade, and nothing says what they would have
// been.
static void add_field_variances(const Estimator *estimator, const Body *body, double *variances) {
    const ForceModel *model = &estimator->forces->model;
    const double faded = force_model_has_kind(model, TERM_WAVES) ? 1 - waves_window(&model->space, body->position) : 0;
    double rows[AXES][SCENE_WEIGHTS];
    if (estimator->scene_covariance)
        evaluator_scene_design(estimator->evaluator, body, rows);
    for (int a = 0; a < model->space.dims; a++) {
        variances[a] += square(faded * estimator->forces->findings.field.size);
        for (int k = 0; estimator->scene_covariance && k < SCENE_WEIGHTS * SCENE_WEIGHTS; k++)
            variances[a] += rows[a][k / SCENE_WEIGHTS] * estimator->scene_covariance[k] * rows[a][k % SCENE_WEIGHTS];
    }
}

// Half of what is unresolved is taken to go with the force's own size, and half to be the same everywhere.
// `errors` come as variances to start from.
static void find_errors(const Estimator *estimator, unsigned parts, const Body *body, const float *products,
                        const double *value, double *errors) {
    const Findings *findings = &estimator->forces->findings;
    const PartError *part = parts == PART_FIELD ? &findings->field : &findings->pair;
    const size_t count = estimator->forces->model.weight_count;
    const int dims = estimator->forces->model.space.dims, spread = parts == PART_FIELD ? dims : 1;
    const double local = part->size > 0 ? (1 + dot(value, value) / square(part->size)) / 2 : 1;
    double variances[AXES] = {errors[0], errors[1], errors[2]};
    if (parts == PART_FIELD)
        add_field_variances(estimator, body, variances);
    for (int a = 0; a < AXES; a++, products += count) {
        if (a < dims)
            variances[a] += square(findings->inflation) * estimator->kernels->dot(count, products, products);
        errors[a] = sqrt(fmax(variances[a], 0) + (a < spread ? square(part->unresolved) * local / spread : 0));
    }
}

bool estimate_forces(Estimator *estimator, unsigned parts, const Body *bodies, size_t count, double *values,
                     double *errors) {
    const ForceModel *model = &estimator->forces->model;
    const size_t each = parts == PART_FIELD ? 1 : 2, block = model->space.dims * model->weight_count;
    if (errors && !prepare(estimator))
        return false;
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t end = MIN(first + BATCH, count);
        for (size_t i = first; i < end; i++) {
            evaluator_isolated(estimator->evaluator, parts, &bodies[i * each], values + i * AXES);
            if (!errors)
                continue;
            gather_rows(estimator, parts, &bodies[i * each], estimator->rows + (i - first) * block);
            find_curve_variances(estimator, errors + i * AXES);
        }
        if (errors)
            multiply(estimator, (end - first) * model->space.dims);
        for (size_t i = first; errors && i < end; i++)
            find_errors(estimator, parts, &bodies[i * each], estimator->products + (i - first) * block,
                        values + i * AXES, errors + i * AXES);
    }
    return true;
}
