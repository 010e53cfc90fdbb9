#include "core/pinn/noise/sampling.h"

#include <math.h>

#include "core/base/numbers.h"

enum { MOST_SENSORS = 8, MEMORIES = 30 /* that a series must span */, LATER_LAGS = 16, PROBES = 4000 };
static const double SENSOR_CLASSES[] = {0, 0.6, 0.9}; // of the correlation between neighbouring residuals
#define BEYOND_CHANCE 1.5 // standard deviations past the largest correlation that so many white series would show
// The growth of the mean squared difference when the lag doubles: 4 where the noise is smooth, 2 for a random walk.
#define SMOOTH 2.5
#define FORGOTTEN 0.3    // a correlation
#define LONGEST_STEP 1.0 // radians between the rows that are kept

void design_group_sensors(Design *design) {
    if (design->sensor_count <= MOST_SENSORS)
        return;
    design->sensor_count = 1 + COUNT_OF(SENSOR_CLASSES);
    for (DesignSeries *series = design->series; series < design->series + design->series_count; series++) {
        double squares = 0, products = 0, last = 0;
        for (size_t row = 0; row < series->rows; row++) {
            double residual = design_residual(design, series, row) / (series->sigmas ? series->sigmas[row] : 1);
            squares += residual * residual;
            products += residual * last;
            last = residual;
        }
        double chance = (sqrt(2 * log(design->series_count)) + BEYOND_CHANCE) / sqrt((double)series->rows);
        series->sensor = 0;
        for (size_t i = 0; i < COUNT_OF(SENSOR_CLASSES); i++)
            series->sensor += products > fmax(chance, SENSOR_CLASSES[i]) * squares;
    }
}

static double autocorrelation(const Design *design, const DesignSeries *series, size_t lag) {
    double differences = 0, squares = 0; // unlike products, these keep their digits where the correlation is near 1
    for (size_t row = lag; row < series->rows; row += series->rows / PROBES + 1) {
        double here = design_residual(design, series, row), before = design_residual(design, series, row - lag);
        differences += (here - before) * (here - before);
        squares += here * here + before * before;
    }
    return 1 - differences / squares;
}

// A wrong law or a random force leaves a correlation that comes back, cycle after cycle.
static bool stays_forgotten(const Design *design, const DesignSeries *series, size_t memory) {
    double squares = 0;
    for (size_t i = 0; i < LATER_LAGS; i++)
        squares += pow(autocorrelation(design, series, 2 * memory + i * memory / 2), 2);
    return sqrt(squares / LATER_LAGS) < FORGOTTEN / 3 + 1.5 * sqrt((double)memory / (double)series->rows);
}

void design_thin_series(const Design *design, DesignSeries *series, double rate) {
    double before = series->rows > MEMORIES ? autocorrelation(design, series, 1) : 0;
    size_t lag = 1, smooth = 0;
    while (before > FORGOTTEN && (lag *= 2) * MEMORIES <= series->rows) {
        double after = autocorrelation(design, series, lag);
        smooth = 1 - after > SMOOTH * (1 - before) ? lag : smooth;
        before = after;
    }
    if (smooth > 0 && before <= FORGOTTEN && (double)smooth * design_typical_step(series) * rate < LONGEST_STEP &&
        stays_forgotten(design, series, lag))
        series->passed_over = smooth - 1;
}
