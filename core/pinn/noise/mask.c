#include "core/pinn/noise/mask.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"

#define WILD 5.0 // times the range of the signal
enum { LEAST_ROWS = 30, REACH = 3, WINDOW = 2 * REACH + 1, MOST_PROBES = 2000 };

typedef struct {
    double *place;
    double value;
} Hidden;

static double median_around(const double *value) {
    double window[WINDOW];
    memcpy(window, value - REACH, sizeof window);
    return quantile(window, WINDOW, 0.5);
}

// The first and last rows are left, since a fast decay looks just so there.
static void mask_series(PinnSeries *series, Buffer *mask) {
    double *values = (double *)series->values, low = INFINITY, high = -INFINITY;
    size_t end = series->count - REACH, stride = divide_up(series->count, MOST_PROBES), before = mask->size;
    for (size_t row = REACH; row < end; row += stride) {
        double median = median_around(values + row);
        low = fmin(low, median);
        high = fmax(high, median);
    }
    double wild = WILD * (high - low);
    for (size_t row = REACH; row < end && wild > 0; row++) {
        if ((values[row] < high + wild && values[row] > low - wild) ||
            fabs(values[row] - median_around(values + row)) < wild)
            continue;
        buffer_append(mask, &(Hidden){.place = values + row, .value = values[row]}, sizeof(Hidden));
        if (!mask->failed)
            values[row] = median_around(values + row);
    }
    if (mask->size > before)
        pinn_series_describe(series);
}

bool pinn_mask_wild_rows(PinnProblem *problem, Buffer *mask) {
    for (PinnRun *run = problem->runs; run < problem->runs + problem->run_count; run++)
        for (PinnSeries *series = run->series; series < run->series + run->series_count; series++)
            if (series->count >= LEAST_ROWS)
                mask_series(series, mask);
    return !mask->failed;
}

void pinn_unmask(Buffer *mask) {
    const Hidden *hidden = (const Hidden *)mask->data;
    for (size_t i = 0; i < mask->size / sizeof *hidden; i++)
        *hidden[i].place = hidden[i].value;
    buffer_free(mask);
}
