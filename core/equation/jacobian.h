// Formulas compiled together with those of their first derivatives that are not always zero.
#pragma once

#include "core/equation/program.h"

typedef struct {
    int variable;
    Expression expression;
    const double *values; // a row of the program's
} Partial;

// Sparse by rows. Formula i is the program's output i.
typedef struct {
    Program *program;
    int count;
    int *first;        // [count + 1]: formula i has partials first[i] to first[i + 1] - 1, by ascending variable
    Partial *partials; // [first[count]]
} Jacobian;

typedef struct {
    const VariableRange *by; // the variables to differentiate by
    int range_count;
    ProgramVariables variables;
} JacobianShape;

// Adds to the pool. It all lives in `arena`; false without memory, or when the pool is full.
bool jacobian_compile(Expressions *pool, const Expression *formulas, int count, const JacobianShape *shape,
                      Arena *arena, Jacobian *jacobian);

// NULL where the derivative is always zero.
const double *jacobian_partial(const Jacobian *jacobian, int formula, int variable);
