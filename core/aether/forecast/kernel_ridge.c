#include "core/aether/forecast/kernel_ridge.h"

#include <lapacke.h>
#include <string.h>

#include "core/aether/tracks/vectors.h"
#include "core/base/numbers.h"

// Length scales, in standard deviations of each group of features: a middling choice, a smooth one, and one for a map
// with fine detail. Chosen on the first four fifths of recordings of cars and of people; the misses are flat about
// them.
static const double LENGTH_SCALES[REGRESSION_CHOICES][FEATURE_GROUPS] = {
    {1, 1, 2.7, 1.6},
    {2.1, 1.6, 4.5, 2.7},
    {0.4, 1, 2.7, 1.6},
};
#define RIDGE 0.5f       // the variance of a typical miss, over that of the kernel
#define LEAST_MISS 0.2   // of the typical one: smaller misses count as squares
#define SLOW_SHARE 0.1   // of the RMS speed
#define CLASS_DISTANCE 1 // between neighbouring classes, in length scales

enum { DRAW_SQUARINGS = 3 }; // draws go by the eighth power of the kernel, which is wide
enum { FITS = 2, MAX_OUTPUTS = KNOTS * TRACKS_MAX_DIMS };

static void raw_features(const KernelRidgeMetric *metric, const CaseShape *shape, const Subject *subject,
                         double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS]) {
    double usual[TRACKS_MAX_DIMS] = {0};
    for (int lag = 0; lag < shape->lags; lag++)
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            usual[axis] += subject->velocities[lag][axis] / shape->lags;
    const bool faces = vector_norm(subject->heading, TRACKS_MAX_DIMS) > 0;
    const double speed = hypot(vector_norm(usual, TRACKS_MAX_DIMS), metric->slow);
    for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++) {
        const double latest = subject->velocities[0][axis];
        groups[FEATURE_PLACE][axis] = subject->place[axis] - metric->centre[axis];
        groups[FEATURE_VELOCITY][axis] = latest;
        groups[FEATURE_ACCELERATION][axis] = latest - (subject->velocities[1][axis] + subject->velocities[2][axis]) / 2;
        groups[FEATURE_HEADING][axis] = faces ? subject->heading[axis] : speed > 0 ? usual[axis] / speed : 0;
    }
}

static void features_of(const KernelRidgeMetric *metric, const CaseShape *shape, const Subject *subject,
                        float *features) {
    double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS];
    raw_features(metric, shape, subject, groups);
    for (int group = 0; group < FEATURE_GROUPS; group++)
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            *features++ = (float)(metric->factors[group] * groups[group][axis]);
    *features = (float)(CLASS_DISTANCE * subject->class_index);
}

// Sets row [centres] to the kernel between a subject and each.
static void kernel_row(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, size_t subject,
                       float *row) {
    float features[REGRESSION_FEATURES];
    features_of(&regression->metric, &cases->shape, &cases->subjects[subject], features);
    kernels->matern(regression->count, REGRESSION_FEATURES, features, regression->numbers, regression->count, row);
}

static float *coefficients_of(const KernelRidge *regression) {
    return regression->numbers + REGRESSION_FEATURES * regression->count;
}

void kernel_ridge_apply(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, double factor,
                        double *paths) {
    const CaseShape *shape = &cases->shape;
    const int outputs = knot_count(shape->steps) * shape->dims;
    for (size_t i = 0; regression->count > 0 && i < cases->count; i++) {
        if (!cases->subjects[i].whole)
            continue;
        float row[REGRESSION_MAX_CENTRES], knots[MAX_OUTPUTS];
        kernel_row(regression, kernels, cases, i, row);
        for (int output = 0; output < outputs; output++)
            knots[output] =
                kernels->dot(regression->count, row, coefficients_of(regression) + output * regression->count);
        path_add_knots(shape, knots, shape->dims, factor * cases->subjects[i].mobility * regression->metric.unit,
                       paths + path_at(shape, i, 0));
    }
}

// A centre's residual is its ridge times its coefficients. The ridge is 0 for one whose track ended early.
static float *ridges_of(const KernelRidge *regression, const CaseShape *shape) {
    return coefficients_of(regression) + (size_t)(knot_count(shape->steps) * shape->dims) * regression->count;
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

void kernel_ridge_draw(const KernelRidge *regression, const Kernels *kernels, const Cases *cases, Random *random,
                       double factor, double *paths) {
    const CaseShape *shape = &cases->shape;
    const size_t count = regression->count;
    const float *ridges = ridges_of(regression, shape);
    for (size_t i = 0; i < cases->count; i++) {
        if (!cases->subjects[i].whole)
            continue;
        float row[REGRESSION_MAX_CENTRES], knots[MAX_OUTPUTS];
        kernel_row(regression, kernels, cases, i, row);
        const size_t centre = draw_centre(row, ridges, count, random);
        if (centre == count)
            continue;
        for (int output = 0; output < knot_count(shape->steps) * shape->dims; output++)
            knots[output] = ridges[centre] * coefficients_of(regression)[output * count + centre];
        path_add_knots(shape, knots, shape->dims, factor * regression->metric.unit, paths + path_at(shape, i, 0));
    }
}

// The centres stand in order of how many knots they have targets for, the most first. Each knot's own system is then a
// leading block of the whole one, and one Cholesky factor serves them all.
typedef struct {
    KernelRidge *regression;
    const Cases *cases;
    size_t *subjects;     // [centres]
    size_t counts[KNOTS]; // of centres with a target at each knot
    float *misses;        // like the coefficients
    float *ridges;        // [centres]
    float *matrix;        // [centres][centres]
} Fit;

static int knots_known(const Cases *cases, size_t subject) {
    const int steps = cases->shape.steps;
    int known = 0;
    while (known < knot_count(steps) && knot_step(steps, known) < cases->subjects[subject].targets)
        known++;
    return known;
}

static void choose_centres(Fit *fit, size_t most) {
    const Cases *cases = fit->cases;
    size_t usable = 0, count = 0;
    for (size_t i = 0; i < cases->count; i++)
        usable += knots_known(cases, i) > 0;
    for (int known = knot_count(cases->shape.steps); known > 0; known--) {
        Random random = random_seeded(0, 0); // the same draw for each: Knuth's selection sampling
        for (size_t i = 0, left = usable, wanted = MIN(most, usable); i < cases->count; i++) {
            if (knots_known(cases, i) == 0 || random_below(&random, left--) >= wanted)
                continue;
            wanted--;
            if (knots_known(cases, i) == known)
                fit->subjects[count++] = i;
        }
        fit->counts[known - 1] = count;
    }
    fit->regression->count = count;
}

static void measure_metric(const Fit *fit, const double *length_scales) {
    const CaseShape *shape = &fit->cases->shape;
    KernelRidgeMetric *metric = &fit->regression->metric;
    const size_t count = fit->regression->count;
    double speed = 0, squares[FEATURE_GROUPS] = {0};
    *metric = (KernelRidgeMetric){0};
    for (size_t i = 0; i < count; i++) {
        const Subject *subject = &fit->cases->subjects[fit->subjects[i]];
        speed += vector_dot(subject->velocities[0], subject->velocities[0], TRACKS_MAX_DIMS) / (double)count;
        for (int axis = 0; axis < TRACKS_MAX_DIMS; axis++)
            metric->centre[axis] += subject->place[axis] / (double)count;
    }
    metric->slow = SLOW_SHARE * sqrt(speed);
    for (size_t i = 0; i < count; i++) {
        double groups[FEATURE_GROUPS][TRACKS_MAX_DIMS];
        raw_features(metric, shape, &fit->cases->subjects[fit->subjects[i]], groups);
        for (int group = 0; group < FEATURE_GROUPS; group++)
            squares[group] += vector_dot(groups[group], groups[group], TRACKS_MAX_DIMS) / (double)count / shape->dims;
    }
    for (int group = 0; group < FEATURE_GROUPS; group++)
        metric->factors[group] = squares[group] > 0 ? 1 / (length_scales[group] * sqrt(squares[group])) : 0;
}

static void describe_centres(const Fit *fit) {
    const Cases *cases = fit->cases;
    const CaseShape *shape = &cases->shape;
    KernelRidge *regression = fit->regression;
    const size_t count = regression->count;
    regression->metric.unit = cases_miss(cases, cases->blended) / (double)cases_target_count(cases);
    for (size_t i = 0; i < count; i++) {
        float features[REGRESSION_FEATURES];
        features_of(&regression->metric, shape, &cases->subjects[fit->subjects[i]], features);
        for (size_t feature = 0; feature < REGRESSION_FEATURES; feature++)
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
        float features[REGRESSION_FEATURES];
        for (size_t feature = 0; feature < REGRESSION_FEATURES; feature++)
            features[feature] = regression->numbers[feature * count + i];
        kernels->matern(i + 1, REGRESSION_FEATURES, features, regression->numbers, count, fit->matrix + i * count);
        fit->matrix[i * count + i] += fit->ridges[i];
    }
    float *coefficients =
        memcpy(coefficients_of(regression), fit->misses, knot_count(shape->steps) * block * sizeof(float));
    bool solved = LAPACKE_spotrf_work(LAPACK_COL_MAJOR, 'U', (int)count, fit->matrix, (int)count) == 0;
    for (int knot = 0; solved && knot < knot_count(shape->steps); knot++)
        solved = LAPACKE_spotrs_work(LAPACK_COL_MAJOR, 'U', (int)fit->counts[knot], shape->dims, fit->matrix,
                                     (int)count, coefficients + knot * block, (int)count) == 0;
    return solved && isfinite(kernels->dot(knot_count(shape->steps) * block, coefficients, coefficients));
}

size_t kernel_ridge_fit_memory(size_t centres) {
    return centres * ((centres + MAX_OUTPUTS + 1) * sizeof(float) + sizeof(size_t));
}

bool kernel_ridge_fit(KernelRidge *regression, const Kernels *kernels, const Cases *training, int choice,
                      size_t centres) {
    Arena arena = {0};
    centres = MIN(centres, training->count);
    Fit fit = {.regression = regression,
               .cases = training,
               .subjects = ARENA_NEW(&arena, size_t, centres),
               .misses = ARENA_NEW(&arena, float, centres *MAX_OUTPUTS),
               .ridges = ARENA_NEW(&arena, float, centres),
               .matrix = ARENA_NEW(&arena, float, centres *centres)};
    const bool allocated = !arena.failed;
    regression->count = 0;
    if (allocated)
        choose_centres(&fit, centres);
    if (regression->count > 0) {
        measure_metric(&fit, LENGTH_SCALES[choice]);
        describe_centres(&fit);
    }
    for (int round = 0; round < FITS && regression->count > 0; round++) {
        reweigh(&fit, round == 0 ? fit.misses : coefficients_of(regression));
        if (!solve(&fit, kernels))
            *regression = (KernelRidge){.numbers = regression->numbers};
    }
    for (size_t i = 0; i < regression->count; i++)
        ridges_of(regression, &training->shape)[i] =
            i < fit.counts[knot_count(training->shape.steps) - 1] ? fit.ridges[i] : 0;
    arena_free(&arena);
    return allocated;
}
