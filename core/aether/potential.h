// The potential U whose force, −∇U, is nearest to a field on a grid in the sense of least squares.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t sizes[2]; // columns and rows
    double spacing[2];
    const double *forces; // [rows][columns][2], across and up; NaN where the field is not known
} ForceGrid;

// Sets potential [rows][columns]: 0 at its lowest, and NaN at a point that no known neighbour ties to the rest. Parts
// that do not touch each have a mean of their own. `circulation` is the RMS of the force that it leaves out, over the
// field's. False without memory.
bool potential_fit(const ForceGrid *grid, double *potential, double *circulation);
