// Time stepping: covers a stretch with cells, each as wide as the tolerance allows.
//
//     march_begin(marcher, &plan), after filling marcher->cell.first
//     while (march_next(marcher)) { use marcher->cell }
#pragma once

#include "core/pinn/windows/cell.h"
#include "core/pinn/windows/work.h"

typedef enum {
    MARCH_GOING,
    MARCH_ARRIVED,
    MARCH_UNBOUNDED,
    MARCH_NOT_FINITE,
    MARCH_SINGULAR,
    MARCH_CHATTERS,
    MARCH_TOO_MANY_CELLS,
    MARCH_CUT_SHORT,
} MarchStatus;

typedef struct {
    int run;
    double start, end;         // in either order
    int width, unknown_column; // as in a Cell
    double tolerance;
    const double *sizes; // [freedom] typical of each component
    double first_step;   // to try
    bool follows_decay;  // resolves a component however small it becomes, in case it grows again
} MarchPlan;

typedef struct {
    Cell cell;
    Work *work;
    MarchPlan plan;
    MarchStatus status;
    double time;       // reached
    size_t cells_left; // set by the caller, and shared by its marches
    double step;       // to try next
    int crossing;      // the switch at `time`, or PINN_NONE
    bool has_cell;
    double *floors, *lows, *highs; // [freedom] the least size of each component, and its range so far
    double *peaks;                 // [width] of each column of sensitivities so far
    double *guess;                 // [state_count] z at `time`
    double *scratch;
    int narrow_cells;   // still to come, before a cell may span several rows of an input again
    size_t *input_rows; // [input_count] where the search for the next break starts
} Marcher;

// Check the arena.
void marcher_init(Marcher *marcher, const System *system, int most_width, Work *work, Arena *arena);

void march_begin(Marcher *marcher, const MarchPlan *plan);

// False when there is no further cell; `status` says why.
bool march_next(Marcher *marcher);
