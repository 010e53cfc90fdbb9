#include "core/pinn/train/observations.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/train/banded.h"

enum { ROWS_AT_ONCE = 8 * CELL_POINTS };

// rows: [OBSERVATION_COLUMNS][stride]
static void write_rows(const PinnSeries *series, size_t first, int count, const PinnNetwork *network, size_t cell,
                       double *rows, int stride) {
    double width = pinn_network_width(network, cell), fractions[CELL_POINTS] = {0};
    UnitTable tables[2];
    for (int row = 0; row < count; row += CELL_POINTS) {
        int batch = MIN(count - row, CELL_POINTS);
        for (int p = 0; p < batch; p++)
            fractions[p] = (series->times[first + row + p] - network->knots[cell]) / width;
        pinn_network_tabulate(network, cell, fractions, series->order + 1, tables);
        for (int column = 0; column < 2 * WINDOW_UNITS; column++)
            memcpy(rows + column * stride + row, tables[column / WINDOW_UNITS].at[series->order][column % WINDOW_UNITS],
                   batch * sizeof *rows);
    }
    memcpy(rows + 2 * WINDOW_UNITS * stride, series->values + first, count * sizeof *rows);
}

static void reduce_rows(const PinnSeries *series, size_t first, size_t end, const PinnNetwork *network, size_t cell,
                        double *triangle) {
    double rows[OBSERVATION_COLUMNS * ROWS_AT_ONCE], work[banded_work_size(OBSERVATION_COLUMNS)];
    for (; first < end; first += ROWS_AT_ONCE) {
        int count = (int)MIN(end - first, ROWS_AT_ONCE);
        write_rows(series, first, count, network, cell, rows, ROWS_AT_ONCE);
        absorb_rows(triangle, OBSERVATION_COLUMNS, rows, count, ROWS_AT_ONCE, work);
    }
}

// The first measurement after a cell, given the first one in it.
static size_t end_of_cell(const PinnSeries *series, const PinnNetwork *network, size_t cell, size_t first) {
    if (cell + 2 == network->windows)
        return series->count;
    while (first < series->count && series->times[first] < network->knots[cell + 1])
        first++;
    return first;
}

bool observations_init(Observations *observations, const PinnSeries *series, const PinnNetwork *network, Arena *arena) {
    size_t cells = network->windows - 1, *first_rows = ARENA_NEW(arena, size_t, cells + 1);
    if (!first_rows)
        return false;
    for (size_t cell = 0, first = 0, end; cell < cells; cell++, first = end) {
        end = end_of_cell(series, network, cell, first);
        first_rows[cell + 1] = first_rows[cell] + MIN(end - first, OBSERVATION_COLUMNS);
    }
    *observations = (Observations){first_rows, ARENA_NEW(arena, double, first_rows[cells] * OBSERVATION_COLUMNS)};
    for (size_t cell = 0, first = 0, end; observations->numbers && cell < cells; cell++, first = end) {
        end = end_of_cell(series, network, cell, first);
        double *rows = observations->numbers + first_rows[cell] * OBSERVATION_COLUMNS;
        if (end - first > OBSERVATION_COLUMNS)
            reduce_rows(series, first, end, network, cell, rows);
        else
            write_rows(series, first, (int)(end - first), network, cell, rows, (int)(end - first));
    }
    return observations->numbers != NULL;
}
