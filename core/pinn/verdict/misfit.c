#include "core/pinn/verdict/misfit.h"

#include <math.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/along.h"

enum { LAGS = 3, BATCH = 4096 };

#define WITHIN_SIGMA 1.2
#define BEYOND_CHANCE 2       // standard errors past the largest score to expect
#define HOPELESS_MISFIT 1e100 // stands in for one that overflows

// Of one series, in units of its spread.
typedef struct {
    double products[1 + LAGS]; // the mean product of residuals that far apart
    double recent[1 + LAGS];
    double largest, over_sigma;
    size_t furthest;
} Sums;

static void add_residuals(Sums *sums, const PinnSeries *series, size_t first, size_t count, const double *readings) {
    double *recent = sums->recent;
    for (size_t i = 0; i < count; i++) {
        double residual = readings[i] - series->values[first + i];
        if (series->sigma > 0)
            sums->over_sigma += pow(residual / pinn_series_sigma(series, first + i), 2);
        recent[0] = residual / series->spread;
        sums->furthest = recent[0] * recent[0] > sums->largest ? first + i : sums->furthest;
        sums->largest = MAX(sums->largest, recent[0] * recent[0]);
        for (int lag = LAGS; lag >= 0; lag--) {
            sums->products[lag] += recent[0] * recent[lag];
            recent[lag] = recent[MAX(lag - 1, 0)];
        }
    }
}

static bool sum_series(const PinnFit *fit, int run, const PinnSeries *series, Sums *sums) {
    const PinnProblem *problem = fit->problem;
    PinnPath path = {.problem = problem, .run = run, .curve = &fit->curves[run], .parameters = fit->parameters};
    double readings[BATCH];
    for (size_t first = 0; first < series->count; first += BATCH) {
        size_t count = MIN(series->count - first, BATCH);
        if (!pinn_along(&path, &problem->observables[series->observable].formula, 1, series->times + first, count,
                        readings))
            return false;
        work_spend(fit->work, 10.0 * problem->state_count * problem->orders * (double)count);
        add_residuals(sums, series, first, count, readings);
    }
    return true;
}

// Returns how bad the series is, to name the worst.
static double add_series(Misfit *misfit, const PinnSeries *series, Sums *sums) {
    double count = (double)series->count, *products = sums->products, common = 0;
    double deviations = sqrt(sums->largest * (count - 1) / (products[0] - sums->largest));
    if (deviations > misfit->outlier.deviations)
        misfit->outlier = (Outlier){.time = series->times[sums->furthest],
                                    .value = series->values[sums->furthest],
                                    .share = sums->largest / products[0],
                                    .deviations = deviations};
    for (int lag = 0; lag <= LAGS; lag++) {
        products[lag] = isfinite(products[lag]) ? products[lag] / count : HOPELESS_MISFIT;
        common = lag > 0 ? fmax(common, fabs(products[lag])) : 0;
    }
    double share = sqrt(products[0]), over_sigma = sqrt(sums->over_sigma / count);
    double structure = sqrt(fmax(0, common - 2 * products[0] / sqrt(count)));
    misfit->rms = hypot(misfit->rms, share * series->spread * sqrt(count));
    misfit->share = fmax(misfit->share, share);
    misfit->unexplained = fmin(misfit->unexplained, series->sigma > 0 && over_sigma < WITHIN_SIGMA ? 0 : share);
    misfit->structure = fmax(misfit->structure, structure);
    misfit->score = fmax(misfit->score, common / products[0] * sqrt(count));
    misfit->over_sigma = fmax(misfit->over_sigma, over_sigma);
    return structure + share / 100;
}

bool misfit_find(const PinnFit *fit, int first, int count, Misfit *misfit) {
    const PinnProblem *problem = fit->problem;

    double measurements = 0, tests = 0, worst = -INFINITY;
    bool found = true;
    *misfit = (Misfit){.unexplained = INFINITY};
    for (int run = first; run < first + count; run++)
        for (int i = 0; i < problem->runs[run].series_count && found; i++) {
            const PinnSeries *series = fit->kept ? &fit->kept[run][i] : &problem->runs[run].series[i];
            Sums sums = {0};
            found = sum_series(fit, run, series, &sums);
            measurements += (double)series->count;
            tests += LAGS;
            double badness = add_series(misfit, series, &sums);
            if (badness > worst) {
                worst = badness;
                misfit->worst_run = run;
                misfit->worst_observable = series->observable;
            }
        }
    misfit->chance = sqrt(2 * log(fmax(tests, 1))) + BEYOND_CHANCE;
    misfit->rms /= sqrt(fmax(1, measurements));
    misfit->unexplained = measurements > 0 ? misfit->unexplained : 0;

    return found;
}
