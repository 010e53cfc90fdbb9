#include "core/aether/inference/factors.h"

#include <stdlib.h>
#include <string.h>

#include "core/aether/inference/centres.h"
#include "core/aether/inference/dense.h"
#include "core/aether/inference/factor_signs.h"
#include "core/base/numbers.h"

enum { MOST_COLUMNS = SCENE_WEIGHTS + MOST_STRENGTHS, FRESH_ROUNDS = 8, REWEIGHTINGS = 4 };
static const double LEAST_START = 0.1;   // of a response: at zero, a charge would show nothing of the pair law
static const double FINEST = 1e-3;       // of a prior's deviation: a step is measured against no smaller error
static const double WIDEST_RESPONSE = 8; // in the prior's deviations
static const double KNOWN_SIZE = 2e-3;   // a prior this narrow leaves only the sign to find
static const double SETTLED = 2;         // a round that moves each factor by less than this many errors is the last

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

static void list_block(const FactorFinder *finder, Block *block) {
    const ForceModel *model = finder->filter.shape.model;
    SceneFactors *factors = finder->factors;
    block->count = 0;
    for (size_t k = 0; k < SCENE_WEIGHTS; k++)
        if (model->scene[k].variance > 0)
            add_to_block(block, SCENE_COLUMNS + k, &factors->field[k], model->scene[k]);
    for (size_t j = 0; factor_finder_infers_strengths(finder) && j < factors->count; j++)
        add_to_block(block, OBJECT_COLUMNS + j, &factors->objects[j].strength.mean, model->strength);
}

// What the steps so far leave of one component of a row.
static double leftover(const Regression *regression, size_t row, int component) {
    const FactorRow *one = &regression->rows[row];
    double left = one->whitened[component] - regression->steps[one->object] * one->by_response[component];
    for (size_t k = 0; k < regression->block.count; k++)
        left -= regression->block.step[k] *
                factor_rows_design(regression->finder, row, component)[regression->block.column[k]];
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

// The prior of a response that is about this.
static Normal response_prior(const ForceModel *model, double response) {
    const Normal prior = model->response;
    return (Normal){.mean = model->either_sign ? copysign(prior.mean, response) : prior.mean,
                    .variance = prior.variance};
}

static void solve_responses(Regression *regression) {
    const SceneFactors *factors = regression->finder->factors;
    double *scores = memset(regression->scores, 0, factors->count * sizeof *scores);
    double *informations = memset(regression->informations, 0, factors->count * sizeof *informations);
    for (size_t r = 0; r < regression->count; r++) {
        const FactorRow *row = &regression->rows[r];
        for (int i = 0; i < regression->finder->filter.shape.observed; i++) {
            scores[row->object] += row->weight * row->by_response[i] * leftover(regression, r, i);
            informations[row->object] += row->weight * square(row->by_response[i]);
        }
    }
    for (size_t j = 0; j < factors->count; j++) {
        const double start = factors->objects[j].response.mean;
        const double shown = informations[j] * (start + regression->steps[j]) + scores[j];
        const Normal prior = response_prior(regression->model, shown != 0 ? shown : start);
        const double widest = WIDEST_RESPONSE * sqrt(prior.variance);
        informations[j] += 1 / prior.variance;
        const double reached = (shown + prior.mean / prior.variance) / informations[j];
        regression->steps[j] = CLAMP(reached, prior.mean - widest, prior.mean + widest) - start;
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
            const double *row = factor_rows_design(regression->finder, r, i), left = leftover(regression, r, i);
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
        if (block->column[k] >= OBJECT_COLUMNS)
            factors->objects[block->column[k] - OBJECT_COLUMNS].strength.variance = column[k];
        for (size_t l = 0; block->column[k] < OBJECT_COLUMNS && l < block->count && block->column[l] < OBJECT_COLUMNS;
             l++)
            factors->covariance[block->column[k] - SCENE_COLUMNS][block->column[l] - SCENE_COLUMNS] = column[l];
    }
    return longest;
}

// Returns the longest step, in errors.
static double run_regression(Regression *regression) {
    const ForceModel *model = regression->model;
    SceneFactors *factors = regression->finder->factors;
    bool solved = true;
    list_block(regression->finder, &regression->block);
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
        longest = fmax(longest,
                       settle_factor(factors, &response->mean, regression->steps[j],
                                     response_prior(model, response->mean + regression->steps[j]), response->variance));
        factors->complexity += model->either_sign ? M_LN2 : 0;
    }
    return longest;
}

// Sets `longest` to the longest step, in errors.
static bool regress(FactorFinder *finder, double *longest) {
    SceneFactors *factors = finder->factors;
    const size_t count = finder->count;
    Regression *regression = malloc(sizeof *regression);
    double *memory = calloc(5 * factors->count + 1, sizeof *memory);
    const bool ok = regression && memory;
    *longest = 0;
    if (ok && count > 0) {
        regression->finder = finder;
        regression->model = finder->filter.shape.model;
        regression->rows = finder->rows;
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

// ---- Rounds ----

static bool take_rounds(FactorFinder *finder, int rounds) {
    double longest = INFINITY;
    for (int round = 0; round < rounds && longest > SETTLED; round++)
        if (!factor_rows_gather(finder, false) || !regress(finder, &longest))
            return false;
    finder->factors->fits = !factor_fit_is_bad(factor_rows_fit(finder, NULL));
    return true;
}

bool scene_factors_improve(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count,
                           bool afresh) {
    const ForceModel *model = finder->filter.shape.model;
    finder->tracks = tracks;
    finder->segments = segments;
    finder->segment_count = count;
    finder->factors = segments[0]->factors;
    if (!afresh)
        return take_rounds(finder, 1);
    if (model->scene[SCENE_CENTRE].variance > 0) {
        if (!factor_rows_gather(finder, false))
            return false;
        centre_choose(finder->filter.integrator.evaluator, &finder->residuals, finder->factors->field);
    }
    if (!model->either_sign)
        return take_rounds(finder, FRESH_ROUNDS);
    for (size_t j = 0; j < finder->factors->count; j++)
        finder->factors->objects[j].response.variance = model->response.variance;
    const bool sizes_known = model->response.variance < square(KNOWN_SIZE) && model->strength.variance == 0;
    return factor_signs_find(finder) && (sizes_known || take_rounds(finder, FRESH_ROUNDS / 2));
}

// ---- Setting up ----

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
        Normal response = force_model_response(model);
        response.mean = fmax(response.mean, LEAST_START);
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
