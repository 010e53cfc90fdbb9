#include "core/aether/inference/factor_rows.h"

#include <string.h>

#include "core/base/numbers.h"

static void design_objects(FactorFinder *finder, Body body, Neighbours near, double *rows) {
    Filter *filter = &finder->filter;
    body.response = 1;
    for (size_t j = 0; j < near.count; j++) {
        Neighbour neighbour = near.items[j];
        Body unit = *neighbour.body;
        Force force = {0};
        unit.strength = !finder->by_charge;
        unit.charge = finder->by_charge;
        neighbour.body = &unit;
        evaluator_pairs(filter->integrator.evaluator, PART_PAIRS, &body, (Neighbours){&neighbour, 1}, false, &force);
        for (int a = 0; unit.factor >= 0 && a < filter->shape.dims; a++)
            rows[a * filter->shape.width + OBJECT_COLUMNS + unit.factor] += force.value[a];
    }
}

static void design_factors(void *context, const Body *body, Neighbours near, double *rows) {
    FactorFinder *finder = context;
    Filter *filter = &finder->filter;
    memset(rows, 0, filter->shape.dims * filter->shape.width * sizeof *rows);
    if (filter->integrator.evaluator->scene) {
        double scene[AXES][SCENE_WEIGHTS];
        evaluator_scene_design(filter->integrator.evaluator, body, scene);
        for (int a = 0; a < filter->shape.dims; a++)
            for (int k = 0; k < SCENE_WEIGHTS; k++)
                rows[a * filter->shape.width + SCENE_COLUMNS + k] = body->response * scene[a][k];
    }
    if (finder->by_charge || factor_finder_infers_strengths(finder))
        design_objects(finder, *body, near, rows);
}

static double *next_design(void *context) {
    FactorFinder *finder = context;
    const size_t bytes = finder->filter.shape.observed * finder->filter.shape.width * sizeof(double);
    buffer_truncate(&finder->design, finder->row_memory.size / sizeof(FactorRow) * bytes);
    double *design = buffer_extend(&finder->design, bytes);
    return design ? design : finder->spare_design;
}

static void sighted(void *context, const Sighting *sighting) {
    FactorFinder *finder = context;
    if (!sighting_informs(sighting) || sighting->object->from.factor < 0)
        return;
    FactorRow row = {.object = (size_t)sighting->object->from.factor,
                     .log_determinant = sighting->innovation->log_determinant};
    for (int i = 0; i < finder->filter.shape.observed; i++) {
        row.whitened[i] = sighting->innovation->whitened[i];
        row.by_response[i] = sighting->innovation->probes.at[i][PROBE_RESPONSE];
    }
    buffer_append(&finder->row_memory, &row, sizeof row);
    if (finder->filter.integrator.evaluator->scene) {
        const Residual residual = residual_of(&finder->filter, sighting);
        buffer_append(&finder->residuals.memory, &residual, sizeof residual);
    }
}

bool factor_rows_gather(FactorFinder *finder, bool by_charge) {
    const bool dense =
        by_charge || force_model_is_dynamic(finder->filter.shape.model) || factor_finder_infers_strengths(finder);
    const FilterSink sink = {.context = finder,
                             .rows = dense ? next_design : NULL,
                             .design = design_factors,
                             .sighted = sighted,
                             .most_chosen = SIZE_MAX};
    finder->by_charge = by_charge;
    buffer_truncate(&finder->row_memory, 0);
    buffer_truncate(&finder->residuals.memory, 0);
    bool ok = true;
    for (size_t s = 0; ok && s < finder->segment_count; s++)
        ok = filter_run(&finder->filter, finder->tracks, finder->segments[s], &sink);
    finder->rows = (FactorRow *)finder->row_memory.data;
    finder->count = finder->row_memory.size / sizeof(FactorRow);
    finder->residuals.items = (Residual *)finder->residuals.memory.data;
    finder->residuals.count = finder->residuals.memory.size / sizeof(Residual);
    return ok && !finder->design.failed && !finder->row_memory.failed && !finder->residuals.memory.failed;
}

static void add_to_fit(FactorFit *fit, const FactorRow *row, int observed) {
    double squared = 0;
    for (int i = 0; i < observed; i++)
        squared += square(row->whitened[i]);
    fit->rows++;
    fit->misfit += log1p(squared);
    fit->loss += log1p(squared) * (observed + 1) / 2 + row->log_determinant;
}

FactorFit factor_rows_fit(const FactorFinder *finder, FactorFit *each) {
    FactorFit all = {0};
    if (each)
        memset(each, 0, finder->factors->count * sizeof *each);
    for (size_t r = 0; r < finder->count; r++) {
        add_to_fit(&all, &finder->rows[r], finder->filter.shape.observed);
        if (each)
            add_to_fit(&each[finder->rows[r].object], &finder->rows[r], finder->filter.shape.observed);
    }
    return all;
}

bool factor_finder_init(FactorFinder *finder, const ForceModel *model, const Formulas *formulas, Isa isa) {
    *finder = (FactorFinder){0};
    KalmanShape shape = kalman_shape(model, isa);
    shape.width = round_up(OBJECT_COLUMNS + (model->strength.variance > 0 || model->either_sign ? MOST_STRENGTHS : 0),
                           ROW_MULTIPLE);
    shape.noise_count = 0;
    return filter_init(&finder->filter, &shape, formulas) &&
           (finder->spare_design = ARENA_NEW(&finder->filter.arena, double, MAX_STATE *shape.width));
}

void factor_finder_free(FactorFinder *finder) {
    filter_free(&finder->filter);
    buffer_free(&finder->design);
    buffer_free(&finder->row_memory);
    buffer_free(&finder->residuals.memory);
}
