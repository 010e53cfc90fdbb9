// The equations, compiled for collocation: their switches made explicit, and their states put in a banded order.
#pragma once

#include "core/equation/jacobian.h"
#include "core/pinn/problem/problem.h"

// Each sign(g), abs(g), min and max is a switch with a mode m = ±1, held for a whole cell: sign(g) = m, abs(g) = m g.
// While friction holds g at zero, m is one more function to solve for, from dg/dt = 0 (Filippov, 1960).
typedef struct {
    Expression *equations; // [state_count + switch_count]: the equations with their modes, then each dg/dt
    Expression *watched;   // each g; then the arguments of exp, tanh and the like; then the divisors that hold unknowns
    bool *jumps;           // [switch_count] whether it is a sign
    int switch_count, pulse_count, pole_count;
    ProgramVariables variables; // the problem's, then the modes
} Switches;

// Adds to the pool. False without memory.
bool switches_find(PinnProblem *problem, Arena *arena, Switches *switches);

static inline int mode_variable(const PinnProblem *problem, int index) {
    return pinn_variable_count(problem) + index;
}

// A state of order m has the components x, x', … up to derivative m - 1.
typedef struct {
    PinnProblem *problem;
    int freedom, highest_order;
    int *first_component; // [state_count]
    int *state_of;        // [freedom]
    int *place;           // [state_count] of each state among a cell's unknowns
    int *row_order;       // [state_count] the equations, in the order that goes with it
    int *column;          // [unknown_count] of each among the sensitivities by unknowns: a run's own, then the shared
    bool linear;          // in the states
    Switches switches;
    Jacobian equations, watched; // by the states, the unknowns and the modes
    Program *rounding;           // of each equation
    double *integrals;           // [highest_order + 1][point][point]: repeated integrals of the Lagrange polynomials
} System;

bool system_init(System *system, PinnProblem *problem, Arena *arena);

// Sets a run's constants and unknowns in all its programs.
void system_set_parameters(const System *system, int run, const double *parameters);

// The state and derivative that a variable stands for. False for other variables.
static inline bool state_of_variable(const PinnProblem *problem, int variable, int *state, int *order) {
    *state = (variable - 1) / problem->orders;
    *order = (variable - 1) % problem->orders;
    return range_holds(pinn_state_variables(problem), variable);
}

// Integrates a Chebyshev series of `count` rows in place, to one of `count` + 1 that is `start` at u = -1.
void integrate_series(double *terms, int count, int width, double half_step, const double *start);
