#include "core/pinn/terms/smoothness.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/study.h"
#include "core/pinn/problem/evaluate.h"
#include "core/pinn/terms/evidence.h"

#define FIRST_BEND 0.3   // of a function's rise over its range: the hidden weights' size at first
#define SURFACE_BEND 0.1 // of that, for two arguments: off the curves, nothing holds a surface in
#define LEAST_RISE 0.03  // of the other terms
#define LEAST_LEVEL 2e-4 // of the spread: the noise that the first sizes are weighed against
#define SETTLED 4.0      // in deviance: new sizes that move the fit less than this need no further round
#define FRESH_BEND 1e-2  // of the first size: the least for units that have just been placed
#define FAR_OFF 0.3      // of the spread: the misfit of functions that have failed
// The work that the first fit may take, as in work.h: several times the usual.
#define LEAST_ALLOWANCE 1e9
#define ALLOWANCE 2e5  // for each measurement and each order of the equations
#define LATER_FITS 6.0 // allowances for all of them
#define LOST 2.0       // times the last chi2: a fit that has lost the data's track
#define TRIAL_TOLERANCE 1e-7
enum { MOST_POINTS = 2048, LEAST_RUN_POINTS = 32, GRID = 256, BEND_POINTS = 2 /* for each one visited */, ROUNDS = 5 };

typedef struct {
    const SmoothedData *data;
    const PinnFitOptions *options;
    PinnDiscovery *discovery;
    PinnFit *straight, *fit;
    double first[PINN_MAX_FUNCTIONS]; // size of each one's hidden weights
    double *spreads; // [unknown_count] each hidden weight's own size, for where the function bends more or less
    double *start;   // [parameter_count] of the next fit
    double level;    // of the noise, as in a FitPoint
    Error *error;
} Shaping;

// Until the functions bend, the data show the states better than the fit does.
static bool trusts_curves(const Shaping *it) {
    return it->fit != it->straight;
}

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
    if (!trusts_curves(it)) {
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
        it->discovery->priors[i] = it->spreads[i] / it->level;
}

// The root mean square of the sizes of a function's placed units, or 0 without any.
static double typical_spread(const PinnProblem *problem, int index, const double *spreads) {
    const PinnFunction *function = &problem->source.functions[index];
    double squares = 0, count = 0;
    for (int j = 0; spreads && j < function->unit_count && !pinn_unit_is_monomial(&function->units[j]); j++, count++)
        squares += pow(spreads[first_hidden_weight(problem, index) + j], 2);
    return count > 0 ? sqrt(squares / count) : 0;
}

// For units that have just been placed, from what those of `old` had.
static void spread_evenly(const Shaping *it, const PinnProblem *problem, const PinnProblem *old,
                          const double *old_spreads) {
    for (int index = 0; index < (int)problem->source.function_count; index++) {
        const PinnFunction *function = &problem->source.functions[index];
        double first = it->first[index], spread = typical_spread(old, index, old_spreads);
        spread = spread > 0 ? fmax(spread, FRESH_BEND * first) : function->arguments > 1 ? SURFACE_BEND * first : first;
        for (int j = 0; j < function->unit_count; j++)
            it->spreads[first_hidden_weight(problem, index) + j] =
                pinn_unit_is_monomial(&function->units[j]) ? first / FIRST_BEND : spread;
    }
}

// A function's best straight line may be flat, as that of x*x' is. So the size of the other terms counts too.
static bool guess_sizes(Shaping *it, const PinnProblem *problem, Arena *arena) {
    const PinnProblem *straight = it->straight->problem;
    double *sizes = ARENA_NEW(arena, double, straight->parameter_count),
           *balanced = ARENA_NEW(arena, double, problem->parameter_count);
    if (arena->failed)
        return false;
    for (int i = 0; i < straight->unknown_count; i++)
        sizes[pinn_parameter(straight, i, 0)] = it->straight->unknown_sizes[i];
    pinn_problem_carry(straight, sizes, problem, balanced);
    for (int i = 0; i < problem->unknown_count; i++) {
        int parameter = pinn_parameter(problem, i, 0);
        if (problem->unknowns[i].role == PINN_WEIGHT)
            it->first[problem->unknowns[i].index] +=
                FIRST_BEND * fmax(fabs(it->start[parameter]), LEAST_RISE * fabs(balanced[parameter]));
    }
    for (size_t i = 0; i < problem->source.function_count; i++)
        it->first[i] = it->first[i] > 0 ? it->first[i] : 1;
    double rows = (double)pinn_problem_measurements(problem);
    it->level = sqrt(fmin(it->fit->chi2, smoothed_chi2(it->data, problem)) / rows);
    it->level = fmax(it->level, LEAST_LEVEL * sqrt(pinn_problem_spread_chi2(problem) / rows));
    return true;
}

// A long step in the weights can lose the data's track. Then the fit follows the last curves in short segments.
static bool refit(Shaping *it, PinnProblem *problem, bool is_draft) {
    PinnFitOptions options = {.work = it->options->work,
                              .effort = PINN_WARM,
                              .parameters = it->start,
                              .from = it->fit,
                              .is_draft = is_draft,
                              .priors = it->discovery->priors,
                              .tolerance = is_draft ? TRIAL_TOLERANCE : it->options->tolerance};
    write_priors(it, problem);
    PinnFit *fit = trusts_curves(it) ? pinn_fit(problem, &options, it->error) : NULL;
    if (!trusts_curves(it) || (fit && !(fit->chi2 <= LOST * it->fit->chi2))) {
        options.from = NULL;
        options.curves = trusts_curves(it) ? it->fit->curves : it->data->curves;
        options.tracks = true;
        PinnFit *tracked = pinn_fit(problem, &options, it->error), *warm = fit;
        fit = tracked && warm && warm->chi2 < tracked->chi2 ? warm : tracked;
        pinn_fit_free(fit == warm ? tracked : warm);
    }
    if (trusts_curves(it))
        pinn_fit_free(it->fit);
    it->fit = fit;
    if (fit)
        memcpy(it->start, fit->parameters, problem->parameter_count * sizeof *it->start);
    return fit != NULL;
}

// Puts hidden units where the arguments went, and fits the problem that has them.
static bool place_all(Shaping *it) {
    Arena arena = {0};
    const PinnProblem *old = it->fit->problem;
    const double *old_spreads = it->spreads;
    PinnSource source = old->source;
    bool ok = true, is_first = source.functions[0].unit_count == 0;
    for (int function = 0; ok && function < (int)source.function_count; function++)
        ok = place(it, function, &source, &arena);
    PinnProblem *problem = ok ? pinn_problem_derive(old, &source, it->error) : NULL;
    it->start = problem ? ARENA_NEW(&it->discovery->arena, double, problem->parameter_count) : NULL;
    it->discovery->priors = problem ? ARENA_NEW(&it->discovery->arena, double, problem->unknown_count) : NULL;
    it->spreads = problem ? ARENA_NEW(&it->discovery->arena, double, problem->unknown_count) : NULL;
    ok = it->start && it->discovery->priors && it->spreads;
    if (ok)
        pinn_problem_carry(old, it->fit->parameters, problem, it->start);
    ok = ok && (!is_first || guess_sizes(it, problem, &arena));
    if (ok) {
        spread_evenly(it, problem, old, old_spreads);
        ok = refit(it, problem, true);
    }
    pinn_problem_free(ok ? it->discovery->problem : problem);
    if (ok)
        it->discovery->problem = problem;
    arena_free(&arena);
    return ok;
}

// Under white noise, from the fit's own covariance. `gain` is what a fit with the new sizes would gain in deviance.
static bool choose_spreads(Shaping *it, double *gain) {
    PinnFit *fit = it->fit;
    *gain = 0;
    if (!pinn_fit_is_sound(fit) || fit->chi2 == 0)
        return true;
    if (!pinn_fit_estimate(fit, &(PinnEstimateOptions){.sigmas_are_fitted = true}, it->error))
        return false;
    it->level = sqrt(fit->chi2 / fmax(fit->degrees_of_freedom, 1));
    for (int i = 0; i < fit->problem->unknown_count; i++) // the fit knew only their ratio to the noise
        it->spreads[i] = it->discovery->priors[i] * it->level;
    return evidence_maximise(fit->problem, fit->covariance, it->first, it->spreads, it->start, gain);
}

static bool choose_spreads_in_study(Shaping *it, const NoiseStudy *study, Arena *arena) {
    const PinnProblem *problem = it->fit->problem;
    const Design *design = &study->linear.design;
    const NoiseChoice *choice = &study->choice;
    double *covariance = ARENA_NEW(arena, double, (size_t)problem->shared_count * problem->shared_count), squares = 0,
           gain;
    if (!covariance)
        return false;
    regression_covariance(&choice->regression, problem->shared_count, covariance);
    for (int i = 0; i < problem->parameter_count; i++)
        it->start[i] += choice->regression.changes[i];
    // The plain fit weighs its rows without the noise's model, so its prior is set against their plain misfit.
    for (int series = 0; series < design->series_count; series++)
        squares += (double)design->series[series].rows * pow(choice->model.levels[series], 2) *
                   (1 + choice->model.sensors[design->series[series].sensor].slow_variance);
    it->level = sqrt(squares / (double)pinn_problem_measurements(problem));
    return evidence_maximise(problem, covariance, it->first, it->spreads, it->start, &gain);
}

// Correlated noise would pass for detail in the functions.
static bool allow_for_correlation(Shaping *it) {
    const PinnFit *fit = it->fit;
    NoiseStudy study = {0};
    write_priors(it, fit->problem);
    FitPoint point = {.problem = fit->problem,
                      .curves = fit->curves,
                      .parameters = fit->parameters,
                      .priors = it->discovery->priors,
                      .prior_level = it->level,
                      .is_rough = true,
                      .work = fit->work};
    bool ok = !pinn_fit_is_sound(fit) || noise_study(&study, &point);
    if (ok && study.is_linearised && noise_is_correlated(&study.choice.model, &study.linear.design)) {
        memcpy(it->start, fit->parameters, fit->problem->parameter_count * sizeof *it->start);
        ok = choose_spreads_in_study(it, &study, &study.arena);
    }
    noise_study_free(&study);
    return ok;
}

// The noise is taken as white until the sizes settle, or a prior that is too stiff would pass for correlated noise.
static bool settle(Shaping *it) {
    double gain = INFINITY;
    for (int round = 0; round < ROUNDS && gain > SETTLED && !work_is_cut_short(it->options->work); round++)
        if (!choose_spreads(it, &gain) || (gain > SETTLED && !refit(it, it->fit->problem, true)))
            return false;
    return allow_for_correlation(it);
}

static bool refine(Shaping *it) {
    double gain;
    return choose_spreads(it, &gain) && refit(it, it->fit->problem, true) && place_all(it) && settle(it) &&
           refit(it, it->fit->problem, false);
}

// Sets `is_near`, unless the stage leaves the curves far from the data, or takes more than its allowances.
static bool try_stage(Shaping *it, bool (*stage)(Shaping *it), double allowances, bool *is_near) {
    const PinnProblem *problem = it->straight->problem;
    Work *work = it->options->work;
    double size = (double)pinn_problem_measurements(problem) * pinn_problem_freedom(problem);
    double far_off = FAR_OFF * FAR_OFF * pinn_problem_spread_chi2(problem) + LOST * smoothed_chi2(it->data, problem);
    work_limit(work, allowances * (LEAST_ALLOWANCE + ALLOWANCE * size));
    bool ok = stage(it);
    work_lift_limit(work);
    *is_near = ok && (work_is_cut_short(work) || (it->fit->stop < PINN_UNDEFINED && it->fit->chi2 < far_off));
    return ok;
}

// Under a strong random force no curve that obeys the equations follows the data. Failing that, the functions stay
// straight.
static bool rescue(Shaping *it, bool *is_rescued) {
    PinnNoise *noise = it->discovery->noise;
    bool may_try = noise && pinn_noise_patience(it->fit->problem) > 0 && !work_is_cut_short(it->options->work);
    if (may_try && !pinn_noise_rescue(it->fit, it->spreads, noise, it->error))
        return false;
    *is_rescued = may_try && noise->forces;
    if (*is_rescued)
        return true;
    if (may_try)
        pinn_noise_free(noise);
    it->discovery->priors = NULL;
    it->discovery->misfit = "No function of these arguments could be found that follows the data, so it was left "
                            "straight. It may need another argument, or the law another term.";
    return true;
}

PinnFit *functions_shape(PinnFit *straight, const SmoothedData *data, const PinnFitOptions *options,
                         PinnDiscovery *discovery, Error *error) {
    Shaping it = {.data = data,
                  .options = options,
                  .discovery = discovery,
                  .straight = straight,
                  .fit = straight,
                  .error = error};
    PinnProblem *unshaped = discovery->problem;
    discovery->problem = NULL;
    bool is_shaped, ok = try_stage(&it, place_all, 1, &is_shaped);
    ok = ok && (!is_shaped || try_stage(&it, refine, LATER_FITS, &is_shaped));
    ok = ok && (is_shaped || rescue(&it, &is_shaped));
    PinnFit *fit = ok && is_shaped ? it.fit : NULL;
    if (!fit && trusts_curves(&it))
        pinn_fit_free(it.fit);
    if (ok && !is_shaped) {
        PinnFitOptions last = {.work = options->work,
                               .parameters = straight->parameters,
                               .from = straight,
                               .tolerance = options->tolerance};
        pinn_problem_free(discovery->problem);
        discovery->problem = unshaped;
        unshaped = NULL;
        fit = pinn_fit(straight->problem, &last, error);
    }
    pinn_fit_free(straight);
    pinn_problem_free(unshaped);
    if (!fit && error->code == ERROR_NONE)
        (void)FAIL_NO_MEMORY(error);
    return fit;
}
