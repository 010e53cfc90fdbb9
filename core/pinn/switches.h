// Finds the times at which the equations jump or kink, and the centres of pulses that sampling could step over.
#pragma once

#include "core/base/buffer.h"
#include "core/pinn/curve.h"
#include "core/pinn/law.h"

enum { MAX_SWITCHES = LAW_MAX_RESIDUALS / 2 };

// Functions of note, in this order:
// - jumps, the arguments of sign, and kinks, those of abs and the differences in min and max. Their zeros need a break.
// - soft jumps, such as x'/0.001 in the tanh of smoothed friction. Their zeros need a break where they are steep.
// - pulses: functions of time alone that are fed to exp, tanh and the like. Their zeros and turns are landmarks.
// - other functions of time alone that are squared or divided by. Their zeros are landmarks.
// - bumps: exponents that depend on the solution, whose peaks must not be stepped over.
typedef struct {
    Law law; // each function, then each one's rate of change along the curve
    int count, jump_count, soft_count, break_count, pulse_count, bump_count;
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

// Whether a bump, such as a thin barrier in a potential, may rise and fall unseen between two of such times.
bool switches_hide_bump(const Switches *switches, const PinnCurve *curve, const double *times, int count);

// Adds ascending times, strictly between `start` and `end`, to a list, until no bump hides between two of them.
void switches_close_in_on_bumps(const Switches *switches, const PinnCurve *curve, double start, double end,
                                Buffer *times);
