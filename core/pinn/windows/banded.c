#include "core/pinn/windows/banded.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/pinn/windows/columns.h"

void banded_init(Banded *matrix, int size, Arena *arena) {
    *matrix = (Banded){.rows = ARENA_NEW(arena, BandedRow, size),
                       .reach = ARENA_NEW(arena, int, size),
                       .inverses = ARENA_NEW(arena, double, size)};
    double *entries = ARENA_NEW(arena, double, (size_t)size *size);
    for (int row = 0; row < size && matrix->rows && entries; row++)
        matrix->rows[row].entries = entries + (size_t)row * size;
}

double *banded_start_row(Banded *matrix, int row, int first, int end, double magnitude) {
    BandedRow *it = &matrix->rows[row];
    *it = (BandedRow){.entries = it->entries, .first = first, .end = end, .index = row, .magnitude = magnitude};
    memset(it->entries + first, 0, (end - first) * sizeof(double));
    return it->entries;
}

static void find_reach(Banded *matrix) {
    for (int column = 0; column < matrix->size; column++)
        matrix->reach[column] = column;
    for (int row = 0; row < matrix->size; row++)
        matrix->reach[matrix->rows[row].first] = MAX(matrix->reach[matrix->rows[row].first], row);
    for (int column = 1; column < matrix->size; column++)
        matrix->reach[column] = MAX(matrix->reach[column], matrix->reach[column - 1]);
}

static bool has_entry(const BandedRow *row, int column) {
    return column >= row->first && column < row->end && row->entries[column] != 0;
}

static int choose_pivot(const Banded *matrix, int column) {
    int pivot = -1;
    double size = 0, magnitude = 1;
    for (int row = column; row <= matrix->reach[column]; row++) {
        const BandedRow *it = &matrix->rows[row];
        if (has_entry(it, column) && fabs(it->entries[column]) * magnitude > size * it->magnitude) {
            pivot = row;
            size = fabs(it->entries[column]);
            magnitude = it->magnitude;
        }
    }
    return pivot;
}

// Leaves the multiplier in the entry's place.
static void eliminate(BandedRow *row, const BandedRow *pivot, int column, double inverse) {
    for (; row->end < pivot->end; row->end++)
        row->entries[row->end] = 0;
    double factor = row->entries[column] *= inverse;
    int next = column + 1;
    if (next % COLUMN_LANES) {
        row->entries[next] -= factor * pivot->entries[next];
        next++;
    }
    columns_add(row->entries + next, -factor, pivot->entries + next, pivot->end - next);
}

bool banded_factor(Banded *matrix) {
    BandedRow *rows = matrix->rows;
    find_reach(matrix);
    size_t operations = 0;
    for (int column = 0; column < matrix->size; column++) {
        int pivot = choose_pivot(matrix, column);
        if (pivot < 0)
            return false;
        if (pivot != column) {
            BandedRow chosen = rows[pivot];
            rows[pivot] = rows[column];
            rows[column] = chosen;
        }
        double inverse = matrix->inverses[column] = 1 / rows[column].entries[column];
        for (int row = column + 1; row <= matrix->reach[column]; row++)
            if (has_entry(&rows[row], column)) {
                eliminate(&rows[row], &rows[column], column, inverse);
                operations += rows[column].end - column;
            }
    }
    matrix->operations = (double)operations;
    return true;
}

// to = (from - Σ entries[j] solution[j]) * factor, over columns `first` to `end` - 1
static inline void substitute(const double *entries, int first, int end, const double *solution, int width,
                              const double *from, double factor, double *to) {
    if (width == 1) {
        double sum = *from;
        for (int j = first; j < end; j++)
            sum -= entries[j] * solution[j];
        *to = sum * factor;
        return;
    }
    for (int i = 0; i < width; i += COLUMN_LANES) {
        ColumnLanes sum = *(const ColumnLanes *)(from + i);
        for (int j = first; j < end; j++)
            sum -= entries[j] * *(const ColumnLanes *)(solution + j * width + i);
        *(ColumnLanes *)(to + i) = sum * factor;
    }
}

void banded_solve(const Banded *matrix, const double *right, int width, double *solution) {
    for (int row = 0; row < matrix->size; row++) {
        const BandedRow *it = &matrix->rows[row];
        substitute(it->entries, it->first, row, solution, width, right + it->index * width, 1, solution + row * width);
    }
    for (int row = matrix->size - 1; row >= 0; row--) {
        const BandedRow *it = &matrix->rows[row];
        double *own = solution + row * width;
        substitute(it->entries, row + 1, it->end, solution, width, own, matrix->inverses[row], own);
    }
}
