// A problem's formulas, compiled and run on batches of points.
#pragma once

#include "core/equation/jacobian.h"
#include "core/pinn/problem/problem.h"

// Formulas with their derivatives by the states and the unknowns that they use. Adds to the pool. False without memory.
bool pinn_compile(PinnProblem *problem, const Expression *formulas, int count, Arena *arena, Jacobian *jacobian);

// The same for a run's conditions, if it has any.
bool pinn_compile_conditions(PinnProblem *problem, const PinnRun *run, Arena *arena, Jacobian *jacobian);
// The values alone. NULL without memory.
Program *pinn_compile_values(const PinnProblem *problem, const Expression *formulas, int count, Arena *arena);

// Sets a run's constants, and its unknowns from parameters[parameter_count].
void pinn_set_parameters(const PinnProblem *problem, int run, const double *parameters, Program *program);

// Sets time and the inputs at up to PROGRAM_BATCH points.
void pinn_set_times(const PinnProblem *problem, int run, const double *times, int count, Program *program);

// Sets the states there. values: [count][states][orders].
void pinn_set_states(const PinnProblem *problem, const double *values, int count, Program *program);

// Any number of points along one run. `states` and `parameters` may be NULL for formulas without them.
typedef struct {
    int run;
    size_t count;
    const double *times;
    const double *states; // [count][states][orders]
    const double *parameters;
} PinnPoints;

// values: [formula_count][points->count]. False without memory.
bool pinn_evaluate(const PinnProblem *problem, const Expression *formulas, int formula_count, const PinnPoints *points,
                   double *values);
