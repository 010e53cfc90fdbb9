#include "core/pinn/terms/runs.h"

#include <math.h>
#include <string.h>

#define DEVIATIONS 4.0      // of a normal variable: how rare a scatter must be
enum { MOST_SHARED = 100 }; // the test takes the fourth power of their number

// Wilson and Hilferty's approximation (1931) of the chi-squared that rare.
static double rare_chi2(double freedom) {
    double spread = sqrt(2 / (9 * freedom));
    return freedom * pow(1 - spread * spread + DEVIATIONS * spread, 3);
}

// What is left of chi2 when a shared column becomes each run's own. block, total: [shared + 1][shared + 1].
static double chi2_apart(const Regression *regression, int column, double *block, double *total) {
    const Design *design = regression->design;
    size_t size = design->shared + 1;
    for (size_t i = 0; i < size * size; i++)
        total[i] = design->prior ? design->prior[i] : 0;
    for (int run = 0; run < design->run_count; run++) {
        size_t width = design_width(design, run), own = design->runs[run].own;
        for (size_t i = 0; i < size; i++)
            memcpy(block + i * size, regression->runs[run].swept + (own + i) * width + own, size * sizeof(double));
        if (block[column * (size + 1)] > regression->floors[column])
            sweep(block, (int)size, column);
        for (size_t i = 0; i < size * size; i++)
            total[i] += block[i];
    }
    for (int other = 0; other < design->fitted; other++)
        if (other != column && total[other * (size + 1)] > regression->floors[other])
            sweep(total, (int)size, other);
    return total[size * size - 1];
}

// deviances: [shared + 1], the least so far with each column apart, and last with none.
static bool weigh(const Regression *regression, double deviance, double freedom, double *deviances) {
    Arena arena = {0};
    const Design *design = regression->design;
    size_t size = design->shared + 1;
    double *block = ARENA_NEW(&arena, double, size *size), *total = ARENA_NEW(&arena, double, size *size);
    bool ok = !arena.failed;
    deviances[design->shared] = fmin(deviances[design->shared], deviance);
    for (int column = 0; ok && column < design->fitted; column++) {
        double share = chi2_apart(regression, column, block, total) / regression->chi2;
        deviances[column] = fmin(deviances[column], deviance + (freedom - design->run_count) * log(fmax(share, 1e-14)));
    }
    arena_free(&arena);
    return ok;
}

static bool weigh_ladder(const NoiseStudy *study, double *deviances, Arena *arena) {
    Regression regression;
    Rung rungs[MOST_NOISE_MODELS];
    int count = noise_ladder(study, rungs, arena);
    bool ok = count > 0 && regression_init(&regression, &study->linear.design, arena);
    for (int i = 0; ok && i < count; i++)
        ok = regression_fit(&regression, &rungs[i].model, -1) &&
             weigh(&regression, regression.deviance + rungs[i].penalty, regression.rows - regression.rank, deviances);
    return ok;
}

bool runs_screen(const Trial *base, int *unknown, double *gain) {
    const PinnProblem *problem = base->point.problem;
    const Design *design = base->forced ? &base->forced->design : &base->study->linear.design;
    *unknown = PINN_NONE;
    *gain = 0;
    if (problem->run_count < 2 || problem->shared_count > MOST_SHARED)
        return true;
    Arena arena = {0};
    double *deviances = ARENA_NEW(&arena, double, design->shared + 1);
    for (int i = 0; deviances && i <= design->shared; i++)
        deviances[i] = INFINITY;
    bool ok = deviances && (base->forced ? weigh(&base->forced->regression, 0, base->forced->regression.chi2, deviances)
                                         : weigh_ladder(base->study, deviances, &arena));
    for (int i = 0; ok && i < (int)problem->source.unknown_count; i++)
        for (int column = 0; !problem->unknowns[i].per_run && column < design->fitted; column++) {
            double beyond = deviances[design->shared] - deviances[column] - rare_chi2(problem->run_count - 1);
            if (design->unknowns[column] == pinn_parameter(problem, i, 0) && beyond > *gain) {
                *gain = beyond;
                *unknown = i;
            }
        }
    arena_free(&arena);
    return ok;
}

// The error of each run's value is taken with the shared unknowns held, since those move all runs alike.
bool runs_disagree(const Trial *trial, const Regression *regression, int unknown) {
    const PinnProblem *problem = trial->point.problem;
    const Design *design = regression->design;
    double weights = 0, mean = 0, chi2 = 0;
    for (int run = 0; run < problem->run_count; run++)
        for (int column = 0; column < design->runs[run].own; column++) {
            int parameter = pinn_parameter(problem, unknown, run);
            double variance = -regression->runs[run].swept[column * (design_width(design, run) + 1)];
            if (design->runs[run].unknowns[column] != parameter || !(variance > 0))
                continue;
            double value = trial->point.parameters[parameter] + regression->changes[parameter], step = value - mean;
            weights += 1 / variance;
            mean += step / (variance * weights);
            chi2 += step * (value - mean) / variance;
        }
    return chi2 > rare_chi2(problem->run_count - 1);
}
