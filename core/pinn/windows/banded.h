// LU factorisation with scaled partial pivoting, for a matrix whose rows each span a band of their own.
#pragma once

#include "core/base/arena.h"

typedef struct {
    double *entries;  // by column; only those from `first` to `end` - 1 mean anything
    int first, end;   // even
    int index;        // before pivoting
    double magnitude; // the size of its equation's terms
} BandedRow;

typedef struct {
    int size;
    BandedRow *rows;
    int *reach;        // [size] the last row that may have an entry in each column
    double *inverses;  // [size] of the pivots
    double operations; // of the last factorisation
} Banded;

// Room for up to `size` rows. Check the arena.
void banded_init(Banded *matrix, int size, Arena *arena);

// Zeroes a row over its band, and returns its entries. Set `size`, and start every row, before factoring.
double *banded_start_row(Banded *matrix, int row, int first, int end, double magnitude);

// False when it is singular or not finite.
bool banded_factor(Banded *matrix);

// right, solution: [size][width], apart. `width` is 1, or padded as in columns.h.
void banded_solve(const Banded *matrix, const double *right, int width, double *solution);
