#include "core/pinn/noise/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/fit/smoother.h"
#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/errors.h"
#include "core/pinn/noise/report.h"

// Shares of the data's spread.
#define EXACT_MISFIT 1e-6 // what is left is rounding, or the error of whatever integrator made the data
#define FAR_MISFIT 0.5    // the curve is no guide to the data, and no sensor's noise can be blamed for that
#define NEAR_MISFIT 0.1   // the curve is a better start for the smoother than the data are

// Gains in deviance that a step promises.
#define NO_STEP 0.01
#define LINEAR_STEP 9.0 // three standard errors, over which the linearisation holds

#define DECISIVE 30.0     // what a force must gain to overrule the doubts or the failure of the fit without it
#define STRONG 10.0       // for each row: what it must gain to end the search for a curve without it
#define LARGEST_GAP 1e-4  // of a state's size
#define SAME_MINIMUM 1e-6 // of chi2: an alternative that is this close follows from a symmetry
#define COLLINEAR 1e8     // an unknown's variance over what it would be alone, at which it is undetermined
// Work, as in work.h: several times what a plain fit takes.
#define LEAST_PATIENCE 2e8
#define PATIENCE 5e3 // for each measurement and each order of the equations
enum { LEAST_RESCUED_ROWS = 400, MOST_RESCUED_FREEDOM = 4 };

enum { LEAST_FREEDOM = 3, LEAST_FORCED_ROWS = 50, STEPS = 6 };

typedef struct {
    PinnFit *fit;
    PinnNoise *noise;
    NoiseStudy *study;
    FitPoint point;
    double least_gain; // of a force, where the linearisation cannot vouch for one
    Error *error;
} Task;

static bool is_sound(const PinnFit *fit) {
    return !fit->obstacle.reason && fit->stop != PINN_UNDEFINED;
}

// Alternatives were judged under white noise. Once the noise has changed much, only exact ties still hold.
static void keep_symmetries(PinnFit *fit) {
    int kept = 0;
    for (int i = 0; i < fit->alternative_count; i++)
        if (fabs(fit->alternatives[i].chi2 - fit->chi2) <= SAME_MINIMUM * fit->chi2) {
            PinnAlternative tie = fit->alternatives[i];
            fit->alternatives[i] = fit->alternatives[kept];
            fit->alternatives[kept++] = tie;
        }
    for (int i = kept; i < fit->alternative_count; i++)
        pinn_network_free(fit->alternatives[i].network);
    fit->alternative_count = kept;
}

static bool copy_curves(PinnFit *to, const PinnFit *from) {
    memcpy(to->parameters, from->parameters, to->problem->parameter_count * sizeof(double));
    for (int run = 0; run < to->problem->run_count; run++) {
        PinnNetwork *network = pinn_network_copy(from->networks[run]);
        if (!network)
            return false;
        pinn_fit_set_network(to, run, network);
    }
    return true;
}

static bool copy_estimates(PinnFit *to, const PinnFit *from) {
    const PinnProblem *problem = to->problem;
    size_t shared = problem->shared_count, derived = (size_t)problem->run_count * problem->definition_count;
    to->estimates = arena_copy(&to->arena, from->estimates, problem->parameter_count, sizeof *to->estimates);
    to->derived = arena_copy(&to->arena, from->derived, derived, sizeof *to->derived);
    to->covariance = arena_copy(&to->arena, from->covariance, shared * shared, sizeof(double));
    to->bands = arena_copy(&to->arena, from->bands, problem->run_count, sizeof *to->bands);
    for (int run = 0; to->bands && run < problem->run_count; run++) {
        PinnBand *band = &to->bands[run];
        band->times = arena_copy(&to->arena, band->times, band->count, sizeof(double));
        band->widths = arena_copy(&to->arena, band->widths, band->count * band->width, sizeof(double));
    }
    to->degrees_of_freedom = from->degrees_of_freedom;
    return !to->arena.failed;
}

static bool has_stated_sigma(const PinnProblem *problem) {
    for (int run = 0; run < problem->run_count; run++)
        for (int series = 0; series < problem->runs[run].series_count; series++)
            if (problem->runs[run].series[series].sigma > 0)
                return true;
    return false;
}

// Moves the fit to the chosen model's minimum. `moved` is whether the refit converged, and was taken.
static bool take_step(const Task *task, bool *moved) {
    Arena arena = {0};
    const NoiseStudy *study = task->study;
    PinnFit *fit = task->fit, *next = NULL;
    bool is_correlated = noise_is_correlated(&study->choice.model, &study->linear.design);
    PinnFitOptions options = {.work = fit->work, .effort = PINN_WARM, .from = fit, .tolerance = fit->tolerance};
    options.parameters = fit->parameters;
    PinnEstimateOptions estimate = {
        .sigmas_are_fitted = !has_stated_sigma(fit->problem), .profile = true, .bands = true};
    if (study_scale_priors(&study->point, &arena, &options.priors))
        next = is_correlated ? study_step(study, &options, task->error)
                             : study_refit(study, fit->problem, &options, &estimate, task->error);
    *moved = next && is_sound(next) && (next->stop == PINN_CONVERGED || (is_correlated && next->stop == PINN_STALLED));
    bool ok = next && (!*moved || (copy_curves(fit, next) && (is_correlated || copy_estimates(fit, next))));
    if (*moved && !is_correlated)
        fit->stop = PINN_CONVERGED;
    pinn_fit_free(next);
    arena_free(&arena);
    return ok;
}

// Steps and chooses in turn, until a step is short enough to trust.
static bool settle(const Task *task) {
    NoiseStudy *study = task->study;
    for (int step = 0; step < STEPS && study->is_linearised; step++) {
        const Design *design = &study->linear.design;
        double gain = study->choice.regression.gain;
        bool moved = false;
        if (noise_is_correlated(&study->choice.model, design)
                ? gain < NO_STEP || study->point.priors
                : step == 0 && noise_is_plain(&study->choice.model, design))
            break;
        if (!take_step(task, &moved))
            return false;
        if (!moved || gain < LINEAR_STEP)
            break;
        if (!noise_study(study, &task->point))
            return false;
    }
    return true;
}

// Plain least squares of the rows kept, after the regression's step.
static bool update_chi2(PinnFit *fit, const NoiseStudy *study) {
    const Design *design = &study->linear.design;
    fit->chi2 = 0;
    for (int index = 0; index < design->series_count; index++) {
        const DesignSeries *series = &design->series[index];
        double *residuals = malloc((series->rows + 1) * sizeof *residuals);
        if (!residuals)
            return false;
        regression_residuals(&study->choice.regression, index, residuals);
        for (size_t row = 0; row < series->rows; row++)
            if (!study->choice.model.aside[index][row])
                fit->chi2 += pow(residuals[row] / (series->sigmas ? series->sigmas[row] : series->scale), 2);
        free(residuals);
    }
    return true;
}

static bool model_leaves_white(NoiseStudy *study, bool *is_white) {
    Arena arena = {0};
    const Design *design = &study->linear.design;
    Whitened *whitened = study->choice.regression.whitened;
    for (int i = 0; i < design->series_count; i++) {
        whitened[i].innovations = ARENA_NEW(&arena, double, design->series[i].rows);
        whitened[i].combination = study->choice.regression.runs[design->series[i].run].combination;
    }
    bool ok = !arena.failed && noise_whiten(design, &study->choice.model, -1, whitened);
    *is_white = ok;
    for (int i = 0; i < design->series_count; i++) {
        *is_white = *is_white && innovations_are_white(whitened[i].innovations, design->series[i].rows);
        whitened[i].innovations = NULL;
    }
    arena_free(&arena);
    return ok;
}

// Widens the errors to cover where the regression would still go, and what a force that was turned down had given.
static void widen(const Task *task, const Forced *rival) {
    const NoiseChoice *choice = &task->study->choice;
    for (int i = 0; i < task->fit->problem->parameter_count; i++) {
        double variance = choice->regression.variances[i] * choice->inflations[i];
        if (task->point.priors)
            variance += pow(choice->regression.changes[i], 2);
        if (rival)
            variance = fmax(variance,
                            rival->regression.variances[i] + pow(rival->parameters[i] - task->fit->parameters[i], 2));
        choice->inflations[i] = fmax(variance / choice->regression.variances[i], 1);
    }
}

static bool conclude_without_force(const Task *task, const Forced *rival) {
    NoiseStudy *study = task->study;
    NoiseChoice *choice = &study->choice;
    const Design *design = &study->linear.design;
    if (!noise_is_plain(&choice->model, design)) {
        if (!model_leaves_white(study, &task->noise->explains) || !update_chi2(task->fit, study))
            return false;
        task->noise->explains &= !rival && study_misfit(study) < FAR_MISFIT;
    }
    if (rival || noise_is_correlated(&choice->model, design)) {
        widen(task, rival);
        ErrorModel errors = {.regression = &choice->regression,
                             .inflations = choice->inflations,
                             .freedom = regression_freedom(&choice->regression, &choice->model)};
        if (!errors_of_unknowns(task->fit, &errors) || !errors_of_curves(task->fit, &errors, &study->linear))
            return false;
    }
    return report_model(task->noise, study);
}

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
static bool lay_through_data(const FitPoint *point, const Flow *flow, Path *paths, double *deviations, Arena *arena) {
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
        if (!path_init(&paths[run], flow, run, &curve, point->parameters, arena))
            return false;
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            double noise = fmax(smoother.series[i].noise, 1e-9 * series->spread);
            *deviations++ = noise / (series->sigma > 0 ? series->sigma : series->spread);
        }
    }
    return true;
}

static bool force_leaves_white(const Forced *forced, bool *is_white) {
    const PinnProblem *problem = forced->point.problem;
    *is_white = true;
    for (int run = 0; run < problem->run_count; run++)
        for (int series = 0; series < problem->runs[run].series_count; series++) {
            size_t rows = problem->runs[run].series[series].count;
            double *innovations = malloc((rows + 1) * sizeof *innovations);
            if (!innovations)
                return false;
            forced_innovations(forced, run, series, innovations);
            *is_white &= innovations_are_white(innovations, rows);
            free(innovations);
        }
    return true;
}

// Leaves *result NULL unless the fit converges, and needs its force. With `is_near` it starts from the fit's curves.
static bool fit_force_from(const Task *task, const Flow *flow, const double *parameters, bool is_near,
                           Forced **result) {
    const NoiseStudy *study = task->study;
    Arena *arena = &task->noise->arena;
    const PinnProblem *problem = task->fit->problem;
    FitPoint point = task->point;
    point.parameters = parameters;
    Forced *forced = ARENA_NEW(arena, Forced, 1);
    Path *paths = ARENA_NEW(arena, Path, problem->run_count);
    double *deviations = ARENA_NEW(arena, double, problem->run_count * problem->observable_count);
    bool is_laid = !arena->failed && (is_near || lay_through_data(&point, flow, paths, deviations, arena));
    for (int run = 0; is_laid && is_near && run < problem->run_count; run++)
        is_laid = path_init(&paths[run], flow, run, &point.curves[run], parameters, arena);
    if (!is_laid)
        return !arena->failed;
    if (!forced_init(forced, &point, flow, paths, is_near ? study->choice.force.levels : deviations, arena))
        return false;
    if (study->is_linearised)
        forced_set_aside(forced, study->choice.model.aside);
    if (!forced_fit(forced))
        return false;
    *result = forced->converged && (is_near || forced_gain(forced) > task->least_gain) ? forced : NULL;
    return true;
}

// A fit that is far from the data may have ended anywhere, so the guesses are the second start.
static bool fit_force(const Task *task, Forced **result, bool *is_white) {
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
    return fit_force_from(task, flow, task->fit->parameters, is_near, result) &&
           (*result || is_near || fit_force_from(task, flow, guesses, false, result)) &&
           (!*result || force_leaves_white(*result, is_white));
}

// Keeps the curves that obey the equations, for the search for terms.
static bool keep_exact(const Task *task) {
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
            bool is_loose = !(forced->regression.variances[parameter] * alone < COLLINEAR) && !is_held &&
                            problem->unknowns[unknown].role != PINN_HIDDEN;
            fit->estimates[parameter] =
                (PinnEstimate){.error = NAN, .low = -INFINITY, .high = INFINITY, .undetermined = is_loose};
        }
    for (int i = 0; i < problem->run_count * problem->definition_count; i++)
        fit->derived[i] = (PinnEstimate){.value = NAN, .error = NAN, .low = -INFINITY, .high = INFINITY};
}

static bool conclude_with_force(const Task *task, Forced *forced) {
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
        path_forecast(run->path, forced->flow, forced->parameters);
        for (size_t i = 0; i < run->path->space.observation_count; i++)
            fit->chi2 += run->innovations[i] * run->innovations[i] / run->spreads[i];
    }
    fit->degrees_of_freedom = fmax(forced->regression.rows - forced->regression.rank, 1);
    task->noise->explains = true;
    ErrorModel errors = {.regression = &forced->regression, .freedom = fit->degrees_of_freedom};
    return errors_of_unknowns(fit, &errors) && errors_of_smoother(fit, &errors, forced) &&
           report_force(task->noise, forced);
}

static bool is_in_doubt(const PinnFit *fit) {
    bool doubt = fit->alternative_count > 0 || fit->stop != PINN_CONVERGED;
    for (int i = 0; i < fit->problem->parameter_count; i++)
        doubt |= fit->estimates[i].undetermined;
    return doubt;
}

// A force is tried where the linearisation favours one, and where the fit is too far off to ask.
static bool is_force_worth_trying(const Task *task) {
    const NoiseStudy *study = task->study;
    if (pinn_problem_measurements(task->fit->problem) < LEAST_FORCED_ROWS)
        return false;
    if (!study->is_linearised)
        return !is_sound(task->fit) || task->fit->stop != PINN_CONVERGED;
    bool is_patterned =
        isfinite(study->choice.force_score) || noise_is_correlated(&study->choice.model, &study->linear.design);
    if (is_patterned && study_misfit(study) > FAR_MISFIT)
        return true;
    double margin = is_in_doubt(task->fit) ? DECISIVE : 0;
    return study->choice.force_score + margin < study->choice.score;
}

static void look_for_clipping(const Task *task) {
    const PinnProblem *problem = task->fit->problem;
    const NoiseStudy *study = task->study;
    bool is_guide = study->is_linearised && study_misfit(study) < FAR_MISFIT;
    for (int i = 0; i < task->noise->series_count && (is_guide || task->noise->forces); i++) {
        const PinnSeriesNoise *noise = &task->noise->series[i];
        const PinnSeries *series = &problem->runs[noise->run].series[noise->series];
        double limit = find_clipping(&(Readings){.rows = series->count,
                                                 .values = series->values,
                                                 .signal = is_guide ? study->linear.design.series[i].signal : NULL,
                                                 .aside = is_guide ? study->choice.model.aside[i] : NULL,
                                                 .sigma = noise->sigma,
                                                 .spread = series->spread});
        if (!isnan(limit))
            text_format(task->noise->misfit, sizeof task->noise->misfit,
                        "The readings of %.40s stop at %.4g while the motion goes on beyond it: the sensor is probably "
                        "clipped. Leave those rows out, or measure a definition that has the limit, written with min "
                        "and max.",
                        problem->observables[series->observable].name, limit);
    }
}

static bool has_rows_aside(const PinnNoise *noise) {
    for (int i = 0; i < noise->series_count; i++)
        if (noise->series[i].aside_count > 0)
            return true;
    return false;
}

static bool find_noise(const Task *task) {
    NoiseStudy *study = task->study;
    PinnFit *fit = task->fit;
    if (is_sound(fit) && !noise_study(study, &task->point))
        return false;
    if (study->is_linearised && study_misfit(study) < EXACT_MISFIT) {
        noise_study_free(study);
        return report_white(task->noise, fit);
    }
    Forced *forced = NULL;
    bool is_white = false;
    if (is_force_worth_trying(task) && !fit_force(task, &forced, &is_white))
        return false;
    study->forced = forced;
    if (is_white)
        return conclude_with_force(task, forced);
    PinnFit before = *fit;
    if (study->is_linearised && study_misfit(study) < FAR_MISFIT && !settle(task))
        return false;
    study->forced = forced;
    if (!study->is_linearised)
        return report_white(task->noise, fit);
    study->exact = fit;
    if (!conclude_without_force(task, forced))
        return false;
    if (has_rows_aside(task->noise)) {
        keep_symmetries(&before);
        fit->alternative_count = before.alternative_count;
    }
    return true;
}

static Task begin(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error) {
    noise->study = ARENA_NEW(&noise->arena, NoiseStudy, 1);
    return (Task){.fit = fit,
                  .noise = noise,
                  .study = noise->study,
                  .point = {.problem = fit->problem,
                            .curves = fit->curves,
                            .parameters = fit->parameters,
                            .priors = priors,
                            .prior_level = sqrt(fit->chi2 / fit->degrees_of_freedom),
                            .work = fit->work},
                  .least_gain = DECISIVE,
                  .error = error};
}

bool pinn_noise_fit(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error) {
    *noise = (PinnNoise){0};
    if (!(fit->degrees_of_freedom >= LEAST_FREEDOM) || !fit->estimates || work_is_cut_short(fit->work))
        return report_white(noise, fit) || FAIL_NO_MEMORY(error);
    Task task = begin(fit, priors, noise, error);
    if (!noise->study || !find_noise(&task))
        return FAIL_NO_MEMORY(error);
    look_for_clipping(&task);
    return true;
}

double pinn_noise_patience(const PinnProblem *problem) {
    size_t rows = pinn_problem_measurements(problem);
    int freedom = pinn_problem_freedom(problem);
    bool is_worth = rows >= (size_t)LEAST_RESCUED_ROWS * problem->run_count && freedom <= MOST_RESCUED_FREEDOM;
    return is_worth ? LEAST_PATIENCE + PATIENCE * (double)rows * freedom : 0;
}

// A search that was stopped midway may have left a curve in pieces, which follows any data.
static bool follows_in_one_piece(const NoiseStudy *study) {
    bool follows = study->is_linearised && study->paths && study_misfit(study) < NEAR_MISFIT;
    for (int run = 0; follows && run < study->point.problem->run_count; run++)
        follows = path_largest_defect(&study->paths[run]) < LARGEST_GAP;
    return follows;
}

bool pinn_noise_rescue(PinnFit *fit, PinnNoise *noise, Error *error) {
    *noise = (PinnNoise){0};
    Task task = begin(fit, NULL, noise, error);
    task.least_gain = STRONG * (double)pinn_problem_measurements(fit->problem);
    if (!noise->study || (is_sound(fit) && !noise_study(noise->study, &task.point)))
        return FAIL_NO_MEMORY(error);
    bool is_needless = follows_in_one_piece(noise->study), is_white = false;
    noise_study_free(noise->study);
    if (is_needless)
        return true;
    if (!fit_force(&task, &noise->study->forced, &is_white) ||
        (is_white && !conclude_with_force(&task, noise->study->forced)))
        return FAIL_NO_MEMORY(error);
    look_for_clipping(&task);
    return true;
}

void pinn_noise_free(PinnNoise *noise) {
    if (noise->study)
        noise_study_free(noise->study);
    arena_free(&noise->arena);
    *noise = (PinnNoise){0};
}

size_t pinn_noise_memory(const PinnProblem *problem, size_t measurements) {
    enum { TRIAL_COLUMNS = 16, DESIGNS = 3, PATHS = 2, OTHER_ARRAYS = 4 }; // from peaks measured under a force
    size_t size = pinn_problem_freedom(problem), columns = size + problem->unknown_count + 2;
    size_t node = size <= KALMAN_MAX_SIZE ? size * (size * (problem->state_count + 2) + 4) + 4 : 0;
    return sizeof(double) * measurements * (DESIGNS * columns + TRIAL_COLUMNS + PATHS * node + OTHER_ARRAYS);
}
