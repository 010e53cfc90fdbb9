// Finds the times at which the equations jump or kink, and the centres of pulses that sampling could step over.
#pragma once

#include "core/base/buffer.h"
#include "core/pinn/curve.h"
#include "core/pinn/law.h"

enum { MAX_SWITCHES = LAW_MAX_RESIDUALS / 2 };

// Functions whose zeros matter. First come jumps, the arguments of sign, then kinks, those of abs and the differences
// in min and max; both need a break. Last come landmarks: functions of time alone that are squared, divided by, or fed
// to exp, tanh and the like.
typedef struct {
    Law law; // each function, then each one's rate of change along the curve
    int count, jump_count, break_count;
    bool on_states;      // some break depends on the solution
    UnknownSet unknowns; // that breaks depend on
} Switches;

typedef struct {
    double time;
    bool is_break;
} Mark;

bool switches_init(Switches *switches, PinnProblem *problem, Arena *arena);

// Lists the Marks strictly between `start` and `end`, ascending. Without a curve, only those that depend on no state.
// Uses the unknowns last given to `switches->law`.
void switches_locate(const Switches *switches, const PinnCurve *curve, double start, double end, Buffer *marks);

// The first break that depends on a state, along up to PROGRAM_BATCH times that rise or fall. NAN for none.
double switches_first_break(const Switches *switches, const PinnCurve *curve, const double *times, int count);
