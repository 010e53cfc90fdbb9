#include "core/pinn/train/resting.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "core/base/numbers.h"

enum {
    TAIL_PARTS = 20, // the last of this many parts of a series shows its resting level and its noise
    FEWEST_IN_TAIL = 8,
    FEWEST_MOVING = 12,
};

#define MOVING_DEVIATIONS 6
#define SMOOTH_TAIL 0.7   // neighbours that correlate more than this are still moving
#define LOUDEST_TAIL 0.25 // of the series' spread
#define QUIETEST_TAIL 1e-4

// The last time at which a series is clearly away from where it ends. Infinite if it does not end at rest.
static double last_movement(const PinnSeries *series) {
    size_t length = MAX(series->count / TAIL_PARTS, FEWEST_IN_TAIL);
    if (series->count < length + FEWEST_MOVING)
        return INFINITY;
    size_t row = series->count - length;
    const double *tail = series->values + row;
    double level = gsl_stats_mean(tail, 1, length), noise = gsl_stats_sd_m(tail, 1, length, level);
    if (noise > LOUDEST_TAIL * series->spread || gsl_stats_lag1_autocorrelation_m(tail, 1, length, level) > SMOOTH_TAIL)
        return INFINITY;
    double margin = MOVING_DEVIATIONS * fmax(noise, QUIETEST_TAIL * series->spread);
    while (row > FEWEST_MOVING && fabs(series->values[row] - level) <= margin)
        row--;
    return row > FEWEST_MOVING ? series->times[row] : INFINITY;
}

void count_while_moving(const PinnProblem *problem, size_t counts[PINN_MAX_SERIES]) {
    VariableSet uses = 0;
    for (int i = 0; i < problem->state_count; i++)
        uses |= problem->pool.nodes[problem->residuals[i]].uses;
    double stop = pinn_problem_has_friction(problem) && !(uses & variable_bit(PINN_TIME)) ? -INFINITY : INFINITY;
    for (int i = 0; i < problem->series_count && stop < INFINITY; i++)
        stop = fmax(stop, last_movement(&problem->series[i]));
    for (int i = 0; i < problem->series_count; i++) {
        counts[i] = problem->series[i].count;
        while (counts[i] > 1 && problem->series[i].times[counts[i] - 1] > stop)
            counts[i]--;
    }
}
