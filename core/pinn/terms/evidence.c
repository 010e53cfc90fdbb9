// In units of the old priors, let the hidden weights have the posterior mean z and covariance C. New priors add
// D = diag(old² / new² - 1) to its inverse, which makes them (I + C D)⁻¹ z and (I + C D)⁻¹ C. That inverts nothing
// ill-conditioned, however well the data fix some of the weights.
#include "core/pinn/terms/evidence.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define MOST_GROWTH 30.0  // of a size in one call, over which the linearisation may hold
#define NEIGHBOURHOOD 0.8 // widths of a unit
#define BELIEF 0.001      // determined weights' worth of belief that a unit bends as the rest do
#define HARDLY 1e-9       // determined weights
#define LEAST_SPREAD 1e-4 // of the usual one
// What the data do not show may still be there, just below their noise. So no size falls further than to where they
// determine this many weights, and the band allows for it.
#define DOUBT 1.5
#define DOUBT_OF_MONOMIAL 0.2
enum { UPDATES = 30 };

typedef struct {
    const PinnHiddenUnit *unit;
    int unknown, parameter;
    double before, spread;     // of its prior
    double square, determined; // of its posterior mean; the share of its prior variance that the data take away
} Weight;

typedef struct {
    const PinnProblem *problem;
    int count;
    Weight *weights;
    double *before, *after; // [count + 1][count]: C, then z
    double *matrix;         // [count][count]
    double *nearness;       // [count][count]
    lapack_int *pivots;
} Posterior;

static double added_precision(const Weight *it) {
    return pow(it->before / it->spread, 2) - 1;
}

static bool solve(const Posterior *it) {
    int count = it->count;
    for (int j = 0; j < count; j++) {
        double added = added_precision(&it->weights[j]);
        for (int i = 0; i < count; i++)
            it->matrix[j * count + i] = (i == j) + it->before[j * count + i] * added;
    }
    memcpy(it->after, it->before, sizeof(double) * (count + 1) * count);
    bool solved =
        LAPACKE_dgesv_work(LAPACK_COL_MAJOR, count, count + 1, it->matrix, count, it->pivots, it->after, count) == 0;
    for (int j = 0; j < count; j++) {
        Weight *weight = &it->weights[j];
        weight->square = pow(it->after[count * count + j] * weight->before, 2);
        weight->determined = fmax(1 - it->after[j * (count + 1)] * (1 + added_precision(weight)), 0);
        solved &= isfinite(weight->square);
    }
    return solved;
}

static double nearness(const PinnHiddenUnit *unit, const PinnHiddenUnit *other) {
    if (pinn_unit_is_monomial(unit) || pinn_unit_is_monomial(other))
        return unit == other;
    double distance = hypot(unit->centre[0] - other->centre[0], unit->centre[1] - other->centre[1]);
    return exp(-pow(distance / (NEIGHBOURHOOD * unit->width), 2));
}

// size² = the sum of the squared weights over how many of them the data determine. The sums are over a unit's
// neighbours, so that a step can be sharp without the rest of the curve following the noise.
static void update_function(const Posterior *it, int first, int end, double usual) {
    double least = LEAST_SPREAD * usual;
    for (Weight *weight = it->weights + first; weight < it->weights + end; weight++)
        weight->square += (pinn_unit_is_monomial(weight->unit) ? DOUBT_OF_MONOMIAL : DOUBT / (end - first)) *
                          pow(fmin(weight->spread, usual), 2);

    double all_squares = HARDLY * least * least, all_determined = HARDLY;
    for (const Weight *weight = it->weights + first; weight < it->weights + end; weight++)
        if (!pinn_unit_is_monomial(weight->unit)) {
            all_squares += weight->square;
            all_determined += weight->determined;
        }
    for (int j = first; j < end; j++) {
        Weight *weight = &it->weights[j];
        double determined = pinn_unit_is_monomial(weight->unit) ? HARDLY : BELIEF;
        double squares =
            determined * (pinn_unit_is_monomial(weight->unit) ? least * least : all_squares / all_determined);
        for (int k = first; k < end; k++) {
            squares += it->nearness[j * it->count + k] * it->weights[k].square;
            determined += it->nearness[j * it->count + k] * it->weights[k].determined;
        }
        weight->spread = fmax(fmin(sqrt(squares / determined), MOST_GROWTH * weight->before), least);
    }
}

static bool start(Posterior *it, const double *covariance, const double *spreads, const double *parameters,
                  Arena *arena) {
    const PinnProblem *problem = it->problem;
    it->weights = ARENA_NEW(arena, Weight, problem->unknown_count);
    for (int index = 0; it->weights && index < (int)problem->source.function_count; index++)
        for (int j = 0; j < problem->source.functions[index].unit_count; j++) {
            int unknown = first_hidden_weight(problem, index) + j;
            it->weights[it->count++] = (Weight){.unit = &problem->source.functions[index].units[j],
                                                .unknown = unknown,
                                                .parameter = pinn_parameter(problem, unknown, 0),
                                                .before = spreads[unknown],
                                                .spread = spreads[unknown]};
        }
    size_t count = it->count;
    it->before = ARENA_NEW(arena, double, (count + 1) * count);
    it->after = ARENA_NEW(arena, double, (count + 1) * count);
    it->matrix = ARENA_NEW(arena, double, count *count);
    it->nearness = ARENA_NEW(arena, double, count *count);
    it->pivots = ARENA_NEW(arena, lapack_int, count);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        const Weight *a = &it->weights[i];
        it->before[count * count + i] = parameters[a->parameter] / a->before;
        for (size_t j = 0; j < count; j++) {
            const Weight *b = &it->weights[j];
            it->before[i * count + j] =
                covariance[a->parameter * problem->shared_count + b->parameter] / (a->before * b->before);
            it->nearness[i * count + j] = nearness(a->unit, b->unit);
        }
    }
    return !arena->failed;
}

// Every shared parameter moves by -cov(it, z) D (the new z). Returns the gain.
static double move(const Posterior *it, const double *covariance, double *spreads, double *parameters) {
    const PinnProblem *problem = it->problem;
    const double *before = it->before + it->count * it->count, *after = it->after + it->count * it->count;
    double gain = 0;
    for (int j = 0; j < it->count; j++) {
        const Weight *weight = &it->weights[j];
        double added = added_precision(weight);
        for (int i = 0; i < problem->shared_count; i++)
            parameters[i] -=
                covariance[weight->parameter * problem->shared_count + i] / weight->before * added * after[j];
        gain += added * before[j] * (before[j] - after[j]);
        spreads[weight->unknown] = weight->spread;
    }
    return gain;
}

bool evidence_maximise(const PinnProblem *problem, const double *covariance, const double *usual, double *spreads,
                       double *parameters, double *gain) {
    Arena arena = {0};
    Posterior it = {.problem = problem};
    bool ok = start(&it, covariance, spreads, parameters, &arena), solved = ok && solve(&it);
    for (int update = 0; solved && update < UPDATES; update++) {
        for (int index = 0, first = 0; index < (int)problem->source.function_count; index++) {
            int end = first + problem->source.functions[index].unit_count;
            update_function(&it, first, end, usual[index]);
            first = end;
        }
        solved = solve(&it);
    }
    *gain = solved ? move(&it, covariance, spreads, parameters) : 0;
    arena_free(&arena);
    return ok;
}
