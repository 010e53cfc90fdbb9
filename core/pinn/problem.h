// A differential equation with its conditions, unknowns and data: what both training methods solve.
//
// Build one with pinn_problem_parse, pinn_problem_add_series for each series, then pinn_problem_complete. Errors are
// located as in a job's spec: /equations/0, /conditions/1, /unknowns, /constants, /reference/x, /domain, /data.
#pragma once

#include <stddef.h>

#include "core/base/error.h"
#include "core/equation/program.h"

enum {
    PINN_MAX_STATES = 12,
    PINN_MAX_UNKNOWNS = 24,
    PINN_MAX_CONDITIONS = 64,
    PINN_ORDERS = 3, // x, x' and x''
    PINN_MAX_SERIES = PINN_MAX_STATES * PINN_ORDERS,
};

typedef struct {
    const char *name;
    double value;
} PinnConstant;

typedef struct {
    const char *name;
    double guess;    // NAN for none
    double min, max; // -INFINITY and INFINITY for none
} PinnUnknown;

typedef struct {
    const char *state, *formula; // in t and the constants
} PinnReference;

// What the user wrote. Borrowed for the length of pinn_problem_parse.
typedef struct {
    const char *const *equations, *const *conditions;
    const PinnConstant *constants;
    const PinnUnknown *unknowns;
    const PinnReference *references;
    size_t equation_count, condition_count, constant_count, unknown_count, reference_count;
} PinnSource;

typedef struct {
    const char *name;
    int order; // of its highest derivative: 1 or 2
    bool has_reference;
    Expression reference;
} PinnState;

// Holds when `residual`, left side minus right, is zero at `time`. It may mix states, as in x'(1) + 2*x(1) = b.
typedef struct {
    const char *text;
    double time;
    Expression residual;
} PinnCondition;

typedef struct {
    int state, order; // measures this derivative of this state
    size_t count;
    const double *times, *values; // finite, in order of time
    double sigma;                 // the noise as given, or 0
    double mean, spread;          // spread: the standard deviation, or a positive stand-in for a constant series
} PinnSeries;

typedef struct {
    Arena arena;
    Expressions pool;
    int state_count, unknown_count, condition_count, series_count;
    PinnState states[PINN_MAX_STATES];     // in order of their first appearance with a prime
    Expression residuals[PINN_MAX_STATES]; // of each equation as written: left side minus right
    PinnUnknown unknowns[PINN_MAX_UNKNOWNS];
    PinnCondition conditions[PINN_MAX_CONDITIONS];
    PinnSeries series[PINN_MAX_SERIES];
    double start, end; // the domain
} PinnProblem;

// Expressions and programs number their variables: time, then x, x' and x'' of each state, then the unknowns.
enum { PINN_TIME };

static inline int pinn_state_variable(int state, int order) {
    return 1 + state * PINN_ORDERS + order;
}

static inline int pinn_unknown_variable(const PinnProblem *problem, int unknown) {
    return 1 + problem->state_count * PINN_ORDERS + unknown;
}

static inline int pinn_variable_count(const PinnProblem *problem) {
    return pinn_unknown_variable(problem, problem->unknown_count);
}

// A state and its derivatives.
static inline VariableSet pinn_variables_of(int state) {
    return variable_bit(pinn_state_variable(state + 1, 0)) - variable_bit(pinn_state_variable(state, 0));
}

static inline VariableSet pinn_state_variables(const PinnProblem *problem) {
    return variable_bit(pinn_unknown_variable(problem, 0)) - variable_bit(pinn_state_variable(0, 0));
}

static inline VariableSet pinn_slope_variables(const PinnProblem *problem) {
    VariableSet slopes = 0;
    for (int state = 0; state < problem->state_count; state++)
        slopes |= variable_bit(pinn_state_variable(state, 1));
    return slopes;
}

static inline VariableSet pinn_unknown_variables(const PinnProblem *problem) {
    return variable_bit(pinn_variable_count(problem)) - variable_bit(pinn_unknown_variable(problem, 0));
}

// Bit i stands for unknown i.
typedef uint32_t UnknownSet;
#define ALL_UNKNOWNS UINT32_MAX

static inline UnknownSet unknown_bit(int unknown) {
    return (UnknownSet)1 << unknown;
}

static inline UnknownSet pinn_unknowns_in(const PinnProblem *problem, VariableSet variables) {
    return (UnknownSet)(variables >> pinn_unknown_variable(problem, 0));
}

// How many numbers fix one solution of the equations: the sum of the states' orders.
int pinn_problem_freedom(const PinnProblem *problem);

// Whether the equations take the sign of a slope, as dry friction does.
bool pinn_problem_has_friction(const PinnProblem *problem);

// Quick enough to run at submission.
PinnProblem *pinn_problem_parse(const PinnSource *source, Error *error);
void pinn_problem_free(PinnProblem *problem);

// Reads the name of a series, such as "x" or "x'". The error lists the states, and has no location.
bool pinn_problem_find_series(const PinnProblem *problem, const char *name, int *state, int *order, Error *error);

// The measurements of that derivative of a state, or NULL.
const PinnSeries *pinn_problem_series(const PinnProblem *problem, int state, int order);

// Copies the rows in which both numbers are finite, and sorts them. `sigma` is 0 when the noise is not known.
bool pinn_problem_add_series(PinnProblem *problem, const char *name, const double *times, const double *values,
                             size_t count, double sigma, Error *error);

// `domain` is {start, end}, or NULL for the span of the data and the conditions. Data outside it are left out; a
// condition outside it is an error, and so are too few conditions and measurements.
bool pinn_problem_complete(PinnProblem *problem, const double *domain, Error *error);

size_t pinn_problem_measurements(const PinnProblem *problem);

// The first and last time at which there is a measurement or a condition.
void pinn_problem_anchors(const PinnProblem *problem, double *first, double *last);

// Compiles expressions, such as `residuals` or one condition's, with all their first derivatives. Adds to the pool.
// The program lives in `arena`; NULL without memory.
Program *pinn_compile_with_partials(PinnProblem *problem, const Expression *expressions, int count, Arena *arena);

// Which output of such a program is expression `index`'s derivative by `variable`. In place of the derivative by
// PINN_TIME stands the expression's value.
static inline int pinn_partial_output(const PinnProblem *problem, int index, int variable) {
    return index * pinn_variable_count(problem) + variable;
}

// A state's reference formula at `count` times. False without memory.
bool pinn_problem_reference(const PinnProblem *problem, int state, const double *times, size_t count, double *values);
