#include "core/pinn/judge/misfit.h"

#include <math.h>

#include "core/base/numbers.h"

enum { LAGS = 3, BATCH = 256 };

#define WITHIN_SIGMA 1.2
#define HOPELESS_MISFIT 1e100 // stands in for one that overflows

// covariances[lag]: the mean product of residuals that far apart, in units of the series' spread.
static Outlier autocovariances(const PinnProblem *problem, const PinnSeries *series, const PinnCurve *curve,
                               double covariances[1 + LAGS]) {
    double values[BATCH * PINN_MAX_SERIES], recent[1 + LAGS] = {0}, largest = 0;
    size_t furthest = 0;
    for (size_t first = 0; first < series->count; first += BATCH) {
        size_t count = MIN(series->count - first, BATCH);
        curve->evaluate(curve->model, series->times + first, count, values);
        for (size_t i = 0; i < count; i++) {
            double value = values[(i * problem->state_count + series->state) * PINN_ORDERS + series->order];
            recent[0] = (value - series->values[first + i]) / series->spread;
            furthest = recent[0] * recent[0] > largest ? first + i : furthest;
            largest = MAX(largest, recent[0] * recent[0]);
            for (int lag = LAGS; lag >= 0; lag--) {
                covariances[lag] += recent[0] * recent[lag];
                recent[lag] = recent[MAX(lag - 1, 0)];
            }
        }
    }
    Outlier outlier = {series->times[furthest], series->values[furthest], largest / covariances[0],
                       sqrt(largest * (double)(series->count - 1) / (covariances[0] - largest))};
    for (int lag = 0; lag <= LAGS; lag++)
        covariances[lag] = isfinite(covariances[lag]) ? covariances[lag] / (double)series->count : HOPELESS_MISFIT;
    return outlier;
}

Misfit misfit_of(const PinnProblem *problem, const PinnCurve *curve) {
    Misfit misfit = {0};
    double measurements = (double)pinn_problem_measurements(problem), worst = -INFINITY;
    for (int i = 0; i < problem->series_count; i++) {
        const PinnSeries *series = &problem->series[i];
        double covariances[1 + LAGS] = {0}, common = 0, root_count = sqrt((double)series->count);
        Outlier outlier = autocovariances(problem, series, curve, covariances);
        if (outlier.deviations > misfit.outlier.deviations)
            misfit.outlier = outlier;
        for (int lag = 1; lag <= LAGS; lag++)
            common = fmax(common, fabs(covariances[lag]));
        double share = sqrt(covariances[0]),
               over_sigma = series->sigma > 0 ? share * series->spread / series->sigma : 0;
        double structure = sqrt(fmax(0, common - 2 * covariances[0] / root_count));
        misfit.rms = hypot(misfit.rms, share * series->spread * root_count / sqrt(measurements));
        misfit.mean_square += covariances[0] * (double)series->count / measurements;
        misfit.share = fmax(misfit.share, share);
        misfit.unexplained = fmax(misfit.unexplained, series->sigma > 0 && over_sigma < WITHIN_SIGMA ? 0 : share);
        misfit.structure = fmax(misfit.structure, structure);
        misfit.score = fmax(misfit.score, common / covariances[0] * root_count);
        misfit.over_sigma = fmax(misfit.over_sigma, over_sigma);
        if (structure + share / 100 > worst) {
            worst = structure + share / 100;
            misfit.worst_series = i;
        }
    }
    return misfit;
}
