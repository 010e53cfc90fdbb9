#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/errors.h"
#include "core/pinn/noise/report.h"
#include "core/pinn/noise/task.h"

// Gains in deviance that a step promises.
#define NO_STEP 0.01
#define LINEAR_STEP 9.0    // three standard errors, over which the linearisation holds
#define THIN_EVIDENCE 15.0 // what a noise model gains beyond its penalty

#define UNLIKE_LEVELS 2.0     // of the noisiest series over the quietest
#define TRANSIENT_MISFIT 0.08 // of the spread
enum { STEPS = 6 };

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
static bool take_step(const NoiseTask *task, bool *moved) {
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
    *moved = next && pinn_fit_is_sound(next) &&
             (next->stop == PINN_CONVERGED || (is_correlated && next->stop == PINN_STALLED));
    bool ok = next && (!*moved || (copy_curves(fit, next) && (is_correlated || copy_estimates(fit, next))));
    if (*moved && !is_correlated)
        fit->stop = PINN_CONVERGED;
    pinn_fit_free(next);
    arena_free(&arena);
    return ok;
}

// Whether plain least squares has weighed the series about as their noise calls for.
static bool levels_are_alike(const NoiseStudy *study) {
    const Design *design = &study->linear.design;
    const NoiseModel *model = &study->choice.model;
    double least = INFINITY, most = 0;
    for (int i = 0; i < design->series_count; i++) {
        double level = model->levels[i] * sqrt(1 + model->sensors[design->series[i].sensor].slow_variance);
        least = fmin(least, level);
        most = fmax(most, level);
    }
    return most < UNLIKE_LEVELS * least;
}

// Whether a correlation leaves the estimates where they are: on thin evidence, and with priors, which working data
// would count twice.
static bool only_widens(const NoiseStudy *study) {
    bool is_thin = study->choice.white_score - study->choice.score < THIN_EVIDENCE;
    return study->point.priors || (is_thin && levels_are_alike(study));
}

bool reweigh_settle(const NoiseTask *task) {
    NoiseStudy *study = task->study;
    for (int step = 0; step < STEPS && study->is_linearised; step++) {
        const Design *design = &study->linear.design;
        double gain = study->choice.regression.gain;
        bool moved = false;
        if (noise_is_correlated(&study->choice.model, design)
                ? gain < NO_STEP || only_widens(study)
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
    bool is_unmoved = noise_is_correlated(&study->choice.model, design) && only_widens(study);
    fit->chi2 = 0;
    for (int index = 0; index < design->series_count; index++) {
        const DesignSeries *series = &design->series[index];
        double *residuals = malloc((series->rows + 1) * sizeof *residuals);
        if (!residuals)
            return false;
        regression_residuals(&study->choice.regression, index, residuals);
        for (size_t row = 0; is_unmoved && row < series->rows; row++)
            residuals[row] = design_residual(design, series, row);
        for (size_t row = 0; row < series->rows; row++)
            if (!study->choice.model.aside[index][row])
                fit->chi2 += pow(residuals[row] / (series->sigmas ? series->sigmas[row] : series->scale), 2);
        free(residuals);
    }
    return true;
}

static bool find_pattern(NoiseStudy *study) {
    Arena arena = {0};
    const Design *design = &study->linear.design;
    Whitened *whitened = study->choice.regression.whitened;
    for (int i = 0; i < design->series_count; i++) {
        whitened[i].innovations = ARENA_NEW(&arena, double, design->series[i].rows);
        whitened[i].combination = study->choice.regression.runs[design->series[i].run].combination;
    }
    bool ok = !arena.failed && noise_whiten(design, &study->choice.model, -1, whitened);
    study->pattern = PATTERN_NONE;
    for (int i = 0; i < design->series_count; i++) {
        bool is_open = ok && design->series[i].passed_over == 0; // one is thinned only if its correlation dies out
        Pattern own = is_open ? innovations_pattern(whitened[i].innovations, design->series[i].rows) : PATTERN_NONE;
        study->pattern = MAX(study->pattern, own);
        whitened[i].innovations = NULL;
    }
    arena_free(&arena);
    return ok;
}

// Widens the errors to cover where the regression would still go, and what a force that was turned down had given.
static void widen(const NoiseTask *task, const Forced *rival) {
    const NoiseChoice *choice = &task->study->choice;
    for (int i = 0; i < task->fit->problem->parameter_count; i++) {
        double variance = choice->regression.variances[i] * choice->inflations[i];
        if (only_widens(task->study))
            variance += pow(choice->regression.changes[i], 2);
        if (rival)
            variance = fmax(variance,
                            rival->regression.variances[i] + pow(rival->parameters[i] - task->fit->parameters[i], 2));
        choice->inflations[i] = fmax(variance / choice->regression.variances[i], 1);
    }
}

bool reweigh_conclude(const NoiseTask *task, const Forced *rival) {
    NoiseStudy *study = task->study;
    NoiseChoice *choice = &study->choice;
    const Design *design = &study->linear.design;
    if (!noise_is_plain(&choice->model, design)) {
        if (!find_pattern(study) || !update_chi2(task->fit, study))
            return false;
        task->noise->explains = study->pattern != PATTERN_LARGE && !rival && study_misfit(study) < FAR_MISFIT;
    }
    if (!task->noise->explains && noise_is_correlated(&choice->model, design) && choice->glitch_cost == 0 &&
        study_misfit(study) > TRANSIENT_MISFIT && study_dies_away(study))
        text_format(task->noise->misfit, sizeof task->noise->misfit,
                    "The misfit dies away like a transient, as when the equation lacks a drive or a second mode.");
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
