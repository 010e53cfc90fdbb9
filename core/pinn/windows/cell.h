// One cell of the curve, solved by collocation at Radau points from the components at its start.
//
// The unknowns are each state's highest derivative z at the points; the lower ones are its integrals (Ascher,
// Christiansen and Russell, 1981). Sensitivities are those of the discrete solution, from the same factorisation.
#pragma once

#include "core/pinn/windows/banded.h"
#include "core/pinn/windows/basis.h"
#include "core/pinn/windows/system.h"

typedef double Points[CELL_POINTS];

typedef enum { CELL_SOLVED, CELL_NOT_FINITE, CELL_DIVERGED } CellOutcome;

typedef struct {
    const System *system;
    int run;
    int width;          // of a row, as in columns.h
    int unknown_column; // where the sensitivities by the unknowns begin; 0 for no sensitivities at all
    double start, end;  // in either order; equal, to find the highest derivatives at one time
    double tolerance;
    double *first, *last; // [freedom][width] the components at the start and, after cell_differentiate, the end
    double *sizes;        // [freedom] that errors are measured against
    double *modes;        // [switch_count]
    int *sliding_place;   // [switch_count] among the unknowns, or PINN_NONE where the mode is held
    int sliding_count;
    double *noise; // [state_count] what rounding does to z
    double work;   // adds up, as in work.h

    Points times;
    Points *highest;    // [places] z, and the modes that slide
    Points *values;     // [state_count][orders] each derivative up to z
    double *rows;       // [places][CELL_POINTS][width] `highest` with its sensitivities
    double *right;      // the same shape, for the right sides
    double *correction; // [places][CELL_POINTS]
    double *taylor;     // [freedom][CELL_POINTS][width] what the start alone makes of each component
    Banded matrix;
} Cell;

// Check the arena.
void cell_init(Cell *cell, const System *system, int most_width, Arena *arena);

// Newton's method, from `highest` as it stands.
CellOutcome cell_solve(Cell *cell);

// After cell_solve: fills in `rows` and `last`.
void cell_differentiate(Cell *cell);

// Updates `noise`.
void cell_measure_noise(Cell *cell);

// Runs a program of the system at the points.
void cell_run(const Cell *cell, Program *program);

// Any derivative of a state as a Chebyshev series from the start (u = -1) to the end. Returns the number of terms.
// terms: [MOST_TERMS_OF_CELL][width]
int cell_series(const Cell *cell, int state, int order, double *terms);

static inline int cell_top_component(const Cell *cell, int state) {
    return cell->system->first_component[state] + cell->system->problem->states[state].order - 1;
}

static inline double *cell_values(const Cell *cell, int state, int order) {
    return cell->values[state * cell->system->problem->orders + order];
}
