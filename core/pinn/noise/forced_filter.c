#include "core/pinn/noise/forced_filter.h"

#include <math.h>

#include "core/base/numbers.h"

void forced_read_forces(const Forced *forced, double *forces) {
    for (int i = 0; i < KALMAN_MAX_SIZE; i++)
        forces[i] = exp(forced->forces[i]);
}

// A sensor that averages over its step, as a camera does while its shutter is open, sees a forced state with a sixth of
// a step's variance less than it has (Berglund, 2010). That is a negative white noise. The levels count up from it, and
// so reach every exposure. Two series could make the filter's variance negative, so they get none.
static double blur_of(const Forced *forced, const ForcedRun *run, size_t observation, const double *forces) {
    const StateSpace *space = &run->path->space;
    const PinnSeries *series = forced_run_of(forced, run)->series;
    size_t row = space->observations[observation].row;
    if (forced_run_of(forced, run)->series_count > 1 || row == 0 || row + 1 == series->count)
        return 0;
    double before = series->times[row] - series->times[row - 1], after = series->times[row + 1] - series->times[row];
    double step = MIN(before, after), rate = 0;
    for (int state = 0; state < space->force_count; state++) {
        double slope = space->gradients[observation * space->size + rates_top(forced->flow->rates, state)];
        rate += forces[state] * slope * slope;
    }
    return rate * step / 6 /
           (1 + step * step * run->path->rate * run->path->rate); // less where the state forgets within a step
}

static void set_variances(const Forced *forced, ForcedRun *run, const double *forces) {
    const StateSpace *space = &run->path->space;
    double level = 0;
    for (size_t i = 0, last = SIZE_MAX; i < space->observation_count; i++) {
        const Observation *seen = &space->observations[i];
        double deviation = 0;
        if (seen->series < 0) {
            for (int c = 0; c < space->size; c++)
                deviation += FORCED_EXACT * fabs(space->gradients[i * space->size + c]) * run->sizes[c];
            run->variances[i] = deviation * deviation;
            continue;
        }
        if ((size_t)seen->series != last)
            level = exp(run->levels[last = seen->series]);
        deviation = pinn_series_scale(&forced_run_of(forced, run)->series[seen->series], seen->row);
        run->variances[i] = run->aside[i] ? INFINITY : level * deviation * deviation - blur_of(forced, run, i, forces);
    }
}

// forces: [KALMAN_MAX_SIZE], to hold them.
static KalmanData filter_data(const Forced *forced, ForcedRun *run, double *forces) {
    forced_read_forces(forced, forces);
    set_variances(forced, run, forces);
    return (KalmanData){.forces = forces,
                        .initial_variances = run->initial_variances,
                        .residuals = run->path->residuals,
                        .variances = run->variances};
}

void forced_filter(const Forced *forced, ForcedRun *run, double *innovations, double *spreads, double *means) {
    double forces[KALMAN_MAX_SIZE];
    KalmanData data = filter_data(forced, run, forces);
    pinn_kalman_filter(&run->path->space, &data, innovations, spreads, means);
    work_spend(forced->point.work, 8.0 * (double)run->path->space.node_count * pow(run->path->space.size, 2));
}

void forced_relinearise(const Forced *forced, ForcedRun *run) {
    nominal_linearise(run->path, forced->flow, forced->parameters);
    work_spend(forced->point.work, 30.0 * (double)run->path->space.node_count * pow(run->path->space.size, 2));
}

static double prior_deviance(const Forced *forced) {
    const FitPoint *point = &forced->point;
    double sum = 0;
    for (int unknown = 0; point->priors && unknown < point->problem->unknown_count; unknown++)
        if (point->priors[unknown] > 0)
            sum += pow(forced->parameters[pinn_parameter(point->problem, unknown, 0)] /
                           (point->priors[unknown] * point->prior_level),
                       2);
    return sum;
}

double forced_deviance(const Forced *forced, bool moved) {
    double sum = prior_deviance(forced);
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        if (moved)
            forced_relinearise(forced, run);
        forced_filter(forced, run, run->innovations, run->spreads, NULL);
        for (size_t i = 0; i < run->path->space.observation_count; i++)
            if (forced_counts(run, i))
                sum += run->innovations[i] * run->innovations[i] / run->spreads[i] + log(run->spreads[i]);
    }
    return isfinite(sum) ? sum : INFINITY;
}

bool forced_smooth(const Forced *forced, ForcedRun *run, const Smoothed *smoothed) {
    double forces[KALMAN_MAX_SIZE];
    KalmanData data = filter_data(forced, run, forces);
    return pinn_kalman_smooth(&run->path->space, &data, smoothed);
}

void forced_shift(ForcedRun *run, const double *means) {
    for (size_t i = 0; i < (run->path->last_seen + 1) * run->path->space.size; i++)
        run->path->states[i] += means[i];
}

double forced_gain(Forced *forced) {
    Forced without = *forced;
    for (int i = 0; i < KALMAN_MAX_SIZE; i++)
        without.forces[i] = -INFINITY;
    double higher = forced_deviance(&without, true);
    return higher - forced_deviance(forced, false);
}

bool forced_smooth_nudged(Forced *forced, int run, int unknown, const Smoothed *smoothed) {
    double unused = 0, *parameter = &unused;
    if (unknown != PINN_NONE)
        parameter = &forced->parameters[pinn_parameter(forced->point.problem, unknown, run)];
    double value = *parameter;
    *parameter += unknown == PINN_NONE ? 0 : forced->runs[run].nudges[unknown];
    forced_relinearise(forced, &forced->runs[run]);
    *parameter = value;
    return forced_smooth(forced, &forced->runs[run], smoothed);
}

double forced_sigma(const Forced *forced, int run, int series) {
    const ForcedRun *it = &forced->runs[run];
    const PinnSeries *rows = &forced_run_of(forced, it)->series[series];
    double forces[KALMAN_MAX_SIZE], scale = pinn_series_unit(rows);
    forced_read_forces(forced, forces);
    size_t middle = it->path->space.observation_count / 2;
    double blur = forced_counts(it, middle) ? blur_of(forced, it, middle, forces) : 0;
    return sqrt(fmax(exp(it->levels[series]) * scale * scale - blur, 0));
}

void forced_innovations(const Forced *forced, int run, int series, double *innovations) {
    const ForcedRun *it = &forced->runs[run];
    for (size_t i = 0; i < it->path->space.observation_count; i++)
        if (it->path->space.observations[i].series == series)
            innovations[it->path->space.observations[i].row] =
                it->aside[i] ? NAN : it->innovations[i] / sqrt(it->spreads[i]);
}
