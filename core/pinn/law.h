// A set of residuals (equations, conditions or switches), compiled with their partial derivatives.
#pragma once

#include "core/pinn/problem.h"

enum { LAW_MAX_RESIDUALS = PINN_MAX_CONDITIONS, LAW_NO_BRANCH = -1 };

typedef struct {
    const PinnProblem *problem;
    Program *program;
    int count;
    Expression residuals[LAW_MAX_RESIDUALS];
    VariableSet uses[LAW_MAX_RESIDUALS];
    UnknownSet divisors; // unknowns that the equations divide by, if they are unbounded or positive
    UnknownSet offsets;  // unknowns that only add a constant to the equations, as rest does in k*(x - rest)
} Law;

// These are false without memory. The program lives in `arena`.
bool law_init(Law *law, PinnProblem *problem, const Expression *residuals, int count, Arena *arena);
bool law_of_conditions(Law *law, PinnProblem *problem, Arena *arena);
// The equations, each divided by its leading coefficient where that holds an unknown, so that m = c = k = 0 is no fit.
bool law_of_equations(Law *law, PinnProblem *problem, Arena *arena);

// The variables that any residual uses.
VariableSet law_uses(const Law *law);

// An unknown's value after a linearised change, within its bounds. A divisor, such as Q in w/Q, moves by way of its
// reciprocal: the equations are nearly linear in that, and it comes back in one step from a value that is far too
// large.
double law_move_unknown(const Law *law, int index, double value, double change);
// The change that moves it to a bound.
double law_change_to_reach(const Law *law, int index, double value, double bound);

void law_set_unknowns(const Law *law, const double *unknowns);

// Sets the inputs of the first `count` points from a curve's values there: [count][states][PINN_ORDERS].
void law_set_points(const Law *law, const double *times, const double *values, int count);

// Runs on the branch taken at point `held`, unless that is LAW_NO_BRANCH or gives no finite residual.
void law_run(const Law *law, int count, int held);

static inline double *law_input(const Law *law, int state, int order) {
    return program_input(law->program, pinn_state_variable(state, order));
}

static inline const double *law_residual(const Law *law, int index) {
    return program_output(law->program, pinn_partial_output(law->problem, index, PINN_TIME));
}

// NULL where the residual does not use the variable.
static inline const double *law_partial(const Law *law, int index, int variable) {
    bool used = law->uses[index] & variable_bit(variable);
    return used ? program_output(law->program, pinn_partial_output(law->problem, index, variable)) : NULL;
}

// A partial derivative at one point. Where it does not exist, as for sqrt(x) at 0, it counts as zero.
double law_slope(const Law *law, int index, int variable, int point);

// Whether dry friction holds the system for good: every slope is within `slack` of zero, time plays no part, and each
// equation changes sign as the slopes do. values: [states][PINN_ORDERS]; slack: the same, of which only slopes are
// read.
bool law_holds_at_rest(const Law *equations, const double *values, const double *slack);

// Solves the conditions for each state and its derivatives below the highest, when they all hold at one time and
// fix them. start: [states][PINN_ORDERS].
bool law_initial_values(const Law *conditions, double *start);
