#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/fit/smoother.h"
#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/errors.h"
#include "core/pinn/noise/report.h"
#include "core/pinn/noise/task.h"

#define COLLINEAR 1e8 // an unknown's variance over what it would be alone, at which it is undetermined

// The smoothed data where they show a state, and else the fit.
typedef struct {
    PinnCurve data, fit;
    size_t width;
    double *scratch; // [PROGRAM_BATCH][width]
} Blend;

static void evaluate_blend(const void *model, const double *times, size_t count, double *values) {
    const Blend *blend = model;
    blend->data.evaluate(blend->data.model, times, count, values);
    blend->fit.evaluate(blend->fit.model, times, count, blend->scratch);
    for (size_t i = 0; i < count * blend->width; i++)
        values[i] = isfinite(values[i]) ? values[i] : blend->scratch[i];
}

// Paths through the data, with the noise that their scatter shows. False if there can be none, or without memory.
static bool lay_through_data(const FitPoint *point, const Flow *flow, NominalPath *paths, double *deviations,
                             Arena *arena) {
    const PinnProblem *problem = point->problem;
    Blend blend = {.width = (size_t)problem->state_count * problem->orders};
    blend.scratch = ARENA_NEW(arena, double, PROGRAM_BATCH *blend.width);
    for (int run = 0; run < problem->run_count; run++) {
        Smoother smoother;
        if (arena->failed || !smoother_init(&smoother, problem, run, arena))
            return false;
        blend.data = smoother_curve(&smoother);
        blend.fit = point->curves[run];
        PinnCurve curve = {.model = &blend, .evaluate = evaluate_blend};
        if (!nominal_init(&paths[run], flow, run, &curve, point->parameters, arena))
            return false;
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            double noise = fmax(smoother.series[i].noise, 1e-9 * series->spread);
            *deviations++ = noise / pinn_series_unit(series);
        }
    }
    return true;
}

static bool find_pattern(const Forced *forced, Pattern *pattern) {
    const PinnProblem *problem = forced->point.problem;
    *pattern = PATTERN_NONE;
    for (int run = 0; run < problem->run_count; run++)
        for (int series = 0; series < problem->runs[run].series_count; series++) {
            size_t rows = problem->runs[run].series[series].count;
            double *innovations = malloc((rows + 1) * sizeof *innovations);
            if (!innovations)
                return false;
            forced_innovations(forced, run, series, innovations);
            Pattern own = innovations_pattern(innovations, rows);
            *pattern = MAX(*pattern, own);
            free(innovations);
        }
    return true;
}

// Leaves *result NULL if no paths can be laid. With `is_near` they follow the fit's curves.
static bool start_at(const NoiseTask *task, const Flow *flow, const double *parameters, bool is_near, Forced **result) {
    const NoiseStudy *study = task->study;
    Arena *arena = &task->noise->arena;
    const PinnProblem *problem = task->fit->problem;
    FitPoint point = task->point;
    point.parameters = parameters;
    Forced *forced = ARENA_NEW(arena, Forced, 1);
    NominalPath *paths = ARENA_NEW(arena, NominalPath, problem->run_count);
    double *deviations = ARENA_NEW(arena, double, problem->run_count * problem->observable_count);
    bool is_laid = !arena->failed && (is_near || lay_through_data(&point, flow, paths, deviations, arena));
    for (int run = 0; is_laid && is_near && run < problem->run_count; run++)
        is_laid = nominal_init(&paths[run], flow, run, &point.curves[run], parameters, arena);
    if (!is_laid)
        return !arena->failed;
    if (!forced_init(forced, &point, flow, paths, is_near ? study->choice.force.levels : deviations, arena))
        return false;
    if (study->is_linearised)
        forced_set_aside(forced, study->choice.model.aside);
    forced_size(forced);
    *result = forced;
    return true;
}

// A fit that is far from the data may have ended anywhere, so the guesses are a start too. The likelier goes first.
bool force_fit(const NoiseTask *task, Forced **result, bool *is_white) {
    Arena *arena = &task->noise->arena;
    PinnProblem *problem = task->fit->problem;
    Rates *rates = ARENA_NEW(arena, Rates, 1);
    Flow *flow = ARENA_NEW(arena, Flow, 1);
    double *guesses = ARENA_NEW(arena, double, problem->parameter_count);
    if (arena->failed || !rates_init(rates, problem, arena) || !flow_init(flow, rates, arena))
        return !arena->failed;
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->unknown_count; i++) {
            const PinnUnknown *it = &problem->unknowns[i];
            double guess = isnan(it->guess) ? it->role == PINN_DECLARED : it->guess;
            guesses[pinn_parameter(problem, i, run)] = CLAMP(guess, it->min, it->max);
        }
    bool is_near = study_favours_force(task->study) && study_misfit(task->study) < NEAR_MISFIT;
    Forced *starts[2] = {NULL, NULL};
    if (!start_at(task, flow, task->fit->parameters, is_near, &starts[0]) ||
        (!is_near && !start_at(task, flow, guesses, false, &starts[1])))
        return false;
    int first = starts[0] && starts[1] && starts[1]->deviance < starts[0]->deviance;
    for (int i = 0; i < 2; i++) {
        Forced *forced = starts[(first + i) % 2];
        if (forced && !forced_fit(forced))
            return false;
        if (forced && forced->converged) {
            bool is_needed = is_near || forced_gain(forced) > task->least_gain;
            *result = is_needed && forced->runs[0].path->rate < task->most_rate ? forced : NULL;
            break;
        }
    }
    if (*result && !find_pattern(*result, &task->study->pattern))
        return false;
    *is_white = *result && task->study->pattern != PATTERN_LARGE;
    return true;
}

// Keeps the curves that obey the equations, for the search for terms.
static bool keep_exact(const NoiseTask *task) {
    const PinnFit *fit = task->fit;
    Arena *arena = &task->noise->arena;
    int runs = fit->problem->run_count;
    PinnFit *exact = arena_copy(arena, fit, 1, sizeof *fit);
    double *parameters = arena_copy(arena, fit->parameters, fit->problem->parameter_count, sizeof(double));
    PinnNetwork **networks = ARENA_NEW(arena, PinnNetwork *, runs);
    PinnCurve *curves = ARENA_NEW(arena, PinnCurve, runs);
    for (int run = 0; run < runs && !arena->failed; run++) {
        const PinnNetwork *from = fit->networks[run];
        PinnNetwork *copy = networks[run] = arena_copy(arena, from, 1, sizeof *from);
        if (!copy)
            break;
        copy->knots = arena_copy(arena, from->knots, from->windows, sizeof(double));
        copy->weights = arena_copy(arena, from->weights, from->windows * from->states * from->units, sizeof(double));
        curves[run] = pinn_network_curve(copy);
    }
    if (arena->failed)
        return false;
    exact->parameters = parameters;
    exact->networks = networks;
    exact->curves = curves;
    task->study->exact = exact;
    task->study->point.parameters = parameters;
    task->study->point.curves = curves;
    return true;
}

static void mark_undetermined(PinnFit *fit, const Forced *forced) {
    const PinnProblem *problem = fit->problem;
    for (int run = 0; run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            int parameter = pinn_parameter(problem, unknown, run), column = forced->runs[run].column[unknown];
            double alone = forced->regression.whitened[run].gram[column * (design_width(&forced->design, run) + 1)];
            double value = fit->parameters[parameter];
            bool is_held = value <= problem->unknowns[unknown].min || value >= problem->unknowns[unknown].max;
            PinnRole role = problem->unknowns[unknown].role;
            double most =
                role == PINN_WEIGHT ? INFINITY : COLLINEAR; // a function's weights cancel, and need not each be known
            bool is_loose =
                !(forced->regression.variances[parameter] * alone < most) && !is_held && role != PINN_HIDDEN;
            fit->estimates[parameter] =
                (PinnEstimate){.error = NAN, .low = -INFINITY, .high = INFINITY, .undetermined = is_loose};
        }
    for (int i = 0; i < problem->run_count * problem->definition_count; i++)
        fit->derived[i] = (PinnEstimate){.value = NAN, .error = NAN, .low = -INFINITY, .high = INFINITY};
}

bool force_conclude(const NoiseTask *task, Forced *forced) {
    PinnFit *fit = task->fit;
    const PinnProblem *problem = fit->problem;
    if (task->study->is_linearised && !keep_exact(task))
        return false;
    keep_symmetries(fit);
    memcpy(fit->parameters, forced->parameters, problem->parameter_count * sizeof(double));
    fit->estimates = ARENA_NEW(&fit->arena, PinnEstimate, problem->parameter_count);
    fit->derived = ARENA_NEW(&fit->arena, PinnEstimate, problem->run_count * problem->definition_count);
    fit->covariance = ARENA_NEW(&fit->arena, double, problem->shared_count * problem->shared_count);
    fit->loose_states = ARENA_NEW(&fit->arena, bool, problem->state_count);
    if (fit->arena.failed)
        return false;
    mark_undetermined(fit, forced);
    fit->stop = PINN_CONVERGED;
    fit->obstacle = (PinnObstacle){0};
    fit->chi2 = 0;
    for (int index = 0; index < problem->run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        nominal_forecast(run->path, forced->flow, forced->parameters);
        for (size_t i = 0; i < run->path->space.observation_count; i++)
            fit->chi2 += run->innovations[i] * run->innovations[i] / run->spreads[i];
    }
    fit->degrees_of_freedom = fmax(forced->regression.rows - forced->regression.rank, 1);
    task->noise->explains = true;
    ErrorModel errors = {.regression = &forced->regression, .freedom = fit->degrees_of_freedom};
    return errors_of_unknowns(fit, &errors) && errors_of_smoother(fit, &errors, forced) &&
           report_force(task->noise, forced);
}
