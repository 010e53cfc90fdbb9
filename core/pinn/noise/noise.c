#include "core/pinn/noise/noise.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/pinn/noise/checks.h"
#include "core/pinn/noise/report.h"
#include "core/pinn/noise/support.h"
#include "core/pinn/noise/task.h"

#define EXACT_MISFIT 1e-6 // of the spread: what is left is rounding, or the error of the data's own integrator

#define DECISIVE 30.0    // what a force must gain to overrule the doubts or the failure of the fit without it
#define STRONG 10.0      // for each row: what it must gain to end the search for a curve without it
#define CLOSE_MISFIT 0.3 // of the spread
#define FASTER 3.0
#define LARGEST_GAP 1e-4  // of a state's size
#define SAME_MINIMUM 1e-6 // of chi2: an alternative that is this close follows from a symmetry
// Work, as in work.h: several times what a plain fit takes.
#define LEAST_PATIENCE 2e8
#define PATIENCE 5e3 // for each measurement and each order of the equations
enum { LEAST_RESCUED_ROWS = 400, MOST_RESCUED_FREEDOM = 4 };

enum { LEAST_FREEDOM = 3, LEAST_FORCED_ROWS = 50 };

void keep_symmetries(PinnFit *fit) {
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

static bool is_in_doubt(const PinnFit *fit) {
    bool doubt = fit->alternative_count > 0 || fit->stop != PINN_CONVERGED;
    for (int i = 0; i < fit->problem->parameter_count; i++)
        doubt |= fit->estimates[i].undetermined;
    return doubt;
}

// A force is tried where the linearisation favours one, and where the fit is too far off to ask.
static bool is_force_worth_trying(const NoiseTask *task) {
    const NoiseStudy *study = task->study;
    if (pinn_problem_measurements(task->fit->problem) < LEAST_FORCED_ROWS)
        return false;
    if (!study->is_linearised)
        return !pinn_fit_is_sound(task->fit) || task->fit->stop != PINN_CONVERGED;
    bool is_patterned =
        isfinite(study->choice.force_score) || noise_is_correlated(&study->choice.model, &study->linear.design);
    if (is_patterned && study_misfit(study) > FAR_MISFIT)
        return true;
    if (study->linear.design.series[0].passed_over > 0) // a force could mimic that sensor's filter
        return false;
    double margin = is_in_doubt(task->fit) ? DECISIVE : 0;
    return study->choice.force_score + margin < study->choice.score;
}

static void look_for_clipping(const NoiseTask *task) {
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

static PinnSeries without_aside(const PinnSeries *series, const PinnSeriesNoise *noise, Arena *arena) {
    PinnSeries kept = {.observable = series->observable, .sigma = series->sigma};
    double *times = ARENA_NEW(arena, double, series->count), *values = ARENA_NEW(arena, double, series->count);
    double *sigmas = series->sigmas ? ARENA_NEW(arena, double, series->count) : NULL;
    for (size_t row = 0, next = 0; row < series->count && !arena->failed; row++) {
        if (next < noise->aside_count && noise->aside[next] == row) {
            next++;
            continue;
        }
        if (sigmas)
            sigmas[kept.count] = series->sigmas[row];

        times[kept.count] = series->times[row];
        values[kept.count++] = series->values[row];
    }
    kept.times = times;
    kept.values = values;
    kept.sigmas = sigmas;
    if (kept.count > 0)
        pinn_series_describe(&kept);
    return kept;
}

// The verdict judges the other rows, and against their own spread: a logger's -9999 would swamp both.
static bool list_kept_rows(const NoiseTask *task) {
    PinnFit *fit = task->fit;
    if (!has_rows_aside(task->noise))
        return true;
    fit->kept = ARENA_NEW(&fit->arena, PinnSeries *, fit->problem->run_count);
    PinnSeries *all = ARENA_NEW(&fit->arena, PinnSeries, task->noise->series_count);
    for (int i = 0; i < task->noise->series_count && !fit->arena.failed; i++) {
        const PinnSeriesNoise *noise = &task->noise->series[i];
        all[i] = without_aside(&fit->problem->runs[noise->run].series[noise->series], noise, &fit->arena);
        fit->kept[noise->run] = all + i - noise->series;
    }
    return !fit->arena.failed;
}

// Where a curve that obeys the equations is close to the data, a force may only bend it. A fit that makes the system
// far faster has turned it into a filter for the sensor's noise.
static double most_rate(const NoiseStudy *study) {
    bool is_close = study->is_linearised && study->paths && study_misfit(study) < CLOSE_MISFIT;
    return is_close ? FASTER * study->paths[0].rate : INFINITY;
}

static bool find_noise(NoiseTask *task) {
    NoiseStudy *study = task->study;
    PinnFit *fit = task->fit;
    if (pinn_fit_is_sound(fit) && !noise_study(study, &task->point))
        return false;
    if (study->is_linearised && study_misfit(study) < EXACT_MISFIT) {
        noise_study_free(study);
        return report_white(task->noise, fit);
    }
    Forced *forced = NULL;
    bool is_white = false;
    task->most_rate = most_rate(study);
    if (is_force_worth_trying(task) && !force_fit(task, &forced, &is_white))
        return false;
    study->forced = forced;
    if (is_white)
        return force_conclude(task, forced);
    if (forced && study->is_linearised && !study_misfit_is_slow(study)) // it has only mimicked a sensor's filter
        forced = NULL;
    PinnFit before = *fit;
    if (study->is_linearised && (study_misfit(study) < FAR_MISFIT || study->choice.glitch_cost != 0) &&
        !reweigh_settle(task))
        return false;
    study->forced = forced;
    if (!study->is_linearised)
        return report_white(task->noise, fit);
    study->exact = fit;
    if (!reweigh_conclude(task, forced))
        return false;
    if (has_rows_aside(task->noise)) {
        keep_symmetries(&before);
        fit->alternative_count = before.alternative_count;
    }
    return true;
}

static NoiseTask begin(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error) {
    noise->study = ARENA_NEW(&noise->arena, NoiseStudy, 1);
    return (NoiseTask){.fit = fit,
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
    NoiseTask task = begin(fit, priors, noise, error);
    if (!noise->study || !find_noise(&task) || !list_kept_rows(&task))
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
        follows = nominal_largest_defect(&study->paths[run]) < LARGEST_GAP;
    return follows;
}

bool pinn_noise_rescue(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error) {
    *noise = (PinnNoise){0};
    NoiseTask task = begin(fit, priors, noise, error);
    task.point.prior_level = 1;
    task.least_gain = STRONG * (double)pinn_problem_measurements(fit->problem);
    if (!noise->study || (pinn_fit_is_sound(fit) && !noise_study(noise->study, &task.point)))
        return FAIL_NO_MEMORY(error);
    bool is_needless = follows_in_one_piece(noise->study), is_white = false;
    task.most_rate = most_rate(noise->study);
    noise_study_free(noise->study);
    if (is_needless)
        return true;
    if (!force_fit(&task, &noise->study->forced, &is_white) ||
        (is_white && !force_conclude(&task, noise->study->forced)) || !list_kept_rows(&task))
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

// From peaks measured under a force, and on large systems, which have none.
size_t pinn_noise_memory(const PinnProblem *problem, size_t measurements) {
    enum { TRIAL_COLUMNS = 44, DESIGNS = 2, PATHS = 2, SQUARES = 8 };
    size_t size = pinn_problem_freedom(problem), columns = size + problem->unknown_count + 2;
    size_t node = size * (size * (problem->state_count + 2) + 4) + 4;
    size_t row = DESIGNS * columns + TRIAL_COLUMNS + (size <= KALMAN_MAX_SIZE ? columns + PATHS * node : 0);
    size_t grams = (size_t)DESIGNS * problem->run_count * problem->observable_count * columns * columns;
    return sizeof(double) * (measurements * row + MIN(grams, (size_t)MOST_GRAM_ENTRIES) + SQUARES * columns * columns);
}
