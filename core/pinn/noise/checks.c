#include "core/pinn/noise/checks.h"

#include <cblas.h>
#include <math.h>

#include "core/base/numbers.h"

// The sum of the squared autocorrelations that counts as small. Noise that is held between rows, or a sensor that
// averages over them, leaves up to 0.07; a mode that the law lacks, with a tenth of the variance, leaves 0.2 to 0.5.
#define SMALL_PATTERN 0.1
#define CHANCE 3.5 // standard deviations of that sum
enum { MOST_LAGS = 100, MOST_ROWS = 100000 };

#define TIED 1e-9        // of the spread
#define OUTER_SHARE 0.15 // of the rows: those where the signal is most extreme
enum { LEAST_TIES = 4, TIES_OVER_NEXT = 3, TIES_ALONE = 10, LEAST_ASIDE = 5 };

Pattern innovations_pattern(double *innovations, size_t rows) {
    int count = (int)MIN(rows, MOST_ROWS), lags = MIN(count / 4, MOST_LAGS);
    for (int row = 0; row < count; row++)
        innovations[row] = isnan(innovations[row]) ? 0 : innovations[row];
    double squares = cblas_ddot(count, innovations, 1, innovations, 1), pattern = 0;
    for (int lag = 1; lag <= lags; lag++)
        pattern += pow(cblas_ddot(count - lag, innovations, 1, innovations + lag, 1) / squares, 2);
    pattern -= (double)lags / count;
    if (!(pattern > CHANCE * sqrt(2.0 * lags) / count))
        return PATTERN_NONE;
    return pattern > SMALL_PATTERN ? PATTERN_LARGE : PATTERN_SMALL;
}

// Many rows at the very top (side 1) or bottom (-1) of the readings, where the signal goes on beyond them.
static double find_plateau(const Readings *it, int side) {
    double extreme = -INFINITY, next = -INFINITY, tie = TIED * it->spread, overshoot = -INFINITY;
    size_t ties = 0, next_ties = 0;
    for (size_t row = 0; row < it->rows; row++)
        extreme = MAX(extreme, side * it->values[row]);
    for (size_t row = 0; row < it->rows; row++)
        if (side * it->values[row] < extreme - tie)
            next = MAX(next, side * it->values[row]);
    for (size_t row = 0; row < it->rows; row++) {
        double value = side * it->values[row];
        next_ties += fabs(value - next) <= tie;
        ties += value >= extreme - tie;
        if (value >= extreme - tie && it->signal)
            overshoot = MAX(overshoot, side * it->signal[row] - extreme);
    }
    bool is_clipped = it->signal ? ties >= MAX(LEAST_TIES, TIES_OVER_NEXT * next_ties) &&
                                       overshoot > extreme - next + 2 * it->sigma + 1e-3 * it->spread
                                 : next_ties > 0 && ties >= TIES_ALONE * next_ties;
    return is_clipped ? side * extreme : NAN;
}

// Glitches come at any time. Rows that fall short only where the signal peaks are a sensor's limit with noise on it.
static double find_short_peaks(const Readings *it) {
    double middle = 0, lowest = INFINITY, reading = NAN, highest = 0;
    size_t aside = 0, outer = 0;
    for (size_t row = 0; row < it->rows; row++)
        middle += it->signal[row] / (double)it->rows;
    for (size_t row = 0; row < it->rows; row++) {
        double reach = fabs(it->signal[row] - middle), read = fabs(it->values[row] - middle);
        if (!it->aside[row])
            continue;
        if (read > reach || read < reach / 2)
            return NAN;
        aside++;
        lowest = MIN(lowest, reach);
        reading = reach > highest ? it->values[row] : reading;
        highest = MAX(highest, reach);
    }
    for (size_t row = 0; row < it->rows; row++)
        outer += fabs(it->signal[row] - middle) >= lowest;
    return aside >= LEAST_ASIDE && (double)outer < OUTER_SHARE * (double)it->rows ? reading : NAN;
}

double find_clipping(const Readings *readings) {
    double limit = find_plateau(readings, 1);
    limit = isnan(limit) ? find_plateau(readings, -1) : limit;
    return isnan(limit) && readings->signal ? find_short_peaks(readings) : limit;
}
