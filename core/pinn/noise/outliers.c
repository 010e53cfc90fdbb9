#include "core/pinn/noise/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/numbers.h"

#define BEYOND_EXTREME 0.9 // standard deviations past the largest that Gaussian noise is expected to reach
#define LEAST_SPREAD 0.1   // of the level: rounded data can have most of their residuals nearly equal
#define ABRUPT 0.6         // of the threshold: the jump at each end of a burst. A wrong law fades in instead.
#define MOST_ASIDE 0.25    // of the rows; more are no glitches
#define GLITCH_SPAN 5.0    // a glitch's size is taken as even in its logarithm, over this many factors of e
enum { ROUNDS = 10, SPREAD_SAMPLES = 4096 };

// From the median absolute value.
static double robust_spread(const double *surprises, size_t rows, double *scratch) {
    size_t count = 0, stride = divide_up(rows, SPREAD_SAMPLES);
    for (size_t row = 0; row < rows; row += stride)
        scratch[count++] = fabs(surprises[row]);
    return fmax(1.4826 * quantile(scratch, count, 0.5), LEAST_SPREAD);
}

static bool is_abrupt(const double *surprises, size_t rows, size_t first, size_t end, double jump) {
    return end - first == 1 || ((first == 0 || fabs(surprises[first] - surprises[first - 1]) > jump) &&
                                (end == rows || fabs(surprises[end - 1] - surprises[end]) > jump));
}

// Marks the glitches among a series' surprises, as noise_surprises gives them. Returns how many marks changed.
// scratch: [rows].
static size_t outliers_mark(const double *surprises, size_t rows, bool *aside, double *scratch) {
    double threshold = (sqrt(2 * log((double)rows)) + BEYOND_EXTREME) * robust_spread(surprises, rows, scratch);
    size_t changed = 0, wild = 0;
    for (size_t row = 0; row < rows; row++)
        wild += fabs(surprises[row]) > threshold;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        while (end < rows && fabs(surprises[end]) > threshold)
            end++;
        bool glitch = end > first && (double)wild <= MOST_ASIDE * (double)rows &&
                      is_abrupt(surprises, rows, first, end, ABRUPT * threshold);
        end = MAX(end, first + 1);
        for (size_t row = first; row < end; row++) {
            changed += aside[row] != glitch;
            aside[row] = glitch;
        }
    }
    return changed;
}

// -2 log of the chance of so many glitches, and of the density of each one's size.
static double cost_of_marks(const double *residuals, const bool *aside, size_t rows) {
    double count = 0, cost = 0;
    for (size_t row = 0; row < rows; row++)
        if (aside[row]) {
            count++;
            cost += 2 * log(2 * GLITCH_SPAN * fabs(residuals[row]) + 1e-300);
        }
    double share = count / (double)rows;
    return count > 0 ? cost - 2 * count * log(share) - 2 * ((double)rows - count) * log1p(-share) : 0;
}

static bool mark_series(const Regression *regression, NoiseModel *model, int series, size_t *changed, double *cost) {
    size_t rows = regression->design->series[series].rows;
    double *residuals = malloc((2 * rows + MIN(rows, SPREAD_SAMPLES)) * sizeof *residuals);
    if (!residuals)
        return false;
    double *surprises = residuals + rows;
    regression_residuals(regression, series, residuals);
    bool ok = noise_surprises(regression->design, model, series, residuals, surprises);
    if (ok) {
        *changed += outliers_mark(surprises, rows, model->aside[series], surprises + rows);
        *cost += cost_of_marks(residuals, model->aside[series], rows);
    }
    free(residuals);
    return ok;
}

bool outliers_search(Regression *regression, NoiseModel *model, int sensor, double *cost) {
    const Design *design = regression->design;
    for (int round = 0; round < ROUNDS; round++) {
        size_t changed = 0;
        *cost = 0;
        for (int series = 0; series < design->series_count; series++)
            if (design->series[series].sensor == sensor && !mark_series(regression, model, series, &changed, cost))
                return false;
        if (changed == 0)
            break;
        if (!regression_fit(regression, model, sensor))
            return false;
    }
    return true;
}
