// Expressions compiled to run over a batch of points. A program owns its scratch memory: one thread at a time.
#pragma once

#include "core/base/arena.h"
#include "core/equation/expression.h"

enum { PROGRAM_BATCH = 32 };

typedef struct Program Program;

// The program lives in `arena`, and no longer needs `pool`. NULL without memory.
Program *program_compile(const Expressions *pool, const Expression *outputs, int output_count, int variable_count,
                         Arena *arena);

// Variables from `first_uniform` on are only ever given by program_set. What depends on them alone is computed once
// after they change, and not at every point.
typedef struct {
    int count, first_uniform;
} ProgramVariables;

Program *program_compile_uniform(const Expressions *pool, const Expression *outputs, int output_count,
                                 ProgramVariables variables, Arena *arena);

// The variables that the outputs use, ascending. Only these need to be set.
const int *program_variables(const Program *program, int *count);

// Rows of PROGRAM_BATCH values, which never move. An input keeps its values between runs, and starts at zero.
double *program_input(Program *program, int variable);
const double *program_output(const Program *program, int output);

// Gives a variable the same value at every point.
void program_set(Program *program, int variable, double value);

// Computes the first `count` points of every output.
void program_run(Program *program, int count);
