#include "core/aether/forecast/blend.h"

#include <lapacke.h>
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

enum { FORCES, LINEAR, FITTED, CANDIDATES };
enum {
    REWEIGHTINGS = 5,
    MOST_FITTED = 4000,    // subjects; a few weights need no more
    TARGETS_PER_TERM = 10, // with fewer at a step, the linear baseline stands
    SHARE_STEPS = 8,       // mixtures are tried in eighths
};
#define RIDGE 1e-10      // as a share of each term's sum of squares
#define LEAST_MISS 0.05  // of the mean miss: smaller ones count as squares
#define CHANCE_GAIN 0.15 // over the root of the stretches of track: the share of a miss that chance could save
#define LEAST_GAIN 0.005 // less than this share is not worth leaving the forces for

static const double *term(const Cases *cases, size_t subject, int step, int index) {
    return index == 0 ? cases->forces + path_at(&cases->shape, subject, step)
                      : cases->subjects[subject].velocities[index - 1];
}

static void weighted_sum(const double *weights, const Cases *cases, size_t subject, int step, double *sum) {
    for (int axis = 0; axis < cases->shape.dims; axis++) {
        sum[axis] = 0;
        for (int index = 0; index <= cases->shape.lags; index++)
            sum[axis] += weights[index] != 0 ? weights[index] * term(cases, subject, step, index)[axis] : 0;
    }
}

static void apply_to(const double *weights, const Cases *cases, double *paths) {
    const CaseShape *shape = &cases->shape;
    memcpy(paths, cases->forces, cases->count * path_size(shape) * sizeof *paths);
    for (size_t i = 0; i < cases->count; i++)
        for (int step = 0; cases->subjects[i].whole && step < shape->steps; step++)
            weighted_sum(weights + step * BLEND_TERMS, cases, i, step, paths + path_at(shape, i, step));
}

void blend_apply(const double *weights, const Cases *cases) {
    apply_to(weights, cases, cases->blended);
}

// Least squares for one step, each subject weighted by 1 / max(its miss, floor): a round of Weiszfeld's iteration
// towards the least summed distance. Returns the mean miss before it.
static double reweigh(double *weights, const Cases *cases, int step, double floor) {
    const int dims = cases->shape.dims, terms = 1 + cases->shape.lags;
    double gram[BLEND_TERMS * BLEND_TERMS] = {0}, moments[BLEND_TERMS] = {0}, missed = 0;
    int count = 0;
    for (size_t i = 0, stride = divide_up(cases->count + 1, MOST_FITTED); i < cases->count; i += stride) {
        if (cases->subjects[i].targets <= step)
            continue;
        const double *truth = cases->truth + path_at(&cases->shape, i, step);
        double found[TRACKS_MAX_DIMS];
        weighted_sum(weights, cases, i, step, found);
        const double miss = vector_distance(found, truth, dims), trust = isinf(floor) ? 1 : 1 / fmax(miss, floor);
        for (int row = 0; row < terms; row++) {
            moments[row] += trust * vector_dot(term(cases, i, step, row), truth, dims);
            for (int column = 0; column <= row; column++)
                gram[row * terms + column] +=
                    trust * vector_dot(term(cases, i, step, row), term(cases, i, step, column), dims);
        }
        missed += miss;
        count++;
    }
    for (int row = 0; row < terms; row++)
        gram[row * terms + row] = gram[row * terms + row] > 0 ? gram[row * terms + row] * (1 + RIDGE) : 1;
    if (count >= TARGETS_PER_TERM * terms &&
        LAPACKE_dposv(LAPACK_COL_MAJOR, 'U', terms, 1, gram, terms, moments, terms) == 0)
        memcpy(weights, moments, terms * sizeof *weights);
    return missed / MAX(count, 1);
}

static void fit_candidates(double *candidates[CANDIDATES], const Baselines *baselines, const Cases *training) {
    const int lags = training->shape.lags;
    for (int step = 0; step < training->shape.steps; step++) {
        double *fitted = candidates[FITTED] + step * BLEND_TERMS, floor = INFINITY;
        candidates[FORCES][step * BLEND_TERMS] = 1;
        memcpy(candidates[LINEAR] + step * BLEND_TERMS + 1, baselines->weights[BASELINE_LINEAR] + step * 2 * lags,
               lags * sizeof(double));
        memcpy(fitted, candidates[LINEAR] + step * BLEND_TERMS, BLEND_TERMS * sizeof(double));
        for (int round = 0; round <= REWEIGHTINGS && floor > 0; round++)
            floor = LEAST_MISS * reweigh(fitted, training, step, floor);
    }
}

// Sets `mixed` [count] to the candidates' numbers in these shares.
static void mix(double *const candidates[CANDIDATES], const double shares[CANDIDATES], size_t count, double *mixed) {
    for (size_t i = 0; i < count; i++)
        mixed[i] = shares[FORCES] * candidates[FORCES][i] + shares[LINEAR] * candidates[LINEAR][i] +
                   shares[FITTED] * candidates[FITTED][i];
}

// The fitted sum has the whole training part behind it, so another mixture must beat it by more than chance.
static void choose_shares(double *const paths[CANDIDATES], const Cases *cases, double best[CANDIDATES]) {
    double least = cases_miss(cases, paths[FITTED]);
    const double enough = (1 - CHANCE_GAIN / sqrt(cases_stretches(cases))) * least;
    memcpy(best, (double[CANDIDATES]){[FITTED] = 1}, sizeof(double[CANDIDATES]));
    for (int linear = 0; linear <= SHARE_STEPS; linear++)
        for (int fitted = 0; linear + fitted <= SHARE_STEPS; fitted++) {
            const double shares[] = {[FORCES] = (double)(SHARE_STEPS - linear - fitted) / SHARE_STEPS,
                                     [LINEAR] = (double)linear / SHARE_STEPS,
                                     [FITTED] = (double)fitted / SHARE_STEPS};
            mix(paths, shares, cases->count * path_size(&cases->shape), cases->blended);
            const double miss = cases_miss(cases, cases->blended);
            if (miss < fmin(least, enough)) {
                least = miss;
                memcpy(best, shares, sizeof shares);
            }
        }
    if (fabs(cases_miss(cases, paths[FORCES]) - least) <= LEAST_GAIN * least)
        memcpy(best, (double[CANDIDATES]){[FORCES] = 1}, sizeof(double[CANDIDATES]));
}

bool blend_fit(double *weights, const Baselines *baselines, const Cases *training, const Cases *validation) {
    const Cases *judge = cases_target_count(validation) > 0 ? validation : training;
    const size_t size = (size_t)training->shape.steps * BLEND_TERMS;
    double *candidates[CANDIDATES], *paths[CANDIDATES], shares[CANDIDATES];
    Arena arena = {0};
    for (int c = 0; c < CANDIDATES; c++) {
        candidates[c] = ARENA_NEW(&arena, double, size);
        paths[c] = ARENA_NEW(&arena, double, judge->count *path_size(&judge->shape));
    }
    const bool allocated = !arena.failed;
    if (allocated) {
        fit_candidates(candidates, baselines, training);
        for (int c = 0; c < CANDIDATES; c++)
            apply_to(candidates[c], judge, paths[c]);
        choose_shares(paths, judge, shares);
        mix(candidates, shares, size, weights);
    }
    arena_free(&arena);
    return allocated;
}
