// Starting values for the unknowns, in any units, from the part that each plays in the equations.
#pragma once

#include "core/base/random.h"
#include "core/pinn/switches.h"
#include "core/pinn/train/matching.h"
#include "core/pinn/train/spectrum.h"

enum { MOST_MATCHES = 5 };

typedef struct {
    UnknownSet used;                   // by the equations; the rest appear in conditions only
    UnknownSet linear;                 // each enters linearly while the others stay put
    UnknownSet frequencies, angles;    // set how fast a sine of time turns, or only shift a sine
    UnknownSet timed;                  // may mark a moment, as in sign(t - t0)
    Program *rates[PINN_MAX_UNKNOWNS]; // for each frequency, how fast its sine turns
    Spectrum spectrum;
    double start, end; // of the data
} Roles;

// The caller sets `spectrum`, `start` and `end`. False without memory.
bool roles_init(Roles *roles, PinnProblem *problem, const Law *equations, const Switches *switches, Arena *arena);

// The value of a frequency unknown that makes its sine turn at this rate.
double value_for_rate(const Roles *roles, const PinnProblem *problem, int index, const Guess *guess, double rate);

// Where a search begins: 0 for linear unknowns, a peak for frequencies and 1 for the rest.
void guess_plainly(const Roles *roles, const PinnProblem *problem, Guess *guess);

// Sets to 1 enough linear unknowns that none is stuck at zero, as both are in a*b*x.
void guess_wake(const Roles *roles, Matching *matching, Guess *guess);

// Searches the `free` unknowns for the best matches, from `guess`. Returns how many distinct ones it wrote, best first.
int guess_by_matching(const Roles *roles, Matching *matching, UnknownSet free, Guess guess,
                      Guess matches[MOST_MATCHES]);

// Gives each `free` unknown the size at which its term rivals the leading ones.
void guess_by_size(const Roles *roles, Matching *matching, UnknownSet free, Guess *guess);

void guess_scale(const PinnProblem *problem, UnknownSet chosen, double factor, Guess *guess);

// Scatters the `free` unknowns by factors in a range of decades. A wide range may also flip signs.
void guess_at_random(const Roles *roles, const PinnProblem *problem, UnknownSet free, const double decades[2],
                     Random *random, Guess *guess);

// Changes a frequency so that its phase in the middle of the data moves by this much. False if its bounds forbid that.
bool guess_shift_phase(const Roles *roles, const PinnProblem *problem, int index, int half_turns, Guess *guess);
