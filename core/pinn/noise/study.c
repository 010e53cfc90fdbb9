#include "core/pinn/noise/study.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/sampling.h"

#define DYING 10.0 // the squared misfit in the first third of the rows, over the last
#define SLOW 0.3   // of the squared misfit: what averages over half a radian keep
#define STEADY 0.7 // the signal's scatter in the last third, over the first

// Gives the design a way for a random force to reach its rows, if the filter can follow this problem.
static void add_spaces(NoiseStudy *study) {
    const PinnProblem *problem = study->point.problem;
    Design *design = &study->linear.design;
    NominalPath *paths = ARENA_NEW(&study->arena, NominalPath, problem->run_count);
    if (!paths || !flow_init(&study->flow, &study->linear.rates, &study->arena))
        return;
    for (int run = 0; run < problem->run_count; run++)
        if (!nominal_init(&paths[run], &study->flow, run, &study->point.curves[run], study->point.parameters,
                          &study->arena))
            return;
    for (int run = 0; run < problem->run_count; run++) {
        nominal_linearise(&paths[run], &study->flow, study->point.parameters);
        design->runs[run].space = &paths[run].space;
        work_spend(design->work, 30.0 * (double)paths[run].node_count * pow(paths[run].space.size, 2));
    }
    const DesignSeries *first = &design->series[0];
    const PinnRun *run = &problem->runs[first->run];
    double sizes[KALMAN_MAX_SIZE], share = first->scale / run->series[0].spread;
    nominal_sizes(&paths[first->run], sizes);
    for (int state = 0; state < problem->state_count; state++)
        design->force_scales[state] =
            pow(share * sizes[rates_top(&study->linear.rates, state)], 2) / (run->end - run->start);
    study->paths = paths;
}

bool noise_study(NoiseStudy *study, const FitPoint *point) {
    FitPoint at = *point;
    noise_study_free(study);
    study->point = at;
    if (!linearise(&study->linear, &study->point, &study->arena) || study->linear.design.series_count == 0)
        return !study->arena.failed;
    Design *design = &study->linear.design;
    design_group_sensors(design);
    add_spaces(study);
    for (DesignSeries *series = design->series; study->paths && series < design->series + design->series_count;
         series++)
        design_thin_series(design, series, study->paths[series->run].rate);
    if (study->arena.failed || !noise_choose(&study->linear.design, at.is_rough, &study->arena, &study->choice))
        return false;
    study->is_linearised = isfinite(study->choice.score);
    return true;
}

void noise_study_free(NoiseStudy *study) {
    arena_free(&study->arena);
    *study = (NoiseStudy){0};
}

bool study_solve_best(NoiseStudy *study) {
    return !study_favours_force(study) || regression_fit(&study->choice.regression, &study->choice.force, -1);
}

double study_likelihood(const NoiseStudy *study) {
    return fmin(study->choice.score, study->choice.force_score) - study->choice.regression.log_information;
}

static const PinnSeries *series_of(const NoiseStudy *study, int index) {
    const Design *design = &study->linear.design;
    int run = design->series[index].run;
    return &study->point.problem->runs[run].series[index - design->runs[run].first_series];
}

double study_misfit(const NoiseStudy *study) {
    const Design *design = &study->linear.design;
    double largest = 0;
    for (int index = 0; index < design->series_count; index++) {
        const DesignSeries *series = &design->series[index];
        const PinnSeries *data = series_of(study, index);
        double squares = 0, count = 0, mean = 0, scatter = 0;
        for (size_t row = 0; row < series->rows; row++) {
            if (study->choice.model.aside[index][row])
                continue;
            double step = data->values[row] - mean;
            mean += step / ++count;
            scatter += step * (data->values[row] - mean);
            squares += design_residual(design, series, row) * design_residual(design, series, row);
        }
        largest = fmax(largest, sqrt(squares / (scatter > 0 ? scatter : count * data->spread * data->spread)));
    }
    return largest;
}

// The scatter of a column over a series' first third of rows, and over its last.
static void compare_ends(const DesignSeries *series, const double *column, size_t stride, bool about_mean,
                         double scatter[2]) {
    size_t count = series->rows / 3;
    for (int end = 0; end < 2; end++) {
        const double *values = column + (end ? series->rows - count : 0) * stride;
        double mean = 0;
        for (size_t row = 0; about_mean && row < count; row++)
            mean += values[row * stride] / (double)count;
        scatter[end] = 0;
        for (size_t row = 0; row < count; row++)
            scatter[end] += pow(values[row * stride] - mean, 2);
    }
}

bool study_dies_away(const NoiseStudy *study) {
    const Design *design = &study->linear.design;
    for (const DesignSeries *series = design->series; series < design->series + design->series_count; series++) {
        double scatter[2];
        size_t width = design_series_width(design, series);
        compare_ends(series, series->columns + width - 1, width, false, scatter);
        if (scatter[0] > DYING * scatter[1])
            return true;
    }
    return false;
}

bool study_misfit_is_slow(const NoiseStudy *study) {
    const Design *design = &study->linear.design;
    const DesignSeries *series = design->series;
    double squares = 0, slow_squares = 0, radian = study->paths ? 1 / study->paths[series->run].rate : 0;
    for (size_t first = 0, end = 0; first < series->rows; first = end) {
        double sum = 0;
        for (; end < series->rows && series->times[end] <= series->times[first] + radian / 2; end++) {
            sum += design_residual(design, series, end);
            squares += pow(design_residual(design, series, end), 2);
        }
        slow_squares += sum * sum / (double)(end - first);
    }
    return slow_squares > SLOW * squares;
}

bool study_swings_on(const NoiseStudy *study) {
    const DesignSeries *series = study->linear.design.series;
    double scatter[2];
    compare_ends(series, series->signal, 1, true, scatter);
    return scatter[1] > STEADY * scatter[0];
}

// A stated sigma stands unless the misfit is larger, or the noise turns out to grow.
static bool reweigh(const NoiseStudy *study, int index, bool is_working, PinnSeries *series, Arena *arena) {
    const NoiseModel *model = &study->choice.model;
    const SensorNoise *noise = &model->sensors[study->linear.design.series[index].sensor];
    double *times = ARENA_NEW(arena, double, series->count), *values = ARENA_NEW(arena, double, series->count);
    double *sigmas = ARENA_NEW(arena, double, series->count);
    uint32_t *rows = ARENA_NEW(arena, uint32_t, series->count);
    if (arena->failed)
        return false;
    double level = model->levels[index] * sqrt(1 + noise->slow_variance), logarithms = 0;
    level = series->sigma > 0 && noise->power == 0 ? fmax(level, 1) : level;
    noise_deviations(&study->linear.design, model, index, sigmas);
    if (is_working)
        regression_residuals(&study->choice.regression, index, values);
    size_t count = 0;
    for (size_t row = 0; row < series->count; row++) {
        if (model->aside[index][row])
            continue;
        times[count] = series->times[row];
        values[count] = series->values[row] - (is_working ? values[row] : 0);
        rows[count] = series->rows ? series->rows[row] : (uint32_t)row;
        sigmas[count++] = level * sigmas[row];
    }
    size_t stride = count / 64 + 1;
    for (size_t row = 0; row < count; row += stride)
        logarithms += log(sigmas[row]);
    *series = (PinnSeries){.observable = series->observable,
                           .count = count,
                           .times = times,
                           .values = values,
                           .rows = rows,
                           .sigmas = sigmas,
                           .sigma = exp(logarithms / (double)divide_up(count, stride)),
                           .mean = series->mean,
                           .spread = series->spread};
    return true;
}

// series: [run_count]. Exchanges them with the problem's.
static void swap_series(PinnProblem *problem, PinnSeries **series) {
    for (int run = 0; run < problem->run_count; run++) {
        PinnSeries *own = problem->runs[run].series;
        problem->runs[run].series = series[run];
        series[run] = own;
    }
}

static PinnFit *fit_reweighed(const NoiseStudy *study, PinnProblem *problem, bool is_working,
                              const PinnFitOptions *options, const PinnEstimateOptions *estimate, Error *error) {
    Arena arena = {0};
    PinnSeries **series = ARENA_NEW(&arena, PinnSeries *, problem->run_count);
    for (int run = 0, index = 0; run < problem->run_count && !arena.failed; run++) {
        const PinnRun *it = &problem->runs[run];
        series[run] = arena_copy(&arena, it->series, it->series_count, sizeof *it->series);
        for (int i = 0; i < it->series_count && !arena.failed; i++)
            reweigh(study, index++, is_working, &series[run][i], &arena);
    }
    PinnFit *fit = NULL;
    if (arena.failed)
        (void)FAIL_NO_MEMORY(error);
    else {
        swap_series(problem, series);
        fit = pinn_fit(problem, options, error);
        if (fit && estimate && !pinn_fit_estimate(fit, estimate, error)) {
            pinn_fit_free(fit);
            fit = NULL;
        }
        swap_series(problem, series);
    }
    arena_free(&arena);
    return fit;
}

PinnFit *study_refit(const NoiseStudy *study, PinnProblem *problem, const PinnFitOptions *options,
                     const PinnEstimateOptions *estimate, Error *error) {
    return fit_reweighed(study, problem, false, options, estimate, error);
}

PinnFit *study_step(const NoiseStudy *study, const PinnFitOptions *options, Error *error) {
    return fit_reweighed(study, study->point.problem, true, options, NULL, error);
}

bool study_scale_priors(const FitPoint *point, Arena *arena, const double **priors) {
    double *scaled = point->priors ? ARENA_NEW(arena, double, point->problem->unknown_count) : NULL;
    for (int unknown = 0; scaled && unknown < point->problem->unknown_count; unknown++)
        scaled[unknown] = point->priors[unknown] * point->prior_level;
    *priors = scaled;
    return !arena->failed;
}
