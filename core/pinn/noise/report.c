#include "core/pinn/noise/report.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

const char *pinn_noise_name(PinnNoiseKind kind) {
    static const char *const NAMES[] = {"white", "growing", "correlated", "random_force", "heavy_tails"};
    return NAMES[kind];
}

__attribute__((format(printf, 2, 3))) static void remark(PinnNoise *noise, const char *format, ...) {
    size_t used = strlen(noise->remark);
    va_list arguments;
    va_start(arguments, format);
    if (used > 0 && used + 1 < sizeof noise->remark)
        noise->remark[used++] = ' ';
    text_vformat(noise->remark + used, sizeof noise->remark - used, format, arguments);
    va_end(arguments);
}

static const PinnSeries *series_of(const PinnProblem *problem, const PinnSeriesNoise *it) {
    return &problem->runs[it->run].series[it->series];
}

// Every series as white, with its scale in the place of its sigma.
static bool list_series(PinnNoise *noise, const PinnProblem *problem) {
    int count = 0;
    for (int run = 0; run < problem->run_count; run++)
        count += problem->runs[run].series_count;
    noise->series = ARENA_NEW(&noise->arena, PinnSeriesNoise, count);
    noise->series_count = 0;
    for (int run = 0; noise->series && run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            const PinnSeries *series = &problem->runs[run].series[i];
            noise->series[noise->series_count++] = (PinnSeriesNoise){
                .run = run,
                .series = i,
                .sigma = pinn_series_unit(series),
                .exponent = NAN,
                .least_sigma = NAN,
                .correlated_sigma = NAN,
                .correlation_time = NAN,
            };
        }
    return !noise->arena.failed;
}

bool report_white(PinnNoise *noise, const PinnFit *fit) {
    if (!list_series(noise, fit->problem))
        return false;
    for (int i = 0; i < noise->series_count; i++)
        noise->series[i].sigma *= fit->degrees_of_freedom > 0 ? sqrt(fit->chi2 / fit->degrees_of_freedom) : NAN;
    return true;
}

static bool list_aside(PinnNoise *noise, PinnSeriesNoise *it, const bool *aside, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        it->aside_count += aside[row];
    size_t *list = it->aside_count > 0 ? ARENA_NEW(&noise->arena, size_t, it->aside_count) : NULL;
    it->aside = list;
    for (size_t row = 0; list && row < rows; row++)
        if (aside[row])
            *list++ = row;
    return !noise->arena.failed;
}

static void remark_on_aside(PinnNoise *noise, const PinnProblem *problem) {
    size_t count = 0;
    double first = NAN;
    for (int i = 0; i < noise->series_count; i++) {
        const PinnSeriesNoise *it = &noise->series[i];
        if (count == 0 && it->aside_count > 0)
            first = series_of(problem, it)->times[it->aside[0]];
        count += it->aside_count;
    }
    if (count == 1)
        remark(noise, "The measurement at t = %.10g lies far from the rest, and was set aside.", first);
    else if (count > 1)
        remark(noise, "%zu measurements lie far from the rest and were set aside, the first at t = %.10g.", count,
               first);
}

static void remark_on_shapes(PinnNoise *noise, const PinnProblem *problem) {
    bool grows = false, is_correlated = false;
    for (int i = 0; i < noise->series_count; i++) {
        const PinnSeriesNoise *it = &noise->series[i];
        const char *name = problem->observables[series_of(problem, it)->observable].name;
        if (it->exponent > 0 && !grows)
            remark(noise, "The noise of %.40s grows %s, and the rows are weighted to match.", name,
                   it->exponent == 1 ? "in proportion to the signal" : "as the signal's square root, like a count's");
        if (it->correlation_time > 0 && !is_correlated)
            remark(noise, "The noise of %.40s is correlated over a time of %.2g, and the errors allow for that.", name,
                   it->correlation_time);
        grows |= it->exponent > 0;
        is_correlated |= it->correlation_time > 0;
    }
}

bool report_model(PinnNoise *noise, const NoiseStudy *study) {
    const PinnProblem *problem = study->point.problem;
    const NoiseModel *model = &study->choice.model;
    if (!list_series(noise, problem))
        return false;
    for (int i = 0; i < noise->series_count; i++) {
        PinnSeriesNoise *it = &noise->series[i];
        const DesignSeries *rows = &study->linear.design.series[i];
        const SensorNoise *shape = &model->sensors[rows->sensor];
        if (!list_aside(noise, it, model->aside[i], series_of(problem, it)->count))
            return false;
        it->kind = it->aside_count > 0 ? PINN_HEAVY_TAILS : PINN_WHITE;
        it->sigma *= model->levels[i];
        if (shape->power > 0) {
            double floor = pow(shape->floor, shape->power);
            it->kind = it->kind == PINN_WHITE ? PINN_GROWING : it->kind;
            it->exponent = shape->power / 2.0;
            it->least_sigma = it->sigma * sqrt(floor);
            it->sigma *= sqrt(floor + 1);
        }
        if (shape->slow_variance > 0) {
            it->kind = PINN_CORRELATED;
            it->correlated_sigma = it->sigma * sqrt(shape->slow_variance);
            it->correlation_time = shape->slow_time;
        } else if (rows->passed_over > 0) { // the rows that counted are far enough apart to be white
            it->kind = PINN_CORRELATED;
            it->correlated_sigma = it->sigma;
            it->correlation_time = design_typical_step(rows) * (double)(rows->passed_over + 1) / 2;
        }
    }
    remark_on_shapes(noise, problem);
    if (model->forced)
        remark(noise, "They also allow for the motion itself wandering, as under a slight random force.");
    remark_on_aside(noise, problem);
    return true;
}

static bool list_forced_aside(PinnNoise *noise, PinnSeriesNoise *it, const ForcedRun *run, size_t rows) {
    Arena arena = {0};
    bool *aside = ARENA_NEW(&arena, bool, rows);
    for (size_t i = 0; aside && i < run->path->space.observation_count; i++)
        if (run->path->space.observations[i].series == it->series)
            aside[run->path->space.observations[i].row] = run->aside[i];
    bool ok = aside && list_aside(noise, it, aside, rows);
    arena_free(&arena);
    return ok;
}

bool report_force(PinnNoise *noise, const Forced *forced) {
    const PinnProblem *problem = forced->point.problem;
    noise->forces = ARENA_NEW(&noise->arena, double, problem->state_count);
    if (!list_series(noise, problem))
        return false;
    for (int i = 0; i < noise->series_count; i++) {
        PinnSeriesNoise *it = &noise->series[i];
        it->kind = PINN_RANDOM_FORCE;
        it->sigma = forced_sigma(forced, it->run, it->series);
        if (!list_forced_aside(noise, it, &forced->runs[it->run], series_of(problem, it)->count))
            return false;
    }
    int strongest = 0;
    double largest = 0;
    for (int state = 0; state < problem->state_count; state++) {
        noise->forces[state] = exp(forced->forces[state] / 2);
        double share = noise->forces[state] / forced->runs[0].sizes[rates_top(forced->flow->rates, state)];
        strongest = share > largest ? state : strongest;
        largest = fmax(largest, share);
    }
    remark(noise,
           "A random force acts on the system: in a time T it changes %.40s%.*s by about %.2g*sqrt(T). The errors and "
           "the band allow for it.",
           problem->states[strongest].name, problem->states[strongest].order - 1, "''''''''''''''''",
           noise->forces[strongest]);
    remark_on_aside(noise, problem);
    return true;
}
