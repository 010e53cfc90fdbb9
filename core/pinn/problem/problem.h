// Differential equations with their unknowns, and the runs that they describe: what both training methods solve.
//
// Build one with pinn_problem_parse, then for each run add its series and inputs and set its domain, then call
// pinn_problem_complete. Errors are located as in a job's spec: /equations/0, /definitions/Q, /runs/2/data.
#pragma once

#include <stdint.h>

#include "core/base/error.h"
#include "core/equation/expression.h"
#include "core/pinn/problem/source.h"

enum {
    PINN_MAX_FREEDOM = 200, // the sum of the states' orders
    PINN_MAX_UNKNOWNS = 1000,
    PINN_MAX_PARAMETERS = 10000, // with each run's own counted
    PINN_MAX_CONDITIONS = 400,   // of one run
    PINN_MAX_CONSTANTS = 1000,
    PINN_MAX_RUNS = 1000,
    PINN_MAX_DEFINITIONS = 1000,
    PINN_MAX_INPUTS = 64,
    PINN_MAX_FUNCTIONS = 8,
    PINN_MAX_CANDIDATES = 200,
    PINN_NONE = -1,
};

typedef struct {
    const char *name;
    int order; // of its highest derivative in the equations, from 1
    bool has_reference;
    Expression reference;
} PinnState;

typedef enum {
    PINN_DECLARED,    // source.unknowns[index], which is also its own index
    PINN_COEFFICIENT, // of source.terms[index]
    PINN_WEIGHT,      // of source.functions[index], in its straight part
    PINN_HIDDEN,      // of source.functions[index], on a hidden unit: the smoothness prior acts on these
} PinnRole;

typedef struct {
    const char *name; // unique, and the same in a derived problem
    double guess;     // NAN for none
    double min, max;  // -INFINITY and INFINITY for none
    bool per_run;
    PinnRole role;
    int index;
    int slot; // among the shared unknowns, or among a run's own
} PinnUnknown;

typedef struct {
    const char *name;
    Expression formula;
    bool is_derived; // it depends on unknowns and constants alone
} PinnDefinition;

// One place where a formula uses a function.
typedef struct {
    int function;
    Expression arguments[PINN_MAX_ARGUMENTS];
} PinnCall;

// Something that the data measure, in one run or in many.
typedef struct {
    const char *name;   // "x", "x'" or a definition's
    Expression formula; // with its sensor's terms
    int state, order;   // what the name stands for; `state` is PINN_NONE for a definition that is more than that
    bool is_direct;     // the formula is that derivative of that state and nothing more
} PinnObservable;

typedef struct {
    int observable;
    size_t count;
    const double *times, *values; // finite, in order of time, inside the run's domain
    const uint32_t *rows;         // where each stood in what was given, from 0
    const double *sigmas;         // the noise of each row as given, or NULL
    double sigma;                 // the noise as given (with `sigmas`, their median), or 0
    double mean, spread;          // spread: the standard deviation, or a positive stand-in for a constant series
} PinnSeries;

// Holds when `residual`, left side minus right, is zero at `time`. It may mix states, as in x'(1) + 2*x(1) = b.
typedef struct {
    const char *text;
    double time;
    Expression residual;
    int run, index; // where the source has it; `run` is PINN_NONE at the top level
} PinnCondition;

typedef struct {
    const char *name;
    double start, end; // the domain
    bool has_domain;
    int condition_count, series_count;
    PinnCondition *conditions;
    PinnSeries *series;
    PinnInput *inputs; // [input_count]
    double *constants; // [constant_count]
} PinnRun;

typedef struct {
    Arena arena;
    Expressions pool;
    PinnSource source; // its own copy, in which the functions have their `arguments`
    int state_count, unknown_count, definition_count, observable_count, call_count, run_count, input_count;
    int constant_count; // of those that differ between runs; the others are numbers in the formulas
    int orders;         // derivatives kept of every state, with the state itself: 3, or the highest order + 1
    int shared_count, per_run_count, parameter_count;
    PinnState *states;     // in order of their first appearance with a prime
    Expression *residuals; // [state_count] each equation as written: left side minus right
    bool *has_blank;       // [state_count] whether the equation has a `?`
    PinnUnknown *unknowns; // the declared ones, then the terms' coefficients, then each function's weights
    PinnDefinition *definitions;
    PinnObservable *observables;
    PinnCall *calls;
    PinnRun *runs;
    const char **constant_names;
    struct Names *names;
} PinnProblem;

// Formulas number their variables: time; x, x', x'', … of each state; u, u' and u'' of each input; the blank; the
// constants that differ between runs; the unknowns. From the blank on, they are the same at every time of a run.
enum { PINN_TIME };

static inline int pinn_state_variable(const PinnProblem *problem, int state, int order) {
    return 1 + state * problem->orders + order;
}

static inline int pinn_input_variable(const PinnProblem *problem, int input, int order) {
    return pinn_state_variable(problem, problem->state_count, 0) + input * PINN_INPUT_ORDERS + order;
}

// A `?` is this variable, which stays zero, plus its terms. A residual's derivative by it is what multiplies them.
static inline int pinn_blank_variable(const PinnProblem *problem) {
    return pinn_input_variable(problem, problem->input_count, 0);
}

static inline int pinn_constant_variable(const PinnProblem *problem, int constant) {
    return pinn_blank_variable(problem) + 1 + constant;
}

static inline int pinn_unknown_variable(const PinnProblem *problem, int unknown) {
    return pinn_constant_variable(problem, problem->constant_count) + unknown;
}

static inline int pinn_variable_count(const PinnProblem *problem) {
    return pinn_unknown_variable(problem, problem->unknown_count);
}

static inline VariableRange pinn_state_variables(const PinnProblem *problem) {
    return (VariableRange){.first = 1, .end = pinn_input_variable(problem, 0, 0)};
}

static inline VariableRange pinn_unknown_variables(const PinnProblem *problem) {
    return (VariableRange){.first = pinn_unknown_variable(problem, 0), .end = pinn_variable_count(problem)};
}

// Parameters are the numbers that a fit finds: the shared unknowns, then each run's own.
static inline int pinn_parameter(const PinnProblem *problem, int unknown, int run) {
    const PinnUnknown *it = &problem->unknowns[unknown];
    return it->per_run ? problem->shared_count + run * problem->per_run_count + it->slot : it->slot;
}

// Quick enough to run at submission. Copies the source.
PinnProblem *pinn_problem_parse(const PinnSource *source, Error *error);
void pinn_problem_free(PinnProblem *problem);

// Rows as the user gave them: in any order, with NaN for a gap.
typedef struct {
    size_t count;
    const double *times, *values;
    const double *sigmas; // or NULL
    const uint32_t *rows; // their numbers, or NULL for 0, 1, …
    double sigma;         // for every row, or 0
} PinnRows;

// Copies and sorts the rows that are whole. `name` is a state's, a derivative's, a definition's or an input's.
bool pinn_problem_add_series(PinnProblem *problem, int run, const char *name, const PinnRows *rows, Error *error);

// Without this, a run's domain is the span of its data and its conditions.
bool pinn_problem_set_domain(PinnProblem *problem, int run, double start, double end, Error *error);

// Leaves out the data outside each domain. A condition outside it is an error, and so are an input that does not
// cover it, an unknown that plays no part, and too few conditions and measurements.
bool pinn_problem_complete(PinnProblem *problem, Error *error);

// A completed problem from an edited copy of `problem->source`, on the same runs. It borrows their data, so it must
// not outlive the first problem of the family. States, observables and series keep their numbers.
PinnProblem *pinn_problem_derive(const PinnProblem *problem, const PinnSource *source, Error *error);

// Fills a derived problem's parameters from another's, by name. A function keeps its shape, even on other
// units. Other parameters are zero.
void pinn_problem_carry(const PinnProblem *from, const double *parameters, const PinnProblem *to, double *carried);

// Reads a formula with the names of the equations, such as a candidate term, into the pool.
bool pinn_problem_formula(PinnProblem *problem, const char *text, Expression *formula, Error *error);

// What data or a query may call `name`. The error lists the names that there are, and has no location.
bool pinn_problem_find_observable(PinnProblem *problem, const char *name, PinnObservable *observable, Error *error);

// These give PINN_NONE for a name that the problem lacks.
int pinn_problem_find_unknown(const PinnProblem *problem, const char *name);
int pinn_problem_find_input(const PinnProblem *problem, const char *name);

// Moves an error under /runs/N and names the run in it, if the source has runs. `field` is such as "/data". False.
bool pinn_blame_run(const PinnProblem *problem, int run, const char *field, Error *error);

// Whether two texts name the same series, however their primes are typed.
bool pinn_same_series(const char *a, const char *b);

// The unknown that is a function's first weight; the rest follow it.
int pinn_problem_first_weight(const PinnProblem *problem, int function);

// How many numbers fix one solution of the equations: the sum of the states' orders.
int pinn_problem_freedom(const PinnProblem *problem);

bool pinn_problem_has_blank(const PinnProblem *problem);

// In all runs.
size_t pinn_problem_measurements(const PinnProblem *problem);
// The weighted squares of the measurements about their series' means.
double pinn_problem_spread_chi2(const PinnProblem *problem);

// The first and last time at which a run has a measurement or a condition.
void pinn_run_anchors(const PinnRun *run, double *first, double *last);

// The noise that a series is given before any is found: as stated, else its spread.
static inline double pinn_series_unit(const PinnSeries *series) {
    return series->sigma > 0 ? series->sigma : series->spread;
}

static inline double pinn_series_sigma(const PinnSeries *series, size_t row) {
    return series->sigmas ? series->sigmas[row] : series->sigma;
}

// The same for one row.
static inline double pinn_series_scale(const PinnSeries *series, size_t row) {
    return series->sigma > 0 ? pinn_series_sigma(series, row) : series->spread;
}

// Sets `mean` and `spread` from the values.
void pinn_series_describe(PinnSeries *series);
