// The result's account of the noise, by run and by series.
#include <math.h>
#include <stdlib.h>

#include "api/pinn/result.h"
#include "api/spec/build.h"
#include "core/base/numbers.h"
#include "core/pinn/noise/noise.h"
#include "core/pinn/windows/along.h"

// Under plain least squares the level is the misfit's, allowing for what the fit took up.
static bool measure_white(const PinnFit *fit, int run, int index, PinnSeriesNoise *noise) {
    const PinnSeries *series = &fit->problem->runs[run].series[index];
    PinnPath path = {.problem = fit->problem, .run = run, .curve = &fit->curves[run], .parameters = fit->parameters};
    double *misfit = malloc(series->count * sizeof *misfit), squares = 0;
    bool measured = misfit && pinn_misfit_along(&path, series, misfit);
    for (size_t i = 0; measured && i < series->count; i++)
        squares += misfit[i] * misfit[i];
    free(misfit);
    double share_left = fit->degrees_of_freedom / (double)pinn_problem_measurements(fit->problem);
    *noise = (PinnSeriesNoise){.run = run,
                               .series = index,
                               .kind = PINN_WHITE,
                               .sigma = sqrt(squares / ((double)series->count * share_left)),
                               .exponent = NAN,
                               .least_sigma = NAN,
                               .correlated_sigma = NAN,
                               .correlation_time = NAN};
    return measured;
}

static const PinnSeries *series_of(const PinnProblem *problem, const PinnSeriesNoise *noise) {
    return &problem->runs[noise->run].series[noise->series];
}

static json_t *write_forces(const PinnProblem *problem, const double *forces) {
    json_t *by_state = json_object();
    for (int i = 0; i < problem->state_count; i++)
        if (forces[i] > 0 && isfinite(forces[i]))
            by_state = json_with(by_state, problem->states[i].name, json_real(forces[i]));
    return by_state;
}

static json_t *write_noise(const PinnOutcome *outcome, const PinnSeriesNoise *noise) {
    const PinnProblem *problem = outcome->fit->problem;
    // json_real is NULL for a number that is not finite, and "o*" then leaves the member out.
    json_t *model = json_pack("{ss so* so* so* so* so*}", "model", pinn_noise_name(noise->kind), "sigma",
                              json_real(noise->sigma), "exponent", json_real(noise->exponent), "least_sigma",
                              json_real(noise->least_sigma), "correlated_sigma", json_real(noise->correlated_sigma),
                              "correlation_time", json_real(noise->correlation_time));
    if (outcome->noise && outcome->noise->forces)
        model = json_with(model, "force", write_forces(problem, outcome->noise->forces));
    if (noise->aside_count == 0)
        return model;
    json_t *rows = json_array();
    for (size_t i = 0; i < noise->aside_count; i++)
        rows = json_appended(rows, json_integer(series_of(problem, noise)->rows[noise->aside[i]]));
    return json_with(model, "rows_set_aside", rows);
}

// An observable over all runs: the first model that is more than white, with the root mean square of the levels.
// Rows are numbered within a run, so those set aside stay there.
static PinnSeriesNoise pool(const PinnProblem *problem, const PinnSeriesNoise *all, int count, int observable) {
    PinnSeriesNoise pooled = {.run = PINN_NONE};
    double squares = 0, rows = 0;
    for (const PinnSeriesNoise *noise = all; noise < all + count; noise++) {
        const PinnSeries *series = series_of(problem, noise);
        if (series->observable != observable)
            continue;
        if (pooled.run == PINN_NONE || (pooled.kind == PINN_WHITE && noise->kind != PINN_WHITE))
            pooled = *noise;
        squares += (double)series->count * noise->sigma * noise->sigma;
        rows += (double)series->count;
    }
    if (problem->run_count > 1) {
        pooled.sigma = sqrt(squares / rows);
        pooled.aside_count = 0;
    }
    return pooled;
}

static json_t *write_all(const PinnOutcome *outcome, const PinnSeriesNoise *all, int count) {
    const PinnProblem *problem = outcome->fit->problem;
    json_t *list = json_array(), *together = json_object();
    for (int run = 0, i = 0; run < problem->run_count; run++) {
        json_t *own = json_object();
        for (; i < count && all[i].run == run; i++)
            own = json_with(own, problem->observables[series_of(problem, &all[i])->observable].name,
                            write_noise(outcome, &all[i]));
        list = json_appended(list, own);
    }
    for (int i = 0; i < problem->observable_count; i++) {
        PinnSeriesNoise pooled = pool(problem, all, count, i);
        together = json_with(together, problem->observables[i].name, write_noise(outcome, &pooled));
    }
    return json_appended(list, together);
}

json_t *pinn_result_noise(const PinnOutcome *outcome) {
    if (outcome->noise && outcome->noise->series_count > 0)
        return write_all(outcome, outcome->noise->series, outcome->noise->series_count);
    const PinnProblem *problem = outcome->fit->problem;
    Buffer all = {0};
    for (int run = 0; run < problem->run_count; run++)
        for (int i = 0; i < problem->runs[run].series_count; i++) {
            PinnSeriesNoise *noise = buffer_extend(&all, sizeof *noise);
            all.failed |= noise && !measure_white(outcome->fit, run, i, noise);
        }
    json_t *list =
        all.failed ? NULL : write_all(outcome, (PinnSeriesNoise *)all.data, (int)(all.size / sizeof(PinnSeriesNoise)));
    buffer_free(&all);
    return list;
}
