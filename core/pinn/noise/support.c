#include "core/pinn/noise/support.h"

#include <string.h>

#define NEGLIGIBLE 1e-16 // of a column's weighted squares

static void add_squares(const DesignSeries *series, int width, double *squares) {
    for (size_t row = 0; row < series->rows; row++) {
        double weight = 1 / (series->sigmas ? series->sigmas[row] : series->scale);
        for (int column = 0; column < width; column++) {
            double entry = weight * series->columns[row * width + column];
            squares[column] += entry * entry;
        }
    }
}

// totals: [width], the squares over the whole run. squares: [width], scratch.
static void narrow(DesignSeries *series, int width, const double *totals, double *squares, int *support) {
    int count = 0;
    memset(squares, 0, width * sizeof *squares);
    add_squares(series, width, squares);
    for (int column = 0; column < width; column++)
        if (column == width - 1 || squares[column] > NEGLIGIBLE * totals[column])
            support[count++] = column;
    for (size_t row = 0; row < series->rows; row++)
        for (int place = 0; place < count; place++)
            series->columns[row * count + place] = series->columns[row * width + support[place]];
    series->support = count < width ? support : NULL;
    series->support_count = count;
}

bool design_find_supports(Design *design, int size, Arena *arena) {
    double entries = 0;
    if (size <= KALMAN_MAX_SIZE) // a random force may mix the series
        return true;
    for (int run = 0; run < design->run_count; run++) {
        DesignSeries *series = design->series + design->runs[run].first_series;
        int width = design_width(design, run), count = design->runs[run].series_count;
        double *totals = ARENA_NEW(arena, double, 2 * width);
        int *supports = ARENA_NEW(arena, int, (size_t)count *width);
        if (arena->failed)
            return false;
        for (int i = 0; i < count; i++)
            add_squares(&series[i], width, totals);
        for (int i = 0; i < count; i++) {
            narrow(&series[i], width, totals, totals + width, supports + (size_t)i * width);
            entries += (double)series[i].support_count * series[i].support_count;
        }
    }
    return entries <= MOST_GRAM_ENTRIES;
}
