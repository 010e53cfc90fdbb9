// Writing the rows of one cell of a fit.
#pragma once

#include "core/pinn/train/fit.h"

typedef struct {
    Fit *fit;
    bool linearising; // else only the cost is wanted
    size_t cell;
    int rows;    // written for this cell
    Sizes sizes; // in this cell or, in a break, the one before
    double unknown_squares[PINN_MAX_UNKNOWNS];
} Assembly;

// A column's entry in the next row to be written.
static inline double *rows_entry(const Assembly *assembly, int column) {
    const Banded *banded = &assembly->fit->mesh.banded;
    return banded->rows + column * banded->capacity + assembly->rows;
}

// The first column of a state in the cell's left (0) or right window.
static inline int window_column(const Fit *fit, int side, int state) {
    return side * fit->mesh.banded.block + state * WINDOW_UNITS;
}

// [states]
static inline CellScale *rows_scales(const Assembly *assembly) {
    return assembly->fit->mesh.scales + assembly->cell * assembly->fit->problem->state_count;
}

// Gives a law the curve at the tabulated points of a cell.
void rows_load_curve(const Fit *fit, const Law *law, size_t cell, const double *fractions, const UnitTable tables[2]);

// Writes the derivatives of `count` weighted residuals by the unknowns, and by the windows that the tables stand for.
void rows_write_derivatives(Assembly *assembly, const Law *law, int index, const UnitTable tables[2],
                            const double *row_weights, int count);

// Closes `count` rows whose derivatives are written. Returns their sum of squares.
double rows_finish(Assembly *assembly, const double *residuals, int count);

// The rows of a break, which join the windows on its two sides.
void rows_add_break(Assembly *assembly);
