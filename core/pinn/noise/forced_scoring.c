// Fisher scoring under a random force, with the derivatives of the innovations taken by finite differences.
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/noise/forced_filter.h"

#define LOG_NUDGE 1e-3    // of a variance's logarithm
#define LOG_DAMPING 0.2   // information added to each logarithm, which has none when its variance fades away
#define NUDGE_EFFECT 1e-3 // standard errors that an unknown is nudged by: far from both rounding and curvature
enum { NUDGE_TRIES = 5 };

// Scoring as least squares: each observation gives two rows, for its mean and for its variance,
//     -de / sqrt(S) ~ e / sqrt(S)    and    dS / (S sqrt(2)) ~ (e^2 / S - 1) / sqrt(2).
// Fills a column from the filter as it now stands, and returns its length before dividing by the nudge.
static double difference(const Forced *forced, ForcedRun *run, double nudge, double *column) {
    size_t count = run->path->space.observation_count;
    double *means = column, *spreads = column + count, squares = 0;
    forced_filter(forced, run, means, spreads, NULL);
    for (size_t i = 0; i < count; i++) {
        bool used = forced_counts(run, i);
        means[i] = used ? (run->innovations[i] - means[i]) / (sqrt(run->spreads[i]) * nudge) : 0;
        spreads[i] = used ? (spreads[i] / run->spreads[i] - 1) * (M_SQRT1_2 / nudge) : 0;
        squares += means[i] * means[i] + spreads[i] * spreads[i];
    }
    return sqrt(squares) * fabs(nudge);
}

static void difference_by_logarithm(const Forced *forced, ForcedRun *run, double *logarithm, double *column) {
    double value = *logarithm;
    *logarithm += LOG_NUDGE;
    difference(forced, run, LOG_NUDGE, column);
    *logarithm = value;
}

static void difference_by_unknown(Forced *forced, ForcedRun *run, int unknown, double *column) {
    double *parameter = &forced->parameters[pinn_parameter(forced->point.problem, unknown, run->path->run)];
    double value = *parameter, *nudge = &run->nudges[unknown], effect = NAN;
    if (*nudge == 0)
        *nudge = value != 0 ? 1e-6 * fabs(value) : 1e-7;
    for (int try = 0; try < NUDGE_TRIES; try++) {
        *nudge = value + fabs(*nudge) > forced->point.problem->unknowns[unknown].max ? -fabs(*nudge) : fabs(*nudge);
        *parameter = value + *nudge;
        forced_relinearise(forced, run);
        effect = difference(forced, run, *nudge, column);
        *parameter = value;
        if (effect > 1e-3 * NUDGE_EFFECT && effect < 1e3 * NUDGE_EFFECT)
            return;
        *nudge *= effect == 0 ? 1e6 : isfinite(effect) ? NUDGE_EFFECT / effect : 1e-6;
    }
    *nudge = 0;
    memset(column, 0, 2 * run->path->space.observation_count * sizeof *column);
}

// The innovations must be those of the present parameters and paths. It leaves the space nudged.
static bool score_run(Forced *forced, int index) {
    ForcedRun *run = &forced->runs[index];
    int width = design_width(&forced->design, index), own = forced->design.runs[index].own;
    int levels = forced_run_of(forced, run)->series_count, forces = run->path->space.force_count;
    size_t count = run->path->space.observation_count, rows = 2 * count;
    double *columns = malloc(width * (rows + 1) * sizeof *columns), *gram = forced->regression.whitened[index].gram;
    if (!columns)
        return false;
    for (int series = 0; series < levels; series++)
        difference_by_logarithm(forced, run, &run->levels[series], columns + series * rows);
    for (int force = 0; force < forces; force++)
        difference_by_logarithm(forced, run, &forced->forces[force], columns + (own + force) * rows);
    for (int unknown = 0; unknown < forced->point.problem->unknown_count; unknown++)
        difference_by_unknown(forced, run, unknown, columns + run->column[unknown] * rows);
    double *residuals = columns + (width - 1) * rows;
    forced->regression.whitened[index].rows = 0;
    for (size_t i = 0; i < count; i++) {
        residuals[i] = forced_counts(run, i) ? run->innovations[i] / sqrt(run->spreads[i]) : 0;
        residuals[count + i] = forced_counts(run, i) ? (residuals[i] * residuals[i] - 1) * M_SQRT1_2 : 0;
        forced->regression.whitened[index].rows += forced_counts(run, i);
    }
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, width, width, (int)rows, 1, columns, (int)MAX(rows, 1),
                columns, (int)MAX(rows, 1), 0, gram, width);
    for (int c = 0; c < own + forces; c++)
        gram[c * width + c] += c < levels || c >= own ? LOG_DAMPING : 0;
    free(columns);
    return true;
}

// Takes the column from each parameter that the step would push beyond its bound. Returns whether there was one.
static bool hold_at_bounds(Forced *forced) {
    const PinnProblem *problem = forced->point.problem;
    bool held = false;
    for (int run = 0; run < problem->run_count; run++)
        for (int unknown = 0; unknown < problem->unknown_count; unknown++) {
            int parameter = pinn_parameter(problem, unknown, run), width = design_width(&forced->design, run);
            int column = forced->runs[run].column[unknown];
            double value = forced->parameters[parameter], change = forced->regression.changes[parameter];
            double *gram = forced->regression.whitened[run].gram;
            if (!(value <= problem->unknowns[unknown].min && change < 0) &&
                !(value >= problem->unknowns[unknown].max && change > 0))
                continue;
            for (int c = 0; c < width; c++)
                gram[c * width + column] = gram[column * width + c] = 0;
            held = true;
        }
    return held;
}

bool forced_solve_step(Forced *forced) {
    Arena *arena = forced->arena;
    for (int run = 0; run < forced->design.run_count; run++)
        if (!score_run(forced, run))
            return false;
    if (!design_add_priors(&forced->design, &forced->point, arena))
        return false;
    do
        regression_solve(&forced->regression, NULL);
    while (hold_at_bounds(forced));
    return true;
}

bool forced_score(Forced *forced) {
    for (int index = 0; index < forced->design.run_count; index++) {
        ForcedRun *run = &forced->runs[index];
        forced_relinearise(forced, run);
        forced_filter(forced, run, run->innovations, run->spreads, run->smoothed.means);
        forced_shift(run, run->smoothed.means);
    }
    forced->deviance = forced_deviance(forced, true);
    return forced_solve_step(forced);
}
