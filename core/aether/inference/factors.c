#include "core/aether/inference/factors.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/centres.h"
#include "core/aether/inference/dense.h"
#include "core/base/numbers.h"

// The columns of the rows follow those that the filter fills itself.
enum { SCENE_COLUMNS = WEIGHT_UNKNOWNS, STRENGTH_COLUMNS = SCENE_COLUMNS + SCENE_WEIGHTS };
enum { MOST_COLUMNS = SCENE_WEIGHTS + MOST_STRENGTHS, FRESH_ROUNDS = 8, REWEIGHTINGS = 4, MOST_SIGN_TRIALS = 16 };
static const double LEAST_START = 0.1;   // of a response: at zero, a charge would show nothing of the pair law
static const double FINEST = 1e-3;       // of a prior's deviation: a step is measured against no smaller error
static const double WIDEST_RESPONSE = 8; // in the prior's deviations
static const double BAD_FIT = 4;         // the mean of ln(1 + z²) over an object's rows
static const double SETTLED = 2;         // a round that moves each factor by less than this many errors is the last

// ---- Gathering ----

typedef struct {
    double whitened[MAX_STATE], by_response[MAX_STATE], weight, misfit;
    size_t object; // its place among the scene's factors
} FactorRow;

static bool infers_strengths(const ForceModel *model, const SceneFactors *factors) {
    return model->strength.variance > 0 && factors->count <= MOST_STRENGTHS;
}

static void design_strengths(Filter *filter, const Body *body, Neighbours near, double *rows) {
    for (size_t j = 0; j < near.count; j++) {
        Neighbour neighbour = near.items[j];
        Body unit = *neighbour.body;
        Force force = {0};
        unit.strength = 1;
        unit.charge = 0;
        neighbour.body = &unit;
        evaluator_pairs(filter->integrator.evaluator, PART_PAIRS, body, (Neighbours){&neighbour, 1}, false, &force);
        for (int a = 0; unit.factor >= 0 && a < filter->shape.dims; a++)
            rows[a * filter->shape.width + STRENGTH_COLUMNS + unit.factor] += force.value[a];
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
    if (infers_strengths(filter->shape.model, finder->factors))
        design_strengths(filter, body, near, rows);
}

static size_t row_block(const FactorFinder *finder) {
    return finder->filter.shape.observed * finder->filter.shape.width;
}

static double *next_rows(void *context) {
    FactorFinder *finder = context;
    buffer_truncate(&finder->rows, finder->sightings.size / sizeof(FactorRow) * row_block(finder) * sizeof(double));
    double *rows = buffer_extend(&finder->rows, row_block(finder) * sizeof *rows);
    return rows ? rows : finder->spare_rows;
}

static void sighted(void *context, const Sighting *sighting) {
    FactorFinder *finder = context;
    if (!sighting_informs(sighting) || sighting->object->from.factor < 0)
        return;
    FactorRow row = {.object = (size_t)sighting->object->from.factor};
    for (int i = 0; i < finder->filter.shape.observed; i++) {
        row.whitened[i] = sighting->innovation->whitened[i];
        row.by_response[i] = sighting->innovation->probes.at[i][PROBE_RESPONSE];
    }
    buffer_append(&finder->sightings, &row, sizeof row);
    if (finder->filter.integrator.evaluator->scene) {
        const Residual residual = residual_of(&finder->filter, sighting);
        buffer_append(&finder->residuals.memory, &residual, sizeof residual);
    }
}

static bool gather(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count) {
    const ForceModel *model = finder->filter.shape.model;
    const bool dense = force_model_is_dynamic(model) || infers_strengths(model, finder->factors);
    const FilterSink sink = {.context = finder,
                             .rows = dense ? next_rows : NULL,
                             .design = design_factors,
                             .sighted = sighted,
                             .most_chosen = SIZE_MAX};
    buffer_truncate(&finder->sightings, 0);
    buffer_truncate(&finder->residuals.memory, 0);
    bool ok = true;
    for (size_t s = 0; ok && s < count; s++)
        ok = filter_run(&finder->filter, tracks, segments[s], &sink);
    finder->residuals.items = (Residual *)finder->residuals.memory.data;
    finder->residuals.count = finder->residuals.memory.size / sizeof(Residual);
    return ok && !finder->rows.failed && !finder->sightings.failed && !finder->residuals.memory.failed;
}

// ---- Regression ----

// The factors that are found together, unlike the responses, each of which only its own object shows.
typedef struct {
    size_t count, column[MOST_COLUMNS];
    double *value[MOST_COLUMNS], step[MOST_COLUMNS];
    Normal prior[MOST_COLUMNS];
    double matrix[MOST_COLUMNS * MOST_COLUMNS]; // the precision, and then the covariance
} Block;

typedef struct {
    FactorFinder *finder;
    const ForceModel *model;
    FactorRow *rows;
    size_t count;
    Block block;
    double *steps, *scores, *informations; // [objects] of the responses
    double *scratch;                       // [2][objects]
} Regression;

static void add_to_block(Block *block, size_t column, double *value, Normal prior) {
    block->column[block->count] = column;
    block->value[block->count] = value;
    block->step[block->count] = 0;
    block->prior[block->count++] = prior;
}

static void list_block(const ForceModel *model, SceneFactors *factors, Block *block) {
    block->count = 0;
    for (size_t k = 0; k < SCENE_WEIGHTS; k++)
        if (model->scene[k].variance > 0)
            add_to_block(block, SCENE_COLUMNS + k, &factors->field[k], model->scene[k]);
    for (size_t j = 0; infers_strengths(model, factors) && j < factors->count; j++)
        add_to_block(block, STRENGTH_COLUMNS + j, &factors->objects[j].strength.mean, model->strength);
}

static const double *design_row(const Regression *regression, size_t row, int component) {
    const FactorFinder *finder = regression->finder;
    return (const double *)finder->rows.data + row * row_block(finder) + component * finder->filter.shape.width;
}

// What the steps so far leave of one component of a row.
static double leftover(const Regression *regression, size_t row, int component) {
    const FactorRow *one = &regression->rows[row];
    double left = one->whitened[component] - regression->steps[one->object] * one->by_response[component];
    for (size_t k = 0; k < regression->block.count; k++)
        left -= regression->block.step[k] * design_row(regression, row, component)[regression->block.column[k]];
    return left;
}

// Student's weights, on the scale of each object's geometric mean misfit while that is above the noise. An object whose
// factor is far off would otherwise be all outliers.
static void reweigh(Regression *regression) {
    const int observed = regression->finder->filter.shape.observed;
    const size_t objects = regression->finder->factors->count;
    double *scales = memset(regression->scratch, 0, 2 * objects * sizeof(double)), *counts = scales + objects;
    for (size_t r = 0; r < regression->count; r++) {
        FactorRow *row = &regression->rows[r];
        row->misfit = 0;
        for (int i = 0; i < observed; i++)
            row->misfit += square(leftover(regression, r, i));
        scales[row->object] += log(row->misfit / (2 * observed) + 0.1);
        counts[row->object]++;
    }
    for (size_t j = 0; j < objects; j++)
        scales[j] = fmax(exp(scales[j] / fmax(counts[j], 1)), 1);
    for (FactorRow *row = regression->rows; row < regression->rows + regression->count; row++) {
        const double scale = scales[row->object],
                     tail = scale > 1 ? fmin(regression->model->tail, 4) : regression->model->tail;
        row->weight = (tail + observed) / (tail * scale + row->misfit) / regression->model->temper;
    }
}

static void solve_responses(Regression *regression) {
    const SceneFactors *factors = regression->finder->factors;
    const Normal prior = regression->model->response;
    for (size_t j = 0; j < factors->count; j++) {
        regression->informations[j] = 1 / prior.variance;
        regression->scores[j] =
            (prior.mean - factors->objects[j].response.mean - regression->steps[j]) / prior.variance;
    }
    for (size_t r = 0; r < regression->count; r++) {
        const FactorRow *row = &regression->rows[r];
        for (int i = 0; i < regression->finder->filter.shape.observed; i++) {
            regression->scores[row->object] += row->weight * row->by_response[i] * leftover(regression, r, i);
            regression->informations[row->object] += row->weight * square(row->by_response[i]);
        }
    }
    for (size_t j = 0; j < factors->count; j++) {
        const double now = factors->objects[j].response.mean, widest = WIDEST_RESPONSE * sqrt(prior.variance);
        const double reached = now + regression->steps[j] + regression->scores[j] / regression->informations[j];
        regression->steps[j] = CLAMP(reached, prior.mean - widest, prior.mean + widest) - now;
    }
}

// Leaves the precision's Cholesky factor in the matrix.
static bool solve_block(Regression *regression) {
    Block *block = &regression->block;
    const size_t n = block->count;
    double score[MOST_COLUMNS];
    memset(block->matrix, 0, n * n * sizeof *block->matrix);
    for (size_t k = 0; k < n; k++) {
        block->matrix[k * n + k] = 1 / block->prior[k].variance;
        score[k] = (block->prior[k].mean - *block->value[k] - block->step[k]) / block->prior[k].variance;
    }
    for (size_t r = 0; r < regression->count; r++)
        for (int i = 0; i < regression->finder->filter.shape.observed; i++) {
            const double *row = design_row(regression, r, i), left = leftover(regression, r, i);
            for (size_t k = 0; k < n; k++) {
                const double weighted = regression->rows[r].weight * row[block->column[k]];
                score[k] += weighted * left;
                for (size_t l = k; weighted != 0 && l < n; l++)
                    block->matrix[k * n + l] += weighted * row[block->column[l]];
            }
        }
    if (!dense_cholesky(n, block->matrix))
        return false;
    dense_solve(n, block->matrix, score);
    for (size_t k = 0; k < n; k++)
        block->step[k] += score[k];
    return true;
}

// Takes a step to a value of this variance. Returns its length in errors.
static double settle_factor(SceneFactors *factors, double *value, double step, Normal prior, double variance) {
    *value += isfinite(step) ? step : 0;
    factors->complexity += (log(prior.variance / variance) + square(*value - prior.mean) / prior.variance) / 2;
    return fabs(step) / sqrt(variance + square(FINEST) * prior.variance);
}

static double settle_block(const Regression *regression) {
    const Block *block = &regression->block;
    SceneFactors *factors = regression->finder->factors;
    double longest = 0;
    for (size_t k = 0; k < block->count; k++) {
        double column[MOST_COLUMNS] = {0};
        column[k] = 1;
        dense_solve(block->count, block->matrix, column);
        longest = fmax(longest, settle_factor(factors, block->value[k], block->step[k], block->prior[k], column[k]));
        if (block->column[k] >= STRENGTH_COLUMNS)
            factors->objects[block->column[k] - STRENGTH_COLUMNS].strength.variance = column[k];
        for (size_t l = 0;
             block->column[k] < STRENGTH_COLUMNS && l < block->count && block->column[l] < STRENGTH_COLUMNS; l++)
            factors->covariance[block->column[k] - SCENE_COLUMNS][block->column[l] - SCENE_COLUMNS] = column[l];
    }
    return longest;
}

// Returns the longest step, in errors.
static double run_regression(Regression *regression) {
    const ForceModel *model = regression->model;
    SceneFactors *factors = regression->finder->factors;
    bool solved = true;
    list_block(model, factors, &regression->block);
    for (int round = 0; solved && round < REWEIGHTINGS; round++) {
        reweigh(regression);
        if (model->response.variance > 0)
            solve_responses(regression);
        solved = regression->block.count == 0 || solve_block(regression);
    }
    factors->complexity = 0;
    double longest = solved ? settle_block(regression) : 0;
    for (size_t j = 0; model->response.variance > 0 && j < factors->count; j++) {
        Normal *response = &factors->objects[j].response;
        response->variance = 1 / regression->informations[j];
        longest = fmax(longest, settle_factor(factors, &response->mean, regression->steps[j], model->response,
                                              response->variance));
    }
    return longest;
}

// Sets `longest` to the longest step, in errors.
static bool regress(FactorFinder *finder, double *longest) {
    SceneFactors *factors = finder->factors;
    const size_t count = finder->sightings.size / sizeof(FactorRow);
    Regression *regression = malloc(sizeof *regression);
    double *memory = calloc(5 * factors->count + 1, sizeof *memory);
    const bool ok = regression && memory;
    *longest = 0;
    if (ok && count > 0) {
        regression->finder = finder;
        regression->model = finder->filter.shape.model;
        regression->rows = (FactorRow *)finder->sightings.data;
        regression->count = count;
        regression->steps = memory;
        regression->scores = memory + factors->count;
        regression->informations = memory + 2 * factors->count;
        regression->scratch = memory + 3 * factors->count;
        *longest = run_regression(regression);
    }
    free(regression);
    free(memory);
    return ok;
}

// ---- Starting ----

// Σ ln(1 + z²) over the rows last gathered: all of them, and those of each object in `own` [objects] with their counts.
static double total_misfit(const FactorFinder *finder, double (*own)[2]) {
    const FactorRow *rows = (const FactorRow *)finder->sightings.data;
    double total = 0;
    for (const FactorRow *row = rows; row < rows + finder->sightings.size / sizeof *row; row++) {
        double squared = 0;
        for (int i = 0; i < finder->filter.shape.observed; i++)
            squared += square(row->whitened[i]);
        total += log1p(squared);
        if (own) {
            own[row->object][0] += log1p(squared);
            own[row->object][1]++;
        }
    }
    return total;
}

// An object caught in a tight orbit shows nothing of its response unless that is nearly right already. So where
// responses take either sign, each object that still fits badly tries the typical one of each.
static bool try_signs(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count) {
    SceneFactors *factors = finder->factors;
    double own[MOST_SIGN_TRIALS][2] = {0};
    bool ok = gather(finder, tracks, segments, count);
    double least = total_misfit(finder, own);
    for (size_t j = 0; j < factors->count; j++) {
        double *response = &factors->objects[j].response.mean, best = *response;
        for (int sign = -1; ok && sign <= 1 && own[j][0] > BAD_FIT * own[j][1]; sign += 2) {
            *response = sign;
            ok = gather(finder, tracks, segments, count);
            const double misfit = total_misfit(finder, NULL);
            best = misfit < least ? sign : best;
            least = fmin(least, misfit);
        }
        *response = best;
    }
    return ok;
}

static bool take_rounds(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count,
                        int rounds) {
    double longest = INFINITY;
    for (int round = 0; round < rounds && longest > SETTLED; round++)
        if (!gather(finder, tracks, segments, count) || !regress(finder, &longest))
            return false;
    const size_t rows = finder->sightings.size / sizeof(FactorRow);
    finder->factors->fits = total_misfit(finder, NULL) < BAD_FIT * (double)rows;
    return true;
}

bool scene_factors_improve(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count,
                           bool afresh) {
    const ForceModel *model = finder->filter.shape.model;
    finder->factors = segments[0]->factors;
    if (!afresh)
        return take_rounds(finder, tracks, segments, count, 1);
    if (model->scene[SCENE_CENTRE].variance > 0) {
        if (!gather(finder, tracks, segments, count))
            return false;
        centre_choose(finder->filter.integrator.evaluator, &finder->residuals, finder->factors->field);
    }
    const bool either_sign = square(model->response.mean) < model->response.variance;
    if (!either_sign || !force_model_is_rough(model) || finder->factors->count > MOST_SIGN_TRIALS)
        return take_rounds(finder, tracks, segments, count, FRESH_ROUNDS);
    return take_rounds(finder, tracks, segments, count, 2) && try_signs(finder, tracks, segments, count) &&
           try_signs(finder, tracks, segments, count) && take_rounds(finder, tracks, segments, count, 1);
}

// ---- Setting up ----

bool factor_finder_init(FactorFinder *finder, const ForceModel *model, const Formulas *formulas, Isa isa) {
    *finder = (FactorFinder){0};
    KalmanShape shape = kalman_shape(model, isa);
    shape.width = round_up(STRENGTH_COLUMNS + (model->strength.variance > 0 ? MOST_STRENGTHS : 0), ROW_MULTIPLE);
    shape.noise_count = 0;
    return filter_init(&finder->filter, &shape, formulas) &&
           (finder->spare_rows = ARENA_NEW(&finder->filter.arena, double, MAX_STATE *shape.width));
}

void factor_finder_free(FactorFinder *finder) {
    filter_free(&finder->filter);
    buffer_free(&finder->rows);
    buffer_free(&finder->sightings);
    buffer_free(&finder->residuals.memory);
}

// The distinct objects of the segments, ascending, in a buffer.
static size_t list_objects(const Tracks *tracks, Segment *const *segments, size_t count, Buffer *list) {
    for (size_t s = 0; s < count; s++) {
        const TrackFrame *first = &tracks->frames[segments[s]->first], *last = &tracks->frames[segments[s]->end - 1];
        for (int32_t row = first->first_row; row < last->first_row + last->row_count; row++)
            if (row < first->first_row + first->row_count || tracks->previous[row] == NO_ROW)
                buffer_append(list, &tracks->objects[row], sizeof(int32_t));
    }
    int32_t *objects = (int32_t *)list->data;
    size_t distinct = 0;
    if (list->failed || !objects)
        return 0;
    qsort(objects, list->size / sizeof *objects, sizeof *objects, compare_objects);
    for (size_t i = 0; i < list->size / sizeof *objects; i++)
        if (distinct == 0 || objects[i] != objects[distinct - 1])
            objects[distinct++] = objects[i];
    return distinct;
}

SceneFactors *scene_factors_create(const ForceModel *model, const Tracks *tracks, Segment *const *segments,
                                   size_t count, Arena *arena) {
    Buffer list = {0};
    const size_t distinct = list_objects(tracks, segments, count, &list);
    SceneFactors *factors = ARENA_NEW(arena, SceneFactors, 1);
    ObjectGuess *objects = ARENA_NEW(arena, ObjectGuess, distinct + 1);
    arena->failed |= list.failed;
    if (!arena->failed) {
        *factors = (SceneFactors){.count = distinct, .objects = objects};
        const Normal response = {.mean = fmax(model->response.mean, LEAST_START), .variance = model->response.variance};
        for (size_t j = 0; j < distinct; j++)
            objects[j] = (ObjectGuess){((const int32_t *)list.data)[j], response, model->strength};
        for (int k = 0; k < SCENE_WEIGHTS; k++) {
            factors->field[k] = model->scene[k].mean;
            factors->covariance[k][k] = model->scene[k].variance;
        }
        for (size_t s = 0; s < count; s++)
            segments[s]->factors = factors;
    }
    buffer_free(&list);
    return arena->failed ? NULL : factors;
}
