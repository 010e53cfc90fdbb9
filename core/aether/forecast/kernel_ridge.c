#include "core/aether/forecast/kernel_ridge.h"

#include <float.h>
#include <lapacke.h>
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// Length scales, in standard deviations of each group of features. Chosen on the first four fifths of recordings of
// cars and of people; the misses are flat about them.
static const double LENGTH_SCALES[REGRESSION_MEMBERS][FEATURE_GROUPS] = {
    [REGRESSION_MIDDLING] = {0.8, 2, 5, 1.6, 1.5},
    [REGRESSION_FINE] = {0.4, 2, 5, 1.6, 1.5},
    [REGRESSION_COARSE] = {1.6, 2, 5, 1.6, 1.5},
};
#define RIDGE 0.35f          // the variance of a typical miss, over that of the kernel
#define LEAST_MISS 0.2       // of the typical one: smaller misses count as squares
#define SLOW_SHARE 0.1       // of the RMS speed: below this, a heading that is read from the motion fades
#define CLASS_DISTANCE 1     // between neighbouring classes, in length scales
#define STANDING_CHANCE 0.05 // of being a centre, over that of an object that moves

enum { DRAW_SQUARINGS = 3 }; // draws go by the eighth power of the kernel, which is wide
enum { FITS = 2, MAX_OUTPUTS = KNOTS * TRACKS_MAX_DIMS };

static int feature_count(const CaseShape *shape) {
    return FEATURE_GROUPS * shape->dims + 1;
}

static int output_count(const CaseShape *shape) {
    return knot_count(shape->steps) * shape->dims;
}

size_t kernel_ridge_size(const CaseShape *shape, size_t centres) {
    return centres * (size_t)(feature_count(shape) + output_count(shape) + 1);
}

static void raw_features(const KernelRidgeMetric *metric, const Cases *cases, size_t index,
                         double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS]) {
    const CaseShape *shape = &cases->shape;
    const Subject *subject = &cases->subjects[index];
    const bool faces = vector_norm(subject->heading, shape->dims) > 0;
    const double speed = hypot(vector_norm(subject->usual, shape->dims), SLOW_SHARE * shape->speed);
    for (int axis = 0; axis < shape->dims; axis++) {
        const double latest = subject->velocities[0][axis];
        groups[FEATURE_PLACE][axis] = subject->place[axis] - metric->centre[axis];
        groups[FEATURE_VELOCITY][axis] = latest;
        groups[FEATURE_ACCELERATION][axis] = latest - (subject->velocities[1][axis] + subject->velocities[2][axis]) / 2;
        groups[FEATURE_HEADING][axis] = faces ? subject->heading[axis] : speed > 0 ? subject->usual[axis] / speed : 0;
        groups[FEATURE_GOAL][axis] = cases->blended[path_at(shape, index, shape->steps - 1) + axis];
    }
}

static void features_of(const KernelRidgeMetric *metric, const Cases *cases, size_t subject, float *features) {
    double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS];
    raw_features(metric, cases, subject, groups);
    for (int group = 0; group < FEATURE_GROUPS; group++)
        for (int axis = 0; axis < cases->shape.dims; axis++)
            *features++ = (float)(metric->factors[group] * groups[group][axis]);
    *features = (float)(CLASS_DISTANCE * cases->subjects[subject].class_index);
}

// Sets row [count] to the kernel between a subject and each of the first centres.
static void kernel_row(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                       size_t count, float *row) {
    float features[REGRESSION_MAX_FEATURES];
    features_of(&regression->metric, cases, subject, features);
    kernels->matern(count, feature_count(&cases->shape), features, regression->numbers, regression->count, row);
}

static float *coefficients_of(const KernelRidge *regression, const CaseShape *shape) {
    return regression->numbers + (size_t)feature_count(shape) * regression->count;
}

void kernel_ridge_apply(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                        double factor, double *path) {
    const CaseShape *shape = &cases->shape;
    const size_t count = regression->count;
    float row[REGRESSION_MAX_CENTRES], knots[MAX_OUTPUTS];
    if (count == 0)
        return;
    kernel_row(regression, kernels, cases, subject, count, row);
    for (int output = 0; output < output_count(shape); output++)
        knots[output] = kernels->dot(count, row, coefficients_of(regression, shape) + output * count);
    path_add_knots(shape, knots, shape->dims, factor * cases->subjects[subject].mobility * regression->metric.unit,
                   path);
}

// A centre's residual is its ridge times its coefficients. The ridge is 0 for one whose track ended early.
static float *ridges_of(const KernelRidge *regression, const CaseShape *shape) {
    return coefficients_of(regression, shape) + (size_t)output_count(shape) * regression->count;
}

// With a chance in proportion to a power of the kernel. Returns `count` when none is near.
static size_t draw_centre(const float *row, const float *ridges, size_t count, Random *random) {
    double sums[REGRESSION_MAX_CENTRES], total = 0;
    size_t whole = 0;
    for (; whole < count && ridges[whole] > 0; whole++) {
        double weight = row[whole];
        for (int squaring = 0; squaring < DRAW_SQUARINGS; squaring++)
            weight *= weight;
        total += weight;
        sums[whole] = total;
    }
    const double drawn = random_uniform(random, 0, total);
    for (size_t i = 0; i < whole; i++)
        if (sums[i] > drawn)
            return i;
    return count;
}

void kernel_ridge_draw(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                       Random *random, double factor, double *path) {
    const CaseShape *shape = &cases->shape;
    const size_t count = regression->count;
    const float *ridges = ridges_of(regression, shape);
    float row[REGRESSION_MAX_CENTRES], knots[MAX_OUTPUTS];
    kernel_row(regression, kernels, cases, subject, count, row);
    const size_t centre = draw_centre(row, ridges, count, random);
    if (centre == count)
        return;
    for (int output = 0; output < output_count(shape); output++)
        knots[output] = ridges[centre] * coefficients_of(regression, shape)[output * count + centre];
    path_add_knots(shape, knots, shape->dims, factor * regression->metric.unit, path);
}

// The centres stand in order of how many knots they have targets for, the most first. Each knot's own system is then a
// leading block of the whole one, and one Cholesky factor serves them all.
typedef struct {
    KernelRidge *regression;
    const Cases *cases;
    double *keys;         // [2][cases]
    size_t *subjects;     // [centres]
    size_t counts[KNOTS]; // of centres with a target at each knot
    float *misses;        // like the coefficients
    float *ridges;        // [centres]
    float *matrix;        // [centres][centres]
} Fit;

static int knots_known(const Cases *cases, size_t subject) {
    const int steps = cases->shape.steps;
    int known = 0;
    while (known < knot_count(steps) && knot_step(steps, known) < cases->targets[subject])
        known++;
    return known;
}

// The subjects with the lowest keys: Ohlsson's sequential Poisson sampling. The members' random numbers are shifted
// against each other, so they share as few subjects as can be.
static void choose_centres(Fit *fit, int member, size_t most) {
    const Cases *cases = fit->cases;
    Random random = random_seeded(0, 0);
    for (size_t i = 0; i < cases->count; i++) {
        const double drawn = fmod(random_uniform(&random, 0, 1) + (double)member / REGRESSION_MEMBERS, 1);
        fit->keys[i] = knots_known(cases, i) > 0 ? drawn / (cases->subjects[i].mobility + STANDING_CHANCE) : DBL_MAX;
    }
    double *copies = memcpy(fit->keys + cases->count, fit->keys, cases->count * sizeof *copies);
    const double highest = quantile(copies, cases->count, (double)(most - 1) / (double)cases->count);
    size_t count = 0;
    for (int known = knot_count(cases->shape.steps); known > 0; known--) {
        for (size_t i = 0; i < cases->count && count < most; i++)
            if (fit->keys[i] <= highest && knots_known(cases, i) == known)
                fit->subjects[count++] = i;
        fit->counts[known - 1] = count;
    }
    fit->regression->count = count;
}

static void measure_metric(const Fit *fit, const double *length_scales) {
    const Cases *cases = fit->cases;
    const int dims = cases->shape.dims;
    KernelRidgeMetric *metric = &fit->regression->metric;
    const size_t count = fit->regression->count;
    double squares[FEATURE_GROUPS] = {0};
    *metric = (KernelRidgeMetric){.unit = cases_mean_miss(cases, cases->blended)};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < dims; axis++)
            metric->centre[axis] += cases->subjects[fit->subjects[i]].place[axis] / (double)count;
    for (size_t i = 0; i < count; i++) {
        double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS];
        raw_features(metric, cases, fit->subjects[i], groups);
        for (int group = 0; group < FEATURE_GROUPS; group++)
            squares[group] += vector_dot(groups[group], groups[group], dims) / (double)count / dims;
    }
    for (int group = 0; group < FEATURE_GROUPS; group++)
        metric->factors[group] = squares[group] > 0 ? 1 / (length_scales[group] * sqrt(squares[group])) : 0;
}

static void describe_centres(const Fit *fit) {
    const Cases *cases = fit->cases;
    const CaseShape *shape = &cases->shape;
    KernelRidge *regression = fit->regression;
    const size_t count = regression->count;
    for (size_t i = 0; i < count; i++) {
        float features[REGRESSION_MAX_FEATURES];
        features_of(&regression->metric, cases, fit->subjects[i], features);
        for (int feature = 0; feature < feature_count(shape); feature++)
            regression->numbers[feature * count + i] = features[feature];
        for (int knot = 0; knot < knots_known(cases, fit->subjects[i]); knot++)
            for (int axis = 0; axis < shape->dims; axis++) {
                const size_t at = path_at(shape, fit->subjects[i], knot_step(shape->steps, knot)) + axis;
                fit->misses[(knot * shape->dims + axis) * count + i] =
                    (float)((cases->truth[at] - cases->blended[at]) / regression->metric.unit);
            }
        fit->ridges[i] = 1;
    }
}

// Makes each centre's ridge grow with its residual, which is its ridge times `coefficients`. That turns least squares
// towards the least summed distance.
static void reweigh(const Fit *fit, const float *coefficients) {
    const CaseShape *shape = &fit->cases->shape;
    const size_t count = fit->regression->count;
    double own[REGRESSION_MAX_CENTRES] = {0}, usual[REGRESSION_MAX_CENTRES] = {0};
    for (int knot = 0; knot < knot_count(shape->steps); knot++) {
        double mean = 0;
        for (size_t i = 0; i < fit->counts[knot]; i++) {
            double square = 0;
            for (int axis = 0; axis < shape->dims; axis++) {
                const double residual = (double)fit->ridges[i] * coefficients[(knot * shape->dims + axis) * count + i];
                square += residual * residual;
            }
            own[i] += sqrt(square);
            mean += sqrt(square) / (double)fit->counts[knot];
        }
        for (size_t i = 0; i < fit->counts[knot]; i++)
            usual[i] += mean;
    }
    for (size_t i = 0; i < count; i++)
        fit->ridges[i] = RIDGE * (float)fmax(own[i] / usual[i], LEAST_MISS);
}

// (K + ridges) coefficients = misses. False when that has no solution.
static bool solve(const Fit *fit, const Kernels *kernels) {
    const KernelRidge *regression = fit->regression;
    const CaseShape *shape = &fit->cases->shape;
    const size_t count = regression->count, block = count * (size_t)shape->dims;
    for (size_t i = 0; i < count; i++) {
        kernel_row(regression, kernels, fit->cases, fit->subjects[i], i + 1, fit->matrix + i * count);
        fit->matrix[i * count + i] += fit->ridges[i];
    }
    float *coefficients =
        memcpy(coefficients_of(regression, shape), fit->misses, knot_count(shape->steps) * block * sizeof(float));
    bool solved = LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', (int)count, fit->matrix, (int)count) == 0;
    for (int knot = 0; solved && knot < knot_count(shape->steps); knot++)
        solved = LAPACKE_spotrs_work(LAPACK_COL_MAJOR, 'U', (int)fit->counts[knot], shape->dims, fit->matrix,
                                     (int)count, coefficients + knot * block, (int)count) == 0;
    return solved && isfinite(kernels->dot(knot_count(shape->steps) * block, coefficients, coefficients));
}

static Fit fit_create(size_t subjects, size_t centres, Arena *arena) {
    return (Fit){.keys = ARENA_NEW(arena, double, 2 * subjects),
                 .subjects = ARENA_NEW(arena, size_t, centres),
                 .misses = ARENA_NEW(arena, float, centres *MAX_OUTPUTS),
                 .ridges = ARENA_NEW(arena, float, centres),
                 .matrix = ARENA_NEW(arena, float, centres *centres)};
}

size_t kernel_ridge_fit_memory(size_t subjects, size_t centres) {
    Arena measure = {.measuring = true};
    fit_create(subjects, MIN(centres, subjects), &measure);
    return measure.bytes;
}

bool kernel_ridge_fit(KernelRidge *regression, const Kernels *kernels, const Cases *cases, int member, size_t centres) {
    const CaseShape *shape = &cases->shape;
    Arena arena = {0};
    centres = MIN(centres, cases->count);
    Fit fit = fit_create(cases->count, centres, &arena);
    fit.regression = regression;
    fit.cases = cases;
    const bool allocated = !arena.failed;
    regression->count = 0;
    if (allocated && centres > 0)
        choose_centres(&fit, member, centres);
    if (regression->count > 0) {
        measure_metric(&fit, LENGTH_SCALES[member]);
        describe_centres(&fit);
    }
    for (int round = 0; round < FITS && regression->count > 0; round++) {
        reweigh(&fit, round == 0 ? fit.misses : coefficients_of(regression, shape));
        if (!solve(&fit, kernels))
            *regression = (KernelRidge){.numbers = regression->numbers};
    }
    for (size_t i = 0; i < regression->count; i++)
        ridges_of(regression, shape)[i] = i < fit.counts[knot_count(shape->steps) - 1] ? fit.ridges[i] : 0;
    arena_free(&arena);
    return allocated;
}
