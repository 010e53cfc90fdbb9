// Finds where a cell should end early: at a switch of the equations, or before a pulse that it could step over.
#pragma once

#include "core/pinn/windows/cell.h"

typedef struct {
    double share; // of the cell that may be kept; 1 for all
    int index;    // the switch that changes there, or PINN_NONE
} Event;

// In a solved cell. `fresh` is a switch that changed at its start, or PINN_NONE.
Event events_find(const Cell *cell, int fresh);

// By what share of itself a solved cell must grow to end on a switch that is near its end.
double events_miss(const Cell *cell, int index);

// Chooses every mode from the components at `cell->start`, for a march in `direction`.
void events_begin(Cell *cell, double direction);

// Changes a mode at `cell->start`, and lets the sensitivities there jump as the switch's time moves.
// scratch: [freedom + width]
void events_cross(Cell *cell, int index, double direction, double *scratch);
