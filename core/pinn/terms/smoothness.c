#include "core/pinn/terms/smoothness.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/study.h"
#include "core/pinn/problem/evaluate.h"

#define FIRST_BEND 0.3    // of a function's rise over its range: the hidden weights' size at first
#define FIRST_LEVEL 0.02  // of the spread: the noise that this is weighed against, at the least
#define SETTLED 0.7       // the change in a size's logarithm at which to stop
#define LEAST_BEND 1e-7   // of the first size: the function is straight
#define NEIGHBOURHOOD 0.8 // widths of a unit
#define BELIEF 0.001      // determined weights' worth of belief that a unit bends as the rest do
#define TRIAL_TOLERANCE 1e-7
enum {
    MOST_POINTS = 2048,
    LEAST_RUN_POINTS = 32,
    MOST_UNITS = 128,
    GRID = 256,
    BEND_POINTS = 2 /* for each one visited */,
    ROUNDS = 5,
    UPDATES = 40
};

typedef struct {
    const SmoothedData *data;
    const PinnFitOptions *options;
    PinnDiscovery *discovery;
    PinnFit *fit;
    bool trusts_curves; // else the data show the states better than the fit does
    double sizes[PINN_MAX_FUNCTIONS], least[PINN_MAX_FUNCTIONS]; // of the hidden weights
    double *factors; // [unknown_count] on each hidden weight's size, for where the function bends more or less
    double level;    // of the noise, as in a FitPoint
    Error *error;
} Shaping;

// Appends the arguments of each call of a function along one run. points: [][arguments].
static bool visit(const Shaping *it, int function, int run, size_t most, double *points, size_t *count) {
    Arena arena = {0};
    const PinnProblem *problem = it->fit->problem;
    size_t width = (size_t)problem->state_count * problem->orders;
    int arguments = problem->source.functions[function].arguments;
    double *times = ARENA_NEW(&arena, double, most), *values = ARENA_NEW(&arena, double, most *arguments);
    double *states = ARENA_NEW(&arena, double, most *width), *smoothed = ARENA_NEW(&arena, double, most *width);
    bool ok = !arena.failed;
    PinnPoints at = {.run = run, .times = times, .states = states, .parameters = it->fit->parameters};
    at.count = ok ? run_sample_times(&problem->runs[run], most, times) : 0;
    it->fit->curves[run].evaluate(it->fit->curves[run].model, times, at.count, states);
    if (!it->trusts_curves) {
        it->data->curves[run].evaluate(it->data->curves[run].model, times, at.count, smoothed);
        for (size_t i = 0; i < at.count * width; i++)
            states[i] = isfinite(smoothed[i]) ? smoothed[i] : states[i];
    }
    for (int call = 0; ok && call < problem->call_count; call++) {
        if (problem->calls[call].function != function)
            continue;
        ok = pinn_evaluate(problem, problem->calls[call].arguments, arguments, &at, values);
        for (size_t i = 0; ok && i < at.count; i++, ++*count)
            for (int argument = 0; argument < arguments; argument++)
                points[*count * arguments + argument] = values[argument * at.count + i];
    }
    arena_free(&arena);
    return ok;
}

// Adds points wherever a function of one argument bends, so that more units go there. Returns how many.
static size_t add_bends(const Shaping *it, int index, size_t count, double *points, Arena *arena) {
    const PinnProblem *problem = it->fit->problem;
    const PinnFunction *function = &problem->source.functions[index];
    int weights = pinn_function_weight_count(function), first = pinn_problem_first_weight(problem, index);
    double *basis = ARENA_NEW(arena, double, weights), values[GRID] = {0}, bends[GRID] = {0};
    if (!basis || function->arguments > 1 || function->unit_count == 0)
        return 0;
    for (size_t i = 0; i < GRID; i++) {
        double at = evenly_spaced(function->low[0], function->high[0], GRID, i);
        pinn_function_basis(function, &at, basis);
        for (int weight = 0; weight < weights; weight++)
            values[i] += basis[weight] * it->fit->parameters[pinn_parameter(problem, first + weight, 0)];
    }
    for (size_t i = 1; i + 1 < GRID; i++)
        bends[i] = bends[i - 1] + fabs(values[i - 1] - 2 * values[i] + values[i + 1]);
    double total = bends[GRID - 2], step = (function->high[0] - function->low[0]) / (GRID - 1);
    for (size_t point = 0, i = 1; total > 0 && point < count; point++) {
        double wanted = total * ((double)point + 0.5) / (double)count;
        while (bends[i] < wanted)
            i++;
        points[point] = function->low[0] + step * ((double)i + 0.5 - (bends[i] - wanted) / (bends[i] - bends[i - 1]));
    }
    return total > 0 ? count : 0;
}

static bool place(const Shaping *it, int index, PinnSource *source, Arena *arena) {
    const PinnProblem *problem = it->fit->problem;
    PinnFunction function = source->functions[index];
    size_t most = MAX(MOST_POINTS / problem->run_count, LEAST_RUN_POINTS), count = 0;
    double *points =
        ARENA_NEW(arena, double, most * problem->run_count * problem->call_count * (function.arguments + BEND_POINTS));
    for (int run = 0; points && run < problem->run_count; run++)
        if (!visit(it, index, run, most, points, &count))
            return false;
    if (points)
        count += add_bends(it, index, BEND_POINTS * count, points + count, arena);
    return points && pinn_function_place(&function, points, count, arena) &&
           pinn_source_set_function(source, index, &function, arena);
}

static void write_priors(const Shaping *it, const PinnProblem *problem) {
    for (int i = 0; i < problem->unknown_count; i++)
        it->discovery->priors[i] = problem->unknowns[i].role == PINN_HIDDEN
                                       ? it->factors[i] * it->sizes[problem->unknowns[i].index] / it->level
                                       : 0;
}

static void guess_sizes(Shaping *it, const PinnProblem *problem, const double *parameters) {
    memset(it->sizes, 0, sizeof it->sizes);
    for (int i = 0; i < problem->unknown_count; i++)
        if (problem->unknowns[i].role == PINN_WEIGHT)
            it->sizes[problem->unknowns[i].index] += FIRST_BEND * fabs(parameters[pinn_parameter(problem, i, 0)]);
    for (size_t i = 0; i < problem->source.function_count; i++) {
        it->sizes[i] = it->sizes[i] > 0 ? it->sizes[i] : 1;
        it->least[i] = LEAST_BEND * it->sizes[i];
    }
    double rows = (double)pinn_problem_measurements(problem);
    it->level = sqrt(fmin(it->fit->chi2, smoothed_chi2(it->data, problem)) / rows);
    it->level = problem->runs[0].series[0].sigma > 0 ? fmax(it->level, 1) : fmax(it->level, FIRST_LEVEL / 100);
}

static bool refit(Shaping *it, PinnProblem *problem, const double *parameters, double tolerance) {
    PinnFitOptions options = *it->options;
    options.effort = PINN_WARM;
    options.parameters = parameters;
    options.from = it->trusts_curves ? it->fit : NULL;
    options.curves = it->trusts_curves ? NULL : it->data->curves;
    options.priors = it->discovery->priors;
    options.tolerance = tolerance;
    options.report = NULL;
    write_priors(it, problem);
    PinnFit *fit = pinn_fit(problem, &options, it->error);
    pinn_fit_free(it->fit);
    it->fit = fit;
    it->trusts_curves = true;
    return fit != NULL;
}

// Puts hidden units where the arguments went, and fits the problem that has them.
static bool place_all(Shaping *it) {
    Arena arena = {0};
    const PinnProblem *old = it->fit->problem;
    PinnSource source = old->source;
    bool ok = true, is_first = source.functions[0].unit_count == 0;
    for (int function = 0; ok && function < (int)source.function_count; function++)
        ok = place(it, function, &source, &arena);
    PinnProblem *problem = ok ? pinn_problem_derive(old, &source, it->error) : NULL;
    double *parameters = problem ? ARENA_NEW(&arena, double, problem->parameter_count) : NULL;
    it->discovery->priors = problem ? ARENA_NEW(&it->discovery->arena, double, problem->unknown_count) : NULL;
    it->factors = problem ? ARENA_NEW(&it->discovery->arena, double, problem->unknown_count) : NULL;
    ok = parameters && it->discovery->priors && it->factors;
    if (ok) {
        for (int i = 0; i < problem->unknown_count; i++)
            it->factors[i] = 1;
        pinn_problem_carry(old, it->fit->parameters, problem, parameters);
        if (is_first)
            guess_sizes(it, problem, parameters);
        ok = refit(it, problem, parameters, TRIAL_TOLERANCE);
    }
    pinn_problem_free(ok ? it->discovery->problem : problem);
    if (ok)
        it->discovery->problem = problem;
    arena_free(&arena);
    return ok;
}

static double nearness(const PinnHiddenUnit *unit, const PinnHiddenUnit *other) {
    double distance = hypot(unit->centre[0] - other->centre[0], unit->centre[1] - other->centre[1]);
    return exp(-pow(distance / (NEIGHBOURHOOD * unit->width), 2));
}

// size^2 = the sum of the squared weights over how many of them the data determine. A unit's own factor comes from the
// same sums over its neighbours, so that a step can be sharp without the rest of the curve following the noise.
static void update_sizes(Shaping *it, int index, const Regression *regression) {
    const PinnProblem *problem = it->fit->problem;
    const PinnFunction *function = &problem->source.functions[index];
    int count = function->unit_count;
    int first = pinn_problem_first_weight(problem, index) + pinn_function_weight_count(function) - count;
    double squares[MOST_UNITS] = {0}, determined[MOST_UNITS] = {0}, all_squares = 0, all_determined = 0;
    for (int j = 0; j < count; j++) {
        int parameter = pinn_parameter(problem, first + j, 0);
        if (isnan(regression->variances[parameter]))
            continue;
        squares[j] = pow(it->fit->parameters[parameter] + regression->changes[parameter], 2);
        determined[j] =
            fmax(1 - regression->variances[parameter] / pow(it->factors[first + j] * it->sizes[index], 2), 0);
        all_squares += squares[j];
        all_determined += determined[j];
    }
    if (!(all_determined > 1e-6))
        return;
    it->sizes[index] = fmax(sqrt(all_squares / all_determined), it->least[index]);
    for (int j = 0; j < count; j++) {
        double near_squares = BELIEF * pow(it->sizes[index], 2), near_determined = BELIEF;
        for (int k = 0; k < count; k++) {
            near_squares += nearness(&function->units[j], &function->units[k]) * squares[k];
            near_determined += nearness(&function->units[j], &function->units[k]) * determined[k];
        }
        it->factors[first + j] = sqrt(near_squares / near_determined) / it->sizes[index];
    }
}

static bool maximise_evidence(Shaping *it, FitPoint *point, Design *design, NoiseModel *model, Arena *arena) {
    Regression regression;
    if (!regression_init(&regression, design, arena) || !regression_fit(&regression, model, -1))
        return false;
    for (int update = 0; update < UPDATES; update++) {
        for (size_t i = 0; i < point->problem->source.function_count; i++)
            update_sizes(it, (int)i, &regression);
        write_priors(it, point->problem);
        design_add_priors(design, point, arena);
        regression_estimate(&regression, model);
    }
    // The plain fit weighs its rows without the noise's model, so its prior is set against their plain misfit.
    double rows = (double)pinn_problem_measurements(point->problem), plain = 0;
    for (int series = 0; series < design->series_count; series++)
        plain += (double)design->series[series].rows * pow(model->levels[series], 2) *
                 (1 + model->sensors[design->series[series].sensor].slow_variance);
    it->level = sqrt(plain / rows);
    return true;
}

// Chooses the sizes on the linearisation. `change` is the largest in a logarithm of the priors.
static bool choose_sizes(Shaping *it, bool models_noise, double *change) {
    const PinnFit *fit = it->fit;
    NoiseStudy study = {0};
    FitPoint point = {.problem = fit->problem,
                      .curves = fit->curves,
                      .parameters = fit->parameters,
                      .priors = it->discovery->priors,
                      .prior_level = it->level,
                      .work = fit->work};
    Arena arena = {0};
    const double *before = arena_copy(&arena, point.priors, fit->problem->unknown_count, sizeof(double));
    bool ok = before != NULL;
    if (models_noise)
        ok = ok && noise_study(&study, &point);
    else if (!fit->obstacle.reason && fit->stop != PINN_UNDEFINED)
        study.is_linearised = linearise(&study.linear, &point, &study.arena) &&
                              noise_model_init(&study.choice.model, &study.linear.design, &study.arena);
    study.choice.model.pooled |= !models_noise;
    if (study.is_linearised && (!models_noise || noise_is_correlated(&study.choice.model, &study.linear.design)))
        maximise_evidence(it, &point, &study.linear.design, &study.choice.model, &study.arena);
    ok = ok && !study.arena.failed;
    noise_study_free(&study);
    *change = 0;
    write_priors(it, fit->problem);
    for (int i = 0; ok && i < fit->problem->unknown_count; i++)
        if (before[i] > 0)
            *change = fmax(*change, fabs(log(point.priors[i] / before[i])));
    arena_free(&arena);
    return ok;
}

// The noise is taken as white until the sizes settle, or a prior that is too stiff would pass for correlated noise.
static bool settle(Shaping *it) {
    double change = INFINITY;
    for (int round = 0; round < ROUNDS && change > SETTLED && !work_is_cut_short(it->options->work); round++)
        if (!choose_sizes(it, false, &change) ||
            (change > SETTLED && !refit(it, it->fit->problem, it->fit->parameters, TRIAL_TOLERANCE)))
            return false;
    return it->fit->obstacle.reason || it->fit->stop == PINN_UNDEFINED || choose_sizes(it, true, &change);
}

PinnFit *functions_shape(PinnFit *straight, const SmoothedData *data, const PinnFitOptions *options,
                         PinnDiscovery *discovery, Error *error) {
    Shaping it = {.data = data, .options = options, .discovery = discovery, .fit = straight, .error = error};
    double change;
    bool ok = place_all(&it) && choose_sizes(&it, false, &change) &&
              refit(&it, it.fit->problem, it.fit->parameters, TRIAL_TOLERANCE);
    ok = ok && place_all(&it) && settle(&it) && refit(&it, it.fit->problem, it.fit->parameters, options->tolerance);
    if (ok)
        return it.fit;
    pinn_fit_free(it.fit);
    if (error->code == ERROR_NONE)
        error_set(error, ERROR_NO_MEMORY, "out of memory");
    return NULL;
}
