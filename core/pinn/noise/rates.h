// A problem as a system of the first order, z' = f(t, z), where z is each state with its derivatives below the highest.
#pragma once

#include "core/pinn/problem/evaluate.h"
#include "core/pinn/windows/curve.h"

typedef struct {
    PinnProblem *problem;
    int size;            // of z
    int *first;          // [state_count + 1]: where each state starts in z
    int *component;      // [variable count]: its place in z, or PINN_NONE
    bool is_explicit;    // else `highest` is one Newton step from the highest derivatives that it is given
    Expression *highest; // [state_count]
    Jacobian slopes;     // of `highest`, by the states and the unknowns
    Jacobian *sensors;   // [observable_count] the same, of each one's formula
} Rates;

// False without memory, or when the equations cannot be solved for their highest derivatives.
bool rates_init(Rates *rates, PinnProblem *problem, Arena *arena);

// Compiles formulas, with the highest derivatives replaced by what the equations give. False without memory.
bool rates_compile(const Rates *rates, const Expression *formulas, int count, Arena *arena, Jacobian *jacobian);

// The same for a run's conditions.
bool rates_compile_conditions(const Rates *rates, int run, Arena *arena, Jacobian *jacobian);

// Where the state's last component of z is.
static inline int rates_top(const Rates *rates, int state) {
    return rates->first[state + 1] - 1;
}

// A derivative that does not exist, as of sqrt(x) at 0, counts as zero.
static inline double finite_or_zero(double value) {
    return value - value == 0 ? value : 0;
}

// An upper estimate of the fastest rate of df/dz at one point of a Jacobian of `highest`. scratch: [2][size].
double rates_fastest(const Rates *rates, const Jacobian *slopes, int point, double *scratch);
